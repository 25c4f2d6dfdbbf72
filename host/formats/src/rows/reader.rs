//! A file's rows, in batches, with the places of their IDs and keys.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::Read;
use std::ops::Range;

use seqmark_core::{Name, Result, refuse};

use super::delimited::{self, Extent, Stop};
use super::header::{self, Sampled};
use super::{Format, Reading, json, nothing};
use crate::chunks::{BYTE_ORDER_MARK, Chunks, count_lines};
use crate::{StreamError, at_line};

/// The longest row.
const ROW_BYTES_MAX: usize = 8 << 20;
/// So that tiny rows take no more memory than large ones.
const BATCH_ROWS_MAX: usize = 1 << 17;

/// Where a row's ID is, or goes.
pub(super) enum Slot {
    /// The row is blank, and gets none.
    Blank,
    /// In a new cell or member at this place, with or without others after it.
    New(usize, bool),
    /// In one that is there.
    Present(Range<usize>),
}

/// Its places are within the batch's bytes.
pub(super) struct Row {
    pub line: u64,
    /// With its line ending.
    pub span: Range<usize>,
    pub id: Slot,
    pub key: Option<Range<usize>>,
}

/// All that comes before the first row.
#[derive(Default)]
pub(super) struct Head {
    pub bytes: Vec<u8>,
    /// Where the header begins.
    pub header: Option<usize>,
    /// What the user should be told about the choice of header.
    pub notes: Vec<String>,
    /// The columns' names, folded.
    pub names: Vec<String>,
}

/// A file's format and columns.
pub(super) struct Shape {
    pub format: Format,
    quotes: Option<bool>,
    /// The ID's column and the key's, by name.
    wanted: [Option<String>; 2],
    /// And by place, in a delimited file that has them.
    pub places: [Option<usize>; 2],
    /// The first row's line, how many cells it has up to the last full one, and how many in all.
    first_row: (u64, usize, usize),
    /// The first row that has fewer cells, and how many such rows there are.
    short_rows: Cell<(u64, u64)>,
}

/// What is in a cell or member.
pub(super) enum Value<'a> {
    Null,
    /// It could be a number or text.
    Untyped(Cow<'a, [u8]>),
    Text(String),
}

pub(super) struct Reader<R> {
    chunks: Chunks<R>,
    pub head: Head,
    pub shape: Shape,
    /// The last batch.
    pub rows: Vec<Row>,
    line: u64,
}

impl<R: Read> Reader<R> {
    /// `wanted` names the ID's column and the key's.
    pub fn open(input: R, reading: &Reading, wanted: [Option<&str>; 2]) -> Result<Reader<R>, StreamError> {
        let mut chunks = Chunks::open(input)?;
        let text = chunks.bytes().strip_prefix(BYTE_ORDER_MARK).unwrap_or(chunks.bytes());
        let format = match (reading.format, text.trim_ascii_start()) {
            (Some(format), _) => format,
            (None, [b'[', rest @ ..]) if rest.trim_ascii_start().starts_with(b"{") => {
                refuse!(Invalid, "it is a JSON array, not JSON Lines; `jq -c '.[]'` converts it");
            }
            _ if header::is_json_lines(text) => Format::JsonLines,
            _ => Format::Delimited(header::find_delimiter(text, reading.quotes, chunks.is_last)?),
        };
        let mut shape = Shape {
            format,
            quotes: reading.quotes,
            wanted: wanted.map(|name| name.map(Into::into)),
            places: [None; 2],
            first_row: (0, 0, 0),
            short_rows: Cell::default(),
        };
        let (mut head, mut end, mut line) = (Head::default(), chunks.bytes().len() - text.len(), 1);
        if let Format::Delimited(delimiter) = format
            && let Some((first, notes)) = header::find_first_row(text, delimiter, chunks.is_last, reading)?
        {
            shape.measure(&first, reading)?;
            head.notes = notes;
            line = first.line;
            if reading.no_header {
                end += first.span.start;
            } else {
                head.header = Some(end + first.span.start);
                head.names = first.cells[..first.width()].iter().map(|cell| Name::fold(cell)).collect();
                line += count_lines(text[first.span.clone()].trim_ascii_end()) + 1;
                end += first.span.end;
            }
        }
        head.bytes = chunks.bytes()[..end].into();
        chunks.consume(end);
        Ok(Reader { chunks, head, shape, rows: Vec::new(), line })
    }

