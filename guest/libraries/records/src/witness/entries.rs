//! A witness's entries, and the keys under which they are kept.

use std::ops::Range;

use seqmark_core::{Code, Record, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Revision, encode};

/// What some work does with the entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It only reads.
    Read,
    /// It writes all or nothing, and no other writer overlaps it. A crash of the machine may lose that.
    Write,
    /// The same, and it is on disk when it ends, with all that was written before.
    Sync,
}

/// What tells a file from a copy of it. Numbers are in decimal, and what is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileMark {
    /// Its inode.
    pub inode: String,
    /// When it was made, in nanoseconds since 1970.
    pub born: String,
}

impl FileMark {
    /// Not every program of an account can read a birth time.
    pub(super) fn may_be(&self, other: &FileMark) -> bool {
        let agree = |one: &str, other: &str| one.is_empty() || other.is_empty() || one == other;
        agree(&self.inode, &other.inode) && agree(&self.born, &other.born)
    }
}

/// Text by key, in a place that all the processes of an account share.
pub trait Entries {
    /// The file that they are in.
    fn file(&self) -> &FileMark;

    /// The text of a key.
    fn get(&mut self, key: &str) -> Result<Option<String>>;

    /// The text of each key.
    fn get_each(&mut self, keys: &[String]) -> Result<Vec<Option<String>>> {
        keys.iter().map(|key| self.get(key)).collect()
    }

    /// Adds an entry, or replaces it.
    fn put(&mut self, key: &str, text: &str) -> Result<()>;

    /// The first entries whose keys are in a range, in the order of their bytes.
    fn range(&mut self, keys: Range<&str>, limit: usize) -> Result<Vec<(String, String)>>;

    /// Removes the entries whose keys are in a range.
    fn remove(&mut self, keys: Range<&str>) -> Result<()>;
}

/// Work on the entries. It can be run again after an error.
pub type WithEntries<'a> = &'a mut dyn FnMut(&mut dyn Entries) -> Result<()>;

/// Each has the rows of one commit, one to a line. Its key starts with the store's count of backups.
pub(super) const ROWS: &str = "ledger/";
pub(super) const RECORDS: &str = "record/";
pub(super) const SETTINGS: &str = "setting/";

/// What the keys of one store's entries start with.
pub(super) fn prefix_of(identity: &str) -> String {
    format!("of/{identity}/")
}

pub(super) fn record_key(identity: &str, key: &str) -> String {
    format!("of/{identity}/{RECORDS}{key}")
}

/// What the keys of the rows start with that were kept while the store had counted so many backups.
pub(super) fn rows_key(identity: &str, backups: u64) -> String {
    format!("of/{identity}/{ROWS}{backups:010}/")
}

/// The first key past all that start with a prefix, which ends with a slash.
pub(super) fn end_of(prefix: &str) -> String {
    format!("{}0", &prefix[..prefix.len() - 1])
}

/// The first key past another. No key has a control character.
pub(super) fn after(key: &str) -> String {
    format!("{key}\u{1}")
}

pub(super) fn read<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Code::Other.error(format!("an entry is damaged: {error}")))
}

/// A record as it was committed. Most uses need not read its JSON.
pub(super) struct Remembered {
    pub revision: Option<Revision>,
    /// This machine's term, and how many commits that had made to the record.
    pub mark: Option<(u64, u64)>,
    pub json: String,
}

impl Remembered {
    pub fn new(record: &Record, revision: Option<Revision>) -> Result<Remembered> {
        Ok(Remembered { revision, mark: None, json: encode(&record.witnessed())? })
    }

    pub fn parse(text: &str) -> Result<Remembered> {
        let (label, json) = text.split_once(' ').unwrap_or_default();
        let (revision, mark): (Option<(i64, i64)>, _) = read(label)?;
        Ok(Remembered {
            revision: revision.map(|(one, other)| Revision(one, other)),
            mark,
            json: json.into(),
        })
    }

    pub fn find(entries: &mut dyn Entries, identity: &str, key: &str) -> Result<Option<Remembered>> {
        entries.get(&record_key(identity, key))?.as_deref().map(Remembered::parse).transpose()
    }

    pub fn find_each(
        entries: &mut dyn Entries,
        identity: &str,
        keys: &[&str],
    ) -> Result<Vec<Option<Remembered>>> {
        let keys: Vec<_> = keys.iter().map(|key| record_key(identity, key)).collect();
        entries
            .get_each(&keys)?
            .iter()
            .map(|text| text.as_deref().map(Remembered::parse).transpose())
            .collect()
    }

    pub fn save(&self, entries: &mut dyn Entries, identity: &str, key: &str) -> Result<()> {
        let label = encode(&(self.revision.map(|Revision(one, other)| (one, other)), self.mark))?;
        entries.put(&record_key(identity, key), &format!("{label} {}", self.json))
    }

    /// Whether it is the very write that has this revision.
    pub fn has(&self, revision: Option<Revision>) -> bool {
        revision.is_some() && self.revision == revision
    }

    pub fn record(&self) -> Result<Record> {
        read(&self.json)
    }
}
