//! Working out a delimited file's delimiter, and which row is its header.

use std::ops::Range;

use seqmark_core::{Code, Name, Result};

use super::Reading;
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
fn sample(
    text: &[u8],
    delimiter: u8,
    quotes: Option<bool>,
    is_last: bool,
) -> (Vec<Sampled>, Option<seqmark_core::Error>) {
    let (mut rows, mut cells, mut at, mut line) = (Vec::new(), Vec::new(), 0, 1);
    while at < text.len() && rows.len() < SAMPLE_ROWS {
        let rest = &text[at..];
        let extent = match delimited::row(rest, delimiter, quotes, is_last, &mut cells) {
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

/// Whether the first line is an object, or one of the next few is, as under a comment.
pub(super) fn is_json_lines(text: &[u8]) -> bool {
    let mut lines = text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    lines.next().is_some_and(|line| line.starts_with(b"{"))
        || lines.take(2).any(|line| line.starts_with(b"{\"") && line.ends_with(b"}"))
}

/// The delimiter that gives the most rows the same number of cells.
pub(super) fn find_delimiter(text: &[u8], quotes: Option<bool>, is_last: bool) -> Result<u8> {
    // Excel's way of saying so.
    if let [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] = text
        && DELIMITERS.contains(delimiter)
    {
        return Ok(*delimiter);
    }
    let score = |delimiter| {
        let widths: Vec<_> =
            sample(text, delimiter, quotes, is_last).0.iter().map(|row| row.cells.len()).collect();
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

/// The first row of the table, below any title, and what the user should be told about that choice.
/// `None` if the file has nothing in it.
pub(super) fn find_first_row(
    text: &[u8],
    delimiter: u8,
    is_last: bool,
    reading: &Reading,
) -> Result<Option<(Sampled, Vec<String>)>> {
    let (mut rows, stop) = sample(text, delimiter, reading.quotes, is_last);
    if let Some(line) = reading.header_line {
        let missing = || {
            at_line(line, format!("there is no header here, or it is not in the first {SAMPLE_ROWS} rows"))
        };
        let header =
            rows.into_iter().find(|row| row.line == line).ok_or_else(|| stop.unwrap_or_else(missing))?;
        return Ok(Some((header, Vec::new())));
    }
    if rows.is_empty() {
        return stop.map_or(Ok(None), Err);
    }
    if reading.no_header {
        return Ok(Some((rows.swap_remove(0), Vec::new())));
    }
    // A title has only its first cell.
    let is_table =
        |place: &usize| rows[*place..].iter().filter(|row| row.cells.len() > 1).count() >= (*place).min(2);
    let place = rows.iter().position(|row| row.width() > 1).filter(is_table).unwrap_or(0);
    let (place, later) = match header_below(&rows[place..]) {
        Some((below, true)) => (place + below, None),
        found => (place, found.map(|(below, _)| rows[place + below].line)),
    };
    let mut notes = doubts(&rows[place], &rows[place + 1..], place > 0)?;
    notes.extend(later.map(|line| {
        format!("Line {line} is taken for data, though it could be the header. If it is, use --header-line {line}.")
    }));
    Ok(Some((rows.swap_remove(place), notes)))
}

fn is_number(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit())
        && cell.chars().all(|c| c.is_ascii_digit() || "+-.,:/ ".contains(c))
}

/// Whether a row has only words, and some column below it has only numbers.
fn heads_numbers(row: &Sampled, below: &[Sampled]) -> bool {
    let heads = |(column, cell): (usize, &String)| {
        !cell.is_empty() && below.iter().all(|row| row.cells.get(column).is_some_and(|cell| is_number(cell)))
    };
    !below.is_empty()
        && !row.cells.iter().any(|cell| is_number(cell))
        && row.cells.iter().enumerate().any(heads)
}

/// A later row that looks like the header, as under a bank's lines about the account, and whether it
/// surely is.
fn header_below(rows: &[Sampled]) -> Option<(usize, bool)> {
    let widest = rows.iter().map(Sampled::width).max()?;
    let is_words =
        |row: &Sampled| row.cells[..row.width()].iter().all(|cell| !cell.is_empty() && !is_number(cell));
    let follows_blank = |place: usize| rows[place - 1].span.end < rows[place].span.start;
    let first_wide = rows.iter().position(|row| row.width() == widest)?;
    if first_wide > 0 {
        let (row, below) = (&rows[first_wide], &rows[first_wide + 1..]);
        return is_words(row).then(|| (first_wide, follows_blank(first_wide) || heads_numbers(row, below)));
    }
    let is_other = |place: &usize| {
        let (row, below) = (&rows[*place], &rows[place + 1..]);
        follows_blank(*place) && is_words(row) && row.cells != rows[0].cells && heads_numbers(row, below)
    };
    (1..rows.len()).find(is_other).map(|place| (place, false))
}

/// Whether a heading has the form of all the cells below it, as an address or a code has.
fn is_like_its_cells(header: &Sampled, below: &[Sampled]) -> bool {
    let form = |cell: &str| -> String {
        if let Some(sign) = ["://", "@"].into_iter().find(|sign| cell.contains(sign)) {
            return sign.into();
        }
        let has_digit = |part: &str| part.contains(|c: char| c.is_ascii_digit());
        cell.split(|c: char| !c.is_alphanumeric())
            .map(|part| if has_digit(part) { '9' } else { 'a' })
            .collect()
    };
    let is_like = |(column, heading): (usize, &String)| {
        let mut cells = below.iter().map(|row| row.cells.get(column).map_or("", String::as_str));
        let own = form(heading);
        own.contains(['9', '@', ':']) && cells.all(|cell| !is_number(cell) && form(cell) == own)
    };
    !below.is_empty() && header.cells.iter().enumerate().any(is_like)
}

/// Reasons to think that a row which was taken for the header is not, or not all of it.
fn doubts(header: &Sampled, below: &[Sampled], has_title: bool) -> Result<Vec<String>> {
    let line = header.line;
    if header.cells.first().is_some_and(|cell| is_number(cell)) {
        let cause = "it starts with a number, so it does not look like a header; say which it is with --no-header or --header-line";
        return Err(at_line(line, cause));
    }
    let title =
        has_title.then(|| format!("Line {line} is taken for the header, and what is above it for a title."));
    let sign = match () {
        () if header.cells.iter().any(|cell| is_number(cell)) => Some("has a number"),
        () => is_like_its_cells(header, below).then_some("looks like the rows below it"),
    };
    let numbers = sign.map(|sign| {
        format!("Line {line} is taken for the header, though it {sign}. If it is not, use --no-header or --header-line.")
    });
    let second = below.split_first().filter(|(first, rest)| rest.len() > 1 && heads_numbers(first, rest));
    let second = second.map(|(row, _)| {
        format!(
            "Line {} is taken for data, though it looks like a second header or a row of units.",
            row.line
        )
    });
    Ok(title.into_iter().chain(numbers).chain(second).collect())
}
