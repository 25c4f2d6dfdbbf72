//! Reading where another tool's sequences have got to.

use seqmark_core::{Code, Import, Name, Result, STORE_SEQUENCES_MAX, check_import_size};

use super::{columns, native};
use crate::drivers::{self, Dialect, whole};

/// Every row of a table, as its key and some numbers, any of which may be NULL.
pub fn table_rows<const N: usize>(
    url: &str,
    schema: Option<&str>,
    table: &str,
    key: &str,
    numbers: [&str; N],
) -> Result<Vec<(String, [Option<i64>; N])>> {
    let mut driver = drivers::connect(url)?;
    let columns: Vec<_> = [key].into_iter().chain(numbers).map(|column| driver.identifier(column)).collect();
    let (columns, most) = (columns.join(", "), STORE_SEQUENCES_MAX + 1);
    let rows = driver.rows(&format!(
        "SELECT {columns} FROM {} ORDER BY 1 LIMIT {most}",
        driver.qualified(schema, table)
    ))?;
    check_import_size(rows.len())?;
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
    rows.into_iter().map(read).collect()
}

/// A database's native sequences.
#[non_exhaustive]
pub struct Survey {
    /// Each starts past its own last value, and past the columns that it fills.
    pub imports: Vec<Import>,
    /// Sentences on columns that were ahead, or could not be read.
    pub notes: Vec<String>,
}

/// The imports of [`survey_native_sequences`].
pub fn native_sequences(url: &str) -> Result<Vec<Import>> {
    survey_native_sequences(url).map(|survey| survey.imports)
}

/// The native sequences of a PostgreSQL or MariaDB database. Those outside the connection's own
/// schema are named `schema.name`.
pub fn survey_native_sequences(url: &str) -> Result<Survey> {
    let (mut driver, mut notes) = (drivers::connect(url)?, Vec::new());
    let found = driver.rows(match driver.dialect() {
        Dialect::Postgres => "SELECT schemaname, sequencename, current_schema() FROM pg_sequences WHERE schemaname !~ '^pg_' ORDER BY 1, 2",
        Dialect::Mysql => "SELECT table_schema, table_name, DATABASE() FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type = 'SEQUENCE' ORDER BY 2",
        Dialect::Sqlite => return Err(Code::Invalid.error("SQLite has no native sequences")),
    })?;
    let read = |row: Vec<Option<String>>| {
        let [schema, sequence, own] = [0, 1, 2].map(|column| row[column].clone().unwrap_or_default());
        let mut native = native::describe(&mut driver, Some(&schema), &sequence)?;
        let furthest = columns::furthest(&mut driver, Some(&schema), &sequence, &native, &mut notes)?;
        let name = Name::parse(&if schema == own { sequence } else { format!("{schema}.{sequence}") })?;
        if let Some((column, id)) = furthest {
            notes.push(format!("The column {column} is ahead of its sequence, so {name} starts past {id}."));
            native.next = id.checked_add(native.options.step.unwrap_or(1).signum());
        }
        Ok(Import { name, options: native.options, next: native.next })
    };
    Ok(Survey { imports: found.into_iter().map(read).collect::<Result<_>>()?, notes })
}
