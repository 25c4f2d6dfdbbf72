//! The simulated machine: a backend that holds nothing, counters, and a clock. Every call to it is a
//! point at which another actor may run, and at which it may fail.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use seqmark_core::{Code, Counter, Result};
use seqmark_records::{
    Access, Commit, Evidence, Found, Head, Hold, LedgerRow, Lineage, OpenCounter, Reading, Records, Revision,
    Scanned, Stored, WithEntries, Witness, World, Write,
};

use super::MIDNIGHT_MS;
use super::actors::switch;
use super::counters::Open;
use super::witnesses::Host;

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
    /// Of a witness's syncs, many do nothing.
    NoSync,
    /// On all machines but one, pauses count as far longer than they are.
    Impatient,
    /// A copy of a witness passes for the original.
    SameFile,
}

#[derive(Clone, Default)]
pub struct Disk {
    pub head: Head,
    /// With each one's stamp. They are shared, so that a copy of the disk is cheap.
    records: BTreeMap<Box<str>, Rc<(Stored, Revision, i64)>>,
    settings: BTreeMap<Rc<str>, Rc<str>>,
    ledger: Rc<BTreeMap<String, String>>,
    /// Of an old primary.
    timeline: u32,
}

impl Disk {
    /// That of a new store.
    pub fn new(identity: &str) -> Disk {
        Disk { head: Head::new(identity), ..Disk::default() }
    }

    fn add_to_ledger<'a>(&mut self, rows: impl IntoIterator<Item = &'a LedgerRow>) {
        rows.into_iter()
            .for_each(|(key, json)| drop(Rc::make_mut(&mut self.ledger).insert(key.clone(), json.clone())));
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
    /// The numbers in the application's table.
    pub invoices: RefCell<Vec<String>>,
    /// How often that has been compared with a ledger.
    pub reconcilings: Cell<usize>,
    /// One call in so many fails. 0: none does.
    pub failing: Cell<u32>,
    pub bug: Option<Bug>,
    /// Nothing but a witness shows a rewind.
    pub is_silent: bool,
    /// The store is a SQLite file.
    pub is_file: bool,
    /// Its sequences start with a fiscal year, which ends at that midnight.
    pub is_fiscal: bool,
    /// If it is not empty, it gains the disk after each commit.
    pub history: RefCell<Vec<Disk>>,
    /// The disk that the last failover left behind. It takes draws, and no newcomer.
    pub old_primary: RefCell<Disk>,
    /// Rises at each rewind, and each commit until the store has been recovered.
    pub troubles: Cell<u32>,
}

impl Machine {
    /// One with a new store, a few seconds from midnight.
    pub fn new(rng: &mut Rng, bug: Option<Bug>, seed: u64) -> Machine {
        let is_fiscal = seed % 5 == 2;
        Machine {
            rng: RefCell::new(rng.fork()),
            disk: RefCell::new(Disk::new("simulated")),
            now_ms: Cell::new(
                if is_fiscal { super::FISCAL_MIDNIGHT_MS } else { MIDNIGHT_MS } + rng.u64(..12_000) - 8_000,
            ),
            is_fiscal,
            timeline: Cell::new(0),
            counters: RefCell::default(),
            invoices: RefCell::default(),
            reconcilings: Cell::new(0),
            failing: Cell::new(0),
            bug,
            is_silent: false,
            is_file: false,
            history: RefCell::default(),
            old_primary: RefCell::default(),
            troubles: Cell::new(0),
        }
    }

    /// Puts an earlier disk in the place of the store's.
    pub fn fail_over(&self, disk: Disk) {
        self.old_primary.replace(Disk { timeline: self.timeline.get(), ..self.disk.replace(disk) });
        self.timeline.update(|timeline| timeline + 1);
        self.troubles.update(|troubles| troubles + 1);
        self.now_ms.update(|now_ms| now_ms + 1);
    }
}

