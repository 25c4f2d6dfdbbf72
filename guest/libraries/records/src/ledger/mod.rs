//! Ledgers: issuing a number for a key, voiding one, and recording those that are passed over.
//!
//! A ledger's rows are only ever added, and always in the commit that writes the sequence's record. So
//! whoever holds that record, or finds it unchanged, has seen every row. Only a restore adds rows first.

mod listing;
mod rows;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

use seqmark_core::{
    Code, Drawable, Error, Fate, LedgerLine, LedgerPlace, Name, Number, REASON_CHARS_MAX, Record, Result,
    check_key, not_found, refuse,
};

pub(crate) use self::rows::{BackedUp, Keys};
use self::rows::{Keyed, Row, Signature};
pub use self::rows::{LEDGER_PREFIX, LedgerRow};
use crate::stored::Used;
use crate::world::BoundedClock;
use crate::{Attempt, Hold, Records, Revision, Setback, Store, Transaction, World, decode, encode};

/// By key.
type Answers = BTreeMap<String, Result<Number>>;

/// One caller's request for a number.
#[derive(Clone, Copy, Debug)]
pub struct KeyedCall<'a> {
    /// The same key always gets the same number.
    pub key: &'a str,
    /// Who it is.
    pub actor: &'a str,
}

impl<R: Records, W: World> Store<R, W> {
    /// The number for a key, which is issued and recorded if the key is new. It is durable.
    pub fn keyed_number(&mut self, name: &Name, key: &str) -> Result<Number> {
        let actor = self.actor.clone();
        self.record_keys(name, &[KeyedCall { key, actor: &actor }], true)?.remove(0)
    }

    /// Like [`keyed_number`](Self::keyed_number), for a server's callers, in one commit. The server counts their usage.
    pub fn keyed_numbers(&mut self, name: &Name, calls: &[KeyedCall]) -> Result<Vec<Result<Number>>> {
        self.record_keys(name, calls, false)
    }

    fn record_keys(
        &mut self,
        name: &Name,
        calls: &[KeyedCall],
        is_direct: bool,
    ) -> Result<Vec<Result<Number>>> {
        calls.iter().try_for_each(|call| check_key(call.key))?;
        let keys = Keys::of(name);
        self.retrying(|store| {
            let Some(admitted) = store.admit(name, Hold::Records)? else {
                store.records.release();
                store.transact(&[name], |transaction| transaction.check_not_staged(name))?;
                return Err(Setback::changed(name));
            };
            let mut record = admitted.record().cloned().ok_or_else(|| not_found(name))?;
            let no_wait = Cell::new(0);
            let next = Drawable::check(&mut record.clone())?
                .take_recorded(&BoundedClock::new(&store.world, &no_wait));
            record.check_has_ledger()?;
            let next = next.ok().map(|(place, ..)| keys.of_entry(place));
            let wanted = calls.iter().map(|call| keys.of_key(call.key)).chain(next.clone());
            let found = store.ledger_rows(&wanted.collect::<Vec<_>>())?;
            if next.is_some_and(|next| found.contains_key(&next)) {
                return Err(store.find_next_taken(name, admitted.write().expected)?.into());
            }
            let ((mut known, shown), mut rows) = (store.answers(&keys, calls, &found)?, Vec::new());
            let (mut drawable, at) = (Drawable::check(&mut record)?, store.now());
            let mut issue = |call: &KeyedCall| {
                let (place, number, is_first) =
                    drawable.take_recorded(&BoundedClock::new(&store.world, &no_wait))?;
                let signed = Signature { at, actor: call.actor.into() };
                let row = Row::Issued { number: number.text.clone(), key: call.key.into(), is_first, signed };
                rows.extend(keys.rows(place, &row)?);
                Ok(number)
            };
            let answer =
                |call: &KeyedCall| known.entry(call.key.into()).or_insert_with(|| issue(call)).clone();
            let numbers: Vec<_> = calls.iter().map(answer).collect();
            let ids = u64::from(is_direct && !rows.is_empty());
            let used = Used { ids, direct: [ids; 2] };
            let drawn = admitted.with_rows(rows, shown).drawn(record, used, store.world.now_ms());
            // Even with no new key: what has been read may be from a commit that no standby has yet.
            store.commit_draw(name, drawn).map(|()| numbers)
        })
    }

    /// Why the next number has an entry already.
    fn find_next_taken(&mut self, name: &Name, revision: Option<Revision>) -> Attempt<Error> {
        self.records.release();
        let (_, found) = self.read_one(name, Hold::Nothing)?;
        if found.map(|(_, now)| now) != revision {
            return Err(Setback::changed(name));
        }
        Ok(Code::StoreRewound.error(format!(
            "the ledger of {name} has entries past its tidemark, from a restore that has not finished; if it failed, run it again"
        )))
    }

    /// What those of the keys that are not new must be told, given their rows, and the rows of their numbers.
    fn answers(
        &mut self,
        keys: &Keys,
        calls: &[KeyedCall],
        found: &BTreeMap<String, String>,
    ) -> Attempt<(Answers, Vec<LedgerRow>)> {
        let mut known: Vec<(&str, Keyed)> = Vec::new();
        for call in calls {
            let keyed = found.get(&keys.of_key(call.key)).map(|json| decode(json)).transpose()?;
            known.extend(keyed.map(|keyed| (call.key, keyed)));
        }
        let wanted =
            known.iter().flat_map(|(_, keyed)| [keys.of_entry(keyed.place), keys.of_void(keyed.place)]);
        let rows = self.ledger_rows(&wanted.collect::<Vec<_>>())?;
        let answer = |(key, Keyed { place, number }): (&str, Keyed)| {
            let answer = match rows.contains_key(&keys.of_void(place)) {
                true => Err(Code::WouldReissue.error(format!(
                    "the key {key:?} had the number {number:?}, which is voided; use a new key"
                ))),
                false => Ok(Number { text: number, value: (place.0 == 0).then_some(place.1) }),
            };
            (key.into(), answer)
        };
        Ok((known.into_iter().map(answer).collect(), rows.into_iter().collect()))
    }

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
                let line = transaction.store.line_at(&keys, place)?.filter(|line| line.number == number);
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
            row.show_in(&mut line);
            transaction.audit(&actor, "void", Some(name), &Vec::new(), &vec![(number.into(), reason.into())]);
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
                    signed,
                };
                runs.extend(keys.rows((period, counter), &run)?);
            }
        }
        runs.retain(|key, _| !known.contains_key(key));
        self.add_lacking_rows(&runs).map(drop)
    }

    /// Records the numbers that an action passes over, in replacing a name's record with this one.
    pub(crate) fn record_gaps(&mut self, record: &Record, action: &str, actor: &str) -> Attempt<()> {
        let (name, now_ms) = (record.name(), self.store.world.now_ms());
        let before = self.record(name)?;
        let fate = match action {
            "restore" | "recover" => Fate::InDoubt,
            _ if action == "import" || !before.is_some_and(Record::has_ledger) => Fate::Earlier,
            _ => Fate::Skipped,
        };
        let format = before.filter(|_| fate == Fate::Earlier).unwrap_or(record).format().to_owned();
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
