//! Copying rows to their outputs, with their IDs.

use std::io::{self, Read, Write};

use seqmark_core::{Code, Name, Result, refuse};

use super::reader::{Reader, Row, Slot, Value};
use super::stamps::{self, Batch, SeenKeys, Stamps};
use super::{Format, KeyType, Partitioning, Reading, delimited};
use crate::{StreamError, at_line};

/// Which IDs to give rows.
#[derive(Clone, Debug)]
pub struct Stamping {
    /// Where they come from.
    pub sequence: Name,
    /// Where they go.
    pub column: String,
    /// Leave the IDs that are there, which are otherwise an error.
    pub only_missing: bool,
    /// In JSON, write them as strings.
    pub as_text: bool,
}

/// Copies one or more files into the same outputs.
#[derive(Default)]
pub struct Stamper {
    reading: Reading,
    stamping: Option<Stamping>,
    partitioning: Option<Partitioning>,
    /// The first file's format and columns, which the others must have.
    first: Option<(Format, Vec<String>)>,
    /// The last row written has no line ending, and needs `ending` if another follows.
    is_unended: bool,
    ending: &'static [u8],
    /// The type of the first key that was not empty, and the first line with a key of the other.
    key_type: Option<KeyType>,
    mixed_line: Option<u64>,
    /// The number of each row's key in this batch, unless it is empty.
    keys: Vec<Option<i64>>,
    /// The column that has each row's key for a ledger.
    ledger_column: Option<String>,
    ledger_keys: SeenKeys,
}

impl Stamper {
    /// A stamper that has copied nothing yet.
    pub fn new(reading: Reading, stamping: Option<Stamping>, partitioning: Option<Partitioning>) -> Stamper {
        let key_type = partitioning.as_ref().and_then(|partitioning| partitioning.key_type);
        Stamper { reading, stamping, partitioning, key_type, ending: b"\n", ..Stamper::default() }
    }

    /// The same, with the column that has each row's key for [`Stamps::Keyed`]. Any partitions must go by it too.
    pub fn keyed_by(self, column: &str) -> Result<Stamper> {
        if self.partitioning.as_ref().is_some_and(|by| Name::fold(&by.column) != Name::fold(column)) {
            refuse!(Invalid, "rows that have keys can be partitioned only by those; stamp them first");
        }
        Ok(Stamper { ledger_column: Some(column.into()), ..self })
    }

    fn open<R: Read>(&self, input: R) -> Result<Reader<R>, StreamError> {
        let key = self.ledger_column.as_deref().or(self.partitioning.as_ref().map(|it| &*it.column));
        let columns = [self.stamping.as_ref().map(|it| &*it.column), key];
        let reader = Reader::open(input, &self.reading, columns)?;
        let is_table = matches!(reader.shape.format, Format::Delimited(_))
            && (reader.head.header.is_some() || self.reading.no_header);
        match &self.stamping {
            // A new column would leave the empty cells of the one that was meant.
            Some(Stamping { column, only_missing: true, .. })
                if is_table && reader.shape.places[0].is_none() =>
            {
                Err(Code::Invalid
                    .error(format!(
                        "there is no column {column:?} to fill; name the ID's column with --column"
                    ))
                    .into())
            }
            _ => Ok(reader),
        }
    }

    /// Shows `each` the IDs that a file has already, with their lines.
    pub fn survey(&self, input: impl Read, mut each: impl FnMut(i64, u64)) -> Result<(), StreamError> {
        self.survey_text(input, |text, line| {
            let id = read_id(text)
                .map_err(|error| at_line(line, format!("its ID: {error}; empty it to have it filled")));
            id.map(|id| each(id, line))
        })
    }

    /// Like [`survey`](Self::survey), for numbers.
    pub fn survey_text(
        &self,
        input: impl Read,
        mut each: impl FnMut(&str, u64) -> Result<()>,
    ) -> Result<(), StreamError> {
        let mut reader = self.open(input)?;
        while reader.advance()? {
            for row in &reader.rows {
                let Slot::Present(span) = &row.id else { continue };
                match reader.id(span) {
                    Value::Null => {}
                    Value::Untyped(bytes) => each(&String::from_utf8_lossy(&bytes), row.line)?,
                    Value::Text(text) => each(&text, row.line)?,
                }
            }
        }
        Ok(())
    }

