//! The simulated machine: a backend that holds nothing, counters, and a clock. Every call to it is a
//! point at which another actor may run, and at which it may fail.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use seqmark_core::{Code, Counter, Options, Result};
use seqmark_records::{
    Access, Commit, Found, Head, Hold, LedgerRow, Lineage, NativeSequence, OpenCounter, Reading, Records,
    Revision, Scanned, Stored, WithEntries, Witness, World, Write,
};

use super::MIDNIGHT_MS;
use super::actors::switch;
use super::witnesses::{Kept, Witnessing};

/// A fault that the simulation must find.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bug {
    /// The shared commit writes whatever its conditions say.
    NoCondition,
    /// A commit that is lost is said to be made.
    EarlyReply,
    /// A failover changes no lineage.
    NoLineage,
    /// A counter's commit is sometimes lost.
    LostCell,
    /// A write to a witness is sometimes lost.
    LostWitness,
}

#[derive(Clone, Default)]
pub struct Disk {
    pub head: Head,
    /// With each one's stamp. They are shared, so that a copy of the disk is cheap.
    records: BTreeMap<Box<str>, Rc<(Stored, Revision, i64)>>,
    settings: BTreeMap<String, String>,
    ledger: BTreeMap<String, String>,
}

impl Disk {
    /// That of a new store.
    pub fn new(identity: &str) -> Disk {
        Disk { head: Head::new(identity), ..Disk::default() }
    }

    fn add_to_ledger<'a>(&mut self, rows: impl IntoIterator<Item = &'a LedgerRow>) {
        self.ledger.extend(rows.into_iter().cloned());
    }
}

pub struct Machine {
    pub rng: RefCell<Rng>,
    pub disk: RefCell<Disk>,
    pub now_ms: Cell<u64>,
    /// Rises at each failover.
    pub timeline: Cell<u32>,
    /// By table, the value of each cell or the next of each native sequence, and whether it is locked.
    pub counters: RefCell<BTreeMap<String, (Option<i64>, bool)>>,
    /// One call in so many fails. 0: none does.
    pub failing: Cell<u32>,
    pub bug: Option<Bug>,
    pub witnessing: Witnessing,
    /// That of the operator and the first server, and that of the second server.
    witnesses: [Kept; 2],
}

impl Machine {
    /// One with a new store, a few seconds from midnight.
    pub fn new(rng: &mut Rng, bug: Option<Bug>) -> Machine {
        Machine {
            rng: RefCell::new(rng.fork()),
            disk: RefCell::new(Disk::new("simulated")),
            now_ms: Cell::new(MIDNIGHT_MS + rng.u64(..12_000) - 8_000),
            timeline: Cell::new(0),
            counters: RefCell::default(),
            failing: Cell::new(0),
            bug,
            witnessing: Witnessing::Nobody,
            witnesses: Default::default(),
        }
    }
}

/// One life of one process, as its store sees it.
#[derive(Clone)]
pub struct Process {
    pub machine: Rc<Machine>,
    pub is_alive: Rc<Cell<bool>>,
    /// How far its clock is behind the machine's.
    pub behind_ms: u64,
    pub snapshot: Option<Disk>,
}

impl Process {
    fn is_unlucky(&self) -> bool {
        let odds = self.machine.failing.get();
        !self.is_alive.get() || (odds > 0 && self.machine.rng.borrow_mut().u32(..odds) == 0)
    }

    /// A round trip, of which the request or the reply may be lost.
    fn call<T>(&self, work: impl FnOnce(&mut Disk) -> Result<T>) -> Result<T> {
        let lost = || Err(Code::Unavailable.error("injected"));
        let timeline = self.machine.timeline.get();
        // With no lineage to tell, only this keeps a call from spanning a rewind, as a real one ends its connections.
        let is_cut =
            || self.machine.witnessing == Witnessing::Alone && self.machine.timeline.get() != timeline;
        switch();
        let result = match (self.is_unlucky() || is_cut(), self.machine.bug) {
            (false, _) => work(&mut self.machine.disk.borrow_mut()),
            (true, Some(Bug::EarlyReply)) if self.is_alive.get() => {
                work(&mut self.machine.disk.borrow().clone())
            }
            (true, _) => return lost(),
        };
        switch();
        if self.is_unlucky() || is_cut() { lost() } else { result }
    }

