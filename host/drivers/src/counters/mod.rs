//! Counters in the users' own databases, as statements.

mod cell;
mod columns;
mod native;
mod supplied;
mod survey;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use seqmark_core::{Code, Counter, Feed, Result};
use seqmark_records::{NativeSequence, OpenColumn, OpenCounter, OpenSupply};

use self::cell::Cell;
use self::supplied::Supplied;
pub use self::survey::{Survey, survey_auto_increments, survey_native_sequences, table_rows};
use crate::connectors::{self, Dialect, Driver};
use crate::slots::{CONNECTIONS_MAX, Slot, Slots};

type Pool = Arc<Slots<Box<dyn Driver>>>;

/// Connections to the users' databases, by URL.
#[derive(Default)]
pub(crate) struct CounterPools(Mutex<HashMap<String, Pool>>);

impl CounterPools {
    /// A connection that has just run `first`.
    fn take(&self, url: String, first: fn(Dialect) -> &'static str) -> Result<Slot<Box<dyn Driver>>> {
        let begin = |mut driver: Box<dyn Driver>| driver.execute(first(driver.dialect())).map(|()| driver);
        let pool = self.0.lock().entry(url.clone()).or_insert_with(|| Slots::new(CONNECTIONS_MAX)).clone();
        let mut slot = pool.take()?;
        let idle = slot.take().and_then(|idle| begin(idle).ok());
        *slot = Some(idle.map_or_else(|| begin(connectors::connect_to_counter(&url)?), Ok)?);
        Ok(slot)
    }

    pub fn open(&self, counter: &Counter) -> Result<Box<dyn OpenCounter>> {
        let slot = self.take(counter.secret_url(), Dialect::begin_write)?;
        Ok(Box::new(Open { slot, counter: counter.clone(), cell: None, has_ended: false }))
    }

    pub fn open_supply(&self, feed: &Feed) -> Result<Box<dyn OpenSupply>> {
        let slot = self.take(feed.secret_url(), |_| "SELECT 1")?;
        Ok(Box::new(Supplied { slot, feed: feed.clone(), sequence: Default::default() }))
    }

    pub fn open_column(&self, feed: &Feed) -> Result<Box<dyn OpenColumn>> {
        Ok(Box::new(crate::columns::Reached {
            slot: self.take(feed.secret_url(), |_| "SELECT 1")?,
            feed: feed.clone(),
        }))
    }
}

struct Open {
    slot: Slot<Box<dyn Driver>>,
    counter: Counter,
    cell: Option<Cell>,
    has_ended: bool,
}

impl Drop for Open {
    fn drop(&mut self) {
        // A file can be replaced under an open connection, and opening one is cheap.
        self.slot.take_if(|driver| {
            driver.dialect() == Dialect::Sqlite || (!self.has_ended && driver.execute("ROLLBACK").is_err())
        });
    }
}

impl Open {
    fn with<T>(&mut self, work: impl FnOnce(&mut Box<dyn Driver>, &Counter) -> Result<T>) -> Result<T> {
        let driver = self.slot.as_mut().expect("it is open until it is dropped");
        work(driver, &self.counter).map_err(|error| match error.code {
            Code::Conflict => Code::Unavailable.error(error.message),
            _ => error,
        })
    }

    fn end(&mut self) -> Result<()> {
        self.with(|driver, counter| match counter.kind.is_native() {
            true => native::commit_durably(driver, counter),
            false => driver.commit("", &mut |_| Ok(())),
        })?;
        self.has_ended = true;
        Ok(())
    }

    fn end_with_risks(&mut self) -> Result<Vec<String>> {
        let risks = self.with(|driver, counter| {
            connectors::risks(driver, counter.schema.as_deref(), &[&counter.table])
        })?;
        let mut sentences: Vec<_> = risks
            .iter()
            .map(|risk| format!("In the database of the counter {}, {risk}.", self.counter))
            .collect();
        self.end()?;
        sentences
            .extend(connectors::exposure(self.counter.url()).map(|exposure| format!("Warning: {exposure}.")));
        Ok(sentences)
    }
}

impl OpenCounter for Open {
    fn lock_cell(&mut self) -> Result<Option<i64>> {
        let cell = self.with(Cell::lock)?;
        Ok(self.cell.insert(cell).value)
    }

    fn set_cell(&mut self, value: i64) -> Result<()> {
        let cell = self.cell.take().ok_or_else(|| Code::Other.error("the cell is not locked"))?;
        self.with(|driver, _| cell.set(driver, value))
    }

    fn describe(&mut self) -> Result<NativeSequence> {
        self.with(|driver, counter| native::describe(driver, counter.schema.as_deref(), &counter.table))
    }

    fn next_values(&mut self, count: u64) -> Result<Vec<i64>> {
        self.with(|driver, counter| native::next_values(driver, counter, count))
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        self.end()
    }

    fn risks(mut self: Box<Self>) -> Result<Vec<String>> {
        self.end_with_risks()
    }

    fn inspect(mut self: Box<Self>) -> Result<Vec<String>> {
        if !self.counter.kind.is_native() {
            self.with(|driver, counter| Cell::lock(driver, counter)?.check_grants(driver))?;
            return self.end_with_risks();
        }
        self.with(native::check_grants)?;
        Ok([self.end_with_risks()?, self.with(native::check_columns)?].concat())
    }
}
