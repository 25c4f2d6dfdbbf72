//! Working out a delimited file's delimiter, and which row is its header.

use std::ops::Range;

use seqmark_core::{Code, Name, Result, refuse};

use super::Reading;
use super::delimited::{self, Stop};
use super::nothing::is_nothing;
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
    /// It has a quote that is not around a cell, as if it were split in the wrong places.
    has_stray_quote: bool,
}

impl Sampled {
    /// How many cells it has, up to the last that is not empty.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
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
        let is_stray = |span: &Range<usize>| {
            let raw = &rest[span.clone()];
            raw.contains(&b'"') && *delimited::unquoted(raw) == *raw
        };
        let has_stray_quote = cells.iter().any(is_stray);
        let row = Sampled {
            line,
            span: at..at + extent.length,
            cells: cells.iter().map(cell).collect(),
            has_stray_quote,
        };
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

/// The delimiter that gives the most rows the same number of cells. One that is only inside quotes loses a tie.
pub(super) fn find_delimiter(text: &[u8], quotes: Option<bool>, is_last: bool) -> Result<u8> {
    // Excel's way of saying so.
    if let [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] = text
        && DELIMITERS.contains(delimiter)
    {
        return Ok(*delimiter);
    }
    let score = |delimiter| {
        let rows = sample(text, delimiter, quotes, is_last).0;
        let widths: Vec<_> = rows.iter().map(|row| row.cells.len()).collect();
        let fits_quotes = quotes == Some(false) || !rows.iter().any(|row| row.has_stray_quote);
        let rows_of = |width: usize| widths.iter().filter(|each| **each == width).count();
        // One that is not in the first row must be in most, or that row is no title.
        let is_likely = |width: &usize| *width > 1 && (widths[0] > 1 || rows_of(*width) >= rows_of(1).min(3));
        widths.iter().copied().filter(is_likely).map(|width| (rows_of(width), fits_quotes, width)).max()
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
/// `None` if the file has nothing in it. A choice that is in doubt is refused.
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
    let is_table =
        |place: &usize| rows[*place..].iter().filter(|row| row.cells.len() > 1).count() >= (*place).min(2);
    let place = rows.iter().position(|row| row.width() > 1).filter(is_table).unwrap_or(0);
    let place = place + below_titles(&rows[place..])?;
    let place = place + below_preamble(&rows[place..])?;
    let header = rows.remove(place);
    check_header(&header, &rows[place..])?;
    let title = (place > 0)
        .then(|| format!("Line {} is taken for the header, and what is above it for a title.", header.line));
    Ok(Some((header, title.into_iter().collect())))
}

fn either<T>(one: &Sampled, other: &Sampled) -> Result<T> {
    let (one, other) = (one.line, other.line);
    refuse!(Invalid, "the header could be line {one} or line {other}; say which with --header-line")
}

/// How many rows are titles, though their one cell is not the first. A data frame's header can look the same.
fn below_titles(rows: &[Sampled]) -> Result<usize> {
    let Some(place @ 1..) = rows.iter().position(|row| row.filled().count() > 1) else { return Ok(0) };
    match (&rows[place], &rows[place + 1..]) {
        (row, below) if heads_numbers(row, below) => Ok(place),
        (row, _) if row.cells.iter().any(|cell| is_number(cell)) => Ok(0),
        (row, _) => either(&rows[0], row),
    }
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

/// How many rows come before the header, as a bank's lines about the account do.
fn below_preamble(rows: &[Sampled]) -> Result<usize> {
    let widest = rows.iter().map(Sampled::width).max().unwrap_or(0);
    let is_words =
        |row: &Sampled| row.cells[..row.width()].iter().all(|cell| !is_nothing(cell) && !is_number(cell));
    let follows_blank = |place: usize| rows[place - 1].span.end < rows[place].span.start;
    let first_wide = rows.iter().position(|row| row.width() == widest).unwrap_or(0);
    let is_sure = first_wide > 0
        && is_words(&rows[first_wide])
        && (follows_blank(first_wide) || heads_numbers(&rows[first_wide], &rows[first_wide + 1..]));
    let header = if is_sure { first_wide } else { 0 };
    let is_other = |place: &usize| {
        let (row, below) = (&rows[*place], &rows[place + 1..]);
        let is_set_apart = *place == first_wide
            || heads_digits(row, below)
            || follows_blank(*place) && heads_numbers(row, below);
        row.width() == widest && is_words(row) && row.cells != rows[header].cells && is_set_apart
    };
    (header + 1..rows.len()).find(is_other).map_or(Ok(header), |other| either(&rows[header], &rows[other]))
}

/// Whether digits begin just below a row, and go on to the end, as dates and amounts do. A footer may be narrower.
fn heads_digits(row: &Sampled, below: &[Sampled]) -> bool {
    let has_digit = |cell: &String| cell.contains(|c: char| c.is_ascii_digit());
    let below: Vec<_> = below.iter().filter(|other| other.width() >= row.width()).collect();
    let heads = |column: &usize| {
        !has_digit(&row.cells[*column]) && below.iter().all(|other| has_digit(&other.cells[*column]))
    };
    (0..row.width()).filter(heads).count() * below.len() > 1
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

/// Whether a row's only numbers count up by one, as the years of a table's columns do.
fn counts_up(row: &Sampled) -> bool {
    let numbers: Vec<_> =
        row.filled().filter(|cell| is_number(cell)).map(|cell| cell.parse::<u32>().ok()).collect();
    numbers.len() > 2
        && numbers
            .windows(2)
            .all(|pair| pair[1].is_some() && pair[0].and_then(|one| one.checked_add(1)) == pair[1])
}

/// Refuses a row that may not be the header, or not all of it.
fn check_header(header: &Sampled, below: &[Sampled]) -> Result<()> {
    let sign = if header.cells.first().is_some_and(|cell| is_number(cell)) {
        "starts with a number"
    } else if header.cells.iter().any(|cell| is_number(cell)) && !counts_up(header) {
        "has a number"
    } else if is_like_its_cells(header, below) {
        "looks like the rows below it"
    } else {
        let is_second = |(first, rest): &(&Sampled, &[Sampled])| {
            rest.len() > 1 && heads_numbers(first, rest) && !first.filled().any(|cell| is_nothing(cell))
        };
        return below.split_first().filter(is_second).map_or(Ok(()), |(second, _)| either(header, second));
    };
    let line = header.line;
    Err(at_line(
        line,
        format!("it {sign}, so it may be no header; say which with --header-line {line} or --no-header"),
    ))
}
