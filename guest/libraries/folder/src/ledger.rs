//! A ledger's rows, as files.
//!
//! A write puts its rows in the record's cell, so that one rename commits both. The next writer gives each
//! of those a file of its own before it replaces the cell. A reader looks at the cell, and then at the files.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;

use seqmark_core::{Record, Result};
use seqmark_records::{LEDGER_PREFIX, LedgerRow};
use serde::{Deserialize, Serialize};

use crate::Files;
use crate::cell::{Cell, seal};

/// What a record's cell has.
#[derive(Serialize, Deserialize)]
pub(crate) struct Kept {
    #[serde(flatten)]
    pub record: Record,
    /// The rows that the last write added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ledger: Vec<LedgerRow>,
}

/// The hash of the sequence that a row is from, and the name of the row's file.
pub(crate) fn split(key: &str) -> (&str, String) {
    let (hash, rest) = key.trim_start_matches(LEDGER_PREFIX).split_once('/').unwrap_or_default();
    (hash, rest.replace('/', "-"))
}

/// One sequence's rows.
pub(crate) struct Ledger<'a, F> {
    /// Only its folder is used.
    place: Cell<'a, F>,
    /// By the names that their files will have.
    unfiled: BTreeMap<String, LedgerRow>,
}

impl<'a, F: Files> Ledger<'a, F> {
    pub fn new(files: &'a F, hash: &str, unfiled: &[LedgerRow]) -> Self {
        let unfiled = unfiled.iter().map(|row| (split(&row.0).1, row.clone())).collect();
        Ledger { place: Cell { files, folder: format!("ledger-{hash}") }, unfiled }
    }

    /// Makes the files durable. Others may be doing the same.
    pub fn file(&self, format: i64) -> Result<()> {
        let Cell { files, folder } = &self.place;
        let failed = |error: io::Error| self.place.unavailable(&error);
        // It may be there already. If it cannot be made, no file can be.
        let _ = files.make_folder(folder);
        for (name, row) in &self.unfiled {
            let draft = format!("{folder}/draft-{:016x}", files.random());
            files.write_new(&draft, &seal(row, format)?).map_err(failed)?;
            files.rename(&draft, &format!("{folder}/{name}")).map_err(failed)?;
        }
        files.sync_folder(folder).and_then(|()| files.sync_folder(".")).map_err(failed)
    }

    pub fn row(&self, name: &str) -> Result<Option<LedgerRow>> {
        if let Some(row) = self.unfiled.get(name) {
            return Ok(Some(row.clone()));
        }
        match self.place.files.read(&format!("{}/{name}", self.place.folder)) {
            Ok(contents) => Ok(Some(self.place.unseal(&contents)?.0)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.place.unavailable(&error)),
        }
    }

    pub fn range(&self, names: Range<String>, limit: usize, backwards: bool) -> Result<Vec<LedgerRow>> {
        let mut all = match self.place.files.list(&self.place.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|error| self.place.unavailable(&error))?,
        };
        all.extend(self.unfiled.keys().cloned());
        all.retain(|name| names.contains(name));
        all.sort_unstable_by(|a, b| if backwards { b.cmp(a) } else { a.cmp(b) });
        all.dedup();
        all.iter().take(limit).filter_map(|name| self.row(name).transpose()).collect()
    }
}
