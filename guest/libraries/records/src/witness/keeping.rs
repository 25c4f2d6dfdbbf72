//! Writing a commit to the witness, after the store has it and before anyone is told of it.

use seqmark_core::{Code, Record, Result};

use super::entries::{ROWS, Remembered, SETTINGS, prefix_of, read, rows_key};
use super::summary::{Progress, Summary, Urgency};
use super::testimony::{KEPT_SETTINGS, ROLL};
use super::{Entries, places};
use crate::ledger::Keys;
use crate::roll::{ENDED, NeededBackup, Seat};
use crate::store::RULES;
use crate::tokens::REVOKED;
use crate::{
    Attempt, Commit, Head, Hold, LedgerRow, Records, Revision, Setback, Store, World, Write, encode,
};

/// Fewer commits to ledgers are never pruned, so that a small store needs no backup to be recovered.
const ROWS_KEPT_MIN: usize = 1_000;

/// A write that the store has made.
pub(crate) struct Made<'a> {
    pub write: &'a Write,
    /// Its new revision, if that is known.
    pub revision: Option<Revision>,
}

impl Made<'_> {
    /// What the witness keeps of it. A holder's report may be false.
    fn record(&self) -> Option<&Record> {
        self.write.stored.record.as_ref().filter(|record| !record.is_only_reported())
    }
}

/// What the witness made of a commit, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kept {
    InOrder,
    /// It has a later commit of that record. Either another process was quicker, or the store has lost that one.
    Late,
    Refused,
}

/// One store's part of the witness, while that is being written.
pub(super) struct Keeping<'a> {
    pub entries: &'a mut dyn Entries,
    pub summary: &'a mut Summary,
    pub head: &'a Head,
    pub now_ms: u64,
}

