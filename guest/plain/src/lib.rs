//! `seqmark.wasm`: the holder, over the store that its host provides.

type Exports = seqmark_exports::Component<seqmark_exports::imported::Imported>;

seqmark_exports::sequence::bindings::export_sequence!(Exports);
seqmark_exports::holder::bindings::export_holder!(Exports);
seqmark_exports::lifecycle::bindings::export_lifecycle!(Exports);
