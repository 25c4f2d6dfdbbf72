//! The backend: [`Records`] as statements.

mod history;
mod writing;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use seqmark_core::{Code, Each, Error, Result, refuse};
use seqmark_records::{
    AuditEntry, Commit, FORMAT, Head, Hold, LedgerRow, Pruning, Reading, Records, Revision, Scanned, State,
    Write, damaged, encode,
};

use crate::Param::{Int, Text};
use crate::rows::{self, Gathered};
use crate::{Connection, Connections, Param, Row};

/// The records in one statement of a scan.
const SCAN_ROWS: i64 = 2_000;

/// What a process has learnt of the store that it opened. All its [`Tables`] share one.
#[derive(Default)]
pub struct Opened {
    place: String,
    identity: OnceLock<String>,
    /// It was last seen in format 2, where a draw need not take release 1.0.0's lock.
    has_format_2: AtomicBool,
}

impl Opened {
    /// `place` is where the store is, for messages.
    pub fn at(place: String) -> Arc<Opened> {
        Arc::new(Opened { place, ..Opened::default() })
    }

    fn check(&self, head: &Head) -> Result<()> {
        if *self.identity.get_or_init(|| head.identity.clone()) != head.identity {
            refuse!(
                Other,
                "{} now holds another store, whose IDs could repeat those of the one that was opened; \
                 put that one back, or check this one and start again",
                self.place
            );
        }
        self.has_format_2.store(head.format > 1, Relaxed);
        head.check_name(&self.place)
    }
}

/// A transaction that is open.
struct Open {
    hold: Hold,
    /// As it was read, or last written.
    head: Head,
    /// The checksum and stamp of each record that it has read. `None` for one that is not there.
    rows: HashMap<Box<str>, Option<(i64, i64)>>,
    /// It has written new signs of where the store is.
    has_moved: bool,
}

/// Records in an SQL database.
pub struct Tables<C: Connections> {
    connections: C,
    opened: Arc<Opened>,
    open: Option<Open>,
    /// Commits do not end the transaction.
    is_whole: bool,
}

impl<C: Connections> Drop for Tables<C> {
    fn drop(&mut self) {
        self.end(false);
    }
}

fn lost(what: &str) -> Error {
    Code::Conflict.error(format!("{what} was written by someone else just now"))
}

impl<C: Connections> Tables<C> {
    /// Tables that are there already.
    pub fn new(connections: C, opened: Arc<Opened>) -> Tables<C> {
        Tables { connections, opened, open: None, is_whole: false }
    }

    /// Gives new, empty tables their head. The caller has begun the transaction, and commits it.
    pub fn fill(connections: C, identity: &str) -> Result<Tables<C>> {
        let mut tables =
            Tables { connections, opened: Opened::at(String::new()), open: None, is_whole: true };
        tables.open =
            Some(Open { hold: Hold::Head, head: Head::default(), rows: HashMap::new(), has_moved: false });
        tables
            .execute("INSERT INTO seqmark_store VALUES (1, ?, ?, 0, 0, 0)", &[Int(FORMAT), Text(identity)])?;
        tables.set_setting("state", Some(&encode(&State::default())?))?;
        tables.open().head = tables.look_up(&[], Hold::Head, false)?.0;
        Ok(tables)
    }

    fn open(&mut self) -> &mut Open {
        self.open.as_mut().expect("a transaction is open")
    }

    fn end(&mut self, has_ended: bool) {
        if self.open.take().is_some() {
            self.connections.give_back(has_ended);
        }
    }

    /// After an error nothing is held. A whole is then lost, and nothing more is done in it.
    fn failing<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.is_whole && self.open.is_none() {
            refuse!(Unavailable, "the transaction has failed");
        }
        work(self).inspect_err(|_| self.end(false))
    }

    fn run(
        &mut self,
        sql: &'static str,
        params: &[Param],
        mut each: impl FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        self.connections.taken().run(sql, params, &mut each)
    }

    fn execute(&mut self, sql: &'static str, params: &[Param]) -> Result<()> {
        self.run(sql, params, |_| Ok(()))
    }

    /// Runs a query in the transaction that is open, or else in one of its own. A row that `read` refuses
    /// is an error of this call alone.
    fn all<T>(
        &mut self,
        sql: &'static str,
        params: &[Param],
        read: impl Fn(&dyn Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        self.failing(|tables| {
            let is_own = tables.open.is_none();
            if is_own {
                tables.look_up(&[], Hold::Snapshot, false)?;
            }
            tables.run(sql, params, |row| {
                found.push(read(row));
                Ok(())
            })?;
            if is_own {
                tables.end(false);
            }
            Ok(())
        })?;
        found.into_iter().collect()
    }

    fn locks_rows(&self) -> bool {
        self.connections.locks_rows() && self.opened.has_format_2.load(Relaxed)
    }

    fn add_file(&mut self, head: &mut Head) {
        if let Some(file) = self.connections.taken().file() {
            file.add_to(&mut head.evidence);
        }
    }

    fn look_up(&mut self, keys: &[&str], hold: Hold, decodes: bool) -> Result<(Head, Gathered)> {
        let (mut gathered, begins) = (Gathered::default(), self.open.is_none());
        if let Some(Open { hold, .. }) = self.open {
            self.connections.taken().look_up(false, hold, keys, &mut |row| gathered.take(row, decodes))?;
        } else {
            let hold = if hold == Hold::Records && !self.locks_rows() { Hold::Head } else { hold };
            self.connections.take(hold, &mut |connection: &mut dyn Connection| {
                gathered = Gathered::default();
                connection.look_up(true, hold, keys, &mut |row| gathered.take(row, decodes))
            })?;
            self.open = Some(Open { hold, head: Head::default(), rows: HashMap::new(), has_moved: false });
        }
        let mut head = gathered.head()?;
        self.add_file(&mut head);
        if begins {
            self.open().head = head.clone();
        }
        self.opened.check(&head)?;
        match self.open().hold {
            Hold::Nothing => self.end(true),
            Hold::Records if head.format == 1 => return Err(lost("the store's format")),
            Hold::Snapshot => {}
            _ => {
                let row =
                    |key: &str| gathered.records.get(key)?.as_ref().map(|seen| (seen.checksum, seen.stamp));
                self.open().rows.extend(keys.iter().map(|key| ((*key).into(), row(key))));
            }
        }
        Ok((head, gathered))
    }
}

