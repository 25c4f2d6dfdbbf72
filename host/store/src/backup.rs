//! Backups. They are not stores, so that one cannot be put in a store's place by mistake.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use seqmark_api::{AuditEntry, Restored};
use seqmark_core::{Code, Record, Result, Rule, Rules, check_format};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::tables::{FORMAT, Head, Tables, encode};
use crate::{Backend, Database, StoredToken, Transaction, audit, open};

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    seqmark_backup: i64,
    crc32: u32,
    #[serde(borrow)]
    content: &'a RawValue,
}

/// All of an envelope that every later version keeps.
#[derive(Deserialize)]
struct Versioned {
    seqmark_backup: i64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Backup {
    pub identity: String,
    made_at: Timestamp,
    rules: Rules,
    tokens: Vec<StoredToken>,
    records: Vec<Record>,
    /// Newest first.
    audit: Vec<AuditEntry>,
}

impl Backup {
    pub fn of(tables: &mut Tables, head: &Head) -> Result<Backup> {
        let mut records = Vec::new();
        tables.every_entry(head, |entry| records.push(entry.record.without_password()))?;
        Ok(Backup {
            identity: head.identity.clone(),
            made_at: Timestamp::now(),
            rules: tables.rules()?,
            tokens: tables.tokens()?,
            records,
            audit: tables.audit(None, None, u64::MAX)?,
        })
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let content =
            serde_json::value::to_raw_value(self).map_err(|error| Code::Other.error(error.to_string()))?;
        let crc32 = crc32fast::hash(content.get().as_bytes());
        Ok((encode(&Envelope { seqmark_backup: FORMAT, crc32, content: &content })? + "\n").into_bytes())
    }

    pub fn parse(bytes: &[u8]) -> Result<Backup> {
        let refuse = |cause: String| {
            Code::Invalid.error(format!("this is not a whole file from `seqmark backup`: {cause}"))
        };
        let versioned: Versioned =
            serde_json::from_slice(bytes).map_err(|error| refuse(error.to_string()))?;
        check_format("backup", versioned.seqmark_backup, FORMAT)
            .map_err(|error| Code::Invalid.error(error.message))?;
        let envelope: Envelope = serde_json::from_slice(bytes).map_err(|error| refuse(error.to_string()))?;
        if crc32fast::hash(envelope.content.get().as_bytes()) != envelope.crc32 {
            return Err(refuse("it fails its checksum, so it was damaged, edited or reformatted".into()));
        }
        serde_json::from_str(envelope.content.get()).map_err(|error| refuse(error.to_string()))
    }

    fn margin(&self, is_lost: bool, margin: Option<u64>) -> Result<u64> {
        margin.filter(|margin| *margin > 0).or((!is_lost).then_some(0)).ok_or_else(|| {
            Code::WouldReissue.error(format!(
                "the store that was backed up is not here, or has gone back, and it may have reserved IDs since {:.0}; \
                 give a margin of more IDs than any one sequence can have used since then",
                self.made_at
            ))
        })
    }

    /// `is_lost` says that this store is not the one that was backed up, and so cannot vouch for
    /// what happened since.
    pub fn merge_into(
        &self,
        transaction: &mut Transaction,
        is_lost: bool,
        margin: Option<u64>,
        actor: &str,
    ) -> Result<Restored> {
        // Nor can one that was rebuilt from an older backup, or had an old copy put over it.
        let mut is_behind = is_lost;
        for record in &self.records {
            is_behind = is_behind || record.is_ahead_of(transaction.record(record.name())?);
        }
        let margin = self.margin(is_behind, margin)?;
        let mut restored = Restored::default();
        restored.notes.extend(is_behind.then(|| {
            "Changes made after the backup are lost. Before anyone draws, repeat each later alter, advance or import.".into()
        }));
        self.merge_audit(transaction)?;
        if is_behind {
            self.merge_tokens(transaction, actor, &mut restored.notes)?;
        }
        // Whatever calls for a margin may have lost whole sequences too.
        if margin > 0 {
            self.switch_autocreate_off(transaction, actor, &mut restored.notes)?;
            restored.notes.push(
                "Never restore this backup, or an older one, again: if the store is lost, the same margin would \
                 give the same IDs. Keep one that is made from now on."
                    .into(),
            );
        }
        let made_ms = self.made_at.as_millisecond().try_into().unwrap_or(0);
        for record in &self.records {
            let live = transaction.record(record.name())?;
            let live_is_missing = live.and_then(Record::definition).is_none();
            let Some(merged) = record.clone().restored_from(made_ms, live, margin, crate::now_ms()) else {
                restored.notes.push(format!(
                    "{} now runs in the other direction, and was left as it is.",
                    record.name()
                ));
                continue;
            };
            match (live.and_then(Record::sequence), merged.sequence()) {
                (_, None) => {}
                (None, Some(_)) => restored.added += 1,
                (Some(before), Some(after)) if before.next == after.next => restored.unchanged += 1,
                (Some(_), Some(_)) => restored.advanced += 1,
            }
            let has_ids = |record: &Record| record.sequence().is_none_or(|sequence| sequence.next.is_some());
            if !has_ids(&merged) && has_ids(record) && live.is_none_or(has_ids) {
                restored.notes.push(format!(
                    "{} has no IDs left: the margin passes its bound, or it has cycled and this definition does not.",
                    merged.name()
                ));
            }
            if margin > 0 && record.sequence().is_some_and(|old| old.note_if_ahead(crate::now_ms()).is_some())
            {
                restored.notes.push(format!(
                    "{} was ahead of this clock, so how far it got is not known. Advance it past the furthest ID in your tables.",
                    merged.name()
                ));
            }
            if live_is_missing && merged.counter().is_some() {
                restored.notes.push(format!(
                    "A backup has no passwords, so set the counter of {} again.",
                    merged.name()
                ));
            }
            if margin > 0 && merged.counter().is_some_and(|counter| counter.kind.is_native()) {
                restored.notes.push(format!(
                    "{} is a native sequence, and refuses until it is moved past the margin in its database.",
                    merged.name()
                ));
            }
            transaction.put(merged, "restore", actor)?;
        }
        Ok(restored)
    }

