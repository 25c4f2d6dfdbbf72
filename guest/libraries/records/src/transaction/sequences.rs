//! Drawing from a sequence and changing it, by the rules of `core`.

use super::{Touched, Transaction};
use crate::draw::Used;
use crate::world::BoundedClock;
use crate::{Records, Session, World};
use seqmark_core::{
    Change, Code, Extended, Name, Outcome, Purpose, Record, Request, Reservation, Result,
    STORE_REPORTED_NAMES_MAX, Shaped, report_rewind, reserve_or_create,
};

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Reserves a block. An error may still have something to commit: the record of a rewind.
    pub fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation> {
        Ok(self.reserve_for(request, Purpose::Block, actor)?.base)
    }

    /// Like [`reserve`](Self::reserve), for a holder that can scatter IDs and write numbers.
    pub(crate) fn reserve_for(&mut self, request: &Request, purpose: Purpose, actor: &str) -> Result<Shaped> {
        self.head.check_serving()?;
        self.check_may_number(&request.name)?;
        let mut slot = self.record(&request.name)?.cloned();
        let is_live = slot.as_ref().and_then(Record::definition).is_some();
        let options = if is_live { None } else { self.extended_rules()?.options_for(&request.name) };
        if slot.as_ref().and_then(Record::counter).is_none() {
            let is_unknown = slot.is_none();
            report_rewind(&mut slot, request, actor)?;
            // A name that autocreate would start again is always recorded. Its caller could make it anyway.
            if is_unknown
                && slot.is_some()
                && self.head.state.reported_names >= STORE_REPORTED_NAMES_MAX
                && options.is_none()
            {
                return Err(Code::StoreRewound.error(format!(
                    "the store does not know {}, and is at its limit of {STORE_REPORTED_NAMES_MAX} such reports; see `seqmark rewinds`",
                    request.name
                )));
            }
        }
        let clock = BoundedClock::new(&self.store.world, &self.wait_ms);
        let result = reserve_or_create(&mut slot, request, purpose, &clock, || Ok(options));
        if let Some(record) = slot {
            self.put(record, if result.is_ok() { "autocreate" } else { "rewound" }, actor)?;
        }
        result
    }

    /// Creates a sequence that is missing, if a draw would.
    pub fn autocreate(&mut self, name: &Name, actor: &str) -> Result<()> {
        let mut slot = self.record(name)?.cloned();
        if slot.as_ref().and_then(Record::definition).is_none()
            && let Some(options) = self.extended_rules()?.options_for(name)
        {
            self.head.check_serving()?;
            Record::autocreate(&mut slot, name, options, self.store.world.now_ms())?;
        }
        slot.map_or(Ok(()), |record| self.put(record, "autocreate", actor))
    }

    /// Makes a change to a sequence. A counter in the user's database is not looked at, and
    /// catches up at the next draw.
    pub fn change(&mut self, name: &Name, change: &Change, actor: &str) -> Result<Outcome> {
        Ok(self.change_extended(name, &change.clone().into(), actor)?.base)
    }

    /// Like [`change`](Self::change), with any setting.
    pub fn change_extended(
        &mut self,
        name: &Name,
        change: &Extended<Change>,
        actor: &str,
    ) -> Result<Extended<Outcome>> {
        let (mut slot, now_ms) = (self.record(name)?.cloned(), self.store.world.now_ms());
        let mut outcome = change.apply(&mut slot, name, now_ms)?;
        if let Some(record) = slot {
            if change.base == Change::Delete {
                outcome.base.notes.extend(self.extended_rules()?.note_on_deleting(&record));
            }
            self.put(record, change.verb(), actor)?;
        }
        let meter = self.stored(name.key())?.meter.as_ref();
        outcome.base.sequence.activity =
            Some(meter.map(|meter| meter.activity(now_ms.cast_signed())).unwrap_or_default());
        Ok(outcome)
    }

    /// Counts IDs that were given out, towards a sequence's rate and history.
    pub fn count(&mut self, name: &Name, ids: u64) -> Result<()> {
        self.count_used(name, Used { ids, ..Used::default() })
    }

    pub(crate) fn count_used(&mut self, name: &Name, used: Used) -> Result<()> {
        let now_ms = self.store.world.now_ms();
        let Touched { write, is_dirty } = self.touched(name.key())?;
        if used.ids > 0 && write.stored.record.as_ref().is_some_and(|record| record.check_needs().is_ok()) {
            write.usage.extend(write.stored.count(used, now_ms));
            *is_dirty = true;
        }
        Ok(())
    }
}

impl<R: Records, W: World> Session for Transaction<'_, R, W> {
    fn record(&mut self, name: &Name) -> Result<Option<&Record>> {
        Transaction::record(self, name)
    }

    fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation> {
        Transaction::reserve(self, request, actor)
    }

    fn reserve_for(&mut self, request: &Request, purpose: Purpose, actor: &str) -> Result<Shaped> {
        Transaction::reserve_for(self, request, purpose, actor)
    }
}
