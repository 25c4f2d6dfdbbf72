//! Generated bindings to `seqmark.wasm`.

wasmtime::component::bindgen!({
    path: "wit",
    inline: "package seqmark:embed; world held { include seqmark:ids/allocator@1.0.0; export seqmark:hosting/holder@1.1.0; }",
    world: "seqmark:embed/held",
});

pub use self::exports::seqmark::hosting::holder;
pub use self::seqmark::ids::{store, types};

seqmark_core::wit_conversions!(types);
