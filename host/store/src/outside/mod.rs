//! Sequences whose counter is in the user's own database.
//!
//! For a draw that database commits first, and ours then remembers how far it got. So ours is never
//! ahead of a healthy counter, and one that is behind ours has gone back. Ours has the last word: if
//! the sequence was changed in between, the block is thrown away, since the change did not know of it.

mod cell;
mod changing;
mod columns;
mod native;
mod survey;
mod workers;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use seqmark_core::{Code, Counter, Error, Name, Record, Request, Reservation, Result, report_rewind};

use self::cell::Cell;
pub use self::survey::{Survey, native_sequences, survey_native_sequences, table_rows};
pub(crate) use self::workers::Workers;
use crate::slots::Slots;
use crate::wire::{self, Dialect, Wire};
use crate::{Database, Session};

type WireSlots = Arc<Slots<Box<dyn Wire>>>;

/// Connections to counters' databases, by URL.
#[derive(Default)]
pub(crate) struct Wires(Mutex<HashMap<String, WireSlots>>);

impl Wires {
    /// Runs `work` in a transaction, which it must end. A connection that fails is closed, which
    /// rolls back.
    fn transact<T>(
        &self,
        counter: &Counter,
        work: impl FnOnce(&mut Box<dyn Wire>) -> Result<T>,
    ) -> Result<T> {
        let url = counter.secret_url();
        let begin = |mut wire: Box<dyn Wire>| wire.execute(wire.dialect().begin_write()).map(|()| wire);
        let slots = self.0.lock().entry(url.clone()).or_default().clone();
        slots.with(|slot| {
            let idle = slot.take().and_then(|idle| begin(idle).ok());
            let mut wire = idle.map_or_else(|| begin(wire::connect_to_counter(&url)?), Ok)?;
            let value = work(&mut wire)?;
            // A file can be replaced under an open connection, and opening one is cheap.
            *slot = Some(wire).filter(|wire| wire.dialect() != Dialect::Sqlite);
            Ok(value)
        })
    }
}

pub(crate) fn changed_just_now(name: &Name) -> Error {
    Code::Unavailable.error(format!("{name} was changed just now; try again"))
}

/// A job's view of one such sequence.
struct Outside<'a> {
    record: Record,
    /// For a native sequence, which gives values only when it is asked.
    native: Option<(&'a mut Box<dyn Wire>, &'a Counter)>,
    /// Why the counter cannot be used.
    fault: Result<()>,
    reserved: bool,
    /// A request that showed the cell and the store both to have gone back, and who sent it.
    report: Option<(Request, String)>,
}

impl Session for Outside<'_> {
    fn record(&mut self, _: &Name) -> Result<Option<&Record>> {
        Ok(Some(&self.record))
    }

    fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation> {
        self.fault.clone()?;
        let reservation = match &mut self.native {
            Some((wire, counter)) => native::reserve(wire, counter, &mut self.record, request),
            None => self.record.take_from_cell(request).inspect_err(|error| {
                if error.code == Code::StoreRewound {
                    self.report = Some((request.clone(), actor.into()));
                }
            }),
        };
        reservation.inspect(|_| self.reserved = true)
    }
}

impl Database {
    /// A name's record, deleted or not.
    pub fn record_of(&self, name: &Name) -> Result<Option<Record>> {
        Ok(self.read(|tables, _| tables.entry(name.key()))?.map(|entry| entry.record))
    }

    fn counter_of(&self, name: &Name) -> Result<Option<Counter>> {
        Ok(self.record_of(name)?.and_then(|record| record.counter().cloned()))
    }

    /// Notes how far a copy of a record got, unless the sequence has been changed since it was made.
    fn remember(&self, worked: &Record) -> Result<bool> {
        self.write(|transaction| {
            let is_same = |record: &&Record| {
                record.version() == worked.version() && record.counter() == worked.counter()
            };
            let Some(mut record) = transaction.record(worked.name())?.filter(is_same).cloned() else {
                return Ok(false);
            };
            record.remember(worked);
            transaction.put(record, "", "").map(|()| true)
        })
    }

    /// Lets `work` reserve from a counter. Nothing that it gets may be shown unless this gives it
    /// back. `None` means that a change got in first, and the draw can be tried again.
    pub(crate) fn reserve_outside<T>(
        &self,
        name: &Name,
        counter: &Counter,
        work: impl FnOnce(&mut dyn Session) -> T,
    ) -> Result<Option<T>> {
        let committed = self.wires.transact(counter, |wire| {
            let cell = (!counter.kind.is_native()).then(|| Cell::lock(wire, counter)).transpose()?;
            // Read under the lock, so that it is from no later than the cell.
            let Some(mut record) = self.record_of(name)?.filter(|record| record.counter() == Some(counter))
            else {
                return wire.execute("ROLLBACK").map(|()| None);
            };
            let fault = cell.as_ref().map_or(Ok(()), |cell| record.follow(cell.value));
            let mut session = Outside {
                record,
                native: cell.is_none().then_some((&mut *wire, counter)),
                fault,
                reserved: false,
                report: None,
            };
            let value = work(&mut session);
            let (worked, report) = (session.reserved.then_some(session.record), session.report);
            match (cell, &worked) {
                (_, None) => wire.execute("ROLLBACK")?,
                (Some(cell), Some(worked)) => {
                    cell.set(wire, worked.cell()?).and_then(|()| wire.execute("COMMIT"))?
                }
                // Where that cannot be done, the operator has been warned.
                (None, Some(_)) => drop(native::commit_durably(wire, counter)?),
            }
            Ok(Some((value, worked, report)))
        })?;
        let Some((value, worked, report)) = committed else { return Ok(None) };
        if let Some((request, actor)) = report {
            self.write(|transaction| {
                let mut slot = transaction.record(name)?.cloned();
                report_rewind(&mut slot, &request, &actor)?;
                slot.map_or(Ok(()), |record| transaction.put(record, "rewound", &actor))
            })?;
        }
        Ok(worked.map_or(Ok(true), |worked| self.remember(&worked))?.then_some(value))
    }

    /// Sentences on the ways in which a sequence's counter is set up to lose commits.
    pub fn counter_warnings(&self, name: &Name) -> Result<Vec<String>> {
        let counter = self.counter_of(name)?;
        counter.map_or(Ok(Vec::new()), |counter| self.wires.transact(&counter, |wire| risks(wire, &counter)))
    }
}

/// Sentences on how a counter can lose commits. It ends the transaction.
fn risks(wire: &mut Box<dyn Wire>, counter: &Counter) -> Result<Vec<String>> {
    let mut risks = wire::risks(wire, counter.schema.as_deref(), &[&counter.table])?;
    if counter.kind.is_native() {
        risks.extend(native::commit_durably(wire, counter)?);
    } else {
        wire.execute("COMMIT")?;
    }
    let sentence = |risk| format!("The counter {counter} may lose commits, and so repeat IDs: {risk}.");
    let exposure = wire::exposure(counter.url()).map(|exposure| format!("Warning: {exposure}."));
    Ok(risks.into_iter().map(sentence).chain(exposure).collect())
}
