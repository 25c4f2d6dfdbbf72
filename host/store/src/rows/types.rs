//! The types of three databases, by what their values are.

use serde::{Deserialize, Serialize};

use crate::drivers::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Family {
    Boolean,
    /// Integers and decimals.
    Exact,
    Single,
    Double,
    Text,
    Bytes,
    Date,
    Time,
    /// A date and a time, with no zone.
    Timestamp,
    /// A moment. It travels in UTC, with `+00` after it.
    Instant,
    /// Any other of PostgreSQL's. It travels as its text.
    Other,
    /// SQLite's, in which each value has a type of its own. A letter for that starts its cell.
    Any(Affinity),
}

/// What SQLite makes of a value that it stores in a column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Affinity {
    Number,
    Real,
    Text,
    None,
}

/// A column of some rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    /// As its database spells it.
    pub name: String,
    pub(super) type_name: String,
    pub(super) family: Family,
    /// The most digits that it keeps after the point, or the most characters of text.
    pub(super) size: Option<usize>,
    pub(super) is_postgres: bool,
}

impl Column {
    /// One of 64-bit integers.
    pub fn of_ids(name: &str) -> Column {
        Column::new(name, "bigint", Dialect::Postgres)
    }

    /// One of text.
    pub fn of_text(name: &str) -> Column {
        Column::new(name, "text", Dialect::Postgres)
    }

    /// What a cell of this column has, as a program would print it.
    pub fn text_of<'a>(&self, cell: &'a [u8]) -> Option<std::borrow::Cow<'a, [u8]>> {
        let is_tagged = matches!(self.family, Family::Any(_)) && cell != super::cells::NULL;
        super::cells::read(cell.get(usize::from(is_tagged)..)?)
    }

    /// A cell of this column as one of [`of_text`](Self::of_text) or [`of_ids`](Self::of_ids).
    pub fn untagged<'a>(&self, cell: &'a [u8]) -> &'a [u8] {
        if matches!(self.family, Family::Any(_)) { cell.get(1..).unwrap_or_default() } else { cell }
    }

    pub(super) fn new(name: &str, type_name: &str, dialect: Dialect) -> Column {
        let lower = type_name.to_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| lower.contains(part));
        let word = lower.split(['(', ' ']).next().unwrap_or_default();
        let inside = lower.split(['(', ')']).nth(1).into_iter().flat_map(|inside| inside.split(','));
        let numbers: Vec<usize> = inside.map(|number| number.trim().parse().unwrap_or(0)).collect();
        let (is_postgres, first) = (dialect == Dialect::Postgres, numbers.first().copied());
        let seconds = first.or(Some(if is_postgres { 6 } else { 0 }));
        let (family, size) = match word {
            _ if dialect == Dialect::Sqlite => (Family::Any(affinity(&lower)), None),
            _ if is_postgres && has(&["[]"]) => (Family::Other, None),
            "boolean" => (Family::Boolean, None),
            "tinyint" | "smallint" | "mediumint" | "int" | "integer" | "bigint" | "year" => {
                (Family::Exact, Some(0))
            }
            "bit" if !is_postgres => (Family::Exact, Some(0)),
            "numeric" | "decimal" => (Family::Exact, first.map(|_| numbers.get(1).copied().unwrap_or(0))),
            "real" | "float" => (Family::Single, numbers.get(1).copied()),
            "double" => (Family::Double, numbers.get(1).copied()),
            "character" | "char" | "varchar" => (Family::Text, first),
            "text" | "tinytext" | "mediumtext" | "longtext" | "json" | "jsonb" | "uuid" => {
                (Family::Text, None)
            }
            "bytea" => (Family::Bytes, None),
            "date" => (Family::Date, None),
            "time" if !has(&["with time zone"]) => (Family::Time, seconds),
            "timestamp" if !has(&["without"]) => (Family::Instant, seconds),
            "timestamp" | "datetime" => (Family::Timestamp, seconds),
            _ if is_postgres => (Family::Other, None),
            "enum" | "set" | "inet4" | "inet6" => (Family::Text, None),
            // It pads what is shorter.
            "binary" => (Family::Bytes, first),
            _ => (Family::Bytes, None),
        };
        Column { name: name.into(), type_name: type_name.into(), family, size, is_postgres }
    }

    pub(super) fn is_numeric(&self) -> bool {
        use Family::*;
        matches!(
            self.family,
            Exact | Single | Double | Any(Affinity::Number | Affinity::Real | Affinity::None)
        )
    }

    /// Whether MySQL would take some text for something else, which this type's family does not show.
    pub(super) fn would_change(&self, text: &str, from: &Column) -> bool {
        let place = |member: &str| self.type_name.find(&format!("'{}'", member.replace('\'', "''")));
        match self.type_name.split('(').next().unwrap_or_default() {
            _ if self.is_postgres || matches!(self.family, Family::Any(_)) => false,
            // In PostgreSQL's own type of a fixed length, those spaces mean nothing.
            "char" => text.ends_with(' ') && !from.type_name.starts_with("character("),
            "enum" => place(text).is_none(),
            "set" => {
                let places = text.split(',').map(place);
                !text.is_empty() && ![None].into_iter().chain(places).is_sorted_by(|a, b| a < b)
            }
            "year" => text.len() < 4 && text != "0",
            _ => false,
        }
    }

    /// Whether another column can hold values like this one's. Each is still checked.
    pub(super) fn suits(&self, other: &Column) -> bool {
        use Family::*;
        match (self.family, other.family) {
            (Any(_), _) | (_, Any(_)) | (Bytes, Bytes) => true,
            (Bytes, _) | (_, Bytes) => false,
            (Other, Other) => self.type_name == other.type_name,
            (_, Text) | (Text, Other) | (Date, Timestamp) | (Boolean, Exact) | (Exact, Boolean) => true,
            (Exact | Single | Double, Exact | Single | Double) => true,
            (own, theirs) => own == theirs,
        }
    }

    /// Whether its cells can go to another column unread.
    pub(super) fn passes_to(&self, other: &Column) -> bool {
        let is_narrower = other.size.is_some() && (self.size.is_none() || self.size > other.size);
        self.is_postgres && other.is_postgres && self.family == other.family && !is_narrower
    }
}

/// By the rules of "Datatypes In SQLite", section 3.1.
fn affinity(type_name: &str) -> Affinity {
    let has = |parts: &[&str]| parts.iter().any(|part| type_name.contains(part));
    match () {
        () if has(&["int"]) => Affinity::Number,
        () if has(&["char", "clob", "text"]) => Affinity::Text,
        () if has(&["blob"]) || type_name.is_empty() => Affinity::None,
        () if has(&["real", "floa", "doub"]) => Affinity::Real,
        () => Affinity::Number,
    }
}
