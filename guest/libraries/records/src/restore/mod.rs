//! Merging a backup into a store.

mod lost_store;
mod preview;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use seqmark_core::{Code, Each, Name, Record, Result};

pub use self::lost_store::RESTORED_BUT_STOPPED;
pub use self::preview::BackupText;
use crate::backup::Pass;
use crate::job::{Plan, each_page};
use crate::ledger::BackedUp;
use crate::notes::{Notes, on_passwords};
use crate::recover::{AUTOCREATE_OFF, margin_note, uncovered_note};
use crate::{Attempt, AuditEntry, Backup, Records, Rereadable, Restored, Store, Transaction, World};

/// A backup that has been read through once, and how it is to be merged.
pub struct CheckedBackup {
    backup: Backup,
    /// It is of another store than the one that it is merged into, and this many IDs may have been used since.
    margin: u64,
    is_foreign: bool,
    /// For each of its audit entries, whether the store lacks it.
    lacking: Vec<bool>,
}

impl CheckedBackup {
    /// The identity of the store that was backed up.
    pub fn identity(&self) -> &str {
        &self.backup.identity
    }

    /// The number of that store's epoch. It rises with each recovery, and is 0 before format 3.
    pub fn epoch(&self) -> u64 {
        self.backup.memory.roll.epoch.number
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

    /// Refuses a file unless it is sound, and a new store can be made from it. A copy has no witnesses, and nor has a
    /// backup from before format 3, so those need a margin.
    pub fn check(file: &mut dyn Rereadable, margin: Option<u64>, is_copy: bool) -> Result<CheckedBackup> {
        let backup = Backup::read(file, Pass::default())?;
        let lacking = vec![true; backup.audit_count];
        let margin = backup.margin(is_copy || !backup.has_witnesses(), margin)?;
        Ok(CheckedBackup { margin: if is_copy { margin } else { 0 }, backup, is_foreign: is_copy, lacking })
    }

    /// Reads the records of a file that has been checked.
    fn each_record(file: &mut dyn Rereadable, take: Each<Record>) -> Result<()> {
        Backup::read(file, Pass { record: Some(take), ends_after_records: true, ..Pass::default() }).map(drop)
    }

    /// Whether it tells of any machine that may know what came after it.
    fn has_witnesses(&self) -> bool {
        !self.memory.roll.terms.is_empty()
    }

    fn margin(&self, is_needed: bool, margin: Option<u64>) -> Result<u64> {
        margin.filter(|margin| *margin > 0).or((!is_needed).then_some(0)).ok_or_else(|| {
            Code::WouldReissue.error(format!(
                "the store that was backed up may have reserved IDs since {:.0}, and no witness can tell how many; \
                 give --margin N, where N is more IDs than any one sequence can have used since then",
                self.made_at
            ))
        })
    }

    fn made_ms(&self) -> u64 {
        self.made_at.as_millisecond().try_into().unwrap_or(0)
    }
}

struct Restoring<'a> {
    backup: &'a Backup,
    margin: u64,
    is_foreign: bool,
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
        let made_ms = self.backup.made_ms();
        let theirs = if self.margin == 0 && live.is_none() {
            record.clone().kept_up_since(made_ms, now_ms)
        } else {
            record.clone()
        };
        let Some(merged) = theirs.restored_from(made_ms, live, self.margin, now_ms) else {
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
        told.notes.extend(on_passwords(live, &merged));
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
        let (memory, mut notes) = (&self.backup.memory, Vec::new());
        if self.is_foreign {
            transaction.take_later_tokens(&memory.tokens)?;
            let own = transaction.tokens()?;
            let unused = memory
                .tokens
                .iter()
                .filter(|theirs| own.iter().any(|own| own.key() == theirs.key() && own.hash != theirs.hash));
            notes.extend(unused.map(|theirs| {
                format!(
                    "The store has its own token \"{}\", so the backup's of that name is not valid.",
                    theirs.token.name
                )
            }));
        }
        // Whatever calls for a margin may have lost whole sequences too.
        if self.margin > 0 {
            notes.push(uncovered_note("after the backup"));
            notes.extend(
                transaction.switch_autocreate_off(memory.rules.as_ref())?.then(|| AUTOCREATE_OFF.into()),
            );
            notes.extend((!self.is_foreign).then(|| {
                "A sequence that is not in the backup has had no margin. If the store may be an old copy, run `recover` \
                 with this margin before anyone draws."
                    .into()
            }));
        }
        self.on_store = notes;
        Ok(())
    }
}

