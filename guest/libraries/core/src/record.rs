//! What a store keeps for one name, and the ways in which its position moves forward.

use std::collections::BTreeMap;

use crate::numbering::Numbering;
use crate::rewind::Report;
use crate::{Block, Definition, Extras, Name, Position, Request, Sequence};

/// All that a store keeps for one name. Only this crate changes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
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
    /// Who has shown such a position. Release 1.0.0 drops this, and keeps `rewound`.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub(crate) reporters: Vec<Report>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Extras::is_empty"))]
    pub(crate) extras: Extras,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Vec::is_empty"))]
    pub(crate) needs: Vec<String>,
    /// By URL, for the columns that it feeds.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "BTreeMap::is_empty"))]
    pub(crate) passwords: BTreeMap<String, String>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub(crate) numbering: Option<Box<Numbering>>,
    /// The lowest and the highest ID of the blocks that were larger than their holders needed at once.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub(crate) lent: Option<[i64; 2]>,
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
            extras: Extras::default(),
            needs: Vec::new(),
            passwords: BTreeMap::new(),
            numbering: None,
            lent: None,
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

    /// The sequence as users see it, unless it is deleted.
    pub fn sequence(&self) -> Option<Sequence> {
        (!self.deleted).then(|| self.view())
    }

    /// One that resets is shown in the period in which it last moved.
    pub(crate) fn view(&self) -> Sequence {
        self.view_in_period(self.numbering().last_ms)
    }

    pub(crate) fn view_at(&self, now_ms: u64) -> Sequence {
        self.view_in_period(now_ms).at(now_ms)
    }

    fn view_in_period(&self, at_ms: u64) -> Sequence {
        let entered = self.extras.resets().then(|| self.clone());
        let entered = entered.and_then(|mut copy| copy.enter(at_ms).ok().map(|_| copy));
        entered.as_ref().unwrap_or(self).view_as_it_is()
    }

    fn view_as_it_is(&self) -> Sequence {
        let left = self.left();
        let wraps_to = self.definition.cycle.then(|| self.definition.beginning());
        Sequence {
            name: self.name.clone(),
            definition: self.definition.clone().without_password(),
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

    /// Takes note of a block that has been reserved for a request.
    pub(crate) fn reserved(&mut self, request: &Request, block: Block) {
        (self.tidemark, self.resume_at) = (Some(block.last()), None);
        // A time-ordered block is dropped after a second.
        if request.want.is_some() && block.count() > 1 && self.definition.layout.is_none() {
            self.lend(Some([block.first(), block.last()]));
        }
    }

    /// Whether a position lies past another of this sequence.
    pub(crate) fn passes(&self, seen: Position, generation: u64, tidemark: Option<i64>) -> bool {
        let further = tidemark.is_none_or(|tidemark| self.definition.distance(tidemark, seen.tidemark) > 0);
        seen.generation > generation || (seen.generation == generation && further)
    }
}
