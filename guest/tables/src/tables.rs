//! The backend: [`Records`] as statements.

use std::collections::HashMap;
use std::iter::repeat;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use seqmark_core::{Code, Error, Name, Result};
use seqmark_records::{
    AuditEntry, Closed, Commit, FORMAT, Head, Hold, LedgerRow, Pruning, Reading, Records, Revision, Scanned,
    State, Write, damaged, decode, encode,
};

use crate::Param::{Int, Text};
use crate::rows::{self, Gathered};
use crate::{Connection, Connections, Param, Row, Swap, UNSETTLED, note};

/// The records in one statement of a scan.
const SCAN_ROWS: i64 = 2_000;

/// What a process has learnt of the store that it opened. All its [`Tables`] share one.
#[derive(Default)]
pub struct Opened {
    place: String,
    identity: OnceLock<String>,
    /// It was last seen in format 2, where a draw need not take release 1.0.0's lock.
    is_raised: AtomicBool,
}

impl Opened {
    /// `place` is where the store is, for messages.
    pub fn at(place: String) -> Arc<Opened> {
        Arc::new(Opened { place, ..Opened::default() })
    }

    fn check(&self, head: &Head) -> Result<()> {
        if *self.identity.get_or_init(|| head.identity.clone()) != head.identity {
            return Err(Code::Other.error(format!(
                "{} now holds another store, whose IDs could repeat those of the one that was opened; \
                 put that one back, or check this one and start again",
                self.place
            )));
        }
        self.is_raised.store(head.format > 1, Relaxed);
        Ok(())
    }
}

