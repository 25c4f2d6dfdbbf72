//! One value that processes update by compare-and-swap.
//!
//! A cell is a permanent folder. It holds `N-RANDOM.json`, the value, and the empty file
//! `N-RANDOM.head`, which says which value counts. A writer syncs a new value and then renames the
//! head. Of those who read the same head, one rename succeeds and the rest find it gone.

use std::io::{self, ErrorKind};
use std::time::Duration;

use seqmark_core::{Code, Error, Result, check_format, refuse};
use seqmark_records::{FORMAT_WITHOUT_ROLL, Revision};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Files;

/// Looks at a cell that makes no sense before it is called damaged: about half a second.
const READS_MAX: u32 = 500;
const READ_PAUSE: Duration = Duration::from_millis(1);

#[derive(Serialize, Deserialize)]
struct Sealed<'a> {
    format: i64,
    crc32: u32,
    #[serde(borrow)]
    value: &'a RawValue,
}

/// All of a value's file that every later version keeps.
#[derive(Deserialize)]
struct Versioned {
    format: i64,
}

/// What a reader found.
pub(crate) struct Found<T> {
    stem: String,
    pub value: T,
    pub format: i64,
    /// Every name that was in the folder.
    names: Vec<String>,
}

impl<T> Found<T> {
    pub fn revision(&self) -> Revision {
        revision_of(&self.stem)
    }
}

fn revision_of(stem: &str) -> Revision {
    let random = stem.split_once('-').and_then(|(_, random)| u64::from_str_radix(random, 16).ok());
    Revision(turn_of(stem).unwrap_or(0).cast_signed(), random.unwrap_or(0).cast_signed())
}

pub(crate) struct Cell<'a, F> {
    pub files: &'a F,
    pub folder: String,
}

impl<F: Files> Cell<'_, F> {
    /// Makes a value durable in the place of what was found, unless someone else has got in between.
    /// A cell's format never goes down.
    pub fn replace<T>(
        &self,
        found: Option<&Found<T>>,
        value: &impl Serialize,
        format: i64,
    ) -> Result<Option<Revision>> {
        let contents = seal(value, found.map_or(format, |found| found.format.max(format)))?;
        let stem = self.stem(found.and_then(|found| turn_of(&found.stem)).unwrap_or(0).saturating_add(1));
        if !self.files.renames_once() {
            refuse!(
                Invalid,
                "this folder is on Windows or on one of its file systems, where two programs can both rename one file, \
                 and so be given the same IDs; move its sequences to a store of the command with `seqmark import folder`"
            );
        }
        let won = match found {
            Some(found) => self.swap(found, &stem, &contents),
            None => self.make(&stem, &contents),
        };
        Ok(won.map_err(|error| self.unavailable(&error))?.then(|| revision_of(&stem)))
    }

    pub fn find<T: DeserializeOwned>(&self) -> Result<Option<Found<T>>> {
        let mut problem = "";
        for _ in 0..READS_MAX {
            let names = match self.files.list(&self.folder) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
                listed => listed.map_err(|error| self.unavailable(&error))?,
            };
            // A listing can miss a head that is being renamed, or show it twice. So neither means
            // anything until it has lasted, and no head never means a new cell.
            let heads: Vec<_> = names.iter().filter_map(|name| name.strip_suffix(".head")).collect();
            problem = match heads[..] {
                [] => "has no .head file",
                [stem] => match self.files.read(&self.path(stem, "json")) {
                    Ok(contents) => {
                        let (value, format) = self.unseal(&contents)?;
                        return Ok(Some(Found { stem: stem.into(), value, format, names }));
                    }
                    Err(error) if error.kind() == ErrorKind::NotFound => "has lost its .json file",
                    Err(error) => return Err(self.unavailable(&error)),
                },
                _ => "has several .head files, as when a backup is copied over it; keep only the highest",
            };
            self.files.pause(READ_PAUSE);
        }
        Err(self.damaged(problem))
    }

    fn swap<T>(&self, found: &Found<T>, stem: &str, contents: &[u8]) -> io::Result<bool> {
        let turn = turn_of(&found.stem).unwrap_or(0);
        let value = self.path(stem, "json");
        self.files.write_new(&value, contents)?;
        match self.files.rename(&self.path(&found.stem, "head"), &self.path(stem, "head")) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.tidy(&value);
                return Ok(false);
            }
            renamed => renamed?,
        }
        self.files.sync_folder(&self.folder)?;
        // Whoever made the cell may have died before syncing its name.
        self.files.sync_folder(".")?;
        // Values up to the old turn can never count again, and crashed writers leave some.
        let stale =
            |name: &&String| name.ends_with(".json") && turn_of(name).is_some_and(|other| other <= turn);
        found.names.iter().filter(stale).for_each(|name| self.tidy(&format!("{}/{name}", self.folder)));
        Ok(true)
    }

    /// Fills a folder and renames it into place, which fails if a filled one is there.
    fn make(&self, stem: &str, contents: &[u8]) -> io::Result<bool> {
        let draft = Cell { files: self.files, folder: format!("draft-{:016x}", self.files.random()) };
        let (value, head) = (draft.path(stem, "json"), draft.path(stem, "head"));
        self.files.make_folder(&draft.folder)?;
        self.files.write_new(&value, contents)?;
        self.files.write_new(&head, &[])?;
        self.files.sync_folder(&draft.folder)?;
        let Err(error) = self.files.rename(&draft.folder, &self.folder) else {
            return self.files.sync_folder(".").map(|()| true);
        };
        self.tidy(&value);
        self.tidy(&head);
        self.files.remove_folder(&draft.folder)?;
        if self.files.list(&self.folder).is_ok() { Ok(false) } else { Err(error) }
    }

    /// Removes a file that counts for nothing. Someone else may have been quicker.
    fn tidy(&self, file: &str) {
        let _ = self.files.remove_file(file);
    }

    fn stem(&self, turn: u64) -> String {
        format!("{turn}-{:016x}", self.files.random())
    }

    fn path(&self, stem: &str, extension: &str) -> String {
        format!("{}/{stem}.{extension}", self.folder)
    }

    pub fn unseal<T: DeserializeOwned>(&self, contents: &[u8]) -> Result<(T, i64)> {
        let unreadable = |error| self.damaged(&format!("has a value that cannot be read ({error})"));
        let Versioned { format } = serde_json::from_slice(contents).map_err(unreadable)?;
        check_format("store", format, FORMAT_WITHOUT_ROLL)?;
        let sealed: Sealed = serde_json::from_slice(contents).map_err(unreadable)?;
        if crc32fast::hash(sealed.value.get().as_bytes()) != sealed.crc32 {
            return Err(self.damaged("has a value that fails its checksum"));
        }
        Ok((serde_json::from_str(sealed.value.get()).map_err(unreadable)?, format))
    }

    pub fn damaged(&self, problem: &str) -> Error {
        Code::Other.error(format!("the store is damaged: its folder {} {problem}", self.folder))
    }

    pub fn unavailable(&self, error: &io::Error) -> Error {
        Code::Unavailable.error(format!("cannot use the store's folder {}: {error}", self.folder))
    }
}

fn turn_of(name: &str) -> Option<u64> {
    name.split_once('-')?.0.parse().ok()
}

pub(crate) fn seal(value: &impl Serialize, format: i64) -> Result<Vec<u8>> {
    let sealed = serde_json::value::to_raw_value(value).and_then(|value| {
        serde_json::to_vec(&Sealed { format, crc32: crc32fast::hash(value.get().as_bytes()), value: &value })
    });
    sealed.map_err(|error| Code::Other.error(error.to_string()))
}
