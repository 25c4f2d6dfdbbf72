//! The logic of a Seqmark store, once. There is no I/O here, no clock and no thread: a [`Store`] is
//! handed a backend that keeps [`Records`], and a [`World`].
//!
//! docs/architecture.md has the design.

mod admitted;
mod allowance;
mod attempt;
mod audit;
mod backend;
mod backup;
mod callers;
mod columns;
mod counters;
mod differences;
mod draw;
mod edits;
mod follower;
mod group_commit;
mod head;
mod import;
mod job;
mod lane;
mod ledger;
mod limits;
mod memos;
mod meter;
mod notes;
pub mod number;
mod operations;
mod overview;
mod prune;
mod recover;
mod restore;
mod rewinds;
mod roll;
mod servers;
mod signs;
mod store;
mod stored;
mod supplies;
mod token;
mod tokens;
mod transaction;
mod upgrade;
mod witness;
mod world;

pub use allowance::Allowance;
pub use attempt::{Attempt, Setback};
pub use audit::{AuditEntry, AuditPage, AuditQuery, FieldChange, Folded};
pub use backend::{Commit, Found, Hold, Pruning, Reading, Records, Revision, Scanned, Write};
pub use backup::{Backup, Rereadable};
pub use callers::{
    CallerAddress, CallerGroup, CallerHistory, Callers, DrawTotals, DrawnWindow, Period, Refusals,
    RefusedDraws, Tallies, Tally, Traffic, TrafficLog, TrafficWindow,
};
pub use columns::{
    CheckRound, Column, ColumnCheck, ColumnChecks, ColumnProblem, Filler, GRACE_SECONDS, HeldBlocks,
    OpenColumn,
};
pub use draw::{Session, Work};
pub use edits::{Bulk, ChangePlan, Definitions, Planned, RuleSettings, Selection, Terms};
pub use follower::{Follower, News};
pub use group_commit::{GroupCommit, Solo, Verdict};
pub use head::{Evidence, FORMAT, FORMAT_WITHOUT_ROLL, Head, Lineage, State};
pub use import::{ImportReport, ImportSource, Imported, admit_import, plan_import};
pub use lane::{Draw, Issued, Lane, Refill, Waiter};
pub use ledger::{Findings, KeyedCall, LEDGER_PREFIX, LedgerRow, Reconciliation};
pub use limits::{Limits, TokenChange, TokenStatus};
pub use memos::Memos;
pub use meter::{Closed, Meter};
pub use operations::{Bucket, Operations, Pruned, Restored, StoreStatus, Usage};
pub use overview::{LastBackup, Overview, OverviewBuilder, OverviewRow, runs_out_at};
pub use restore::{BackupText, CheckedBackup, RESTORED_BUT_STOPPED};
pub use rewinds::{Dismissal, Dismissed, Rewind, Rewinds};
pub use roll::{Healing, Machines};
pub use servers::{ServerHealth, ServerReport};
pub use signs::{DURABLE, Sign, Signs};
pub use store::Store;
pub use stored::Stored;
pub use supplies::{Doubted, Native, OpenSupply, Supplies, SupplyRequest, SupplyState, SupplyStatus};
pub use token::{CreatedToken, Role, Rotation, Token, TokenList};
pub use tokens::{StoredToken, TokenHash, hash_token};
pub use transaction::Transaction;
pub use witness::{
    Access, Entries, FileMark, Keeper, Known, Taker, Whereabouts, WithEntries, Witness, export_witness,
    forget_place, known_at, known_by,
};
pub use world::{NativeSequence, OpenCounter, World};

use seqmark_core::{Code, Error, Result};

/// The most rows in one page of a list.
pub const PAGE_ROWS_MAX: u64 = 1_000;
/// The rows in a page when the caller does not say.
pub const PAGE_ROWS_DEFAULT: u64 = 100;

/// The rows in a page, given what the caller asked for.
pub fn page_rows(limit: Option<u64>) -> Result<u64> {
    match limit.unwrap_or(PAGE_ROWS_DEFAULT) {
        rows @ 1..=PAGE_ROWS_MAX => Ok(rows),
        rows => Err(Code::Invalid.error(format!("limit must be from 1 to {PAGE_ROWS_MAX}, not {rows}"))),
    }
}

/// The error for a store that has lost or garbled something.
pub fn damaged(detail: &str) -> Error {
    Code::Other.error(format!(
        "the store is damaged: {detail}; set it aside and restore a backup with `seqmark restore`"
    ))
}

/// A value as a store keeps it.
pub fn encode(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Code::Other.error(error.to_string()))
}

/// A value that a store has kept.
pub fn decode<T: serde::de::DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| damaged(&error.to_string()))
}
