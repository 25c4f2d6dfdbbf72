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
    /// The same, and it is on disk when it ends.
    Sync,
}

/// Text by key, in a place that all the processes of an account share.
pub trait Entries {
    /// The text of a key.
    fn get(&mut self, key: &str) -> Result<Option<String>>;

    /// Adds an entry, or replaces it.
    fn put(&mut self, key: &str, text: &str) -> Result<()>;

    /// The first entries whose keys are in a range, in the order of their bytes.
    fn range(&mut self, keys: Range<&str>, limit: usize) -> Result<Vec<(String, String)>>;

    /// Removes the entries whose keys are in a range.
    fn remove(&mut self, keys: Range<&str>) -> Result<()>;
}

/// Work on the entries. It can be run again after an error.
pub type WithEntries<'a> = &'a mut dyn FnMut(&mut dyn Entries) -> Result<()>;

pub(super) const SUMMARIES: &str = "store/";
pub(super) const RECORDS: &str = "record/";
pub(super) const REVOKED: &str = "revoked/";

/// What the keys of one store's records, ledger rows and revocations start with.
pub(super) fn prefix_of(identity: &str) -> String {
    format!("of/{identity}/")
}

pub(super) fn record_key(identity: &str, key: &str) -> String {
    format!("{}{RECORDS}{key}", prefix_of(identity))
}

/// Its text is the identity of the store that was last used there.
pub(super) fn place_key(place: &str) -> String {
    format!("place/{place}")
}

/// The first key past all that start with a prefix, which ends with a slash.
pub(super) fn end_of(prefix: &str) -> String {
    format!("{}0", &prefix[..prefix.len() - 1])
}

pub(super) fn read<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Code::Other.error(format!("an entry is damaged: {error}")))
}

/// What a witness knows of a store as a whole.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Summary {
    pub place: String,
    /// For a store in the temporary folder: the boot in which it was last used.
    pub temporary_in: Option<String>,
    pub used_ms: u64,
    /// The head has had this stamp.
    pub stamp: i64,
    /// The key of the record that was committed last.
    pub latest: Option<String>,
    pub has_issued: bool,
    /// When it was made again from a backup, and with what margin.
    pub restores: Vec<(u64, u64)>,
}

impl Summary {
    pub fn find(entries: &mut dyn Entries, identity: &str) -> Result<Option<Summary>> {
        entries.get(&format!("{SUMMARIES}{identity}"))?.as_deref().map(read).transpose()
    }

    pub fn save(&self, entries: &mut dyn Entries, identity: &str) -> Result<()> {
        entries.put(&format!("{SUMMARIES}{identity}"), &encode(self)?)
    }
}

/// A record as it was committed: its revision if that is known, a space, and its JSON. Most uses need only
/// the revision.
pub(super) struct Remembered(pub String);

impl Remembered {
    pub fn new(record: &Record, revision: Option<Revision>) -> Result<Remembered> {
        Ok(Remembered(format!("{} {}", label(revision), encode(&record.witnessed())?)))
    }

    pub fn find(entries: &mut dyn Entries, identity: &str, key: &str) -> Result<Option<Remembered>> {
        Ok(entries.get(&record_key(identity, key))?.map(Remembered))
    }

    /// Whether it is the very write that has this revision.
    pub fn has(&self, revision: Option<Revision>) -> bool {
        revision.is_some() && self.0.split_once(' ').is_some_and(|(own, _)| own == label(revision))
    }

    pub fn record(&self) -> Result<Record> {
        read(self.0.split_once(' ').unwrap_or_default().1)
    }
}

fn label(revision: Option<Revision>) -> String {
    revision.map_or("-".into(), |Revision(one, other)| format!("{one:x}.{other:x}"))
}
