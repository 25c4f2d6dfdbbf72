//! Streaming the rows of users' tables from one kind of database to another.
//!
//! Between a [`Source`] and a [`Target`], rows are in the [text](cells) of PostgreSQL's `COPY`. So from one
//! PostgreSQL to another they are never taken apart.
//!
//! Any other value is converted for its column, by a list of conversions that are known to be exact. PostgreSQL itself is
//! asked whether one of its other types gives some text back unchanged.

mod catalog;
pub mod cells;
mod kept;
mod mysql;
mod numbers;
mod postgres;
mod spellings;
mod sqlite;
mod table;
mod target;
mod times;
mod types;
mod values;

use seqmark_core::{Code, Feed, Name, Result, refuse};

use self::catalog::Reference;
pub use self::kept::{KEPT_SUFFIX, write_kept_header};
use self::table::Table;
pub use self::target::{Landing, Target};
pub use self::types::Column;
use self::values::Pair;
use crate::connectors::{self, Address, Dialect};

/// About how much of a source is handled at a time.
const BATCH_BYTES: usize = 1 << 19;

/// Is given whole rows.
pub type EachBatch<'a> = &'a mut dyn FnMut(Vec<u8>) -> Result<()>;

/// What a cell becomes on its way between two columns, for the fuzzer. Each is a database, by its place
/// among PostgreSQL, MySQL and SQLite, and a type.
pub fn convert_value(cell: &[u8], from: (usize, &str), to: (usize, &str)) -> Result<String> {
    let dialects = [Dialect::Postgres, Dialect::Mysql, Dialect::Sqlite];
    let [from, to] = [from, to].map(|(place, type_name)| Column::new("c", type_name, dialects[place]));
    Pair { from, to, zone: None }.convert(cell).map(|value| format!("{value:?}"))
}

trait Reader: Send {
    fn read(&mut self, each: EachBatch) -> Result<()>;
}

trait Writer {
    fn write(&mut self, rows: Vec<u8>, columns: &[Pair]) -> Result<()>;

    /// Does all that can fail, short of the commit. That includes moving native sequences past their columns.
    fn finish(&mut self, sequences: &[Counted]) -> Result<()>;

    fn commit(&mut self) -> Result<()>;
}

/// A column that was given values, and the native sequence that gives it others. Both are SQL.
struct Counted {
    column: String,
    sequence: String,
}

/// Which rows to read.
#[derive(Clone, Copy)]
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
    references: Vec<Reference>,
    reader: Box<dyn Reader>,
}

impl Source {
    /// Finds the columns, at what [`locate`] has given. Only rows that were [kept](KEPT_SUFFIX) need no selection.
    pub fn open(location: &str, selection: Option<Selection>) -> Result<Source> {
        let address = address_of(location)?;
        if address.is_none() && location.ends_with(KEPT_SUFFIX) {
            let (columns, reader) = kept::reader(location)?;
            return Ok(Source { shown: location.into(), columns, references: Vec::new(), reader });
        }
        let (query, references) = match selection {
            Some(Selection::Table(table)) => {
                let (table, mut driver) = (Table::read(table)?, connectors::connect(location)?);
                (table.whole(&mut driver)?, table.references(&mut driver)?)
            }
            Some(Selection::Query(query)) => {
                (query.trim_end_matches([';', ' ', '\t', '\r', '\n']).to_owned(), Vec::new())
            }
            None => refuse!(Invalid, "say which rows to copy, with --table or --query"),
        };
        let (columns, reader) = match &address {
            Some(address) if address.is_postgres => postgres::reader(address, query),
            Some(address) => mysql::reader(address, &query),
            None => sqlite::reader(location, query),
        }?;
        Ok(Source {
            shown: address.map_or(location.into(), |address| address.shown),
            columns,
            references,
            reader,
        })
    }

    /// The columns of its table that refer to one of that same table's.
    pub fn referring_to(&self, column: &str) -> Vec<&str> {
        referring_to(&self.references, column)
    }

    /// Reads them all. It can be done again.
    pub fn read(&mut self, each: EachBatch) -> Result<()> {
        self.reader.read(each)
    }
}

fn referring_to<'a>(references: &'a [Reference], column: &str) -> Vec<&'a str> {
    let pairs =
        references.iter().filter(|reference| reference.is_to_itself).flat_map(|reference| &reference.columns);
    pairs
        .filter(|(own, theirs)| own != theirs && Name::fold(theirs) == Name::fold(column))
        .map(|(own, _)| &**own)
        .collect()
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
