//! Sequences whose counter is in the user's own database.
//!
//! That database commits first, and ours then remembers how far it got. So ours is never ahead of
//! a healthy counter, and one that is behind ours has gone back.

mod cell;
mod native;
mod survey;

use std::collections::HashMap;

use parking_lot::Mutex;
use seqmark_core::{Change, Code, Counter, Name, Outcome, Record, Request, Reservation, Result};

use self::cell::Cell;
pub use self::survey::{native_sequences, table_rows};
use crate::wire::{self, Dialect, Wire};
use crate::{Database, Session};

const IDLE_WIRES_MAX: usize = 8;

/// Idle connections, by URL.
#[derive(Default)]
pub(crate) struct Wires(Mutex<HashMap<String, Vec<Box<dyn Wire>>>>);

impl Wires {
    /// Runs `work` in a transaction, which it must commit. A connection that fails is closed,
    /// which rolls back.
    fn transact<T>(
        &self,
        counter: &Counter,
        work: impl FnOnce(&mut Box<dyn Wire>) -> Result<T>,
    ) -> Result<T> {
        let url = counter.secret_url();
        let begin = |mut wire: Box<dyn Wire>| {
            wire.execute(if wire.dialect() == Dialect::Sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" })
                .map(|()| wire)
        };
        let idle = self.0.lock().get_mut(&url).and_then(Vec::pop);
        let mut wire =
            idle.and_then(|idle| begin(idle).ok()).map_or_else(|| begin(wire::connect(&url)?), Ok)?;
        let value = work(&mut wire)?;
        let mut all = self.0.lock();
        let idle = all.entry(url).or_default();
        // A file can be replaced under an open connection, and opening one is cheap.
        if idle.len() < IDLE_WIRES_MAX && wire.dialect() != Dialect::Sqlite {
            idle.push(wire);
        }
        Ok(value)
    }
}

/// A job's view of one such sequence.
struct Outside<'a> {
    record: Record,
    /// For a native sequence, which gives values only when it is asked.
    native: Option<(&'a mut Box<dyn Wire>, &'a Counter)>,
    /// Why the cell cannot be used.
    fault: Result<()>,
    reserved: bool,
}

impl Session for Outside<'_> {
    fn record(&mut self, _: &Name) -> Result<Option<&Record>> {
        Ok(Some(&self.record))
    }

    fn reserve(&mut self, request: &Request, _: &str) -> Result<Reservation> {
        self.fault.clone()?;
        let reservation = match &mut self.native {
            Some((wire, counter)) => native::reserve(wire, counter, &mut self.record, request),
            None => self.record.take_from_cell(request),
        };
        reservation.inspect(|_| self.reserved = true)
    }
}

impl Database {
    fn record_with(&self, name: &Name, counter: &Counter) -> Result<Record> {
        let record = self.read(|tables, _| tables.entry(name.key()))?.map(|entry| entry.record);
        let changed = || Code::Unavailable.error(format!("{name} was changed just now; try again"));
        record.filter(|record| record.counter() == Some(counter)).ok_or_else(changed)
    }

    fn remember(&self, worked: &Record) -> Result<()> {
        self.write(|transaction| {
            let Some(mut record) = transaction.record(worked.name())?.cloned() else { return Ok(()) };
            record.remember(worked);
            transaction.put(record, "", "")
        })
    }

    /// Lets `work` reserve from a counter. Nothing that it gets may be shown unless this succeeds.
    pub(crate) fn reserve_outside<T>(
        &self,
        name: &Name,
        counter: &Counter,
        work: impl FnOnce(&mut dyn Session) -> T,
    ) -> Result<T> {
        let (value, worked) = self.wires.transact(counter, |wire| {
            let cell = (!counter.kind.is_native()).then(|| Cell::lock(wire, counter)).transpose()?;
            // Read under the lock, so that it is from no later than the cell.
            let mut record = self.record_with(name, counter)?;
            let fault = cell.as_ref().map_or(Ok(()), |cell| record.follow(cell.value));
            let mut session = Outside {
                record,
                native: cell.is_none().then_some((&mut *wire, counter)),
                fault,
                reserved: false,
            };
            let value = work(&mut session);
            let worked = session.reserved.then_some(session.record);
            if let (Some(cell), Some(worked)) = (cell, &worked) {
                cell.set(wire, worked.cell()?)?;
            }
            wire.execute("COMMIT").map(|()| (value, worked))
        })?;
        worked.map_or(Ok(()), |worked| self.remember(&worked)).map(|()| value)
    }