    /// The last batch's bytes.
    pub fn bytes(&self) -> &[u8] {
        self.chunks.bytes()
    }

    /// Moves on to the next batch, if there is one.
    pub fn advance(&mut self) -> Result<bool, StreamError> {
        self.chunks.consume(self.rows.last().map_or(0, |row| row.span.end));
        self.rows.clear();
        loop {
            self.scan()?;
            if !self.rows.is_empty() || self.chunks.is_last {
                return Ok(!self.rows.is_empty());
            }
            if self.chunks.bytes().len() > ROW_BYTES_MAX {
                let cause = format!(
                    "a row is longer than the limit of {} MiB; is a quote not closed?",
                    ROW_BYTES_MAX >> 20
                );
                return Err(at_line(self.line, cause).into());
            }
            self.chunks.read_more()?;
        }
    }

    fn scan(&mut self) -> Result<()> {
        let (text, is_last, mut at, mut cells) = (self.chunks.bytes(), self.chunks.is_last, 0, Vec::new());
        while at < text.len() && self.rows.len() < BATCH_ROWS_MAX {
            let (rest, line) = (&text[at..], self.line);
            let extent = match self.shape.format {
                Format::Delimited(delimiter) => {
                    delimited::row(rest, delimiter, self.shape.quotes, is_last, &mut cells)
                }
                Format::JsonLines => delimited::ended(
                    rest,
                    memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                    is_last,
                    false,
                ),
            };
            let Extent { content, length, has_quotes } = match extent {
                Ok(extent) => extent,
                Err(Stop::Short) => break,
                Err(Stop::Bad(cause)) => return Err(at_line(line, cause)),
            };
            let content = &rest[..content];
            let found = match self.shape.format {
                Format::Delimited(delimiter) => {
                    self.shape.in_cells((line, content), delimiter, has_quotes, &mut cells)
                }
                Format::JsonLines => self.shape.in_object(content),
            };
            let shifted = |span: Range<usize>| at + span.start..at + span.end;
            let (id, key) = found.map_err(|cause| at_line(line, cause))?;
            let id = match id {
                Slot::Blank => Slot::Blank,
                Slot::New(place, is_followed) => Slot::New(at + place, is_followed),
                Slot::Present(span) => Slot::Present(shifted(span)),
            };
            self.rows.push(Row { line, span: shifted(0..length), id, key: key.map(shifted) });
            self.line += 1 + if has_quotes { count_lines(content) } else { 0 };
            at += length;
        }
        Ok(())
    }

    /// The line of the batch's last row, and whether that looks like a spreadsheet's row of totals.
    pub fn last_row(&self) -> Option<(u64, bool)> {
        let row = self.rows.iter().rfind(|row| !matches!(row.id, Slot::Blank))?;
        let Format::Delimited(delimiter) = self.shape.format else { return None };
        let mut cells = self.bytes()[row.span.clone()].split(|byte| *byte == delimiter);
        let label = delimited::unquoted(cells.find(|cell| !delimited::is_empty(cell))?);
        Some((row.line, crate::is_label_of_totals(&String::from_utf8_lossy(&label))))
    }

    /// What the user should be told of the rows that have fewer cells than the first.
    pub fn short_rows(&self) -> Option<String> {
        let ((line, count), header) = (self.shape.short_rows.get(), self.shape.first_row.0);
        let more = match count {
            0 => return None,
            1 => String::new(),
            _ => format!(", as have {} more", count - 1),
        };
        Some(format!(
            "Line {line} has fewer cells than line {header}{more}. Each is taken for a row; check that it is no footer, or half of a row."
        ))
    }

