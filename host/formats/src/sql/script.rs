//! Copying a script with its IDs filled in.

use std::collections::{BTreeMap, HashMap};
use std::io::{Read, Write};

use seqmark_core::{Code, Name, Result};

use super::AutoIncrement;
use super::cursor::Cursor;
use super::insert::{Edit, Findings};
use super::lexer::{End, Lexer};
use super::reuse::{NEXT_VALUE_FOR, may_repeat, opens_body};
use crate::chunks::{Chunks, count_lines};
use crate::{Draw, StreamError, at_line};

/// The longest statement.
const STATEMENT_BYTES_MAX: usize = 64 << 20;
/// How many lines a warning names.
const NAMED_LINES_MAX: usize = 20;

/// Is shown each ID that a script gives a key itself, with the key's sequence and the statement's line.
type Present<'a> = &'a mut dyn FnMut(&Name, i64, u64);

/// Fills in a script.
#[derive(Default)]
pub struct Script {
    lexer: Lexer,
    /// Each with whether an INSERT has been seen for it.
    keys: Vec<(AutoIncrement, bool)>,
    /// The chunk's sequences, with how many IDs of each it needs, and their places by key.
    sequences: Vec<(Name, usize)>,
    places: HashMap<String, usize>,
    edits: Vec<Edit>,
    /// The line that the scan has reached.
    line: u64,
    /// For each warning, its first lines and how many there are in all.
    doubts: BTreeMap<&'static str, (Vec<String>, usize)>,
}

impl Script {
    /// With no `backslash_escapes`, a string can end in a backslash, as in standard SQL.
    pub fn new(keys: &[AutoIncrement], backslash_escapes: bool) -> Script {
        let lexer = Lexer { backslash_escapes, ..Lexer::default() };
        Script {
            lexer,
            keys: keys.iter().map(|key| (key.clone(), false)).collect(),
            line: 1,
            ..Script::default()
        }
    }

    /// Checks a script, and shows `present` the IDs that it has already.
    pub fn survey(mut self, input: impl Read, present: Present) -> Result<(), StreamError> {
        self.each_chunk(input, present, |_, _| Ok(()))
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
        let unused = self.keys.iter().filter(|(_, is_used)| !is_used);
        let doubts = self.doubts.iter().map(|(doubt, (lines, count))| match count - lines.len() {
            0 => format!("Line {}: {doubt}.", lines.join(", ")),
            more => format!("Line {} and {more} more: {doubt}.", lines.join(", ")),
        });
        Ok(unused
            .map(|(key, _)| format!("The script has no INSERT for {}.", key.key()))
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
            let end = self.lexer.statement(text, done, &mut tokens);
            let statement = Cursor { text, tokens: &tokens };
            let start = statement.span().start.max(done);
            let (end, is_sql) = match (self.client_command(statement, is_last)?, end) {
                (Some(end), _) => (end, false),
                (None, End::Delimited(end)) => (end, true),
                _ if !is_last => break,
                (None, End::Open) => (text.len(), true),
                (None, End::Inside(what, at)) => {
                    let line = self.line + count_lines(&text[done..at]);
                    return Err(at_line(line, format!("the {what} that begins here is never closed")));
                }
            };
            self.line += count_lines(&text[done..start]);
            // Under another DELIMITER, semicolons still part statements, which may be a routine's.
            let mut is_in_body = false;
            for part in statement.split(b';').filter(|_| is_sql) {
                is_in_body |= opens_body(part);
                self.edit(part, is_in_body, present).map_err(|error| at_line(self.line, error))?;
            }
            self.line += count_lines(&text[start..end]);
            done = end;
        }
        Ok(done)
    }

    /// Where a statement ends if it is one of the client's own commands, which need no delimiter.
    fn client_command(&mut self, statement: Cursor, is_last: bool) -> Result<Option<usize>> {
        let sets_delimiter = { statement }.words(&["DELIMITER"]);
        if !sets_delimiter
            && !{ statement }.any(&["USE", "SOURCE", "CHARSET", "WARNINGS"])
            && !{ statement }.symbol(b'\\')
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

    fn place_of(&mut self, name: Name) -> usize {
        *self.places.entry(name.key().into()).or_insert_with(|| {
            self.sequences.push((name, 0));
            self.sequences.len() - 1
        })
    }

    fn doubt(&mut self, doubt: &'static str) {
        let (lines, count) = self.doubts.entry(doubt).or_default();
        lines.extend((*count < NAMED_LINES_MAX).then(|| self.line.to_string()));
        *count += 1;
    }

    fn edit(&mut self, statement: Cursor, is_in_body: bool, present: Present) -> Result<()> {
        let (first_edit, mut rest) = (self.edits.len(), statement);
        while !rest.is_empty() {
            let start = rest;
            if rest.words(&NEXT_VALUE_FOR) {
                let sequence = self.place_of(rest.sequence()?);
                self.edits.push(Edit::id(start.span_to(rest), sequence));
            } else {
                rest.next();
            }
        }
        if self.edits.len() > first_edit && may_repeat(statement, is_in_body)? {
            self.doubt("one ID goes to every row that the statement finds, so it should find only one");
        }
        for key in 0..self.keys.len() {
            self.fill_key(key, statement, is_in_body, present)?;
        }
        let edits = &mut self.edits[first_edit..];
        edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        if edits.windows(2).any(|pair| pair[0].span.end > pair[1].span.start) {
            return Err(
                Code::Invalid.error("the same key would be filled twice; give each --auto-increment once")
            );
        }
        Ok(())
    }

    fn fill_key(&mut self, key: usize, statement: Cursor, is_in_body: bool, present: Present) -> Result<()> {
        let (sequence, mut given) = (self.place_of(self.keys[key].0.sequence.clone()), Vec::new());
        let (key, is_used) = &mut self.keys[key];
        key.learn(statement);
        let Some(insert) = key.insert(statement).filter(|_| !is_in_body) else {
            if statement.places().any(|(place, _)| key.insert(place).is_some()) {
                self.doubt("an INSERT is inside a routine or another statement, so its key is not filled");
            }
            return Ok(());
        };
        *is_used = true;
        key.fill(insert, Findings { edits: &mut self.edits, given: &mut given, sequence })?;
        given.iter().for_each(|id| present(&key.sequence, *id, self.line));
        if given.contains(&0) {
            self.doubt("a key of 0 is kept, and the database may replace it with its own; write NULL to have it filled");
        }
        Ok(())
    }

    fn write(&mut self, text: &[u8], output: &mut impl Write, draw: Draw) -> Result<(), StreamError> {
        self.edits.iter().filter_map(|edit| edit.id).for_each(|sequence| self.sequences[sequence].1 += 1);
        let drawn =
            self.sequences.iter().map(|(name, count)| (*count > 0).then(|| draw(name, *count)).transpose());
        let mut drawn: Vec<_> = drawn.collect::<Result<_>>().map_err(StreamError::Draw)?;
        let mut copied = 0;
        for Edit { span, before, id, after } in &self.edits {
            output.write_all(&text[copied..span.start])?;
            match id.map(|sequence| {
                drawn[sequence].as_mut().and_then(Iterator::next).expect("one was drawn for each edit")
            }) {
                // After another minus sign it could open a comment.
                Some(id @ ..0) => write!(output, "{before}({id}){after}")?,
                Some(id) => write!(output, "{before}{id}{after}")?,
                None => write!(output, "{before}{after}")?,
            }
            copied = span.end;
        }
        Ok(output.write_all(&text[copied..])?)
    }
}
