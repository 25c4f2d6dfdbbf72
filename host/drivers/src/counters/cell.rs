//! A counter in a cell of the user's table.

use seqmark_core::{Code, Counter, Result};

use crate::connectors::{Dialect, Driver, whole};

/// A cell that is locked until its transaction ends.
pub(super) struct Cell {
    counter: Counter,
    /// `None` if it is NULL, or there is no row.
    pub value: Option<i64>,
    has_row: bool,
    table: String,
    column: String,
    /// The key's column and its literal.
    key: Option<(String, String)>,
}

impl Cell {
    pub fn lock(driver: &mut Box<dyn Driver>, counter: &Counter) -> Result<Cell> {
        let mut cell = Cell {
            counter: counter.clone(),
            value: None,
            has_row: false,
            table: driver.qualified(counter.schema.as_deref(), &counter.table),
            column: driver.identifier(counter.column.as_deref().unwrap_or_default()),
            key: counter
                .key_column
                .as_deref()
                .zip(counter.key.as_deref())
                .map(|(column, key)| (driver.identifier(column), driver.literal(key))),
        };
        // MyISAM and its like take `FOR UPDATE` and lock nothing.
        if let Some(engine) = unsafe_engine(driver, counter)? {
            return Err(cell.fault(&format!("is not in an InnoDB table ({engine}), so it cannot be locked; use ALTER TABLE ... ENGINE = InnoDB")));
        }
        let mut found = cell.read(driver)?;
        if found.is_none() && driver.dialect() == Dialect::Postgres {
            // A row that is not there cannot be locked, and the table may have no unique key to
            // stop two of us inserting it. InnoDB locks the gap instead.
            driver.execute(&format!("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", cell.table))?;
            found = cell.read(driver)?;
        }
        (cell.has_row, cell.value) = (found.is_some(), found.flatten());
        Ok(cell)
    }

    fn filter(&self) -> String {
        self.key.as_ref().map(|(column, key)| format!(" WHERE {column} = {key}")).unwrap_or_default()
    }

    fn read(&self, driver: &mut Box<dyn Driver>) -> Result<Option<Option<i64>>> {
        let lock = if driver.dialect() == Dialect::Sqlite { "" } else { " FOR UPDATE" };
        match &driver.rows(&format!(
            "SELECT {} FROM {}{} LIMIT 2{lock}",
            self.column,
            self.table,
            self.filter()
        ))?[..]
        {
            [] => Ok(None),
            [row] => row[0].as_deref().map(whole).transpose().map(Some),
            _ => Err(self.fault("is in more than one row; keep only the furthest")),
        }
    }

    /// Fails unless the user may do what a draw does. No row is touched.
    pub fn check_grants(&self, driver: &mut Box<dyn Driver>) -> Result<()> {
        let Cell { table, column, .. } = self;
        driver.execute(&format!("UPDATE {table} SET {column} = {column} WHERE 1 = 0"))?;
        if self.has_row {
            return Ok(());
        }
        let columns =
            self.key.as_ref().map_or(column.clone(), |(key_column, _)| format!("{key_column}, {column}"));
        driver.execute(&format!("INSERT INTO {table} ({columns}) SELECT {columns} FROM {table} WHERE 1 = 0"))
    }

    /// Writes a value, and reads it back: a narrow column or a trigger can change it in silence.
    pub fn set(self, driver: &mut Box<dyn Driver>, value: i64) -> Result<()> {
        if self.value == Some(value) {
            return Ok(());
        }
        let Cell { table, column, .. } = &self;
        driver.execute(&match &self.key {
            _ if self.has_row => format!("UPDATE {table} SET {column} = {value}{}", self.filter()),
            Some((key_column, key)) => {
                format!("INSERT INTO {table} ({key_column}, {column}) VALUES ({key}, {value})")
            }
            None => format!("INSERT INTO {table} ({column}) VALUES ({value})"),
        })?;
        match self.read(driver)?.flatten() {
            Some(kept) if kept == value => Ok(()),
            kept => Err(self.fault(&format!(
                "was set to {value} but holds {}; is its column too narrow?",
                kept.map_or("nothing".into(), |kept| kept.to_string())
            ))),
        }
    }

    fn fault(&self, problem: &str) -> seqmark_core::Error {
        Code::Other.error(format!("the counter {} {problem}", self.counter))
    }
}

/// The engine of a counter's table in MySQL, unless it is InnoDB.
pub(super) fn unsafe_engine(driver: &mut Box<dyn Driver>, counter: &Counter) -> Result<Option<String>> {
    if driver.dialect() != Dialect::Mysql {
        return Ok(None);
    }
    let own = driver.is_table(counter.schema.as_deref(), &counter.table);
    let engines = driver.column(&format!("SELECT engine FROM information_schema.tables WHERE {own}"))?;
    Ok(engines.into_iter().find(|engine| engine != "InnoDB"))
}