/// One life of one process, as its store sees it.
#[derive(Clone)]
pub struct Process {
    pub machine: Rc<Machine>,
    pub is_alive: Rc<Cell<bool>>,
    host: Rc<Host>,
    /// That of the boot in which it started.
    life: Rc<Cell<bool>>,
    witness: Arc<Witness>,
    /// The machine's, when it started.
    troubles: u32,
    pub is_on_old_primary: bool,
    snapshot: Option<Disk>,
    /// That of its last read which began a transaction.
    held_in: u32,
}

impl Process {
    pub fn start(machine: &Rc<Machine>, host: &Rc<Host>, is_alive: &Rc<Cell<bool>>) -> Process {
        Process {
            machine: machine.clone(),
            is_alive: is_alive.clone(),
            host: host.clone(),
            life: host.life.borrow().clone(),
            witness: Witness::new(host.whereabouts()).into(),
            troubles: machine.troubles.get(),
            is_on_old_primary: false,
            snapshot: None,
            held_in: 0,
        }
    }

    pub fn store(&self) -> super::Store {
        super::Store::new(self.clone(), self.clone(), "simulation".into())
    }

    pub fn lives(&self) -> bool {
        self.is_alive.get() && self.life.get()
    }

    /// Whether the store has been sound for as long as it has run.
    pub fn is_untroubled(&self) -> bool {
        self.troubles == self.machine.troubles.get() && self.machine.disk.borrow().head.gone_back().is_none()
    }

    fn is_unlucky(&self) -> bool {
        let odds = self.machine.failing.get();
        !self.lives()
            || self.host.is_cut_off.get()
            || (odds > 0 && self.machine.rng.borrow_mut().u32(..odds) == 0)
    }

    /// A round trip, of which the request or the reply may be lost.
    pub fn call<T>(&self, work: impl FnOnce(&mut Disk) -> Result<T>) -> Result<T> {
        let lost = || Err(Code::Unavailable.error("injected"));
        let timeline = self.machine.timeline.get();
        // With no lineage to tell, only this keeps a call from spanning a rewind, as a real one ends its connections.
        let is_cut = || self.machine.is_silent && self.machine.timeline.get() != timeline;
        switch();
        let result = match (self.is_unlucky() || is_cut(), self.machine.bug) {
            (false, _) if self.is_on_old_primary => work(&mut self.machine.old_primary.borrow_mut()),
            (false, _) => work(&mut self.machine.disk.borrow_mut()),
            (true, Some(Bug::EarlyReply)) if self.lives() => work(&mut self.machine.disk.borrow().clone()),
            (true, _) => return lost(),
        };
        switch();
        if self.is_unlucky() || is_cut() { lost() } else { result }
    }

    fn head(&self, disk: &Disk) -> Head {
        let is_silent = self.machine.bug == Some(Bug::NoLineage) || self.machine.is_silent;
        let timeline = if self.is_on_old_primary { disk.timeline } else { self.machine.timeline.get() };
        let mut head = disk.head.clone();
        head.evidence = Evidence::default();
        head.evidence.lineage = Some(Lineage::new("", &if is_silent { 0 } else { timeline }.to_string()));
        head.evidence.is_file = self.machine.is_file;
        head
    }

