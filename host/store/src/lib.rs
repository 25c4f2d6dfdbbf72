//! Durable stores for Seqmark sequences.
//!
//! A [`Database`] is a store in an SQL database. What it does is written once, over a [`Backend`]
//! that only runs statements and transactions.
//!
//! ```
//! use seqmark_core::{Admin, Change, Count, Name, Options, Request, Reserve};
//! use seqmark_store::{Database, IfMissing};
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

mod audit;
mod backend;
mod backup;
mod clock;
mod committer;
#[cfg(feature = "conformance")]
pub mod conformance;
mod crowd;
mod database;
#[cfg(feature = "sqlite")]
mod file_id;
mod import;
mod meter;
mod open;
mod operations;
mod outside;
mod pool;
mod rewinds;
mod slots;
#[cfg(feature = "sqlite")]
mod sqlite;
mod tables;
mod tokens;
mod transaction;
mod wire;

pub use backend::{Backend, Connection, Mode, Param, Row};
pub use clock::now_ms;
pub use committer::{Committer, Job, Session};
pub use database::{Changes, Database};
pub use import::plan_import;
pub use meter::Meter;
pub use open::{IfMissing, backend_at};
pub use outside::{Survey, native_sequences, survey_native_sequences, table_rows};
pub use tables::Entry;
pub use tokens::{StoredToken, TokenHash, hash_token, new_secret};
pub use transaction::Transaction;
#[cfg(feature = "network")]
pub use wire::with_ambient_password;
