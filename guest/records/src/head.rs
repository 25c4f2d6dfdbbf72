//! What a store keeps about itself, and how it notices that it has gone back.

use seqmark_core::{Code, Error, ExtendedRules, Record, Result};
use serde::{Deserialize, Serialize};

use crate::Revision;
use crate::job::Job;

/// The newest format of a store and of a backup.
pub const FORMAT: i64 = 2;

/// What a store keeps about itself. Start from the default and set fields.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Head {
    /// Only an upgrade changes it.
    pub format: i64,
    /// Random. A restore keeps it.
    pub identity: String,
    /// Rises with each write of the head.
    pub stamp: i64,
    /// How many records there are.
    pub name_count: u64,
    /// The highest ID in the audit trail.
    pub audit_count: u64,
    /// The rest, which a backend keeps as JSON.
    pub state: State,
    /// What the backend sees around the store. It is not kept.
    pub evidence: Evidence,
    /// Tells this write of the head from every other.
    pub revision: Revision,
}

/// Which database a store is in, and which of its lives.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lineage {
    /// What a failover keeps, and a copy does not.
    pub cluster: String,
    /// What a failover changes.
    pub primary: String,
}

impl Lineage {
    /// From the identity of a database's cluster, and that of its primary.
    pub fn new(cluster: &str, primary: &str) -> Lineage {
        Lineage { cluster: cluster.into(), primary: primary.into() }
    }
}

/// Signs by which to tell that a store has gone back.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// The database's lineage, if it has one.
    pub lineage: Option<Lineage>,
    /// A stamp that the head had before it was read, from a note outside the store.
    pub noted_stamp: Option<i64>,
}

/// The part of the head that only this crate reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) lineage: Option<Lineage>,
    /// The operator has declared that a failover loses nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) synchronous: bool,
    /// Why the store is taken to have lost commits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) gone_back: Option<String>,
    /// The recovery that is under way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) recovery: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) job: Option<Job>,
    /// How many records are only a report of a rewind. Release 1.0.0 does not count those that it makes.
    pub(crate) reported_names: u64,
}

impl Head {
    /// That of a new store.
    pub fn new(identity: &str) -> Head {
        Head { format: FORMAT, identity: identity.into(), ..Head::default() }
    }

    /// Why the evidence says that the store has gone back, if it does.
    fn suspicion(&self) -> Option<String> {
        if self.evidence.noted_stamp.is_some_and(|noted| noted > self.stamp) {
            return Some("its file is older than the note beside it says".into());
        }
        let (known, found) = self.state.lineage.as_ref().zip(self.evidence.lineage.as_ref())?;
        let (what, from, to) = if known.cluster != found.cluster {
            ("it is a copy, or its cluster was rebuilt", &known.cluster, &found.cluster)
        } else if known.primary != found.primary && !self.state.synchronous {
            ("its database has failed over", &known.primary, &found.primary)
        } else {
            return None;
        };
        Some(format!("{what} (from {from:?} to {to:?})"))
    }

    /// Whether the evidence has to be committed before anything is drawn.
    pub fn has_news(&self) -> bool {
        self.suspicion().is_some() || (self.state.lineage.is_none() && self.evidence.lineage.is_some())
    }

    /// Takes the evidence into the state, where it lasts and every process sees it.
    pub(crate) fn absorb_evidence(&mut self) {
        let suspicion = self.suspicion();
        if suspicion.is_none() && self.state.lineage.is_some() {
            return;
        }
        self.state.lineage = self.evidence.lineage.clone().or(self.state.lineage.take());
        self.stamp = self.stamp.max(self.evidence.noted_stamp.unwrap_or(i64::MIN));
        if let Some(cause) = suspicion {
            let kept = self.keep_unfinished_job().map(|kept| format!(", and {kept}")).unwrap_or_default();
            // Whatever a recovery had done by now may be lost too.
            (self.state.gone_back, self.state.recovery) = (Some(cause + &kept), None);
        }
    }

    /// Why the store is taken to have lost commits, if it is.
    pub fn gone_back(&self) -> Option<String> {
        self.suspicion().or_else(|| self.state.gone_back.clone())
    }

    /// What a draw is told if the store has gone back. In format 1 it is only a warning.
    pub(crate) fn gone_back_error(&self) -> Option<Error> {
        self.gone_back().map(|cause| {
            Code::StoreRewound.error(format!(
                "the store may have lost commits, and so could repeat IDs: {cause}; \
                 repeat any change that was lost, and then run `seqmark recover --margin N`"
            ))
        })
    }

    /// Whether no block that is reserved under this head may be issued.
    pub fn stops_draws(&self) -> bool {
        self.has_news() || (self.format > 1 && self.state.gone_back.is_some())
    }

    /// Refuses a record that needs more than this version has, or than release 1.0.0 would respect.
    pub(crate) fn check_may_keep(&self, record: &Record) -> Result<()> {
        record.check_needs()?;
        record
            .needs()
            .first()
            .map_or(Ok(()), |feature| self.need_format_2(&format!("the setting `{feature}`")))
    }

    pub(crate) fn check_may_keep_rules(&self, rules: &ExtendedRules) -> Result<()> {
        if rules.has_extras() { self.need_format_2("an autocreate rule's max") } else { Ok(()) }
    }

    pub(crate) fn need_format_2(&self, what: &str) -> Result<()> {
        if self.format > 1 {
            return Ok(());
        }
        Err(Code::Invalid.error(format!(
            "{what} needs a store of format 2, and this one has format 1; once no program of release 1.0.0 uses it, run `upgrade`"
        )))
    }
}
