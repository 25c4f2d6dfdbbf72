//! Issuing a ledger's numbers, each for a key.

use std::cell::Cell;
use std::collections::BTreeMap;

use seqmark_core::{
    Code, Date, Drawable, Entry, Error, Fate, LedgerLine, Name, Number, Record, Recorded, Result, check_key,
    not_found,
};

use super::rows::{Keyed, Keys, LedgerRow, Row, Signature};
use crate::stored::Used;
use crate::world::BoundedClock;
use crate::{Attempt, Hold, Records, Revision, Setback, Store, World, decode};

/// By key.
type Answers = BTreeMap<String, Result<Entry>>;

/// One caller's request for a number.
#[derive(Clone, Copy, Debug)]
pub struct KeyedCall<'a> {
    /// The same key always gets the same number.
    pub key: &'a str,
    /// The document's date, if that is not today.
    pub date: Option<Date>,
    /// Who it is.
    pub actor: &'a str,
}

impl<R: Records, W: World> Store<R, W> {
    /// What a ledger has for a key. If the key is new, its number is issued and recorded. It is durable.
    pub fn issue(&mut self, name: &Name, key: &str, date: Option<Date>) -> Result<Entry> {
        let actor = self.actor.clone();
        self.record_keys(name, &[KeyedCall { key, date, actor: &actor }], true)?.remove(0)
    }

    /// Like [`issue`](Self::issue), for a server's callers, in one commit. The server counts their usage.
    pub fn issue_all(&mut self, name: &Name, calls: &[KeyedCall]) -> Result<Vec<Result<Entry>>> {
        self.record_keys(name, calls, false)
    }

    fn record_keys(
        &mut self,
        name: &Name,
        calls: &[KeyedCall],
        is_direct: bool,
    ) -> Result<Vec<Result<Entry>>> {
        calls.iter().try_for_each(|call| check_key(call.key))?;
        let (keys, Some(first)) = (Keys::of(name), calls.first()) else { return Ok(Vec::new()) };
        self.retrying(|store| {
            let Some(admitted) = store.admit(name, Hold::Records)? else {
                store.records.release();
                store.transact(&[name], |transaction| transaction.check_not_staged(name))?;
                return Err(Setback::changed(name));
            };
            let Some(mut record) = admitted
                .record()
                .filter(|record| record.definition().is_some() || record.rewinds().next().is_some())
                .cloned()
            else {
                store.records.release();
                store.autocreate_ledger(name, first.actor)?;
                return Err(Setback::changed(name));
            };
            Drawable::check(&mut record)?.record().check_has_ledger()?;
            let next = store.next_entries(&keys, &record, calls);
            let wanted = calls.iter().map(|call| keys.of_key(call.key)).chain(next.iter().cloned());
            let found = store.ledger_rows(&wanted.collect::<Vec<_>>())?;
            if next.iter().any(|next| found.contains_key(next)) {
                return Err(store.find_next_taken(name, admitted.write().expected)?.into());
            }
            let ((mut known, shown), mut rows) = (store.answers(&keys, &record, calls, &found)?, Vec::new());
            let (mut drawable, at) = (Drawable::check(&mut record)?, store.now());
            let mut answer = |call: &KeyedCall| {
                if let Some(known) = known.get(call.key) {
                    return known.clone().map(|entry| entry.asked_with(call.date));
                }
                let Recorded { place, number, date, is_first, in_doubt } =
                    drawable.take_recorded(call.date, &BoundedClock::new(&store.world, &Cell::new(0)))?;
                let signed = Signature { at, actor: call.actor.into() };
                if let Some((first, last)) = in_doubt.map(|counters| counters.into_inner()) {
                    let (fate, format, tag) =
                        (Fate::InDoubt, drawable.record().format(), store.world.random());
                    let run = Row::Passed {
                        first,
                        fate,
                        format,
                        is_first,
                        tag,
                        signed: signed.clone(),
                        reason: None,
                    };
                    rows.extend(keys.rows((place.0, last), &run)?);
                }
                let row = Row::Issued {
                    number: number.text.clone(),
                    key: call.key.into(),
                    is_first,
                    signed,
                    date: call.date,
                };
                rows.extend(keys.rows(place, &row)?);
                let entry = Entry { number, date: Some(date), note: None };
                known.insert(call.key.into(), Ok(entry.clone()));
                Ok(entry)
            };
            let entries: Vec<_> = calls.iter().map(&mut answer).collect();
            let ids = u64::from(is_direct && !rows.is_empty());
            let used = Used { ids, direct: [ids; 2] };
            let drawn = admitted.with_rows(rows, shown).drawn(record, used, store.world.now_ms());
            // Even with no new key: what has been read may be from a commit that no standby has yet.
            store.commit_draw(name, drawn).map(|()| entries)
        })
    }

    /// Creates a ledger that is missing, if a rule says so.
    fn autocreate_ledger(&mut self, name: &Name, actor: &str) -> Result<()> {
        self.transact(&[name], |transaction| {
            if transaction.rules()?.options_for(name)?.is_some_and(|options| options.ledger == Some(true)) {
                transaction.autocreate(name, actor)?;
            }
            Ok(transaction
                .record(name)?
                .and_then(Record::definition)
                .map(drop)
                .ok_or_else(|| not_found(name))?)
        })
    }

    /// The keys of the entries that come next in the periods of some calls.
    fn next_entries(&self, keys: &Keys, record: &Record, calls: &[KeyedCall]) -> Vec<String> {
        let mut dates: Vec<_> = calls.iter().map(|call| call.date).collect();
        dates.sort();
        dates.dedup();
        let next = |date| {
            let no_wait = Cell::new(0);
            let taken = Drawable::check(&mut record.clone())
                .ok()?
                .take_recorded(date, &BoundedClock::new(&self.world, &no_wait));
            Some(keys.of_entry(taken.ok()?.place))
        };
        let mut entries: Vec<_> = dates.into_iter().filter_map(next).collect();
        entries.sort();
        entries.dedup();
        entries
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
        record: &Record,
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
        let answer = |key: &str, Keyed { place, number }| {
            if rows.contains_key(&keys.of_void(place)) {
                return Err(Code::WouldReissue.error(format!(
                    "the key {key:?} had the number {number:?}, which is voided; use a new key"
                )));
            }
            let mut line = LedgerLine::default();
            if let Some(json) = rows.get(&keys.of_entry(place)) {
                decode::<Row>(json)?.show_in(&mut line, record, place);
            }
            let is_unique = record.definition().is_some_and(|definition| !definition.kind.resets());
            Ok(Entry {
                number: Number { text: number, value: is_unique.then_some(place.1) },
                date: line.date,
                note: None,
            })
        };
        let answers = known.into_iter().map(|(key, keyed)| (key.into(), answer(key, keyed))).collect();
        Ok((answers, rows.into_iter().collect()))
    }
}
