//! The user's own databases: counters to attach, and another program that draws from them.

use anyhow::Result;
use fastrand::Rng;
use seqmark_core::{Counter, CounterKind};

use super::kinds::{FAR, Subject, Trait};
use super::site::Site;

const TABLE: &str = "CREATE TABLE cells (k VARCHAR(60) PRIMARY KEY, v BIGINT)";
/// How many IDs each value of a `native-block-starts` counter owns.
const OWNED_IDS: i64 = 20;

impl Site {
    pub fn make_tables(&self) -> Result<()> {
        self.counter_file()?.execute_batch(&format!("PRAGMA journal_mode = WAL; {TABLE}"))?;
        if self.database.is_some() {
            self.sql(&format!("{TABLE}; CREATE TABLE theirs (id BIGINT)"))?;
        }
        Ok(())
    }

    pub fn counter_file(&self) -> Result<rusqlite::Connection> {
        Ok(rusqlite::Connection::open(self.home.path("counters.db"))?)
    }

    /// Galera's nodes do not share a native sequence safely, so Seqmark refuses one there.
    pub fn has_native_sequences(&self) -> bool {
        self.database.as_ref().is_some_and(|(_, links)| links.len() == 1)
    }

    fn is_postgres(&self) -> bool {
        self.location.starts_with("postgres")
    }

    fn cell(&self, is_on_server: bool, kind: CounterKind, key: &str) -> Counter {
        let file = self.home.path("counters.db").display().to_string();
        let mut counter = Counter::at(if is_on_server { &self.location } else { &file }, kind, "cells");
        (counter.column, counter.key_column, counter.key) =
            (Some("v".into()), Some("k".into()), Some(key.into()));
        counter
    }

    /// Makes a counter of some kind whose next ID is `next`. Or it may be a cell that the sequence
    /// has had before, which is then behind.
    pub fn any_counter(&self, subject: &Subject, next: i64, rng: &mut Rng) -> Result<Counter> {
        let is_on_server = self.database.is_some() && rng.u8(..4) > 0;
        if is_on_server && self.has_native_sequences() && rng.u8(..3) == 0 {
            let owns_blocks = subject.options.block_size == Some(Default::default()) && rng.bool();
            return self.make_native(subject, &format!("native_{}", rng.u64(..)), next, owns_blocks);
        }
        let (kind, value) =
            if rng.bool() { (CounterKind::Next, next) } else { (CounterKind::Last, next - subject.stride()) };
        let key = format!("{}_{}", subject.name, if rng.u8(..4) == 0 { 0 } else { rng.u64(..) });
        self.make_cell(is_on_server, &key, value).map(|()| self.cell(is_on_server, kind, &key))
    }

    fn make_cell(&self, is_on_server: bool, key: &str, value: i64) -> Result<()> {
        let insert = format!(
            "INSERT INTO cells SELECT '{key}', {value} WHERE NOT EXISTS (SELECT 1 FROM cells WHERE k = '{key}')"
        );
        if is_on_server {
            self.sql(&insert).map(drop)
        } else {
            Ok(self.counter_file()?.execute_batch(&insert)?)
        }
    }

    fn make_native(&self, subject: &Subject, name: &str, next: i64, owns_blocks: bool) -> Result<Counter> {
        let (kind, increment) = if owns_blocks {
            (CounterKind::NativeBlockStarts, OWNED_IDS)
        } else {
            (CounterKind::Native, subject.stride())
        };
        let cache = if self.is_postgres() { 1 } else { 10 };
        self.sql(&format!(
            "CREATE SEQUENCE IF NOT EXISTS {name} INCREMENT BY {increment} MINVALUE -{FAR} MAXVALUE {FAR} START WITH {next} CACHE {cache}"
        ))?;
        Ok(Counter::at(&self.location, kind, name))
    }

    /// The counter that a sequence shares with another program, if it does. It is made if need be.
    pub fn shared_counter(&self, subject: &Subject) -> Result<Option<Counter>> {
        let (name, is_on_server) = (subject.name, self.database.is_some());
        if subject.is(Trait::SharesNative) {
            return self.make_native(subject, name, subject.start(), false).map(Some);
        } else if subject.is(Trait::SharesCell) {
            self.make_cell(is_on_server, name, subject.start())?;
            return Ok(Some(self.cell(is_on_server, CounterKind::Next, name)));
        }
        Ok(None)
    }

    /// Moves a shared native sequence past a value, unless others have taken it further. MariaDB never moves one back.
    pub fn move_native(&self, name: &str, past: i64) -> Result<()> {
        let is_behind = format!(
            "FROM {name}, pg_sequence WHERE seqrelid = '{name}'::regclass AND sign({past} - last_value) = sign(seqincrement)"
        );
        let postgres = format!("SELECT setval('{name}', {past}) {is_behind}");
        self.sql(&if self.is_postgres() { postgres } else { format!("SELECT setval({name}, {past})") })
            .map(drop)
    }

    /// Draws one ID as another program would: in a transaction that it commits.
    pub fn draw_outside(&self, subject: &Subject) -> Result<i64> {
        let name = subject.name;
        let update = format!("UPDATE cells SET v = v + 1 WHERE k = '{name}'");
        if self.database.is_none() {
            let mut file = self.counter_file()?;
            let transaction = file.transaction()?;
            let id = transaction.query_row(&format!("{update} RETURNING v - 1"), [], |row| row.get(0))?;
            return Ok(transaction.commit().map(|()| id)?);
        }
        let quote = if self.is_postgres() { "'" } else { "" };
        let printed = self.sql(&if subject.is(Trait::SharesNative) {
            format!("INSERT INTO theirs VALUES (nextval({quote}{name}{quote})) RETURNING id")
        } else {
            format!("BEGIN; {update}; SELECT v - 1 FROM cells WHERE k = '{name}'; COMMIT")
        })?;
        Ok(printed.trim().parse()?)
    }
}
