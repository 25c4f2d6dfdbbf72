//! The Seqmark server: one holder that many machines draw from, and the API that manages it.
//!
//! ```
//! use seqmark_server::{Config, Server};
//! use seqmark_drivers::{Database, IfMissing};
//!
//! # let folder = tempfile::tempdir()?;
//! let store = Database::open(folder.path().join("ids.db"), IfMissing::Create)?;
//! let server = Server::start(store, Config::new("127.0.0.1:0".parse()?))?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod backups;
mod caps;
mod carte;
mod catalog;
mod checking;
mod columns;
mod config;
mod http;
mod issuer;
mod latency;
mod listener;
mod mysql;
mod origin;
mod prefixes;
mod report;
mod server;
mod state;
mod supplying;
mod tls;
mod vouching;
mod waiting;
mod watch;

pub use backups::Backups;
pub use carte::Carte;
pub use config::{Config, MysqlUpstream};
pub use http::openapi;
pub use origin::Origin;
pub use server::Server;
pub use tls::Tls;
pub use waiting::wait_for_store;
