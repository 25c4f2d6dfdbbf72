//! The store's logic as it ships, in virtual time: lanes, the shared commit, counters, every kind of
//! sequence, imports, restores and recovery, with lost requests and replies, crashes, failovers, rewinds
//! that only a witness can notice, and wild
//! clocks that disagree about whether it is midnight yet.
//! A seed fixes the whole schedule, and so replays any failure.

mod actors;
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
use self::judge::Judge;
pub use self::ledger_life::live_a_ledger;
pub use self::memory::Bug;
use self::memory::{Disk, Machine, Process};
use self::server::Server;
use self::witnesses::Witnessing;
use crate::name;

/// `made` is autocreated, `roaming` moves between counters, and another program draws from the cell of `shared`.
const NAMES: [&str; 9] =
    ["plain", "made", "time", "time53", "roaming", "shared", "scattered", "daily", "ledger"];
/// Those that are drawn from as numbers, and whose settings [`numbering`] changes.
const NUMBERED: [&str; 3] = ["scattered", "daily", "ledger"];
/// Midnight in Los Angeles, at New Year.
const MIDNIGHT_MS: u64 = 1_830_326_400_000;
/// How far the clock of each server is behind.
const BEHIND_MS: [u64; 2] = [0, 6_000];
/// How many things begin in a schedule. Each takes many turns.
const EVENTS: usize = 60;
/// More IDs than a schedule uses.
const MARGIN: u64 = 1_000_000;

type Store = seqmark_records::Store<Process, Process>;

struct Site {
    machine: Rc<Machine>,
    judge: RefCell<Judge>,
    actors: RefCell<Vec<Actor>>,
    backup: RefCell<Vec<u8>>,
    may_fail_over: bool,
    has_begun_recovery: Cell<bool>,
}

impl Site {
    fn store(&self, is_alive: &Rc<Cell<bool>>) -> Store {
        self.store_behind(is_alive, 0)
    }

    fn store_behind(&self, is_alive: &Rc<Cell<bool>>, behind_ms: u64) -> Store {
        let (machine, is_alive) = (self.machine.clone(), is_alive.clone());
        let process = Process { machine, is_alive, behind_ms, snapshot: None };
        Store::new(process.clone(), process, "simulation".into())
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

    fn raise_floor(&self, sequence: &'static str, floor: i64) {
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
                let is_kept = judge.has_failed_over || floor.is_none_or(|floor| block.first() >= floor);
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
    let mut machine = Machine::new(&mut rng, bug);
    machine.witnessing = [Witnessing::Nobody, Witnessing::Each, Witnessing::Alone][rng.usize(..3)];
    let site = Rc::new(Site {
        machine: Rc::new(machine),
        judge: RefCell::default(),
        actors: RefCell::default(),
        backup: RefCell::default(),
        may_fail_over: rng.u8(..3) == 0,
        has_begun_recovery: Cell::new(false),
    });
    set_up(&site, &mut rng).map_err(|error| error.message)?;
    site.machine.failing.set(*rng.choice(&[0, 20, 60]).expect("some odds"));
    let replica = site.machine.disk.borrow().clone();
    let mut schedule = Schedule {
        servers: BEHIND_MS.map(|behind_ms| Server::start(&site, behind_ms)),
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
        let options = Options { counter, ..operator::options_of(sequence, rng) };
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
        let (sequence, count, mut dice) = (NAMES[place], rng.u64(1..6), rng.fork());
        let mut store = site.store(&self.operator);
        machine.now_ms.update(|now_ms| now_ms + rng.u64(..3));
        match rng.u8(..40) {
            0..22 if sequence == "ledger" && rng.u8(..8) > 0 => {
                self.servers[server].record((0..count).map(|_| rng.u8(..40).to_string()).collect());
            }
            0..18 => self.servers[server].draw(place, count, rng.u8(..5) == 0),
            18..30 if NUMBERED.contains(&sequence) => self.site.spawn(move || {
                numbering::operate(&site, &mut store, sequence, &mut dice)
                    .unwrap_or_else(|error| site.judge.borrow_mut().refusal(sequence, &error))
            }),
            18..22 => self.site.spawn(move || {
                let (floor, request) =
                    (site.floor(sequence), Request::exactly(name(sequence), Count::nearest(count)));
                let ids = |reserved: seqmark_core::Reservation| {
                    let last = reserved.position().tidemark;
                    Block::new(last + 1 - count.cast_signed(), 1, count)
                };
                site.answer(sequence, store.reserve(&request).and_then(ids), floor, &mut None);
            }),
            22..30 => self.site.spawn(move || {
                operator::operate(&site, &mut store, sequence, &mut dice)
                    .unwrap_or_else(|error| site.judge.borrow_mut().refusal(sequence, &error))
            }),
            30..32 => self.servers[server].watch(),
            32 => {
                let new = Server::start(&site, BEHIND_MS[server]);
                std::mem::replace(&mut self.servers[server], new).is_alive.set(false);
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
                machine.disk.replace(self.replica.clone());
                machine.timeline.update(|timeline| timeline + 1);
                machine.now_ms.update(|now_ms| now_ms + 1);
                site.judge.borrow_mut().has_failed_over = true;
            }
            38 if !site.may_fail_over || machine.timeline.get() > 0 => self.recover(&mut dice),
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
        for turn in 0.. {
            self.servers.iter().for_each(Server::commit);
            if !self.site.step(rng) {
                break;
            }
            assert!(turn < 1_000_000, "the schedule does not end");
        }
        let mut store = self.site.store(&Rc::new(Cell::new(true)));
        store.records().pause(std::time::Duration::from_secs(60));
        let ended = store.tend_job().and_then(|()| operator::check_imports(&self.site, &mut store));
        numbering::audit(&self.site, &mut store);
        self.site.judge.borrow_mut().require(ended.is_ok(), || format!("the store is not sound: {ended:?}"));
    }
}
