//! The options that put a sequence's counter in the user's own database.

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use seqmark_core::{Counter, CounterKind, Result, scheme};
use strum::VariantArray;

use crate::stored_url::stored_url;

#[derive(Args)]
#[command(next_help_heading = "A counter in your own database")]
pub struct CounterOptions {
    /// postgres://... or mysql://..., or a SQLite file's absolute path
    #[arg(long, value_name = "URL", requires_all = ["table", "holds"])]
    counter: Option<String>,
    /// What it is: a cell with the next free ID or the last used, or a native sequence, whose values may start or end blocks
    #[arg(long, value_name = "KIND", requires = "counter",
        value_parser = PossibleValuesParser::new(CounterKind::VARIANTS.iter().map(|kind| PossibleValue::new(kind.as_ref()).hide(*kind == CounterKind::NativeBlocks))).try_map(|kind| CounterKind::parse(&kind)))]
    holds: Option<CounterKind>,
    /// The table, or the native sequence
    #[arg(long, value_name = "NAME", requires = "counter")]
    table: Option<String>,
    /// Its schema
    #[arg(long, value_name = "NAME", requires = "counter")]
    schema: Option<String>,
    /// The column that holds the value
    #[arg(long, value_name = "NAME", requires = "counter")]
    column: Option<String>,
    /// The column that picks the row, unless the table has only one
    #[arg(long, value_name = "NAME", requires = "counter")]
    key_column: Option<String>,
    /// What that column holds [default: the sequence's name]
    #[arg(long, value_name = "TEXT", requires = "key_column")]
    key: Option<String>,
    /// Keep the counter in Seqmark's store again
    #[arg(long, conflicts_with = "counter")]
    no_counter: bool,
}

impl CounterOptions {
    pub fn setting(self, keep_password: bool) -> Result<Option<Option<Counter>>> {
        let (Some(url), Some(kind), Some(table)) = (self.counter, self.holds, self.table) else {
            return Ok(self.no_counter.then_some(None));
        };
        // A relative path could be the wrong file, whose counter would start again.
        let url = if scheme(&url).is_some() { stored_url(&url, keep_password)? } else { url };
        let mut counter = Counter::at(&url, kind, &table);
        (counter.schema, counter.column, counter.key_column, counter.key) =
            (self.schema, self.column, self.key_column, self.key);
        Ok(Some(Some(counter)))
    }
}
