//! `seqmark-sql.wasm`: the whole allocator, with its store in a SQLite database that the host opens.

mod api;
mod host;
mod store;

use seqmark_core::Result;
use seqmark_exports::Standalone;

use crate::bindings::seqmark::hosting::system;
use crate::store::InDatabase;

mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "package seqmark:exports; world database {
            import seqmark:hosting/sql@1.1.0; import seqmark:hosting/system@1.1.0; export seqmark:hosting/api@1.1.0;
        }",
        world: "seqmark:exports/database",
        generate_all,
        with: { "seqmark:ids/types@1.0.0": seqmark_exports::sequence::types },
    });
}

impl Standalone for InDatabase {
    type Store = InDatabase;

    fn with<T>(work: impl FnOnce(&InDatabase) -> Result<T>) -> Result<T> {
        work(&InDatabase)
    }

    fn now_ms() -> u64 {
        system::now_ms()
    }
}

seqmark_exports::export_standalone!(InDatabase);
bindings::export!(InDatabase with_types_in bindings);
