//! Merging a backup into a store.

use seqmark_core::{Code, Each, Feed, Name, Record, Recovery, Result};
use sha2::{Digest, Sha256};

use crate::backup::Pass;
use crate::job::{Plan, paged};
use crate::ledger::BackedUp;
use crate::notes::Notes;
use crate::recover::margin_note;
use crate::{
    Attempt, AuditEntry, Backup, Records, Rereadable, Restored, Store, StoredToken, Transaction, World,
    encode,
};

/// A backup that has been read through once, and how it is to be merged.
pub struct CheckedBackup {
    backup: Backup,
    margin: u64,
    /// What earlier restores have skipped, which the backup knows nothing of.
    used_margins: u64,
    /// The store cannot vouch for what happened since.
    is_behind: bool,
    /// For each of its audit entries, whether the store lacks it.
    lacking: Vec<bool>,
}

impl CheckedBackup {
    /// The identity of the store that was backed up.
    pub fn identity(&self) -> &str {
        &self.backup.identity
    }

    /// Also skips the margins of earlier restores, each with its time, unless the backup is from after them.
    pub fn add_margins(&mut self, restores: &[(u64, u64)]) {
        let made_ms = self.backup.made_at.as_millisecond();
        let unknown = restores.iter().filter(|(at_ms, _)| at_ms.cast_signed() > made_ms);
        self.used_margins = unknown.fold(0, |sum, (_, margin)| margin.saturating_add(sum));
    }
}

impl Backup {
    /// Reads all of a file, and refuses it unless it is sound.
    pub fn verify(file: &mut dyn Rereadable) -> Result<()> {
        let pass = Pass {
            record: Some(&mut |_| Ok(())),
            audit: Some(&mut |_| Ok(())),
            ledger: Some(&mut |_| Ok(())),
            ..Pass::default()
        };
        Backup::read(file, pass).map(drop)
    }

    /// Refuses a file unless it is sound, and has a margin with which to make a new store from it.
    pub fn check(file: &mut dyn Rereadable, margin: Option<u64>) -> Result<CheckedBackup> {
        let mut lacking = Vec::new();
        let audit = &mut |_| {
            lacking.push(true);
            Ok(())
        };
        let backup = Backup::read(file, Pass { audit: Some(audit), ..Pass::default() })?;
        Ok(CheckedBackup {
            margin: backup.margin(true, margin)?,
            used_margins: 0,
            backup,
            is_behind: true,
            lacking,
        })
    }

    fn margin(&self, is_behind: bool, margin: Option<u64>) -> Result<u64> {
        margin.filter(|margin| *margin > 0).or((!is_behind).then_some(0)).ok_or_else(|| {
            Code::WouldReissue.error(format!(
                "the store that was backed up is not here, or has gone back, and it may have reserved IDs since {:.0}; \
                 give a margin of more IDs than any one sequence can have used since then",
                self.made_at
            ))
        })
    }
}

struct Restoring<'a> {
    backup: &'a Backup,
    margin: u64,
    is_behind: bool,
    restored: Restored,
    on_store: Vec<String>,
    on_sequences: Notes,
}

