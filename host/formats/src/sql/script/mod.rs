//! Copying a script with its IDs filled in.

mod edits;
mod slices;
mod statement;

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Write};

use seqmark_core::{Code, Name, Result, refuse};

use self::edits::Edits;
use self::slices::{Progress, SLICE_TOKENS};
use crate::chunks::{Chunks, count_lines};
use crate::sql::copy_data::{self, KeyCell};
use crate::sql::cursor::Cursor;
use crate::sql::lexer::{End, Lexer, Token};
use crate::sql::natives::Natives;
use crate::sql::reuse::{leaves_body_open, opens_body};
use crate::sql::{AutoIncrement, Dialect};
use crate::{Draw, StreamError, at_line};

/// The longest statement.
const STATEMENT_BYTES_MAX: usize = 64 << 20;
/// How many lines a warning names.
const NAMED_LINES_MAX: usize = 20;

/// Is shown each ID that a script gives a key itself, with the key's sequence and the statement's line.
type Present<'a> = &'a mut dyn FnMut(&Name, i64, u64);

/// What the script does about a key.
struct KeyUse {
    key: AutoIncrement,
    is_inserted: bool,
    /// The first line on which it gets an ID of its sequence.
    filled: Option<u64>,
    /// The first line on which it gets a value that cannot be checked, and how.
    unchecked: Option<(u64, String)>,
    /// The furthest that the database is told to count it from, and the line.
    floor: Option<(i64, u64)>,
    /// Where it is in the rows of the `COPY` that is being passed.
    cell: Option<KeyCell>,
}

/// Where a script tells the database to count from, for a key that it has filled.
pub struct Floor {
    /// The key's sequence.
    pub sequence: Name,
    /// The least that it should give.
    pub next: i64,
    /// Where the script says so.
    pub line: u64,
}

/// What must be known of a whole script before any of it is filled.
#[derive(Default)]
pub struct Survey {
    /// Where the script tells the database to count from.
    /// The caller must check that each sequence has got that far.
    pub floors: Vec<Floor>,
    reads_last_id: bool,
}

/// The lines that have a warning.
#[derive(Default)]
struct Lines {
    first: Vec<String>,
    last: u64,
    count: usize,
}

/// Fills in a script.
#[derive(Default)]
pub struct Script {
    lexer: Lexer,
    /// It was given, or the script has said it.
    knows_dialect: bool,
    /// The scan is among the rows of a `COPY`.
    is_in_data: bool,
    /// It is in a routine's body, though a semicolon has come.
    is_in_body: bool,
    natives: Natives,
    /// Whether it has asked for `LAST_INSERT_ID()` since a key was filled, and whether that is provided for.
    reads_last_id: bool,
    keeps_last_id: bool,
    keys: Vec<KeyUse>,
    /// The chunk's sequences, with how many IDs of each it needs, and their places by key.
    sequences: Vec<(Name, usize)>,
    places: HashMap<String, usize>,
    edits: Edits,
    /// So many bytes of a long INSERT, which the last chunk has ended in, need not be searched for its end again.
    passed: usize,
    /// The line that the scan has reached.
    line: u64,
    /// By warning.
    doubts: BTreeMap<&'static str, Lines>,
}

impl Script {
    /// With no `backslash_escapes`, a string can end in a backslash, as in standard SQL.
    pub fn new(keys: &[AutoIncrement], backslash_escapes: bool) -> Script {
        let lexer = Lexer { backslash_escapes, ..Lexer::default() };
        Script {
            lexer,
            keys: keys
                .iter()
                .map(|key| KeyUse {
                    key: key.clone(),
                    is_inserted: false,
                    filled: None,
                    unchecked: None,
                    floor: None,
                    cell: None,
                })
                .collect(),
            line: 1,
            ..Script::default()
        }
    }

    /// Reads it in a dialect, and not in the one that its first lines show.
    pub fn in_dialect(mut self, dialect: Dialect) -> Script {
        self.set_dialect(dialect);
        self
    }

    fn set_dialect(&mut self, dialect: Dialect) {
        let own = Lexer::of(dialect);
        self.lexer =
            Lexer { backslash_escapes: own.backslash_escapes && self.lexer.backslash_escapes, ..own };
        self.knows_dialect = true;
        if dialect == Dialect::Postgres {
            self.keys.iter_mut().for_each(|watched| watched.key.quote = '"');
        }
    }

    /// Makes use of a survey of the same script. Without one, it refuses `LAST_INSERT_ID()` after a key
    /// that it has filled.
    pub fn with_survey(self, surveyed: &Survey) -> Script {
        Script { keeps_last_id: surveyed.reads_last_id, ..self }
    }