/// What an entry says, whichever ID and batch it has.
fn digest(entry: AuditEntry) -> [u8; 8] {
    let entry = AuditEntry { id: 0, batch: None, ..entry };
    BuildHasherDefault::<DefaultHasher>::new().hash_one(entry).to_le_bytes()
}

/// The entries that a store has, each of which can match one of a backup's.
struct Trail(Vec<([u8; 8], bool)>);

impl Trail {
    fn lacks(&mut self, entry: AuditEntry) -> bool {
        let wanted = digest(entry);
        let first = self.0.partition_point(|(known, _)| *known < wanted);
        let mut twins = self.0[first..].iter_mut().take_while(|(known, _)| *known == wanted);
        twins.find(|(_, is_matched)| !is_matched).map(|(_, is_matched)| *is_matched = true).is_none()
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Merges a backup, all or nothing, moving no tidemark back.
    pub fn restore_from(&mut self, file: &mut dyn Rereadable, margin: Option<u64>) -> Result<Restored> {
        let (head, mut trail) = (self.head()?, Trail(Vec::new()));
        self.each_audit_page(|_, page| {
            trail.0.extend(page.into_iter().map(|entry| (digest(entry), false)));
            Ok(())
        })?;
        trail.0.sort_unstable();
        // A store that was rebuilt from an older backup, or had an old copy put over it, is behind too.
        let (mut is_behind, mut lacking, mut backup) =
            (head.gone_back().is_some(), Vec::new(), Backup::default());
        let size = self.records.page_records();
        let compare = |page: &[Record]| {
            if is_behind {
                return Ok(());
            }
            self.look_at_page(page, Record::name, |record, live| {
                is_behind |= record.is_ahead_of(live);
                Ok(())
            })
        };
        let mut first_pass = |take: Each<Record>| {
            let audit = &mut |entry| {
                lacking.push(trail.lacks(entry));
                Ok(())
            };
            Backup::read(file, Pass { record: Some(take), audit: Some(audit), ..Pass::default() })
                .map(|read| backup = read)
        };
        each_page(size, &mut first_pass, compare)?;
        drop(trail);
        let is_foreign = backup.identity != head.identity;
        if is_behind && !is_foreign {
            backup.margin(!head.has_roll() && head.gone_back().is_none(), margin)?;
            return self.restore_lost_commits(
                file,
                &CheckedBackup { backup, margin: 0, is_foreign, lacking },
                margin,
                head.gone_back().is_some(),
            );
        }
        let margin = backup.margin(is_foreign, margin)?;
        let mut restored = self.merge(file, &CheckedBackup { backup, margin, is_foreign, lacking })?;
        restored
            .notes
            .extend(head.gone_back().map(|_| "The store has gone back: run `seqmark recover`.".into()));
        Ok(restored)
    }

    /// Merges a backup that has been checked against this store, or for a new one.
    fn merge(&mut self, file: &mut dyn Rereadable, checked: &CheckedBackup) -> Result<Restored> {
        let CheckedBackup { backup, margin, is_foreign, lacking } = checked;
        self.merge_audit(file, lacking)?;
        // Before the tidemarks, or a key that the backup knows could be given a second number in between.
        let disagreements = if backup.has_ledgers { self.merge_ledgers(file)? } else { 0 };
        let mut plan = Restoring {
            backup,
            margin: *margin,
            is_foreign: *is_foreign,
            restored: Restored::default(),
            on_store: Vec::new(),
            on_sequences: Notes::default(),
        };
        self.run_job(&mut plan, &mut |take| Backup::each_record(file, take))?;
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
        each_page(size, &mut rows, |page| self.merge_ledger_rows(page).map(|more| disagreements += more))?;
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
        each_page(size, &mut numbered, |page| {
            self.give_way();
            self.transact(&[], |transaction| {
                transaction.append_audit(page);
                Ok(())
            })
        })
    }
}