impl<C: Connections> Records for Tables<C> {
    fn read(&mut self, keys: &[&str], hold: Hold) -> Result<Reading> {
        let (head, mut gathered) = self.failing(|tables| tables.look_up(keys, hold, true))?;
        let found = keys.iter().map(|key| gathered.found(head.format, key)).collect();
        Ok((head, found))
    }

    fn setting(&mut self, name: &str) -> Result<Option<String>> {
        let sql = "SELECT 'setting', name_key, entry, checksum FROM seqmark_settings WHERE name_key = ?";
        Ok(self.all(sql, &[Text(name)], |row| rows::unseal(row).map(String::from))?.pop())
    }

    fn scan(&mut self, since: Option<i64>, each: Each<Result<Scanned>>) -> Result<()> {
        let Head { format, name_count, .. } = self.open().head;
        if let Some(since) = since {
            let sql =
                "SELECT 'record', name_key, entry, checksum, stamp FROM seqmark_sequences WHERE stamp > ?";
            return self
                .failing(|tables| tables.run(sql, &[Int(since)], |row| each(rows::scanned(format, row))));
        }
        let sql = "SELECT 'record', name_key, entry, checksum, stamp FROM seqmark_sequences WHERE name_key > ? ORDER BY name_key LIMIT ?";
        let (mut after, mut count) = (String::new(), 0);
        loop {
            let page = self.all(sql, &[Text(&after), Int(SCAN_ROWS)], |row| {
                Ok((row.text(1)?.to_owned(), rows::scanned(format, row)))
            })?;
            // An index that is out of order would never let this end.
            let Some((last, _)) = page.last().filter(|(last, _)| *last > after) else { break };
            (after, count) = (last.clone(), count + page.len() as u64);
            page.into_iter().try_for_each(|(_, scanned)| each(scanned))?;
        }
        if count == name_count {
            Ok(())
        } else {
            each(Err(damaged(&format!("it has {count} of its {name_count} names"))))
        }
    }

    fn keys_after(&mut self, key: &str, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT name_key FROM seqmark_sequences WHERE name_key > ? ORDER BY name_key LIMIT ?";
        self.all(sql, &[Text(key), Int(limit.try_into().unwrap_or(i64::MAX))], |row| {
            row.text(0).map(Into::into)
        })
    }

    fn commit(&mut self, commit: &Commit) -> Result<()> {
        self.write_all(commit)
    }

    fn commit_each(&mut self, writes: &[Write]) -> Result<(Head, Vec<Option<Revision>>)> {
        self.write_each(writes)
    }

    fn release(&mut self) {
        if !self.is_whole {
            self.end(false);
        }
    }

    fn held(&self) -> Option<Hold> {
        self.open.as_ref().map(|open| open.hold)
    }

    fn has_one_lock(&self) -> bool {
        !self.locks_rows()
    }

    fn begin_whole(&mut self) -> Result<()> {
        self.failing(|tables| tables.look_up(&[], Hold::Head, false)).map(|_| self.is_whole = true)
    }

    fn end_whole(&mut self, keep: bool) -> Result<()> {
        let result = self.failing(|tables| {
            tables.is_whole = false;
            if keep { tables.finish_replicated() } else { Ok(()) }
        });
        self.is_whole = false;
        self.end(false);
        result.or_else(|error| if keep { Err(error) } else { Ok(()) })
    }

    fn is_whole(&self) -> bool {
        self.is_whole
    }

    fn audit(&mut self, key: Option<&str>, before: u64, limit: u64) -> Result<Vec<AuditEntry>> {
        self.read_audit(key, before, limit)
    }

    fn usage(&mut self, key: &str, width_ms: i64) -> Result<Vec<(i64, u64)>> {
        self.read_usage(key, width_ms)
    }

    fn memos(&mut self, keys: Range<&str>) -> Result<Vec<(String, String)>> {
        self.read_memos(keys)
    }

    fn ledger_rows(&mut self, keys: &[String]) -> Result<Vec<LedgerRow>> {
        self.read_ledger_rows(keys)
    }

    fn ledger_range(&mut self, keys: Range<&str>, limit: usize, backwards: bool) -> Result<Vec<LedgerRow>> {
        self.read_ledger_range(keys, limit, backwards)
    }

    fn write_memos(&mut self, removed: &[Range<String>], memos: &[(String, String)]) -> Result<()> {
        self.replace_memos(removed, memos)
    }

    fn prune(&mut self, pruning: Pruning) -> Result<u64> {
        self.remove_history(pruning)
    }
}
