//! Reading a store against the witness. The witness is always read first, or a commit in between would put
//! it ahead of a sound store.

use seqmark_core::Record;

use super::entries::Remembered;
use super::summary::Summary;
use super::trail::Trail;
use super::{Access, Standing, Witness, consult};
use crate::world::Moment;
use crate::{Attempt, Found, Head, Hold, Reading, Records, Revision, Store, World};

/// How often the records of the trail are read, whichever others are asked for.
const PROBE_EVERY_MS: u64 = 1_000;

/// The witness's record, if the store's is behind it. One that is damaged, on either side, tells nothing.
fn lost_record(
    head: &Head,
    remembered: Option<&Remembered>,
    found: &seqmark_core::Result<Found>,
) -> Option<Record> {
    let (remembered, found) = (remembered?, found.as_ref().ok()?.as_ref());
    let stored = found.map(|(stored, _)| stored);
    let lacks_mark = remembered.mark.zip(stored).is_some_and(|((term, commits), stored)| {
        let term = head.state.roll.term(term).filter(|term| term.is_open() && head.has_roll());
        term.is_some_and(|term| stored.marks.commits(term.serial) < commits)
    });
    // The very same write can lack a mark: one that was made after the store had lost another process's.
    if !lacks_mark && remembered.has(found.map(|(_, revision)| *revision)) {
        return None;
    }
    let live = stored.and_then(|stored| stored.record.as_ref());
    remembered.record().ok().filter(|record| lacks_mark || record.is_ahead_of(live))
}

impl Summary {
    /// Adds to a head's evidence.
    fn judge(&self, head: &mut Head) {
        let (roll, evidence) = (&head.state.roll, &mut head.evidence);
        if self.epoch.is_lost_by(roll.epoch) {
            evidence.lost_epoch = Some(self.epoch.number);
        } else if self.epoch == roll.epoch {
            evidence.witnessed_stamp = Some(self.stamp).filter(|own| *own > head.stamp);
            evidence.lacks_commits = self.progress.is_some_and(|own| {
                roll.entries < own.serial
                    || roll.term(own.term).is_some_and(|term| term.commits < own.commits)
            });
        }
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Reads the head and some records. The head's evidence says if they are behind this machine's commits.
    pub(crate) fn read(&mut self, keys: &[&str], hold: Hold) -> Attempt<Reading> {
        // A snapshot can be older than the witness, and so can the head that comes with a later read.
        let held = self.records.held();
        if held.is_none() {
            self.read_at = Moment::now(&self.world);
        }
        let can_compare = held.is_none_or(|held| held == Hold::Head) && !self.records.is_whole();
        let Some(witness) = self.world.witness().filter(|_| can_compare) else {
            return self.ask(|records| records.read(keys, hold));
        };
        let identity = self.identity_for(&witness, hold)?;
        let (summary, standing) = held.is_none().then(|| self.summary(&identity)).flatten().unzip();
        let mut lost = match &summary {
            Some(summary) => self.probe(&witness, &identity, &summary.trail)?,
            None => None,
        };
        let ((mut head, found), also_lost) = self.read_against(&witness, &identity, keys, hold)?;
        lost = also_lost.or(lost);
        head.evidence.lost_name = lost.map(|record| record.name().to_string());
        summary.inspect(|summary| summary.judge(&mut head));
        let mut notes = witness.notes();
        head.evidence.standing = standing.filter(|_| notes.failed_ms.is_none());
        notes.given_in.take_if(|_| head.gone_back().is_none());
        Ok((head, found))
    }

    /// `None` if the witness cannot be used.
    pub(super) fn summary(&self, identity: &str) -> Option<(Summary, Standing)> {
        let witness = self.world.witness()?;
        consult(&self.world, Access::Read, |entries| {
            let (summary, here) =
                (Summary::find(entries, identity)?.unwrap_or_default(), witness.whereabouts());
            let standing = Standing {
                member: summary.is_at_home(entries.file(), here).then_some(summary.member),
                epoch: summary.epoch,
                is_merged: summary.is_merged,
                knows_place: summary.places.contains(&here.place),
            };
            Ok((summary, standing))
        })
    }

    fn identity_for(&mut self, witness: &Witness, hold: Hold) -> Attempt<String> {
        let known = witness.notes().identity.clone();
        if let Some(identity) = known {
            return Ok(identity);
        }
        let hold = self.records.held().map_or(Hold::Nothing, |_| hold);
        let (head, _) = self.ask(|records| records.read(&[], hold))?;
        Ok(witness.notes().identity.insert(head.identity).clone())
    }

    pub(crate) fn probe_next_time(&self) {
        self.world.witness().inspect(|witness| witness.notes().probed_ms = None);
    }

    /// Reads the suspect if there is one, or else the trail if that is due. Gives a record that the store is behind.
    fn probe(&mut self, witness: &Witness, identity: &str, trail: &Trail) -> Attempt<Option<Record>> {
        let suspect = witness.notes().suspect.clone();
        if let Some(key) = suspect {
            let (_, lost) = self.read_against(witness, identity, &[&key], Hold::Nothing)?;
            if lost.is_some() {
                return Ok(lost);
            }
        }
        let (probed_ms, now_ms) = (witness.notes().probed_ms, self.world.now_ms());
        let is_due = probed_ms.is_none_or(|at_ms| at_ms.abs_diff(now_ms) >= PROBE_EVERY_MS);
        if !is_due || trail.last().is_none() {
            return Ok(None);
        }
        let (_, lost) = self.read_against(witness, identity, &trail.keys(), Hold::Nothing)?;
        let mut notes = witness.notes();
        notes.probed_ms = Some(now_ms);
        notes.seen = trail.last().filter(|_| lost.is_none()).cloned();
        Ok(lost)
    }

    /// Also gives one of the witness's records that the store is behind, if there is any.
    fn read_against(
        &mut self,
        witness: &Witness,
        identity: &str,
        keys: &[&str],
        hold: Hold,
    ) -> Attempt<(Reading, Option<Record>)> {
        let remembered = self.remembered(identity, keys).unwrap_or_default();
        let (head, found) = self.ask(|records| records.read(keys, hold))?;
        let mut pairs = remembered.iter().zip(&found);
        let lost = pairs.find_map(|(remembered, found)| lost_record(&head, remembered.as_ref(), found));
        let suspect = &mut witness.notes().suspect;
        match &lost {
            Some(record) => *suspect = Some(record.name().key().into()),
            None => drop(suspect.take_if(|suspect| keys.contains(&suspect.as_str()))),
        }
        Ok(((head, found), lost))
    }

    pub(super) fn remembered(&self, identity: &str, keys: &[&str]) -> Option<Vec<Option<Remembered>>> {
        keys.first()?;
        consult(&self.world, Access::Read, |entries| Remembered::find_each(entries, identity, keys))
    }

    /// Whether a record may be written from this revision without being read first. It may not if another
    /// process of this machine has committed it since, as the store could have gone back to before that. Where
    /// the commit leaves a mark, the witness finds that out afterwards.
    pub(crate) fn may_skip_reading(&self, key: &str, revision: Option<Revision>, leaves_mark: bool) -> bool {
        let Some(witness) = self.world.witness() else { return true };
        let identity = Some(witness.notes())
            .filter(|notes| notes.suspect.is_none())
            .and_then(|notes| notes.identity.clone());
        let Some(identity) = identity else { return false };
        let remembered = || self.remembered(&identity, &[key]).and_then(|mut one| one.pop()?);
        leaves_mark || remembered().is_none_or(|remembered| remembered.has(revision))
    }
}
