//! `seqmark.wasm`: the holder, over the store that its host provides.

/// The standard allocator would be an eighth of the component.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

type Exports = seqmark_exports::Component<seqmark_exports::imported::Imported>;

seqmark_exports::sequence::bindings::export_draws!(Exports);
seqmark_exports::holder::bindings::export_holder!(Exports);
