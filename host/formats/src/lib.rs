//! Other tools' files, as Seqmark reads and writes them. An error names the line and the cause.
//!
//! `stamp` and `sql` read a few megabytes, count the IDs that those need, reserve exactly that many, and copy the bytes
//! around them. They have scanners of their own because the crates that parse CSV and SQL give values and not places, and
//! would rewrite what must be kept.

pub mod backups;
mod chunks;
pub mod csv;
pub mod definitions;
mod id_lines;
pub mod kettle;
pub mod mycat;
pub mod rows;
pub mod sql;

pub use chunks::{Draw, Ids, StreamError};
pub use id_lines::IdLines;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use seqmark_core::{Code, Error, Result};

/// Whether a file is a SQLite database. An output must not replace one, since it may be a store.
pub fn is_sqlite(path: &Path) -> bool {
    let mut header = [0; 16];
    File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header == *b"SQLite format 3\0"
}

/// A file's text: UTF-8, or whatever its byte order mark says.
pub fn text(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    text_in(encoding_rs::UTF_8, bytes)
}

/// The same, for a file that says how it is encoded.
fn text_in<'a>(
    encoding: &'static encoding_rs::Encoding,
    bytes: &'a [u8],
) -> Result<std::borrow::Cow<'a, str>> {
    let (text, encoding, is_malformed) = encoding.decode(bytes);
    if is_malformed {
        let line = text.split('\u{FFFD}').next().unwrap_or_default().matches('\n').count() + 1;
        return Err(at_line(line, format!("this is not {}; save the file as UTF-8", encoding.name())));
    }
    Ok(text)
}

/// A whole number in a cell. Data frames write 42 as `42.0`. Three zeros could be thousands, and are refused.
fn whole(cell: &str) -> Result<i64> {
    seqmark_core::parse_number(cell.strip_suffix(".0").or(cell.strip_suffix(".00")).unwrap_or(cell))
}

fn at_line(line: impl std::fmt::Display, cause: impl std::fmt::Display) -> Error {
    Code::Invalid.error(format!("line {line}: {cause}"))
}

fn is_label_of_totals(cell: &str) -> bool {
    ["total", "totals", "grand total", "sum"].iter().any(|label| cell.trim().eq_ignore_ascii_case(label))
}
