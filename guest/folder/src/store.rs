//! The store: one cell for itself, and one for each name.

use std::time::Duration;

use seqmark_core::{
    Admin, Change, Clock, Code, Name, Outcome, Record, Request, Reservation, Reserve, Result, Rules,
    Sequence, check_room,
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Files;
use crate::cell::Cell;

const HEAD_FOLDER: &str = "seqmark-store";
const COMMANDS_STORE: &str = "seqmark.db";
const RECORD_PREFIX: &str = "seq-";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Head {
    identity: String,
    /// At least the number of names: creators that lose a race count too.
    name_count: u64,
    rules: Rules,
}

/// A store in a folder. Creating a sequence or setting rules makes the store if the folder has none.
pub struct Folder<F>(pub F);

impl<F: Files> Folder<F> {
    /// Every record, those of deleted sequences too, in order of key.
    pub fn records(&self) -> Result<Vec<Record>> {
        self.head()?;
        let mut records: Vec<Record> = Vec::new();
        for folder in self.record_folders()? {
            records.extend(self.cell(folder).get()?);
        }
        records.sort_unstable_by(|a, b| a.name().key().cmp(b.name().key()));
        Ok(records)
    }

    /// Whether a store has been made here.
    pub fn exists(&self) -> Result<bool> {
        Ok(self.head()?.is_some())
    }

    fn cell(&self, folder: String) -> Cell<'_, F> {
        Cell { files: &self.0, folder }
    }

    /// Named by a hash, which suits any file system's rules on letter case, length and characters.
    fn record_cell(&self, name: &Name) -> Cell<'_, F> {
        self.cell(format!("{RECORD_PREFIX}{}", hex::encode(&Sha256::digest(name.key())[..16])))
    }

    fn names(&self) -> Result<Vec<String>> {
        self.0.list(".").map_err(|error| self.cell(".".into()).unavailable(&error))
    }

    fn record_folders(&self) -> Result<Vec<String>> {
        let mut names = self.names()?;
        names.retain(|name| name.strip_prefix(RECORD_PREFIX).is_some_and(|hash| hash.len() == 32));
        Ok(names)
    }

    fn head(&self) -> Result<Option<Head>> {
        let cell = self.cell(HEAD_FOLDER.into());
        match cell.get()? {
            // Look again: another process may have made the store and a sequence meanwhile.
            None if !self.record_folders()?.is_empty() => {
                cell.get()?.ok_or_else(|| cell.damaged("is gone")).map(Some)
            }
            head => Ok(head),
        }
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

    fn update_head<R>(&self, change: impl Fn(&mut Head) -> Result<R>) -> Result<R> {
        if self.head()?.is_none() {
            self.check_no_store_is_near()?;
        }
        self.cell(HEAD_FOLDER.into()).update(|slot| {
            change(slot.get_or_insert_with(|| Head {
                identity: format!("{:016x}{:016x}", self.0.random(), self.0.random()),
                name_count: 0,
                rules: Rules::default(),
            }))
        })
    }

    /// Saves what `change` leaves in the slot, even if it then returns an error.
    fn update<R>(&self, name: &Name, change: impl Fn(&mut Option<Record>) -> Result<R>) -> Result<R> {
        let cell = self.record_cell(name);
        cell.update(|slot: &mut Option<Record>| {
            if slot.as_ref().is_some_and(|record| record.name().key() != name.key()) {
                return Err(cell.damaged(&format!("is not that of {name}")));
            }
            let was_missing = slot.is_none();
            let result = change(slot);
            if was_missing && slot.is_some() {
                self.update_head(|head| check_room(head.name_count).map(|()| head.name_count += 1))?;
            }
            Ok(result)
        })?
    }
}

impl<F: Files> Clock for Folder<F> {
    fn now_ms(&self) -> u64 {
        self.0.now_ms()
    }

    fn tick(&self) -> bool {
        self.0.pause(Duration::from_millis(1));
        true
    }
}

impl<F: Files> Reserve for Folder<F> {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        let result =
            self.update(&request.name, |slot| seqmark_core::reserve(slot, request, self, || self.rules()));
        match result {
            Err(error) if error.code == Code::NotFound && !self.exists()? => {
                Err(Code::NotFound
                    .error(format!("{error}. The folder has no store yet: is it the right one?")))
            }
            result => result,
        }
    }
}

impl<F: Files> Admin for Folder<F> {
    fn describe(&self, name: &Name) -> Result<Sequence> {
        self.update(name, |slot| Sequence::of(slot.as_ref(), name)).map(|sequence| sequence.at(self.now_ms()))
    }

    fn list(&self) -> Result<Vec<Sequence>> {
        Ok(self
            .records()?
            .iter()
            .filter_map(Record::sequence)
            .map(|sequence| sequence.at(self.now_ms()))
            .collect())
    }

    fn change(&self, name: &Name, change: &Change) -> Result<Outcome> {
        self.update(name, |slot| change.apply(slot, name, self.now_ms()))
    }

    fn rules(&self) -> Result<Rules> {
        Ok(self.head()?.map(|head| head.rules).unwrap_or_default())
    }

    fn set_rules(&self, rules: &Rules) -> Result<Rules> {
        self.update_head(|head| {
            head.rules = head.rules.replace(rules)?;
            Ok(head.rules.clone())
        })
    }
}
