//! Stamping and partitioning CSV, TSV and JSON Lines. A row's own bytes are copied, never rewritten.

mod delimited;
mod header;
mod json;
mod nothing;
mod partition;
mod reader;
mod stamper;
mod stamps;

pub use partition::{KeyType, Partitioning};
pub use stamper::{Stamper, Stamping};
pub use stamps::{Numbers, Stamps};

/// What a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Cells with this between them, and quoted as in CSV.
    Delimited(u8),
    /// A JSON object on each line.
    JsonLines,
}

/// How to read a file. What is not given is worked out from its first rows.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// Its format.
    pub format: Option<Format>,
    /// Whether a cell can be in quotes. `None`: yes, unless it is TSV in which they could be text.
    pub quotes: Option<bool>,
    /// The first row is data, and columns are named by their numbers, from 1.
    pub no_header: bool,
    /// The line that has the header.
    pub header_line: Option<u64>,
}
