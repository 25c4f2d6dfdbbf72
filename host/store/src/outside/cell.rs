//! A counter in a cell of the user's table.

use seqmark_core::{Code, Counter, Result};

use crate::wire::{Dialect, Wire, whole};

/// A cell that is locked until its transaction ends.
pub(super) struct Cell<'a> {
    counter: &'a Counter,
    /// `None` if it is NULL, or there is no row.
    pub value: Option<i64>,
    has_row: bool,
    table: String,
    column: String,
    /// The key's column and its literal.
    key: Option<(String, String)>,
}

impl<'a> Cell<'a> {
    pub fn lock(wire: &mut Box<dyn Wire>, counter: &'a Counter) -> Result<Cell<'a>> {
        let mut cell = Cell {
            counter,
            value: None,
            has_row: false,
            table: wire.qualified(counter.schema.as_deref(), &counter.table),
            column: wire.identifier(counter.column.as_deref().unwrap_or_default()),
            key: counter
                .key_column
                .as_deref()
                .zip(counter.key.as_deref())
                .map(|(column, key)| (wire.identifier(column), wire.literal(key))),
        };
        if wire.dialect() == Dialect::Mysql {
            cell.check_engine(wire)?;
        }
        let mut found = cell.read(wire)?;
        if found.is_none() && wire.dialect() == Dialect::Postgres {
            // A row that is not there cannot be locked, and the table may have no unique key to
            // stop two of us inserting it. InnoDB locks the gap instead.
            wire.execute(&format!("LOCK TABLE {} IN SHARE ROW EXCLUSIVE MODE", cell.table))?;
            found = cell.read(wire)?;
        }
        (cell.has_row, cell.value) = (found.is_some(), found.flatten());
        Ok(cell)
    }

    /// MyISAM and its like take `FOR UPDATE` and lock nothing.
    fn check_engine(&self, wire: &mut Box<dyn Wire>) -> Result<()> {
        let schema =
            self.counter.schema.as_deref().map_or("DATABASE()".into(), |schema| wire.literal(schema));
        let sql = format!(
            "SELECT engine FROM information_schema.tables WHERE table_schema = {schema} AND table_name = {}",
            wire.literal(&self.counter.table)
        );
        match wire.column(&sql)?.into_iter().find(|engine| engine != "InnoDB") {
            Some(engine) => Err(self.fault(&format!("is not in an InnoDB table ({engine}), so it cannot be locked; use ALTER TABLE ... ENGINE = InnoDB"))),
            None => Ok(()),
        }
    }

    fn filter(&self) -> String {
        self.key.as_ref().map(|(column, key)| format!(" WHERE {column} = {key}")).unwrap_or_default()
    }

    fn read(&self, wire: &mut Box<dyn Wire>) -> Result<Option<Option<i64>>> {
        let lock = if wire.dialect() == Dialect::Sqlite { "" } else { " FOR UPDATE" };
        match &wire.rows(&format!(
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
    pub fn check_grants(&self, wire: &mut Box<dyn Wire>) -> Result<()> {
        let Cell { table, column, .. } = self;
        wire.execute(&format!("UPDATE {table} SET {column} = {column} WHERE 1 = 0"))?;
        if self.has_row {
            return Ok(());
        }
        let columns =
            self.key.as_ref().map_or(column.clone(), |(key_column, _)| format!("{key_column}, {column}"));
        wire.execute(&format!("INSERT INTO {table} ({columns}) SELECT {columns} FROM {table} WHERE 1 = 0"))
    }

    /// Writes a value, and reads it back: a narrow column or a trigger can change it in silence.
    pub fn set(self, wire: &mut Box<dyn Wire>, value: Option<i64>) -> Result<()> {
        let Some(value) = value.filter(|value| Some(*value) != self.value) else { return Ok(()) };
        let Cell { table, column, .. } = &self;
        wire.execute(&match &self.key {
            _ if self.has_row => format!("UPDATE {table} SET {column} = {value}{}", self.filter()),
            Some((key_column, key)) => {
                format!("INSERT INTO {table} ({key_column}, {column}) VALUES ({key}, {value})")
            }
            None => format!("INSERT INTO {table} ({column}) VALUES ({value})"),
        })?;
        match self.read(wire)?.flatten() {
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
