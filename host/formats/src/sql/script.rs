//! Copying a script with its IDs filled in.

use std::collections::HashMap;
use std::io::{Read, Write};

use seqmark_core::{Code, Name, Result};

use super::AutoIncrement;
use super::cursor::Cursor;
use super::insert::Edit;
use super::lexer::{End, Kind, Lexer};
use crate::chunks::{Chunks, count_lines};
use crate::{Draw, StreamError, at_line};

/// The longest statement.
const STATEMENT_BYTES_MAX: usize = 64 << 20;

/// Fills in scripts.
#[derive(Default)]
pub struct Script {
    lexer: Lexer,
    /// Each with whether an INSERT has been seen for it.
    keys: Vec<(AutoIncrement, bool)>,
    /// The chunk's sequences, with how many IDs of each it needs, and their places by key.
    sequences: Vec<(Name, usize)>,
    places: HashMap<String, usize>,
    edits: Vec<Edit>,
    /// The first line on which one ID may go to several rows.
    doubtful_line: Option<u64>,
}

impl Script {
    /// With no `backslash_escapes`, a string can end in a backslash, as in standard SQL.
    pub fn new(keys: Vec<AutoIncrement>, backslash_escapes: bool) -> Script {
        let lexer = Lexer { backslash_escapes, ..Lexer::default() };
        Script { lexer, keys: keys.into_iter().map(|key| (key, false)).collect(), ..Script::default() }
    }

    /// Copies whole statements, a chunk at a time. Returns what the user should be told.
    pub fn copy(
        mut self,
        input: impl Read,
        mut output: impl Write,
        draw: Draw,
    ) -> Result<Vec<String>, StreamError> {
        let (mut chunks, mut line) = (Chunks::open(input)?, 1);
        loop {
            let whole = &chunks.bytes()[..self.scan(chunks.bytes(), chunks.is_last, line)?];
            self.write(whole, &mut output, draw)?;
            line += count_lines(whole);
            chunks.consume(whole.len());
            if chunks.is_last {
                break;
            }
            if chunks.bytes().len() > STATEMENT_BYTES_MAX {
                let cause = format!(
                    "a statement is longer than the limit of {} MiB; is a quote not closed?",
                    STATEMENT_BYTES_MAX >> 20
                );
                return Err(at_line(line, cause).into());
            }
            chunks.read_more()?;
        }
        output.flush()?;
        let unused = self
            .keys
            .iter()
            .filter(|(_, is_used)| !is_used)
            .map(|(key, _)| format!("The script has no INSERT for {}.", key.key()));
        let doubt = self.doubtful_line.map(|line| format!("The statement on line {line} gives one ID to every row that it finds, so it should find only one."));
        Ok(unused.chain(doubt).collect())
    }

    /// Notes the edits of the whole statements in `text`, and returns where they end.
    fn scan(&mut self, text: &[u8], is_last: bool, first_line: u64) -> Result<usize> {
        let line_at = |at: usize| first_line + count_lines(&text[..at]);
        let (mut done, mut tokens) = (0, Vec::new());
        while done < text.len() {
            let end = self.lexer.statement(text, done, &mut tokens);
            let statement = Cursor { text, tokens: &tokens };
            if { statement }.words(&["DELIMITER"]) {
                // The client's own command, which ends with its line.
                let rest = &text[tokens[0].span().end..];
                let Some(length) = memchr::memchr(b'\n', rest).or(is_last.then_some(rest.len())) else {
                    break;
                };
                let delimiter = rest[..length].split(u8::is_ascii_whitespace).find(|word| !word.is_empty());
                self.lexer.delimiter = delimiter
                    .ok_or_else(|| at_line(line_at(statement.span().start), "DELIMITER needs a delimiter"))?
                    .into();
                done = text.len() - rest.len() + length;
                continue;
            }
            done = match end {
                End::Delimited(end) => end,
                _ if !is_last => break,
                End::Open => text.len(),
                End::Inside(what, at) => {
                    return Err(at_line(line_at(at), format!("the {what} that begins here is never closed")));
                }
            };
            let line = || line_at(statement.span().start);
            if self.edit(statement).map_err(|error| at_line(line(), error))? {
                self.doubtful_line.get_or_insert_with(line);
            }
        }
        Ok(done)
    }