    fn note_commit(&self, disk: &Disk) {
        let mut history = self.machine.history.borrow_mut();
        if !history.is_empty() && !self.is_on_old_primary {
            history.push(disk.clone());
        }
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
        self.held_in = if hold != Hold::Nothing { self.machine.timeline.get() } else { self.held_in };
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
        let json = self.call(|disk| {
            Ok(self.snapshot.as_ref().unwrap_or(disk).settings.get(name).map(|json| (**json).into()))
        })?;
        // A job's pages are read in a transaction, which a failover ends.
        if name.starts_with("job-") && self.held_in != self.machine.timeline.get() {
            return Err(Code::Unavailable.error("injected"));
        }
        Ok(json)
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
            if disk.head.gone_back().is_some() || commit.head.gone_back().is_some() {
                self.machine.troubles.update(|troubles| troubles + 1);
            } else if self.is_on_old_primary {
                return Err(Code::Unavailable.error("injected"));
            }
            disk.head = commit.head.clone();
            disk.head.revision = Revision(self.random().cast_signed(), 0);
            commit.writes.iter().for_each(|write| _ = self.save(disk, write, commit.head.stamp));
            disk.add_to_ledger(&commit.ledger);
            for (name, json) in &commit.settings {
                disk.settings.remove(&**name);
                disk.settings.extend(json.as_deref().map(|json| (name.as_str().into(), json.into())));
            }
            self.note_commit(disk);
            Ok(())
        })
    }

    fn commit_each(&mut self, writes: &[Write]) -> Result<(Head, Vec<Option<Revision>>)> {
        self.call(|disk| {
            // A ledger's commit is in the transaction that read its record, which a failover ends.
            let is_ended = self.held_in != self.machine.timeline.get() || self.head(disk).stops_draws();
            if is_ended && writes.iter().any(|write| !write.ledger.is_empty()) {
                return Err(Code::Unavailable.error("injected"));
            }
            let is_careless = self.machine.bug == Some(Bug::NoCondition);
            let made = writes
                .iter()
                .map(|write| (is_careless || is_met(disk, write)).then(|| self.save(disk, write, i64::MAX)))
                .collect();
            self.note_commit(disk);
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
            let all = self.snapshot.as_ref().unwrap_or(disk).ledger.iter();
            let rows = all
                .filter(|(key, _)| keys.contains(&key.as_str()))
                .map(|(key, json)| (key.clone(), json.clone()));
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
        self.machine.now_ms.get() - self.host.behind_ms.get()
    }

    fn steady_ms(&self) -> u64 {
        let rate =
            if self.machine.bug == Some(Bug::Impatient) && self.host.name != "host0" { 1_000 } else { 1 };
        (self.machine.now_ms.get() - self.host.slept_ms.get()) * rate
    }

    fn pause(&self, time: Duration) {
        let ms = u64::try_from(time.as_millis()).expect("a short pause");
        // A pause may take longer than was asked, and a newcomer's minute would take too many turns.
        self.machine.now_ms.update(|now_ms| now_ms + if (10..=250).contains(&ms) { 12 * ms } else { ms });
        switch();
    }

    fn random(&self) -> u64 {
        self.machine.rng.borrow_mut().u64(..)
    }

    fn witness(&self) -> Option<Arc<Witness>> {
        self.host.has_witness.get().then(|| self.witness.clone())
    }

    fn with_witness(&self, access: Access, work: WithEntries) -> Result<()> {
        let bug = self.machine.bug;
        // The protocol takes on trust that no rewind with no sign comes between a commit and its witness.
        if access != Access::Read && !self.machine.is_silent {
            // Now and then for long enough that a whole recovery comes in between.
            (0..if self.random().is_multiple_of(40) { 150 } else { 1 }).for_each(|_| switch());
        }
        if !self.lives() {
            return Err(Code::Unavailable.error("injected"));
        } else if bug == Some(Bug::LostWitness) && access != Access::Read && self.random().is_multiple_of(2) {
            return work(&mut self.host.entries.borrow().clone());
        }
        work(&mut *self.host.entries.borrow_mut())?;
        if access == Access::Sync && (bug != Some(Bug::NoSync) || self.random().is_multiple_of(4)) {
            self.host.synced.replace(self.host.entries.borrow().clone());
        }
        Ok(())
    }

    fn open_counter(&self, counter: &Counter) -> Result<Box<dyn OpenCounter>> {
        Ok(Box::new(Open::new(self, counter)))
    }

    fn open_column(&self, _: &seqmark_core::Feed) -> Result<Box<dyn seqmark_records::OpenColumn>> {
        Ok(Box::new(super::auditor::Table(self.machine.invoices.borrow().clone())))
    }
}