impl Plan for Restoring<'_> {
    type Item = Record;
    type Told = Restored;
    const ACTION: &'static str = "restore";

    fn name(record: &Record) -> &Name {
        record.name()
    }

    fn plan(
        &self,
        record: &Record,
        live: Option<&Record>,
        now_ms: u64,
    ) -> Result<(Option<Record>, Restored)> {
        let (name, mut told) = (record.name(), Restored::default());
        record.check_known()?;
        let made_ms = self.backup.made_at.as_millisecond().try_into().unwrap_or(0);
        let Some(merged) = record.clone().restored_from(made_ms, live, self.margin, now_ms) else {
            let paused = live.and_then(|live| live.paused_against(record));
            told.notes.push(match paused {
                Some(_) => format!("{name} now runs in the other direction, towards IDs that the backup's has given, so it is paused: use another name."),
                None => format!("{name} now runs in the other direction, and was left as it is."),
            });
            return Ok((paused, told));
        };
        match (live.and_then(|live| live.sequence_at(now_ms)), merged.sequence_at(now_ms)) {
            (_, None) => {}
            (None, Some(_)) => told.added = 1,
            (Some(before), Some(after)) if before.next == after.next => told.unchanged = 1,
            (Some(_), Some(_)) => told.advanced = 1,
        }
        if live.and_then(Record::definition).is_none() && merged.counter().is_some() {
            told.notes.push(format!("A backup has no passwords, so set the counter of {name} again."));
        }
        let has_login = |feed: &Feed| feed.url().contains('@');
        if live.and_then(Record::definition).is_none()
            && merged.definition().is_some_and(|definition| definition.feeds.iter().any(has_login))
        {
            told.notes.push(format!(
                "A backup has no passwords, so give those of the columns that {name} feeds again."
            ));
        }
        if live.is_some_and(|live| live.is_used() && live.clashes_with(record)) {
            told.notes.push(format!(
                "{name} is paused, because the backup has it with another key, range, format or ledger, and both have been used. No margin keeps it from repeating the backup's: use another name."
            ));
        }
        told.notes.extend(margin_note(record, live, &merged, self.margin, now_ms));
        Ok((Some(merged), told))
    }

    fn tell(&mut self, told: Restored) -> Result<()> {
        self.restored.added += told.added;
        self.restored.advanced += told.advanced;
        self.restored.unchanged += told.unchanged;
        self.on_sequences.extend(told.notes);
        Ok(())
    }

    fn decide<R: Records, W: World>(&mut self, transaction: &mut Transaction<R, W>) -> Attempt<()> {
        let mut notes = Vec::new();
        if self.is_behind {
            notes.push("Changes made after the backup are lost. Before anyone draws, repeat each later alter, advance, import, void, pause or delete, and then run `recover` with this margin.".into());
            merge_tokens(transaction, &self.backup.tokens, &mut notes)?;
        }
        // Whatever calls for a margin may have lost whole sequences too.
        if self.margin > 0 {
            transaction.switch_autocreate_off(Some(&self.backup.rules))?;
            notes.push(
                "Autocreate is off. Sequences made after the backup are missing, and it would start them again: \
                 create and advance those before you switch it on."
                    .into(),
            );
            notes.push(crate::recover::SCATTERED_LOST.into());
            notes.push(
                "A sequence that is in the store and not in the backup has had no margin. If the store may be an old \
                 copy, run `recover` with this margin before anyone draws."
                    .into(),
            );
            notes.push(
                "Never restore this backup, or an older one, again: if the store is lost, the same margin would \
                 give the same IDs. Keep one that is made from now on."
                    .into(),
            );
        }
        self.on_store = notes;
        Ok(())
    }
}

fn merge_tokens<R: Records, W: World>(
    transaction: &mut Transaction<R, W>,
    backed_up: &[StoredToken],
    notes: &mut Vec<String>,
) -> Attempt<()> {
    let mut tokens = transaction.tokens()?;
    for theirs in backed_up {
        match tokens.binary_search_by_key(&theirs.key(), StoredToken::key) {
            Err(place) => {
                tokens.insert(place, theirs.clone());
                transaction.audit_token("restore-token", None, Some(theirs));
            }
            Ok(place) if tokens[place].hash != theirs.hash => notes.push(format!(
                "The store has its own token \"{}\", so the backup's of that name is not valid.",
                theirs.token.name
            )),
            Ok(_) => {}
        }
    }
    notes.push(
        "The backup's tokens are valid. Revoke, suspend or limit again any that had been since.".into(),
    );
    transaction.set_tokens(&tokens)
}

/// What an entry says, whichever ID it has.
fn digest(entry: AuditEntry) -> Result<[u8; 8]> {
    let hash = Sha256::digest(encode(&AuditEntry { id: 0, ..entry })?);
    Ok(std::array::from_fn(|place| hash[place]))
}

/// The entries that a store has, each of which can match one of a backup's.
struct Trail(Vec<([u8; 8], bool)>);

