//! A store: reading it, and changing it in a transaction.

use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use seqmark_core::{Change, Each, Name, Outcome, Record, Result, Rules, Sequence, not_found};
use serde::de::DeserializeOwned;

use crate::meter::{HOUR_MS, MINUTE_MS};
use crate::roll::Roll;
use crate::world::Moment;
use crate::{
    Attempt, Bucket, Found, Head, Hold, Memos, Reading, Records, Setback, Stored, StoredToken, Transaction,
    Usage, World, damaged, decode,
};

pub(crate) const RULES: &str = "rules";
pub(crate) const TOKENS: &str = "tokens";

/// A store, as one caller uses it. Any number of them can share what a backend keeps.
pub struct Store<R, W> {
    pub(crate) records: R,
    pub(crate) world: W,
    pub(crate) actor: Arc<str>,
    /// When the read began that gave the last head.
    pub(crate) read_at: Moment,
}

impl<R: Records, W: World> Store<R, W> {
    /// A store whose changes are audited as those of `actor`.
    pub fn new(records: R, world: W, actor: Arc<str>) -> Store<R, W> {
        Store { records, world, actor, read_at: Moment::default() }
    }

    /// Its backend.
    pub fn records(&mut self) -> &mut R {
        &mut self.records
    }

    /// Begins a write that holds the head. These names are read with it, and others when they are needed.
    pub(crate) fn begin(&mut self, names: &[&Name]) -> Attempt<Transaction<'_, R, W>> {
        Transaction::begin(self, &names.iter().map(|name| name.key()).collect::<Vec<_>>())
    }

    /// Runs `work` in a transaction and commits it, again if that loses a race.
    pub fn transact<T>(
        &mut self,
        names: &[&Name],
        work: impl FnMut(&mut Transaction<R, W>) -> Attempt<T>,
    ) -> Result<T> {
        self.transact_on(&names.iter().map(|name| name.key()).collect::<Vec<_>>(), work)
    }

    pub(crate) fn transact_on<T>(
        &mut self,
        keys: &[&str],
        mut work: impl FnMut(&mut Transaction<R, W>) -> Attempt<T>,
    ) -> Result<T> {
        self.retrying(|store| {
            let mut transaction = Transaction::begin(store, keys)?;
            let value = work(&mut transaction)?;
            transaction.commit().map(|()| value)
        })
    }

    /// Makes a change to a sequence, atomically and durably.
    pub fn change(&mut self, name: &Name, change: &Change) -> Result<Outcome> {
        let gives_counter = change.options().is_some_and(|options| matches!(options.counter, Some(Some(_))));
        self.retrying(|store| {
            let mut transaction = store.begin(&[name])?;
            if gives_counter || transaction.record(name)?.and_then(Record::counter).is_some() {
                // A counter is always locked before anything of ours.
                drop(transaction);
                return store.change_counted(name, change);
            }
            let outcome = transaction.change(name, change)?;
            transaction.commit().map(|()| outcome)
        })
    }

    /// Writes the head and nothing else: to keep its evidence, or to learn whether it can be written.
    pub fn touch(&mut self) -> Result<()> {
        self.transact(&[], |transaction| {
            transaction.touch();
            Ok(())
        })
    }

    /// The head, after writing any new sign of having gone back. That tells those who cannot see it, and calls for the witnesses.
    pub fn head_with_news_told(&mut self) -> Result<Head> {
        let head = self.head()?;
        if head.gone_back().is_some() && head.has_news() {
            self.touch().and_then(|()| self.head())
        } else {
            Ok(head)
        }
    }

    /// The head.
    pub fn head(&mut self) -> Result<Head> {
        Ok(self.look_at_keys(&[])?.0)
    }

    /// Reads the head and some records, and holds nothing.
    pub(crate) fn look_at_keys(&mut self, keys: &[&str]) -> Result<Reading> {
        self.retrying(|store| store.read(keys, Hold::Nothing))
    }

    /// Gives `each` the keys of all the records, a page at a time.
    pub(crate) fn each_page_of_keys(
        &mut self,
        mut each: impl FnMut(&mut Self, &[&str]) -> Result<()>,
    ) -> Result<()> {
        let mut after = String::new();
        loop {
            let keys = self.ask_once(|records| records.keys_after(&after, records.page_records()))?;
            let Some(last) = keys.last() else { return Ok(()) };
            each(self, &keys.iter().map(String::as_str).collect::<Vec<_>>())?;
            after.clone_from(last);
        }
    }

    pub(crate) fn read_one(&mut self, name: &Name, hold: Hold) -> Attempt<(Head, Found)> {
        let (head, mut found) = self.read(&[name.key()], hold)?;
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
    pub fn describe(&mut self, name: &Name) -> Result<Sequence> {
        let (head, stored) = self.look_at(name)?;
        stored.sequence(&head, self.world.now_ms()).ok_or_else(|| not_found(name))
    }

    /// Runs `work` on one state of the store.
    pub(crate) fn in_snapshot<T>(&mut self, work: impl FnOnce(&mut Self, &Head) -> Result<T>) -> Result<T> {
        let head = self.read(&[], Hold::Snapshot).map_err(Setback::give_up);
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
    pub fn each_sequence(&mut self, each: Each<Sequence>) -> Result<()> {
        let now_ms = self.world.now_ms();
        self.in_snapshot(|store, head| {
            store.each_stored(|stored| stored.sequence(head, now_ms).map_or(Ok(()), &mut *each))
        })
    }

    pub(crate) fn setting<T: DeserializeOwned>(&mut self, name: &str) -> Attempt<T> {
        let json = self.ask(|records| records.setting(name))?;
        Ok(decode(&json.ok_or_else(|| damaged(&format!("its {name} are gone")))?)?)
    }

    /// One that is written only once it has something in it.
    pub(crate) fn setting_or_default<T: DeserializeOwned + Default>(&mut self, name: &str) -> Attempt<T> {
        Ok(self.ask(|records| records.setting(name))?.as_deref().map_or(Ok(T::default()), decode)?)
    }

    /// The autocreate rules.
    pub fn rules(&mut self) -> Result<Rules> {
        self.setting(RULES).map_err(Setback::give_up)
    }

    /// Replaces the autocreate rules.
    pub fn set_rules(&mut self, rules: &Rules) -> Result<Rules> {
        self.transact(&[], |transaction| transaction.set_rules(rules))
    }

    /// Every token, with its hashes and its limits.
    pub fn tokens(&mut self) -> Result<Vec<StoredToken>> {
        self.setting(TOKENS).map_err(Setback::give_up)
    }

    /// The memos whose keys are in a range. One that cannot be understood is left out.
    pub(crate) fn memos<T: DeserializeOwned>(&mut self, keys: Range<String>) -> Result<Vec<(String, T)>> {
        let memos = self.ask_once(|records| records.memos(&keys.start..&keys.end))?;
        Ok(memos.into_iter().filter_map(|(key, json)| Some((key, decode(&json).ok()?))).collect())
    }

    /// Removes the memos in some ranges, and writes others.
    pub fn write_memos(&mut self, memos: &Memos) -> Result<()> {
        self.retrying(|store| store.ask(|records| records.write_memos(&memos.removed, &memos.written)))
    }

    /// Gives a new store its settings.
    pub fn initialise(&mut self) -> Result<()> {
        self.transact(&[], |transaction| {
            transaction.needs_no_seat = true;
            if transaction.head.has_roll() {
                transaction.head.state.roll = Roll::first(transaction.store.world.random());
            }
            transaction.set_setting(RULES, &Rules::default())?;
            transaction.set_setting(TOKENS, &[(); 0])
        })
    }

    /// How many IDs a sequence has given out, over time.
    pub fn usage(&mut self, name: &Name) -> Result<Usage> {
        self.retrying(|store| {
            let (head, found) = store.read_one(name, Hold::Snapshot)?;
            let stored = found.map(|(stored, _)| stored).unwrap_or_default();
            Sequence::of(stored.current(&head).as_deref(), name)?;
            let mut series = |width_ms| -> Attempt<Vec<Bucket>> {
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
