//! A backup in a dry run of a recovery.

use std::io::Cursor;

use seqmark_core::{Each, Need, Record, Recovered, Recovery, Rehearsal, Result, Skip};

use crate::backup::Pass;
use crate::job::each_page;
use crate::recover::next_of;
use crate::{Backup, Known, Records, Store, World};

/// The text of a backup, which has been read through once.
pub struct BackupText<'a> {
    pub(crate) backup: Backup,
    text: &'a str,
    /// By a pointer, so that a component has no reader of backups linked in.
    each_record: fn(&str, Each<Record>) -> Result<()>,
}

impl BackupText<'_> {
    /// Refuses one that is damaged.
    pub fn read(text: &str) -> Result<BackupText<'_>> {
        let backup = Backup::read(&mut Cursor::new(text), Pass::default())?;
        Ok(BackupText {
            backup,
            text,
            each_record: |text, take| Backup::each_record(&mut Cursor::new(text), take),
        })
    }

    /// The store that it is of.
    pub fn store(&self) -> Known {
        Known::new(&self.backup.identity, self.backup.memory.roll.epoch.number)
    }

    pub(crate) fn each_page(&self, size: usize, each: impl FnMut(&[Record]) -> Result<()>) -> Result<()> {
        each_page(size, &mut |take| (self.each_record)(self.text, take), each)
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// The same as [`recover`](Self::recover), but a dry run may have a backup.
    pub fn recover_or_rehearse(&mut self, recovery: &Recovery) -> Result<Recovered> {
        let Some(text) = &recovery.backup else { return self.recover(recovery) };
        let (exports, text) = (self.read_exports(recovery)?, BackupText::read(text)?);
        match text.backup.identity == self.head()?.identity {
            true => self.rehearse(recovery, &exports, Some(&text)),
            false => self.rehearse_merging(&text, recovery),
        }
    }

    /// What merging another store's backup would do. It takes one margin for all, and no witness.
    fn rehearse_merging(&mut self, text: &BackupText, asked: &Recovery) -> Result<Recovered> {
        let (backup, now_ms, mut skips) = (&text.backup, self.world.now_ms(), Vec::new());
        let margin = backup.margin(true, asked.margin);
        text.each_page(self.records.page_records(), |page| {
            self.look_at_page(page, Record::name, |record, live| {
                let margin = margin.as_ref().ok().copied();
                let merge = |margin| record.clone().restored_from(backup.made_ms(), live, margin, now_ms);
                skips.extend(record.definition().map(|_| Skip {
                    name: record.name().as_str().into(),
                    margin: margin.map(|margin| margin.to_string()),
                    before: match live.filter(|live| live.definition().is_some()) {
                        Some(live) => next_of(live, now_ms),
                        None => Some(Skip::MISSING.into()),
                    },
                    after: margin.and_then(|margin| next_of(merge(margin).as_ref().or(live)?, now_ms)),
                }));
                Ok(())
            })
        })?;
        let rehearsal = Rehearsal {
            need: Some(Need::OtherStore),
            backup_made_at: Some(backup.made_at),
            refusals: margin.err().into_iter().map(|error| error.message).collect(),
            ..Rehearsal::default()
        };
        Ok(Recovered::rehearsed(skips, rehearsal))
    }
}
