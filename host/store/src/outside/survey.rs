//! Reading where another tool's sequences have got to.

use seqmark_core::{Code, Import, Name, Result};

use super::native;
use crate::wire::{self, Dialect, whole};

/// Every row of a table, as its key and some numbers, any of which may be NULL.
pub fn table_rows<const N: usize>(
    url: &str,
    schema: Option<&str>,
    table: &str,
    key: &str,
    numbers: [&str; N],
) -> Result<Vec<(String, [Option<i64>; N])>> {
    let mut wire = wire::connect(url)?;
    let columns: Vec<_> = [key].into_iter().chain(numbers).map(|column| wire.identifier(column)).collect();
    let sql = format!("SELECT {} FROM {} ORDER BY 1", columns.join(", "), wire.qualified(schema, table));
    let read = |row: Vec<Option<String>>| {
        let key = row[0]
            .clone()
            .ok_or_else(|| Code::Invalid.error(format!("a row of {table} has NULL for its name")))?;
        let mut values = [None; N];
        for (value, cell) in values.iter_mut().zip(&row[1..]) {
            *value = cell
                .as_deref()
                .map(whole)
                .transpose()
                .map_err(|error| Code::Invalid.error(format!("the row {key:?} of {table}: {error}")))?;
        }
        Ok((key, values))
    };
    wire.rows(&sql)?.into_iter().map(read).collect()
}

/// The native sequences of a PostgreSQL or MariaDB database. Those outside the connection's own
/// schema are named `schema.name`.
pub fn native_sequences(url: &str) -> Result<Vec<Import>> {
    let mut wire = wire::connect(url)?;
    let found = wire.rows(match wire.dialect() {
        Dialect::Postgres => "SELECT schemaname, sequencename, current_schema() FROM pg_sequences WHERE schemaname !~ '^pg_' ORDER BY 1, 2",
        Dialect::Mysql => "SELECT table_schema, table_name, DATABASE() FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'SEQUENCE' ORDER BY 2",
        Dialect::Sqlite => return Err(Code::Invalid.error("SQLite has no native sequences")),
    })?;
    let read = |row: Vec<Option<String>>| {
        let [schema, sequence, own] = [0, 1, 2].map(|column| row[column].clone().unwrap_or_default());
        let native::Native { options, next } = native::describe(&mut wire, Some(&schema), &sequence)?;
        Ok(Import {
            name: Name::parse(&if schema == own { sequence } else { format!("{schema}.{sequence}") })?,
            options,
            next,
        })
    };
    found.into_iter().map(read).collect()
}