    /// Adds the backup's entries that the store lacks, with their own times, after those that it has.
    fn merge_audit(&self, transaction: &mut Transaction) -> Result<()> {
        let content = |entry: &AuditEntry| encode(&AuditEntry { id: 0, ..entry.clone() });
        let mut present: HashMap<String, usize> = HashMap::new();
        for entry in transaction.tables.audit(None, None, u64::MAX)? {
            *present.entry(content(&entry)?).or_default() += 1;
        }
        for entry in self.audit.iter().rev() {
            match present.get_mut(&content(entry)?) {
                Some(count @ 1..) => *count -= 1,
                _ => transaction.append_audit(entry.clone())?,
            }
        }
        Ok(())
    }

    fn merge_tokens(
        &self,
        transaction: &mut Transaction,
        actor: &str,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let mut tokens = transaction.tokens()?;
        for theirs in &self.tokens {
            match tokens.binary_search_by_key(&theirs.key(), StoredToken::key) {
                Err(place) => {
                    tokens.insert(place, theirs.clone());
                    transaction.audit(
                        actor,
                        "restore-token",
                        None,
                        &Vec::new(),
                        &audit::of_token(&theirs.token),
                    )?;
                }
                Ok(place) if tokens[place].hash != theirs.hash => notes.push(format!(
                    "The store has its own token \"{}\", so the backup's of that name is not valid.",
                    theirs.token.name
                )),
                Ok(_) => {}
            }
        }
        transaction.tables.set_tokens(&tokens)?;
        notes.push("The backup's tokens are valid. Revoke again any that had been revoked.".into());
        Ok(())
    }

    fn switch_autocreate_off(
        &self,
        transaction: &mut Transaction,
        actor: &str,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let (live, mut patterns) = (transaction.rules()?.list, HashSet::new());
        let rules = self.rules.list.iter().chain(&live).filter(|rule| patterns.insert(rule.pattern.key()));
        let list = rules.map(|rule| Rule { enabled: false, ..rule.clone() }).collect();
        transaction.set_rules(&Rules { list, version: None }, actor)?;
        notes.push(
            "Autocreate is off. Sequences made after the backup are missing, and it would start them again: \
             create and advance those before you switch it on."
                .into(),
        );
        Ok(())
    }
}

impl Database {
    /// Makes a store from a backup, where there is none. It keeps the lost store's identity, so
    /// that holders which are still running can tell if the margin was too small.
    pub fn from_backup(
        backend: Box<dyn Backend>,
        backup: &[u8],
        margin: Option<u64>,
        actor: &str,
    ) -> Result<(Database, Restored)> {
        let backup = Backup::parse(backup)?;
        backup.margin(true, margin)?;
        let mut restored = Restored::default();
        let database = Database::open_or(backend, |backend| {
            let fill = |transaction: &mut Transaction| {
                restored = backup.merge_into(transaction, true, margin, actor)?;
                Ok(())
            };
            open::create(backend, &backup.identity, fill).map(Some)
        })?;
        if !database.is_new() {
            return Err(Code::AlreadyExists
                .error(format!("there is a store at {} now; restore again", database.place())));
        }
        Ok((database, restored))
    }
}
