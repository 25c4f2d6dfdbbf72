//! Restoring a store that is lost or has gone back. That is a recovery, with the backup as one more source.

use seqmark_core::{Record, Recovery, Result, refuse};

use super::CheckedBackup;
use crate::job::each_page;
use crate::roll::NeededBackup;
use crate::witness::{Given, Source};
use crate::{Attempt, Backup, Head, Known, Records, Rereadable, Restored, Store, Transaction, World};

/// How the error begins of a restore that has merged its backup, and cannot end the recovery.
pub const RESTORED_BUT_STOPPED: &str = "the backup is in the store, which is stopped until it is recovered";
const GONE: &str = "it was gone, and has been made again";

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Takes a backup's roll, rules and tokens.
    fn recall_backup(&mut self, backup: &Backup) -> Attempt<()> {
        self.recall(&backup.memory)?;
        let roll = &mut self.head.state.roll;
        if !roll.is_absent() {
            roll.backups = roll.backups.max(backup.memory.roll.backups).max(1);
        }
        Ok(())
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Takes a new store to be one that was deleted, and has been made again with nothing in it.
    pub fn mark_as_lost(&mut self, known: &Known) -> Result<()> {
        self.transact(&[], |transaction| {
            let head = &mut transaction.head;
            head.mark_as_lost(known.epoch, transaction.store.world.random());
            (head.state.call.predates_roll, head.state.roll.backups) = (known.epoch == 0, 0);
            Ok(())
        })
    }

    /// Fills a new store from a backup. Unless it is a copy, it then has to be recovered.
    pub fn fill_from(&mut self, file: &mut dyn Rereadable, checked: &CheckedBackup) -> Result<Restored> {
        let (restored, backup) = (self.merge(file, checked)?, &checked.backup);
        self.transact(&[], |transaction| {
            let head = &mut transaction.head;
            if checked.is_foreign {
                head.state.allows_reuse = true;
                return Ok(());
            }
            head.mark_as_lost(checked.epoch(), transaction.store.world.random());
            head.state.call.predates_roll = !backup.has_witnesses();
            transaction.recall_backup(backup)?;
            // A witness's tokens from before the backup may have been revoked since.
            let stamps = backup.memory.tokens.iter().map(|token| token.changed);
            let (state, roll) = (&mut transaction.head.state, &backup.memory.roll);
            (state.call.since, state.roll.base) =
                (stamps.max().unwrap_or_default(), (roll.epoch.number, roll.entries));
            Ok(())
        })?;
        if !checked.is_foreign {
            self.note_backup(backup.made_at);
        }
        Ok(restored)
    }

    /// Merges a backup that has commits which the store has lost, and recovers the store.
    pub(super) fn restore_lost_commits(
        &mut self,
        file: &mut dyn Rereadable,
        checked: &CheckedBackup,
        margin: Option<u64>,
        had_gone_back: bool,
    ) -> Result<Restored> {
        let (backup, head, random) = (&checked.backup, self.head()?, self.world.random());
        self.check_not_a_copy(&head)?;
        let (giver, _) = self.begin_recovery(|head| {
            let is_recovering = head.state.recovery.is_some() && !head.state.call.is_restoring;
            if (had_gone_back && head.state.gone_back.is_none())
                || (is_recovering && margin.unwrap_or(0) == 0)
            {
                refuse!(
                    Unavailable,
                    "someone else is recovering the store, or has just now; restore again when it serves"
                );
            }
            let has_missed_epoch =
                head.has_roll() && backup.memory.roll.epoch.is_lost_by(head.state.roll.epoch);
            if head.state.gone_back.is_none() || has_missed_epoch {
                head.mark_gone_back("it is older than a backup", checked.epoch(), random);
                head.state.is_behind = true;
            }
            head.state.call.is_restoring = true;
            Ok(())
        })?;
        self.wind_up_job(None)?;
        self.merge_audit(file, &checked.lacking)?;
        let (mut given, mut count) = (Given::default(), 0);
        given.disagreements = if backup.has_ledgers { self.merge_ledgers(file)? } else { 0 };
        let (size, now_ms) = (self.records.page_records(), self.world.now_ms());
        each_page(size, &mut |take| Backup::each_record(file, take), |page| {
            count += page.iter().filter_map(Record::definition).count() as u64;
            let kept_up = page.iter().map(|record| record.clone().kept_up_since(backup.made_ms(), now_ms));
            self.give_records(kept_up.collect(), giver, &mut given)
        })?;
        // Before the backup's tokens, so that those which have been revoked since stay so.
        let mut own = Given::default();
        self.give_witness(Source::Own, giver, &mut own)?;
        self.transact(&[], |transaction| {
            giver.check(&transaction.head)?;
            (transaction.head.state.recovery, transaction.head.state.call.is_restoring) = (None, false);
            transaction.recall_backup(backup)
        })?;
        let (added, advanced) = (given.added, given.advanced);
        let restored = Restored {
            added,
            advanced,
            unchanged: count.saturating_sub(added + advanced),
            notes: [own.notes(), given.warnings()].concat(),
        };
        self.recover_restored(checked, restored, &Recovery { margin, ..Recovery::default() })
    }

    /// Recovers a store that has had a backup merged into it.
    pub fn recover_restored(
        &mut self,
        checked: &CheckedBackup,
        mut restored: Restored,
        recovery: &Recovery,
    ) -> Result<Restored> {
        let backup = &checked.backup;
        if backup.has_ledgers {
            let needed = NeededBackup {
                backups: backup.memory.roll.backups.max(1),
                made_ms: backup.made_at.as_millisecond(),
            };
            self.note_needed_backup(&backup.identity, needed);
        }
        if self.head()?.gone_back().is_none() && recovery.has_no_margin() {
            // The servers have healed it.
            return Ok(restored);
        }
        let recovered = self
            .recover(recovery)
            .map_err(|error| error.code.error(format!("{RESTORED_BUT_STOPPED}; {error}")))?;
        restored.notes.insert(0, recovered.summary());
        restored.notes.extend(recovered.notes);
        Ok(restored)
    }
}

impl Head {
    fn mark_as_lost(&mut self, past_epoch: u64, random: u64) {
        self.mark_gone_back(GONE, past_epoch, random);
        (self.state.is_behind, self.state.call.is_claimed, self.state.call.since) = (true, true, 0);
    }
}
