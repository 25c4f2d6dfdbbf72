//! Many holders on one store, with crashes around every commit, lost replies, store errors, a wild
//! clock and an operator at work. A seed replays any failure.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use seqmark_core::*;
use seqmark_store::{Backend, Connection, Database, IfMissing, Mode, Param, Row, backend_at};
use seqmark_tests::{Sandbox, name};

const HOLDERS: usize = 6;
const STEPS: usize = 400;

/// What becomes of the next commit.
#[derive(Clone, Copy, Default, PartialEq)]
enum Fate {
    #[default]
    Commits,
    FailsBefore,
    FailsAfter,
}

trait World {
    fn reserve(&self, fate: Fate, request: &Request) -> Result<Reservation>;
    fn change(&self, fate: Fate, change: &Change) -> Result<Outcome>;
}

fn failure<T>() -> Result<T> {
    Err(Code::Unavailable.error("injected"))
}

fn autocreating() -> Rules {
    Rules { list: vec![Rule::new(Pattern::parse("*").unwrap(), true)], version: None }
}

#[derive(Default)]
struct Memory {
    disk: RefCell<Option<Record>>,
    /// The planted bug: the block is shown although its commit failed.
    replies_before_commit: bool,
}

impl Memory {
    fn transact<T>(&self, fate: Fate, work: impl FnOnce(&mut Option<Record>) -> Result<T>) -> Result<T> {
        let mut slot = self.disk.borrow().clone();
        let result = work(&mut slot);
        if fate != Fate::FailsBefore {
            self.disk.replace(slot);
        }
        if fate == Fate::Commits || self.replies_before_commit { result } else { failure() }
    }
}

impl World for Memory {
    fn reserve(&self, fate: Fate, request: &Request) -> Result<Reservation> {
        // A holder's position would expose the planted bug by itself, and we want the repeat.
        let request =
            Request { seen: request.seen.filter(|_| !self.replies_before_commit), ..request.clone() };
        self.transact(fate, |slot| reserve(slot, &request, &Stopped, || Ok(autocreating())))
    }

    fn change(&self, fate: Fate, change: &Change) -> Result<Outcome> {
        self.transact(fate, |slot| change.apply(slot, &name("orders"), 0))
    }
}

/// A real backend or connection whose commits meet their fate.
struct Fated<T>(T, Arc<Mutex<Fate>>);

/// A connection, and what its transaction is for. Only a write meets its fate.
type Open = (Box<dyn Connection>, Mode);

impl Backend for Fated<Box<dyn Backend>> {
    fn place(&self) -> String {
        self.0.place()
    }
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(Fated((self.0.connect()?, Mode::Read), self.1.clone())))
    }
    fn create(&self, fill: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<bool> {
        self.0.create(fill)
    }
}

impl Connection for Fated<Open> {
    fn begin(&mut self, mode: Mode) -> Result<()> {
        self.0.1 = mode;
        self.0.0.begin(mode)
    }
    fn run(
        &mut self,
        sql: &'static str,
        params: &[Param],
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        self.0.0.run(sql, params, each)
    }
    fn commit(&mut self) -> Result<()> {
        match *self.1.lock().unwrap() {
            Fate::FailsBefore if self.0.1 == Mode::Write => failure(),
            Fate::FailsAfter if self.0.1 == Mode::Write => self.0.0.commit().and(failure()),
            _ => self.0.0.commit(),
        }
    }
    fn rollback(&mut self) -> Result<()> {
        self.0.0.rollback()
    }
}

impl World for Fated<Database> {
    fn reserve(&self, fate: Fate, request: &Request) -> Result<Reservation> {
        *self.1.lock().unwrap() = fate;
        self.0.reserve(request)
    }
    fn change(&self, fate: Fate, change: &Change) -> Result<Outcome> {
        *self.1.lock().unwrap() = fate;
        self.0.change(&name("orders"), change)
    }
}

#[derive(Default)]
struct Process {
    held: Held,
    /// A block that was fetched ahead, and whose reply is still on its way.
    in_flight: Option<(Request, Reservation)>,
    last: Option<i64>,
}

fn random_change(rng: &mut Rng, sign: i64, near: i64) -> Change {
    let value = near + rng.i64(-300..300);
    let sizes =
        [BlockSize::Auto, BlockSize::Fixed(Count::ONE), BlockSize::Fixed(Count::nearest(rng.u64(2..200)))];
    let options = Options {
        start: rng.bool().then_some(value),
        step: Some(rng.i64(1..5) * if rng.u8(..8) == 0 { -sign } else { sign }),
        block_size: rng.choice(sizes),
        ..Options::default()
    };
    match rng.u8(..8) {
        0 => Change::Delete,
        1 | 2 => Change::Create(options),
        3 => Change::Advance(Target::To(value)),
        4 => Change::Advance(Target::Past(value)),
        5 => Change::Restart { at: Some(value), allow_reuse: false },
        _ => Change::Alter { options, version: None },
    }
}

