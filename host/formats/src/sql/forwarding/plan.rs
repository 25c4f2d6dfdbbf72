//! The places in one statement that get a value, and writing them in.

use super::refuse;
use crate::sql::cursor::Cursor;
use crate::sql::insert::Edit;
use crate::sql::lexer::Kind;
use crate::sql::reuse::{NEXT_VALUE_FOR, may_repeat};
use seqmark_core::{Name, Result};

/// A place in a statement that gets a value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Place {
    /// The key of a new row.
    Key,
    /// `NEXT VALUE FOR`.
    Next(Name),
    /// `PREVIOUS VALUE FOR`.
    Previous(Name),
    /// The connection that a `KILL` names.
    Connection(i64),
    /// One of the client's `?`.
    Parameter,
    /// One that is a key of this sequence. With `true`, a NULL there asks for a new key.
    KeyParameter(Name, bool),
}

impl Place {
    /// Whether the client gives its value.
    pub fn is_parameter(&self) -> bool {
        matches!(self, Place::Parameter | Place::KeyParameter(..))
    }
}

/// An INSERT into a table whose key is filled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Insert {
    /// The key's sequence.
    pub sequence: Name,
    /// The table, as the statement spells it.
    pub table: Vec<u8>,
    /// The key's column, in backticks.
    pub column: String,
    /// It may leave rows out, or update others in their place.
    pub may_skip_rows: bool,
    /// The statement itself tells the database its first key, with `LAST_INSERT_ID(key)`.
    pub tells_first_key: bool,
    /// A key of 0 asks for a new one.
    pub fills_zero: bool,
}

/// What to do about one statement.
#[derive(Default)]
#[non_exhaustive]
pub struct Plan {
    /// Where it ends, with its semicolon.
    pub end: usize,
    /// In the order of the text.
    pub places: Vec<Place>,
    /// The keys that it gives itself, and their sequences.
    pub given: Vec<(Name, i64)>,
    /// Set if the statement is an INSERT into a table whose key is filled.
    pub inserted: Option<Insert>,
    /// Each with an ID has the index of its place.
    pub(super) edits: Vec<Edit>,
}

/// What came of reading a statement.
#[non_exhaustive]
pub enum Planning {
    /// It is understood.
    Planned(Plan),
    /// It must be read again, with the columns of this table.
    NeedsColumns(Vec<u8>),
}

impl Plan {
    /// The text, with what `value` gives for the index of each place that is not the client's.
    pub fn write(&self, text: &[u8], output: &mut Vec<u8>, mut value: impl FnMut(usize) -> String) {
        let tells = self.inserted.as_ref().is_some_and(|inserted| inserted.tells_first_key);
        let (first_key, mut copied) = (self.places.iter().position(|place| tells && *place == Place::Key), 0);
        for Edit { span, before, id, after, .. } in &self.edits {
            let value = match *id {
                Some(place) if *id == first_key => format!("LAST_INSERT_ID({})", value(place)),
                place => place.map(&mut value).unwrap_or_default(),
            };
            [&text[copied..span.start], before.as_bytes(), value.as_bytes(), after.as_bytes()]
                .iter()
                .for_each(|piece| output.extend_from_slice(piece));
            copied = span.end;
        }
        output.extend_from_slice(&text[copied..]);
    }
}

impl Plan {
    fn add(&mut self, edit: Edit, place: Place) {
        self.edits.push(Edit { id: Some(self.places.len()), ..edit });
        self.places.push(place);
    }

    pub(super) fn find_sequences(&mut self, statement: Cursor) -> Result<()> {
        let mut rest = statement;
        if rest.words(&["KILL"]) {
            while rest.any(&["HARD", "SOFT", "QUERY", "CONNECTION"]) {}
            let span = rest.span();
            if let Some(id) = rest.number().ok().filter(|_| rest.is_empty()) {
                self.add(Edit::id(span, 0), Place::Connection(id));
            }
            return Ok(());
        }
        let selected = rest.words(&["SELECT"]).then(|| rest.before(&["FROM", "LIMIT", "INTO"]));
        let columns: Vec<_> = selected.into_iter().flat_map(Cursor::items).map(Cursor::span).collect();
        // A name is passed whole, since it can hold the keywords.
        while !rest.is_empty() {
            let (start, is_next) = (rest, rest.words(&NEXT_VALUE_FOR));
            if !is_next && !rest.words(&["PREVIOUS", "VALUE", "FOR"]) {
                rest.next();
                continue;
            }
            let (name, span) = (rest.sequence()?, start.span_to(rest));
            let label = String::from_utf8_lossy(&statement.text[span.clone()]).replace('`', "``");
            self.add(
                Edit::id(span.clone(), 0),
                if is_next { Place::Next(name) } else { Place::Previous(name) },
            );
            // A column keeps the label that it would have had.
            if label.is_ascii()
                && columns.binary_search_by_key(&(span.start, span.end), |it| (it.start, it.end)).is_ok()
            {
                self.edits.push(Edit::text(span.end..span.end, format!(" AS `{label}`"), ""));
            }
        }
        if self.places.iter().any(|place| matches!(place, Place::Next(_))) && may_repeat(statement, false)? {
            return refuse(
                "`next value for` would give one ID to every row that this statement finds; select the ID first",
            );
        }
        Ok(())
    }

    /// Gives each edit a place of its own, among the client's parameters.
    pub(super) fn put_in_order(&mut self, statement: Cursor, mut keys: Vec<(usize, Place)>) -> Result<()> {
        self.edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        if self.edits.windows(2).any(|pair| pair[0].span.end > pair[1].span.start) {
            return refuse("the same place would be filled twice");
        }
        keys.sort_by_key(|(at, _)| *at);
        let marks = statement.tokens.iter().filter(|token| token.kind == Kind::Symbol(b'?'));
        let (mut marks, own) =
            (marks.map(|mark| mark.span().start).peekable(), std::mem::take(&mut self.places));
        let parameter = |at| {
            keys.binary_search_by_key(&at, |(at, _)| *at).map_or(Place::Parameter, |key| keys[key].1.clone())
        };
        for edit in &mut self.edits {
            self.places
                .extend(std::iter::from_fn(|| marks.next_if(|at| *at < edit.span.start)).map(parameter));
            if let Some(place) = &mut edit.id {
                self.places.push(own[*place].clone());
                *place = self.places.len() - 1;
            }
        }
        self.places.extend(marks.map(parameter));
        Ok(())
    }
}