    /// Checks a script, and shows `present` the IDs that it has already. Unless `trusts_keys`, it
    /// refuses to fill a key that elsewhere gets values which it cannot show.
    pub fn survey(
        mut self,
        input: impl Read,
        trusts_keys: bool,
        present: Present,
    ) -> Result<Survey, StreamError> {
        self.each_chunk(input, present, |_, _| Ok(()))?;
        for KeyUse { key, filled, unchecked, .. } in self.keys.iter().filter(|_| !trusts_keys) {
            let (Some(filled), Some((line, how))) = (filled, unchecked) else { continue };
            refuse!(
                WouldReissue,
                "line {line}: {} {how}, so the ID filled in on line {filled} could be the same; \
                 see that {} is past all such keys, then add --trust-keys",
                key.key(),
                key.sequence
            );
        }
        let floor = |KeyUse { key, filled, floor, .. }: KeyUse| {
            filled.and(floor).map(|(next, line)| Floor { sequence: key.sequence, next, line })
        };
        Ok(Survey {
            floors: self.keys.into_iter().filter_map(floor).collect(),
            reads_last_id: self.reads_last_id,
        })
    }

    /// Copies whole statements, a chunk at a time. Returns what the user should be told.
    pub fn copy(
        mut self,
        input: impl Read,
        mut output: impl Write,
        draw: Draw,
    ) -> Result<Vec<String>, StreamError> {
        self.each_chunk(input, &mut |_, _, _| (), |script, text| script.write(text, &mut output, draw))?;
        output.flush()?;
        let unused = self.keys.iter().filter(|watched| !watched.is_inserted);
        let doubts =
            self.doubts.iter().map(|(doubt, Lines { first: lines, count, .. })| match count - lines.len() {
                0 => format!("Line {}: {doubt}.", lines.join(", ")),
                more => format!("Line {} and {more} more: {doubt}.", lines.join(", ")),
            });
        Ok(unused
            .map(|watched| format!("The script has no INSERT for {}.", watched.key.key()))
            .chain(doubts)
            .collect())
    }

    fn each_chunk(
        &mut self,
        input: impl Read,
        present: Present,
        mut scanned: impl FnMut(&mut Script, &[u8]) -> Result<(), StreamError>,
    ) -> Result<(), StreamError> {
        let mut chunks = Chunks::open(input)?;
        Dialect::of_dump(chunks.bytes())
            .filter(|_| !self.knows_dialect)
            .inspect(|dialect| self.set_dialect(*dialect));
        loop {
            let whole = &chunks.bytes()[..self.scan(chunks.bytes(), chunks.is_last, present)?];
            scanned(self, whole)?;
            chunks.consume(whole.len());
            (self.sequences, self.places, self.edits) = Default::default();
            if chunks.is_last {
                return Ok(());
            }
            if chunks.bytes().len() > STATEMENT_BYTES_MAX {
                let limit = STATEMENT_BYTES_MAX >> 20;
                let cause =
                    format!("a statement is longer than the limit of {limit} MiB; is a quote not closed?");
                return Err(at_line(self.line, cause).into());
            }
            chunks.read_more()?;
        }
    }

    /// Notes the edits of the whole statements in `text`, and returns where they end.
    fn scan(&mut self, text: &[u8], is_last: bool, present: Present) -> Result<usize> {
        let (mut done, mut tokens) = (0, Vec::new());
        while done < text.len() {
            if self.is_in_data {
                let rest = &text[done..];
                let length =
                    memchr::memchr2(b'\n', b'\r', rest).map(|at| at + 1).or(is_last.then_some(rest.len()));
                let Some(length) = length else { break };
                self.pass_row(&rest[..length], present);
                done += length;
                continue;
            }
            let (end, slicing) = self.read_statement(text, done, &mut tokens);
            let statement = Cursor { text, tokens: &tokens };
            let start = statement.span().start.max(done);
            let (end, is_sql) = match (self.client_command(statement, is_last)?, end) {
                (Some(end), _) => (end, false),
                (None, End::Delimited(end)) => (end, true),
                _ if !is_last => break,
                (None, End::Open) => (text.len(), true),
                (None, End::Inside(what, at)) => {
                    let line = self.line + count_lines(&text[done..at]);
                    let advice = if self.knows_dialect {
                        ""
                    } else {
                        "; if this is not MySQL's SQL, use --dialect or --no-backslash-escapes"
                    };
                    return Err(at_line(
                        line,
                        format!("the {what} that begins here is never closed{advice}"),
                    ));
                }
            };
            self.line += count_lines(&text[done..start]);
            let mut progress = match slicing.filter(|_| is_sql) {
                Some(slicing) => self
                    .edit_slices(text, slicing, &mut tokens, present)
                    .map_err(|error| at_line(self.line, error))?,
                None => Progress::default(),
            };
            let statement = Cursor { text, tokens: &tokens };
            // Under another DELIMITER, semicolons still part statements, which may be a routine's.
            let mut is_in_body = self.is_in_body;
            for part in statement.split(b';').filter(|_| is_sql) {
                is_in_body |= opens_body(part);
                let first_key = self.edit(part, is_in_body, std::mem::take(&mut progress), present);
                first_key
                    .and_then(|first_key| self.keep_last_id(part, first_key))
                    .map_err(|error| at_line(self.line, error))?;
            }
            if is_sql && self.lexer.delimiter == b";" {
                let ends_body = statement.tokens.len() == 1 && statement.contains("END");
                self.is_in_body = (self.is_in_body && !ends_body) || leaves_body_open(statement);
            }
            let own =
                Cursor { tokens: &tokens[..tokens.partition_point(|token| token.span().start < end)], text };
            self.follow_database(own).map_err(|error| at_line(self.line, error))?;
            if let Some(copy) = copy_data::begun_by(own) {
                for watched in &mut self.keys {
                    watched.cell = watched.key.cell_in(copy).map_err(|error| at_line(self.line, error))?;
                }
                self.is_in_data = true;
            }
            self.line += count_lines(&text[start..end]);
            done = end;
        }
        Ok(done)
    }