    fn head(&self, disk: &Disk) -> Head {
        let is_silent =
            self.machine.bug == Some(Bug::NoLineage) || self.machine.witnessing == Witnessing::Alone;
        let timeline = if is_silent { 0 } else { self.machine.timeline.get() };
        let mut head = disk.head.clone();
        head.evidence.lineage = Some(Lineage::new("", &timeline.to_string()));
        head
    }

    fn kept(&self) -> &Kept {
        &self.machine.witnesses
            [usize::from(self.machine.witnessing == Witnessing::Each && self.behind_ms > 0)]
    }

    fn save(&self, disk: &mut Disk, write: &Write, stamp: i64) -> Revision {
        let revision = Revision(self.random().cast_signed(), 0);
        disk.add_to_ledger(&write.ledger);
        if write.stored.is_empty() {
            disk.records.remove(&write.key);
        } else {
            disk.records.insert(write.key.clone(), Rc::new((write.stored.clone(), revision, stamp)));
        }
        revision
    }
}

fn is_met(disk: &Disk, write: &Write) -> bool {
    disk.records.get(&write.key).map(|found| found.1) == write.expected
}

impl Records for Process {
    fn read(&mut self, keys: &[&str], hold: Hold) -> Result<Reading> {
        let (reading, snapshot) = self.call(|disk| {
            let found = |key: &&str| -> Result<Found> {
                Ok(disk.records.get(*key).map(|found| (found.0.clone(), found.1)))
            };
            Ok((
                (self.head(disk), keys.iter().map(found).collect()),
                (hold == Hold::Snapshot).then(|| disk.clone()),
            ))
        })?;
        self.snapshot = snapshot;
        Ok(reading)
    }

    fn setting(&mut self, name: &str) -> Result<Option<String>> {
        self.call(|disk| Ok(self.snapshot.as_ref().unwrap_or(disk).settings.get(name).cloned()))
    }

    fn scan(
        &mut self,
        since: Option<i64>,
        each: &mut dyn FnMut(Result<Scanned>) -> Result<()>,
    ) -> Result<()> {
        let disk = self.snapshot.as_ref().expect("a snapshot");
        assert!(
            self.machine.bug.is_some() || disk.records.len() as u64 == disk.head.name_count,
            "names are miscounted"
        );
        let mut written = disk.records.values().filter(|found| since.is_none_or(|since| found.2 > since));
        written.try_for_each(|found| {
            each(Ok(Scanned {
                stored: found.0.clone(),
                revision: found.1,
                is_unsettled: found.2 == i64::MAX,
            }))
        })
    }

    fn begin_whole(&mut self) -> Result<()> {
        Err(Code::Invalid.error("this store writes no whole"))
    }

    fn keys_after(&mut self, key: &str, limit: usize) -> Result<Vec<String>> {
        self.call(|disk| {
            Ok(disk
                .records
                .keys()
                .filter(|other| ***other > *key)
                .take(limit)
                .map(|key| key.to_string())
                .collect())
        })
    }

    fn commit(&mut self, commit: &Commit) -> Result<()> {
        self.call(|disk| {
            // A failover ends every connection, and with it every transaction.
            let is_same_head = (disk.head.revision, self.head(disk).evidence.lineage)
                == (commit.head.revision, commit.head.evidence.lineage.clone());
            if !is_same_head || !commit.writes.iter().all(|write| is_met(disk, write)) {
                return Err(Code::Conflict.error("a race was lost"));
            }
            disk.head = commit.head.clone();
            disk.head.revision = Revision(self.random().cast_signed(), 0);
            commit.writes.iter().for_each(|write| _ = self.save(disk, write, commit.head.stamp));
            disk.add_to_ledger(&commit.ledger);
            for (name, json) in &commit.settings {
                disk.settings.remove(name);
                disk.settings.extend(json.clone().map(|json| (name.clone(), json)));
            }
            Ok(())
        })
    }

