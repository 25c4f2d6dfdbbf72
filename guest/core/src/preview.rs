//! Trying a change on a copy, for a form that checks as it is typed.

use crate::{Change, Count, Extended, Name, Outcome, Position, Record, Request, Result, Sequence, Target};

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
        self.preview_over(sequence, false, name, ids, now_ms)
    }

    fn preview_over(
        &self,
        sequence: Option<&Sequence>,
        is_deleted: bool,
        name: &Name,
        ids: usize,
        now_ms: u64,
    ) -> Result<Preview> {
        let mut slot = sequence.map(|sequence| {
            let mut record = Record::new(sequence.name.clone(), sequence.definition.clone());
            record.deleted = is_deleted;
            (record.version, record.tidemark) = (sequence.version, sequence.tidemark);
            record.resume_at =
                sequence.next.filter(|next| sequence.left > 0 && record.upcoming() != (*next).into());
            record.rewound = sequence.rewound.map(|tidemark| Position { generation: 0, tidemark });
            record
        });
        let mut outcome = self.apply(&mut slot, name, now_ms)?;
        outcome.sequence.activity = sequence.and_then(|sequence| sequence.activity);
        if let Some(record) = &mut slot {
            record.resume_at =
                outcome.sequence.next.filter(|_| record.definition.layout.is_some()).or(record.resume_at);
        }
        let request = Request::exactly(name.clone(), Count::ONE);
        let draw = || Some(slot.as_mut()?.take(&request).ok()?.block.first());
        Ok(Preview { outcome, ids: std::iter::from_fn(draw).take(ids).collect() })
    }
}

impl Extended<Change> {
    /// [`Change::preview`], with the extras as they would be afterwards. For a create, `sequence` is the
    /// deleted one of that name, if there is one.
    pub fn preview(
        &self,
        sequence: Option<&Extended<Sequence>>,
        name: &Name,
        ids: usize,
        now_ms: u64,
    ) -> Result<Extended<Preview>> {
        let is_new = matches!(self.base, Change::Create(_));
        let preview =
            self.base.preview_over(sequence.map(|sequence| &sequence.base), is_new, name, ids, now_ms)?;
        let mut record = Record::new(name.clone(), preview.outcome.sequence.definition.clone());
        record.extras =
            sequence.filter(|_| !is_new).map(|sequence| sequence.extras.clone()).unwrap_or_default();
        record.set_extras(&self.extras).map(|_| Extended::new(preview, record.extras))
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
