//! Changing a sequence that has a counter, or is given one.

use seqmark_core::{Change, Code, Counter, Error, Name, Options, Outcome, Record, Result};

use super::{CounterPosition, native, set_cell};
use crate::{Attempt, Records, Setback, Store, Transaction, World};

impl<R: Records, W: World> Store<R, W> {
    /// One try at a change to a sequence that has a counter, or is to be given one.
    pub(crate) fn change_counted(&mut self, name: &Name, change: &Change) -> Attempt<Outcome> {
        let may_give_up = matches!(
            change,
            Change::Alter { options: Options { counter: Some(_), .. }, .. } | Change::Delete
        );
        let old = if may_give_up { self.counter_of(name)? } else { None };
        // A counter that is being given up has the last word on how far it got.
        let last_word = match old.as_ref().map_or(Ok(None), |old| self.last_word(name, old)) {
            Err(Setback::Failed(unread)) => Err(unread),
            heard => Ok(heard?),
        };
        let now_ms = self.world.now_ms();
        let mut transaction = self.begin(&[name])?;
        // Tried on a copy first, to learn which counter it has afterwards.
        let mut trial = transaction.record(name)?.cloned();
        change.apply(&mut trial, name, now_ms)?;
        if may_give_up {
            transaction.check_counter(name, old.as_ref())?;
        }
        // One that is undeleted catches up with its counter at its next draw.
        let new = trial.as_ref().and_then(Record::counter).filter(|_| *change != Change::Undelete);
        let is_left = old.as_ref().is_some_and(|old| new.is_none_or(|new| !new.shares_table_with(old)));
        match (&last_word, transaction.record(name)?.cloned()) {
            // A new URL alone is a database that has moved, or a new password.
            (Err(error), _) if new.zip(old.as_ref()).is_none_or(|(new, old)| !is_same_place(new, old)) => {
                check_may_leave_unread(name, change, error)?
            }
            (Ok(Some(next)), Some(mut record)) if is_left => {
                record.leave_native(*next);
                // Only its position moves, so there is nothing to audit.
                transaction.put(record, "", "")?;
            }
            _ => {}
        }
        let mut outcome = if let Some(counter) = new {
            transaction.commit()?;
            self.change_with(name, change, counter, may_give_up.then_some(old.as_ref()))?
        } else {
            let outcome = transaction.change(name, change)?;
            transaction.commit()?;
            outcome
        };
        if let Err(error) = last_word {
            outcome.notes.push(format!(
                "Its old counter could not be read, and others may have taken that further: {error}."
            ));
        }
        Ok(outcome)
    }

    /// Brings a sequence's record up to its cell, if it has one. An edit of nothing does that.
    pub fn catch_up(&mut self, name: &Name) -> Result<()> {
        self.retrying(|store| {
            let cell = store.counter_of(name)?.filter(|counter| !counter.kind.is_native());
            cell.map_or(Ok(()), |cell| store.follow_cell(name, &cell))
        })
    }

    /// The [last word](Self::last_word) of whatever counter a sequence has.
    pub(crate) fn hear_counter(&mut self, name: &Name) -> CounterPosition {
        self.retrying(|store| {
            store.counter_of(name)?.map_or(Ok(None), |counter| store.last_word(name, &counter))
        })
    }

    fn follow_cell(&mut self, name: &Name, cell: &Counter) -> Attempt<()> {
        self.change_with(name, &Change::alter(Options::default()), cell, None).map(drop)
    }

    /// Reads how far a counter has got, before a change that may give it up. A cell's record catches
    /// up at once. A native sequence's first free value is returned, since MariaDB can still give lower
    /// ones from its cache to a record that keeps it.
    fn last_word(&mut self, name: &Name, counter: &Counter) -> Attempt<Option<Option<i64>>> {
        if counter.kind.is_native() {
            Ok(Some(self.world.open_counter(counter)?.describe()?.next))
        } else {
            self.follow_cell(name, counter).map(|()| None)
        }
    }

