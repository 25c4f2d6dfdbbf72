//! A store: reading it, and running a transaction until it wins.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use seqmark_core::{Code, Error, Extended, ExtendedRules, Name, Outcome, Record, Result, Rules, Sequence};
use serde::de::DeserializeOwned;

use crate::meter::{HOUR_MS, MINUTE_MS};
use crate::{
    AuditEntry, AuditQuery, Bucket, Found, Head, Hold, LimitedToken, Memos, Records, Stored, StoredToken,
    Transaction, Usage, World, damaged, decode, page_rows,
};

/// Races lost in a row before giving up. Each means that someone else got on.
const RACES_MAX: u64 = 2_000;
const RACING_MS_MAX: u64 = 8_000;

pub(crate) const RULES: &str = "rules";
pub(crate) const TOKENS: &str = "tokens";

/// A store, as one caller uses it. Any number of them can share what a backend keeps.
pub struct Store<R, W> {
    pub(crate) records: R,
    pub(crate) world: W,
    pub(crate) actor: Arc<str>,
    /// The last error was a lost race, so the work can be done again.
    lost_race: bool,
}

impl<R: Records, W: World> Store<R, W> {
    /// A store whose changes are audited as those of `actor`.
    pub fn new(records: R, world: W, actor: Arc<str>) -> Store<R, W> {
        Store { records, world, actor, lost_race: false }
    }

    /// Its backend.
    pub fn records(&mut self) -> &mut R {
        &mut self.records
    }

    /// Calls the backend. To our own callers, `Conflict` is about a sequence's version.
    pub(crate) fn ask<T>(&mut self, call: impl FnOnce(&mut R) -> Result<T>) -> Result<T> {
        call(&mut self.records).map_err(|error| match error.code {
            Code::Conflict => self.lost(&error.message),
            _ => error,
        })
    }

    pub(crate) fn lost(&mut self, cause: &str) -> Error {
        self.lost_race = true;
        Code::Unavailable.error(format!("{cause}; try again"))
    }

    pub(crate) fn changed_just_now(&mut self, name: &Name) -> Error {
        self.lost(&format!("{name} was changed just now"))
    }

    pub(crate) fn take_lost_race(&mut self) -> bool {
        std::mem::take(&mut self.lost_race)
    }