/// Returns how many IDs were issued, or the promise that was broken.
fn simulate(world: &impl World, seed: u64) -> Result<usize, String> {
    let (mut rng, orders) = (Rng::with_seed(seed), name("orders"));
    let sign = if rng.bool() { 1 } else { -1 };
    world.change(Fate::Commits, &Change::Create(Options { step: Some(sign), ..Options::default() })).unwrap();
    let mut frontier =
        world.reserve(Fate::Commits, &Request::exactly(orders.clone(), Count::ONE)).unwrap().block.last();
    let mut processes: [Process; HOLDERS] = Default::default();
    let (mut issued, mut now_ms) = (HashSet::new(), 1_000_000u64);
    for step in 0..STEPS {
        now_ms = now_ms.saturating_add_signed(rng.i64(-500..2_000));
        let fate = *rng
            .choice(&[Fate::FailsBefore, Fate::FailsAfter, Fate::Commits, Fate::Commits, Fate::Commits])
            .unwrap();
        let process = &mut processes[rng.usize(..HOLDERS)];
        let count = Count::nearest(rng.u64(1..60));
        let ask = match rng.u8(..16) {
            0 => {
                *process = Process::default();
                continue;
            }
            1 => {
                drop(world.change(fate, &random_change(&mut rng, sign, frontier)));
                continue;
            }
            2 | 3 if process.in_flight.is_none() => {
                let request = process.held.request(&orders, Ask::ONE, now_ms);
                process.in_flight =
                    world.reserve(fate, &request).ok().map(|reservation| (request, reservation));
                continue;
            }
            4..8 => Ask::Exactly(count),
            8..10 => Ask::UpTo(count),
            _ => Ask::ONE,
        };
        let Process { held, in_flight, last } = process;
        let block = held.take(ask, || now_ms).or_else(|| {
            let (request, reservation) = in_flight.take()?;
            held.accept(&request, &reservation, now_ms).ok()?;
            held.take(ask, || now_ms)
        });
        let block = match block.map_or_else(
            || held.refill_and_take(&orders, ask, now_ms, |request| world.reserve(fate, request)),
            Ok,
        ) {
            Ok(block) => block,
            Err(error) if error.code == Code::StoreRewound => return Err(format!("step {step}: {error}")),
            Err(_) => continue,
        };
        if matches!(ask, Ask::Exactly(count) if count.get() != block.count()) {
            return Err(format!("step {step}: {ask:?} got {block:?}"));
        }
        for id in block {
            if !issued.insert(id) {
                return Err(format!("step {step}: {id} was repeated"));
            }
            if last.replace(id).is_some_and(|last| (id - last) * sign <= 0) {
                return Err(format!("step {step}: a holder went back to {id}"));
            }
            frontier = if sign > 0 { frontier.max(id) } else { frontier.min(id) };
        }
    }
    Ok(issued.len())
}

#[test]
fn no_seed_repeats_an_id() {
    let run =
        |seed| simulate(&Memory::default(), seed).unwrap_or_else(|broken| panic!("seed {seed}, {broken}"));
    assert!((0..500).map(run).sum::<usize>() > 500_000);
}

#[test]
fn no_seed_repeats_an_id_on_sqlite() {
    for seed in 0..5 {
        let (home, fate) = (Sandbox::default(), Arc::new(Mutex::default()));
        let database = Database::over(
            Box::new(Fated(backend_at(home.store()).unwrap(), fate.clone())),
            IfMissing::Create,
        )
        .unwrap();
        database.set_rules(&autocreating()).unwrap();
        assert_eq!(simulate(&Fated(database, fate), seed), simulate(&Memory::default(), seed), "seed {seed}");
    }
}

#[test]
fn a_store_that_replies_before_it_commits_is_caught() {
    let results: Vec<_> = (0..20)
        .map(|seed| simulate(&Memory { replies_before_commit: true, ..Memory::default() }, seed))
        .collect();
    assert!(results.iter().all(Result::is_err), "{results:?}");
    assert!(results.iter().any(|result| result.as_ref().is_err_and(|broken| broken.contains("repeated"))));
}

/// Plain sequences have no use for a store's clock.
struct Stopped;

impl seqmark_core::Clock for Stopped {
    fn now_ms(&self) -> u64 {
        0
    }

    fn tick(&self) -> bool {
        false
    }
}
