//! What a backend does: read records, and commit them on condition.

use std::ops::{Range, RangeInclusive};

use seqmark_core::{Each, Record, Result, invariant};

use crate::ledger::Keys;
use crate::roll::Seat;
use crate::stored::Used;
use crate::{AuditEntry, Closed, Head, LedgerRow, Stored};

/// Tells one write of a record from every other. Only its backend knows what is in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revision(pub i64, pub i64);

/// What a read keeps others from doing, until the next commit or release. A backend that cannot
/// hold anything need not: the conditions of a commit still decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// The read stands alone, and waits for no writer.
    Nothing,
    /// Later reads see the store as this one does. Nothing is committed.
    Snapshot,
    /// Nobody writes the records that are read.
    Records,
    /// Nor the head.
    Head,
}

/// A name's record, if the store has one.
pub type Found = Option<(Stored, Revision)>;

/// The head, and some records in the order in which they were asked for. One that is damaged is an
/// error of its own.
pub type Reading = (Head, Vec<Result<Found>>);

/// A record in a scan.
pub struct Scanned {
    /// The record.
    pub stored: Stored,
    /// Its revision.
    pub revision: Revision,
    /// Its last write was a draw, which gives it no stamp.
    pub is_unsettled: bool,
}

/// A record to write.
#[derive(Clone, Debug)]
pub struct Write {
    /// The key of its name.
    pub key: Box<str>,
    /// The revision that it must still have. `None`: it must not be there.
    pub expected: Option<Revision>,
    /// What it is to be. One that [is empty](Stored::is_empty) is removed.
    pub stored: Stored,
    /// Windows of usage to add to its history. They may be lost.
    pub usage: Vec<Closed>,
    /// New rows of its ledger. They are there if and only if the write is.
    pub ledger: Vec<LedgerRow>,
    /// Rows that it has already, whose numbers are given again. Whoever added them may not have witnessed them.
    pub shown: Vec<LedgerRow>,
}

impl Write {
    /// One that would leave a record as it was found.
    pub fn over(key: &str, found: Found) -> Write {
        let (stored, expected) =
            found.map_or_else(Default::default, |(stored, revision)| (stored, Some(revision)));
        Write { key: key.into(), expected, stored, usage: Vec::new(), ledger: Vec::new(), shown: Vec::new() }
    }

    /// Every record that is committed, by a draw or by a change, passes through here.
    pub(crate) fn replace_record(&mut self, record: Record) {
        invariant!(record.name().key() == &*self.key, "{} is written under its own key", record.name());
        if let Some(old) = &self.stored.record {
            invariant!(!record.undercuts(old), "nothing moves {} back", record.name());
        }
        self.stored.record = Some(record);
    }

    /// Leaves a term's mark on the record.
    pub(crate) fn sign(&mut self, seat: Option<Seat>) {
        let places = self.ledger.iter().chain(&self.shown).filter_map(|(key, _)| Keys::place_of(key));
        seat.into_iter().for_each(|seat| self.stored.marks.add(seat.serial, places.clone()));
    }

    /// Counts IDs that were given out, towards the sequence's rate and history.
    pub(crate) fn count(&mut self, used: Used, now_ms: u64) {
        self.usage.extend(self.stored.count(used, now_ms));
    }
}

/// A write of the head, and all that goes with it.
#[derive(Clone, Debug)]
pub struct Commit {
    /// The head as it is to be. Its `revision` is the one that it must still have.
    pub head: Head,
    /// In order of key. Each takes the head's stamp.
    pub writes: Vec<Write>,
    /// Settings by name, as JSON. `None` removes one.
    pub settings: Vec<(String, Option<String>)>,
    /// New entries of the audit trail.
    pub audit: Vec<AuditEntry>,
    /// New rows of ledgers, from a backup.
    pub ledger: Vec<LedgerRow>,
}

