//! Copying a script with its IDs filled in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{Read, Write};

use seqmark_core::{Code, Name, Result};

use super::AutoIncrement;
use super::cursor::Cursor;
use super::given::Given;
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

/// What the script does about a key.
struct Watched {
    key: AutoIncrement,
    is_inserted: bool,
    /// The first line on which it gets an ID of its sequence.
    filled: Option<u64>,
    /// The first line on which it gets a value that cannot be checked, and how.
    unchecked: Option<(u64, String)>,
}

/// Fills in a script.
#[derive(Default)]
pub struct Script {
    lexer: Lexer,
    keys: Vec<Watched>,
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
            keys: keys
                .iter()
                .map(|key| Watched { key: key.clone(), is_inserted: false, filled: None, unchecked: None })
                .collect(),
            line: 1,
            ..Script::default()
        }
    }

    /// Checks a script, and shows `present` the IDs that it has already. Unless `trusts_keys`, it
    /// refuses to fill a key that elsewhere gets values which it cannot show.
    pub fn survey(
        mut self,
        input: impl Read,
        trusts_keys: bool,
        present: Present,
    ) -> Result<(), StreamError> {
        self.each_chunk(input, present, |_, _| Ok(()))?;
        for Watched { key, filled, unchecked, .. } in self.keys.iter().filter(|_| !trusts_keys) {
            let (Some(filled), Some((line, how))) = (filled, unchecked) else { continue };
            return Err(Code::WouldReissue
                .error(format!(
                    "line {line}: {} {how}, so the ID filled in on line {filled} could be the same; \
                 see that {} is past all such keys, then add --trust-keys",
                    key.key(),
                    key.sequence
                ))
                .into());
        }
        Ok(())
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
        let doubts = self.doubts.iter().map(|(doubt, (lines, count))| match count - lines.len() {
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
        // A name is passed whole, since it can hold the keywords.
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
        let (sequence, first_edit) = (self.place_of(self.keys[key].key.sequence.clone()), self.edits.len());
        let (Watched { key, is_inserted, filled, unchecked }, line) = (&mut self.keys[key], self.line);
        key.learn(statement);
        let (mut given, mut doubts) = (key.written_otherwise(statement), BTreeSet::new());
        if let Some(insert) = key.insert(statement).filter(|_| !is_in_body) {
            *is_inserted = true;
            key.fill(insert, Findings { edits: &mut self.edits, given: &mut given, sequence })?;
        } else if statement.places().any(|(place, _)| key.insert(place).is_some()) {
            doubts.insert("an INSERT is inside a routine or another statement, so its key is not filled");
            given.push(Given::Computed);
        }
        let mut is_filled = self.edits.len() > first_edit;
        for given in given {
            let how = match given {
                Given::Number(id) => {
                    doubts.extend((id == 0).then_some("a key of 0 is kept, and the database may replace it with its own; write NULL to have it filled"));
                    present(&key.sequence, id, line);
                    continue;
                }
                Given::Drawn(name) if name.key() == key.sequence.key() => {
                    is_filled = true;
                    continue;
                }
                Given::Drawn(name) => format!("is drawn from {name}"),
                Given::Computed => "is computed or copied".into(),
            };
            doubts.insert("a key is not a plain number, so it is not checked against its sequence");
            unchecked.get_or_insert((line, how));
        }
        *filled = filled.or(is_filled.then_some(line));
        doubts.into_iter().for_each(|doubt| self.doubt(doubt));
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
