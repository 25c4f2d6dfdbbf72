//! Streaming the rows of users' tables from one kind of database to another.
//!
//! Between a [`Source`] and a [`Target`], rows are in the [text](cells) of PostgreSQL's `COPY`. So from one
//! PostgreSQL to another they are never taken apart.

pub mod cells;
mod kept;
mod mysql;
mod postgres;
mod sqlite;
mod table;
mod types;
mod values;

use seqmark_core::{Code, Feed, IdSet, Name, Result};

pub use self::kept::{KEPT_SUFFIX, write_kept_header};
use self::table::{Declared, Table};
pub use self::types::Column;
use self::types::Family;
use crate::drivers::{self, Address, Dialect};

/// About how much of a source is handled at a time.
const BATCH_BYTES: usize = 1 << 19;

/// Is given whole rows.
pub type EachBatch<'a> = &'a mut dyn FnMut(Vec<u8>) -> Result<()>;

/// What a cell becomes on its way between two columns, for the fuzzer. Each is a database, by its place
/// among PostgreSQL, MySQL and SQLite, and a type.
pub fn convert_value(cell: &[u8], from: (usize, &str), to: (usize, &str)) -> Result<String> {
    let dialects = [Dialect::Postgres, Dialect::Mysql, Dialect::Sqlite];
    let [from, to] = [from, to].map(|(place, type_name)| Column::new("c", type_name, dialects[place]));
    values::convert(cell, &from, &to).map(|value| format!("{value:?}"))
}

trait Reader: Send {
    fn read(&mut self, each: EachBatch) -> Result<()>;
}

trait Writer {
    /// `columns` pairs each of the rows' columns with the table's.
    fn write(&mut self, rows: Vec<u8>, columns: &[(Column, Column)]) -> Result<()>;

    /// Does all that can fail, short of the commit.
    fn finish(&mut self) -> Result<()>;

    fn commit(&mut self) -> Result<()>;
}

