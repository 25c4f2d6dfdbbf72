//! What a store needs beside its backend.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use seqmark_core::{Clock, Code, Counter, Feed, Options, Result};

use crate::{Access, OpenColumn, OpenSupply, WithEntries, Witness};

/// The clock, random numbers, the witness, and the users' own databases.
pub trait World {
    /// Milliseconds since 1970. It may jump or go back.
    fn now_ms(&self) -> u64;

    /// Milliseconds on a clock that never jumps or runs fast. It must count each pause, and need count no more.
    fn steady_ms(&self) -> u64;

    /// Waits.
    fn pause(&self, time: Duration);

    /// A number that no other process will come up with.
    fn random(&self) -> u64;

    /// This process's use of its machine's witness, if it keeps one.
    fn witness(&self) -> Option<Arc<Witness>> {
        None
    }

    /// Runs work on that witness's entries.
    fn with_witness(&self, _: Access, _: WithEntries) -> Result<()> {
        Err(Code::Other.error("this host keeps no witness"))
    }

    /// Whether a place is a file's path, and there is no such file.
    fn is_gone(&self, _place: &str) -> bool {
        false
    }

    /// Tells the operator of a danger that stops nothing.
    fn warn(&self, _warning: &str) {}

    /// Begins a transaction in a counter's database.
    fn open_counter(&self, counter: &Counter) -> Result<Box<dyn OpenCounter>> {
        Err(Code::Other.error(format!("the counter {counter} is in a database that this store cannot use")))
    }

    /// Connects to the database of a column that a sequence feeds.
    fn open_column(&self, _: &Feed) -> Result<Box<dyn OpenColumn>> {
        Err(Code::Other.error("this store cannot use other databases"))
    }

    /// Connects to the database of a column that a sequence supplies.
    fn open_supply(&self, _: &Feed) -> Result<Box<dyn OpenSupply>> {
        Err(Code::Other.error("this store cannot use other databases"))
    }
}

/// A time by both clocks, since one can go back and the other can stand still while its machine sleeps.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moment {
    wall_ms: u64,
    steady_ms: u64,
}

impl Moment {
    pub fn now(world: &impl World) -> Moment {
        Moment { wall_ms: world.now_ms(), steady_ms: world.steady_ms() }
    }

    /// The longer of what the two say.
    pub fn elapsed_ms(self, world: &impl World) -> u64 {
        world.now_ms().abs_diff(self.wall_ms).max(world.steady_ms().abs_diff(self.steady_ms))
    }
}

/// A native sequence as its database describes it.
#[derive(Clone, Debug, Default)]
pub struct NativeSequence {
    /// Its start, step, bounds and cycle.
    pub options: Options,
    /// The first value that no session has taken or cached. `None` if there are no more.
    pub next: Option<i64>,
}

/// A transaction on one counter. Dropping it rolls back.
pub trait OpenCounter {
    /// Locks a cell until the transaction ends, and reads it. `None` if it is NULL, or has no row.
    fn lock_cell(&mut self) -> Result<Option<i64>>;

    /// Writes a cell that is locked.
    fn set_cell(&mut self, value: i64) -> Result<()>;

    /// Describes a native sequence.
    fn describe(&mut self) -> Result<NativeSequence>;

    /// Takes values from a native sequence. Other people's may come between them.
    fn next_values(&mut self, count: u64) -> Result<Vec<i64>>;

    /// Returns once all that was written or taken is durable.
    fn commit(self: Box<Self>) -> Result<()>;

    /// Sentences on how its database can lose commits.
    fn risks(self: Box<Self>) -> Result<Vec<String>>;

    /// Fails unless its user may draw. Gives its risks, and sentences on columns that are ahead of it.
    fn inspect(self: Box<Self>) -> Result<Vec<String>>;
}

/// Waiting for the clock keeps a record held, and on SQLite the whole store.
pub(crate) const WAIT_MS_MAX: u32 = 50;

/// A clock that waits only so long in all.
pub(crate) struct BoundedClock<'a, W> {
    world: &'a W,
    left_ms: &'a Cell<u32>,
    /// It was asked to wait longer.
    pub gave_up: Cell<bool>,
}

impl<'a, W> BoundedClock<'a, W> {
    pub fn new(world: &'a W, left_ms: &'a Cell<u32>) -> Self {
        BoundedClock { world, left_ms, gave_up: Cell::new(false) }
    }
}

impl<W: World> Clock for BoundedClock<'_, W> {
    fn random(&self) -> u64 {
        self.world.random()
    }

    fn now_ms(&self) -> u64 {
        self.world.now_ms()
    }

    fn tick(&self) -> bool {
        match self.left_ms.get().checked_sub(1) {
            Some(left_ms) => {
                self.left_ms.set(left_ms);
                self.world.pause(Duration::from_millis(1));
            }
            None => self.gave_up.set(true),
        }
        !self.gave_up.get()
    }
}
