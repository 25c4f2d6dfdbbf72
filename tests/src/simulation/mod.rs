//! The store's logic as it ships, in virtual time: lanes, the shared commit, counters, every kind of
//! sequence, imports, restores and recovery, with lost requests and replies, crashes, failovers, rewinds
//! that only a witness can notice, and wild
//! clocks that disagree about whether it is midnight yet.
//! A seed fixes the whole schedule, and so replays any failure.

mod actors;
mod auditor;
mod counters;
mod healing;
mod judge;
mod ledger_life;
mod memory;
mod numbering;
mod operator;
mod server;
mod witnesses;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use fastrand::Rng;
use seqmark_core::{Block, Change, Count, Options, Pattern, Recovery, Request, Result, Rule, Rules};
use seqmark_records::World;

use self::actors::Actor;
pub use self::healing::{Healed, heal};
use self::judge::Judge;
pub use self::ledger_life::live_a_ledger;
pub use self::memory::Bug;
use self::memory::{Disk, Machine, Process};
use self::server::Server;
use self::witnesses::Host;
use crate::name;

/// `made` is autocreated, `roaming` moves between counters, and another program draws from the cell of `shared`.
const NAMES: [&str; 9] =
    ["plain", "made", "time", "time53", "roaming", "shared", "scattered", "daily", "ledger"];
/// Those that are drawn from as numbers, and whose settings [`numbering`] changes.
const NUMBERED: [&str; 3] = ["scattered", "daily", "ledger"];
/// Midnight in Los Angeles, at New Year.
const MIDNIGHT_MS: u64 = 1_830_326_400_000;
/// The same on 1 April, when a fiscal year ends.
const FISCAL_MIDNIGHT_MS: u64 = MIDNIGHT_MS + (91 * 24 - 1) * 3_600_000;
/// How far the clock of each server is behind.
const BEHIND_MS: [u64; 2] = [0, 6_000];
/// How many things begin in a schedule. Each takes many turns.
const EVENTS: usize = 60;
/// More IDs than a schedule uses.
const MARGIN: u64 = 1_000_000;

type Store = seqmark_records::Store<Process, Process>;

struct Site {
    machine: Rc<Machine>,
    /// The first is the operator's.
    hosts: Vec<Rc<Host>>,
    judge: RefCell<Judge>,
    actors: RefCell<Vec<Actor>>,
    backup: RefCell<Vec<u8>>,
    may_fail_over: bool,
    has_begun_recovery: Cell<bool>,
}

impl Site {
    fn new(machine: Machine, hosts: Vec<Rc<Host>>, may_fail_over: bool) -> Rc<Site> {
        Rc::new(Site {
            machine: Rc::new(machine),
            hosts,
            judge: RefCell::default(),
            actors: RefCell::default(),
            backup: RefCell::default(),
            may_fail_over,
            has_begun_recovery: Cell::new(false),
        })
    }

    fn store(&self, is_alive: &Rc<Cell<bool>>) -> Store {
        Process::start(&self.machine, &self.hosts[0], is_alive).store()
    }

    /// One draw or one change, by a process of its own.
    fn act(self: &Rc<Self>, mut store: Store, sequence: &'static str, is_draw: bool, rng: &mut Rng) {
        let (site, count, mut dice) = (self.clone(), rng.u64(1..6), rng.fork());
        self.spawn(move || {
            let done = if NUMBERED.contains(&sequence) {
                numbering::operate(&site, &mut store, sequence, &mut dice)
            } else if is_draw {
                let floor = site.floor(sequence).filter(|_| !store.records().is_on_old_primary);
                let reserved = store.reserve(&Request::exactly(name(sequence), Count::nearest(count)));
                let ids = |last: i64| Block::new(last + 1 - count.cast_signed(), 1, count);
                return site.answer(
                    sequence,
                    reserved.and_then(|all| ids(all.position().tidemark)),
                    floor,
                    &mut None,
                );
            } else {
                operator::operate(&site, &mut store, sequence, &mut dice)
            };
            done.unwrap_or_else(|error| site.judge.borrow_mut().refusal(sequence, &error));
        });
    }

    /// Runs the actors to their end.
    fn come_to_rest(&self, servers: &[Rc<Server>], rng: &mut Rng) {
        for turn in 0.. {
            servers.iter().for_each(Server::commit);
            if !self.step(rng) {
                break;
            }
            assert!(turn < 1_000_000, "the schedule does not end");
        }
    }

