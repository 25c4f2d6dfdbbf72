//! Running a store: its tokens, history and backups.

use std::io::Write;

use jiff::Timestamp;
use seqmark_core::{Admin, Each, Name, Reserve, Result, Sequence};
use serde::{Deserialize, Serialize};

use crate::{
    AuditEntry, AuditQuery, Bulk, Callers, ChangePlan, ColumnChecks, CreatedToken, Definitions, Dismissal,
    Dismissed, Healing, ImportSource, Imported, Machines, Overview, Period, Rereadable, Rewinds, Rotation,
    Supplies, SupplyRequest, Terms, Token, TokenChange, TokenStatus,
};

/// All that can be done with a store, whether it is opened directly or through a server.
pub trait Operations: Reserve + Admin {
    /// Makes a token, and returns its secret.
    fn create_token(&self, token: &Token) -> Result<CreatedToken>;

    /// Gives a token a new secret, and returns that. The old one goes on working for a while.
    fn rotate_token(&self, name: &Name, rotation: &Rotation) -> Result<CreatedToken>;

    /// Removes a token.
    fn revoke_token(&self, name: &Name) -> Result<()>;

    /// A page of the audit trail, newest first.
    fn audit(&self, query: &AuditQuery) -> Result<Vec<AuditEntry>>;

    /// How many IDs a sequence has given out, over time.
    fn usage(&self, name: &Name) -> Result<Usage>;

    /// The reports that the store has gone back, on missing sequences too.
    fn rewinds(&self) -> Result<Rewinds>;

    /// Takes back reports that are false. If one was true after all, IDs will repeat.
    fn dismiss_rewinds(&self, dismissal: &Dismissal) -> Result<Dismissed>;

    /// Takes over sequences from another tool, all or none, skipping `margin` more IDs of each. What `each` is
    /// told counts only if this then succeeds.
    fn import_from(
        &self,
        source: ImportSource,
        margin: u64,
        dry_run: bool,
        each: Each<Imported>,
    ) -> Result<()>;

    /// Writes a consistent copy of the store. `out` should be quick, as a file is.
    fn backup_to(&self, out: &mut dyn Write) -> Result<()>;

    /// Merges a backup into the store, moving no tidemark back. A backup of another store needs a `margin`: how many
    /// IDs each sequence may have reserved since the backup was made. A store that has gone back is then recovered.
    fn restore_from(&self, backup: &mut dyn Rereadable, margin: Option<u64>) -> Result<Restored>;

    /// The store's format, and whether it has gone back.
    fn status(&self) -> Result<StoreStatus>;

    /// The machines that a recovery must hear from.
    fn machines(&self) -> Result<Machines>;

    /// Takes one off that list. The machine that has the store open answers for it from then on.
    fn forget_machine(&self, name: &str) -> Result<()>;

    /// Declares whether the database's replication is synchronous. If it is, a failover needs no recovery.
    fn set_synchronous(&self, synchronous: bool) -> Result<StoreStatus>;

    /// Removes the audit entries and the usage from before a time.
    fn prune(&self, before: Timestamp) -> Result<Pruned>;

    /// Every token, with its limits and its last use.
    fn token_statuses(&self) -> Result<Vec<TokenStatus>>;

    /// Changes a token's patterns or limits. Servers follow within two seconds.
    fn alter_token(&self, name: &Name, change: &TokenChange) -> Result<TokenStatus>;

    /// Who has drawn from a sequence, by token and address.
    fn callers(&self, name: &Name, period: Period) -> Result<Callers>;

    /// What a token has drawn from, by sequence and address.
    fn token_usage(&self, token: &Name, period: Period) -> Result<Callers>;

    /// Gives `each` every deleted sequence as it last stood, in order of key.
    fn each_deleted(&self, each: Each<Sequence>) -> Result<()>;

    /// Makes a change to many sequences, all or nothing, while draws go on.
    fn change_many(&self, bulk: &Bulk, terms: &Terms) -> Result<ChangePlan>;

    /// Makes the store agree with some definitions, all or nothing. No tidemark moves back.
    fn apply(&self, definitions: &Definitions, terms: &Terms) -> Result<ChangePlan>;

    /// Reads the columns that one sequence feeds, or those of all.
    fn check_columns(&self, name: Option<&Name>) -> Result<ColumnChecks> {
        self.check_columns_allowing(name, None)
    }

    /// The same, with so many seconds for a ledger's numbers to reach its columns, in the place of 600.
    fn check_columns_allowing(&self, name: Option<&Name>, grace_seconds: Option<u32>)
    -> Result<ColumnChecks>;

    /// Starts supplying a column of PostgreSQL from a sequence, stocks it, or stops.
    fn supply(&self, name: &Name, request: &SupplyRequest) -> Result<Supplies>;

    /// The supplies of one sequence or of all, as they were last seen.
    fn supplies(&self, name: Option<&Name>) -> Result<Supplies>;

    /// What an operator should look at first.
    fn overview(&self) -> Result<Overview>;
}

/// The IDs given out in one stretch of time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Bucket {
    /// When the stretch began.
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

impl Restored {
    /// A line that says what was done.
    pub fn summary(&self) -> String {
        let Restored { added, advanced, unchanged, .. } = self;
        format!("Sequences added: {added}. Advanced: {advanced}. As far on already: {unchanged}.")
    }
}

/// How a store stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct StoreStatus {
    /// 3, unless it is a store of release 1.0.0 or 1.1.0 that has not been upgraded.
    pub format: i64,
    /// Why it may have lost commits, if it may. It reserves nothing until it is recovered.
    pub gone_back: Option<String>,
    /// When that was first noticed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noticed_at: Option<Timestamp>,
    /// For whom or what it is then waiting, and what an operator can do. Null if the witnesses are enough.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
    /// Whether the operator has declared that a failover loses nothing.
    pub synchronous: bool,
    /// The last time that the servers recovered it by themselves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub healed: Option<Healing>,
}

/// What was pruned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Pruned {
    /// Entries of the audit trail.
    pub audit: u64,
    /// Minutes and hours of usage.
    pub usage: u64,
}
