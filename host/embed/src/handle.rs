//! A thread's own block of IDs.

use seqmark_core::{Block, Code, Cursor, HeldBlock, Name, Result, is_fresh};
use seqmark_machine::Life;

use crate::Seqmark;
use crate::fork::Process;
use crate::instance::{Ids, Several, now_ms};

/// Enough that the call for a block is lost among the IDs, and so the most that a handle wastes.
const HANDLE_IDS_MAX: u64 = 1 << 20;
/// The same for scattered IDs, which come as a list.
const LISTED_IDS_MAX: u64 = 1 << 12;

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
    /// Scattered IDs, which it gets in the same way.
    listed: Option<std::vec::IntoIter<i64>>,
    /// On a machine that tells of snapshots, all IDs come in that way, with a look at its life before each.
    watched: Option<(Cursor, Life)>,
}

impl Seqmark {
    /// A source of one sequence's IDs for one thread. It draws nothing until it is used.
    pub fn handle(&self, name: &str) -> Result<Handle> {
        self.process.check()?;
        let watched = Life::is_watched().then(|| (Cursor::default(), Life::now()));
        let (seqmark, name) = (self.clone(), Name::parse(name)?);
        let supply = Box::new(Supply { seqmark, name, ask: 1, expiring: None, listed: None, watched });
        Ok(Handle { cursor: Cursor::default(), process: self.process, supply })
    }
}

impl Handle {
    /// The next ID.
    #[inline]
    pub fn next_value(&mut self) -> Result<i64> {
        self.process.check()?;
        loop {
            match self.cursor.next() {
                Some(id) => return Ok(id),
                None => self.cursor = self.supply.next()?.into_iter(),
            }
        }
    }
}

impl Supply {
    #[cold]
    fn next(&mut self) -> Result<Block> {
        loop {
            let Some((ids, life)) = &mut self.watched else { return self.block() };
            let now = Life::now();
            if *life != now {
                (self.expiring, self.listed, self.ask) = (None, None, 1);
            } else if let Some(id) = ids.next() {
                return Block::new(id, 1, 1);
            }
            self.watched = Some((Cursor::default(), now));
            self.watched = Some((self.block()?.into_iter(), now));
        }
    }

    fn block(&mut self) -> Result<Block> {
        if let Some(id) = self.listed.as_mut().and_then(Iterator::next) {
            return Block::new(id, 1, 1);
        }
        if let Some((ids, expires_ms)) = &mut self.expiring
            && let Some(id) = ids.next()
        {
            if is_fresh(*expires_ms, now_ms()) {
                return Block::new(id, 1, 1);
            }
            self.ask = 1;
        }
        self.expiring = None;
        let drawn = self.listed.is_none().then(|| self.seqmark.draw(self.name.as_str(), Ids::UpTo(self.ask)));
        // A scattered sequence refuses to give a block. Any other cause will come again.
        let Some(drawn) =
            drawn.filter(|drawn| !drawn.as_ref().is_err_and(|error| error.code == Code::Invalid))
        else {
            return self.list();
        };
        let HeldBlock { block, expires_ms } = drawn?;
        self.ask = self.ask.max(block.count().saturating_mul(2)).min(HANDLE_IDS_MAX);
        let Some(expires_ms) = expires_ms else { return Ok(block) };
        let mut rest = block.into_iter();
        rest.next();
        self.expiring = Some((rest, expires_ms));
        Block::new(block.first(), 1, 1)
    }

    fn list(&mut self) -> Result<Block> {
        let most = self.ask.min(LISTED_IDS_MAX).try_into().unwrap_or(1);
        let ids = self.seqmark.draw(self.name.as_str(), Several(most))?;
        self.ask = self.ask.max(2 * ids.len() as u64);
        self.listed = Some(ids.into_iter());
        self.block()
    }
}
