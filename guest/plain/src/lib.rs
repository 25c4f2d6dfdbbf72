//! `seqmark.wasm`: the holder, over the store that its host provides.

type Exports = seqmark_exports::Component<seqmark_exports::imported::Imported>;

seqmark_exports::sequence::bindings::export_sequence!(Exports);
