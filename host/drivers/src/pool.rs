//! Connections to a backend: one that holds the head, a few for draws, and a few for other reads.

use std::sync::Arc;

use parking_lot::Mutex;
use seqmark_core::{Code, Result, refuse};
use seqmark_records::Hold;
use seqmark_tables::Connections;

use crate::slots::{CONNECTIONS_MAX, Slot, Slots};
use crate::{Backend, Connection};

type Kept = Arc<Slots<Box<dyn Connection>>>;

pub(crate) struct Pool {
    pub backend: Box<dyn Backend>,
    writer: Kept,
    /// Apart from the readers, so that lists and backups keep no draw waiting.
    drawers: Kept,
    readers: Kept,
    reconnecting: Mutex<()>,
    /// The process whose connections these are.
    owner: u32,
}

impl Pool {
    pub fn new(backend: Box<dyn Backend>) -> Arc<Pool> {
        let [writer, drawers, readers] = [1, CONNECTIONS_MAX, CONNECTIONS_MAX].map(Slots::new);
        Arc::new(Pool {
            backend,
            writer,
            drawers,
            readers,
            reconnecting: Mutex::new(()),
            owner: std::process::id(),
        })
    }

    fn take_all(&self) -> Result<Vec<Slot<Box<dyn Connection>>>> {
        let all = [&self.writer, &self.drawers, &self.readers].into_iter();
        all.flat_map(|slots| (0..slots.count).map(|_| slots.take())).collect()
    }

    pub fn close(&self) -> Result<()> {
        let _alone = self.reconnecting.lock();
        let mut all = self.take_all()?;
        let mut open: Vec<_> = all.iter_mut().filter_map(|slot| slot.take()).collect();
        if self.backend.is_replaced() {
            open.drain(..).for_each(Connection::abandon);
        }
        // Closing does that too, but only if no other program has the file open.
        open.first_mut().map_or(Ok(()), |connection| connection.empty_log())
    }

    /// Closes every connection before it opens a new one, since they would share SQLite's locks.
    fn reconnect(&self) -> Result<()> {
        let _alone = self.reconnecting.lock();
        if !self.backend.is_replaced() {
            return Ok(());
        }
        let mut all = self.take_all()?;
        all.iter_mut().filter_map(|slot| slot.take()).for_each(Connection::abandon);
        *all[0] = Some(self.backend.connect().map_err(|error| match error.code {
            // Not `NotFound`, which a caller would take to be about a sequence.
            Code::NotFound => {
                Code::Unavailable.error(format!("the store at {} is gone; put it back", self.backend.place()))
            }
            _ => error,
        })?);
        Ok(())
    }
}

/// One caller's use of a store's connections.
pub struct Pooled {
    pool: Arc<Pool>,
    is_for_draws: bool,
    slot: Option<Slot<Box<dyn Connection>>>,
}

impl Pooled {
    pub(crate) fn new(pool: Arc<Pool>, is_for_draws: bool) -> Pooled {
        Pooled { pool, is_for_draws, slot: None }
    }
}

impl Connections for Pooled {
    fn take(&mut self, hold: Hold, first: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<()> {
        let pool = &self.pool;
        if pool.owner != std::process::id() {
            refuse!(Other, "the store was opened before the process forked; open it again in the child");
        }
        if pool.backend.is_replaced() {
            pool.reconnect()?;
        }
        let mut slot = match hold {
            Hold::Head => pool.writer.take(),
            _ if self.is_for_draws => pool.drawers.take(),
            _ => pool.readers.take(),
        }?;
        loop {
            let idle = slot.take();
            let was_idle = idle.is_some();
            let mut connection = idle.map_or_else(|| pool.backend.connect(), Ok)?;
            let result = first(&mut *connection);
            if result.is_ok() || connection.rollback().is_ok() {
                *slot = Some(connection);
                self.slot = result.is_ok().then_some(slot);
                return result;
            }
            // If it died while idle, a new one may take over. Should it have committed after all, the
            // conditions now fail, and that is a gap.
            if !was_idle {
                return result;
            }
        }
    }

    fn taken(&mut self) -> &mut dyn Connection {
        self.slot.as_mut().and_then(|slot| slot.as_deref_mut()).expect("a connection is taken")
    }

    fn give_back(&mut self, has_ended: bool) {
        if let Some(mut slot) = self.slot.take() {
            slot.take_if(|connection| !has_ended && connection.rollback().is_err());
        }
    }

    fn locks_rows(&self) -> bool {
        self.pool.backend.locks_rows()
    }

    fn random(&self) -> u64 {
        fastrand::u64(..)
    }
}
