//! The backend: one cell for the head, and one for each name.

use std::ops::Range;

use seqmark_core::{Code, Each, Record, Result, Rules, refuse};
use seqmark_records::{
    Commit, FORMAT_WITHOUT_ROLL, Head, Hold, LedgerRow, Reading, Records, Revision, Scanned, State, Write,
    decode, encode,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Files;
use crate::cell::{Cell, Found};
use crate::ledger::{self, Kept, Ledger};

const HEAD_FOLDER: &str = "seqmark-store";
const COMMANDS_STORE: &str = "seqmark.db";
const RECORD_PREFIX: &str = "seq-";
const RULES: &str = "rules";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct HeadCell {
    identity: String,
    /// At least the number of names: creators that lose a race count too.
    name_count: u64,
    rules: Rules,
    #[serde(default)]
    state: State,
}

/// Records in a folder. It commits one at a time, holds nothing, and keeps no tokens, usage or audit
/// trail. The first commit makes the store.
pub struct Cells<'a, F>(pub &'a F);

impl<F: Files> Cells<'_, F> {
    fn cell(&self, folder: String) -> Cell<'_, F> {
        Cell { files: self.0, folder }
    }

    /// Named by a hash, which suits any file system's rules on letter case, length and characters.
    fn record_cell(&self, key: &str) -> Cell<'_, F> {
        self.cell(format!("{RECORD_PREFIX}{}", hex::encode(&Sha256::digest(key)[..16])))
    }

    fn names(&self) -> Result<Vec<String>> {
        self.0.list(".").map_err(|error| self.cell(".".into()).unavailable(&error))
    }

    fn record_folders(&self) -> Result<Vec<String>> {
        let mut names = self.names()?;
        names.retain(|name| name.strip_prefix(RECORD_PREFIX).is_some_and(|hash| hash.len() == 32));
        Ok(names)
    }

    pub(crate) fn head_cell(&self) -> Result<Option<Found<HeadCell>>> {
        let cell = self.cell(HEAD_FOLDER.into());
        match cell.find()? {
            // Look again: another process may have made the store and a sequence meanwhile.
            None if !self.record_folders()?.is_empty() => {
                cell.find()?.ok_or_else(|| cell.damaged("is gone")).map(Some)
            }
            head => Ok(head),
        }
    }

    fn head(&self) -> Result<Head> {
        let Some(found) = self.head_cell()? else {
            return Ok(Head { format: FORMAT_WITHOUT_ROLL, ..Head::new("") });
        };
        let mut head = Head::new(&found.value.identity);
        (head.format, head.revision) = (found.format, found.revision());
        (head.name_count, head.state) = (found.value.name_count, found.value.state);
        Ok(head)
    }

    /// The ledger that has a row, or would.
    fn ledger(&self, key: &str) -> Result<Ledger<'_, F>> {
        let hash = ledger::split(key).0;
        let kept = self.cell(format!("{RECORD_PREFIX}{hash}")).find::<Kept>()?;
        Ok(Ledger::new(self.0, hash, &kept.map(|kept| kept.value.ledger).unwrap_or_default()))
    }

    fn record(&self, key: &str) -> Result<Option<Found<Kept>>> {
        let cell = self.record_cell(key);
        match cell.find::<Kept>()? {
            Some(found) if found.value.record.name().key() != key => {
                Err(cell.damaged(&format!("is not that of {key:?}")))
            }
            found => Ok(found),
        }
    }

    /// Every record, in order of key.
    fn all(&self) -> Result<Vec<Found<Record>>> {
        let mut all: Vec<Found<Record>> = Vec::new();
        for folder in self.record_folders()? {
            all.extend(self.cell(folder).find()?);
        }
        all.sort_unstable_by(|a, b| a.value.name().key().cmp(b.value.name().key()));
        Ok(all)
    }

    fn write(&self, write: &Write, format: i64) -> Result<Option<Revision>> {
        match (self.record(&write.key)?, &write.stored.record) {
            (found, Some(record)) if found.as_ref().map(Found::revision) == write.expected => {
                if let Some(rows @ [(key, _), ..]) = found.as_ref().map(|found| &found.value.ledger[..]) {
                    Ledger::new(self.0, ledger::split(key).0, rows).file(format)?;
                }
                let kept = Kept { record: record.clone(), ledger: write.ledger.clone() };
                self.record_cell(&write.key).replace(found.as_ref(), &kept, format)
            }
            _ => Ok(None),
        }
    }

    /// Says whether its condition held. Most commits change nothing that the head's cell keeps.
    fn write_head(&self, Commit { head, settings, .. }: &Commit) -> Result<bool> {
        let found = self.head_cell()?;
        if found.as_ref().map(Found::revision).unwrap_or_default() != head.revision {
            return Ok(false);
        }
        let (identity, mut rules) = match &found {
            Some(found) => (found.value.identity.clone(), found.value.rules.clone()),
            None => {
                self.check_no_store_is_near()?;
                (format!("{:016x}{:016x}", self.0.random(), self.0.random()), Rules::default())
            }
        };
        if let Some((_, Some(json))) = settings.iter().find(|(name, _)| name == RULES) {
            rules = decode(json)?;
        }
        let new = HeadCell { identity, name_count: head.name_count, rules, state: head.state.clone() };
        Ok(found.as_ref().is_some_and(|found| found.format == head.format && found.value == new)
            || self.cell(HEAD_FOLDER.into()).replace(found.as_ref(), &new, head.format)?.is_some())
    }

    /// Whoever has a store here or next door means that one. A second would start again at 1.
    fn check_no_store_is_near(&self) -> Result<()> {
        let has = |names: &[String], wanted| names.iter().any(|name| name == wanted);
        let problem = if has(&self.names()?, COMMANDS_STORE) {
            format!(
                "this folder has the `seqmark` command's store, {COMMANDS_STORE}, which this component cannot open; use the command, or a server"
            )
        } else if let Some((folder, _)) = self
            .0
            .neighbours()
            .iter()
            .find(|(_, names)| has(names, HEAD_FOLDER) || has(names, COMMANDS_STORE))
        {
            format!(
                "only the first folder is used, and {folder:?} has a store; give that one first, or leave it out"
            )
        } else {
            return Ok(());
        };
        Err(Code::WouldReissue.error(format!("a second store would start every sequence again: {problem}")))
    }
}

