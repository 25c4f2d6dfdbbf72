//! A witness's entries, in a SQLite file of their own.

use std::ops::Range;

use seqmark_core::{Code, Result};
use seqmark_records::{Access, Entries, FileMark, WithEntries};

use crate::rows::crc;

/// Of programs that make the file at once, SQLite turns all but one away without a wait.
const SET_UP_TRIES: usize = 50;

/// Runs a statement in the witness's file, and gives its rows. All values are text.
pub type RunInWitness<'a> = &'a mut dyn FnMut(&str, &[&str]) -> Result<Vec<Vec<String>>>;

/// What is known of a connection to that file.
#[derive(Clone, Default)]
pub struct WitnessConnection {
    file: FileMark,
    /// What its commits are set to be, once that has been set.
    access: Option<Access>,
}

impl From<FileMark> for WitnessConnection {
    fn from(file: FileMark) -> WitnessConnection {
        WitnessConnection { file, access: None }
    }
}

struct Table<'a>(RunInWitness<'a>, &'a mut WitnessConnection);

fn sum(key: &str, text: &str) -> String {
    format!("{:08x}", crc(key, text))
}

fn unseal(row: Vec<String>) -> Result<(String, String)> {
    match <[String; 3]>::try_from(row) {
        Ok([key, text, checksum]) if checksum == sum(&key, &text) => Ok((key, text)),
        _ => Err(Code::Other.error("an entry fails its checksum")),
    }
}

impl Entries for Table<'_> {
    fn file(&self) -> &FileMark {
        &self.1.file
    }

    fn get(&mut self, key: &str) -> Result<Option<String>> {
        let row = self.0("SELECT key, entry, checksum FROM witness WHERE key = ?", &[key])?.pop();
        Ok(row.map(unseal).transpose()?.map(|(_, text)| text))
    }

    fn get_each(&mut self, keys: &[String]) -> Result<Vec<Option<String>>> {
        if let [key] = keys {
            return Ok(vec![self.get(key)?]);
        }
        // In one transaction, or SQLite would lock and unlock the file for each.
        self.execute("SAVEPOINT reading")?;
        let texts = keys.iter().map(|key| self.get(key)).collect();
        self.execute("RELEASE reading").and(texts)
    }

    fn put(&mut self, key: &str, text: &str) -> Result<()> {
        self.0("REPLACE INTO witness VALUES (?, ?, ?)", &[key, text, &sum(key, text)]).map(drop)
    }

    fn range(&mut self, keys: Range<&str>, limit: usize) -> Result<Vec<(String, String)>> {
        let sql = "SELECT key, entry, checksum FROM witness WHERE key >= ? AND key < ? ORDER BY key LIMIT ?";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX).to_string();
        self.0(sql, &[keys.start, keys.end, &limit])?.into_iter().map(unseal).collect()
    }

    fn remove(&mut self, keys: Range<&str>) -> Result<()> {
        self.0("DELETE FROM witness WHERE key >= ? AND key < ?", &[keys.start, keys.end]).map(drop)
    }
}

impl Table<'_> {
    fn execute(&mut self, sql: &str) -> Result<()> {
        self.0(sql, &[]).map(drop)
    }

    fn attempt(&mut self, access: Access, work: WithEntries) -> Result<()> {
        match access {
            Access::Read => return work(self),
            _ if self.1.access == Some(access) => {}
            Access::Write => self.execute("PRAGMA synchronous = NORMAL")?,
            Access::Sync => self.execute("PRAGMA synchronous = FULL")?,
        }
        self.1.access = Some(access);
        self.execute("BEGIN IMMEDIATE")?;
        work(self).and_then(|()| self.execute("COMMIT")).inspect_err(|_| drop(self.execute("ROLLBACK")))
    }

    fn set_up(&mut self) -> Result<()> {
        let mut log = || self.execute("PRAGMA journal_mode = WAL");
        (1..SET_UP_TRIES).fold(log(), |done, _| done.or_else(|_| log()))?;
        self.execute("CREATE TABLE IF NOT EXISTS witness (key TEXT PRIMARY KEY, entry TEXT NOT NULL, checksum TEXT NOT NULL) WITHOUT ROWID")
    }
}

/// Runs work on the entries. A file that is new is given its table first.
pub fn in_witness(
    run: RunInWitness,
    connection: &mut WitnessConnection,
    access: Access,
    work: WithEntries,
) -> Result<()> {
    let mut table = Table(run, connection);
    match table.attempt(access, work) {
        Err(error) if error.message.contains("no such table") => {
            table.set_up().and_then(|()| table.attempt(access, work))
        }
        result => result,
    }
}
