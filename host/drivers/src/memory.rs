//! A SQLite database in memory, for users' tests.

use parking_lot::Mutex;
use seqmark_core::{Result, refuse};

use crate::sqlite::Open;
use crate::system::random_hex;
use crate::{Backend, Connection};

pub(crate) struct Memory {
    name: String,
    /// The database lasts as long as any connection to it.
    keeper: Mutex<Option<Open>>,
}

impl Memory {
    pub fn new() -> Result<Memory> {
        Ok(Memory { name: random_hex::<16>()?, keeper: Mutex::new(None) })
    }
}

impl Backend for Memory {
    fn place(&self) -> String {
        "memory".into()
    }

    fn connect(&self) -> Result<Box<dyn Connection>> {
        if self.keeper.lock().is_none() {
            refuse!(NotFound, "there is no store in memory");
        }
        Ok(Box::new(Open::in_memory(&self.name)?))
    }

    fn create(&self, fill: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<bool> {
        let mut open = Open::in_memory(&self.name)?;
        open.make_store(fill)?;
        *self.keeper.lock() = Some(open);
        Ok(true)
    }
}