impl Keeping<'_> {
    /// Whether the witness is still the one that had this seat, and has been sealed for no recovery since.
    pub fn is_of(&self, seat: Seat) -> bool {
        (Some(self.summary.member), self.summary.epoch) == (seat.member, seat.epoch)
    }

    /// What the witness is to have for a record. Processes come in any order, so its own may be the later.
    pub fn later_of(
        &mut self,
        kept: Option<Remembered>,
        record: &Record,
        revision: Option<Revision>,
    ) -> Result<Remembered> {
        self.summary.has_issued |= record.is_used();
        let Some(kept) = kept else { return Remembered::new(record, revision) };
        let (own, mark) = (kept.record()?, kept.mark);
        if self.head.state.gone_back.is_some() {
            // A change can be made to the store's record before that has been given the witness's.
            if let Some(joined) = own.caught_up(Some(record), self.now_ms) {
                return Ok(Remembered { mark, ..Remembered::new(&joined, None)? });
            }
        } else if own.comes_after(record) {
            return Ok(kept);
        }
        Ok(Remembered { mark, ..Remembered::new(record, revision)? })
    }

    fn write(&mut self, made: &Made, seat: Option<Seat>) -> Result<Kept> {
        let Some(record) = made.record() else { return Ok(Kept::InOrder) };
        let Made { write, revision } = made;
        let kept = Remembered::find(self.entries, &self.head.identity, &write.key)?;
        let mark = seat.map(|seat| (seat.term, write.stored.marks.commits(seat.serial)));
        let kept_mark = kept.as_ref().and_then(|kept| kept.mark);
        let kept_mark = kept_mark.filter(|(term, _)| Some(*term) == seat.map(|seat| seat.term));
        let kept = match (kept, mark) {
            // The store has gone back, and taken this in the place of another process's commit. The next read is to see that.
            (Some(kept), Some((term, commits))) if mark == kept_mark => {
                let ahead = Remembered { mark: Some((term, commits + 1)), revision: None, ..kept };
                return ahead.save(self.entries, &self.head.identity, &write.key).map(|()| Kept::Refused);
            }
            (kept, _) => kept,
        };
        let later = self.later_of(kept.filter(|kept| !kept.has(write.expected)), record, *revision)?;
        let is_late = later.revision != *revision || mark < kept_mark;
        let later = Remembered { mark: mark.max(kept_mark), ..later };
        later.save(self.entries, &self.head.identity, &write.key)?;
        // Each under a key of its own, so that to show it again adds nothing.
        write.shown.chunks(1).chain([&*write.ledger]).try_for_each(|rows| self.rows(rows))?;
        Ok(if is_late { Kept::Late } else { Kept::InOrder })
    }

    /// Those by which keys find their numbers can be made again, and would be scattered over the file.
    pub fn rows(&mut self, rows: &[LedgerRow]) -> Result<()> {
        let rows = rows.iter().filter(|(key, _)| !Keys::is_of_key(key));
        let Some((first, _)) = rows.clone().next() else { return Ok(()) };
        let lines: String = rows.flat_map(|(key, json)| [key, " ", json, "\n"]).collect();
        let start = rows_key(&self.head.identity, self.head.state.roll.backups);
        self.entries.put(&format!("{start}{first}/{:x}", crc32fast::hash(lines.as_bytes())), &lines)
    }

    /// Keeps a setting, unless the witness has it from a later head.
    pub fn setting(&mut self, name: &str, json: &str) -> Result<()> {
        let (key, roll) =
            (format!("{}{SETTINGS}{name}", prefix_of(&self.head.identity)), &self.head.state.roll);
        let order = (roll.epoch.number, roll.entries, self.head.stamp);
        let kept = self.entries.get(&key)?;
        let kept_order = kept.as_ref().and_then(|kept| kept.split_once(' ')).map(|(order, _)| read(order));
        if kept_order.transpose()? > Some(order) {
            return Ok(());
        }
        self.entries.put(&key, &format!("{} {json}", encode(&order)?))
    }

    pub fn roll(&mut self) -> Result<()> {
        self.summary.entries = self.summary.entries.max(self.head.state.roll.entries);
        self.setting(ROLL, &encode(&self.head.state.roll)?)
    }

    fn head(&mut self, seat: Option<Seat>, commit: Option<&Commit>) -> Result<()> {
        let (roll, is_merged) = (&self.head.state.roll, self.summary.is_merged);
        self.summary.stamp = self.summary.stamp.max(self.head.stamp);
        // Until it has been given, the witness may have later ones. Release 1.1.0 revokes tokens and leaves no trace.
        let is_kept = |name: &str| match self.head.has_roll() {
            true => KEPT_SETTINGS.contains(&name) && (is_merged || name == ENDED),
            false => [RULES, REVOKED].contains(&name),
        };
        let settings = commit.iter().flat_map(|commit| &commit.settings).filter(|(name, _)| is_kept(name));
        for (name, json) in settings.collect::<Vec<_>>() {
            json.iter().try_for_each(|json| self.setting(name, json))?;
        }
        commit.iter().flat_map(|commit| commit.ledger.chunks(200)).try_for_each(|rows| self.rows(rows))?;
        let Some(term) = seat.and_then(|seat| roll.term(seat.term)) else { return Ok(()) };
        let progress = Progress { serial: term.serial, commits: term.commits, term: term.id };
        self.summary.progress = self.summary.progress.max(Some(progress));
        if commit.is_some() || roll.entries > self.summary.entries {
            self.roll()?;
        }
        if roll.backups == self.summary.backups { Ok(()) } else { self.prune() }
    }

    /// Removes the rows from before the last backup but one. The last began after that was counted, and so has them.
    fn prune(&mut self) -> Result<()> {
        let (identity, roll) = (&self.head.identity, &self.head.state.roll);
        self.summary.backups = roll.backups;
        let backups = roll.backups.saturating_sub(1);
        let (start, end) = (format!("{}{ROWS}", prefix_of(identity)), rows_key(identity, backups));
        if self.entries.range(&start..&end, ROWS_KEPT_MIN)?.len() == ROWS_KEPT_MIN {
            self.entries.remove(&start..&end)?;
            let needed = NeededBackup { backups, made_ms: roll.backed_up_ms };
            self.summary.needed_backup = self.summary.needed_backup.max(Some(needed));
        }
        Ok(())
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Remembers what a commit has made under a seat, or in a store with no roll. On an error, nobody may be told of it.
    pub(crate) fn witness_commit(
        &mut self,
        head: &Head,
        seat: Option<Seat>,
        made: &[Made],
        commit: Option<&Commit>,
    ) -> Attempt<()> {
        // Until an operator recovers it, such a store may be a copy, whose commits the original never has.
        let is_in_doubt = head.state.gone_back.is_some() && head.state.recovery.is_none();
        let is_witnessed =
            if head.has_roll() { seat.is_some_and(|seat| seat.member.is_some()) } else { !is_in_doubt };
        let Some(witness) = self.world.witness().filter(|_| is_witnessed && !self.records.is_whole()) else {
            return Ok(());
        };
        let is_change = commit.is_some_and(|commit| !commit.audit.is_empty() || commit.writes.is_empty());
        let urgency = if is_change { Urgency::Always } else { Urgency::WhenIdle };
        let keys: Vec<_> =
            made.iter().filter(|made| made.record().is_some()).map(|made| &*made.write.key).collect();
        let (seen, now_ms, mut is_trail_long) = (witness.notes().seen.take(), self.world.now_ms(), false);
        let kept = Summary::update(&self.world, &head.identity, urgency, |entries, summary| {
            let mut keeping = Keeping { entries, summary, head, now_ms };
            if seat.is_some_and(|seat| !keeping.is_of(seat)) {
                return Ok(Kept::Refused);
            }
            places::note(keeping.entries, keeping.summary, &head.identity, witness.whereabouts())?;
            keeping.head(seat, commit)?;
            let trail = &mut keeping.summary.trail;
            seen.iter().for_each(|seen| trail.shorten_to(seen));
            trail.add(&keys);
            is_trail_long = trail.is_long();
            made.iter().try_fold(Kept::InOrder, |worst, made| Ok(worst.max(keeping.write(made, seat)?)))
        });
        if is_trail_long {
            self.probe_next_time();
        }
        let is_bare = commit.is_some_and(|commit| commit.writes.is_empty() && commit.audit.is_empty());
        let is_covered = match (kept, seat) {
            _ if is_bare => true,
            (None, Some(seat)) => self.go_without_witness(seat)?,
            (Some(Kept::Late), _) if commit.is_none() => !self.read(&keys, Hold::Nothing)?.0.stops_draws(),
            (Some(Kept::InOrder), _) if commit.is_none() && is_trail_long => {
                !self.read(&[], Hold::Nothing)?.0.stops_draws()
            }
            (kept, _) => kept != Some(Kept::Refused),
        };
        match commit {
            _ if is_covered => Ok(()),
            None => Err(Setback::head_changed()),
            Some(_) => Err(Code::Unavailable
                .error("the store went back just now, so that may not have been done")
                .into()),
        }
    }

    /// Has the term with no witness answer for a commit that could not be kept. Says whether that was in time.
    fn go_without_witness(&mut self, seat: Seat) -> Result<bool> {
        self.enter()?;
        let head = self.head()?;
        let is_sound = head.state.roll.epoch == seat.epoch && !head.has_news();
        Ok(is_sound && head.seat().is_some_and(|seat| seat.member.is_none()))
    }
}
