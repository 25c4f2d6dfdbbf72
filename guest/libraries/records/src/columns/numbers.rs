//! Checking a column that has numbers in a sequence's format. No query can tell those, so each value is read.

use std::collections::BTreeMap;

use seqmark_core::{Date, Name, Read, Record, Result, Sequence, not_found};

use super::{CheckRound, ColumnCheck, ColumnProblem, GRACE_SECONDS, OpenColumn};
use crate::ledger::Values;
use crate::{Records, Store, World};

/// One reading of a column.
pub(super) struct Scan {
    pub values: Values,
    pub ahead: Candidates,
}

/// The values that the sequence could have given when the reading began.
#[derive(Default)]
pub(super) struct Candidates {
    /// The furthest number of each period.
    numbers: BTreeMap<u32, (Date, i64, String)>,
    /// The furthest value that could be an ID as well as a number, as that ID.
    unclear: Option<i64>,
}

/// A sequence that resets goes by the period.
fn could_give(record: &Record, sequence: &Sequence, (date, counter): (Date, i64), now_ms: u64) -> bool {
    if sequence.kind().resets() {
        record.could_give_on(date, counter, now_ms)
    } else {
        sequence.could_issue(counter)
    }
}

impl Scan {
    pub fn of(open: &mut dyn OpenColumn, record: &Record, now_ms: u64, is_numeric: bool) -> Result<Scan> {
        let (reader, sequence) = (record.reader(), Sequence::of(Some(record), record.name())?);
        let (mut values, mut ahead, mut has_numbers) = (Values::default(), Candidates::default(), false);
        let may_have_ids = is_numeric && !sequence.kind().resets();
        let direction = sequence.definition.step.signum();
        open.scan(&mut |value| {
            let value = value.trim();
            if value.is_empty() {
                return;
            } else if record.has_ledger() {
                values.add(value);
            }
            let read = may_have_ids.then(|| reader.read(value)).flatten();
            let Some(found @ (date, counter)) =
                reader.number(value).filter(|_| !matches!(read, Some(Read::Id(_))))
            else {
                return;
            };
            has_numbers = true;
            // A ledger knows which of the two it has given.
            if let Some(Read::Either(_, id)) = read.filter(|_| !record.has_ledger())
                && sequence.could_issue(id)
            {
                ahead.unclear = ahead.unclear.max(Some(id));
            }
            let period = record.period_of(date);
            let is_further = ahead
                .numbers
                .get(&period)
                .is_none_or(|(_, known, _)| (counter - known).signum() == direction);
            if is_further && could_give(record, &sequence, found, now_ms) {
                ahead.numbers.insert(period, (date, counter, value.into()));
            }
        })?;
        values.holds_ids = may_have_ids && !has_numbers;
        Ok(Scan { values, ahead })
    }
}

impl Candidates {
    /// The sequence is read again, since those that were drawn and inserted while the column was being read are no danger.
    pub fn report<R: Records, W: World>(
        self,
        store: &mut Store<R, W>,
        name: &Name,
        check: &mut ColumnCheck,
    ) -> Result<()> {
        let (record, now_ms) = (store.record(name)?.ok_or_else(|| not_found(name))?, store.world.now_ms());
        let (sequence, path) = (Sequence::of(Some(&record), name)?, check.column.clone());
        let mut ahead = self
            .numbers
            .into_values()
            .filter(|(date, counter, _)| could_give(&record, &sequence, (*date, *counter), now_ms));
        if let Some(id) = self.unclear {
            let sentence = format!(
                "The column {path} holds {id}, which could be an ID that {name} has yet to issue, or a number in its format; \
                 keep numbers in a column of text."
            );
            check.add_problem(ColumnProblem::Unreadable, sentence);
        } else if let Some((.., number)) = ahead.next_back() {
            check.add_problem(
                ColumnProblem::Ahead,
                format!("The column {path} holds {number}, which {name} could still issue."),
            );
            check.ahead_number = Some(number);
        }
        Ok(())
    }
}

impl CheckRound<'_> {
    /// Compares a ledger with its columns. `scanned` has the values of each that could be read.
    pub(super) fn reconcile<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        record: &Record,
        checks: &mut [ColumnCheck],
        mut scanned: Vec<Option<Values>>,
    ) -> Result<()> {
        let grace_ms = u64::from(self.grace_seconds.unwrap_or(GRACE_SECONDS)) * 1_000;
        let settled_ms = checks[0].checked_at.as_millisecond().unsigned_abs().saturating_sub(grace_ms);
        let mut readable: Vec<_> = scanned.iter_mut().flatten().collect();
        let has_all = readable.len() == checks.len();
        if readable.is_empty() {
            return Ok(());
        }
        let runs = store.reconcile(record, &mut readable, settled_ms, has_all)?;
        let (reader, feeds) = (
            record.reader(),
            record.definition().iter().flat_map(|definition| &definition.feeds).collect::<Vec<_>>(),
        );
        for ((check, values), feed) in checks.iter_mut().zip(scanned).zip(feeds) {
            let Some(mut values) = values else { continue };
            if values.has_strangers() {
                let mut judge = |value: &str| values.judge(value.trim(), (record, &reader), &runs);
                if let Err(error) = self.open(&store.world, feed).and_then(|mut open| open.scan(&mut judge)) {
                    check.add_failure(&error);
                    continue;
                }
            }
            let mismatches = values.found.findings().filter(|(.., is_mismatch)| *is_mismatch);
            let told: Vec<_> =
                mismatches.map(|(findings, what, _)| format!("{} {what}", findings.count)).collect();
            if !told.is_empty() {
                let sentence = format!(
                    "The column {} does not agree with the ledger: {}.",
                    check.column,
                    told.join("; ")
                );
                check.add_problem(ColumnProblem::Mismatch, sentence);
            }
            check.ledger = Some(values.found);
        }
        Ok(())
    }
}
