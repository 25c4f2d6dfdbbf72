//! The IDs that a holder has for one sequence: issuing them, sizing the next block, and checking it.

use std::mem;

use crate::layout::COUNTERS_END;
use crate::timed::REACH_BACK_MS;
use crate::{
    Block, Count, Cursor, Name, Number, Position, Purpose, Request, Reservation, Result, Shape, refuse,
};

/// How long an `auto` block should last.
const BLOCK_LIFE_MS: u64 = 10_000;
/// The most by which an `auto` block outgrows the one before.
const GROWTH_MAX: u64 = 4;
/// Smaller blocks are not fetched ahead: a holder that draws so little can afford to wait.
const AHEAD_IDS_MIN: u64 = 64;
/// How long a holder issues from a block of time-ordered IDs.
const TIMED_LIFE_MS: u64 = 1_000;

/// IDs for a caller to issue one by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeldBlock {
    /// The IDs.
    pub block: Block,
    /// When time-ordered IDs become too old to issue, in milliseconds since 1970.
    pub expires_ms: Option<u64>,
}

/// Whether a block that expires can still be issued from. A clock that has gone back cannot tell
/// the block's age, and so ends it.
pub fn is_fresh(expires_ms: u64, now_ms: u64) -> bool {
    (expires_ms.saturating_sub(TIMED_LIFE_MS)..expires_ms).contains(&now_ms)
}

/// What a caller wants from a holder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    /// This many IDs, evenly spaced.
    Exactly(Count),
    /// From one ID to this many.
    UpTo(Count),
}

impl Ask {
    /// One ID.
    pub const ONE: Ask = Ask::Exactly(Count::ONE);

    fn least(self) -> Count {
        match self {
            Ask::Exactly(count) => count,
            Ask::UpTo(_) => Count::ONE,
        }
    }

    fn most(self) -> Count {
        let (Ask::Exactly(count) | Ask::UpTo(count)) = self;
        count
    }
}

/// The last reservation that was accepted.
#[derive(Clone, Copy, Debug)]
struct Refill {
    position: Position,
    step: i64,
    count: u64,
    at_ms: u64,
    /// It was `auto` and larger than was needed, so demand is steady.
    steady: bool,
}

/// A holder's state for one sequence. Of a clone and its original, only one may go on to issue.
#[derive(Clone, Debug, Default)]
pub struct Held {
    current: Cursor,
    /// A block fetched ahead that does not touch the current one.
    ahead: Cursor,
    refill: Option<Refill>,
    shape: Shape,
    issued_since_refill: u64,
    last_issued: Option<i64>,
}

impl Held {
    /// Issues from memory, or says with `None` that it needs a block. Scattered IDs come one at a time. Only a
    /// time-ordered ID, or a number with a date in it, reads the clock.
    #[inline]
    pub fn take(&mut self, purpose: Purpose, ask: Ask, now_ms: impl FnOnce() -> u64) -> Option<Block> {
        let block = match self.shape {
            Shape::Plain => self.take_plain(ask)?,
            Shape::Time(layout) => layout.ids(self.take_timed(ask, now_ms())?)?,
            Shape::Template(_) => {
                let is_dated = purpose == Purpose::Numbers && self.shape.expires();
                if !self.shape.suits(purpose) || (is_dated && !self.has_right_date(now_ms())) {
                    return None;
                }
                self.take_templated(ask)?
            }
        };
        self.issued_since_refill = self.issued_since_refill.saturating_add(block.count());
        self.last_issued = Some(block.last());
        Some(block)
    }

    /// The same at a time that is known. A copy in each of its callers would take the component past its size.
    #[inline(never)]
    pub fn take_at(&mut self, purpose: Purpose, ask: Ask, now_ms: u64) -> Option<Block> {
        self.take(purpose, ask, || now_ms)
    }

    #[inline]
    fn take_plain(&mut self, ask: Ask) -> Option<Block> {
        let least = ask.least().get();
        if self.current.left() < least {
            if self.ahead.left() < least {
                return None;
            }
            // What is left of the current block becomes a gap: issuing it later would go backwards.
            self.current = mem::take(&mut self.ahead);
        }
        self.current.split(ask.most().get().min(self.current.left()))
    }

    fn take_timed(&mut self, ask: Ask, now_ms: u64) -> Option<Block> {
        if !is_fresh(self.expires_ms()?, now_ms) {
            self.current = Cursor::default();
        }
        self.current.split_in_millisecond(ask.least().get(), ask.most().get())
    }

    fn take_templated(&mut self, ask: Ask) -> Option<Block> {
        let Some(scatter) = self.shape.scatter() else { return self.take_plain(ask) };
        if ask.least() > Count::ONE {
            return None;
        }
        let position = self.take_plain(Ask::ONE)?.first();
        Block::new(scatter.id(position), 1, 1).ok()
    }

    /// Whether the date that the store filled in is still right. A clock that has gone back cannot tell.
    fn has_right_date(&self, now_ms: u64) -> bool {
        let (Some(refill), Some(template)) = (self.refill, self.shape.template()) else { return false };
        let earliest_ms = refill.at_ms.saturating_sub(TIMED_LIFE_MS);
        let ends_ms = refill.at_ms.saturating_add_signed(template.life_ms.unwrap_or(0));
        (earliest_ms..ends_ms).contains(&now_ms)
    }

    /// The number of an ID that was taken since the last block came.
    pub fn number(&self, id: i64) -> Number {
        self.shape.number(id)
    }

    /// What to fetch the next block ahead for.
    pub fn purpose(&self) -> Purpose {
        if self.shape.suits(Purpose::Ids) { Purpose::Ids } else { Purpose::Numbers }
    }

    fn is_timed(&self) -> bool {
        matches!(self.shape, Shape::Time(_))
    }

