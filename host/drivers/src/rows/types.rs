//! The types of three databases, by what their values are, and the pairs between which values can go.

use serde::{Deserialize, Serialize};

use crate::connectors::Dialect;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Family {
    Boolean,
    /// Integers and decimals.
    Exact(Range),
    Single,
    Double,
    Text(Spelling),
    Bytes,
    Date,
    Time,
    /// A date and a time, with no zone.
    Timestamp,
    /// A moment. It travels in UTC, with `+00` after it.
    Instant,
    /// Any other of PostgreSQL's. It travels as its text.
    Other,
    /// Any other of MySQL's, which takes nothing.
    Unknown,
    /// SQLite's, in which each value has a type of its own. A letter for that starts its cell.
    Any(Affinity),
}

/// The numbers that a column takes for what they are. The database itself refuses those that are too large.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Range {
    All,
    /// MySQL's `BIT`, which would take a negative number for a large one.
    Bits,
    /// MySQL's `YEAR`, which would take 5 for 2005.
    Years,
}

/// The text that a column gives back as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Spelling {
    Any,
    /// Spaces at its end mean nothing.
    Padded,
    Uuid,
    Address,
    /// A JSON document, whose meaning is kept.
    Document,
    OneOf(Vec<String>),
    SomeOf(Vec<String>),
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
    /// The most digits that it keeps after the point, which can be fewer than none. Or the most characters of text.
    pub(super) size: Option<i64>,
    pub(super) is_postgres: bool,
    /// Its type is a user's own, and so may be another in another database.
    #[serde(default)]
    pub(super) is_custom: bool,
    /// It would refuse NULL, or put something else in its place.
    #[serde(default)]
    pub(super) lacks_null: bool,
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
        let (family, size) = match dialect {
            Dialect::Postgres => of_postgres(type_name),
            Dialect::Mysql => of_mysql(type_name),
            Dialect::Sqlite => (Family::Any(affinity(&type_name.to_lowercase())), None),
        };
        let is_postgres = dialect == Dialect::Postgres;
        Column {
            name: name.into(),
            type_name: type_name.into(),
            family,
            size,
            is_postgres,
            is_custom: false,
            lacks_null: false,
        }
    }

    pub(super) fn is_numeric(&self) -> bool {
        use Family::*;
        matches!(
            self.family,
            Exact(_) | Single | Double | Any(Affinity::Number | Affinity::Real | Affinity::None)
        )
    }

    /// Whether just one of two columns of times has a zone.
    pub(super) fn differs_in_zone(&self, other: &Column) -> bool {
        matches!(
            (&self.family, &other.family),
            (Family::Timestamp, Family::Instant) | (Family::Instant, Family::Timestamp)
        )
    }

    /// Whether another column can hold values like this one's. Each is still checked.
    pub(super) fn suits(&self, other: &Column) -> bool {
        use Family::*;
        match (&self.family, &other.family) {
            (_, Unknown) => false,
            (Any(_), _) | (_, Any(_)) | (Bytes, Bytes) => true,
            (Bytes, _) | (_, Bytes) => false,
            (_, Text(_)) | (Text(_) | Other, Other) | (Date, Timestamp) => true,
            (Boolean, Exact(_)) | (Exact(_), Boolean) => true,
            (Exact(_) | Single | Double, Exact(_) | Single | Double) => true,
            (own, theirs) => own == theirs,
        }
    }

    /// Whether its cells can go to another column unread.
    pub(super) fn passes_to(&self, other: &Column) -> bool {
        let is_narrower = other.size.is_some() && (self.size.is_none() || self.size > other.size);
        let is_same = self.family != Family::Other || self.type_name == other.type_name && !other.is_custom;
        self.is_postgres && other.is_postgres && self.family == other.family && is_same && !is_narrower
    }
}

