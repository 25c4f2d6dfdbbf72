//! Sequences whose counter lives in the user's own database.

use std::fmt;

use crate::location::check_database;
use crate::{Code, Feed, Name, Record, Result, refuse};

const TEXT_CHARS_MAX: usize = 1_000;

/// What a counter is.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::AsRefStr,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum CounterKind {
    /// A cell that holds the next free ID, as Kettle's do.
    #[default]
    Next,
    /// A cell that holds the last ID used, as ODI's specific sequences do.
    Last,
    /// The database's own sequence. Each ID is a `nextval`.
    Native,
    /// The database's own sequence, each value of which starts a block of its increment.
    NativeBlockStarts,
    /// The same, where each value ends its block.
    NativeBlockEnds,
    /// As [`NativeBlockStarts`](Self::NativeBlockStarts), from a release that did not ask which end was meant.
    /// A sequence can keep it, but not be given it.
    NativeBlocks,
}

impl CounterKind {
    /// The kind with this spelling.
    pub fn parse(text: &str) -> Result<CounterKind> {
        let known = "a counter's kind is next, last, native, native-block-starts or native-block-ends";
        text.parse().map_err(|_| Code::Invalid.error(known))
    }

    /// Whether the database keeps it as a sequence, not in a table.
    pub fn is_native(self) -> bool {
        self == CounterKind::Native || self.owns_blocks()
    }

    /// Whether each of its values stands for a block of IDs.
    pub fn owns_blocks(self) -> bool {
        matches!(
            self,
            CounterKind::NativeBlockStarts | CounterKind::NativeBlockEnds | CounterKind::NativeBlocks
        )
    }
}

/// Where in the user's database a sequence's counter is. Start from [`Counter::at`] and set fields.
#[derive(Clone, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Counter {
    url: String,
    /// As it stood in the URL. Only a store's own record has it.
    pub(crate) password: Option<String>,
    /// What it is.
    pub kind: CounterKind,
    /// `None`: the connection's own.
    pub schema: Option<String>,
    /// The table, or the native sequence.
    pub table: String,
    /// The table's column that holds the value.
    pub column: Option<String>,
    /// The column that picks the row. `None`: the table has one row.
    pub key_column: Option<String>,
    /// What that column holds. `None`: the sequence's name.
    pub key: Option<String>,
}

impl Counter {
    /// A counter in the database at a `postgres://` or `mysql://` URL, or in a SQLite file.
    pub fn at(url: &str, kind: CounterKind, table: &str) -> Counter {
        let (url, password) = crate::password::split(url);
        Counter { url, password, kind, table: table.into(), ..Counter::default() }
    }

    /// The database, without its password.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Whether two counters are in the same table or native sequence.
    pub fn shares_table_with(&self, other: &Counter) -> bool {
        (&self.url, &self.schema, &self.table) == (&other.url, &other.schema, &other.table)
    }

    /// The database, with its password if this copy has it.
    pub fn secret_url(&self) -> String {
        crate::password::join(&self.url, self.password.as_ref())
    }

    pub(crate) fn check(&self) -> Result<()> {
        let names = [&self.schema, &self.column, &self.key_column, &self.key]
            .into_iter()
            .flatten()
            .chain([&self.table, &self.url]);
        if names
            .into_iter()
            .any(|name| name.is_empty() || name.contains(char::is_control) || name.len() > TEXT_CHARS_MAX)
        {
            refuse!(
                Invalid,
                "a counter's URL and names must be from 1 to {TEXT_CHARS_MAX} bytes, with no control characters"
            );
        }
        let problem = match (self.kind.is_native(), &self.column, &self.key_column) {
            (true, Some(_), _) | (true, _, Some(_)) => "that is a native sequence has no columns",
            (false, None, _) => "in a table needs the column that holds its value",
            (_, _, None) if self.key.is_some() => "needs a key column for its key",
            _ => return Ok(()),
        };
        refuse!(Invalid, "a counter {problem}")
    }

    /// Pins the key, so that a later spelling of the name cannot pick another row.
    pub(crate) fn name_row(&mut self, name: &Name) {
        if self.key_column.is_some() {
            self.key.get_or_insert_with(|| name.as_str().into());
        }
    }
}