    /// When the IDs in memory become too old to issue, if they are time-ordered.
    #[inline]
    pub fn expires_ms(&self) -> Option<u64> {
        let refill = self.refill.as_ref()?;
        self.is_timed().then(|| refill.at_ms.saturating_add(TIMED_LIFE_MS))
    }

    /// Issues from memory, or else by way of one call to `reserve`. If that fails, the IDs in memory are
    /// still good.
    pub fn take_or_refill(
        &mut self,
        name: &Name,
        purpose: Purpose,
        ask: Ask,
        now_ms: impl Fn() -> u64,
        reserve: impl FnOnce(&Request) -> Result<Reservation>,
    ) -> Result<Block> {
        let now_ms = now_ms();
        if let Some(block) = self.take_at(purpose, ask, now_ms) {
            return Ok(block);
        }
        let request = self.request(name, purpose, ask, now_ms);
        let reservation = reserve(&request)?;
        self.accept(&request, &reservation, now_ms)?;
        reservation.shape.check(name, purpose)?;
        match self.take_at(purpose, ask, now_ms) {
            Some(block) => Ok(block),
            None => refuse!(Other, "the store's block for {name} was too short"),
        }
    }

    /// Whether it is time for a long-lived holder to fetch its next block, before anyone waits.
    pub fn is_low(&self) -> bool {
        self.ahead.left() == 0
            && self.refill.is_some_and(|last| last.steady && self.current.left() <= last.count / 2)
    }

    /// The request that would satisfy `ask`. It does not count on the IDs in memory, since the
    /// new block may not touch them.
    pub fn request(&self, name: &Name, purpose: Purpose, ask: Ask, now_ms: u64) -> Request {
        let auto_size = self.refill.map_or(0, |last| {
            let elapsed_ms = now_ms.saturating_sub(last.at_ms).max(1);
            let life_ms = if self.is_timed() { REACH_BACK_MS } else { BLOCK_LIFE_MS };
            let demand = self.issued_since_refill.saturating_mul(life_ms) / elapsed_ms;
            demand.min(last.count.saturating_mul(GROWTH_MAX))
        });
        Request {
            name: name.clone(),
            purpose,
            need: ask.least(),
            want: Some(Count::nearest(auto_size).max(ask.most())),
            seen: self.refill.map(|last| last.position),
        }
    }

    /// Checks a store's reply to `request`, and adds its block to what is held.
    pub fn accept(&mut self, request: &Request, reservation: &Reservation, now_ms: u64) -> Result<()> {
        self.check(request, reservation)?;
        let block = reservation.block;
        let old_shape = mem::replace(&mut self.shape, reservation.shape.clone());
        let is_timed = self.is_timed();
        if !old_shape.carries_over_to(&self.shape) {
            (self.current, self.ahead) = (block.into_iter(), Cursor::default());
        } else {
            if self.ahead.left() > 0 {
                self.current = mem::take(&mut self.ahead);
            }
            if !self.current.join(block) {
                self.ahead = block.into_iter();
            }
        }
        self.issued_since_refill = 0;
        self.refill = Some(Refill {
            position: reservation.position(),
            step: block.step(),
            // The clock cuts time-ordered blocks short, which says nothing about demand.
            count: request.want.filter(|_| is_timed).map_or(block.count(), Count::get),
            at_ms: now_ms,
            steady: !is_timed
                && reservation.auto
                && block.count() > request.need.get()
                && block.count() >= AHEAD_IDS_MIN,
        });
        Ok(())
    }

    fn check(&self, request: &Request, reservation: &Reservation) -> Result<()> {
        let (name, block) = (&request.name, reservation.block);
        let fits = match &reservation.shape {
            Shape::Time(_) => {
                block.step() == 1 && block.first() >= 0 && block.last().cast_unsigned() < COUNTERS_END
            }
            shape => shape.scatter().is_none_or(|scatter| scatter.has(block)),
        };
        if !fits {
            refuse!(Other, "the store's block for {name} does not fit its layout");
        }
        if block.count() < request.need.get() {
            refuse!(
                Other,
                "the store gave {} IDs of {name}, and {} were needed",
                block.count(),
                request.need.get()
            );
        }
        // Each period counts for itself, and the store's clock may go back to an earlier one.
        let last = self.refill.filter(|_| self.shape.period() == reservation.shape.period());
        let Some(Refill { position: seen, step, .. }) = last else { return Ok(()) };
        let first = reservation.shape.tidemark(block.first());
        let onward = if step > 0 {
            block.step() > 0 && first > seen.tidemark
        } else {
            block.step() < 0 && first < seen.tidemark
        };
        if reservation.generation < seen.generation || (reservation.generation == seen.generation && !onward)
        {
            refuse!(
                StoreRewound,
                "the store offered {name} from {first}, but it was reserved through {}; advance it past that, with a margin for other holders",
                seen.tidemark
            );
        }
        Ok(())
    }

    /// Gives up the IDs in memory. The position is kept, so that a rewind is still caught.
    pub fn drop_block(&mut self) {
        (self.current, self.ahead) = Default::default();
        if let Some(last) = &mut self.refill {
            // `auto` starts small again, so that a run of edits does not burn a block each.
            (last.count, last.steady) = (0, false);
        }
    }

    /// The IDs in memory, unless they are scattered, or time-ordered and so gone within a second.
    pub fn blocks(&self) -> Vec<Block> {
        if self.is_timed() || !self.shape.suits(Purpose::Block) {
            return Vec::new();
        }
        [&self.current, &self.ahead]
            .into_iter()
            .filter_map(|cursor| cursor.clone().split(cursor.left()))
            .collect()
    }

    /// The last ID issued.
    pub fn last_issued(&self) -> Option<i64> {
        self.last_issued
    }
}
