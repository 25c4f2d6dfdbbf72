//! Ledgers: voiding a number, and recording those that are passed over.
//!
//! A ledger's rows are only ever added, and always in the commit that writes the sequence's record. So
//! whoever holds that record, or finds it unchanged, has seen every row. Only a restore adds rows first.
//!
//! A database keeps the rows in `seqmark_settings`, under `ledger/`. A folder puts them in the record's cell, and the next
//! writer gives each a file. A server sends all the keys that are waiting for one sequence in one commit.
//!
//! The record keeps a tidemark for each open period, since a document can be dated in any. Entries stand in their periods
//! for good, so it also keeps an *era* for each reset that it has had, whose last period runs on until the next era begins.

mod issuing;
mod listing;
mod reconciling;
mod rows;

use std::collections::BTreeMap;
use std::ops::Range;

use seqmark_core::{
    Advance, Code, Fate, LedgerLine, LedgerPlace, Name, REASON_CHARS_MAX, Record, Result, refuse,
};

pub use self::issuing::KeyedCall;
pub(crate) use self::reconciling::Values;
pub use self::reconciling::{Findings, Reconciliation};
pub(crate) use self::rows::{BackedUp, Keys};
use self::rows::{Keyed, Row, Signature};
pub use self::rows::{LEDGER_PREFIX, LedgerRow};
use crate::{Attempt, Records, Store, Transaction, World, encode};

impl<R: Records, W: World> Store<R, W> {
    fn ledger_rows(&mut self, keys: &[String]) -> Attempt<BTreeMap<String, String>> {
        if keys.is_empty() {
            return Ok(BTreeMap::new());
        }
        Ok(self.ask(|records| records.ledger_rows(keys))?.into_iter().collect())
    }

    /// Voids a number, and gives its line.
    pub fn void(&mut self, name: &Name, number: &str, reason: &str) -> Result<LedgerLine> {
        let (number, reason, keys) = (number.trim(), reason.trim(), Keys::of(name));
        if reason.is_empty() || reason.chars().nth(REASON_CHARS_MAX).is_some() {
            refuse!(Invalid, "voiding needs a reason, of {REASON_CHARS_MAX} characters at most");
        }
        self.transact(&[name], |transaction| {
            let record = listing::with_ledger(transaction.record(name)?.cloned(), name)?;
            let mut found = None;
            for place in record.places_of(number) {
                let line =
                    transaction.store.line_at(&keys, &record, place)?.filter(|line| line.number == number);
                found = found.or(line.map(|line| (place, line)));
            }
            let shown: String = number.chars().take(200).collect();
            let (place, mut line) = found.ok_or_else(|| {
                Code::NotFound.error(format!(
                    "the ledger of {name} has issued no number {shown:?}; give it as `ledger` lists it"
                ))
            })?;
            if let Some(reason) = line.reason {
                refuse!(AlreadyExists, "{shown:?} is voided already, with the reason {reason:?}");
            }
            let (actor, signed) = (transaction.store.actor.clone(), transaction.signature());
            let row = Row::Voided { reason: reason.into(), signed };
            row.show_in(&mut line, &record, place);
            transaction.audit(
                &actor,
                "void",
                Some(name),
                &Vec::new(),
                &vec![(number.to_owned().into(), reason.into())],
            );
            transaction.add_to_ledger(name, keys.rows(place, &row)?).map(|()| line)
        })
    }

    /// Gives `each` every row of a ledger, for a backup.
    pub(crate) fn each_ledger_row(
        &mut self,
        name: &Name,
        mut each: impl FnMut(BackedUp) -> Result<()>,
    ) -> Result<()> {
        self.each_page_of_rows(Keys::of(name).after(None), |_, page| {
            page.iter().try_for_each(|row| {
                rows::read(row).and_then(|(place, row)| each(BackedUp(name.clone(), place, row)))
            })
        })
    }

    pub(crate) fn each_page_of_rows(
        &mut self,
        mut keys: Range<String>,
        mut each: impl FnMut(&Self, &[LedgerRow]) -> Result<()>,
    ) -> Result<()> {
        loop {
            let page = self.ask_once(|records| records.ledger_range(&keys.start..&keys.end, 2_000, false))?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            keys.start = format!("{last}!");
            each(self, &page)?;
        }
    }

    /// Adds those of a backup's rows that the store lacks. It says how many numbers or keys the two disagree on.
    pub(crate) fn merge_ledger_rows(&mut self, page: &[BackedUp]) -> Result<u64> {
        let mut disagreements = 0;
        for run in page.chunk_by(|a, b| a.0 == b.0) {
            let (name, mut rows) = (&run[0].0, BTreeMap::new());
            let keys = Keys::of(name);
            run.iter().try_for_each(|BackedUp(_, place, row)| {
                keys.rows(*place, row).map(|more| rows.extend(more))
            })?;
            disagreements += self.transact(&[name], |transaction| transaction.add_lacking_rows(&rows))?.1;
            self.give_way();
        }
        Ok(disagreements)
    }
}

