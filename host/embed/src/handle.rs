//! A thread's own block of IDs.

use seqmark_core::{Block, Cursor, Name, Result};

use crate::Seqmark;
use crate::instance::Draw;

/// Enough that the call for a block is lost among the IDs, and so the most that a handle wastes.
const HANDLE_IDS_MAX: u64 = 1 << 20;

/// One thread's source of one sequence's IDs: a counter over blocks from the component.
///
/// Its IDs move one way. Its first block is one ID and each is twice the last, within the
/// sequence's block size, so dropping a handle wastes no more IDs than it has issued.
pub struct Handle {
    cursor: Cursor,
    /// Boxed so that no pointer to the handle escapes, which lets the cursor live in registers.
    supply: Box<Supply>,
}

struct Supply {
    seqmark: Seqmark,
    name: Name,
    ask: u64,
}

impl Handle {
    pub(crate) fn new(seqmark: Seqmark, name: Name) -> Handle {
        Handle { cursor: Cursor::default(), supply: Box::new(Supply { seqmark, name, ask: 1 }) }
    }

    /// The next ID.
    #[inline]
    pub fn next_value(&mut self) -> Result<i64> {
        loop {
            match self.cursor.next() {
                Some(id) => return Ok(id),
                None => self.cursor = self.supply.block()?.into_iter(),
            }
        }
    }
}

impl Supply {
    #[cold]
    fn block(&mut self) -> Result<Block> {
        let block = self.seqmark.draw(self.name.as_str(), Draw::UpTo(self.ask))?;
        self.ask = self.ask.max(block.count().saturating_mul(2)).min(HANDLE_IDS_MAX);
        Ok(block)
    }
}