impl fmt::Display for Counter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let path: Vec<&str> =
            self.schema.iter().chain([&self.table]).chain(&self.column).map(String::as_str).collect();
        write!(f, "{} ({})", path.join("."), self.kind)?;
        if let (Some(column), Some(key)) = (&self.key_column, &self.key) {
            write!(f, " where {column} = \"{key}\"")?;
        }
        write!(f, " in {}", self.url)
    }
}

impl fmt::Debug for Counter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The user's database decides how far such a sequence has got. Our record only remembers, so as
/// to notice if the database goes back.
impl Record {
    /// The counter, if the sequence has one and is not deleted.
    pub fn counter(&self) -> Option<&Counter> {
        self.definition()?.kind.counter()
    }

    /// Refuses a counter or a column that a change has added, if it is in doubt what or where that is.
    pub(crate) fn check_databases(&self, old: Option<&Record>) -> Result<()> {
        let old_counter = old.and_then(Record::counter);
        if let Some(counter) = self.counter() {
            if old_counter.is_none_or(|old| old.url != counter.url) {
                check_database(&counter.url)?;
            }
            if counter.kind == CounterKind::NativeBlocks
                && old_counter.is_none_or(|old| old.kind != counter.kind)
            {
                refuse!(
                    Invalid,
                    "say which end of its block a value of the sequence is, since programs that disagree repeat IDs: \
                     native-block-ends, as in Hibernate's default optimiser, pooled; or native-block-starts, as in pooled-lo"
                );
            }
        }
        let old_feeds = old.map_or(&[][..], |old| &old.definition.feeds);
        let is_new = |feed: &&Feed| !old_feeds.iter().any(|old| old.url() == feed.url());
        self.definition.feeds.iter().filter(is_new).try_for_each(|feed| check_database(feed.url()))
    }

    /// What the counter adds to its value to give the next ID.
    fn cell_offset(&self) -> i128 {
        if self.counter().is_some_and(|counter| counter.kind == CounterKind::Next) {
            0
        } else {
            self.definition.step.into()
        }
    }

    /// Takes its position from what its cell holds. One that has gone back is an error, unless an
    /// operator has since said where to go on from.
    pub fn follow(&mut self, cell: Option<i64>) -> Result<()> {
        let (name, definition) = (&self.name, &self.definition);
        let next = cell.map(|value| i128::from(value) + self.cell_offset());
        match (next, self.first_free()) {
            (None, None) => {}
            (Some(next), None) if definition.distance(definition.beginning(), next) < 0 => {
                refuse!(
                    Invalid,
                    "the counter of {name} says that {next} is next, which is outside its bounds; widen them"
                );
            }
            (Some(next), free) if free.is_none_or(|free| definition.distance(free, next) >= 0) => {
                self.move_to(next);
                self.raise_tidemark(next - i128::from(self.definition.step));
            }
            _ if self.resume_at.is_some() => {}
            _ => {
                let found = cell.map_or("is gone or NULL".into(), |value| format!("holds {value}"));
                let tidemark = self.tidemark.unwrap_or_default();
                refuse!(
                    StoreRewound,
                    "{name} is reserved through {tidemark}, but its row {found}; put the row right, or advance the sequence"
                );
            }
        }
        Ok(())
    }

    /// What its cell must hold, unless nothing has been reserved or set since it was created.
    pub fn cell(&self) -> Result<Option<i64>> {
        if self.first_free().is_none() && self.generation == 0 {
            return Ok(None);
        }
        match (self.upcoming() - self.cell_offset()).try_into() {
            Ok(value) => Ok(Some(value)),
            Err(_) => refuse!(Exhausted, "the counter of {} would pass 64 bits", self.name),
        }
    }

    /// Moves past all that a native sequence has given anyone, as it is given up. `next` is its
    /// first free value, if it has one.
    pub fn leave_native(&mut self, next: Option<i64>) {
        let past_end = i128::from(self.definition.end()) + i128::from(self.definition.step);
        let next = next.map_or(past_end, i128::from);
        if self.definition.distance(self.upcoming(), next) > 0 {
            self.move_to(next);
        }
    }

    /// Notes how far a copy of this record got, once the counter's database has committed that.
    pub fn remember(&mut self, worked: &Record) {
        let Some(tidemark) = worked.tidemark.filter(|_| worked.generation == self.generation) else { return };
        self.cover(tidemark);
        self.lend(worked.lent);
        let natural = Record { resume_at: None, ..self.clone() };
        if self.definition.distance(self.upcoming(), natural.upcoming()) >= 0 {
            *self = natural;
        }
    }
}
