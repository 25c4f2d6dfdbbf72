//! The store's rules for a time-ordered sequence: keeping up with the clock, and never passing it.
//!
//! Uniqueness rests on the tidemark alone. The clock only decides how far ahead of it a block lies.

use crate::layout::COUNTERS_END;
use crate::{Block, BlockSize, Layout, MILLISECOND_IDS, Record, Request, Result, Sequence, refuse};

/// How far back a large block may begin. With a holder's second, that is well within two.
pub(crate) const REACH_BACK_MS: u64 = 500;
/// With the clock behind the tidemark, each new millisecond of IDs costs this many of waiting, so
/// the clock catches up under any load.
const CATCH_UP_MS: u32 = 2;

/// How far ahead of the clock an ID may be for a sequence to be advanced past it. A clock that was
/// wrong can have issued such an ID, and one further on is more likely a slip of the fingers.
pub(crate) const ISSUED_AHEAD_MS_MAX: u64 = 24 * 3_600_000;
/// A tidemark that is further ahead than this is told of. Clocks that agree are nearer.
const NOTED_AHEAD_MS_MIN: u64 = 2_000;

/// A store's clock, and its random numbers.
pub trait Clock {
    /// Milliseconds since 1970. It may jump or go back.
    fn now_ms(&self) -> u64;

    /// Waits a millisecond, or says with `false` that it has kept others waiting long enough.
    fn tick(&self) -> bool;

    /// A number that nobody can guess, for the key of a scattered sequence that a draw creates.
    fn random(&self) -> u64;
}

impl Record {
    /// The counters of its next block.
    pub(crate) fn next_counters(
        &self,
        layout: Layout,
        request: &Request,
        clock: &impl Clock,
    ) -> Result<Block> {
        let (name, need) = (&self.name, request.need.get());
        if need > MILLISECOND_IDS {
            refuse!(
                Invalid,
                "{name} is time-ordered, so a block lies within one millisecond and has {MILLISECOND_IDS} IDs at most, not {need}; ask several times"
            );
        }
        let wanted = match (request.want, self.definition.block_size) {
            (None, _) => need,
            (Some(want), BlockSize::Auto) | (Some(_), BlockSize::Fixed(want)) => want.get().max(need),
        };
        let free = layout.counter_reaching(self.upcoming());
        // Low bits carry on from block to block, by an odd stride, so that `id % 16` is even.
        let carried = (free + 1 - wanted % 2) % MILLISECOND_IDS;
        let reach_back = ((carried + wanted - 1) / MILLISECOND_IDS).min(REACH_BACK_MS) * MILLISECOND_IDS;
        let mut waited_ms = 0;
        let (first, end) = loop {
            let now = layout.counter_at(clock.now_ms());
            let mut first = free.max((now + carried).saturating_sub(reach_back));
            if first % MILLISECOND_IDS + need > MILLISECOND_IDS {
                first = first.next_multiple_of(MILLISECOND_IDS);
            }
            if first.max(now) >= COUNTERS_END {
                refuse!(
                    Exhausted,
                    "{name} has reached the end of its 69 years of timestamps; if the clock is right, use a new sequence with a later epoch"
                );
            }
            let opened = free.next_multiple_of(MILLISECOND_IDS).max(now + MILLISECOND_IDS);
            let end = if waited_ms < CATCH_UP_MS {
                opened
            } else {
                opened.max((first + 1).next_multiple_of(MILLISECOND_IDS))
            };
            if first < end {
                break (first, end);
            }
            if !clock.tick() {
                refuse!(
                    Unavailable,
                    "{name} is being asked for more than {MILLISECOND_IDS} IDs a millisecond; try again"
                );
            }
            waited_ms += 1;
        };
        Block::new(first.cast_signed(), 1, wanted.min(end - first))
    }

    /// Keeps the next block from reaching back before `now_ms`, when another issuer may have been at work.
    pub(crate) fn pull_up(&mut self, now_ms: u64) {
        let Some(layout) = self.definition.kind.layout() else { return };
        let now = layout.id(layout.counter_at(now_ms).min(COUNTERS_END - 1));
        if i128::from(now) > self.upcoming() {
            self.resume_at = Some(now);
        }
    }

    /// Moves a backup's record past all that can have been reserved since it was made.
    pub(crate) fn pass_lost_time(&mut self, made_ms: u64, margin: u64, now_ms: u64) {
        let Some(layout) = self.definition.kind.layout() else { return };
        let reached_ms = layout.time_of(self.upcoming());
        // A tidemark that is ahead moves no faster than the clock, so it has its lead at most.
        let by_the_clock = now_ms.saturating_add(reached_ms.saturating_sub(made_ms));
        // If it is ahead even now, the backup's clock may have been wrong too, and only the margin
        // tells. A block can skip as many IDs as it has, to lie within one millisecond.
        let margin_ms = if reached_ms > now_ms { margin.div_ceil(MILLISECOND_IDS / 2) + 1 } else { 0 };
        self.pull_up(by_the_clock.max(reached_ms.saturating_add(margin_ms)));
        // Any ID before that may have been issued. A tidemark left behind them would refuse their holders.
        if let Some(last) = layout.counter_reaching(self.upcoming()).checked_sub(1) {
            self.cover(layout.id(last));
        }
    }

    /// The latest time that is known to be reserved, or to come next.
    fn time_reached(&self) -> Option<u64> {
        let seen = self.rewound.map_or(0, |seen| seen.tidemark.into());
        Some(self.definition.kind.layout()?.time_of(self.upcoming().max(seen)))
    }

    /// Refuses a change that has put timestamps ahead of the clock, or further ahead than they were.
    pub(crate) fn check_not_ahead(&self, before: Option<&Record>, now_ms: u64, leeway_ms: u64) -> Result<()> {
        let allowed =
            before.and_then(Record::time_reached).unwrap_or(0).max(now_ms.saturating_add(leeway_ms));
        match self.time_reached().filter(|reached| *reached > allowed) {
            Some(reached) => refuse!(
                Invalid,
                "that would put the timestamps of {} {} ms into the future; check the value, the epoch and the clock",
                self.name,
                reached - now_ms
            ),
            None => Ok(()),
        }
    }
}

impl Sequence {
    /// The sequence as it stands at a time. A time-ordered one moves on even when nobody draws.
    pub fn at(mut self, now_ms: u64) -> Sequence {
        self.keep_up(now_ms);
        self
    }

    /// A sentence for the operator, if this is time-ordered and its timestamps are ahead of the clock.
    pub fn note_if_ahead(&self, now_ms: u64) -> Option<String> {
        let ahead_ms = self.definition.kind.layout()?.time_of(self.next?.into()).saturating_sub(now_ms);
        (ahead_ms > NOTED_AHEAD_MS_MIN).then(|| {
            format!(
                "The timestamps of {} are {} seconds ahead of this clock, and stay ahead until it catches up. Check the clocks of the machines that draw from it.",
                self.name,
                ahead_ms / 1_000
            )
        })
    }

    /// [`at`](Self::at), in place.
    pub fn keep_up(&mut self, now_ms: u64) {
        if let (Some(layout), Some(next)) = (self.definition.kind.layout(), self.next) {
            let counter = layout.counter_reaching(next.into()).max(layout.counter_at(now_ms));
            self.left = COUNTERS_END - counter;
            self.next = (self.left > 0).then(|| layout.id(counter));
        }
    }
}
