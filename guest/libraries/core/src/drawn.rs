//! Drawing once, for a caller that keeps no block.

use crate::shape::Shape;
use crate::{Block, Count, Held, Name, Number, Purpose, Request, Reserve, Result, Shaped};

/// IDs that were reserved for one caller, who is to issue them all at once.
pub struct Drawn {
    shaped: Shaped,
    count: u64,
}

impl Drawn {
    /// Reserves exactly `count`, so that a block size makes no gap. For a time-ordered sequence, that is one
    /// of the [`portions`](crate::portions).
    pub fn reserve(
        store: &(impl Reserve + ?Sized),
        name: &Name,
        purpose: Purpose,
        count: Count,
    ) -> Result<Drawn> {
        let request = Request::exactly(name.clone(), count);
        let shaped = store.reserve_for(&request, purpose)?;
        Held::default().accept_shaped(&request, &shaped, 0)?;
        shaped.check(name, purpose).map(|()| Drawn { shaped, count: count.get() })
    }

    /// Them all, unless they are scattered or have a format.
    pub fn block(&self) -> Option<Block> {
        let (first, step) = (self.shaped.id(self.shaped.block.first()), self.shaped.block.step());
        Block::new(first, step, self.count).ok().filter(|_| self.shaped.shape.is_none())
    }

    /// Each ID.
    pub fn ids(&self) -> impl Iterator<Item = i64> + use<> {
        self.shaped.ids().zip(0..self.count).map(|(id, _)| id)
    }

    /// Each number.
    pub fn numbers(self) -> impl Iterator<Item = Number> {
        self.ids().map(move |id| Shape::number(self.shaped.shape.as_deref(), id))
    }
}
