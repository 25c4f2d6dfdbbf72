//! Finding what a witness has and the store lacks, without changing the store.

use std::collections::BTreeMap;

use seqmark_core::{Record, Result};

use super::entries::{RECORDS, Remembered, after, end_of, prefix_of};
use super::testimony::{Memory, Testimony};
use super::{Access, Export, Source, consult};
use crate::roll::ENDED;
use crate::{BackupText, Head, Records, Setback, Store, World};

/// A record that would change the store's.
pub(super) struct Lost {
    pub record: Record,
    pub live: Option<Record>,
}

impl Lost {
    fn shows_rewind(&self) -> bool {
        self.record.is_ahead_of(self.live.as_ref())
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// That of this machine's witness, if it can be used.
    pub(super) fn testimony(&self, identity: &str) -> Option<Testimony> {
        let witness = self.world.witness()?;
        consult(&self.world, Access::Read, |entries| {
            Testimony::find(entries, identity, witness.whereabouts())
        })
    }

    /// Gives `each` the texts of one kind of entry, a page at a time. Says whether it could read them all.
    pub(super) fn each_witnessed_page(
        &mut self,
        source: Source,
        kind: &str,
        mut each: impl FnMut(&mut Self, Vec<String>) -> Result<()>,
    ) -> Result<bool> {
        let size = self.records.page_records();
        let mut from = format!("{}{kind}", prefix_of(&self.head()?.identity));
        let end = end_of(&from);
        loop {
            let page = match source {
                Source::Own => consult(&self.world, Access::Read, |entries| entries.range(&from..&end, size)),
                Source::File(export) => Some(export.range(&from..&end, size)),
            };
            let Some((last, _)) = page.iter().flatten().next_back() else { return Ok(page.is_some()) };
            from = after(last);
            each(self, page.into_iter().flatten().map(|(_, text)| text).collect())?;
        }
    }

    /// Those of some records that would change the store's. Also says whether all could be compared.
    pub(super) fn find_lost(&mut self, records: Vec<Record>) -> Result<(Vec<Lost>, bool)> {
        let keys: Vec<_> = records.iter().map(|record| record.name().key()).collect();
        let ((head, found), now_ms) = (self.look_at_keys(&keys)?, self.world.now_ms());
        let (mut lost, mut is_whole) = (Vec::new(), true);
        for (record, found) in records.into_iter().zip(found) {
            // One that is damaged in the store refuses every draw anyway.
            let Ok(found) = found else { continue };
            let live = found.and_then(|(stored, _)| Some(stored.current(&head)?.into_owned()));
            if record.clone().caught_up(live.as_ref(), now_ms).is_none() {
                continue;
            } else if live.iter().chain([&record]).all(|each| each.check_known().is_ok()) {
                lost.push(Lost { record, live });
            } else {
                // It is for the newer release that wrote it to merge.
                is_whole = false;
            }
        }
        Ok((lost, is_whole))
    }

    /// Gives `each` the records of a witness that would change the store's. Says whether those are all.
    pub(super) fn each_page_of_lost(
        &mut self,
        source: Source,
        mut each: impl FnMut(&mut Self, Vec<Lost>) -> Result<()>,
    ) -> Result<bool> {
        let mut is_whole = true;
        let is_read = self.each_witnessed_page(source, RECORDS, |store, page| {
            let records: Vec<_> =
                page.iter().filter_map(|text| Remembered::parse(text).ok()?.record().ok()).collect();
            let are_read = records.len() == page.len();
            let (lost, are_compared) = store.find_lost(records)?;
            is_whole &= are_read && are_compared;
            each(store, lost)
        })?;
        Ok(is_read && is_whole)
    }

    /// Compares all of this machine's records with the store's. If it is behind any, this marks it as gone back, and says so.
    pub(crate) fn notice_any_loss(&mut self) -> Result<bool> {
        let mut suspect = None;
        self.each_page_of_lost(Source::Own, |_, page| {
            suspect = suspect.take().or(page.into_iter().find(Lost::shows_rewind));
            Ok(())
        })?;
        let Some((lost, witness)) = suspect.zip(self.world.witness()) else { return Ok(false) };
        witness.notes().suspect = Some(lost.record.name().key().into());
        self.touch().map(|()| true)
    }

    /// The head as it would be if this machine's witness, some files and a backup of the store were given, and by key
    /// what they would make of the records that they would change.
    pub(crate) fn foresee(
        &mut self,
        exports: &[Export],
        backup: Option<&BackupText>,
    ) -> Result<(Head, BTreeMap<String, Record>)> {
        let (mut head, mut merged, now_ms) =
            (self.head()?, BTreeMap::<String, Record>::new(), self.world.now_ms());
        // Gives the name of one that the store is behind.
        let mut take = |page: Vec<Lost>| {
            let behind =
                page.iter().find(|lost| lost.shows_rewind()).map(|lost| lost.record.name().to_string());
            for lost in page {
                let key = lost.record.name().key().to_owned();
                let record = lost.record.caught_up(merged.get(&key).or(lost.live.as_ref()), now_ms);
                merged.extend(record.map(|record| (key, record)));
            }
            behind
        };
        let (mut testimonies, mut is_behind_backup) = (Vec::new(), false);
        if let Some(backup) = backup {
            backup.each_page(self.records.page_records(), |page| {
                is_behind_backup |= take(self.find_lost(page.into())?.0).is_some();
                Ok(())
            })?;
        }
        for source in exports.iter().map(Source::File).chain([Source::Own]) {
            let is_whole = self.each_page_of_lost(source, |_, page| {
                head.evidence.lost_name = take(page).or(head.evidence.lost_name.take());
                Ok(())
            })?;
            testimonies.extend(self.testimony_of(source, &head.identity).filter(|_| is_whole));
        }
        let is_behind = head.evidence.lost_name.is_some();
        head.absorb_evidence(|| 0);
        if is_behind_backup && head.gone_back().is_none() {
            head.mark_gone_back("it is older than a backup", 0, 0);
        }
        head.state.is_behind |= is_behind_backup;
        if head.gone_back().is_some() {
            head.note_loss(is_behind);
            let mut ended = self.setting_or_default(ENDED).map_err(Setback::give_up)?;
            if let Some(Memory { roll, ended: theirs, .. }) = backup.map(|text| &text.backup.memory) {
                head.state.roll.absorb(&mut ended, roll, theirs);
                head.state.roll.backups = head.state.roll.backups.max(roll.backups).max(1);
            }
            for testimony in testimonies {
                head.state.roll.absorb(&mut ended, &testimony.memory.roll, &testimony.memory.ended);
                testimony.answer(&mut head);
            }
        }
        Ok((head, merged))
    }

    pub(super) fn testimony_of(&self, source: Source, identity: &str) -> Option<Testimony> {
        match source {
            Source::Own => self.testimony(identity),
            Source::File(export) => Some(export.testimony().clone()),
        }
    }
}
