//! Connections to a backend: one that writes, and a few that read.

use parking_lot::{Mutex, RwLock};
use seqmark_core::{Code, Result};

use crate::slots::Slots;
use crate::{Backend, Connection, Mode};

pub(crate) struct Pool {
    pub backend: Box<dyn Backend>,
    /// Shared by transactions, and taken whole to close every connection at once.
    gate: RwLock<()>,
    writer: Mutex<Option<Box<dyn Connection>>>,
    readers: Slots<Box<dyn Connection>>,
}

impl Pool {
    pub fn new(backend: Box<dyn Backend>) -> Pool {
        Pool { backend, gate: RwLock::new(()), writer: Mutex::new(None), readers: Slots::default() }
    }

    /// Runs `work` in a transaction, and commits if it succeeds.
    pub fn transact<T>(&self, mode: Mode, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        if self.backend.is_replaced() {
            self.reconnect()?;
        }
        let _open = self.gate.read();
        if mode == Mode::Write {
            return self.transact_on(&mut self.writer.lock(), mode, work);
        }
        self.readers.with(|slot| self.transact_on(slot, mode, work))
    }

    fn reconnect(&self) -> Result<()> {
        let _closed = self.gate.write();
        if self.backend.is_replaced() {
            let mut writer = self.writer.lock();
            self.readers.drain().into_iter().chain(writer.take()).for_each(Connection::abandon);
            *writer = Some(self.backend.connect().map_err(|error| {
                match error.code {
                    // Not `NotFound`, which a caller would take to be about a sequence.
                    Code::NotFound => Code::Unavailable
                        .error(format!("the store at {} is gone; put it back", self.backend.place())),
                    _ => error,
                }
            })?);
        }
        Ok(())
    }

    fn transact_on<T>(
        &self,
        slot: &mut Option<Box<dyn Connection>>,
        mode: Mode,
        work: impl FnOnce(&mut dyn Connection) -> Result<T>,
    ) -> Result<T> {
        let mut connection = self.begin(slot, mode)?;
        let result = work(&mut *connection).and_then(|value| connection.commit().map(|()| value));
        if result.is_ok() || connection.rollback().is_ok() {
            *slot = Some(connection);
        }
        result
    }

    fn begin(&self, slot: &mut Option<Box<dyn Connection>>, mode: Mode) -> Result<Box<dyn Connection>> {
        if let Some(mut idle) = slot.take() {
            let Err(error) = idle.begin(mode) else { return Ok(idle) };
            if idle.rollback().is_ok() {
                *slot = Some(idle);
                return Err(error);
            }
            // It died while idle. Nothing has been done yet, so a new one may take over.
        }
        let mut new = self.backend.connect()?;
        new.begin(mode)?;
        Ok(new)
    }
}