    fn spawn(&self, work: impl FnOnce() + 'static) {
        self.actors.borrow_mut().push(Actor::new(work));
    }

    /// Gives one actor a turn, if there is any.
    fn step(&self, rng: &mut Rng) -> bool {
        let count = self.actors.borrow().len();
        let actor = (count > 0).then(|| self.actors.borrow_mut().swap_remove(rng.usize(..count)));
        let unfinished = actor.and_then(Actor::step);
        self.actors.borrow_mut().extend(unfinished);
        count > 0
    }

    fn floor(&self, sequence: &str) -> Option<i64> {
        self.judge.borrow().floors.get(sequence).copied()
    }

    /// A change to a store that has gone back can be lost if it goes back again.
    fn raise_floor(&self, store: &mut Store, sequence: &'static str, floor: i64) {
        if self.machine.timeline.get() > 0 && !store.records().is_untroubled() {
            return;
        }
        let floors = &mut self.judge.borrow_mut().floors;
        floors.insert(sequence, floors.get(sequence).map_or(floor, |old| floor.max(*old)));
    }

    /// `floor` is what had been acknowledged when the caller asked for a new block.
    fn answer(
        &self,
        sequence: &'static str,
        result: Result<Block>,
        floor: Option<i64>,
        last: &mut Option<i64>,
    ) {
        let judge = &mut *self.judge.borrow_mut();
        match result {
            Ok(block) => {
                judge.issue(sequence, block, last);
                let is_kept = judge.may_have_lost || floor.is_none_or(|floor| block.first() >= floor);
                judge.require(is_kept, || {
                    format!("an advance of {sequence} to {floor:?} was lost: {block:?}")
                });
            }
            Err(error) => judge.refusal(sequence, &error),
        }
    }
}

/// Runs one schedule. Gives how many IDs it issued, or the promise that was broken.
pub fn simulate(seed: u64, bug: Option<Bug>) -> Result<u64, String> {
    let mut rng = Rng::with_seed(seed);
    let mut machine = Machine::new(&mut rng, bug, seed);
    // Nobody keeps a witness; or each server's machine does; or all is on one machine, and only its witness shows a rewind.
    let witnessing = rng.u8(..3);
    machine.is_silent = witnessing == 2;
    // Format 2 has no marks, and so misses a rewind with no sign that comes in the middle of a draw.
    machine.disk.get_mut().head.format = rng.i64(2..=3).max(if machine.is_silent { 3 } else { 2 });
    let mut hosts: Vec<_> = (0..2).map(|place| Host::new(place, witnessing > 0, BEHIND_MS[place])).collect();
    if machine.is_silent {
        hosts[1] = hosts[0].clone();
    }
    let site = Site::new(machine, hosts, rng.u8(..3) == 0);
    set_up(&site, &mut rng).map_err(|error| error.message)?;
    site.machine.failing.set(*rng.choice(&[0, 20, 60]).expect("some odds"));
    let replica = site.machine.disk.borrow().clone();
    let mut schedule = Schedule {
        servers: [0, 1].map(|place| Server::start(&site, &site.hosts[place])),
        operator: Rc::new(Cell::new(true)),
        replica,
        focus: rng.usize(..NAMES.len()),
        site,
    };
    for _ in 0..EVENTS {
        schedule.begin_something(&mut rng);
        for _ in 0..rng.usize(..8) {
            schedule.servers.iter().for_each(Server::commit);
            schedule.site.step(&mut rng);
        }
    }
    schedule.end(&mut rng);
    let judge = schedule.site.judge.take();
    judge.breach.map_or(Ok(judge.ids), |breach| Err(format!("seed {seed}: {breach}")))
}

fn set_up(site: &Site, rng: &mut Rng) -> Result<()> {
    let mut store = site.store(&Rc::new(Cell::new(true)));
    store.initialise()?;
    store.set_rules(&Rules { list: vec![Rule::new(Pattern::parse("made")?, true)], version: None })?;
    NAMES.into_iter().filter(|sequence| *sequence != "made").try_for_each(|sequence| {
        let counter = (sequence == "shared").then(|| Some(operator::cell(sequence)));
        site.machine.counters.borrow_mut().insert(sequence.into(), (Some(1), false));
        let mut options = Options { counter, ..operator::options_of(sequence, rng) };
        if site.machine.is_fiscal && options.reset.is_some() {
            numbering::make_fiscal(&mut options)?;
        }
        // One that a margin's recovery has lost would be created again, and repeat.
        if sequence == "ledger" && !site.may_fail_over && site.machine.is_fiscal {
            let mut rules = store.rules()?;
            rules.list.push(Rule::new(Pattern::parse("led*")?, true).with_options(&options)?);
            return store.set_rules(&rules).map(drop);
        }
        store.change(&name(sequence), &Change::Create(options)).map(drop)
    })
}