    fn place_of(&mut self, name: Name) -> usize {
        *self.places.entry(name.key().into()).or_insert_with(|| {
            self.sequences.push((name, 0));
            self.sequences.len() - 1
        })
    }

    /// Notes a statement's edits. Returns whether one of its IDs may go to several rows.
    fn edit(&mut self, statement: Cursor) -> Result<bool> {
        let (first_edit, mut rest) = (self.edits.len(), statement);
        while !rest.is_empty() {
            let start = rest;
            if rest.words(&["NEXT", "VALUE", "FOR"]) {
                let sequence = self.place_of(rest.sequence()?);
                self.edits.push(Edit::id(start.span_to(rest), sequence));
            } else {
                rest.next();
            }
        }
        let is_doubtful = self.edits.len() > first_edit && may_repeat(statement)?;
        for place in 0..self.keys.len() {
            let sequence = self.place_of(self.keys[place].0.sequence.clone());
            let (key, is_used) = &mut self.keys[place];
            key.learn(statement);
            *is_used |= key.fill(statement, sequence, &mut self.edits)?;
        }
        let edits = &mut self.edits[first_edit..];
        edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        if edits.windows(2).any(|pair| pair[0].span.end > pair[1].span.start) {
            return Err(
                Code::Invalid.error("the same key would be filled twice; give each --auto-increment once")
            );
        }
        Ok(is_doubtful)
    }

    fn write(&mut self, text: &[u8], output: &mut impl Write, draw: Draw) -> Result<(), StreamError> {
        self.edits.iter().filter_map(|edit| edit.id).for_each(|sequence| self.sequences[sequence].1 += 1);
        self.places.clear();
        let drawn =
            self.sequences.drain(..).map(|(name, count)| (count > 0).then(|| draw(&name, count)).transpose());
        let mut drawn: Vec<_> = drawn.collect::<Result<_>>().map_err(StreamError::Draw)?;
        let mut copied = 0;
        for Edit { span, before, id, after } in self.edits.drain(..) {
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

/// A number in the text is one ID however often the database uses it. This refuses a statement that
/// would use it over and over, and says whether it might.
fn may_repeat(statement: Cursor) -> Result<bool> {
    let starts_with = |words: &[&str]| { statement }.any(words);
    let (mut rest, mut depth, mut reads_rows) = (statement, 0_usize, false);
    // A FROM inside a row of VALUES belongs to a subquery that gives one value.
    let has_values = statement.contains("VALUES") && !statement.contains("DUPLICATE");
    while !rest.is_empty() {
        if rest.words(&["FROM"]) {
            reads_rows |= !rest.words(&["DUAL"]) && (depth == 0 || !has_values);
            continue;
        }
        match rest.next().map(|token| token.kind) {
            Some(Kind::Symbol(b'(')) => depth += 1,
            Some(Kind::Symbol(b')')) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    let is_update = starts_with(&["UPDATE"]);
    let is_narrowed = statement.contains("WHERE") || statement.contains("LIMIT");
    let cause = if starts_with(&["CREATE", "ALTER"]) {
        "in a definition would be the same ID each time that it is used"
    } else if (is_update && !is_narrowed)
        || (reads_rows
            && starts_with(&["INSERT", "REPLACE"])
            && statement.contains("SELECT")
            && !statement.contains("SET"))
    {
        "would give the same ID to every row; list the rows in VALUES, or use `seqmark stamp`"
    } else {
        return Ok(is_update || reads_rows);
    };
    Err(Code::Invalid.error(format!("`next value for` {cause}")))
}
