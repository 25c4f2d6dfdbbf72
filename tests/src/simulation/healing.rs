//! Schedules in which the store goes back to any earlier commit, and servers heal it or an operator recovers it with no
//! margin. Machines join, sleep, crash, are cut off, and have their witnesses put back. Until a margin has had to stand
//! in for a witness, nothing that was acknowledged may be lost.

use std::cell::Cell;
use std::rc::Rc;

use fastrand::Rng;
use seqmark_core::Recovery;
use seqmark_records::{Machines, export_witness};

use super::memory::{Bug, Machine, Process};
use super::server::Server;
use super::witnesses::{Host, InMemory};
use super::{MARGIN, NAMES, NUMBERED, Site, Store, numbering, set_up};
use crate::name;

const EVENTS: usize = 70;

/// What came of a schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Healed {
    /// The IDs that it issued.
    pub ids: u64,
    /// How often the servers healed the store.
    pub healings: u64,
    /// How often an operator recovered it with no margin.
    pub recoveries: u64,
}

struct Schedule {
    site: Rc<Site>,
    /// On the first hosts.
    servers: Vec<Rc<Server>>,
    /// An earlier copy of each host's witness.
    copies: Vec<InMemory>,
    /// Whether witnesses can be lost or put back.
    is_rough: bool,
    /// None has been, so an operator can truly say that no disk was put back and no machine is unknown.
    are_witnesses_whole: bool,
    focus: usize,
    recoveries: Rc<Cell<u64>>,
    margins: u32,
}

/// Runs one schedule, or gives the promise that was broken.
pub fn heal(seed: u64, bug: Option<Bug>) -> Result<Healed, String> {
    let mut rng = Rng::with_seed(seed);
    let mut machine = Machine::new(&mut rng, bug, seed);
    // Where only a witness shows a rewind, or nobody vouches for the roll of a file, a second machine is taken on trust.
    (machine.is_silent, machine.is_file) = (rng.u8(..8) == 0, rng.u8(..6) == 0);
    let hosts = if machine.is_silent || machine.is_file { 1 } else { rng.usize(2..=4) };
    let is_rough = !machine.is_silent && rng.bool();
    machine.disk.get_mut().head.format = if rng.u8(..12) == 0 && !machine.is_silent { 2 } else { 3 };
    let host =
        |place| Host::new(place, !(is_rough && place == 3), if place == 0 { 0 } else { rng.u64(..6_000) });
    let site = Site::new(machine, (0..hosts).map(host).collect(), true);
    set_up(&site, &mut rng).map_err(|error| error.message)?;
    site.machine.history.replace(vec![site.machine.disk.borrow().clone()]);
    site.machine.failing.set(*rng.choice(&[0, 0, 100]).expect("some odds"));
    let mut schedule = Schedule {
        servers: site
            .hosts
            .iter()
            .take(rng.usize(..=4).min(2))
            .map(|host| Server::start(&site, host))
            .collect(),
        copies: site.hosts.iter().map(|host| host.entries.borrow().clone()).collect(),
        is_rough,
        are_witnesses_whole: site.hosts.iter().all(|host| host.has_witness.get()),
        // More often than not, one that has no counter.
        focus: *rng.choice(&[0, 0, 0, 1, 2, 4, 5, 6, 7, 8, 8, 8]).expect("some places"),
        recoveries: Rc::default(),
        margins: 0,
        site,
    };
    for _ in 0..EVENTS {
        schedule.begin_something(&mut rng);
        schedule.run_a_while(&mut rng);
    }
    schedule.end(&mut rng);
    let judge = schedule.site.judge.take();
    let healed = Healed { ids: judge.ids, healings: judge.healings, recoveries: schedule.recoveries.get() };
    judge.breach.map_or(Ok(healed), |breach| Err(format!("seed {seed} of healing: {breach}")))
}

impl Schedule {
    fn process(&self, host: usize) -> Process {
        Process::start(&self.site.machine, &self.site.hosts[host], &Rc::new(Cell::new(true)))
    }

    fn has_gone_back(&self) -> bool {
        self.site.machine.disk.borrow().head.gone_back().is_some()
    }

