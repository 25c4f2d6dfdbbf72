//! What a store keeps for one name, and the ways in which its position moves forward.

use crate::numbering::Numbering;
use crate::rewind::Report;
use crate::supply::Supplies;
use crate::{Definition, Name, Position, Result, Sequence};

/// All that a store keeps for one name. Only this crate changes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub(crate) name: Name,
    pub(crate) definition: Definition,
    /// Rises with every change but a reservation.
    pub(crate) version: u64,
    pub(crate) generation: u64,
    pub(crate) tidemark: Option<i64>,
    /// The next ID, where an operator has set it. A later change of step or start cannot undercut it.
    pub(crate) resume_at: Option<i64>,
    /// The IDs past the tidemark were issued in an earlier cycle.
    pub(crate) wrapped: bool,
    /// Only the position is still wanted.
    pub(crate) deleted: bool,
    /// The furthest generation and ID that holders have shown, while the store is behind them.
    pub(crate) rewound: Option<Position>,
    /// Who has shown such a position.
    pub(crate) reporters: Vec<Report>,
    pub(crate) numbering: Option<Box<Numbering>>,
    /// The lowest and the highest ID of the blocks that were larger than their holders needed at once.
    pub(crate) lent: Option<[i64; 2]>,
    pub(crate) supplies: Option<Box<Supplies>>,
}

impl Record {
    pub(crate) fn new(name: Name, definition: Definition) -> Record {
        Record {
            name,
            definition,
            version: 1,
            generation: 0,
            tidemark: None,
            resume_at: None,
            wrapped: false,
            deleted: false,
            rewound: None,
            reporters: Vec::new(),
            numbering: None,
            lent: None,
            supplies: None,
        }
    }

    /// The name, as first spelled.
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Rises with every change but a reservation. Blocks from an older version are out of date.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The definition, unless the sequence is deleted.
    pub fn definition(&self) -> Option<&Definition> {
        (!self.deleted).then_some(&self.definition)
    }

    /// Refuses a record that has a setting of a newer release.
    pub fn check_known(&self) -> Result<()> {
        self.definition.check_known(&self.name)
    }

    /// This record without the passwords of its counter and of the columns that it feeds.
    pub fn without_passwords(self) -> Record {
        Record { definition: self.definition.without_passwords(), ..self }
    }

    /// The sequence as users see it, unless it is deleted. One that resets is in the period in which it last moved.
    pub fn sequence(&self) -> Option<Sequence> {
        (!self.deleted).then(|| self.view_in_period(self.numbering().last_ms))
    }

    /// The same as it stands at a time: in that period, or as far on as the clock has taken it.
    pub fn sequence_at(&self, now_ms: u64) -> Option<Sequence> {
        (!self.deleted).then(|| self.view_at(now_ms))
    }

    /// The sequence as it last stood, if it is deleted. A report of a rewind alone is no sequence.
    pub fn deleted(&self) -> Option<Sequence> {
        (self.deleted && !self.is_only_reported()).then(|| self.view_in_period(self.numbering().last_ms))
    }

    pub(crate) fn view_at(&self, now_ms: u64) -> Sequence {
        self.view_in_period(now_ms).at(now_ms)
    }

    fn view_in_period(&self, at_ms: u64) -> Sequence {
        if self.definition.kind.resets() {
            let mut entered = self.clone();
            if entered.enter(at_ms).is_ok() {
                return entered.view_as_it_is();
            }
        }
        self.view_as_it_is()
    }

    fn view_as_it_is(&self) -> Sequence {
        let left = self.left();
        let wraps_to = self.definition.kind.cycles().then(|| self.definition.beginning());
        Sequence {
            name: self.name.clone(),
            definition: self.definition.clone().without_passwords(),
            version: self.version,
            tidemark: self.tidemark,
            next: if left > 0 { self.upcoming().try_into().ok() } else { wraps_to },
            left: left.try_into().unwrap_or(u64::MAX),
            rewound: self.rewound.map(|seen| seen.tidemark),
            lent: self.lent,
            activity: None,
        }
    }

    /// The next value of the progression, which may lie past the end of the range.
    pub(crate) fn upcoming(&self) -> i128 {
        match (self.resume_at, self.tidemark) {
            (Some(next), _) => next.into(),
            (None, Some(tidemark)) => i128::from(tidemark) + i128::from(self.definition.step),
            (None, None) => self.definition.start.into(),
        }
    }

    pub(crate) fn left(&self) -> i128 {
        self.definition.ids_between(self.upcoming(), self.definition.end())
    }

    /// The first value that is known not to be in use, once any are.
    pub(crate) fn first_free(&self) -> Option<i128> {
        let after = |tidemark| i128::from(tidemark) + i128::from(self.definition.step.signum());
        self.resume_at.map(i128::from).or(self.tidemark.map(after))
    }

    /// Whether a server may hold a block of this version. If so, a change that finds the tidemark
    /// far enough on must still raise the version, since the block may not be.
    pub(crate) fn may_be_held(&self) -> bool {
        self.tidemark.is_some() && self.resume_at.is_none() && !self.deleted
    }

    /// Makes `next` the next ID, and treats all before it as reserved. `next` is not behind
    /// [`first_free`](Self::first_free).
    pub(crate) fn move_to(&mut self, next: i128) {
        let previous = next - i128::from(self.definition.step);
        if self.definition.distance(self.upcoming(), previous) >= 0 {
            self.raise_tidemark(previous);
        }
        self.resume_at = next.try_into().ok();
        if self.resume_at.is_none() {
            // Past 64 bits. Close the range, or a smaller step could open part of it again.
            self.raise_tidemark(next);
        }
    }

    /// Moves the tidemark forward to `to`, or to the end of the range if that comes first.
    pub(crate) fn raise_tidemark(&mut self, to: i128) {
        let end = self.definition.end();
        let to = i64::try_from(to).ok().filter(|to| self.definition.distance(*to, end) >= 0).unwrap_or(end);
        self.cover(to);
    }

    /// Makes sure that the tidemark is at or past an ID that is known to be reserved.
    pub(crate) fn cover(&mut self, id: i64) {
        if self.tidemark.is_none_or(|tidemark| self.definition.distance(tidemark, id) > 0) {
            self.tidemark = Some(id);
        }
    }

    /// Notes that a holder may keep any ID between two.
    pub(crate) fn lend(&mut self, ends: Option<[i64; 2]>) {
        let Some([one, other]) = ends else { return };
        let [lowest, highest] = self.lent.unwrap_or([one, one]);
        self.lent = Some([lowest.min(one).min(other), highest.max(one).max(other)]);
    }

    /// Whether putting this in the place of an earlier record of its name would free IDs that were reserved.
    /// Only a restart or a wrap may do that, and each of those raises the generation.
    pub fn undercuts(&self, earlier: &Record) -> bool {
        earlier.is_ahead_of(Some(self))
            || self.generation < earlier.generation
            || self.version < earlier.version
    }

    /// Whether a position lies past another of this sequence.
    pub(crate) fn passes(&self, seen: Position, generation: u64, tidemark: Option<i64>) -> bool {
        let further = tidemark.is_none_or(|tidemark| self.definition.distance(tidemark, seen.tidemark) > 0);
        seen.generation > generation || (seen.generation == generation && further)
    }
}