    fn commit_each(&mut self, writes: &[Write]) -> Result<(Head, Vec<Option<Revision>>)> {
        self.call(|disk| {
            let is_careless = self.machine.bug == Some(Bug::NoCondition);
            let made = writes
                .iter()
                .map(|write| (is_careless || is_met(disk, write)).then(|| self.save(disk, write, i64::MAX)))
                .collect();
            Ok((self.head(disk), made))
        })
    }

    fn ledger_rows(&mut self, keys: &[String]) -> Result<Vec<LedgerRow>> {
        self.call(|disk| {
            let ledger = &self.snapshot.as_ref().unwrap_or(disk).ledger;
            Ok(keys.iter().filter_map(|key| Some((key.clone(), ledger.get(key)?.clone()))).collect())
        })
    }

    fn ledger_range(&mut self, keys: Range<&str>, limit: usize, backwards: bool) -> Result<Vec<LedgerRow>> {
        self.call(|disk| {
            let all = self.snapshot.as_ref().unwrap_or(disk).ledger.clone().into_iter();
            let rows = all.filter(|(key, _)| keys.contains(&key.as_str()));
            Ok(if backwards { rows.rev().take(limit).collect() } else { rows.take(limit).collect() })
        })
    }

    fn release(&mut self) {
        self.snapshot = None;
    }

    /// Small, so that a few records make a job.
    fn page_records(&self) -> usize {
        3
    }
}

impl World for Process {
    fn now_ms(&self) -> u64 {
        self.machine.now_ms.get() - self.behind_ms
    }

    fn pause(&self, time: Duration) {
        self.machine.now_ms.update(|now_ms| now_ms + u64::try_from(time.as_millis()).expect("a short pause"));
        switch();
    }

    fn random(&self) -> u64 {
        self.machine.rng.borrow_mut().u64(..)
    }

    fn witness(&self) -> Option<Arc<Witness>> {
        (self.machine.witnessing != Witnessing::Nobody).then(|| self.kept().witness.clone())
    }

    fn with_witness(&self, access: Access, work: WithEntries) -> Result<()> {
        let is_lost = self.machine.bug == Some(Bug::LostWitness)
            && access == Access::Write
            && self.random().is_multiple_of(2);
        if is_lost { Ok(()) } else { work(&mut *self.kept().entries.borrow_mut()) }
    }

    fn open_counter(&self, counter: &Counter) -> Result<Box<dyn OpenCounter>> {
        Ok(Box::new(Open {
            process: self.clone(),
            table: counter.table.clone(),
            is_locked: false,
            written: None,
        }))
    }
}

struct Open {
    process: Process,
    table: String,
    is_locked: bool,
    written: Option<i64>,
}

impl Open {
    fn with<T>(&self, work: impl FnOnce(&mut (Option<i64>, bool)) -> T) -> T {
        work(self.process.machine.counters.borrow_mut().entry(self.table.clone()).or_default())
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.with(|(_, is_locked)| *is_locked &= !self.is_locked);
    }
}

impl OpenCounter for Open {
    fn lock_cell(&mut self) -> Result<Option<i64>> {
        while !self.is_locked {
            self.process.call(|_| Ok(()))?;
            self.is_locked = self.with(|(_, is_locked)| !std::mem::replace(is_locked, true));
        }
        Ok(self.with(|(value, _)| *value))
    }

    fn set_cell(&mut self, value: i64) -> Result<()> {
        self.written = Some(value);
        Ok(())
    }

    fn describe(&mut self) -> Result<NativeSequence> {
        let options = Options {
            start: Some(1),
            step: Some(1),
            min: Some(1),
            max: Some(i64::MAX),
            ..Options::default()
        };
        self.process.call(|_| Ok(NativeSequence { options, next: self.with(|(next, _)| *next) }))
    }

    fn next_values(&mut self, count: u64) -> Result<Vec<i64>> {
        let next = |_| self.with(|(next, _)| next.replace(next.unwrap_or(1) + 1).unwrap_or(1));
        self.process.call(|_| Ok((0..count).map(next).collect()))
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let is_lost =
            self.process.machine.bug == Some(Bug::LostCell) && self.process.random().is_multiple_of(4);
        self.process.call(|_| {
            self.with(|(value, _)| *value = self.written.filter(|_| !is_lost).or(*value));
            Ok(())
        })
    }

    fn risks(self: Box<Self>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn inspect(self: Box<Self>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
