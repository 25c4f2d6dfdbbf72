//! A database server as a store's backend.

use seqmark_core::{Result, check_format, refuse};
use seqmark_records::{FORMAT, damaged};
use seqmark_tables::{Swap, TABLES, schema};

use super::script::Script;
use super::{Address, Dialect, Driver, whole};
use crate::{Backend, Connection};

/// There while a store is being made. MySQL cannot make tables inside a transaction.
const UNFINISHED: &str = "seqmark_unfinished";

/// What differs from one database to the next.
pub(crate) struct Flavour {
    pub connect: fn(&Address) -> Result<Box<dyn Driver>>,
    /// Lists the tables whose names start with `seqmark`.
    pub tables: &'static str,
    /// Lists the schemas of this database that have a store which the user's search path misses.
    pub stores_out_of_sight: Option<&'static str>,
    /// Gives 1 once this session alone may create a store, for as long as that takes.
    pub lock_creation: &'static str,
    pub key_type: &'static str,
    pub text_type: &'static str,
    /// Readies a connection, and gives a query for the row of [`Connection::look_up`] that has the lineage.
    pub lineage: fn(&mut Box<dyn Driver>) -> Result<String>,
    /// Makes that row of the one that the query gives.
    pub lineage_row: fn(&[Option<&str>]) -> Vec<String>,
    /// As [`Connection::check_replicated`]. An error has only the cause.
    pub check_replicated: fn(&mut Box<dyn Driver>) -> Result<()>,
    /// The statement for [`Connection::forget_dump`], if the lineage's row can call for that.
    pub forget_dump: &'static str,
    /// Follows the records' table, so that a query locks only the rows that it names.
    pub by_key: &'static str,
    /// Makes the swaps whose rows are free and unchanged. Rows of `'won', places` say which, counting from 1.
    pub swaps: fn(&dyn Driver, &[Swap]) -> String,
}

pub(crate) struct Server(pub Address, pub &'static Flavour);

impl Server {
    fn has_store(&self, driver: &mut Box<dyn Driver>) -> Result<bool> {
        let found = driver.column(self.1.tables)?;
        let has = |table: &str| found.iter().any(|found| found == table);
        match TABLES.iter().copied().find(|table| !has(table)) {
            _ if has(UNFINISHED) || !TABLES.iter().copied().any(has) => Ok(false),
            Some(table) => {
                // A newer format may have other tables, and its version will say so.
                if has(TABLES[0]) {
                    let formats = driver.column("SELECT format FROM seqmark_store")?;
                    formats.iter().try_for_each(|format| check_format("store", whole(format)?, FORMAT))?;
                }
                Err(damaged(&format!("{} has lost the table {table}", self.0.shown)))
            }
            None => Ok(true),
        }
    }

    /// Where there is a store that this user does not see, unless the URL chooses its own schema.
    fn store_out_of_sight(&self, driver: &mut Box<dyn Driver>) -> Result<Option<String>> {
        let is_chosen = self.0.shown.contains("search_path");
        let Some(sql) = self.1.stores_out_of_sight.filter(|_| !is_chosen) else { return Ok(None) };
        Ok(driver.column(sql)?.first().map(|schema| {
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
        let mut driver = (self.1.connect)(&self.0)?;
        if !self.has_store(&mut driver)? {
            let elsewhere =
                self.store_out_of_sight(&mut driver)?.map(|hint| format!(", but {hint}")).unwrap_or_default();
            refuse!(NotFound, "there is no store at {}{elsewhere}", self.0.shown);
        }
        Ok(Box::new(Script::new(&(self.1.lineage)(&mut driver)?, driver, self.1)))
    }

    fn create(&self, fill: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<bool> {
        let mut driver = (self.1.connect)(&self.0)?;
        let is_mysql = driver.dialect() == Dialect::Mysql;
        // PostgreSQL is asked outside a transaction, since a question that it refuses would end one.
        let early = (!is_mysql).then(|| (self.1.lineage)(&mut driver)).transpose()?;
        driver.execute(driver.dialect().begin_write())?;
        if driver.column(self.1.lock_creation)? != ["1"] {
            return Err(self.0.error(true, "another program is making the store"));
        }
        if self.has_store(&mut driver)? {
            return Ok(false);
        }
        if let Some(hint) = self.store_out_of_sight(&mut driver)? {
            let place = &self.0.shown;
            refuse!(AlreadyExists, "a second store at {place} would start every sequence again: {hint}");
        }
        // Whatever is here is from a creation that failed, and was never used.
        driver.execute(&format!(
            "CREATE TABLE IF NOT EXISTS {UNFINISHED} (id INT PRIMARY KEY); DROP TABLE IF EXISTS {}",
            TABLES.join(", ")
        ))?;
        // MySQL is asked while it has no tables, since asking would alter ones that are half made.
        let lineage = early.map_or_else(|| (self.1.lineage)(&mut driver), Ok)?;
        driver.execute(&schema(self.1.key_type, self.1.text_type).join("; "))?;
        if is_mysql {
            driver.execute("BEGIN")?;
        }
        let mut script = Script::new(&lineage, driver, self.1);
        fill(&mut script)?;
        // MySQL commits before it drops.
        script.pending += &format!("DROP TABLE {UNFINISHED}; ");
        script.commit().map(|()| true)
    }

    fn locks_rows(&self) -> bool {
        true
    }

    fn warnings(&self) -> Vec<String> {
        let risks = (self.1.connect)(&self.0).and_then(|mut driver| super::risks(&mut driver, None, TABLES));
        let risks = risks.unwrap_or_else(|error| vec![format!("its settings cannot be read ({error})")]);
        risks
            .into_iter()
            .map(|risk| format!("in the store's database, {risk}"))
            .chain(self.0.exposure())
            .collect()
    }
}
