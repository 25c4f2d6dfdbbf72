//! Durable stores for Seqmark sequences.
//!
//! A [`Database`] is a store in an SQL database. Its logic is that of `seqmark-records`. This crate
//! brings the drivers, the connections, the threads and the clock.
//!
//! ```
//! use seqmark_core::{Admin, Change, Count, Name, Options, Request, Reserve};
//! use seqmark_drivers::{Database, IfMissing};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("ids.db");
//! let store = Database::open(&path, IfMissing::Create)?;
//! let orders = Name::parse("orders")?;
//! store.change(&orders, &Change::Create(Options::default()))?;
//! let block = store.reserve(&Request::exactly(orders, Count::new(50)?))?.block;
//! assert_eq!((block.first(), block.last()), (1, 50));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod columns;
mod connectors;
mod counters;
mod database;
mod file_id;
mod group_commit;
mod inherited;
mod memory;
mod open;
mod operations;
mod pool;
#[cfg(feature = "rows")]
pub mod rows;
mod slots;
mod sqlite;
mod system;
mod witness_file;

pub use backend::Backend;
#[cfg(feature = "mysql-endpoint")]
pub use connectors::MysqlEndpoint;
#[cfg(feature = "network")]
pub use connectors::{url_with_ambient_options, url_with_ambient_password};
pub use counters::{Survey, survey_auto_increments, survey_native_sequences, table_rows};
pub use database::{Database, Store, Transaction};
pub use group_commit::{Gathering, GroupCommitter, Task};
pub use open::{IfMissing, Kinship, Place, Restoring};
pub use pool::Pooled;
pub use seqmark_records::{CheckedBackup, Meter, Session, StoredToken, TokenHash, hash_token};
pub use seqmark_tables::{Connection, Mode, Param, Row};
pub use system::{System, export_witness, new_secret, now_ms, send_warnings_to};
