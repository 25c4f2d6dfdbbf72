//! Running a store: its tokens, history and backups.

use jiff::Timestamp;
use seqmark_core::{Admin, Code, Import, Name, Reserve, Result};
use serde::{Deserialize, Serialize};

use crate::{AuditEntry, AuditQuery, CreatedToken, Dismissal, Dismissed, ImportReport, Rewinds, Token};

/// All that can be done with a store, whether it is opened directly or through a server.
pub trait Operations: Reserve + Admin {
    /// Every token, in order of name.
    fn tokens(&self) -> Result<Vec<Token>>;

    /// Makes a token, and returns its secret.
    fn create_token(&self, token: &Token) -> Result<CreatedToken>;

    /// Removes a token.
    fn revoke_token(&self, name: &Name) -> Result<()>;

    /// A page of the audit trail, newest first.
    fn audit(&self, query: &AuditQuery) -> Result<Vec<AuditEntry>>;

    /// How many IDs a sequence has given out, over time.
    fn usage(&self, name: &Name) -> Result<Usage>;

    /// Takes over sequences from another tool, all or none, skipping `margin` more IDs of each.
    fn import(&self, imports: &[Import], margin: u64, dry_run: bool) -> Result<ImportReport>;

    /// A consistent copy of the store, for [`restore`](Self::restore).
    fn backup(&self) -> Result<Vec<u8>>;

    /// Merges a backup into the store, moving no tidemark back. A backup of another store needs a
    /// `margin`: how many IDs each sequence may have reserved since the backup was made.
    fn restore(&self, backup: &[u8], margin: Option<u64>) -> Result<Restored>;

    /// The reports that the store has gone back, on missing sequences too.
    fn rewinds(&self) -> Result<Rewinds> {
        Err(Code::Invalid.error("this store cannot list reports of rewinds"))
    }

    /// Takes back reports that are false. If one was true after all, IDs will repeat.
    fn dismiss_rewinds(&self, _: &Dismissal) -> Result<Dismissed> {
        Err(Code::Invalid.error("this store cannot dismiss reports of rewinds"))
    }
}

/// The IDs given out in one stretch of time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Bucket {
    /// When the stretch began.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub at: Timestamp,
    /// How many IDs.
    pub count: u64,
}

/// A sequence's use over time, oldest first. Stretches with no IDs are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Usage {
    /// By the minute, for at least the last 3 hours.
    pub minutes: Vec<Bucket>,
    /// By the hour, for at least the last 14 days.
    pub hours: Vec<Bucket>,
}

/// Options for a restore.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct RestoreQuery {
    /// How many IDs each sequence may have reserved since the backup. Needed for another store's.
    pub margin: Option<u64>,
}

/// What a restore did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Restored {
    /// Sequences that were missing or deleted, and are back.
    pub added: u64,
    /// Sequences that moved forward.
    pub advanced: u64,
    /// Sequences that were as far on already.
    pub unchanged: u64,
    /// Sentences that the operator should read.
    pub notes: Vec<String>,
}

/// A server, as the caller's token may see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ServerInfo {
    /// Seqmark's version.
    pub version: String,
    /// The store's random identity.
    pub store: String,
    /// The caller's token.
    pub token: Token,
    /// How many sequences the caller can see.
    pub sequences: u64,
    /// How many of those have a warning.
    pub warned: u64,
    /// How many names that it can see are refusing to issue because the store was rewound, missing ones too.
    pub rewound: u64,
}
