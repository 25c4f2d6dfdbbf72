//! The IDs that are still to be issued, in a form that a database can search for.

use std::ops::RangeInclusive;

use crate::Block;

/// The IDs in a range that leave one of some remainders.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdSet {
    /// The lowest and the highest.
    pub range: RangeInclusive<i64>,
    /// What they are divided by.
    pub divisor: u64,
    /// What that leaves, counting up from the multiple below.
    pub remainders: RangeInclusive<u64>,
}

impl IdSet {
    /// Every ID.
    pub const ALL: IdSet = IdSet { range: i64::MIN..=i64::MAX, divisor: 1, remainders: 0..=0 };

    /// `first`, `first + step`, and so on as far as `last`.
    pub fn stepping(first: i64, step: i64, last: i64) -> IdSet {
        let divisor = step.unsigned_abs().max(1);
        let remainder = i128::from(first).rem_euclid(divisor.into()).try_into().unwrap_or(0);
        IdSet { range: first.min(last)..=first.max(last), divisor, remainders: remainder..=remainder }
    }

    /// Whether an ID is one of them.
    pub fn contains(&self, id: i64) -> bool {
        let remainder = i128::from(id).rem_euclid(self.divisor.into()).try_into().unwrap_or(0);
        self.range.contains(&id) && self.remainders.contains(&remainder)
    }
}

impl From<Block> for IdSet {
    fn from(block: Block) -> IdSet {
        IdSet::stepping(block.first(), block.step(), block.last())
    }
}