fn lost() -> seqmark_core::Error {
    Code::Conflict.error("too many processes are writing to the store's folder")
}

impl<F: Files> Records for Cells<'_, F> {
    fn read(&mut self, keys: &[&str], _: Hold) -> Result<Reading> {
        let head = self.head()?;
        let found = |key: &&str| {
            Ok(self
                .record(key)?
                .map(|found| (found.revision(), found.value.record))
                .map(|(revision, record)| (record.into(), revision)))
        };
        Ok((head, keys.iter().map(found).collect()))
    }

    fn setting(&mut self, name: &str) -> Result<Option<String>> {
        let rules = self.head_cell()?.map(|found| found.value.rules).unwrap_or_default();
        (name == RULES).then(|| encode(&rules)).transpose()
    }

    fn scan(&mut self, _: Option<i64>, each: Each<Result<Scanned>>) -> Result<()> {
        self.all()?.into_iter().try_for_each(|found| {
            let revision = found.revision();
            each(Ok(Scanned { stored: found.value.into(), revision, is_unsettled: false }))
        })
    }

    /// All of them, since finding any means reading every cell.
    fn keys_after(&mut self, key: &str, _: usize) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        for folder in self.record_folders()? {
            match self.cell(folder).find::<Record>() {
                // Its key is inside it. It refuses every draw, and must not stop a recovery.
                Err(error) if error.code == Code::Other => {}
                found => keys.extend(found?.map(|found| found.value.name().key().to_owned())),
            }
        }
        keys.retain(|other| **other > *key);
        keys.sort_unstable();
        Ok(keys)
    }

    fn commit(&mut self, commit: &Commit) -> Result<()> {
        if !commit.ledger.is_empty() {
            refuse!(Invalid, "a folder cannot take in the ledger of a backup");
        }
        if !self.write_head(commit)? {
            return Err(lost());
        }
        commit
            .writes
            .iter()
            .try_for_each(|write| self.write(write, commit.head.format)?.map(drop).ok_or_else(lost))
    }

    fn commit_each(&mut self, writes: &[Write]) -> Result<(Head, Vec<Option<Revision>>)> {
        let format = self.head()?.format;
        let revisions = writes.iter().map(|write| self.write(write, format)).collect::<Result<_>>()?;
        Ok((self.head()?, revisions))
    }

    fn release(&mut self) {}

    fn ledger_rows(&mut self, keys: &[String]) -> Result<Vec<LedgerRow>> {
        let row = |key: &String| self.ledger(key)?.row(&ledger::split(key).1);
        keys.iter().filter_map(|key| row(key).transpose()).collect()
    }

    fn ledger_range(&mut self, keys: Range<&str>, limit: usize, backwards: bool) -> Result<Vec<LedgerRow>> {
        self.ledger(keys.start)?.range(
            ledger::split(keys.start).1..ledger::split(keys.end).1,
            limit,
            backwards,
        )
    }

    fn begin_whole(&mut self) -> Result<()> {
        Err(Code::Invalid.error("a folder cannot write many records at once"))
    }

    fn page_records(&self) -> usize {
        1
    }

    /// Release 1.0.0 draws from a cell without a look at the head, so each must say that it is raised.
    fn newest_format(&self) -> i64 {
        FORMAT_WITHOUT_ROLL
    }

    fn finish_upgrade(&mut self) -> Result<()> {
        for folder in self.record_folders()? {
            let cell = self.cell(folder);
            while let Some(found) = cell.find::<Record>()?.filter(|found| found.format < FORMAT_WITHOUT_ROLL)
            {
                cell.replace(Some(&found), &found.value, FORMAT_WITHOUT_ROLL)?;
            }
        }
        Ok(())
    }
}
