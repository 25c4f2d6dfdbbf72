//! A thread's own block of IDs.

use seqmark_core::{Block, Cursor, HeldBlock, Name, Result, is_fresh};

use crate::Seqmark;
use crate::fork::Process;
use crate::instance::{Draw, now_ms};

/// Enough that the call for a block is lost among the IDs, and so the most that a handle wastes.
const HANDLE_IDS_MAX: u64 = 1 << 20;

/// One thread's source of one sequence's IDs: a counter over blocks from the component.
///
/// Its IDs move one way. Its first block is one ID and each is twice the last, within the
/// sequence's block size, so dropping a handle wastes no more IDs than it has issued. For a
/// time-ordered sequence it reads the clock for each ID, and drops a block that has grown old.
pub struct Handle {
    cursor: Cursor,
    process: Process,
    /// Boxed so that no pointer to the handle escapes, which lets the cursor live in registers.
    supply: Box<Supply>,
}

struct Supply {
    seqmark: Seqmark,
    name: Name,
    ask: u64,
    /// Time-ordered IDs, and when they expire. The handle gets them one at a time.
    expiring: Option<(Cursor, u64)>,
}

impl Handle {
    pub(crate) fn new(seqmark: Seqmark, name: Name) -> Handle {
        Handle {
            cursor: Cursor::default(),
            process: seqmark.process(),
            supply: Box::new(Supply { seqmark, name, ask: 1, expiring: None }),
        }
    }

    /// The next ID.
    #[inline]
    pub fn next_value(&mut self) -> Result<i64> {
        self.process.check()?;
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
        if let Some((ids, expires_ms)) = &mut self.expiring
            && let Some(id) = ids.next()
        {
            if is_fresh(*expires_ms, now_ms()) {
                return Block::new(id, 1, 1);
            }
            self.ask = 1;
        }
        self.expiring = None;
        let HeldBlock { block, expires_ms } = self.seqmark.draw(self.name.as_str(), Draw::UpTo(self.ask))?;
        self.ask = self.ask.max(block.count().saturating_mul(2)).min(HANDLE_IDS_MAX);
        let Some(expires_ms) = expires_ms else { return Ok(block) };
        let mut rest = block.into_iter();
        rest.next();
        self.expiring = Some((rest, expires_ms));
        Block::new(block.first(), 1, 1)
    }
}
