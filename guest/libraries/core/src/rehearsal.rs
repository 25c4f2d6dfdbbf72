//! What a dry run of a recovery finds.

use jiff::Timestamp;

/// Why the witnesses that have been given are not enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "kebab-case"))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Need {
    /// Nothing shows that the store has gone back.
    NoSign,
    /// A recovery or a restore has begun, and has not ended.
    Unfinished,
    /// The store is from before format 3, and lists no machines.
    OldFormat,
    /// A machine has not given its witness.
    Witness,
    /// Some entries of the ledgers are only in backups.
    Backup,
    /// A machine may have been put back from a snapshot.
    Restarted,
    /// No server can vouch for the list of machines.
    Unvouched,
    /// No witness is ahead of the store.
    NoProof,
    /// A holder has reported more IDs than any witness knows of.
    Report,
    /// The backup is of another store.
    OtherStore,
}

/// How the store would stand once it had the witnesses and the backup.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rehearsal {
    /// Why it may have lost commits.
    pub gone_back: Option<String>,
    /// Its place, if the store is not there, and would be made again.
    pub missing_at: Option<String>,
    /// Null if a recovery needs no margin.
    pub need: Option<Need>,
    /// Whether a margin of 0 would be taken, as the operator's word that the witnesses lack nothing.
    pub takes_zero: bool,
    /// The machines that a recovery must hear from.
    pub machines: Vec<Machine>,
    /// The code for `seqmark witness export --for`, if the store has called for the witnesses.
    pub call: Option<String>,
    /// When the backup was made, if one was given.
    pub backup_made_at: Option<Timestamp>,
    /// Why this recovery would be refused. Empty if it would not.
    pub refusals: Vec<String>,
}

/// A machine that may be writing to the store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Machine {
    /// Its account and host, and four digits that tell it from another with those.
    pub name: String,
    /// A server runs there, and vouches for the roll.
    pub server: bool,
    /// If it keeps none, a recovery needs a margin.
    pub has_witness: bool,
    /// While the store has gone back: whether its witness is in.
    pub heard: Option<bool>,
}

/// What a recovery would do to one sequence. Its numbers are strings, since they can pass 2^53.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Skip {
    /// The sequence.
    pub name: String,
    /// Its margin, unless it was given none and has no rate from which to suggest one.
    pub margin: Option<String>,
    /// Its next ID or number, if it has one. A scattered sequence shows its counter, and one that only a witness
    /// has shows `missing`.
    pub before: Option<String>,
    /// The same after the margin, if it would have one.
    pub after: Option<String>,
}

impl Skip {
    /// The headings of a table of these.
    pub const HEADINGS: [&str; 4] = ["NAME", "MARGIN", "NEXT NOW", "NEXT AFTER"];

    /// What stands for the next ID of a sequence that the store lacks.
    pub const MISSING: &str = "missing";

    /// Whether its margin would take its last IDs.
    pub fn is_exhausted(&self) -> bool {
        self.margin.as_ref().is_some_and(|margin| margin != "0")
            && self.before.is_some()
            && self.after.is_none()
    }

    /// Its row in that table.
    pub fn cells(&self) -> [String; 4] {
        let next = |next: &Option<String>| next.clone().unwrap_or("exhausted".into());
        let (margin, after) = match &self.margin {
            Some(margin) => (margin.clone(), next(&self.after)),
            None => ("give one".into(), "?".into()),
        };
        [self.name.clone(), margin, next(&self.before), after]
    }
}
