//! The store's tables, and every statement on them. The SQL is the same for each database.

use seqmark_api::AuditEntry;
use seqmark_core::{Activity, Code, Error, Record, Result, Rules, Sequence, check_format};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Param::{Int, Text};
use crate::meter::{Closed, Meter};
use crate::{Connection, Param, Row, StoredToken};

/// The version of these tables and of the JSON in them.
pub(crate) const FORMAT: i64 = 1;

/// The first statement of every transaction.
pub(crate) const READ_HEAD: &str = "SELECT * FROM seqmark_store";

/// The statements that make the tables, given a database's types for keys and for long text.
#[cfg(any(feature = "sqlite", feature = "network"))]
pub(crate) fn schema(key: &str, text: &str) -> [String; 8] {
    [
        format!(
            "CREATE TABLE seqmark_store (id BIGINT PRIMARY KEY, format BIGINT NOT NULL, identity {key} NOT NULL, stamp BIGINT NOT NULL, name_count BIGINT NOT NULL, audit_count BIGINT NOT NULL)"
        ),
        format!(
            "CREATE TABLE seqmark_settings (name_key {key} PRIMARY KEY, entry {text} NOT NULL, checksum BIGINT NOT NULL)"
        ),
        format!(
            "CREATE TABLE seqmark_sequences (name_key {key} PRIMARY KEY, entry {text} NOT NULL, checksum BIGINT NOT NULL, stamp BIGINT NOT NULL)"
        ),
        "CREATE INDEX seqmark_sequences_by_stamp ON seqmark_sequences (stamp)".into(),
        format!("CREATE TABLE seqmark_names (name_key {key} PRIMARY KEY)"),
        format!(
            "CREATE TABLE seqmark_usage (name_key {key} NOT NULL, width_ms BIGINT NOT NULL, at_ms BIGINT NOT NULL, ids BIGINT NOT NULL, PRIMARY KEY (name_key, width_ms, at_ms))"
        ),
        format!(
            "CREATE TABLE seqmark_audit (id BIGINT PRIMARY KEY, name_key {key} NOT NULL, entry {text} NOT NULL)"
        ),
        "CREATE INDEX seqmark_audit_by_name ON seqmark_audit (name_key, id)".into(),
    ]
}

/// The one row of `seqmark_store`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Head {
    pub identity: String,
    /// Rises with each write. Rows carry the stamp of the write that last changed them.
    pub stamp: i64,
    pub name_count: u64,
    pub audit_count: u64,
}

/// What a store keeps for one name: its record, and how fast it is being used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The definition and position.
    pub record: Record,
    /// None until it is first used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meter: Option<Box<Meter>>,
}

impl Entry {
    /// The sequence as it stands at a time, unless it is deleted.
    pub fn sequence(&self, now_ms: i64) -> Option<Sequence> {
        Some(Sequence {
            activity: Some(self.activity(now_ms)),
            ..self.record.sequence()?.at(now_ms.try_into().unwrap_or(0))
        })
    }

    pub(crate) fn activity(&self, now_ms: i64) -> Activity {
        self.meter.as_ref().map(|meter| meter.activity(now_ms)).unwrap_or_default()
    }
}

/// The tables, within one transaction.
pub(crate) struct Tables<'a> {
    connection: &'a mut dyn Connection,
    /// A statement failed, so the transaction must not commit, whatever became of that error.
    pub failure: Option<Error>,
}

