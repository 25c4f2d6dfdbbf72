//! Drawing from a sequence, changing it, and the rules that create one, all as `core` says.

use seqmark_core::{
    Change, Name, Outcome, Record, Request, Reservation, Result, Rules, STORE_REPORTED_NAMES_MAX, refuse,
};

use super::{Touched, Transaction};
use crate::admitted::Barred;
use crate::store::RULES;
use crate::stored::Used;
use crate::world::BoundedClock;
use crate::{Attempt, Records, Session, Setback, World, differences};

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Reserves a block. An error may still have something to commit: the record of a rewind.
    fn reserve(&mut self, request: &Request, actor: &str) -> Attempt<Reservation> {
        let (name, head) = (&request.name, self.head.clone());
        match Barred::find(&head, self.stored(name.key())?) {
            Some(Barred::ByHead) => head.check_serving()?,
            Some(Barred::Stale | Barred::Renumbering) => self.check_not_staged(name)?,
            // The commit requires a seat.
            Some(Barred::Unseated) | None => {}
        }
        let mut slot = self.record(name)?.cloned();
        let is_unknown = slot.is_none();
        let rules =
            if slot.as_ref().and_then(Record::definition).is_some() { None } else { Some(self.rules()?) };
        let clock = BoundedClock::new(&self.store.world, &self.wait_ms);
        let result = seqmark_core::reserve(&mut slot, request, actor, rules.as_ref(), &clock);
        let Some(record) = slot else { return Ok(result?) };
        // A name that autocreate starts again is always recorded. Its caller could make it anyway.
        if is_unknown && record.is_only_reported() && head.state.reported_names >= STORE_REPORTED_NAMES_MAX {
            refuse!(
                StoreRewound,
                "the store does not know {name}, and is at its limit of {STORE_REPORTED_NAMES_MAX} such reports; see `seqmark rewinds`"
            );
        }
        self.put(record, if result.is_ok() { "autocreate" } else { "rewound" }, actor)?;
        Ok(result?)
    }

    /// Creates a sequence that is missing, if a draw would.
    pub fn autocreate(&mut self, name: &Name, actor: &str) -> Attempt<()> {
        let old = self.record(name)?.cloned();
        let mut slot = old.clone();
        Record::autocreate(&mut slot, name, &self.rules()?, self.store.world.now_ms())?;
        let Some(record) = slot.filter(|new| Some(new) != old.as_ref()) else { return Ok(()) };
        self.head.check_serving()?;
        self.put(record, "autocreate", actor)
    }

    /// Makes a change to a sequence. A counter in the user's database is not looked at, and
    /// catches up at the next draw.
    pub fn change(&mut self, name: &Name, change: &Change) -> Attempt<Outcome> {
        let (mut slot, now_ms) = (self.record(name)?.cloned(), self.store.world.now_ms());
        let mut outcome = change.apply(&mut slot, name, now_ms)?;
        if *change == Change::Delete {
            outcome
                .notes
                .extend(self.rules()?.note_on_deleting(&outcome.sequence.name, &outcome.sequence.definition));
        }
        let (record, actor) = (slot.expect("a change leaves a record"), self.store.actor.clone());
        self.put_advanced(record, change.verb(), &actor, change.advance())?;
        self.have_witnessed(name)?;
        outcome.sequence.activity = Some(self.stored(name.key())?.activity(now_ms));
        Ok(outcome)
    }

    /// Counts IDs that were given out, towards a sequence's rate and history.
    pub(crate) fn count(&mut self, name: &Name, used: Used) -> Attempt<()> {
        let now_ms = self.store.world.now_ms();
        let Touched { write, is_dirty } = self.touched(name.key())?;
        if used.ids > 0 && write.stored.record.as_ref().is_some_and(|record| record.check_known().is_ok()) {
            write.count(used, now_ms);
            *is_dirty = true;
        }
        Ok(())
    }

    /// The autocreate rules.
    pub fn rules(&mut self) -> Attempt<Rules> {
        self.setting(RULES)
    }

    pub(crate) fn set_rules(&mut self, rules: &Rules) -> Attempt<Rules> {
        let old = self.rules()?;
        let new = old.replace(rules)?;
        if new != old {
            self.set_setting(RULES, &new)?;
            let [before, after] = [&old, &new].map(differences::of_rules);
            self.audit(&self.store.actor.clone(), "set-autocreate", None, &before, &after);
        }
        // A folder has no store until something is written.
        self.must_commit |= self.head.identity.is_empty();
        Ok(new)
    }
}

/// A race that is lost here is lost again by the commit, and the work is then run again.
impl<R: Records, W: World> Session for Transaction<'_, R, W> {
    fn record(&mut self, name: &Name) -> Result<Option<&Record>> {
        Transaction::record(self, name).map_err(Setback::give_up)
    }

    fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation> {
        Transaction::reserve(self, request, actor).map_err(Setback::give_up)
    }
}
