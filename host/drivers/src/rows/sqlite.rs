//! Rows from and to a SQLite file.

use rusqlite::Connection;
use rusqlite::types::ValueRef;
use seqmark_core::{Code, Result};

use super::table::{Table, column_list};
use super::values::{self, Pair, Value};
use super::{Batches, Column, Counted, EachBatch, Reader, Writer, cells};
use crate::connectors::Dialect;
use crate::connectors::sqlite::{open, translate};

struct Reading {
    connection: Connection,
    path: String,
    query: String,
}

pub(super) fn reader(path: &str, query: String) -> Result<(Vec<Column>, Box<dyn Reader>)> {
    let (connection, failed) = (open(path)?, |error| translate(path, &error));
    connection.execute_batch("PRAGMA query_only = ON").map_err(failed)?;
    let column = |name| Column::new(name, "", Dialect::Sqlite);
    let columns = connection.prepare(&query).map_err(failed)?.column_names().map(column).collect();
    Ok((columns, Box::new(Reading { connection, path: path.into(), query })))
}

impl Reader for Reading {
    fn read(&mut self, each: EachBatch) -> Result<()> {
        let (mut batches, failed) = (Batches::new(each), |error| translate(&self.path, &error));
        let mut statement = self.connection.prepare(&self.query).map_err(failed)?;
        let (columns, mut rows) = (statement.column_count(), statement.raw_query());
        while let Some(row) = rows.next().map_err(failed)? {
            let text = &mut batches.rows;
            for column in 0..columns {
                match row.get_ref_unwrap(column) {
                    ValueRef::Null => text.extend(cells::NULL),
                    ValueRef::Integer(number) => text.extend(format!("i{number}").bytes()),
                    ValueRef::Real(number) => text.extend(format!("r{number:?}").bytes()),
                    ValueRef::Text(bytes) => {
                        text.push(b't');
                        cells::write(bytes, text);
                    }
                    ValueRef::Blob(bytes) => {
                        text.push(b'b');
                        cells::write_bytes(bytes, text);
                    }
                }
                text.push(b'\t');
            }
            batches.end_row()?;
        }
        batches.flush()
    }
}

struct Writing {
    connection: Connection,
    path: String,
    table: String,
    /// If its foreign keys are checked only at the end: its name, and how many rows broke them before.
    deferred: Option<(String, i64)>,
}

fn orphans(connection: &Connection, table: &str) -> rusqlite::Result<i64> {
    connection.query_row("SELECT COUNT(*) FROM pragma_foreign_key_check(?)", [table], |row| row.get(0))
}

pub(super) fn writer(path: &str, table: &Table, is_read: bool, defers: bool) -> Result<Box<dyn Writer>> {
    let (connection, failed) = (open(path)?, |error| translate(path, &error));
    // Pages cannot go to the file while it is being read, and waiting for that would never end.
    let begin = format!("PRAGMA cache_spill = {}; BEGIN; PRAGMA defer_foreign_keys = {defers}", !is_read);
    let before = defers.then(|| orphans(&connection, &table.name)).transpose().map_err(failed)?;
    connection.execute_batch(&begin).map_err(failed)?;
    let deferred = before.map(|count| (table.name.clone(), count));
    Ok(Box::new(Writing { connection, path: path.into(), table: table.quoted(Dialect::Sqlite), deferred }))
}

impl Writer for Writing {
    fn write(&mut self, rows: Vec<u8>, columns: &[Pair]) -> Result<()> {
        let (list, marks) = (column_list(columns, Dialect::Sqlite), vec!["?"; columns.len()].join(", "));
        let failed = |error| translate(&self.path, &error);
        // The table's own rule could drop a row, or replace another.
        let insert = format!("INSERT OR ABORT INTO {} ({list}) VALUES ({marks})", self.table);
        let mut insert = self.connection.prepare(&insert).map_err(failed)?;
        for row in cells::rows(&rows) {
            for (place, value) in (1..).zip(values::of_row(row, columns)) {
                match value? {
                    Value::Null => insert.raw_bind_parameter(place, None::<i64>),
                    Value::Exact(digits) => insert.raw_bind_parameter(
                        place,
                        digits.parse::<i64>().map_err(|error| Code::Other.error(error.to_string()))?,
                    ),
                    Value::Float(float) => insert.raw_bind_parameter(place, float),
                    Value::Text(text) => insert.raw_bind_parameter(place, &*text),
                    Value::Bytes(bytes) => insert.raw_bind_parameter(place, bytes),
                }
                .map_err(failed)?;
            }
            insert.raw_execute().map_err(failed)?;
        }
        Ok(())
    }

    fn finish(&mut self, _: &[Counted]) -> Result<()> {
        let Some((table, before)) = &self.deferred else { return Ok(()) };
        match orphans(&self.connection, table).map_err(|error| translate(&self.path, &error))? - before {
            ..=0 => Ok(()),
            count => Err(Code::Invalid.error(format!("a row refers to no row, and there are {count} such"))),
        }
    }

    fn commit(&mut self) -> Result<()> {
        // A commit that SQLite refuses is known not to be made.
        self.connection
            .execute_batch("COMMIT")
            .map_err(|error| Code::Other.error(translate(&self.path, &error).message))
    }
}