    /// Makes an attempt again for as long as it loses races. Nothing is held afterwards.
    pub(crate) fn retrying<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        let (mut lost, mut began_ms) = (0, None);
        loop {
            self.lost_race = false;
            let result = attempt(self);
            self.records.release();
            if !self.take_lost_race() || result.is_ok() || self.records.is_whole() {
                return result;
            }
            lost += 1;
            let now_ms = self.world.now_ms();
            if lost >= RACES_MAX || now_ms.saturating_sub(*began_ms.get_or_insert(now_ms)) > RACING_MS_MAX {
                return result;
            }
            self.world.pause(Duration::from_micros(self.world.random() % (500 * lost.min(20))));
        }
    }

    /// Begins a write that holds the head. These names are read with it, and others when they are needed.
    pub fn begin(&mut self, names: &[&Name]) -> Result<Transaction<'_, R, W>> {
        Transaction::begin(self, &names.iter().map(|name| name.key()).collect::<Vec<_>>())
    }

    /// Runs `work` in a transaction and commits it, again if that loses a race.
    pub fn transact<T>(
        &mut self,
        names: &[&Name],
        work: impl FnMut(&mut Transaction<R, W>) -> Result<T>,
    ) -> Result<T> {
        self.transact_on(&names.iter().map(|name| name.key()).collect::<Vec<_>>(), work)
    }

    pub(crate) fn transact_on<T>(
        &mut self,
        keys: &[&str],
        mut work: impl FnMut(&mut Transaction<R, W>) -> Result<T>,
    ) -> Result<T> {
        self.retrying(|store| {
            let mut transaction = Transaction::begin(store, keys)?;
            let value = work(&mut transaction)?;
            transaction.commit().map(|()| value)
        })
    }

    /// Writes the head and nothing else: to keep its evidence, or to learn whether it can be written.
    pub fn touch(&mut self) -> Result<()> {
        self.transact(&[], |transaction| {
            transaction.touch();
            Ok(())
        })
    }

    /// The head.
    pub fn head(&mut self) -> Result<Head> {
        self.retrying(|store| Ok(store.ask(|records| records.read(&[], Hold::Nothing))?.0))
    }

    pub(crate) fn read_one(&mut self, name: &Name, hold: Hold) -> Result<(Head, Found)> {
        let (head, mut found) = self.ask(|records| records.read(&[name.key()], hold))?;
        Ok((head, found.pop().unwrap_or(Ok(None))?))
    }

    pub(crate) fn look_at(&mut self, name: &Name) -> Result<(Head, Stored)> {
        let (head, found) = self.retrying(|store| store.read_one(name, Hold::Nothing))?;
        Ok((head, found.map(|(stored, _)| stored).unwrap_or_default()))
    }

    /// A name's record, deleted or not.
    pub fn record(&mut self, name: &Name) -> Result<Option<Record>> {
        self.look_at(name).map(|(head, stored)| stored.current(&head).map(std::borrow::Cow::into_owned))
    }

    /// One sequence.
    pub fn describe(&mut self, name: &Name) -> Result<Extended<Sequence>> {
        let (head, stored) = self.look_at(name)?;
        stored
            .sequence(&head, self.world.now_ms())
            .map_or_else(|| Sequence::of(None, name).map(Into::into), Ok)
    }

    /// Brings a deleted sequence back.
    pub fn undelete(&mut self, name: &Name) -> Result<Extended<Outcome>> {
        let (actor, now_ms) = (self.actor.clone(), self.world.now_ms());
        self.transact(&[name], |transaction| {
            let mut slot = transaction.record(name)?.cloned();
            let outcome = Record::undelete(&mut slot, name, now_ms)?;
            slot.map_or(Ok(()), |record| transaction.put(record, "undelete", &actor)).map(|()| outcome)
        })
    }

    /// Runs `work` on one state of the store.
    pub(crate) fn in_snapshot<T>(&mut self, work: impl FnOnce(&mut Self, &Head) -> Result<T>) -> Result<T> {
        let head = self.ask(|records| records.read(&[], Hold::Snapshot));
        let result = head.and_then(|(head, _)| work(self, &head));
        self.records.release();
        result
    }

    /// Every record of a snapshot, or an error if one is damaged or gone.
    pub(crate) fn each_stored(&mut self, mut each: impl FnMut(Stored) -> Result<()>) -> Result<()> {
        self.records.scan(None, &mut |scanned| each(scanned?.stored))
    }

    /// Gives `each` every record, deleted or not, in order of key.
    pub fn each_record(&mut self, mut each: impl FnMut(&Record) -> Result<()>) -> Result<()> {
        self.in_snapshot(|store, head| {
            store.each_stored(|stored| stored.current(head).map_or(Ok(()), |record| each(&record)))
        })
    }

    /// Gives `each` every sequence, in order of key.
    pub fn each_sequence(&mut self, each: &mut dyn FnMut(Extended<Sequence>) -> Result<()>) -> Result<()> {
        let now_ms = self.world.now_ms();
        self.in_snapshot(|store, head| {
            store.each_stored(|stored| stored.sequence(head, now_ms).map_or(Ok(()), &mut *each))
        })
    }

    /// Every sequence, in order of key.
    pub fn list(&mut self) -> Result<Vec<Sequence>> {
        let mut all = Vec::new();
        self.each_sequence(&mut |sequence| {
            all.push(sequence.base);
            Ok(())
        })?;
        Ok(all)
    }

    pub(crate) fn setting<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        decode(
            &self
                .ask(|records| records.setting(name))?
                .ok_or_else(|| damaged(&format!("its {name} are gone")))?,
        )
    }

    /// The autocreate rules.
    pub fn rules(&mut self) -> Result<Rules> {
        Ok(self.extended_rules()?.base)
    }

    /// Like [`rules`](Self::rules), with all their settings.
    pub fn extended_rules(&mut self) -> Result<ExtendedRules> {
        self.setting(RULES)
    }

    /// Replaces the autocreate rules and all their settings.
    pub fn set_extended_rules(&mut self, rules: &ExtendedRules) -> Result<ExtendedRules> {
        let actor = self.actor.clone();
        self.transact(&[], |transaction| transaction.set_extended_rules(rules, &actor))
    }

    /// Replaces the autocreate rules.
    pub fn set_rules(&mut self, rules: &Rules) -> Result<Rules> {
        let actor = self.actor.clone();
        self.transact(&[], |transaction| transaction.set_rules(rules, &actor))
    }

    /// Every token, with its hashes.
    pub fn tokens(&mut self) -> Result<Vec<StoredToken>> {
        self.setting(TOKENS)
    }

    /// Every token, with its hashes and its limits.
    pub fn limited_tokens(&mut self) -> Result<Vec<LimitedToken>> {
        self.setting(TOKENS)
    }

    /// The memos whose keys are in a range. One that cannot be understood is left out.
    pub(crate) fn memos<T: DeserializeOwned>(&mut self, keys: Range<String>) -> Result<Vec<(String, T)>> {
        let memos = self.ask(|records| records.memos(&keys.start..&keys.end))?;
        Ok(memos.into_iter().filter_map(|(key, json)| Some((key, decode(&json).ok()?))).collect())
    }

    /// Removes the memos in some ranges, and writes others.
    pub fn write_memos(&mut self, memos: &Memos) -> Result<()> {
        self.retrying(|store| store.ask(|records| records.write_memos(&memos.removed, &memos.written)))
    }

    /// Gives a new store its settings.
    pub fn initialise(&mut self) -> Result<()> {
        self.transact(&[], |transaction| {
            transaction.set_setting(RULES, &Rules::default())?;
            transaction.set_setting(TOKENS, &[(); 0])
        })
    }

    /// A page of the audit trail, newest first.
    pub fn audit(&mut self, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
        let (name, limit) =
            (query.sequence.as_deref().map(Name::parse).transpose()?, page_rows(query.limit)?);
        self.ask(|records| {
            records.audit(name.as_ref().map(Name::key), query.before.unwrap_or(u64::MAX), limit)
        })
    }

    /// Gives `each` the whole audit trail, a page at a time, newest first.
    pub(crate) fn each_audit_page(
        &mut self,
        mut each: impl FnMut(&mut Self, Vec<AuditEntry>) -> Result<()>,
    ) -> Result<()> {
        let mut before = u64::MAX;
        loop {
            let page = self.ask(|records| records.audit(None, before, crate::PAGE_ROWS_MAX))?;
            let Some(oldest) = page.last() else { return Ok(()) };
            before = oldest.id;
            each(self, page)?;
        }
    }

    /// How many IDs a sequence has given out, over time.
    pub fn usage(&mut self, name: &Name) -> Result<Usage> {
        self.retrying(|store| {
            let (head, found) = store.read_one(name, Hold::Snapshot)?;
            let stored = found.map(|(stored, _)| stored).unwrap_or_default();
            Sequence::of(stored.current(&head).as_deref(), name)?;
            let mut series = |width_ms| -> Result<Vec<Bucket>> {
                let closed = store.ask(|records| records.usage(name.key(), width_ms))?;
                let open = stored.meter.as_ref().and_then(|meter| meter.open(width_ms));
                let bucket =
                    |(at_ms, count)| Some(Bucket { at: Timestamp::from_millisecond(at_ms).ok()?, count });
                Ok(closed.into_iter().chain(open).filter_map(bucket).collect())
            };
            Ok(Usage { minutes: series(MINUTE_MS)?, hours: series(HOUR_MS)? })
        })
    }

    pub(crate) fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.world.now_ms().cast_signed()).unwrap_or_default()
    }
}
