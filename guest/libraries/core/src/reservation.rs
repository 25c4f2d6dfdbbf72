//! Reserving a block: what a holder asks, and what a store replies.

use crate::{Block, Count, Name, Purpose, Result, Shape};

/// How far a sequence had got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Position {
    /// Rises on a restart and on each wrap.
    pub generation: u64,
    /// The last ID reserved.
    pub tidemark: i64,
}

/// A holder's request for a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The sequence.
    pub name: Name,
    /// What the block is for. A sequence that cannot serve that refuses, and reserves nothing.
    pub purpose: Purpose,
    /// At least this many, or fail and reserve nothing.
    pub need: Count,
    /// The holder's `auto` size, which a fixed block size overrides. `None`: exactly `need`.
    pub want: Option<Count>,
    /// The end of the holder's last block. A store that is behind it refuses.
    pub seen: Option<Position>,
}

impl Request {
    /// A request for exactly `count` evenly spaced IDs, from a caller that has no history.
    pub fn exactly(name: Name, count: Count) -> Request {
        Request { name, purpose: Purpose::Block, need: count, want: None, seen: None }
    }
}

/// A block that is now one holder's alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    /// The IDs, or what the shape makes into IDs.
    pub block: Block,
    /// Rises on a restart and on each wrap.
    pub generation: u64,
    /// False for a fixed block size: fetch nothing ahead.
    pub auto: bool,
    /// How to make IDs and numbers of the block.
    pub shape: Shape,
}

impl Reservation {
    /// Where this reservation left the sequence.
    pub fn position(&self) -> Position {
        Position { generation: self.generation, tidemark: self.shape.tidemark(self.block.last()) }
    }
}

/// Somewhere to reserve blocks from.
pub trait Reserve {
    /// Reserves a block, and returns only once that is durable.
    fn reserve(&self, request: &Request) -> Result<Reservation>;
}
