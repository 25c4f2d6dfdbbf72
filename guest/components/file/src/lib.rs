//! `seqmark-file.wasm`: the whole allocator, with its store in the first preopened folder.

mod preopen;

use seqmark_core::{Code, Result};
use seqmark_exports::{Runnable, Standalone};
use seqmark_folder::Folder;

use crate::preopen::Preopen;

struct InFolder;

impl Standalone for InFolder {
    type Store = Folder<Preopen>;

    fn with<T>(work: impl FnOnce(&Self::Store) -> Result<T>) -> Result<T> {
        let missing = || {
            Code::Invalid.error(
                "there is no folder to keep the sequences in; give one, as with `wasmtime run --dir ids`",
            )
        };
        work(&Folder(Preopen::first().ok_or_else(missing)?))
    }

    fn now_ms() -> u64 {
        seqmark_exports::now_ms()
    }
}

impl Runnable for InFolder {
    const INVOCATION: &str = "wasmtime run --dir FOLDER seqmark-file.wasm";

    fn creation_notice(store: &Self::Store) -> Option<&'static str> {
        (store.exists() == Ok(false)).then_some("Made a new store in the folder.")
    }
}

seqmark_exports::export_runnable!(InFolder);