impl<'a> Tables<'a> {
    pub fn new(connection: &'a mut dyn Connection) -> Tables<'a> {
        Tables { connection, failure: None }
    }

    fn each(
        &mut self,
        sql: &'static str,
        params: &[Param],
        mut each: impl FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.connection.run(sql, params, &mut each).inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// Rows that `read` refuses are an error of this call alone, and leave the transaction usable.
    fn all<T>(
        &mut self,
        sql: &'static str,
        params: &[Param],
        read: impl Fn(&dyn Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, params, |row| {
            rows.push(read(row));
            Ok(())
        })?;
        rows.into_iter().collect()
    }

    fn execute(&mut self, sql: &'static str, params: &[Param]) -> Result<()> {
        self.each(sql, params, |_| Ok(()))
    }

    pub fn head(&mut self) -> Result<Head> {
        // `format` alone keeps its place and meaning in every later version.
        let read = |row: &dyn Row| {
            let format = row.int(1)?;
            check_format("store", format, FORMAT)?;
            if format != FORMAT {
                return Err(damaged(&format!("its format is {format}")));
            }
            Ok(Head {
                identity: row.text(2)?.into(),
                stamp: row.int(3)?,
                name_count: row.int(4)?.cast_unsigned(),
                audit_count: row.int(5)?.cast_unsigned(),
            })
        };
        self.all(READ_HEAD, &[], read)?.pop().ok_or_else(|| damaged("its identity is gone"))
    }

    pub fn insert_head(&mut self, identity: &str) -> Result<()> {
        self.execute("INSERT INTO seqmark_store VALUES (1, ?, ?, 0, 0, 0)", &[Int(FORMAT), Text(identity)])
    }

    pub fn update_head(&mut self, head: &Head) -> Result<()> {
        let params =
            [Int(head.stamp), Int(head.name_count.cast_signed()), Int(head.audit_count.cast_signed())];
        self.execute(
            "UPDATE seqmark_store SET stamp = ?, name_count = ?, audit_count = ? WHERE id = 1",
            &params,
        )
    }

    pub fn entry(&mut self, key: &str) -> Result<Option<Entry>> {
        let sql = "SELECT name_key, entry, checksum FROM seqmark_sequences WHERE name_key = ?";
        if let Some(entry) = self.all(sql, &[Text(key)], unseal::<Entry>)?.pop() {
            let is_own = entry.record.name().key() == key;
            return if is_own {
                Ok(Some(entry))
            } else {
                Err(damaged(&format!("the index of \"{key}\" is wrong")))
            };
        }
        // A name that is missing would start again at 1, so take a second table's word for it too.
        if self.all("SELECT 1 FROM seqmark_names WHERE name_key = ?", &[Text(key)], |_| Ok(()))?.is_empty() {
            return Ok(None);
        }
        Err(damaged(&format!("the row of \"{key}\" is gone")))
    }

    pub fn entries_since(
        &mut self,
        stamp: i64,
        mut each: impl FnMut(Result<Entry>) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT name_key, entry, checksum FROM seqmark_sequences WHERE stamp > ?";
        self.each(sql, &[Int(stamp)], |row| each(unseal(row)))
    }

    /// Every entry, or an error if one is damaged or gone.
    pub fn every_entry(&mut self, head: &Head, mut each: impl FnMut(Entry)) -> Result<()> {
        let mut count = 0;
        self.entries_since(i64::MIN, |entry| entry.map(&mut each).map(|()| count += 1))?;
        if count == head.name_count {
            Ok(())
        } else {
            Err(damaged(&format!("it has {count} of its {} names", head.name_count)))
        }
    }

    pub fn has_names(&mut self) -> Result<bool> {
        Ok(!self.all("SELECT 1 FROM seqmark_names LIMIT 1", &[], |_| Ok(()))?.is_empty())
    }

    pub fn save_entry(&mut self, entry: &Entry, stamp: i64, is_new: bool) -> Result<()> {
        let key = entry.record.name().key();
        let (json, checksum) = seal(key, entry)?;
        let params = [Text(&json), Int(checksum), Int(stamp), Text(key)];
        if !is_new {
            return self.execute(
                "UPDATE seqmark_sequences SET entry = ?, checksum = ?, stamp = ? WHERE name_key = ?",
                &params,
            );
        }
        self.execute("INSERT INTO seqmark_names VALUES (?)", &[Text(key)])?;
        self.execute(
            "INSERT INTO seqmark_sequences (entry, checksum, stamp, name_key) VALUES (?, ?, ?, ?)",
            &params,
        )
    }

    fn optional_setting<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        let sql = "SELECT name_key, entry, checksum FROM seqmark_settings WHERE name_key = ?";
        Ok(self.all(sql, &[Text(key)], unseal)?.pop())
    }

    fn setting<T: DeserializeOwned>(&mut self, key: &str) -> Result<T> {
        self.optional_setting(key)?.ok_or_else(|| damaged(&format!("its {key} are gone")))
    }

    fn set_setting(&mut self, key: &str, value: &impl Serialize) -> Result<()> {
        let (json, checksum) = seal(key, value)?;
        self.execute("DELETE FROM seqmark_settings WHERE name_key = ?", &[Text(key)])?;
        self.execute(
            "INSERT INTO seqmark_settings VALUES (?, ?, ?)",
            &[Text(key), Text(&json), Int(checksum)],
        )
    }

    pub fn rules(&mut self) -> Result<Rules> {
        self.setting("rules")
    }

    pub fn set_rules(&mut self, rules: &Rules) -> Result<()> {
        self.set_setting("rules", rules)
    }

    pub fn tokens(&mut self) -> Result<Vec<StoredToken>> {
        self.setting("tokens")
    }

    pub fn set_tokens(&mut self, tokens: &[StoredToken]) -> Result<()> {
        self.set_setting("tokens", &tokens)
    }

    /// How many records are only a report of a rewind. Release 1.0.0 does not count those that it makes.
    pub fn reported_names(&mut self) -> Result<u64> {
        Ok(self.optional_setting("reported-names")?.unwrap_or(0))
    }

    pub fn set_reported_names(&mut self, count: u64) -> Result<()> {
        self.set_setting("reported-names", &count)
    }

    pub fn append_audit(&mut self, key: &str, entry: &AuditEntry) -> Result<()> {
        let params = [Int(entry.id.cast_signed()), Text(key), Text(&encode(entry)?)];
        self.execute("INSERT INTO seqmark_audit VALUES (?, ?, ?)", &params)
    }

    pub fn audit(&mut self, key: Option<&str>, before: Option<u64>, limit: u64) -> Result<Vec<AuditEntry>> {
        let signed = |number: u64| Int(number.try_into().unwrap_or(i64::MAX));
        let (before, limit) = (signed(before.unwrap_or(u64::MAX)), signed(limit));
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

    pub fn append_usage(&mut self, key: &str, closed: Closed) -> Result<()> {
        let Closed { width_ms, at_ms, ids, keep_ms } = closed;
        // The second condition clears the way if the clock has been here before.
        let sql =
            "DELETE FROM seqmark_usage WHERE name_key = ? AND width_ms = ? AND (at_ms < ? OR at_ms = ?)";
        self.execute(sql, &[Text(key), Int(width_ms), Int(at_ms - keep_ms), Int(at_ms)])?;
        let params = [Text(key), Int(width_ms), Int(at_ms), Int(ids.cast_signed())];
        self.execute("INSERT INTO seqmark_usage VALUES (?, ?, ?, ?)", &params)
    }

    pub fn usage(&mut self, key: &str, width_ms: i64) -> Result<Vec<(i64, u64)>> {
        let sql = "SELECT at_ms, ids FROM seqmark_usage WHERE name_key = ? AND width_ms = ? ORDER BY at_ms";
        self.all(sql, &[Text(key), Int(width_ms)], |row| Ok((row.int(0)?, row.int(1)?.cast_unsigned())))
    }
}

pub(crate) fn damaged(detail: &str) -> Error {
    Code::Other.error(format!(
        "the store is damaged: {detail}; set it aside and restore a backup with `seqmark restore --margin`"
    ))
}

pub(crate) fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Code::Other.error(error.to_string()))
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| damaged(&error.to_string()))
}

/// Databases do not all notice a flipped bit, and one in a tidemark would repeat IDs.
fn checksum(key: &str, json: &str) -> i64 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.as_bytes());
    hasher.update(json.as_bytes());
    hasher.finalize().into()
}

fn seal(key: &str, value: &impl Serialize) -> Result<(String, i64)> {
    let json = encode(value)?;
    let checksum = checksum(key, &json);
    Ok((json, checksum))
}

fn unseal<T: DeserializeOwned>(row: &dyn Row) -> Result<T> {
    let (key, json) = (row.text(0)?, row.text(1)?);
    if checksum(key, json) != row.int(2)? {
        return Err(damaged(&format!("the row of {key:?} fails its checksum")));
    }
    decode(json)
}