struct Schedule {
    site: Rc<Site>,
    servers: [Rc<Server>; 2],
    /// Whether the operator's processes are alive.
    operator: Rc<Cell<bool>>,
    /// What a failover goes back to.
    replica: Disk,
    /// Most events go to one sequence, so that they meet.
    focus: usize,
}

impl Schedule {
    fn begin_something(&mut self, rng: &mut Rng) {
        let (site, machine) = (self.site.clone(), &self.site.machine);
        let (place, server) =
            (if rng.u8(..3) > 0 { self.focus } else { rng.usize(..NAMES.len()) }, rng.usize(..2));
        let (sequence, count) = (NAMES[place], rng.u64(1..6));
        machine.now_ms.update(|now_ms| now_ms + rng.u64(..3));
        match rng.u8(..40) {
            0..22 if sequence == "ledger" && rng.u8(..8) > 0 => {
                self.servers[server].record((0..count).map(|_| rng.u8(..40).to_string()).collect());
            }
            0..18 => self.servers[server].draw(place, count, rng.u8(..5) == 0),
            turn @ 18..30 => site.act(site.store(&self.operator), sequence, turn < 22, rng),
            30..32 => self.servers[server].watch(),
            32 => {
                let new = Server::start(&site, &site.hosts[server]);
                std::mem::replace(&mut self.servers[server], new).process.is_alive.set(false);
            }
            33 => std::mem::replace(&mut self.operator, Rc::new(Cell::new(true))).set(false),
            // With a clock that was ahead in the time that was lost, no recovery knows how far it got.
            34 => machine
                .now_ms
                .update(|now_ms| now_ms + rng.u64(..24_000) - if site.may_fail_over { 0 } else { 8_000 }),
            35 | 36 => {
                if let Some((Some(next), false)) = machine.counters.borrow_mut().get_mut("shared") {
                    site.answer(
                        "shared",
                        Block::new(std::mem::replace(next, *next + 1), 1, 1),
                        None,
                        &mut None,
                    );
                }
            }
            37 if site.may_fail_over && rng.bool() => self.replica = machine.disk.borrow().clone(),
            37 if site.may_fail_over => {
                machine.fail_over(self.replica.clone());
                let judge = &mut *site.judge.borrow_mut();
                (judge.has_failed_over, judge.may_have_lost) = (true, true);
            }
            38 if !site.may_fail_over || machine.timeline.get() > 0 => self.recover(rng),
            _ => {}
        }
    }

    /// After a failover, each margin covers the last too, since that recovery may have been lost.
    fn recover(&self, rng: &mut Rng) {
        let (site, operator, timeline) =
            (self.site.clone(), self.operator.clone(), self.site.machine.timeline.get());
        if timeline == 0 && !site.has_begun_recovery.get() && rng.u8(..4) > 0 {
            return;
        }
        let margin = if timeline == 0 { rng.u64(1..9) } else { MARGIN << (4 * timeline.min(5)) };
        site.has_begun_recovery.set(true);
        let recovery = Recovery { allows_exhaustion: true, ..margin.into() };
        self.site.spawn(move || drop(site.store(&operator).recover(&recovery)));
    }

    /// With no more faults, everything must come to rest, and no job may be left half done.
    fn end(&mut self, rng: &mut Rng) {
        self.site.machine.failing.set(0);
        self.site.come_to_rest(&self.servers, rng);
        let mut store = self.site.store(&Rc::new(Cell::new(true)));
        store.records().pause(std::time::Duration::from_secs(60));
        let ended = store.tend_job().and_then(|()| operator::check_imports(&self.site, &mut store));
        numbering::audit(&self.site, &mut store);
        self.site.judge.borrow_mut().require(ended.is_ok(), || format!("the store is not sound: {ended:?}"));
    }
}
