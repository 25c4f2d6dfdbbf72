//! Sequences as CSV: what `seqmark export` writes, and `seqmark import csv` reads.

mod reading;
mod writing;

pub use self::reading::{ignored_headings, read_each};
pub use self::writing::{LedgerWriter, Writer};

const HEADER: [&str; 18] = [
    "name",
    "next",
    "tidemark",
    "start",
    "step",
    "min",
    "max",
    "cycle",
    "block_size",
    "warn_at",
    "rate",
    "used",
    "warning",
    "description",
    "kind",
    "epoch",
    "datacenter",
    "worker",
];
const EXHAUSTED: &str = "exhausted";

/// What does not start with a letter could be taken for a formula, a number or a date.
fn guarded(text: &str) -> String {
    if text.is_empty() || text.starts_with(char::is_alphabetic) { text.into() } else { format!("'{text}") }
}

fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| !text.starts_with(char::is_alphabetic)).unwrap_or(cell)
}
