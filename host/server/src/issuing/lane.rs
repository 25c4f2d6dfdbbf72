//! One sequence's block, and the callers that are waiting for the next.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use seqmark_core::{Ask, Block, Held, Name, Result};
use tokio::sync::oneshot;

/// What a front door wants.
#[derive(Clone, Copy)]
pub(crate) struct Draw {
    pub ask: Ask,
    /// Refuse, and reserve nothing, unless the IDs follow each other by 1.
    pub consecutive: bool,
    /// Drop the block first.
    pub fresh: bool,
}

impl From<Ask> for Draw {
    fn from(ask: Ask) -> Draw {
        Draw { ask, consecutive: false, fresh: false }
    }
}

/// What this server has done with a sequence since it started.
#[derive(Default)]
pub(crate) struct Tally {
    pub last_issued: Option<i64>,
    /// IDs issued, and reserved for remote holders.
    pub total: u64,
}

pub(super) struct Waiter {
    /// As this caller spelled it, which is what autocreate keeps.
    pub name: Name,
    pub draw: Draw,
    pub actor: Arc<str>,
    pub reply: oneshot::Sender<Result<Block>>,
}

pub(super) struct Lane {
    pub name: Name,
    pub state: Mutex<LaneState>,
}

impl Lane {
    pub fn new(name: Name) -> Lane {
        Lane { name, state: Mutex::default() }
    }
}

#[derive(Default)]
pub(super) struct LaneState {
    pub held: Held,
    /// The version of the sequence that `held` is from.
    pub version: u64,
    /// Whether that version's IDs follow each other by 1.
    pub consecutive: bool,
    /// Rises whenever the block is dropped, so that a refill in flight is dropped too.
    pub drops: u64,
    pub waiters: Vec<Waiter>,
    /// A refill is queued or running.
    pub refilling: bool,
    /// That refill is issuing from a copy of `held`, so nobody may issue from this one.
    pub lent: bool,
    /// After fetching ahead has failed, when to try that again.
    pub ahead_after: Option<Instant>,
    /// It has issued from `version`.
    pub is_serving: bool,
    pub total: u64,
    pub unsaved: u64,
}

impl LaneState {
    pub fn take(&mut self, draw: Draw) -> Option<Block> {
        if draw.fresh {
            self.drop_block();
        }
        if self.lent || (draw.consecutive && !self.consecutive) {
            return None;
        }
        self.held.take(draw.ask, seqmark_store::now_ms)
    }

    pub fn wants_ahead(&self) -> bool {
        !self.refilling && self.held.is_low() && self.ahead_after.is_none_or(|after| Instant::now() > after)
    }

    pub fn drop_block(&mut self) {
        self.held.drop_block();
        self.drops += 1;
    }

    pub fn tally(&self) -> Tally {
        Tally { last_issued: self.held.last_issued(), total: self.total }
    }
}
