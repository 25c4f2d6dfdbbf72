//! Writing records on their conditions, and what is committed with them.

use super::{Open, Tables, lost};
use crate::Param::{Int, Text};
use crate::rows::{self, Gathered};
use crate::{Connection, Connections, Swap, UNSETTLED};
use seqmark_core::{Name, Result};
use seqmark_records::{
    Closed, Commit, FORMAT, Head, Hold, LedgerRow, Records, Revision, Write, damaged, encode,
};

impl<C: Connections> Tables<C> {
    /// Holds these records, and says of each whether its condition is met.
    pub(super) fn check(&mut self, writes: &[Write], hold: Hold) -> Result<Vec<bool>> {
        let is_held = |key: &str| self.open.as_ref().is_some_and(|open| open.rows.contains_key(key));
        let keys: Vec<_> = writes.iter().map(|write| &*write.key).filter(|key| !is_held(key)).collect();
        if self.open.is_none() || !keys.is_empty() {
            self.look_up(&keys, hold, false)?;
        }
        let Open { head, rows, .. } = self.open();
        let found = |key| rows[key].map(|(checksum, stamp)| rows::revision(head.format, checksum, stamp));
        Ok(writes.iter().map(|write| found(&write.key) == write.expected).collect())
    }

    pub(super) fn seal(&self, write: &Write) -> Result<(String, i64)> {
        let json = encode(&write.stored)?;
        let checksum = rows::checksum(&write.key, &json, write.expected, self.connections.random());
        Ok((json, checksum))
    }

    /// Writes a record that is held, and gives its revision.
    pub(super) fn save(&mut self, write: &Write, stamp: i64) -> Result<Revision> {
        let ((json, checksum), key) = (self.seal(write)?, Text(&write.key));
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
        self.append_usage(write).map(|()| rows::revision(FORMAT, checksum, stamp))
    }

    /// They go with the settings, so that a store of release 1.0.0 needs no new table, nor its user new rights.
    pub(super) fn append_ledger(&mut self, ledger: &[LedgerRow]) -> Result<()> {
        ledger.iter().try_for_each(|(key, json)| self.insert_setting(key, json))
    }

    pub(super) fn insert_setting(&mut self, name: &str, json: &str) -> Result<()> {
        self.execute(
            "INSERT INTO seqmark_settings VALUES (?, ?, ?)",
            &[Text(name), Text(json), Int(rows::crc(name, json))],
        )
    }

    pub(super) fn append_usage(&mut self, write: &Write) -> Result<()> {
        write.usage.iter().try_for_each(|&Closed { width_ms, at_ms, ids, keep_ms, .. }| {
            // The second condition clears the way if the clock has been here before.
            let sql =
                "DELETE FROM seqmark_usage WHERE name_key = ? AND width_ms = ? AND (at_ms < ? OR at_ms = ?)";
            self.execute(sql, &[Text(&write.key), Int(width_ms), Int(at_ms - keep_ms), Int(at_ms)])?;
            let params = [Text(&write.key), Int(width_ms), Int(at_ms), Int(ids.cast_signed())];
            self.execute("INSERT INTO seqmark_usage VALUES (?, ?, ?, ?)", &params)
        })
    }

    pub(super) fn set_setting(&mut self, name: &str, json: Option<&str>) -> Result<()> {
        self.execute("DELETE FROM seqmark_settings WHERE name_key = ?", &[Text(name)])?;
        json.map_or(Ok(()), |json| self.insert_setting(name, json))
    }

    pub(super) fn save_head(&mut self, mut head: Head) -> Result<()> {
        let counts = [head.name_count, head.audit_count].map(u64::cast_signed);
        self.execute(
            "UPDATE seqmark_store SET format = ?, stamp = ?, name_count = ?, audit_count = ? WHERE id = 1",
            &[Int(head.format), Int(head.stamp), Int(counts[0]), Int(counts[1])],
        )?;
        if head.identity != self.open().head.identity {
            self.execute("UPDATE seqmark_store SET identity = ? WHERE id = 1", &[Text(&head.identity)])?;
        }
        if self.open().head.evidence.is_from_a_dump && !head.evidence.is_from_a_dump {
            self.connections.taken().forget_dump()?;
        }
        let Open { head: old, has_moved, .. } = self.open();
        *has_moved |= head.state.signs() != old.state.signs();
        if (head.format, &head.state) != (old.format, &old.state) {
            self.set_setting("state", Some(&encode(&head.state)?))?;
        }
        head.revision = Revision(head.stamp, counts[1]);
        self.open().head = head;
        Ok(())
    }

    /// Commits what no ID depends on.
    pub(super) fn finish(&mut self) -> Result<()> {
        self.commit_open(false)
    }

    /// Commits, and fails if the store is declared synchronous and no replica may have the commit.
    pub(super) fn finish_replicated(&mut self) -> Result<()> {
        let is_synchronous = self.open().head.state.is_synchronous();
        self.commit_open(is_synchronous)
    }

    fn commit_open(&mut self, needs_replica: bool) -> Result<()> {
        if self.is_whole {
            return Ok(());
        }
        let has_moved = self.open().has_moved;
        let connection = self.connections.taken();
        connection.commit()?;
        if has_moved {
            // So that a copy of the file alone has the signs. If a reader is in the way, a later commit does it.
            let _ = connection.empty_log();
        }
        if needs_replica {
            connection.check_replicated()?;
        }
        self.end(true);
        Ok(())
    }

    /// [`Records::commit_each`] in one round trip, with nothing held before or after.
    pub(super) fn swap_each(&mut self, writes: &[Write]) -> Result<(Head, Vec<Option<Revision>>)> {
        let mut swaps = Vec::new();
        for write in writes {
            let (entry, checksum) = self.seal(write)?;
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
        let head =
            gathered.head().and_then(|head| match head.state.is_synchronous() && !head.stops_draws() {
                true => self.connections.taken().check_replicated().map(|()| head),
                false => Ok(head),
            });
        self.connections.give_back(true);
        let head = head?;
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

    pub(super) fn write_all(&mut self, commit: &Commit) -> Result<()> {
        self.failing(|tables| {
            let is_met = tables.check(&commit.writes, Hold::Head)?.into_iter().all(|is_met| is_met);
            let Head { revision, name_count, .. } = tables.open().head;
            if !is_met || revision != commit.head.revision {
                return Err(lost("the store"));
            }
            if commit.head.state.is_synchronous() {
                // Beforehand too, so that a change which is refused is not made.
                tables.connections.taken().check_replicated()?;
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
                tables.save(write, commit.head.stamp)?;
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
            tables.save_head(commit.head.clone()).and_then(|()| tables.finish_replicated())
        })
    }

    pub(super) fn write_each(&mut self, writes: &[Write]) -> Result<(Head, Vec<Option<Revision>>)> {
        if self.open.is_none() && self.locks_rows() && writes.iter().all(|write| write.ledger.is_empty()) {
            return self.swap_each(writes);
        }
        self.failing(|tables| {
            let is_met = tables.check(writes, Hold::Records)?;
            let head = tables.open().head.clone();
            if head.stops_draws() || !is_met.contains(&true) {
                tables.release();
                return Ok((head, vec![None; writes.len()]));
            }
            let save =
                |(write, is_met): (&Write, bool)| is_met.then(|| tables.save(write, UNSETTLED)).transpose();
            let revisions = writes.iter().zip(is_met).map(save).collect::<Result<_>>()?;
            tables.finish_replicated().map(|()| (head, revisions))
        })
    }
}
