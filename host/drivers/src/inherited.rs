//! Refusing a SQLite file that was open when this process was forked.
//!
//! SQLite keeps one table of its locks for the whole process. A child inherits the table and not the locks,
//! so even a new connection there would believe that it has locks which it lacks.

use std::path::Path;
use std::process;

use parking_lot::Mutex;
use seqmark_core::{Result, refuse};

use crate::file_id::{FileId, file_id};

/// The file of each connection, and the process that opened it.
static OPEN: Mutex<Vec<(FileId, u32)>> = Mutex::new(Vec::new());

/// Lasts as long as a connection does.
pub(crate) struct InUse(FileId, u32);

impl InUse {
    pub fn claim(path: &Path) -> Result<InUse> {
        let (file, own, mut open) = (file_id(path), process::id(), OPEN.lock());
        if open.iter().any(|(other, owner)| *other == file && *owner != own) {
            refuse!(
                Other,
                "{} was open when this process was forked, and SQLite cannot lock it here; \
                 open it only after the fork, or use a server",
                path.display()
            );
        }
        open.push((file, own));
        Ok(InUse(file, own))
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut open = OPEN.lock();
        open.iter().position(|entry| *entry == (self.0, self.1)).map(|place| open.swap_remove(place));
    }
}