/// A transaction that is open.
struct Open {
    hold: Hold,
    /// As it was read, or last written.
    head: Head,
    /// The checksum and stamp of each record that it has read. `None` for one that is not there.
    rows: HashMap<Box<str>, Option<(i64, i64)>>,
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
        tables.open = Some(Open { hold: Hold::Head, head: Head::default(), rows: HashMap::new() });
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
            return Err(Code::Unavailable.error("the transaction has failed"));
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
        self.connections.lock_rows() && self.opened.is_raised.load(Relaxed)
    }

    fn look_up(&mut self, keys: &[&str], hold: Hold, decodes: bool) -> Result<(Head, Gathered)> {
        let (mut gathered, mut noted) = (Gathered::default(), None);
        let head = if let Some(Open { hold, head, .. }) = &self.open {
            let (hold, noted_stamp) = (*hold, head.evidence.noted_stamp);
            self.connections.taken().look_up(false, hold, keys, &mut |row| gathered.take(row, decodes))?;
            let mut head = gathered.head()?;
            head.evidence.noted_stamp = noted_stamp;
            head
        } else {
            let hold = if hold == Hold::Records && !self.locks_rows() { Hold::Head } else { hold };
            self.connections.take(hold, &mut |connection: &mut dyn Connection| {
                // The note first, or a commit in between would put it ahead of a sound store.
                (gathered, noted) = (Gathered::default(), connection.read_note());
                connection.look_up(true, hold, keys, &mut |row| gathered.take(row, decodes))
            })?;
            self.open = Some(Open { hold, head: Head::default(), rows: HashMap::new() });
            let mut head = gathered.head()?;
            head.evidence.noted_stamp = noted.and_then(|noted| note::stamp(&noted, &head.identity));
            self.open().head = head.clone();
            head
        };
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

    /// Holds these records, and says of each whether its condition is met.
    fn check(&mut self, writes: &[Write], hold: Hold) -> Result<Vec<bool>> {
        let is_held = |key: &str| self.open.as_ref().is_some_and(|open| open.rows.contains_key(key));
        let keys: Vec<_> = writes.iter().map(|write| &*write.key).filter(|key| !is_held(key)).collect();
        if self.open.is_none() || !keys.is_empty() {
            self.look_up(&keys, hold, false)?;
        }
        let Open { head, rows, .. } = self.open();
        let found = |key| rows[key].map(|(checksum, stamp)| rows::revision(head.format, checksum, stamp));
        Ok(writes.iter().map(|write| found(&write.key) == write.expected).collect())
    }

    fn seal(&self, format: i64, write: &Write) -> Result<(String, i64)> {
        let json = encode(&write.stored)?;
        let checksum = rows::checksum(format, &write.key, &json, write.expected, self.connections.random());
        Ok((json, checksum))
    }

    /// Writes a record that is held, and gives its revision.
    fn save(&mut self, format: i64, write: &Write, stamp: i64) -> Result<Revision> {
        let ((json, checksum), key) = (self.seal(format, write)?, Text(&write.key));
        match self.open().rows.remove(&write.key).flatten() {
            _ if write.stored.is_empty() => {
                self.execute("DELETE FROM seqmark_sequences WHERE name_key = ?", &[key])?;
                self.execute("DELETE FROM seqmark_names WHERE name_key = ?", &[key])
            }
            None => self.execute(
                "INSERT INTO seqmark_sequences (name_key, entry, checksum, stamp) VALUES (?, ?, ?, ?)",
                &[key, Text(&json), Int(checksum), Int(stamp)],
            ),
            // To name the stamp would be to write its index.
            Some((_, old)) if old == stamp => self.execute(
                "UPDATE seqmark_sequences SET entry = ?, checksum = ? WHERE name_key = ?",
                &[Text(&json), Int(checksum), key],
            ),
            Some(_) => self.execute(
                "UPDATE seqmark_sequences SET entry = ?, checksum = ?, stamp = ? WHERE name_key = ?",
                &[Text(&json), Int(checksum), Int(stamp), key],
            ),
        }?;
        self.append_ledger(&write.ledger)?;
        self.append_usage(write).map(|()| rows::revision(format, checksum, stamp))
    }

    /// They go with the settings, so that a store of release 1.0.0 needs no new table, nor its user new rights.
    fn append_ledger(&mut self, ledger: &[LedgerRow]) -> Result<()> {
        ledger.iter().try_for_each(|(key, json)| self.insert_setting(key, json))
    }

    fn insert_setting(&mut self, name: &str, json: &str) -> Result<()> {
        self.execute(
            "INSERT INTO seqmark_settings VALUES (?, ?, ?)",
            &[Text(name), Text(json), Int(rows::crc(name, json))],
        )
    }

    fn append_usage(&mut self, write: &Write) -> Result<()> {
        write.usage.iter().try_for_each(|&Closed { width_ms, at_ms, ids, keep_ms, .. }| {
            // The second condition clears the way if the clock has been here before.
            let sql =
                "DELETE FROM seqmark_usage WHERE name_key = ? AND width_ms = ? AND (at_ms < ? OR at_ms = ?)";
            self.execute(sql, &[Text(&write.key), Int(width_ms), Int(at_ms - keep_ms), Int(at_ms)])?;
            let params = [Text(&write.key), Int(width_ms), Int(at_ms), Int(ids.cast_signed())];
            self.execute("INSERT INTO seqmark_usage VALUES (?, ?, ?, ?)", &params)
        })
    }

    fn set_setting(&mut self, name: &str, json: Option<&str>) -> Result<()> {
        self.execute("DELETE FROM seqmark_settings WHERE name_key = ?", &[Text(name)])?;
        json.map_or(Ok(()), |json| self.insert_setting(name, json))
    }

    fn save_head(&mut self, mut head: Head) -> Result<()> {
        let counts = [head.name_count, head.audit_count].map(u64::cast_signed);
        self.execute(
            "UPDATE seqmark_store SET format = ?, stamp = ?, name_count = ?, audit_count = ? WHERE id = 1",
            &[Int(head.format), Int(head.stamp), Int(counts[0]), Int(counts[1])],
        )?;
        let old = &self.open().head;
        if (head.format, &head.state) != (old.format, &old.state) {
            self.set_setting("state", Some(&encode(&head.state)?))?;
        }
        head.revision = Revision(head.stamp, counts[1]);
        self.open().head = head;
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if self.is_whole {
            return Ok(());
        }
        let Open { hold, head, .. } = self.open();
        // Not over a note that is ahead, until the head has taken that in.
        let note = (*hold == Hold::Head && !head.has_news()).then(|| note::text(&head.identity, head.stamp));
        let connection = self.connections.taken();
        connection.commit()?;
        note.inspect(|note| connection.write_note(note));
        self.end(true);
        Ok(())
    }

    /// [`Records::commit_each`] in one round trip, with nothing held before or after.
    fn swap_each(&mut self, writes: &[Write]) -> Result<(Head, Vec<Option<Revision>>)> {
        let mut swaps = Vec::new();
        for write in writes {
            let (entry, checksum) = self.seal(FORMAT, write)?;
            swaps.push(Swap {
                key: &write.key,
                old_checksum: write.expected.map_or(-1, |old| old.0),
                entry,
                checksum,
            });
        }
        let (mut gathered, mut made) = (Gathered::default(), Vec::new());
        self.connections.take(Hold::Records, &mut |connection: &mut dyn Connection| {
            connection.swap_each(&swaps, &mut |row| gathered.take(row, false)).map(|each| made = each)
        })?;
        self.connections.give_back(true);
        let head = gathered.head()?;
        self.opened.check(&head)?;
        if head.format == 1 || made.len() != swaps.len() {
            return Err(lost("the store's format"));
        }
        let mut closing = writes
            .iter()
            .zip(&made)
            .filter(|(write, is_made)| **is_made && !write.usage.is_empty())
            .peekable();
        if closing.peek().is_some() {
            // The blocks are durable. Failing to keep their history is no reason to waste them.
            let _ = self.failing(|tables| {
                tables.look_up(&[], Hold::Records, false)?;
                closing.try_for_each(|(write, _)| tables.append_usage(write)).and_then(|()| tables.finish())
            });
        }
        let revision = |(swap, is_made): (&Swap, &bool)| {
            is_made.then(|| rows::revision(FORMAT, swap.checksum, UNSETTLED))
        };
        Ok((head, swaps.iter().zip(&made).map(revision).collect()))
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

    fn scan(
        &mut self,
        since: Option<i64>,
        each: &mut dyn FnMut(Result<Scanned>) -> Result<()>,
    ) -> Result<()> {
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
        self.failing(|tables| {
            let is_met = tables.check(&commit.writes, Hold::Head)?.into_iter().all(|is_met| is_met);
            let Head { revision, name_count, .. } = tables.open().head;
            if !is_met || revision != commit.head.revision {
                return Err(lost("the store"));
            }
            let new: Vec<_> = commit.writes.iter().filter(|write| write.expected.is_none()).collect();
            // With both of its tables emptied, every name would pass for a new one.
            if !new.is_empty()
                && name_count > 0
                && tables.all("SELECT 1 FROM seqmark_names LIMIT 1", &[], |_| Ok(()))?.is_empty()
            {
                return Err(damaged(&format!("it has none of its {name_count} names")));
            }
            for write in new {
                tables.execute("INSERT INTO seqmark_names VALUES (?)", &[Text(&write.key)])?;
            }
            for write in &commit.writes {
                tables.save(commit.head.format, write, commit.head.stamp)?;
            }
            for (name, json) in &commit.settings {
                tables.set_setting(name, json.as_deref())?;
            }
            tables.append_ledger(&commit.ledger)?;
            for entry in &commit.audit {
                let key = entry.sequence.as_deref().map(Name::fold).unwrap_or_default();
                let params = [Int(entry.id.cast_signed()), Text(&key), Text(&encode(entry)?)];
                tables.execute("INSERT INTO seqmark_audit VALUES (?, ?, ?)", &params)?;
            }
            tables.open().rows.clear();
            tables.save_head(commit.head.clone()).and_then(|()| tables.finish())
        })
    }

    fn commit_each(&mut self, writes: &[Write]) -> Result<(Head, Vec<Option<Revision>>)> {
        if self.open.is_none() && self.locks_rows() && writes.iter().all(|write| write.ledger.is_empty()) {
            return self.swap_each(writes);
        }
        self.failing(|tables| {
            let is_met = tables.check(writes, Hold::Records)?;
            let (mut head, holds_head) = (tables.open().head.clone(), tables.open().hold == Hold::Head);
            if head.stops_draws() || !is_met.contains(&true) {
                tables.release();
                return Ok((head, vec![None; writes.len()]));
            }
            // For the note, and for release 1.0.0, which follows stamps alone.
            head.stamp = head.stamp.saturating_add(holds_head.into());
            let stamp = if head.format > 1 { UNSETTLED } else { head.stamp };
            let save = |(write, is_met): (&Write, bool)| {
                is_met.then(|| tables.save(head.format, write, stamp)).transpose()
            };
            let revisions = writes.iter().zip(is_met).map(save).collect::<Result<_>>()?;
            if holds_head {
                tables.save_head(head.clone())?;
            }
            tables.finish().map(|()| (head, revisions))
        })
    }

    fn release(&mut self) {
        if !self.is_whole {
            self.end(false);
        }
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
            if keep { tables.finish() } else { Ok(()) }
        });
        self.is_whole = false;
        self.end(false);
        result.or_else(|error| if keep { Err(error) } else { Ok(()) })
    }

    fn is_whole(&self) -> bool {
        self.is_whole
    }

    fn audit(&mut self, key: Option<&str>, before: u64, limit: u64) -> Result<Vec<AuditEntry>> {
        let [before, limit] = [before, limit].map(|number| Int(number.try_into().unwrap_or(i64::MAX)));
        let read = |row: &dyn Row| decode(row.text(0)?);
        match key {
            None => self.all(
                "SELECT entry FROM seqmark_audit WHERE id < ? ORDER BY id DESC LIMIT ?",
                &[before, limit],
                read,
            ),
            Some(key) => self.all(
                "SELECT entry FROM seqmark_audit WHERE name_key = ? AND id < ? ORDER BY id DESC LIMIT ?",
                &[Text(key), before, limit],
                read,
            ),
        }
    }

    fn usage(&mut self, key: &str, width_ms: i64) -> Result<Vec<(i64, u64)>> {
        let sql = "SELECT at_ms, ids FROM seqmark_usage WHERE name_key = ? AND width_ms = ? ORDER BY at_ms";
        self.all(sql, &[Text(key), Int(width_ms)], |row| Ok((row.int(0)?, row.int(1)?.cast_unsigned())))
    }

    fn memos(&mut self, keys: Range<&str>) -> Result<Vec<(String, String)>> {
        let sql = "SELECT 'memo', name_key, entry, checksum FROM seqmark_settings WHERE name_key >= ? AND name_key < ? ORDER BY name_key";
        self.all(sql, &[Text(keys.start), Text(keys.end)], rows::keyed)
    }

    fn ledger_rows(&mut self, keys: &[String]) -> Result<Vec<LedgerRow>> {
        let sql = "SELECT 'ledger', name_key, entry, checksum FROM seqmark_settings WHERE name_key IN \
                   (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let (places, mut found) = (sql.matches('?').count(), Vec::new());
        for page in keys.chunks(places) {
            let params: Vec<_> =
                page.iter().map(|key| Text(key)).chain(repeat(Text(""))).take(places).collect();
            found.extend(self.all(sql, &params, rows::keyed)?);
        }
        Ok(found)
    }

    fn ledger_range(&mut self, keys: Range<&str>, limit: usize, backwards: bool) -> Result<Vec<LedgerRow>> {
        let sql = match backwards {
            false => {
                "SELECT 'ledger', name_key, entry, checksum FROM seqmark_settings WHERE name_key >= ? AND name_key < ? ORDER BY name_key LIMIT ?"
            }
            true => {
                "SELECT 'ledger', name_key, entry, checksum FROM seqmark_settings WHERE name_key >= ? AND name_key < ? ORDER BY name_key DESC LIMIT ?"
            }
        };
        self.all(
            sql,
            &[Text(keys.start), Text(keys.end), Int(limit.try_into().unwrap_or(i64::MAX))],
            rows::keyed,
        )
    }

    fn write_memos(&mut self, removed: &[Range<String>], memos: &[(String, String)]) -> Result<()> {
        self.failing(|tables| {
            tables.look_up(&[], Hold::Records, false)?;
            for keys in removed {
                let sql = "DELETE FROM seqmark_settings WHERE name_key >= ? AND name_key < ?";
                tables.execute(sql, &[Text(&keys.start), Text(&keys.end)])?;
            }
            memos.iter().try_for_each(|(key, json)| tables.set_setting(key, Some(json)))?;
            tables.finish()
        })
    }

    fn prune(&mut self, pruning: Pruning) -> Result<u64> {
        self.failing(|tables| {
            tables.look_up(&[], Hold::Records, false)?;
            let mut count = 0;
            match &pruning {
                Pruning::Audit(ranges) => ranges.iter().try_for_each(|ids| {
                    count += ids.end() - ids.start() + 1;
                    let ends = [ids.start(), ids.end()].map(|id| Int(id.cast_signed()));
                    tables.execute("DELETE FROM seqmark_audit WHERE id BETWEEN ? AND ?", &ends)
                })?,
                Pruning::Usage(keys, before_ms) => {
                    let params = [Text(keys.start()), Text(keys.end()), Int(*before_ms)];
                    let sql = "SELECT COUNT(*) FROM seqmark_usage WHERE name_key BETWEEN ? AND ? AND at_ms + width_ms <= ?";
                    tables.run(sql, &params, |row| row.int(0).map(|found| count = found.cast_unsigned()))?;
                    tables.execute("DELETE FROM seqmark_usage WHERE name_key BETWEEN ? AND ? AND at_ms + width_ms <= ?", &params)?;
                }
                _ => {}
            }
            tables.finish().map(|()| count)
        })
    }
}