/// History to remove.
#[derive(Clone, Debug)]
pub enum Pruning<'a> {
    /// The audit entries with these IDs.
    Audit(&'a [RangeInclusive<u64>]),
    /// The usage of these keys from before a time, in milliseconds since 1970.
    Usage(RangeInclusive<&'a str>, i64),
}

/// A backend. An error with the code `Conflict` means that a race was lost, and that the call can be
/// made again. After any error, nothing is held.
pub trait Records {
    /// Reads the head, and the records with these keys. While something is held, `hold` is the same.
    fn read(&mut self, keys: &[&str], hold: Hold) -> Result<Reading>;

    /// A setting, as JSON. Settings are written only with the head.
    fn setting(&mut self, name: &str) -> Result<Option<String>>;

    /// Gives `each` every record in order of key. With `since`, it gives at least those that have a later
    /// stamp or are unsettled, in any order. It follows a read that holds a snapshot.
    fn scan(&mut self, since: Option<i64>, each: Each<Result<Scanned>>) -> Result<()>;

    /// The keys that follow one, in order. It need give no more than `limit` of them.
    fn keys_after(&mut self, key: &str, limit: usize) -> Result<Vec<String>>;

    /// Makes a commit durable, unless one of its conditions fails. A backend that cannot do all of it
    /// at once writes the head first.
    fn commit(&mut self, commit: &Commit) -> Result<()>;

    /// Makes each write durable whose condition holds, and gives its new revision. The records are all
    /// there already. It also gives the head, from no earlier than the writes. Unless they are held, it
    /// must not wait for one record that someone else holds: that write just fails.
    fn commit_each(&mut self, writes: &[Write]) -> Result<(Head, Vec<Option<Revision>>)>;

    /// Lets go of whatever is held.
    fn release(&mut self);

    /// What is held, if a later read would see the store as an earlier one has left it.
    fn held(&self) -> Option<Hold> {
        None
    }

    /// Whether holding one record holds them all.
    fn has_one_lock(&self) -> bool {
        false
    }

    /// How many records to give one commit, where there are many to write. It is 1 if a commit of
    /// several would not be atomic.
    fn page_records(&self) -> usize {
        500
    }

    /// Makes all commits from now until [`end_whole`](Self::end_whole) into one, with everything held.
    fn begin_whole(&mut self) -> Result<()>;

    /// Makes them durable, or else drops them.
    fn end_whole(&mut self, _keep: bool) -> Result<()> {
        Ok(())
    }

    /// Whether commits are being made into one.
    fn is_whole(&self) -> bool {
        false
    }

    /// The format that an upgrade gives it.
    fn newest_format(&self) -> i64 {
        crate::FORMAT
    }

    /// Does what the head's new format calls for elsewhere. It can be run again.
    fn finish_upgrade(&mut self) -> Result<()> {
        Ok(())
    }

    /// Audit entries with an ID below `before`, newest first: those of one key, or all.
    fn audit(&mut self, _key: Option<&str>, _before: u64, _limit: u64) -> Result<Vec<AuditEntry>> {
        Ok(Vec::new())
    }

    /// When each window of a width began, and its IDs, oldest first.
    fn usage(&mut self, _key: &str, _width_ms: i64) -> Result<Vec<(i64, u64)>> {
        Ok(Vec::new())
    }

    /// The memos whose keys are in a range, as keys and JSON, in order. A memo tells of the store's use,
    /// such as who has drawn. No ID depends on one, so a backend need not keep them.
    fn memos(&mut self, _keys: Range<&str>) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    /// Removes the memos in some ranges, and then writes others, on no condition.
    fn write_memos(&mut self, _removed: &[Range<String>], _memos: &[(String, String)]) -> Result<()> {
        Ok(())
    }

    /// Those of these rows of a ledger that are there, from no earlier than the last read of its record.
    fn ledger_rows(&mut self, keys: &[String]) -> Result<Vec<LedgerRow>>;

    /// The first rows of a ledger whose keys are in a range, in order; or the last, in reverse.
    fn ledger_range(&mut self, keys: Range<&str>, limit: usize, backwards: bool) -> Result<Vec<LedgerRow>>;

    /// Removes history, and says how many entries or windows that was.
    fn prune(&mut self, _: Pruning) -> Result<u64> {
        Ok(0)
    }
}
