//! Blocks of IDs, and counting through them.

use crate::{MILLISECOND_IDS, REQUEST_IDS_MAX, Result, refuse};

/// How many IDs a request is for: from 1 to [`REQUEST_IDS_MAX`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Count(u64);

impl Count {
    /// One ID.
    pub const ONE: Count = Count(1);

    /// Checks a count.
    pub fn new(count: u64) -> Result<Count> {
        if !(1..=REQUEST_IDS_MAX).contains(&count) {
            refuse!(Invalid, "a count must be from 1 to {REQUEST_IDS_MAX} (2^40), not {count}");
        }
        Ok(Count(count))
    }

    /// Reads a count as people type it.
    pub fn parse(text: &str) -> Result<Count> {
        match u64::try_from(crate::parse_number(text)?) {
            Ok(count) => Count::new(count),
            Err(_) => refuse!(Invalid, "a count cannot be negative"),
        }
    }

    /// The valid count that is nearest to a number.
    pub fn nearest(count: u64) -> Count {
        Count(count.clamp(1, REQUEST_IDS_MAX))
    }

    /// The number.
    pub fn get(self) -> u64 {
        self.0
    }
}

/// `count` IDs: `first`, `first + step`, and so on. It is never empty, and its last ID fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    first: i64,
    step: i64,
    count: u64,
}

impl Block {
    /// Checks a block.
    pub fn new(first: i64, step: i64, count: u64) -> Result<Block> {
        let room = first.abs_diff(if step < 0 { i64::MIN } else { i64::MAX });
        let span = count.checked_sub(1).and_then(|steps| steps.checked_mul(step.unsigned_abs()));
        if step == 0 || span.is_none_or(|span| span > room) {
            refuse!(Other, "{count} IDs from {first} in steps of {step} are not a valid block");
        }
        Ok(Block { first, step, count })
    }

    /// The first ID.
    pub fn first(self) -> i64 {
        self.first
    }

    /// The distance from each ID to the next.
    pub fn step(self) -> i64 {
        self.step
    }

    /// How many IDs there are.
    pub fn count(self) -> u64 {
        self.count
    }

    /// The last ID.
    pub fn last(self) -> i64 {
        stride(self.first, self.step, self.count - 1)
    }
}

/// `from + step * steps`. Wrapping is exact whenever the true result fits, as it does for any ID
/// of a checked block. Only the value after a block's end can wrap, and that is never issued.
#[inline]
fn stride(from: i64, step: i64, steps: u64) -> i64 {
    from.wrapping_add(step.wrapping_mul(steps.cast_signed()))
}

impl IntoIterator for Block {
    type Item = i64;
    type IntoIter = Cursor;

    #[inline]
    fn into_iter(self) -> Cursor {
        Cursor { next: self.first, step: self.step, left: self.count }
    }
}

/// What is left of a block. The default has nothing left.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    next: i64,
    step: i64,
    left: u64,
}

impl Cursor {
    /// How many IDs are left.
    pub fn left(&self) -> u64 {
        self.left
    }

    /// Takes exactly `count` IDs, if there are that many.
    #[inline]
    pub(crate) fn split(&mut self, count: u64) -> Option<Block> {
        if count == 0 {
            return None;
        }
        self.left = self.left.checked_sub(count)?;
        let block = Block { first: self.next, step: self.step, count };
        self.next = stride(self.next, self.step, count);
        Some(block)
    }

    /// Takes from `least` to `most` counters that share a millisecond. The end of one that is too
    /// short is skipped.
    pub(crate) fn split_in_millisecond(&mut self, least: u64, most: u64) -> Option<Block> {
        let room = |cursor: &Cursor| MILLISECOND_IDS - cursor.next.cast_unsigned() % MILLISECOND_IDS;
        let mut rest = self.clone();
        if room(&rest) < least {
            rest.split(room(&rest))?;
        }
        let block =
            rest.split(Some(most.min(rest.left).min(room(&rest))).filter(|count| *count >= least)?)?;
        *self = rest;
        Some(block)
    }

    /// Adds a block to the end, if it starts where this one stops.
    pub(crate) fn join(&mut self, block: Block) -> bool {
        let Some(mine) = self.clone().split(self.left) else { return false };
        let touches = mine.step == block.step && mine.last().checked_add(mine.step) == Some(block.first);
        match self.left.checked_add(block.count) {
            Some(left) if touches => self.left = left,
            _ => return false,
        }
        true
    }
}

impl Iterator for Cursor {
    type Item = i64;

    #[inline]
    fn next(&mut self) -> Option<i64> {
        self.split(1).map(Block::first)
    }
}

/// Reads a number of IDs to skip, which may be none.
pub fn parse_margin(text: &str) -> Result<u64> {
    if text.trim() == "0" { Ok(0) } else { Count::parse(text).map(Count::get) }
}