/// A type's name without what is in its parentheses, and the numbers that are.
fn parts(type_name: &str) -> (String, Vec<i64>) {
    let Some((before, (inside, after))) =
        type_name.split_once('(').and_then(|(before, rest)| Some((before, rest.rsplit_once(')')?)))
    else {
        return (type_name.into(), Vec::new());
    };
    (format!("{before}{after}"), inside.split(',').filter_map(|number| number.trim().parse().ok()).collect())
}

fn of_postgres(type_name: &str) -> (Family, Option<i64>) {
    let (name, numbers) = parts(type_name);
    let (first, seconds) = (numbers.first().copied(), numbers.first().copied().or(Some(6)));
    match &*name {
        "boolean" => (Family::Boolean, None),
        "smallint" | "integer" | "bigint" => (Family::Exact(Range::All), Some(0)),
        "numeric" => (Family::Exact(Range::All), first.map(|_| numbers.get(1).copied().unwrap_or(0))),
        "real" => (Family::Single, None),
        "double precision" => (Family::Double, None),
        "text" | "character varying" | "json" => (Family::Text(Spelling::Any), first),
        "character" | "bpchar" => (Family::Text(Spelling::Padded), first),
        "uuid" => (Family::Text(Spelling::Uuid), None),
        "jsonb" => (Family::Text(Spelling::Document), None),
        "bytea" => (Family::Bytes, None),
        "date" => (Family::Date, None),
        "time without time zone" => (Family::Time, seconds),
        "timestamp without time zone" => (Family::Timestamp, seconds),
        "timestamp with time zone" => (Family::Instant, seconds),
        _ => (Family::Other, None),
    }
}

fn of_mysql(type_name: &str) -> (Family, Option<i64>) {
    let (name, numbers) = parts(type_name);
    let (first, second, seconds) =
        (numbers.first().copied(), numbers.get(1).copied(), numbers.first().copied().or(Some(0)));
    match name.split(' ').next().unwrap_or_default() {
        "tinyint" | "smallint" | "mediumint" | "int" | "integer" | "bigint" => {
            (Family::Exact(Range::All), Some(0))
        }
        "bit" => (Family::Exact(Range::Bits), Some(0)),
        "year" if first != Some(2) => (Family::Exact(Range::Years), Some(0)),
        "decimal" => (Family::Exact(Range::All), first.map(|_| second.unwrap_or(0))),
        "float" => (Family::Single, second),
        "double" => (Family::Double, second),
        "varchar" | "tinytext" | "text" | "mediumtext" | "longtext" => (Family::Text(Spelling::Any), first),
        "char" => (Family::Text(Spelling::Padded), first),
        "uuid" => (Family::Text(Spelling::Uuid), None),
        "inet4" | "inet6" => (Family::Text(Spelling::Address), None),
        "json" => (Family::Text(Spelling::Document), None),
        "enum" => (Family::Text(Spelling::OneOf(members(type_name))), None),
        "set" => (Family::Text(Spelling::SomeOf(members(type_name))), None),
        // It pads what is shorter.
        "binary" => (Family::Bytes, first),
        "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" | "vector" => (Family::Bytes, None),
        "geometry" | "point" | "linestring" | "polygon" | "multipoint" | "multilinestring"
        | "multipolygon" | "geometrycollection" | "geomcollection" => (Family::Bytes, None),
        "date" => (Family::Date, None),
        "time" => (Family::Time, seconds),
        "datetime" => (Family::Timestamp, seconds),
        "timestamp" => (Family::Instant, seconds),
        _ => (Family::Unknown, None),
    }
}

/// Those of `enum('a','b')`.
fn members(type_name: &str) -> Vec<String> {
    let (mut all, mut rest) = (Vec::<String>::new(), type_name);
    while let Some((before, (member, after))) =
        rest.split_once('\'').and_then(|(before, open)| Some((before, open.split_once('\'')?)))
    {
        let member = member.replace("\\\\", "\\");
        match all.last_mut().filter(|_| before.is_empty()) {
            Some(last) => *last += &format!("'{member}"),
            None => all.push(member),
        }
        rest = after;
    }
    all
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
