//! A database server as a store's backend.

use seqmark_core::{Code, Result};

use super::{Address, Dialect, Wire, whole};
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
    /// Lists the tables whose names start with `seqmark`.
    pub tables: &'static str,
    /// Lists the schemas of this database that have a store which the user's search path misses.
    pub stores_out_of_sight: Option<&'static str>,
    /// Gives 1 once this session alone may create a store, for as long as that takes.
    pub lock_creation: &'static str,
    pub key_type: &'static str,
    pub text_type: &'static str,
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

    /// Where there is a store that this user does not see, unless the URL chooses its own schema.
    fn store_out_of_sight(&self, wire: &mut Box<dyn Wire>) -> Result<Option<String>> {
        let is_chosen = self.0.option("options").is_some_and(|options| options.contains("search_path"));
        let Some(sql) = self.1.stores_out_of_sight.filter(|_| !is_chosen) else { return Ok(None) };
        Ok(wire.column(sql)?.first().map(|schema| {
            format!(
                "there is one in the schema {schema:?}, which this user's search path misses; \
                 add options=-csearch_path%3DSCHEMA to the URL, with that schema to share it, or another for a separate store"
            )
        }))
    }
}

impl Backend for Server {
    fn place(&self) -> String {
        self.0.shown.clone()
    }

    fn connect(&self) -> Result<Box<dyn Connection>> {
        let mut wire = (self.1.connect)(&self.0)?;
        if !self.has_store(&mut wire)? {
            let elsewhere =
                self.store_out_of_sight(&mut wire)?.map(|hint| format!(", but {hint}")).unwrap_or_default();
            return Err(Code::NotFound.error(format!("there is no store at {}{elsewhere}", self.0.shown)));
        }
        Ok(Box::new(Script::new(wire)))
    }

    fn create(&self, fill: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<bool> {
        let mut wire = (self.1.connect)(&self.0)?;
        wire.execute(wire.dialect().begin_write())?;
        if wire.column(self.1.lock_creation)? != ["1"] {
            return Err(self.0.error(true, "another program is making the store"));
        }
        if self.has_store(&mut wire)? {
            return Ok(false);
        }
        if let Some(hint) = self.store_out_of_sight(&mut wire)? {
            let place = &self.0.shown;
            return Err(Code::AlreadyExists
                .error(format!("a second store at {place} would start every sequence again: {hint}")));
        }
        // Whatever is here is from a creation that failed, and was never used.
        wire.execute(&format!(
            "CREATE TABLE IF NOT EXISTS {UNFINISHED} (id INT PRIMARY KEY); DROP TABLE IF EXISTS {}",
            TABLES.join(", ")
        ))?;
        wire.execute(&schema(self.1.key_type, self.1.text_type).join("; "))?;
        if wire.dialect() == Dialect::Mysql {
            wire.execute("BEGIN")?;
        }
        let mut script = Script::new(wire);
        fill(&mut script)?;
        // MySQL commits before it drops.
        script.pending += &format!("DROP TABLE {UNFINISHED}; ");
        script.commit().map(|()| true)
    }

    fn warnings(&self) -> Vec<String> {
        let risks = (self.1.connect)(&self.0).and_then(|mut wire| super::risks(&mut wire, None, &TABLES));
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
    pending: String,
    /// The store's row as locking it found it, which answers the transaction's first statement.
    locked: Option<Vec<Option<String>>>,
}

impl Script {
    fn new(wire: Box<dyn Wire>) -> Script {
        Script { wire, pending: String::new(), locked: None }
    }
}

impl Connection for Script {
    fn begin(&mut self, mode: Mode) -> Result<()> {
        let dialect = self.wire.dialect();
        self.locked = match mode {
            // Writers take turns at the store's one row.
            Mode::Write => {
                self.wire.rows(&format!("{}; {READ_HEAD} FOR UPDATE", dialect.begin_write()))?.pop()
            }
            Mode::Read => self.wire.execute(dialect.begin_read()).map(|()| None)?,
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
