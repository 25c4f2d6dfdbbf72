//! Operations whose input and output a test has in memory.

use std::io::Cursor;

use seqmark_core::{Import, Result};
use seqmark_records::{ImportReport, Operations, Restored, Token};

/// Short forms of [`Operations`].
pub trait InMemory: Operations {
    /// A backup's bytes.
    fn backup(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.backup_to(&mut bytes).map(|()| bytes)
    }

    /// Restores those.
    fn restore(&self, backup: &[u8], margin: Option<u64>) -> Result<Restored> {
        self.restore_from(&mut Cursor::new(backup), margin)
    }

    /// Imports a list.
    fn import(&self, imports: &[Import], margin: u64, dry_run: bool) -> Result<ImportReport> {
        let mut sequences = Vec::new();
        self.import_from(
            &mut |take| imports.iter().cloned().try_for_each(take),
            margin,
            dry_run,
            &mut |each| {
                sequences.push(each);
                Ok(())
            },
        )?;
        Ok(ImportReport { sequences })
    }

    /// Every token.
    fn tokens(&self) -> Result<Vec<Token>> {
        Ok(self.token_statuses()?.into_iter().map(|status| status.token).collect())
    }
}

impl<T: Operations + ?Sized> InMemory for T {}