/// Which rows to read.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Selection<'a> {
    /// `[SCHEMA.]TABLE`, with double quotes around a name that has a dot or a space.
    Table(&'a str),
    /// One `SELECT`, in the source's own SQL.
    Query(&'a str),
}

/// A URL's address, or `None` for a file.
fn address_of(location: &str) -> Result<Option<Address>> {
    match seqmark_core::scheme(location).as_deref() {
        Some("postgres" | "postgresql" | "mysql" | "mariadb") => Address::read(location, true).map(Some),
        None => Ok(None),
        Some(_) => {
            Err(Code::Invalid.error("a database is a postgres:// or mysql:// URL, or a SQLite file's path"))
        }
    }
}

/// A URL as it is, or a file's one path. `sqlite://` may come before that.
pub fn locate(given: &str) -> Result<String> {
    let path = given.strip_prefix("sqlite://").unwrap_or(given);
    if seqmark_core::scheme(path).is_some() {
        return Ok(given.into());
    }
    seqmark_core::check_path(path)?;
    let found =
        std::fs::canonicalize(path).map_err(|error| Code::NotFound.error(format!("{path}: {error}")))?;
    Ok(found.to_string_lossy().into())
}

/// Rows to read, as they stood at one moment.
pub struct Source {
    /// Its URL without the password, or its path.
    pub shown: String,
    /// In order.
    pub columns: Vec<Column>,
    reader: Box<dyn Reader>,
}

impl Source {
    /// Finds the columns, at what [`locate`] has given. Only rows that were [kept](KEPT_SUFFIX) need no selection.
    pub fn open(location: &str, selection: Option<Selection>) -> Result<Source> {
        let address = address_of(location)?;
        let query = |dialect| match selection {
            Some(Selection::Table(table)) => {
                Ok(format!("SELECT * FROM {}", Table::read(table)?.quoted(dialect)))
            }
            Some(Selection::Query(query)) => {
                Ok(query.trim_end_matches([';', ' ', '\t', '\r', '\n']).to_owned())
            }
            None => Err(Code::Invalid.error("say which rows to copy, with --table or --query")),
        };
        let (columns, reader) = match &address {
            Some(address) if address.is_postgres => postgres::reader(address, query(Dialect::Postgres)?),
            Some(address) => mysql::reader(address, &query(Dialect::Mysql)?),
            None if location.ends_with(KEPT_SUFFIX) => kept::reader(location),
            None => sqlite::reader(location, query(Dialect::Sqlite)?),
        }?;
        Ok(Source { shown: address.map_or(location.into(), |address| address.shown), columns, reader })
    }

    /// Reads them all. It can be done again.
    pub fn read(&mut self, each: EachBatch) -> Result<()> {
        self.reader.read(each)
    }
}

/// A table to add rows to, in one transaction. Dropping it undoes them.
pub struct Target {
    /// Its URL without the password, or its path.
    pub shown: String,
    location: String,
    table: Table,
    declared: Vec<Declared>,
    /// Those of the rows that come next, each with its own.
    columns: Vec<(Column, Column)>,
    writer: Box<dyn Writer>,
}

impl Target {
    /// Finds the table's columns. `is_read` says that the same database is being read from.
    pub fn open(location: &str, table: &str, is_read: bool) -> Result<Target> {
        let (address, table) = (address_of(location)?, Table::read(table)?);
        let shown = address.as_ref().map_or(location.into(), |address| address.shown.clone());
        let declared = table.columns(&mut drivers::connect(location)?, &shown)?;
        let writer = match &address {
            Some(address) if address.is_postgres => {
                postgres::writer(address, table.quoted(Dialect::Postgres))
            }
            Some(address) => mysql::writer(address, table.quoted(Dialect::Mysql)),
            None => sqlite::writer(location, table.quoted(Dialect::Sqlite), is_read),
        }?;
        Ok(Target { shown, location: location.into(), table, declared, columns: Vec::new(), writer })
    }

    fn own(&self, name: &str) -> Result<&Declared> {
        let names = self.declared.iter().map(|declared| &*declared.column.name);
        let missing = || {
            let names = names.clone().collect::<Vec<_>>().join(", ");
            self.refuse(&format!(
                "{} has no column {name:?}, but {names}; leave it out or rename it with --query",
                self.table
            ))
        };
        Ok(&self.declared[find_column(names.clone(), name).ok_or_else(missing)?])
    }

    fn refuse(&self, cause: &str) -> seqmark_core::Error {
        Code::Invalid.error(format!("{}: {cause}", self.shown))
    }

    /// Says what columns the next rows have, and refuses any that the table cannot take.
    pub fn expect(&mut self, columns: &[Column]) -> Result<()> {
        let mut pairs: Vec<(Column, Column)> = Vec::new();
        for column in columns {
            let Declared { column: own, is_generated, .. } = self.own(&column.name)?;
            let (name, from, to) = (&own.name, &column.type_name, &own.type_name);
            let advice = match (column.family, own.family) {
                (Family::Timestamp, Family::Instant) | (Family::Instant, Family::Timestamp) => {
                    "only one has a time zone, so convert it with --query"
                }
                _ => "convert it with --query, or change its type",
            };
            let problem = match () {
                () if *is_generated => "is generated; leave it out with --query".into(),
                () if pairs.iter().any(|(_, earlier)| earlier.name == *name) => "is given twice".into(),
                () if !column.suits(own) => format!("is {to}, which cannot hold {from} exactly; {advice}"),
                () => {
                    pairs.push((column.clone(), own.clone()));
                    continue;
                }
            };
            return Err(self.refuse(&format!("the column {name:?} {problem}")));
        }
        let is_given = |declared: &Declared| pairs.iter().any(|(_, own)| own.name == declared.column.name);
        if let Some(left) = self.declared.iter().find(|declared| declared.is_required && !is_given(declared))
        {
            return Err(self.refuse(&format!(
                "the column {:?} needs a value, and the rows have none",
                left.column.name
            )));
        }
        self.columns = pairs;
        Ok(())
    }

    /// The furthest of some IDs that a column has already.
    pub fn furthest(&self, column: &str, ids: &IdSet, descends: bool) -> Result<Option<i64>> {
        let own = &self.own(column)?.column;
        if !own.is_numeric() {
            return Err(self.refuse(&format!("the column {column:?} is not one of numbers")));
        }
        let path = (self.table.schema.as_deref(), &*self.table.name, &*own.name);
        crate::columns::furthest(&mut drivers::connect(&self.location)?, path, descends, ids)
    }

    /// Adds rows. One that would not arrive exactly is an error that names its column.
    pub fn write(&mut self, rows: Vec<u8>) -> Result<()> {
        self.writer.write(rows, &self.columns).map_err(|error| match error.code {
            Code::Invalid => self.refuse(&error.message),
            _ => error,
        })
    }

    /// Does all that can fail, short of the commit.
    pub fn finish(&mut self) -> Result<()> {
        self.writer.finish()
    }

    /// If this fails as `unavailable`, the rows may be there or not.
    pub fn commit(mut self) -> Result<()> {
        self.writer.commit()
    }
}

/// The place of the name that is spelled so, or else of one that differs only in letter case.
pub fn find_column<'a>(mut names: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<usize> {
    let folded = Name::fold(wanted);
    names
        .clone()
        .position(|name| name == wanted)
        .or_else(|| names.position(|name| Name::fold(name) == folded))
}

impl Table {
    fn read(text: &str) -> Result<Table> {
        let Feed { schema, table, .. } = Feed::new("-", &format!("{}.-", text.trim())).map_err(|_| {
            Code::Invalid.error(format!(
                "{text:?} is not TABLE or SCHEMA.TABLE; put double quotes around a name that has a dot or a space"
            ))
        })?;
        Ok(Table { schema, name: table })
    }
}

/// Gathers rows into batches.
struct Batches<'a> {
    rows: Vec<u8>,
    each: EachBatch<'a>,
}

impl Batches<'_> {
    fn new(each: EachBatch) -> Batches {
        Batches { rows: Vec::new(), each }
    }

    /// Ends a row whose every cell has a tab after it.
    fn end_row(&mut self) -> Result<()> {
        self.rows.pop();
        self.rows.push(b'\n');
        if self.rows.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        if self.rows.is_empty() { Ok(()) } else { (self.each)(std::mem::take(&mut self.rows)) }
    }
}