    /// What is in an ID's cell. Databases and data frames have words for nothing, and no ID is one of them.
    pub fn id(&self, span: &Range<usize>) -> Value<'_> {
        match self.value(Some(span)) {
            Value::Untyped(cell) if nothing::is_null(&cell) => Value::Null,
            value => value,
        }
    }

    pub fn value(&self, span: Option<&Range<usize>>) -> Value<'_> {
        let text = span.map_or(&[][..], |span| &self.bytes()[span.clone()]);
        match (self.shape.format, text) {
            (Format::Delimited(_), _) if delimited::is_empty(text) => Value::Null,
            (Format::Delimited(_), _) if self.shape.quotes == Some(false) => Value::Untyped(text.into()),
            (Format::Delimited(_), _) => Value::Untyped(delimited::unquoted(text)),
            (Format::JsonLines, b"" | b"null" | b"\"\"") => Value::Null,
            (Format::JsonLines, _) => {
                serde_json::from_slice(text).map_or(Value::Untyped(text.into()), Value::Text)
            }
        }
    }
}

type Found = Result<(Slot, Option<Range<usize>>), String>;

impl Shape {
    fn measure(&mut self, first: &Sampled, reading: &Reading) -> Result<()> {
        let all = first.cells.len();
        self.first_row = (first.line, if reading.no_header { all } else { first.width() }, all);
        for (place, name) in self.places.iter_mut().zip(&self.wanted) {
            *place = match name {
                Some(name) if reading.no_header => name
                    .parse::<usize>()
                    .ok()
                    .filter(|number| (1..=all).contains(number))
                    .map(|number| number - 1),
                Some(name) => first.find(name)?,
                None => None,
            };
        }
        match &self.wanted {
            [id, Some(key)]
                if self.places[1].is_none()
                    && id.as_ref().is_none_or(|id| Name::fold(id) != Name::fold(key)) =>
            {
                let known = if reading.no_header {
                    format!("1 to {all}")
                } else {
                    first.cells[..all.min(30)].join(", ")
                };
                Err(at_line(first.line, format!("there is no column {key:?}; the columns are {known}")))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn in_cells(
        &self,
        (line, content): (u64, &[u8]),
        delimiter: u8,
        has_quotes: bool,
        cells: &mut Vec<Range<usize>>,
    ) -> Found {
        let (first_line, least, most) = self.first_row;
        if !has_quotes {
            if content.iter().all(|byte| *byte == delimiter || matches!(byte, b' ' | b'\t' | 0x1A)) {
                return Ok((Slot::Blank, None));
            }
            if self.places == [None; 2]
                && content.iter().filter(|byte| **byte == delimiter).count() + 1 == most
            {
                return Ok((Slot::New(0, true), None));
            }
            delimited::split(content, delimiter, cells);
        }
        let is_empty = |span: &Range<usize>| delimited::is_empty(&content[span.clone()]);
        // `""` is how a table of one column writes an empty cell.
        if most != 1 && cells.iter().all(is_empty) {
            return Ok((Slot::Blank, None));
        }
        // Some programs leave out the empty cells at a row's end.
        let is_short = cells.len() < least;
        if is_short {
            self.short_rows.update(|(first, count)| (if count == 0 { line } else { first }, count + 1));
        }
        if (is_short && self.places.iter().flatten().any(|place| *place >= cells.len()))
            || !cells.iter().skip(most).all(is_empty)
        {
            return Err(format!(
                "it has {} cell{}, and line {first_line} has {most}; is a cell missing, a delimiter not quoted, or line {first_line} a title (see --header-line)?",
                cells.len(),
                if cells.len() == 1 { "" } else { "s" }
            ));
        }
        let [id, key] = self.places.map(|place| cells.get(place?).cloned());
        Ok((id.map_or(Slot::New(0, true), Slot::Present), key))
    }

    fn in_object(&self, line: &[u8]) -> Found {
        let indent = line.len() - line.trim_ascii_start().len();
        if indent == line.len() {
            return Ok((Slot::Blank, None));
        }
        let json::Object { values: [id, key], is_empty } =
            json::object(line, self.wanted.each_ref().map(Option::as_deref))?;
        Ok((id.map_or(Slot::New(indent + 1, !is_empty), Slot::Present), key))
    }
}
