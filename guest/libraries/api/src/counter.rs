//! Counters in the user's own database.

use seqmark_core::{Counter, CounterKind, Error, Result};
use serde::{Deserialize, Serialize};

/// Where in the user's database a sequence's counter is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Counter))]
#[serde(deny_unknown_fields)]
pub struct CounterJson {
    /// `postgres://` or `mysql://`, or a SQLite file's absolute path. Replies leave out the password.
    pub url: String,
    /// `next` or `last`, for what a table's cell holds; `native`; or `native-block-starts` or
    /// `native-block-ends`, if each value of the sequence owns a block of its increment. A sequence that has
    /// `native-blocks` keeps it, and that means the start.
    pub kind: String,
    /// Default: the connection's own.
    pub schema: Option<String>,
    /// The table, or the native sequence.
    pub table: String,
    /// The table's column that holds the value.
    pub column: Option<String>,
    /// The column that picks the row. Null if the table has one row.
    pub key_column: Option<String>,
    /// What that column holds. Default: the sequence's name.
    pub key: Option<String>,
}

impl From<&Counter> for CounterJson {
    /// The counter of a [`Sequence`](seqmark_core::Sequence) has no password, so a reply has none.
    fn from(counter: &Counter) -> CounterJson {
        CounterJson {
            url: counter.secret_url(),
            kind: counter.kind.to_string(),
            schema: counter.schema.clone(),
            table: counter.table.clone(),
            column: counter.column.clone(),
            key_column: counter.key_column.clone(),
            key: counter.key.clone(),
        }
    }
}

impl TryFrom<CounterJson> for Counter {
    type Error = Error;

    fn try_from(json: CounterJson) -> Result<Counter> {
        let mut counter = Counter::at(&json.url, CounterKind::parse(&json.kind)?, &json.table);
        (counter.schema, counter.column, counter.key_column, counter.key) =
            (json.schema, json.column, json.key_column, json.key);
        Ok(counter)
    }
}
