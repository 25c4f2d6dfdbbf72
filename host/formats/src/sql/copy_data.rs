//! The rows that follow PostgreSQL's `COPY ... FROM stdin`, which are not SQL.

use seqmark_core::{Code, Result, parse_number};

use super::AutoIncrement;
use super::cursor::Cursor;
use super::given::Given;

/// What follows `COPY`, if rows follow the statement.
pub(super) fn begun_by(mut statement: Cursor) -> Option<Cursor> {
    statement.symbol(b'\\');
    (statement.words(&["COPY"]) && statement.after(&["FROM", "STDIN"]).is_some()).then_some(statement)
}

/// Where in those rows a key is.
pub(super) enum KeyCell {
    At(usize),
    /// They are in a format that is not read here.
    Unknown,
}

impl AutoIncrement {
    /// `None` if the rows are another table's.
    pub(super) fn cell_in(&self, mut copy: Cursor) -> Result<Option<KeyCell>> {
        if !self.is_table(&mut copy) {
            return Ok(None);
        }
        let place = match copy.parentheses() {
            Some((_, list)) => Some(list.items().position(|mut item| self.is_column(&mut item)).ok_or_else(|| {
                Code::Invalid.error(format!(
                    "COPY leaves out {}, and only an INSERT can be filled; use pg_dump --inserts, or `seqmark copy`",
                    self.key()
                ))
            })?),
            None => self.place,
        };
        let is_plain = copy.words(&["FROM", "STDIN"]) && copy.is_empty();
        Ok(Some(place.filter(|_| is_plain).map_or(KeyCell::Unknown, KeyCell::At)))
    }
}

impl KeyCell {
    pub fn read(&self, row: &[u8]) -> Given {
        let KeyCell::At(place) = self else { return Given::Copied };
        let cell = row.trim_ascii_end().split(|byte| *byte == b'\t').nth(*place).unwrap_or_default();
        parse_number(&String::from_utf8_lossy(cell)).map_or(Given::Copied, Given::Number)
    }
}