impl Trail {
    fn lacks(&mut self, entry: AuditEntry) -> Result<bool> {
        if self.0.is_empty() {
            return Ok(true);
        }
        let wanted = digest(entry)?;
        let first = self.0.partition_point(|(known, _)| *known < wanted);
        let mut twins = self.0[first..].iter_mut().take_while(|(known, _)| *known == wanted);
        Ok(twins.find(|(_, is_matched)| !is_matched).map(|(_, is_matched)| *is_matched = true).is_none())
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Merges a backup, all or nothing, moving no tidemark back.
    pub fn restore_from(&mut self, file: &mut dyn Rereadable, margin: Option<u64>) -> Result<Restored> {
        let (head, mut trail) = (self.head()?, Trail(Vec::new()));
        self.each_audit_page(|_, page| {
            page.into_iter().try_for_each(|entry| digest(entry).map(|sum| trail.0.push((sum, false))))
        })?;
        trail.0.sort_unstable();
        // A store that was rebuilt from an older backup, or had an old copy put over it, is behind too.
        let (mut is_behind, mut lacking, mut backup) =
            (head.gone_back().is_some(), Vec::new(), Backup::default());
        let size = self.records.page_records();
        let mut compare = |page: &[Record]| {
            if is_behind {
                return Ok(());
            }
            self.look_at_page(page, Record::name, |record, live| {
                is_behind |= record.is_ahead_of(live);
                Ok(())
            })
        };
        let mut first_pass = |take: Each<Record>| {
            let audit = &mut |entry| trail.lacks(entry).map(|lacks| lacking.push(lacks));
            Backup::read(file, Pass { record: Some(take), audit: Some(audit), ..Pass::default() })
                .map(|read| backup = read)
        };
        paged(size, &mut first_pass, &mut compare).and_then(|last| compare(&last))?;
        drop(trail);
        is_behind |= backup.identity != head.identity;
        let margin = backup.margin(is_behind, margin)?;
        let mut restored =
            self.merge(file, &CheckedBackup { backup, margin, used_margins: 0, is_behind, lacking })?;
        // The backup need not have every sequence that the store has.
        if head.gone_back().is_some() {
            restored.notes.push(
                "The store had gone back, so every sequence has been moved on by the margin once more."
                    .into(),
            );
            let recovery = Recovery { allows_exhaustion: true, ..margin.into() };
            restored.notes.extend(self.recover(&recovery)?.notes);
        }
        Ok(restored)
    }

    /// Fills a new store from a backup, and from what this machine has committed since. The margin counts from
    /// whichever is further on.
    pub fn fill_from(&mut self, file: &mut dyn Rereadable, checked: &CheckedBackup) -> Result<Restored> {
        let mut restored = self.merge(file, checked)?;
        restored.notes.splice(..0, self.give_witness_to_new(checked.margin)?.notes());
        Ok(restored)
    }

    /// Merges a backup that has been checked against this store, or for a new one.
    fn merge(&mut self, file: &mut dyn Rereadable, checked: &CheckedBackup) -> Result<Restored> {
        let CheckedBackup { backup, margin, used_margins, is_behind, lacking } = checked;
        self.merge_audit(file, lacking)?;
        // Before the tidemarks, or a key that the backup knows could be given a second number in between.
        let disagreements = if backup.has_ledgers { self.merge_ledgers(file)? } else { 0 };
        let mut plan = Restoring {
            backup,
            margin: margin.saturating_add(*used_margins),
            is_behind: *is_behind,
            restored: Restored::default(),
            on_store: Vec::new(),
            on_sequences: Notes::default(),
        };
        self.run_job(&mut plan, &mut |take| {
            Backup::read(file, Pass { record: Some(take), ends_after_records: true, ..Pass::default() })
                .map(drop)
        })?;
        plan.on_store.extend((disagreements > 0).then(|| {
            format!(
                "The backup and the store disagree on {disagreements} entries of their ledgers, so numbers or keys were given twice. The store's entries are kept."
            )
        }));
        Ok(Restored { notes: [plan.on_store, plan.on_sequences.into()].concat(), ..plan.restored })
    }

    /// Adds the ledgers' rows that the store lacks, and says how many the two disagree on.
    fn merge_ledgers(&mut self, file: &mut dyn Rereadable) -> Result<u64> {
        let (mut disagreements, size) = (0, self.records.page_records());
        let mut rows = |take: Each<BackedUp>| {
            Backup::read(file, Pass { ledger: Some(take), ..Pass::default() }).map(drop)
        };
        let mut merge = |page: &[BackedUp]| self.merge_ledger_rows(page).map(|more| disagreements += more);
        paged(size, &mut rows, &mut merge).and_then(|last| merge(&last))?;
        Ok(disagreements)
    }

    /// Adds the backup's entries that the store lacks, with their own times, after those that it has.
    fn merge_audit(&mut self, file: &mut dyn Rereadable, lacking: &[bool]) -> Result<()> {
        let count = lacking.iter().filter(|lacks| **lacks).count() as u64;
        if count == 0 {
            return Ok(());
        }
        let mut id = self.transact(&[], |transaction| {
            transaction.head.audit_count += count;
            Ok(transaction.head.audit_count + 1)
        })?;
        let (mut lacking, size) = (lacking.iter(), self.records.page_records());
        let mut numbered = |take: Each<AuditEntry>| {
            let audit = &mut |entry| match lacking.next() {
                Some(true) => {
                    id -= 1;
                    take(AuditEntry { id, ..entry })
                }
                _ => Ok(()),
            };
            Backup::read(file, Pass { audit: Some(audit), ..Pass::default() }).map(drop)
        };
        let mut append = |page: &[AuditEntry]| {
            self.give_way();
            self.transact(&[], |transaction| {
                transaction.append_audit(page);
                Ok(())
            })
        };
        paged(size, &mut numbered, &mut append).and_then(|last| append(&last))
    }
}