    fn run_a_while(&self, rng: &mut Rng) {
        for server in self.servers.iter().filter(|server| server.process.lives()) {
            match rng.u8(..6) {
                0..3 => server.tend_roll(false),
                3 => server.take_over(),
                _ => {}
            }
        }
        for _ in 0..rng.usize(..*rng.clone().choice(&[10, 40, 200]).expect("some lengths")) {
            self.servers.iter().for_each(Server::commit);
            if !self.site.step(rng) {
                break;
            }
        }
    }

    fn begin_something(&mut self, rng: &mut Rng) {
        let (site, host) = (self.site.clone(), rng.usize(..self.site.hosts.len()));
        let place = if rng.u8(..5) > 0 { self.focus } else { rng.usize(..NAMES.len()) };
        let (machine, sequence) = (&site.machine, NAMES[place]);
        machine.now_ms.update(|now_ms| now_ms + rng.u64(..600));
        match (rng.u8(..50), self.servers.get(host).filter(|server| server.process.lives())) {
            (0..14, Some(server)) if sequence == "ledger" => server.record(vec![rng.u8(..40).to_string()]),
            (0..14, Some(server)) => server.draw(place, rng.u64(1..6), true),
            (14..22, _) if self.has_gone_back() && rng.bool() => {
                site.act(self.process(host).store(), sequence, false, rng)
            }
            (0..22, _) => self.draw(self.process(host), sequence, rng),
            (22..27, _) => site.act(self.process(host).store(), sequence, false, rng),
            (27..30, _) => self.rewind(rng),
            (30..32, _) if machine.timeline.get() > 0 && !machine.is_silent && !machine.is_file => {
                let mut process = self.process(host);
                process.is_on_old_primary = true;
                self.draw(process, sequence, rng);
            }
            (32..36, _) => self.recover(host, rng),
            (36, _) if self.has_gone_back() && rng.u8(..3) == 0 => self.skip_margin(),
            (37, _) => {
                let (mut store, other) = (self.process(host).store(), format!("host{}", rng.usize(..4)));
                site.spawn(move || drop(store.upgrade().and_then(|_| store.forget_machine(&other))));
            }
            (38, _) => machine
                .now_ms
                .update(|now_ms| now_ms + rng.u64(..*rng.clone().choice(&[5_000, 70_000]).expect("some"))),
            (39, Some(server)) => server.watch(),
            (40, Some(server)) if rng.bool() => server.tend_roll(true),
            (40, Some(server)) => server.process.is_alive.set(false),
            (39..44, None) if host < self.servers.len() => {
                self.servers[host] = Server::start(&site, &site.hosts[host])
            }
            (44..50, _) => self.disturb(host, rng),
            _ => {}
        }
    }

    fn draw(&self, process: Process, sequence: &'static str, rng: &mut Rng) {
        if sequence != "ledger" {
            let is_numbered =
                NUMBERED.contains(&sequence) || (process.is_on_old_primary && sequence != "time");
            return self.site.act(process.store(), if is_numbered { "plain" } else { sequence }, true, rng);
        }
        let (site, key) = (self.site.clone(), rng.u8(..40).to_string());
        self.site.spawn(move || {
            match process.store().issue(
                &name(sequence),
                &key,
                numbering::date_of(&key, site.machine.now_ms.get()),
            ) {
                Ok(entry) => site.judge.borrow_mut().issue_number(sequence, entry.number.text, Some(&key)),
                Err(error) => site.judge.borrow_mut().refusal(sequence, &error),
            }
        });
    }

    /// To a commit of a moment ago, or to any.
    fn rewind(&self, rng: &mut Rng) {
        let mut history = self.site.machine.history.borrow_mut();
        let (count, is_short) = (history.len(), rng.bool());
        history.truncate(rng.usize(if is_short { count.saturating_sub(6) } else { 0 }..count) + 1);
        self.site.machine.fail_over(history.last().expect("the first disk").clone());
        self.site.judge.borrow_mut().has_failed_over = true;
    }

