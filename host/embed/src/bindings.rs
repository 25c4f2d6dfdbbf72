//! Generated bindings to `seqmark.wasm`.

wasmtime::component::bindgen!({ path: "wit", world: "allocator" });

pub use self::seqmark::ids::{store, types};

seqmark_core::wit_conversions!(types);