    /// Copies a file, to one output for each partition. Returns what the user should be told.
    pub fn copy(
        &mut self,
        input: impl Read,
        outputs: &mut [impl Write],
        stamps: &mut Stamps,
    ) -> Result<Vec<String>, StreamError> {
        let mut reader = self.open(input)?;
        let (label, separator) = self.id_label(reader.shape.format);
        // The first batch is checked and drawn for before anything is written.
        let (mut is_first, mut is_more) = (true, reader.advance()?);
        let (head, mut last_row) = (self.head(&reader)?, None);
        loop {
            let mut batch = self.draw_for(&reader, stamps)?;
            if std::mem::take(&mut is_first)
                && let Some(head) = &head
            {
                (0..outputs.len()).try_for_each(|place| self.write(outputs, place, &[head]))?;
            }
            self.copy_batch(&reader, outputs, &mut batch, (&label, separator))?;
            last_row = reader.last_row().or(last_row);
            is_more = is_more && reader.advance()?;
            if !is_more {
                break;
            }
        }
        let totals = last_row
            .filter(|(_, is_totals)| *is_totals)
            .map(|(line, _)| format!("Line {line} is taken for data, though it looks like a row of totals."));
        let mixed = self.mixed_line.take().map(|line| format!("The keys are both integers and text, as on line {line}. If the column is text in Kettle, use --key-type text."));
        let short = reader.short_rows();
        Ok(reader.head.notes.into_iter().chain(short).chain(totals).chain(mixed).collect())
    }

    /// What goes before a new ID, and between it and the rest of its row.
    fn id_label(&self, format: Format) -> (String, u8) {
        match (format, &self.stamping) {
            (Format::Delimited(delimiter), _) => (String::new(), delimiter),
            (Format::JsonLines, stamping) => {
                (format!("{}:", serde_json::Value::from(stamping.as_ref().map(|it| &*it.column))), b',')
            }
        }
    }

    /// What each output begins with, if this is the first file that has anything in it.
    fn head<R: Read>(&mut self, reader: &Reader<R>) -> Result<Option<Vec<u8>>> {
        let (head, format) = (&reader.head, reader.shape.format);
        let mut rows = reader.rows.iter().filter(|row| !matches!(row.id, Slot::Blank)).peekable();
        if head.header.is_none() && rows.peek().is_none() {
            return Ok(None);
        }
        if let Some(Partitioning { column, .. }) =
            self.partitioning.as_ref().filter(|_| format == Format::JsonLines && !self.is_keyed_by_id())
            && rows.all(|row| row.key.is_none())
        {
            refuse!(Invalid, "none of its first objects has the member {column:?}");
        }
        match &self.first {
            Some((first, _)) if *first != format => {
                refuse!(Invalid, "its format or delimiter is not that of the first file");
            }
            Some((_, names)) if *names != head.names => {
                refuse!(Invalid, "its columns are not those of the first file: {}", names.join(", "));
            }
            Some(_) => return Ok(None),
            None => self.first = Some((format, head.names.clone())),
        }
        let mut bytes = head.bytes.clone();
        let first_line = reader.rows.first().map_or(&[][..], |row| &reader.bytes()[row.span.clone()]);
        if bytes.ends_with(b"\r\n") || first_line.ends_with(b"\r\n") {
            self.ending = b"\r\n";
        }
        if let (Format::Delimited(delimiter), Some(at), Some(stamping), None) =
            (format, head.header, &self.stamping, reader.shape.places[0])
        {
            bytes.splice(at..at, delimited::quoted(&stamping.column, delimiter).bytes().chain([delimiter]));
        }
        Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
    }

    fn is_keyed_by_id(&self) -> bool {
        self.stamping
            .as_ref()
            .zip(self.partitioning.as_ref())
            .is_some_and(|(id, key)| Name::fold(&id.column) == Name::fold(&key.column))
    }

    #[inline]
    fn needs_id<R: Read>(&self, reader: &Reader<R>, row: &Row) -> Result<bool> {
        let Some(stamping) = &self.stamping else { return Ok(false) };
        match &row.id {
            Slot::Blank => Ok(false),
            Slot::New(..) => Ok(true),
            Slot::Present(span) if matches!(reader.id(span), Value::Null) => Ok(true),
            Slot::Present(_) if stamping.only_missing => Ok(false),
            Slot::Present(_) => Err(at_line(
                row.line,
                format!(
                    "it has a value for {:?} already; use --only-missing to fill the empty ones, or another --column",
                    stamping.column
                ),
            )),
        }
    }

