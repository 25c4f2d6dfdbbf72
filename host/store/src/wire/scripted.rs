//! A database server as a store's backend.

use seqmark_core::{Code, Result};

use super::{Address, Wire, whole};
use crate::tables::{READ_HEAD, damaged, schema};
use crate::{Backend, Connection, Mode, Param, Row};

/// There while a store is being made. MySQL cannot make tables inside a transaction.
const UNFINISHED: &str = "seqmark_unfinished";
const TABLES: [&str; 6] = [
    "seqmark_store",
    "seqmark_settings",
    "seqmark_sequences",
    "seqmark_names",
    "seqmark_usage",
    "seqmark_audit",
];
/// Well under any server's largest packet.
const PENDING_BYTES_MAX: usize = 256 * 1024;

/// What differs from one database to the next.
pub(crate) struct Flavour {
    pub connect: fn(&Address) -> Result<Box<dyn Wire>>,
    pub begin_read: &'static str,
    /// Lists the tables whose names start with `seqmark`.
    pub tables: &'static str,
    /// Gives 1 once this session alone may create a store, until it ends.
    pub lock_creation: &'static str,
    pub key_type: &'static str,
    pub text_type: &'static str,
    /// Lists the ways in which the server is set to lose commits.
    pub risks: &'static str,
}

pub(crate) struct Server(pub Address, pub &'static Flavour);

impl Server {
    fn has_store(&self, wire: &mut Box<dyn Wire>) -> Result<bool> {
        let found = wire.column(self.1.tables)?;
        let has = |table: &str| found.iter().any(|found| found == table);
        match TABLES.into_iter().find(|table| !has(table)) {
            _ if has(UNFINISHED) || !TABLES.into_iter().any(has) => Ok(false),
            // A newer format may have other tables, and its version will say so.
            Some(table) if !has(TABLES[0]) => {
                Err(damaged(&format!("{} has lost the table {table}", self.0.shown)))
            }
            _ => Ok(true),
        }
    }

    fn script(&self, wire: Box<dyn Wire>) -> Script {
        Script { wire, begin_read: self.1.begin_read, pending: String::new(), locked: None }
    }
}

impl Backend for Server {
    fn place(&self) -> String {
        self.0.shown.clone()
    }

    fn connect(&self) -> Result<Box<dyn Connection>> {
        let mut wire = (self.1.connect)(&self.0)?;
        if !self.has_store(&mut wire)? {
            return Err(Code::NotFound.error(format!("there is no store at {}", self.0.shown)));
        }
        Ok(Box::new(self.script(wire)))
    }

    fn create(&self, fill: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<bool> {
        let mut wire = (self.1.connect)(&self.0)?;
        if wire.column(self.1.lock_creation)? != ["1"] {
            return Err(self.0.error(true, "another program is making the store"));
        }
        if self.has_store(&mut wire)? {
            return Ok(false);
        }
        // Whatever is here is from a creation that failed, and was never used.
        wire.execute(&format!(
            "CREATE TABLE IF NOT EXISTS {UNFINISHED} (id INT PRIMARY KEY); DROP TABLE IF EXISTS {}",
            TABLES.join(", ")
        ))?;
        wire.execute(&schema(self.1.key_type, self.1.text_type).join("; "))?;
        wire.execute("BEGIN")?;
        let mut script = self.script(wire);
        fill(&mut script)?;
        script.commit()?;
        script.wire.execute(&format!("DROP TABLE {UNFINISHED}")).map(|()| true)
    }

    fn warnings(&self) -> Vec<String> {
        let risks = (self.1.connect)(&self.0).and_then(|mut wire| wire.column(self.1.risks));
        let risks = risks.unwrap_or_else(|error| vec![format!("its settings cannot be read ({error})")]);
        risks
            .into_iter()
            .map(|risk| format!("the database may lose commits, and so repeat IDs: {risk}"))
            .chain(self.0.exposure())
            .collect()
    }
}

/// A connection that holds writes back, to send them with the next read or the commit. Round trips
/// are most of a transaction's time, and every other writer waits for it.
struct Script {
    wire: Box<dyn Wire>,
    begin_read: &'static str,
    pending: String,
    /// The store's row as locking it found it, which answers the transaction's first statement.
    locked: Option<Vec<Option<String>>>,
}

impl Connection for Script {
    fn begin(&mut self, mode: Mode) -> Result<()> {
        self.locked = match mode {
            // Writers take turns at the store's one row.
            Mode::Write => self.wire.rows(&format!("BEGIN; {READ_HEAD} FOR UPDATE"))?.pop(),
            Mode::Read => self.wire.execute(self.begin_read).map(|()| None)?,
        };
        Ok(())
    }

    fn run(
        &mut self,
        sql: &'static str,
        params: &[Param],
        each: &mut dyn FnMut(&dyn Row) -> Result<()>,
    ) -> Result<()> {
        if let Some(row) = self.locked.take().filter(|_| sql == READ_HEAD) {
            return each(&&row.iter().map(Option::as_deref).collect::<Vec<_>>()[..]);
        }
        for (place, piece) in sql.split('?').enumerate() {
            self.pending += piece;
            match params.get(place) {
                Some(Param::Int(number)) => self.pending += &number.to_string(),
                Some(Param::Text(text)) => self.pending += &self.wire.literal(text),
                None => {}
            }
        }
        if !sql.starts_with("SELECT") && self.pending.len() < PENDING_BYTES_MAX {
            self.pending += "; ";
            return Ok(());
        }
        self.wire.send(&std::mem::take(&mut self.pending), &mut |cells| each(&cells))
    }

    fn commit(&mut self) -> Result<()> {
        self.wire.execute(&(std::mem::take(&mut self.pending) + "COMMIT"))
    }

    fn rollback(&mut self) -> Result<()> {
        self.pending.clear();
        self.wire.execute("ROLLBACK")
    }
}

impl Row for &[Option<&str>] {
    fn int(&self, column: usize) -> Result<i64> {
        whole(self.text(column)?)
    }

    fn text(&self, column: usize) -> Result<&str> {
        self.get(column).copied().flatten().ok_or_else(|| damaged("a value is missing"))
    }
}
