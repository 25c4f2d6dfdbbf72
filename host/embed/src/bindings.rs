//! Generated bindings to `seqmark.wasm`.

wasmtime::component::bindgen!({ path: "wit", world: "allocator" });

/// What a component of release 1.0.0 lacks.
pub mod later {
    wasmtime::component::bindgen!({
        path: "wit",
        inline: "package seqmark:embed; world later { export seqmark:hosting/holder@1.1.0; export seqmark:hosting/numbers@1.1.0; }",
        world: "seqmark:embed/later",
        with: { "seqmark:ids/types": super::seqmark::ids::types, "seqmark:ids/store": super::seqmark::ids::store },
    });
}

pub use self::seqmark::ids::{store, types};

seqmark_core::wit_conversions!(types);
