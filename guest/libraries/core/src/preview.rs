//! Trying a change on a copy, for a form that checks as it is typed.

use crate::{
    Change, Clock, Count, Drawable, Name, Outcome, Position, Purpose, Record, Request, Result, Sequence,
};

/// What a change would do.
#[derive(Clone, Debug, PartialEq)]
pub struct Preview {
    /// The sequence afterwards.
    pub outcome: Outcome,
    /// Its next IDs: fewer than were asked for, if it would run out.
    pub ids: Vec<i64>,
}

/// A clock that stands still.
struct At(u64);

impl Clock for At {
    fn random(&self) -> u64 {
        0
    }

    fn now_ms(&self) -> u64 {
        self.0
    }

    fn tick(&self) -> bool {
        false
    }
}

impl Change {
    /// Applies this to a copy of a sequence, or of nothing. For a create, `sequence` is the deleted one of that
    /// name, if there is one. Only the store knows of an earlier wrap, and has the key to scattered IDs, so its
    /// answer is the one that counts.
    pub fn preview(
        &self,
        sequence: Option<&Sequence>,
        name: &Name,
        ids: usize,
        now_ms: u64,
    ) -> Result<Preview> {
        let is_deleted = matches!(self, Change::Create(_));
        let mut slot = sequence.map(|sequence| Record::like(sequence, is_deleted, now_ms)).transpose()?;
        let mut outcome = self.apply(&mut slot, name, now_ms)?;
        outcome.sequence.activity = sequence.and_then(|sequence| sequence.activity);
        let ids = match (slot, outcome.sequence.next) {
            (_, Some(next)) if outcome.sequence.kind().is_timed() => (next..=i64::MAX).take(ids).collect(),
            (Some(record), Some(_)) => record.draw_examples(ids, now_ms),
            _ => Vec::new(),
        };
        Ok(Preview { outcome, ids })
    }
}

impl Record {
    /// As much of a sequence's record as its users can see.
    fn like(sequence: &Sequence, is_deleted: bool, now_ms: u64) -> Result<Record> {
        let mut record = Record::new(sequence.name.clone(), sequence.definition.clone());
        record.deleted = is_deleted;
        (record.version, record.tidemark) = (sequence.version, sequence.tidemark);
        record.resume_at =
            sequence.next.filter(|next| sequence.left > 0 && record.upcoming() != (*next).into());
        record.rewound = sequence.rewound.map(|tidemark| Position { generation: 0, tidemark });
        record.give_key(|| 0);
        if let Some(today) = record.definition.today(now_ms)? {
            record.cover_days(&record.clone(), today);
            record.sum_up_periods();
        }
        Ok(record)
    }

    /// Its next IDs, were it not paused or rewound.
    fn draw_examples(mut self, count: usize, now_ms: u64) -> Vec<i64> {
        (self.definition.paused, self.rewound) = (false, None);
        self.give_key(|| 0);
        let request =
            Request { purpose: Purpose::Numbers, ..Request::exactly(self.name.clone(), Count::ONE) };
        let Ok(mut drawable) = Drawable::check(&mut self) else { return Vec::new() };
        let draws = (0..count).map_while(|_| drawable.take(&request, &At(now_ms)).ok());
        draws.map(|taken| taken.shape.id(taken.block.first())).collect()
    }
}
