//! Seqmark's HTTP API: the JSON that crosses the wire, and the calls that a client makes.
//!
//! There is no I/O here. [`Remote`] is a whole client but for its [`Transport`], so that the native
//! client and `seqmark-http.wasm` retry and fail over by the same rules.

mod audit;
mod autocreate;
mod calls;
mod counter;
mod draw;
mod epoch;
mod import;
mod number;
mod operations;
mod problem;
mod remote;
mod rewind;
mod sequence;
mod token;

pub use audit::{AuditEntry, AuditPage, AuditQuery, FieldChange};
pub use autocreate::{AutocreateRule, AutocreateRules};
pub use counter::CounterJson;
pub use draw::{BlockJson, BlockRequest, DrawQuery, PositionJson, ReservationJson, ReserveRequest, Value};
pub use epoch::{parse_epoch, show_time};
pub use import::{ImportJson, ImportReport, ImportRequest, Imported};
pub use number::{Size, Wide};
pub use operations::{Bucket, Operations, RestoreQuery, Restored, ServerInfo, Usage};
pub use problem::Problem;
pub use remote::{Call, Failure, Remote, Reply, Transport};
pub use rewind::{Dismissal, Dismissed, Rewind, Rewinds};
pub use sequence::{AdvanceRequest, ListQuery, RestartRequest, SequenceJson, SequencePage, Settings, Sort};
pub use token::{CreatedToken, Role, Token, TokenList};

/// The header in which a server names its store, and a client names the store that it expects.
pub const STORE_HEADER: &str = "seqmark-store";
/// Where a server listens unless told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8282";
/// The largest request body, but for a bulk route.
pub const BODY_BYTES_MAX: usize = 1 << 20;
/// The routes that move a whole store, and so have more room and time.
pub const BULK_ROUTES: [&str; 3] = ["/v1/backup", "/v1/restore", "/v1/import"];
/// The largest body of a bulk route.
pub const BULK_BYTES_MAX: usize = 1 << 30;
/// The most rows in one page of a list.
pub const PAGE_ROWS_MAX: u64 = 1_000;
/// The rows in a page when the caller does not say.
pub const PAGE_ROWS_DEFAULT: u64 = 100;

/// The rows in a page, given what the caller asked for.
pub fn page_rows(limit: Option<u64>) -> seqmark_core::Result<u64> {
    match limit.unwrap_or(PAGE_ROWS_DEFAULT) {
        rows @ 1..=PAGE_ROWS_MAX => Ok(rows),
        rows => {
            Err(seqmark_core::Code::Invalid
                .error(format!("limit must be from 1 to {PAGE_ROWS_MAX}, not {rows}")))
        }
    }
}