    /// Brings a sequence's record up to its cell, if it has one. An edit of nothing does that.
    pub fn catch_up(&self, name: &Name) -> Result<()> {
        let cell = self.counter_of(name)?.filter(|counter| !counter.kind.is_native());
        cell.map_or(Ok(()), |cell| self.follow_cell(name, &cell))
    }

    fn counter_of(&self, name: &Name) -> Result<Option<Counter>> {
        let entry = self.read(|tables, _| tables.entry(name.key()))?;
        Ok(entry.and_then(|entry| entry.record.counter().cloned()))
    }

    fn follow_cell(&self, name: &Name, cell: &Counter) -> Result<()> {
        let nothing = Change::Alter { options: Default::default(), version: None };
        self.change_outside(name, &nothing, cell).map(drop)
    }

    /// Reads how far a counter has got, before a change that may give it up. A cell's record catches
    /// up at once. A native sequence is returned with its first free value, since MariaDB can still
    /// give lower ones from its cache to a record that keeps it.
    pub(crate) fn last_word(&self, name: &Name) -> Result<Option<(Counter, Option<i64>)>> {
        let Some(counter) = self.counter_of(name)? else { return Ok(None) };
        if !counter.kind.is_native() {
            return self.follow_cell(name, &counter).map(|()| None);
        }
        self.wires.transact(&counter, |wire| {
            let next = native::describe(wire, counter.schema.as_deref(), &counter.table)?.next;
            wire.execute("COMMIT").map(|()| Some((counter.clone(), next)))
        })
    }

    /// Makes a change to a sequence that has this counter afterwards.
    pub(crate) fn change_outside(&self, name: &Name, change: &Change, counter: &Counter) -> Result<Outcome> {
        if counter.kind.is_native() {
            return self.wires.transact(counter, |wire| native::change(self, wire, counter, name, change));
        }
        let (outcome, worked) = self.wires.transact(counter, |wire| {
            let cell = Cell::lock(wire, counter)?;
            // Ours first here: a record that an operator has set ahead of its cell is not an error.
            let (outcome, worked, is_sound) = self.write(|transaction| {
                let (outcome, record, is_sound) =
                    follow_through(transaction.record(name)?.cloned(), name, change, counter, cell.value)?;
                transaction.put(record.clone(), change.verb(), &self.actor)?;
                Ok((outcome, record, is_sound))
            })?;
            let written =
                if is_sound { worked.cell().and_then(|value| cell.set(wire, value)) } else { Ok(()) };
            let advise = |error: seqmark_core::Error| {
                error.code.error(format!("the change is recorded, but its row was not updated: {error}"))
            };
            written.and_then(|()| wire.execute("COMMIT")).map_err(advise)?;
            Ok((outcome, is_sound.then_some(worked)))
        })?;
        worked.map_or(Ok(()), |worked| self.remember(&worked)).map(|()| outcome)
    }
}

/// Applies a change to a record that is brought up to its cell before and after. Also returns
/// whether the two agree, which they do not if the cell has gone back and the change leaves it so.
fn follow_through(
    mut slot: Option<Record>,
    name: &Name,
    change: &Change,
    counter: &Counter,
    cell: Option<i64>,
) -> Result<(Outcome, Record, bool)> {
    if let Some(record) = slot.as_mut().filter(|record| record.counter() == Some(counter)) {
        // A cell that has gone back must not block the advance that puts it right.
        let _ = record.follow(cell);
    }
    let mut outcome = change.apply(&mut slot, name, crate::now_ms())?;
    let moved_on = || Code::Unavailable.error(format!("{name} was changed just now; try again"));
    let mut record = slot.filter(|record| record.counter() == Some(counter)).ok_or_else(moved_on)?;
    let followed = if matches!(change, Change::Restart { .. }) { Ok(()) } else { record.follow(cell) };
    match &followed {
        Err(error) if error.code != Code::StoreRewound => return Err(error.clone()),
        Err(error) => outcome.notes.push(format!("{error}.")),
        Ok(()) => {}
    }
    outcome.sequence = record.sequence().unwrap_or(outcome.sequence);
    Ok((outcome, record, followed.is_ok()))
}