    /// Makes a change to a sequence that has this counter afterwards. `old` is the one that it must
    /// still have before, where that matters.
    fn change_with(
        &mut self,
        name: &Name,
        change: &Change,
        counter: &Counter,
        old: Option<Option<&Counter>>,
    ) -> Attempt<Outcome> {
        let is_attached = old.is_some() || matches!(change, Change::Create(_));
        let notes = if is_attached { self.world.open_counter(counter)?.inspect()? } else { Vec::new() };
        let mut open = self.world.open_counter(counter)?;
        let mut outcome = if counter.kind.is_native() {
            let (change, next) = native::fit(&mut *open, counter, name, change)?;
            drop(open);
            let mut transaction = self.begin(&[name])?;
            old.map_or(Ok(()), |old| transaction.check_counter(name, old))?;
            let mut outcome = transaction.change(name, &change)?;
            // Otherwise it has just been given the bounds of a counter that it no longer has.
            transaction.check_counter(name, Some(counter))?;
            transaction.commit()?;
            outcome.sequence.next = next;
            outcome.notes.push(
                "Its database decides the next ID: others may draw first, and MariaDB may have lower values cached.".into(),
            );
            outcome
        } else {
            let cell = open.lock_cell()?;
            // Ours first here: a record that an operator has set ahead of its cell is not an error.
            let mut transaction = self.begin(&[name])?;
            old.map_or(Ok(()), |old| transaction.check_counter(name, old))?;
            let (outcome, worked) = transaction.follow_through(name, change, counter, cell)?;
            transaction.commit()?;
            if let Some(worked) = worked {
                set_cell(&mut *open, &worked).and_then(|()| open.commit()).map_err(|error| {
                    error.code.error(format!("the change is recorded, but its row was not updated: {error}"))
                })?;
                // The change stands without this, which only spares its next draw a doubt.
                let _ = self.remember(Some(&worked), &worked, Default::default());
            }
            outcome
        };
        outcome.notes.extend(notes);
        Ok(outcome)
    }
}

impl<R: Records, W: World> Transaction<'_, R, W> {
    fn check_counter(&mut self, name: &Name, expected: Option<&Counter>) -> Attempt<()> {
        if self.record(name)?.and_then(Record::counter) == expected {
            Ok(())
        } else {
            Err(Setback::changed(name))
        }
    }

    /// Applies a change to a record that is brought up to its cell before and after. Also returns that
    /// record, unless the cell has gone back and the change leaves it so.
    fn follow_through(
        &mut self,
        name: &Name,
        change: &Change,
        counter: &Counter,
        cell: Option<i64>,
    ) -> Attempt<(Outcome, Option<Record>)> {
        let mut slot = self.record(name)?.cloned();
        if let Some(record) = slot.as_mut().filter(|record| record.counter() == Some(counter)) {
            // A cell that has gone back must not block the advance that puts it right.
            let _ = record.follow(cell);
        }
        let mut outcome = change.apply(&mut slot, name, self.store.world.now_ms())?;
        let Some(mut record) = slot.filter(|record| record.counter() == Some(counter)) else {
            return Err(Setback::changed(name));
        };
        let followed = if matches!(change, Change::Restart { .. }) { Ok(()) } else { record.follow(cell) };
        match &followed {
            Err(error) if error.code != Code::StoreRewound => return Err(error.clone().into()),
            Err(error) => outcome.notes.push(format!("{error}.")),
            Ok(()) => {}
        }
        outcome.sequence = record.sequence().unwrap_or(outcome.sequence);
        self.put(record.clone(), change.verb(), &self.store.actor.clone())?;
        Ok((outcome, followed.ok().map(|()| record)))
    }
}

fn is_same_place(a: &Counter, b: &Counter) -> bool {
    (&a.schema, &a.table, &a.key) == (&b.schema, &b.table, &b.key)
}

/// Going on from our own last draw would repeat what others have had from the counter since.
pub(crate) fn check_may_leave_unread(name: &Name, change: &Change, cause: &Error) -> Result<()> {
    if matches!(change, Change::Alter { options: Options { allow_reuse: true, .. }, .. }) {
        return Ok(());
    }
    let code = if cause.code == Code::Unavailable { cause.code } else { Code::WouldReissue };
    Err(code.error(format!(
        "the counter of {name} cannot be read, and others may have taken it further: {cause}; if it is gone for \
         good, give it up with `alter --no-counter --allow-reuse`, and advance past what they had"
    )))
}
