//! Trying a change on a copy, for a form that checks as it is typed.

use crate::{
    Change, Clock, Count, Extended, Name, Outcome, Position, Purpose, Record, Request, Result, Sequence,
    Target,
};

/// What a change would do.
#[derive(Clone, Debug, PartialEq)]
pub struct Preview {
    /// The sequence afterwards.
    pub outcome: Outcome,
    /// Its next IDs: fewer than were asked for, if it would run out.
    pub ids: Vec<i64>,
}

impl Change {
    /// Applies this to a copy of a sequence, or of nothing. Only the store knows of an earlier
    /// wrap or a deleted name, so its answer is the one that counts.
    pub fn preview(
        &self,
        sequence: Option<&Sequence>,
        name: &Name,
        ids: usize,
        now_ms: u64,
    ) -> Result<Preview> {
        let sequence = sequence.cloned().map(Extended::from);
        Ok(Extended::from(self.clone()).preview_over(sequence.as_ref(), false, name, ids, now_ms)?.base)
    }
}

/// A clock that stands still.
struct At(u64);

impl Clock for At {
    fn now_ms(&self) -> u64 {
        self.0
    }

    fn tick(&self) -> bool {
        false
    }
}

impl Extended<Change> {
    /// [`Change::preview`], with the extras as they would be afterwards. For a create, `sequence` is the
    /// deleted one of that name, if there is one. Scattered IDs are only examples, since the key is not known.
    pub fn preview(
        &self,
        sequence: Option<&Extended<Sequence>>,
        name: &Name,
        ids: usize,
        now_ms: u64,
    ) -> Result<Extended<Preview>> {
        self.preview_over(sequence, matches!(self.base, Change::Create(_)), name, ids, now_ms)
    }

    fn preview_over(
        &self,
        sequence: Option<&Extended<Sequence>>,
        is_deleted: bool,
        name: &Name,
        ids: usize,
        now_ms: u64,
    ) -> Result<Extended<Preview>> {
        let mut slot = sequence.map(|sequence| Record::like(sequence, is_deleted, now_ms)).transpose()?;
        let mut outcome = self.apply(&mut slot, name, now_ms)?;
        outcome.base.sequence.activity = sequence.and_then(|sequence| sequence.activity);
        let (request, mut next) = (Request::exactly(name.clone(), Count::ONE), outcome.sequence.next);
        let draw = || {
            let record = slot.as_mut()?;
            record.give_key(|| 0);
            if record.definition.layout.is_some() {
                let id = next?;
                next = id.checked_add(1);
                return Some(id);
            }
            record.take_shaped(&request, Purpose::Numbers, &At(now_ms)).ok()?.ids().next()
        };
        let ids = std::iter::from_fn(draw).take(ids).collect();
        Ok(outcome.map(|outcome| Preview { outcome, ids }))
    }
}

impl Record {
    /// As much of a sequence's record as its users can see.
    fn like(sequence: &Extended<Sequence>, is_deleted: bool, now_ms: u64) -> Result<Record> {
        let mut record = Record::new(sequence.name.clone(), sequence.definition.clone());
        (record.deleted, record.extras) = (is_deleted, sequence.extras.clone());
        (record.version, record.tidemark) = (sequence.version, sequence.tidemark);
        record.resume_at =
            sequence.next.filter(|next| sequence.left > 0 && record.upcoming() != (*next).into());
        record.rewound = sequence.rewound.map(|tidemark| Position { generation: 0, tidemark });
        record.set_extras(&Default::default(), sequence.kind())?;
        record.give_key(|| 0);
        if record.extras.resets() {
            record.cover_days(&record.clone(), now_ms)?;
            record.sum_up_periods();
        }
        Ok(record)
    }
}

impl Sequence {
    /// Where to advance after a rewind: `margin` IDs past all that is known to be reserved, or to
    /// the end of the range. `None` if the sequence is exhausted.
    pub fn past_margin(&self, margin: Count) -> Option<Target> {
        let definition = &self.definition;
        let (next, step) = (i128::from(self.next?), i128::from(definition.step));
        let free = self
            .rewound
            .map(|seen| i128::from(seen) + step)
            .filter(|free| definition.distance(next, *free) > 0);
        // A time-ordered sequence's margin is the clock, which `next` has kept up with.
        let margin = if definition.layout.is_some() { 0 } else { margin.get() };
        let target = free.unwrap_or(next) + step * i128::from(margin);
        target.clamp(definition.min.into(), definition.max.into()).try_into().ok().map(Target::To)
    }
}