    /// Checks a batch's rows, and draws exactly the IDs that they need.
    fn draw_for<R: Read>(&mut self, reader: &Reader<R>, stamps: &mut Stamps) -> Result<Batch, StreamError> {
        let (mut count, mut ledger_keys) = (0, Vec::new());
        self.keys.clear();
        for row in &reader.rows {
            let needs_id = self.needs_id(reader, row)?;
            count += usize::from(needs_id);
            if self.ledger_column.is_some() {
                let key = self.ledger_keys.admit(&reader.value(row.key.as_ref()), needs_id);
                ledger_keys.extend(key.map_err(|error| at_line(row.line, error))?);
            }
            let Some(partitioning) = &self.partitioning else { continue };
            let key = partitioning
                .number(&reader.value(row.key.as_ref()))
                .map_err(|cause| at_line(row.line, cause))?;
            if key.is_some_and(|(key_type, _)| *self.key_type.get_or_insert(key_type) != key_type) {
                self.mixed_line.get_or_insert(row.line);
            }
            self.keys.push(key.map(|(_, number)| number));
        }
        let Some(Stamping { sequence, .. }) = self.stamping.as_ref().filter(|_| count > 0) else {
            return Ok(Batch::Ids(Box::new(std::iter::empty())));
        };
        match stamps {
            Stamps::Ids(draw) => draw(sequence, count).map(Batch::Ids),
            Stamps::Numbers(draw) => draw(sequence, count).map(Batch::Numbers),
            Stamps::Keyed(_) if ledger_keys.is_empty() => {
                Err(Code::Invalid.error("no column is named for the keys"))
            }
            Stamps::Keyed(draw) => {
                let numbers: Result<Vec<_>> = ledger_keys.iter().map(|key| draw(sequence, key)).collect();
                numbers.map(|numbers| Batch::Numbers(Box::new(numbers.into_iter())))
            }
        }
        .map_err(StreamError::Draw)
    }

    fn copy_batch<R: Read>(
        &mut self,
        reader: &Reader<R>,
        outputs: &mut [impl Write],
        batch: &mut Batch,
        (label, separator): (&str, u8),
    ) -> Result<(), StreamError> {
        let (text, mut digits, is_keyed_by_id) = (reader.bytes(), itoa::Buffer::new(), self.is_keyed_by_id());
        let is_quoted = reader.shape.format == Format::JsonLines
            && matches!(batch, Batch::Ids(_))
            && self.stamping.as_ref().is_some_and(|it| it.as_text);
        let quote: &[u8] = if is_quoted { b"\"" } else { b"" };
        for (index, row) in reader.rows.iter().enumerate() {
            let (id, number) = match batch {
                _ if !self.needs_id(reader, row)? => (None, None),
                Batch::Ids(ids) => (Some(ids.next().expect("one was drawn for each row")), None),
                Batch::Numbers(numbers) => (None, Some(numbers.next().expect("one was drawn for each row"))),
            };
            let place = match (&self.partitioning, &row.id) {
                (None, _) => 0,
                (Some(_), Slot::Blank) => continue,
                (Some(partitioning), _) => {
                    let number = match (id, &number) {
                        (Some(id), _) if is_keyed_by_id => Some(partitioning.number_of_id(id, is_quoted)),
                        (_, Some(number)) if is_keyed_by_id => Some(
                            partitioning.number_of_text(number).map_err(|cause| at_line(row.line, cause))?,
                        ),
                        _ => self.keys[index],
                    };
                    partitioning.partition(
                        number.unwrap_or_else(|| self.key_type.get_or_insert(KeyType::Integer).null()),
                    )
                }
            };
            let (start, end) = (row.span.start, row.span.end);
            let cell = number
                .map(|number| stamps::written(&number, reader.shape.format, self.reading.quotes))
                .transpose()?;
            match (id.map(|id| digits.format(id)).or(cell.as_deref()).map(str::as_bytes), &row.id) {
                (Some(id), Slot::New(at, _)) if *at == start => {
                    self.write(outputs, place, &[id, &[separator], &text[start..end]])?
                }
                (Some(id), Slot::New(at, is_followed)) => {
                    let separator = &[separator][..usize::from(*is_followed)];
                    self.write(
                        outputs,
                        place,
                        &[&text[start..*at], label.as_bytes(), quote, id, quote, separator, &text[*at..end]],
                    )?;
                }
                (Some(id), Slot::Present(span)) => self.write(
                    outputs,
                    place,
                    &[&text[start..span.start], quote, id, quote, &text[span.end..end]],
                )?,
                _ => self.write(outputs, place, &[&text[start..end]])?,
            }
        }
        Ok(())
    }

    /// Writes a row or a head, after ending a file's last line if that was left open.
    #[inline]
    fn write(&mut self, outputs: &mut [impl Write], place: usize, pieces: &[&[u8]]) -> io::Result<()> {
        if std::mem::take(&mut self.is_unended) {
            outputs[place].write_all(self.ending)?;
        }
        for piece in pieces {
            outputs[place].write_all(piece)?;
        }
        match pieces.last() {
            Some([.., b'\n' | b'\r'] | &crate::chunks::BYTE_ORDER_MARK) => {}
            _ if self.partitioning.is_some() => outputs[place].write_all(self.ending)?,
            _ => self.is_unended = true,
        }
        Ok(())
    }
}

fn read_id(text: &str) -> Result<i64> {
    // An apostrophe keeps a spreadsheet from rounding it.
    text.parse().or_else(|_| crate::whole(text.trim().trim_start_matches('\'')))
}
