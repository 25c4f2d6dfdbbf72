//! Finding the rows and cells of CSV and TSV. The `csv` crate gives a cell's text but not its place,
//! and a stamp must leave all around it as it was.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr3};

/// Where a row ends.
pub(super) struct Extent {
    /// Without its line ending.
    pub content: usize,
    /// With it.
    pub length: usize,
    pub has_quotes: bool,
}

/// Why no row could be read.
pub(super) enum Stop {
    /// More of the file is needed.
    Short,
    Bad(&'static str),
}

/// The row whose content ends at `content`. A CR at the end of a chunk may be half of a CRLF.
pub(super) fn ended(text: &[u8], content: usize, is_last: bool, has_quotes: bool) -> Result<Extent, Stop> {
    let ending = match text[content..] {
        [] | [b'\r'] if !is_last => return Err(Stop::Short),
        [] => 0,
        [b'\r', b'\n', ..] => 2,
        _ => 1,
    };
    Ok(Extent { content, length: content + ending, has_quotes })
}

/// Finds the end of the row that `text` begins with. If it has quotes, that takes finding its `cells`.
#[inline]
pub(super) fn row(
    text: &[u8],
    delimiter: u8,
    quotes: Option<bool>,
    is_last: bool,
    cells: &mut Vec<Range<usize>>,
) -> Result<Extent, Stop> {
    match memchr3(b'\n', b'\r', if quotes == Some(false) { b'\n' } else { b'"' }, text) {
        Some(at) if text[at] == b'"' => ended(
            text,
            split_quoted(text, delimiter, delimiter == b'\t' && quotes.is_none(), is_last, cells)?,
            is_last,
            true,
        ),
        at => ended(text, at.unwrap_or(text.len()), is_last, false),
    }
}

/// Finds the cells of a row that has no quotes.
pub(super) fn split(content: &[u8], delimiter: u8, cells: &mut Vec<Range<usize>>) {
    cells.clear();
    let mut start = 0;
    for end in memchr_iter(delimiter, content).chain([content.len()]) {
        cells.push(start..end);
        start = end + 1;
    }
}

/// Finds the cells of any row, and returns where its content ends. Much TSV is never quoted, so its
/// quotes `may_be_text`.
fn split_quoted(
    text: &[u8],
    delimiter: u8,
    may_be_text: bool,
    is_last: bool,
    cells: &mut Vec<Range<usize>>,
) -> Result<usize, Stop> {
    let is_padding = |byte: &&u8| b" \t".contains(byte) && **byte != delimiter;
    let spaces = |from: usize| from + text[from..].iter().take_while(is_padding).count();
    let ends_cell = |byte: &u8| [delimiter, b'\n', b'\r'].contains(byte);
    let plain_end =
        |from: usize| text[from..].iter().position(ends_cell).map_or(text.len(), |length| from + length);
    cells.clear();
    let mut start = 0;
    loop {
        let end = match spaces(start) {
            open if text.get(open) == Some(&b'"') => match after_quotes(text, open).map(spaces) {
                Some(end) if text.get(end).is_none_or(ends_cell) => {
                    let has = |bytes: &[u8]| text[open..end].iter().any(|byte| bytes.contains(byte));
                    if may_be_text && has(b"\n\r") && has(&[delimiter]) {
                        return Err(Stop::Bad(
                            "what is between two quotes could be one cell or several rows; say which with --quotes",
                        ));
                    }
                    end
                }
                None if !is_last => return Err(Stop::Short),
                _ if may_be_text => plain_end(start),
                Some(_) => {
                    return Err(Stop::Bad(
                        "a quoted cell has text after its closing quote; is a quote not closed, or not doubled?",
                    ));
                }
                None => return Err(Stop::Bad("a quote is never closed")),
            },
            _ => plain_end(start),
        };
        cells.push(start..end);
        if text.get(end) != Some(&delimiter) {
            return Ok(end);
        }
        start = end + 1;
    }
}

fn after_quotes(text: &[u8], open: usize) -> Option<usize> {
    let mut at = open + 1;
    loop {
        at += memchr(b'"', &text[at..])? + 1;
        if text.get(at) != Some(&b'"') {
            return Some(at);
        }
        at += 1;
    }
}

/// A cell's text, without its quotes.
pub(super) fn unquoted(cell: &[u8]) -> Cow<'_, [u8]> {
    let mut bare = cell;
    while let [b' ' | b'\t', rest @ ..] | [rest @ .., b' ' | b'\t'] = bare {
        bare = rest;
    }
    let [b'"', inside @ .., b'"'] = bare else { return cell.into() };
    let mut after_quote = false;
    let is_kept = |byte: &u8| {
        let is_second = after_quote && *byte == b'"';
        after_quote = *byte == b'"' && !is_second;
        !is_second
    };
    if inside.contains(&b'"') { inside.iter().copied().filter(is_kept).collect() } else { inside.into() }
}

pub(super) fn is_empty(cell: &[u8]) -> bool {
    unquoted(cell).trim_ascii().is_empty()
}

/// Text as a cell.
pub(super) fn quoted(text: &str, delimiter: u8) -> String {
    let is_plain = !text.bytes().any(|byte| [delimiter, b'"', b'\n', b'\r'].contains(&byte));
    if is_plain { text.into() } else { format!("\"{}\"", text.replace('"', "\"\"")) }
}
