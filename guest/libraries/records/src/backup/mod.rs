//! A backup's file: one JSON document, written and read a piece at a time. It is not a store, so that
//! it cannot be put in a store's place by mistake.

mod document;
mod writing;

use std::io::{Read, Seek};

use jiff::Timestamp;
use seqmark_core::{Code, Each, Record, Result, check_format};
use serde::de::{DeserializeOwned, IgnoredAny};

use self::document::{Document, unreadable, unsound};
use crate::ledger::BackedUp;
use crate::witness::Memory;
use crate::{AuditEntry, FORMAT};

const ENVELOPE: &[&str] = &["seqmark_backup", "content", "crc32"];
/// The members that the content has in every format.
const CONTENT: &[&str] = &["identity", "made_at", "rules", "tokens", "records", "audit"];

/// Something to read more than once, such as a file.
pub trait Rereadable: Read + Seek {}

impl<T: Read + Seek> Rereadable for T {}

/// All of a backup but its records, its audit trail and its ledgers.
#[derive(Default)]
pub struct Backup {
    pub(crate) identity: String,
    pub(crate) made_at: Timestamp,
    /// Before format 3, it has only the rules and the tokens.
    pub(crate) memory: Memory,
    pub(crate) has_ledgers: bool,
    pub(crate) audit_count: usize,
}

/// One reading of a file.
#[derive(Default)]
pub(crate) struct Pass<'a> {
    pub record: Option<Each<'a, Record>>,
    /// Newest first.
    pub audit: Option<Each<'a, AuditEntry>>,
    pub ledger: Option<Each<'a, BackedUp>>,
    /// The file has been checked, and nothing after the records is wanted.
    pub ends_after_records: bool,
}

/// Goes through a list, and gives its length.
fn list<T: DeserializeOwned>(document: &mut Document, each: &mut Option<Each<T>>) -> Result<usize> {
    document.items(|document| match each {
        Some(each) => each(document.value()?),
        None => document.value::<IgnoredAny>().map(drop),
    })
}

impl Backup {
    pub(crate) fn read(file: &mut dyn Rereadable, mut pass: Pass) -> Result<Backup> {
        file.rewind().map_err(unreadable)?;
        let (mut backup, mut document) = (Backup::default(), Document::new(file));
        let (mut envelope, mut sums) = (document.object(ENVELOPE)?, [0; 2]);
        while let Some(key) = document.key(&mut envelope)? {
            match &*key {
                "seqmark_backup" => check_format("backup", document.value()?, FORMAT)
                    .map_err(|error| Code::Invalid.error(error.message))?,
                "content" => {
                    document.start_sum();
                    backup.read_content(&mut document, &mut pass)?;
                    if pass.ends_after_records {
                        return Ok(backup);
                    }
                    sums[0] = document.sum();
                }
                "crc32" => sums[1] = document.value()?,
                _ => drop(document.value::<IgnoredAny>()?),
            }
        }
        document.end()?;
        if sums[0] != sums[1] {
            return Err(unsound("it fails its checksum, so it was damaged, edited or reformatted"));
        }
        Ok(backup)
    }

    fn read_content(&mut self, document: &mut Document, pass: &mut Pass) -> Result<()> {
        let mut content = document.object(CONTENT)?;
        while let Some(key) = document.key(&mut content)? {
            match &*key {
                "identity" => self.identity = document.value()?,
                "made_at" => self.made_at = document.value()?,
                "rules" => self.memory.rules = document.value()?,
                "tokens" => self.memory.tokens = document.value()?,
                "memory" => {
                    let Memory { rules, tokens, .. } = std::mem::take(&mut self.memory);
                    self.memory = Memory { rules, tokens, ..document.value()? };
                }
                "records" if pass.ends_after_records => return list(document, &mut pass.record).map(drop),
                "records" => drop(list(document, &mut pass.record)?),
                "audit" => self.audit_count = list(document, &mut pass.audit)?,
                "ledger" => self.has_ledgers = list(document, &mut pass.ledger).map(|_| true)?,
                _ => drop(document.value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
