//! Drawing once, for a caller that keeps no block.

use crate::{Block, Count, Held, Name, Number, Purpose, Request, Reservation, Reserve, Result, Shape};

/// IDs that were reserved for one caller, who is to issue them all at once.
pub struct Drawn {
    reservation: Reservation,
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
        let request = Request { purpose, ..Request::exactly(name.clone(), count) };
        let reservation = store.reserve(&request)?;
        Held::default().accept(&request, &reservation, 0)?;
        reservation.shape.check(name, purpose)?;
        Ok(Drawn { reservation, count: count.get() })
    }

    /// Them all, unless they are scattered or have a format.
    pub fn block(&self) -> Option<Block> {
        match &self.reservation {
            Reservation { shape: Shape::Template(_), .. } => None,
            Reservation { shape, block, .. } => {
                Block::new(shape.id(block.first()), block.step(), self.count).ok()
            }
        }
    }

    /// Each ID.
    pub fn ids(&self) -> impl Iterator<Item = i64> + use<> {
        let Reservation { block, shape, .. } = self.reservation.clone();
        block.into_iter().zip(0..self.count).map(move |(counter, _)| shape.id(counter))
    }

    /// Each number.
    pub fn numbers(self) -> impl Iterator<Item = Number> {
        self.ids().map(move |id| self.reservation.shape.number(id))
    }
}
