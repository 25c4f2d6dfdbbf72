//! Seqmark's HTTP API: the JSON that crosses the wire, and the calls that a client makes.
//!
//! There is no I/O here. [`Remote`] is a whole client but for its [`Transport`], so that the native
//! client and `seqmark-http.wasm` retry and fail over by the same rules.

mod autocreate;
mod calls;
mod counter;
mod draw;
mod edits;
mod import;
mod number;
mod numbers;
mod operations;
mod prefixes;
mod problem;
mod recovery;
mod remote;
mod requests;
pub mod routes;
mod sequence;
mod settings;
mod typed;

pub use autocreate::{AutocreateRules, RulesJson};
pub use calls::read_query;
pub use counter::CounterJson;
pub use draw::{BlockJson, BlockRequest, DrawQuery, PositionJson, ReservationJson, ReserveRequest, Value};
pub use edits::{ApplyRequest, BulkRequest, DefinitionsJson};
pub use import::ImportRequest;
pub use numbers::{NumberJson, NumberRequest, ReserveQuery, VoidRequest};
pub use operations::{
    CheckQuery, PeriodQuery, PruneRequest, Replication, RestoreQuery, ServerInfo, SuppliesQuery,
    TokenStatuses, Upgraded,
};
pub use prefixes::{Prefix, PrefixQuery, Prefixes, SEPARATORS};
pub use problem::Problem;
pub use recovery::{ForgetRequest, RecoverRequest};
pub use remote::{Call, Failure, Remote, Reply, Streams, Transport};
pub use requests::{AdvanceRequest, ListQuery, RestartRequest, Sort};
pub use seqmark_records::number::{Size, Wide};
pub use seqmark_records::{
    AuditEntry, AuditPage, AuditQuery, Bucket, Bulk, CallerAddress, CallerGroup, Callers, ChangePlan,
    ColumnCheck, ColumnChecks, ColumnProblem, CreatedToken, Definitions, Dismissal, Dismissed, Doubted,
    DrawTotals, DrawnWindow, FORMAT, FieldChange, Findings, Folded, Healing, ImportReport, ImportSource,
    Imported, LastBackup, Limits, Machines, Operations, Overview, OverviewRow, PAGE_ROWS_DEFAULT,
    PAGE_ROWS_MAX, Period, Planned, Pruned, RESTORED_BUT_STOPPED, Reconciliation, RefusedDraws, Rereadable,
    Restored, Rewind, Rewinds, Role, Rotation, RuleSettings, Selection, ServerHealth, StoreStatus, Supplies,
    SupplyRequest, SupplyState, SupplyStatus, Terms, Token, TokenChange, TokenList, TokenStatus, Traffic,
    TrafficWindow, Usage, page_rows,
};
pub use sequence::{SequenceJson, SequencePage};
pub use settings::Settings;
pub use typed::{parse_epoch, parse_expiry, parse_setting, parse_time, show_time};

/// The header in which a server names its store, and a client names the store that it expects.
pub const STORE_HEADER: &str = "seqmark-store";
/// Where a server listens unless told otherwise.
pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8282";
/// The largest request body, but for a bulk route.
pub const BODY_BYTES_MAX: usize = 1 << 20;
/// The largest body of a bulk route.
pub const BULK_BYTES_MAX: usize = 1 << 30;
