//! Running a store: its tokens, history and backups.

use std::io::Write;

use jiff::Timestamp;
use seqmark_core::{Admin, Code, Extended, Import, Name, Reserve, Result, Sequence};
use serde::{Deserialize, Serialize};

use crate::backup::{unreadable, unwritable};
use crate::{
    AuditEntry, AuditQuery, Bulk, Callers, ChangePlan, ColumnChecks, CreatedToken, Definitions, Dismissal,
    Dismissed, HistoryQuery, ImportReport, ImportSource, Imported, Overview, Period, Rereadable, Rewinds,
    Terms, Token, TokenChange, TokenStatus,
};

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

    /// [`import`](Self::import), without holding every sequence. What `each` is told counts only if
    /// this then succeeds.
    fn import_from(
        &self,
        source: ImportSource,
        margin: u64,
        dry_run: bool,
        each: &mut dyn FnMut(Imported) -> Result<()>,
    ) -> Result<()> {
        let mut imports = Vec::new();
        source(&mut |import| import.extras.check_empty("this store").map(|()| imports.push(import.base)))?;
        self.import(&imports, margin, dry_run)?.sequences.into_iter().try_for_each(each)
    }

    /// [`backup`](Self::backup), without holding all of it. `out` should be quick, as a file is.
    fn backup_to(&self, out: &mut dyn Write) -> Result<()> {
        out.write_all(&self.backup()?).map_err(unwritable)
    }

    /// [`restore`](Self::restore), without holding all of it.
    fn restore_from(&self, backup: &mut dyn Rereadable, margin: Option<u64>) -> Result<Restored> {
        let mut bytes = Vec::new();
        backup.rewind().and_then(|()| backup.read_to_end(&mut bytes)).map_err(unreadable)?;
        self.restore(&bytes, margin)
    }

    /// The store's format, and whether it has gone back.
    fn status(&self) -> Result<StoreStatus> {
        Err(Code::Invalid.error("this store cannot tell its status"))
    }

    /// Declares whether the database's replication is synchronous. If it is, a failover needs no recovery.
    fn set_synchronous(&self, _synchronous: bool) -> Result<StoreStatus> {
        Err(Code::Invalid.error("this store has no replication"))
    }

    /// Removes the audit entries and the usage from before a time.
    fn prune(&self, _before: Timestamp) -> Result<Pruned> {
        Err(Code::Invalid.error("this store cannot be pruned"))
    }

    /// A page of the audit trail by who, what and when, newest first.
    fn history(&self, query: &HistoryQuery) -> Result<Vec<AuditEntry>> {
        query.search(|page| self.audit(page))
    }

    /// Every token, with its limits and its last use.
    fn token_statuses(&self) -> Result<Vec<TokenStatus>> {
        Ok(self.tokens()?.into_iter().map(Into::into).collect())
    }

    /// Changes a token's patterns or limits. Servers follow within two seconds.
    fn alter_token(&self, _name: &Name, _: &TokenChange) -> Result<TokenStatus> {
        Err(Code::Invalid.error("this store cannot alter a token"))
    }

    /// Who has drawn from a sequence, by token and address.
    fn callers(&self, _name: &Name, _: Period) -> Result<Callers> {
        Err(Code::Invalid.error("this store does not count its callers"))
    }

    /// What a token has drawn from, by sequence and address.
    fn token_usage(&self, _token: &Name, _: Period) -> Result<Callers> {
        Err(Code::Invalid.error("this store does not count its callers"))
    }

    /// Gives `each` every deleted sequence as it last stood, in order of key.
    fn each_deleted(&self, _each: &mut dyn FnMut(Extended<Sequence>) -> Result<()>) -> Result<()> {
        Err(Code::Invalid.error("this store cannot list what is deleted"))
    }

    /// Makes a change to many sequences, all or nothing, while draws go on.
    fn change_many(&self, _: &Bulk, _: &Terms) -> Result<ChangePlan> {
        Err(Code::Invalid.error("this store cannot change many sequences at once"))
    }

    /// Makes the store agree with some definitions, all or nothing. No tidemark moves back.
    fn apply(&self, _: &Definitions, _: &Terms) -> Result<ChangePlan> {
        Err(Code::Invalid.error("this store cannot apply definitions"))
    }

    /// Reads the columns that one sequence feeds, or those of all.
    fn check_columns(&self, _name: Option<&Name>) -> Result<ColumnChecks> {
        Err(Code::Invalid.error("this store cannot check columns"))
    }

    /// What an operator should look at first.
    fn overview(&self) -> Result<Overview> {
        Err(Code::Invalid.error("this store has no overview"))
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

/// How a store stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct StoreStatus {
    /// 1 for a store of release 1.0.0 that has not been upgraded, and otherwise 2.
    pub format: i64,
    /// Why it may have lost commits, if it may. In format 2 it reserves nothing until it is recovered.
    pub gone_back: Option<String>,
    /// Whether the operator has declared that a failover loses nothing.
    pub synchronous: bool,
}

/// What was pruned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Pruned {
    /// Entries of the audit trail.
    pub audit: u64,
    /// Minutes and hours of usage.
    pub usage: u64,
}
