//! Working out a delimited file's delimiter, and which row is its header.

use std::ops::Range;

use seqmark_core::{Code, Name, Result};

use super::delimited::{self, Stop};
use crate::at_line;
use crate::chunks::count_lines;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows are looked at.
const SAMPLE_ROWS: usize = 100;
/// Each costs memory, in every row.
pub(super) const COLUMNS_MAX: usize = 100_000;

/// One of a file's first rows.
pub(super) struct Sampled {
    pub line: u64,
    /// With its line ending.
    pub span: Range<usize>,
    pub cells: Vec<String>,
}

impl Sampled {
    /// How many cells it has, up to the last that is not empty.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// The column with this name, in any letter case.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        let places = |is_it: &dyn Fn(&str) -> bool| {
            (0..self.cells.len()).filter(|place| is_it(&self.cells[*place])).collect::<Vec<_>>()
        };
        let (name, key) = (name.trim(), Name::fold(name.trim()));
        match (&places(&|cell| cell == name)[..], &places(&|cell| Name::fold(cell) == key)[..]) {
            ([place], _) | (_, [place]) => Ok(Some(*place)),
            (_, []) => Ok(None),
            _ => Err(at_line(self.line, format!("several columns are called {name:?}"))),
        }
    }
}

/// The first rows that are not blank, and what stopped any more from being read.
fn sample(text: &[u8], delimiter: u8, is_last: bool) -> (Vec<Sampled>, Option<seqmark_core::Error>) {
    let (mut rows, mut cells, mut at, mut line) = (Vec::new(), Vec::new(), 0, 1);
    while at < text.len() && rows.len() < SAMPLE_ROWS {
        let rest = &text[at..];
        let extent = match delimited::row(rest, delimiter, is_last, &mut cells) {
            Ok(extent) => extent,
            Err(Stop::Bad(cause)) => return (rows, Some(at_line(line, cause))),
            Err(Stop::Short) => {
                return (
                    rows,
                    Some(at_line(line, "the first row is megabytes long; is a quote not closed?")),
                );
            }
        };
        if !extent.has_quotes {
            delimited::split(&rest[..extent.content], delimiter, &mut cells);
        }
        if cells.len() > COLUMNS_MAX {
            return (
                rows,
                Some(at_line(line, format!("there are more than the limit of {COLUMNS_MAX} columns"))),
            );
        }
        let cell = |span: &Range<usize>| {
            String::from_utf8_lossy(&delimited::unquoted(&rest[span.clone()])).trim().to_owned()
        };
        let row = Sampled { line, span: at..at + extent.length, cells: cells.iter().map(cell).collect() };
        rows.extend((row.width() > 0).then_some(row));
        (at, line) = (at + extent.length, line + 1 + count_lines(&rest[..extent.content]));
    }
    (rows, None)
}

/// The delimiter that gives the most rows the same number of cells.
pub(super) fn find_delimiter(text: &[u8], is_last: bool) -> Result<u8> {
    // Excel's way of saying so.
    if let [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] = text
        && DELIMITERS.contains(delimiter)
    {
        return Ok(*delimiter);
    }
    let score = |delimiter| {
        let widths: Vec<_> = sample(text, delimiter, is_last).0.iter().map(|row| row.cells.len()).collect();
        let rows_of = |width: usize| widths.iter().filter(|each| **each == width).count();
        // One that is not in the first row must be in most, or that row is no title.
        let is_likely = |width: &usize| *width > 1 && (widths[0] > 1 || rows_of(*width) >= rows_of(1).min(3));
        widths.iter().copied().filter(is_likely).map(|width| (rows_of(width), width)).max()
    };
    let mut scores = DELIMITERS.map(|delimiter| (score(delimiter), delimiter));
    scores.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    match scores {
        [(best @ Some(_), one), (second, other), ..] if best == second => Err(Code::Invalid.error(format!(
            "its cells could be separated by {:?} or by {:?}; say which with --delimiter",
            char::from(one),
            char::from(other)
        ))),
        [(_, delimiter), ..] => Ok(delimiter),
    }
}

/// The first row of the table, below any title. `None` if the file has nothing in it.
pub(super) fn find_first_row(
    text: &[u8],
    delimiter: u8,
    is_last: bool,
    line: Option<u64>,
) -> Result<Option<Sampled>> {
    let (rows, stop) = sample(text, delimiter, is_last);
    let place = match line {
        Some(line) => rows.iter().position(|row| row.line == line).ok_or_else(|| {
            stop.clone().unwrap_or_else(|| {
                at_line(
                    line,
                    format!("there is no header here, or it is not in the first {SAMPLE_ROWS} rows"),
                )
            })
        })?,
        // A title has only its first cell.
        None => rows
            .iter()
            .position(|row| row.width() > 1)
            .filter(|place| {
                rows[*place..].iter().filter(|row| row.cells.len() > 1).count() >= (*place).min(2)
            })
            .unwrap_or(0),
    };
    rows.into_iter().nth(place).map_or_else(|| stop.map_or(Ok(None), Err), |row| Ok(Some(row)))
}
