//! The call for the witnesses of a store that has gone back, and whether its answers make a margin needless.

use std::collections::BTreeSet;

use jiff::Timestamp;
use seqmark_core::{Need, Result, refuse};
use serde::{Deserialize, Serialize};

use super::Term;
use crate::Head;
use crate::notes::Named;

/// What has been learnt since the store went back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Call {
    /// The stamp that the store went back to.
    pub since: i64,
    /// When a machine first told the store so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noticed_at: Option<Timestamp>,
    /// Someone who knows has said that this is the store itself, and no copy.
    pub is_claimed: bool,
    /// That was the operator, by `--moved`, or a machine that has used the store.
    pub is_rightful: bool,
    /// A server that was in touch until then has given its witness, so the roll lacks nobody.
    pub is_whole: bool,
    /// A witness was ahead of the store, and so was not put back with it.
    pub has_proof: bool,
    /// The store is from before format 3, when programs could draw with no witness.
    pub predates_roll: bool,
    /// The recovery that is under way is a restore, which has yet to apply any margin.
    pub is_restoring: bool,
    pub needed_backup: Option<NeededBackup>,
    /// The members that have given their witnesses.
    pub heard: BTreeSet<u64>,
    /// Those whose witnesses were given in a later boot. A disk that was put back looks the same.
    pub restarted: BTreeSet<u64>,
}

/// A backup that has ledger rows which a witness has not kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct NeededBackup {
    /// A store that has counted this many backups has those rows.
    pub backups: u64,
    pub made_ms: i64,
}

/// The last time that the servers recovered the store by themselves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Healing {
    /// When it served again.
    pub at: Timestamp,
    /// What showed that it had gone back.
    pub cause: String,
    /// When it stopped.
    #[serde(default)]
    pub noticed_at: Option<Timestamp>,
    /// The machines whose witnesses brought it back.
    #[serde(default)]
    pub machines: String,
}

impl Call {
    /// After a new sign. What was given may have been lost again.
    pub fn renew(&mut self) {
        (self.is_claimed, self.is_whole) = (false, false);
        (self.heard, self.restarted) = Default::default();
    }
}

fn names<'a>(terms: impl Iterator<Item = &'a Term>) -> Option<String> {
    let mut named = Named::default();
    terms.map(Term::shown).collect::<BTreeSet<_>>().into_iter().for_each(|name| named.push(name));
    named.listed()
}

impl Head {
    /// The machines that have not given their witnesses, if there are any.
    pub(crate) fn missing(&self) -> Option<String> {
        let (call, terms) = (&self.state.call, self.state.roll.terms.iter());
        names(
            terms.filter(|term| !call.heard.contains(&term.member) && !call.restarted.contains(&term.member)),
        )
    }

    pub(crate) fn machine_names(&self) -> String {
        names(self.state.roll.terms.iter()).unwrap_or_default()
    }

    /// What `witness export` needs, where it cannot reach the store.
    pub(crate) fn call_code(&self) -> String {
        let epoch = self.state.roll.epoch;
        format!("{:.8}-{}-{:x}", self.identity, epoch.number, epoch.random)
    }

    /// Refuses a recovery with no margin, unless it can repeat no ID. `has_word`: the operator has given a margin of 0.
    pub(crate) fn check_exact(&self, has_word: bool) -> Result<()> {
        let obstacle = match self.gone_back() {
            _ if has_word && !self.has_lost_for_certain() => None,
            Some(cause) => self.obstacle(has_word).map(|obstacle| format!("{cause}. {obstacle}")),
            None => Some(format!(
                "nothing shows that the store has gone back, so no witness can tell what it lost. If it has, {MARGIN}"
            )),
        };
        match obstacle {
            Some(obstacle) if has_word => refuse!(WouldReissue, "a margin of 0 would repeat IDs: {obstacle}"),
            Some(obstacle) => refuse!(WouldReissue, "a recovery with no margin could repeat IDs: {obstacle}"),
            None => Ok(()),
        }
    }

    fn unheard(&self) -> Option<String> {
        names(self.state.roll.terms.iter().filter(|term| !self.state.call.heard.contains(&term.member)))
    }

    /// Why the witnesses that a store has been given, since it went back, are not enough.
    pub(crate) fn need(&self, has_word: bool) -> Option<Need> {
        let (call, roll) = (&self.state.call, &self.state.roll);
        Some(if self.state.recovery.is_some() {
            Need::Unfinished
        } else if !self.has_roll() || call.predates_roll {
            Need::OldFormat
        } else if self.missing().is_some() {
            Need::Witness
        } else if call.needed_backup.is_some_and(|needed| needed.backups > roll.backups) {
            Need::Backup
        } else if has_word {
            return None;
        } else if self.unheard().is_some() {
            Need::Restarted
        } else if call.is_whole || (call.has_proof && !roll.is_shared) {
            return None;
        } else if roll.is_shared {
            Need::Unvouched
        } else {
            Need::NoProof
        })
    }

    /// The same in words, and what to do.
    pub(crate) fn obstacle(&self, has_word: bool) -> Option<String> {
        let or_zero =
            if self.has_lost_for_certain() { "" } else { ". Give 0 if you know that nothing was lost" };
        Some(match self.need(has_word)? {
            Need::Unfinished => format!(
                "A recovery or a restore has begun, and has not ended. If it has stopped, run it again, or {MARGIN}"
            ),
            Need::OldFormat => format!(
                "The store is from before format 3, so it does not know which machines have drawn: {MARGIN}{or_zero}"
            ),
            Need::Witness => format!(
                "The store is waiting for the witness of {}. Run `seqmark recover` there. If that machine cannot reach \
                 the store, run `seqmark witness export FILE --for {}` there, and `seqmark recover --witness FILE` here. \
                 If it is gone, or its witness is damaged or was busy at a power cut, {MARGIN}{or_zero}",
                self.missing().unwrap_or_default(),
                self.call_code()
            ),
            Need::Backup => format!(
                "Some entries of the ledgers are now only in backups. Run `seqmark restore` with the one from {:.0}, or a \
                 later one. To go on without them, give --margin 1",
                (self.state.call.needed_backup)
                    .and_then(|needed| Timestamp::from_millisecond(needed.made_ms).ok())
                    .unwrap_or_default()
            ),
            Need::Restarted => format!(
                "Every witness is in, but {} may have restarted since it last drew, and a disk that is put back from \
                 a snapshot looks the same. If it was not put back, run `seqmark recover --margin 0`. Otherwise {MARGIN}",
                self.unheard().unwrap_or_default()
            ),
            Need::Unvouched => format!(
                "Every witness that the store knows of is in: those of {}. No server can vouch that no other machine drew \
                 in the time that was lost. If none did, run `seqmark recover --margin 0`. Otherwise {MARGIN}",
                self.machine_names()
            ),
            _ => format!(
                "No witness is ahead of the store. If nothing was lost, as after a move, run `seqmark recover --margin 0`. \
                 If the witness was put back too, {MARGIN}"
            ),
        })
    }
}

const MARGIN: &str = "give --margin N, where N is more IDs than any sequence can have used in the time that was lost \
                      (`recover --dry-run` suggests one)";
