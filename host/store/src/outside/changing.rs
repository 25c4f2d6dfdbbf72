//! Changing a sequence that has a counter, had one, or is given one.

use std::ops::ControlFlow;

use seqmark_core::{Change, Code, Counter, Error, Name, Options, Outcome, Record, Result};

use super::cell::Cell;
use super::{changed_just_now, native};
use crate::Database;

impl Database {
    pub(crate) fn change_anywhere(&self, name: &Name, change: &Change) -> Result<Outcome> {
        let may_give_up = matches!(
            change,
            Change::Alter { options: Options { counter: Some(_), .. }, .. } | Change::Delete
        );
        let old = if may_give_up { self.counter_of(name)? } else { None };
        // A counter that is being given up has the last word on how far it got.
        let last_word = old.as_ref().map_or(Ok(None), |old| self.last_word(name, old));
        let inside = self.write(|transaction| {
            let mut trial = transaction.record(name)?.cloned();
            change.apply(&mut trial, name, crate::now_ms())?;
            if may_give_up && transaction.counter(name)? != old {
                return Err(changed_just_now(name));
            }
            let new = trial.as_ref().and_then(Record::counter);
            let is_left = old.as_ref().is_some_and(|old| new.is_none_or(|new| !new.shares_table_with(old)));
            match (&last_word, transaction.record(name)?.cloned()) {
                // A new URL alone is a database that has moved, or a new password.
                (Err(error), _)
                    if new.zip(old.as_ref()).is_none_or(|(new, old)| !is_same_place(new, old)) =>
                {
                    check_may_leave_unread(name, change, error)?
                }
                (Ok(Some(next)), Some(mut record)) if is_left => {
                    record.leave_native(*next);
                    transaction.put(record, "", "")?;
                }
                _ => {}
            }
            match new {
                Some(new) => Ok(ControlFlow::Continue(new.clone())),
                None => transaction.change(name, change, &self.actor).map(ControlFlow::Break),
            }
        })?;
        let mut outcome = match inside {
            ControlFlow::Break(outcome) => outcome,
            ControlFlow::Continue(counter) => self.change_outside(name, change, &counter)?,
        };
        outcome.notes.extend(last_word.err().map(|error| {
            format!("Its old counter could not be read, and others may have taken that further: {error}.")
        }));
        Ok(outcome)
    }

    /// Brings a sequence's record up to its cell, if it has one. An edit of nothing does that.
    pub fn catch_up(&self, name: &Name) -> Result<()> {
        let cell = self.counter_of(name)?.filter(|counter| !counter.kind.is_native());
        cell.map_or(Ok(()), |cell| self.follow_cell(name, &cell))
    }

    fn follow_cell(&self, name: &Name, cell: &Counter) -> Result<()> {
        let nothing = Change::Alter { options: Default::default(), version: None };
        self.change_outside(name, &nothing, cell).map(drop)
    }

    /// Reads how far a counter has got, before a change that may give it up. A cell's record catches
    /// up at once. A native sequence's first free value is returned, since MariaDB can still give lower
    /// ones from its cache to a record that keeps it.
    fn last_word(&self, name: &Name, counter: &Counter) -> Result<Option<Option<i64>>> {
        if !counter.kind.is_native() {
            return self.follow_cell(name, counter).map(|()| None);
        }
        self.wires.transact(counter, |wire| {
            let next = native::describe(wire, counter.schema.as_deref(), &counter.table)?.next;
            wire.execute("COMMIT").map(|()| Some(next))
        })
    }

    /// Makes a change to a sequence that has this counter afterwards.
    fn change_outside(&self, name: &Name, change: &Change, counter: &Counter) -> Result<Outcome> {
        let is_attached = matches!(
            change,
            Change::Create(_) | Change::Alter { options: Options { counter: Some(_), .. }, .. }
        );
        let mut notes = Vec::new();
        if is_attached {
            notes = self.wires.transact(counter, |wire| {
                if counter.kind.is_native() {
                    native::check_grants(wire, counter)?;
                } else {
                    Cell::lock(wire, counter)?.check_grants(wire)?;
                }
                let mut notes = super::risks(wire, counter)?;
                if counter.kind.is_native() {
                    notes.extend(native::columns_ahead(wire, counter)?);
                }
                Ok(notes)
            })?;
        }
        let mut outcome = if counter.kind.is_native() {
            self.wires.transact(counter, |wire| native::change(self, wire, counter, name, change))?
        } else {
            self.change_with_cell(name, change, counter)?
        };
        outcome.notes.extend(notes);
        Ok(outcome)
    }

    fn change_with_cell(&self, name: &Name, change: &Change, counter: &Counter) -> Result<Outcome> {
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
            let advise = |error: Error| {
                error.code.error(format!("the change is recorded, but its row was not updated: {error}"))
            };
            written.and_then(|()| wire.execute("COMMIT")).map_err(advise)?;
            Ok((outcome, is_sound.then_some(worked)))
        })?;
        worked.map_or(Ok(true), |worked| self.remember(&worked)).map(|_| outcome)
    }
}

fn is_same_place(a: &Counter, b: &Counter) -> bool {
    (&a.schema, &a.table, &a.key) == (&b.schema, &b.table, &b.key)
}

/// Going on from our own last draw would repeat what others have had from the counter since.
fn check_may_leave_unread(name: &Name, change: &Change, cause: &Error) -> Result<()> {
    if matches!(change, Change::Alter { options: Options { allow_reuse: true, .. }, .. }) {
        return Ok(());
    }
    let code = if cause.code == Code::Unavailable { cause.code } else { Code::WouldReissue };
    Err(code.error(format!(
        "the counter of {name} cannot be read, and others may have taken it further: {cause}; if it is gone for \
         good, give it up with `alter --no-counter --allow-reuse`, and advance past what they had"
    )))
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
    let mut record =
        slot.filter(|record| record.counter() == Some(counter)).ok_or_else(|| changed_just_now(name))?;
    let followed = if matches!(change, Change::Restart { .. }) { Ok(()) } else { record.follow(cell) };
    match &followed {
        Err(error) if error.code != Code::StoreRewound => return Err(error.clone()),
        Err(error) => outcome.notes.push(format!("{error}.")),
        Ok(()) => {}
    }
    outcome.sequence = record.sequence().unwrap_or(outcome.sequence);
    Ok((outcome, record, followed.is_ok()))
}