impl<R: Records, W: World> Transaction<'_, R, W> {
    fn signature(&self) -> Signature {
        Signature { at: self.now, actor: self.store.actor.to_string() }
    }

    /// Adds those of some rows that the store lacks. It says how many entries those are, and how many rows the
    /// store has with other contents.
    pub(crate) fn add_lacking_rows(&mut self, rows: &BTreeMap<String, String>) -> Attempt<(u64, u64)> {
        let own = self.store.ledger_rows(&rows.keys().cloned().collect::<Vec<_>>())?;
        let lacking = rows.iter().filter(|(key, _)| !own.contains_key(*key));
        let entries = lacking.clone().filter(|(key, _)| !Keys::is_of_key(key)).count();
        self.restored_rows.extend(lacking.map(|(key, json)| (key.clone(), json.clone())));
        Ok((entries as u64, own.iter().filter(|(key, json)| rows.get(*key) != Some(json)).count() as u64))
    }

    /// One witness has only some of a ledger's entries, and a number between them may be in none, if it was never given.
    /// This accounts for those before each row that has just been added, unless the last is among `known`.
    pub(crate) fn doubt_gaps_before_restored_rows(
        &mut self,
        known: &BTreeMap<String, String>,
    ) -> Attempt<()> {
        let mut runs = BTreeMap::new();
        for restored in self.restored_rows.iter().filter(|(key, _)| !Keys::is_of_key(key)) {
            let ((period, counter), row) = rows::read(restored)?;
            let (before, signed) = match row {
                Row::Issued { is_first: false, signed, .. } => (counter - 1, signed),
                Row::Passed { is_first: false, tag: 1.., first, signed, .. } => (first - 1, signed),
                Row::Voided { signed, .. } => (counter, signed),
                Row::Issued { .. } | Row::Passed { .. } => continue,
            };
            let keys = Keys::with_row(&restored.0);
            if !known.contains_key(&keys.of_entry((period, before))) {
                let run = Row::Passed {
                    first: 0,
                    fate: Fate::InDoubt,
                    format: String::new(),
                    is_first: false,
                    tag: 0,
                    reason: None,
                    signed,
                };
                runs.extend(keys.rows((period, counter), &run)?);
            }
        }
        runs.retain(|key, _| !known.contains_key(key));
        self.add_lacking_rows(&runs).map(drop)
    }

    /// Records the numbers that an action passes over, in replacing a name's record with this one.
    pub(crate) fn record_gaps(
        &mut self,
        record: &Record,
        action: &str,
        actor: &str,
        advance: Option<Advance>,
    ) -> Attempt<()> {
        let (name, now_ms) = (record.name(), self.store.world.now_ms());
        let before = self.record(name)?;
        let fate = match action {
            "restore" | "recover" => Fate::InDoubt,
            _ if action == "import" || !before.is_some_and(Record::has_ledger) => Fate::Earlier,
            _ => advance.as_ref().map_or(Fate::Skipped, |advance| advance.fate(record)),
        };
        let reason = advance.and_then(|advance| advance.reason).map(|reason| reason.trim().to_owned());
        let format = before.filter(|_| fate == Fate::Earlier).unwrap_or(record).format();
        let runs = record.passed_over(before, now_ms)?.into_iter().map(|(period, counters)| {
            (period, before.is_none_or(|before| before.starts_afresh((period, *counters.start()))), counters)
        });
        for (period, is_first, counters) in runs.collect::<Vec<_>>() {
            let (first, last) = counters.into_inner();
            let row = Row::Passed {
                first,
                fate,
                format: format.clone(),
                is_first,
                tag: self.store.world.random(),
                reason: reason.clone(),
                signed: Signature { actor: actor.into(), ..self.signature() },
            };
            self.add_to_ledger(name, Keys::of(name).rows((period, last), &row)?)?;
        }
        Ok(())
    }
}

impl Keys {
    /// Some rows of any ledgers, with those by which their keys find them.
    pub(crate) fn with_those_of_keys(page: &[(&str, &str)]) -> Result<BTreeMap<String, String>> {
        let mut all = BTreeMap::new();
        for (key, json) in page {
            let (place, row) = rows::read(&((*key).into(), (*json).into()))?;
            all.extend(Keys::with_row(key).rows(place, &row)?);
        }
        Ok(all)
    }

    /// A row, and for a number that is issued the row by which its key finds it.
    fn rows(&self, place: LedgerPlace, row: &Row) -> Result<Vec<LedgerRow>> {
        let mut rows = vec![(self.of_row(place, row), encode(row)?)];
        if let Row::Issued { number, key, .. } = row {
            rows.push((self.of_key(key), encode(&Keyed { place, number: number.clone() })?));
        }
        Ok(rows)
    }
}