    /// Reads a statement's tokens. Of a long INSERT it reads only some, and gives its head's length and where to go on.
    fn read_statement(
        &mut self,
        text: &[u8],
        at: usize,
        tokens: &mut Vec<Token>,
    ) -> (End, Option<(usize, usize)>) {
        tokens.clear();
        match self.lexer.more_tokens(text, at, tokens, SLICE_TOKENS) {
            Ok(end) => (end, None),
            Err(later) => match slices::head_of(Cursor { text, tokens }) {
                Some(head) => (self.end_after(text, at, tokens, later), Some((head, later))),
                None => (self.lexer.statement(text, at, tokens), None),
            },
        }
    }

    /// Passes a line after a `COPY`.
    fn pass_row(&mut self, row: &[u8], present: Present) {
        self.is_in_data = row.trim_ascii_end() != b"\\.";
        for key in
            (0..self.keys.len()).filter(|_| !row.trim_ascii().is_empty() && row.trim_ascii_end() != b"\\.")
        {
            let given = self.keys[key].cell.as_ref().map(|cell| cell.read(row));
            self.note_given(key, given, present);
        }
        self.line += count_lines(row);
    }

    /// Where a statement ends if it is one of the client's own commands, which need no delimiter.
    fn client_command(&mut self, statement: Cursor, is_last: bool) -> Result<Option<usize>> {
        let sets_delimiter = { statement }.words(&["DELIMITER"]);
        if !sets_delimiter
            && !{ statement }.any(&["USE", "SOURCE", "CHARSET", "WARNINGS"])
            && !{ statement }.symbol(b'\\')
            && !{ statement }.symbol(b'.')
        {
            return Ok(None);
        }
        let from = statement.tokens[0].span().end;
        let rest = &statement.text[from..];
        let Some(length) = memchr::memchr2(b'\n', b'\r', rest).or(is_last.then_some(rest.len())) else {
            return Ok(None);
        };
        if sets_delimiter {
            let delimiter = rest[..length].split(u8::is_ascii_whitespace).find(|word| !word.is_empty());
            self.lexer.delimiter =
                delimiter.ok_or_else(|| at_line(self.line, "DELIMITER needs a delimiter"))?.into();
        } else if memchr::memmem::find(&rest[..length], &self.lexer.delimiter).is_some() {
            return Ok(None);
        }
        Ok(Some(from + length))
    }

    fn write(&mut self, text: &[u8], output: &mut impl Write, draw: Draw) -> Result<(), StreamError> {
        if self.reads_last_id
            && !self.keeps_last_id
            && self.keys.iter().any(|watched| watched.filled.is_some())
        {
            let cause = "LAST_INSERT_ID() would miss a key that is filled in; survey the script first";
            return Err(Code::Invalid.error(cause).into());
        }
        self.edits.sequences().for_each(|sequence| self.sequences[sequence].1 += 1);
        let drawn =
            self.sequences.iter().map(|(name, count)| (*count > 0).then(|| draw(name, *count)).transpose());
        let mut drawn: Vec<_> = drawn.collect::<Result<_>>().map_err(StreamError::Draw)?;
        Ok(self.edits.write(text, &mut drawn, output)?)
    }
}