    fn disturb(&mut self, place: usize, rng: &mut Rng) {
        let (host, machine) = (&self.site.hosts[place], &self.site.machine);
        let (entries, synced) = (host.entries.borrow().clone(), host.synced.borrow().clone());
        let turn = rng.u8(..if self.is_rough { 14 } else { 11 });
        self.are_witnesses_whole &= turn < 11;
        match turn {
            0 => host.is_cut_off.set(true),
            1..4 => self.site.hosts.iter().for_each(|host| host.is_cut_off.set(false)),
            4 if place > 0 => host.behind_ms.set(rng.u64(..6_000)),
            5 => {
                let slept_ms = rng.u64(..70_000);
                host.slept_ms.update(|before| before + slept_ms);
                machine.now_ms.update(|now_ms| now_ms + slept_ms);
            }
            6 => host.boot(entries),
            7 | 8 => self.copies[place] = entries,
            9 | 10 if !machine.is_silent => host.boot(synced),
            // Its disk is put back from a snapshot.
            11 => host.boot(self.copies[place].clone()),
            12 | 13 => {
                let mut copy = if rng.bool() { self.copies[place].clone() } else { InMemory::default() };
                let is_same = machine.bug == Some(Bug::SameFile);
                copy.file.inode = if is_same { entries.file.inode } else { rng.u64(..).to_string() };
                host.put_back(copy);
            }
            _ => {}
        }
    }

    /// With no margin, and perhaps with the file of another machine's witness.
    fn recover(&self, host: usize, rng: &mut Rng) {
        let code = Machines::from(&self.site.machine.disk.borrow().head).call.filter(|_| rng.u8(..3) == 0);
        let (exporter, recoveries) =
            (self.process(rng.usize(..self.site.hosts.len())), self.recoveries.clone());
        let mut store: Store = self.process(host).store();
        self.site.spawn(move || {
            let witnesses = code.and_then(|code| export_witness(&exporter, &code).ok()).into_iter().collect();
            let recovered = store.recover(&Recovery { witnesses, ..Recovery::default() });
            recoveries.update(|count| count + u64::from(recovered.is_ok()));
        });
    }

    /// Runs `recover` on every machine, and gives a margin of 0 if that is all that is then asked for.
    fn give_word(&self) {
        let recover = |host, recovery: &Recovery| self.process(host).store().recover(recovery);
        let last = (0..self.site.hosts.len())
            .map(|host| recover(host, &Recovery::default()))
            .collect::<Vec<_>>()
            .pop();
        if last
            .and_then(Result::err)
            .is_some_and(|error| error.message.contains("run `seqmark recover --margin 0`"))
        {
            self.recoveries.update(|count| count + u64::from(recover(0, &0.into()).is_ok()));
        }
    }

    /// Each margin covers the last too, since that recovery may have been lost. An operator takes a minute to choose one.
    fn skip_margin(&mut self) {
        self.margins += 1;
        self.site.machine.now_ms.update(|now_ms| now_ms + 60_000);
        self.site.judge.borrow_mut().may_have_lost = true;
        let recovery = Recovery { allows_exhaustion: true, ..(MARGIN << (3 * self.margins.min(6))).into() };
        let mut store = self.process(0).store();
        self.site.spawn(move || drop(store.recover(&recovery)));
    }

    /// With no more faults the store must serve again, by a margin if it has to, and repeat nothing.
    fn end(&mut self, rng: &mut Rng) {
        let site = self.site.clone();
        site.machine.failing.set(0);
        site.hosts.iter().for_each(|host| host.is_cut_off.set(false));
        for round in 0..12 {
            self.servers
                .iter()
                .filter(|server| server.process.lives())
                .for_each(|server| server.tend_roll(false));
            site.come_to_rest(&self.servers, rng);
            for host in 0..site.hosts.len() {
                self.draw(self.process(host), NAMES[self.focus], rng);
                site.come_to_rest(&self.servers, rng);
            }
            let is_stopped = self.process(0).store().head().is_ok_and(|head| head.gone_back().is_some());
            match round {
                _ if !is_stopped => return numbering::audit(&site, &mut self.process(0).store()),
                0..3 => self.recover(0, rng),
                3 if self.are_witnesses_whole => self.give_word(),
                _ => self.skip_margin(),
            }
        }
        site.judge.borrow_mut().require(false, || "no margin lets the store serve again".into());
    }
}
