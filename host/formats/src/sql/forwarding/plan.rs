//! The places in one statement that get a value, and writing them in.

use super::{Insert, Objects, refuse};
use crate::sql::Dialect;
use crate::sql::cursor::Cursor;
use crate::sql::insert::Edit;
use crate::sql::lexer::Kind;
use crate::sql::reuse::{NEXT_VALUE_FOR, check_used_once};
use seqmark_core::{Name, Result};

/// A place in a statement that gets a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    /// The key of a new row.
    Key,
    /// `NEXT VALUE FOR`.
    Next(Name),
    /// `PREVIOUS VALUE FOR`.
    Previous(Name),
    /// The connection that a `KILL` names.
    Connection(i64),
    /// `ROW_COUNT()`, which statements of ours may have changed. With NULL, it is left to the database.
    RowCount,
    /// One of the client's `?`.
    Parameter,
    /// One that is a value of one of the server's keys. With `true`, a NULL there asks for a new one.
    KeyParameter(usize, bool),
}

impl Place {
    /// Whether the client gives its value.
    pub fn is_parameter(&self) -> bool {
        matches!(self, Place::Parameter | Place::KeyParameter(..))
    }
}

/// What to do about one statement.
#[derive(Default)]
pub struct Plan {
    /// Where it ends, with its semicolon.
    pub end: usize,
    /// In the order of the text.
    pub places: Vec<Place>,
    /// The values that it gives some of the server's keys itself.
    pub given: Vec<(usize, i64)>,
    /// The keys to which it may give values that only their tables will show.
    pub unseen: Vec<usize>,
    /// The keys whose AUTO_INCREMENT it sets, each with the value before the next.
    pub floors: Vec<(usize, i64)>,
    /// The keys whose tables it renames, each with the new database and name.
    pub renamed: Vec<(usize, String, String)>,
    /// Set if the statement is an INSERT that may need keys.
    pub inserted: Option<Insert>,
    /// Each with an ID has the index of its place.
    pub(super) edits: Vec<Edit>,
}

/// What came of reading a statement.
pub enum Planning {
    /// It is understood.
    Planned(Plan),
    /// It must be read again, with the columns of this table.
    NeedsColumns(Vec<u8>),
    /// It must be read again, once it is known whether its table has just been made.
    NeedsObjects,
}

impl Plan {
    /// The text, with what `value` gives for the index of each place that is not the client's.
    pub fn write(&self, text: &[u8], output: &mut Vec<u8>, mut value: impl FnMut(usize) -> String) {
        let mut copied = 0;
        for Edit { span, before, id, after, .. } in &self.edits {
            let value = id.map(&mut value).unwrap_or_default();
            [&text[copied..span.start], before.as_bytes(), value.as_bytes(), after.as_bytes()]
                .iter()
                .for_each(|piece| output.extend_from_slice(piece));
            copied = span.end;
        }
        output.extend_from_slice(&text[copied..]);
    }

    /// Whether the statement can pass as if it had not been read.
    pub fn is_idle(&self) -> bool {
        self.places.iter().all(|place| *place == Place::Parameter)
            && self.inserted.is_none()
            && [self.given.len(), self.unseen.len(), self.floors.len(), self.renamed.len()] == [0; 4]
    }

    fn add(&mut self, edit: Edit, place: Place) {
        self.edits.push(Edit { id: Some(self.places.len()), ..edit });
        self.places.push(place);
    }

    /// Finds all places but those of keys. A sequence that the database has is left to it.
    pub(super) fn find_values(
        &mut self,
        statement: Cursor,
        objects: &Objects,
        database: &[u8],
    ) -> Result<()> {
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
        let counts_rows = { statement }.any(&["SELECT", "INSERT", "REPLACE", "UPDATE", "SET", "DO"]);
        let is_native = |name: &Name| match objects.native(name, database) {
            Some(native) => native.refusal.as_ref().map_or(Ok(true), refuse),
            None => Ok(false),
        };
        // A name is passed whole, since it can hold the keywords.
        while !rest.is_empty() {
            let (start, is_next) = (rest, rest.words(&NEXT_VALUE_FOR));
            let (place, before, after) = if is_next || rest.words(&["PREVIOUS", "VALUE", "FOR"]) {
                let name = rest.sequence()?;
                if is_native(&name)? {
                    continue;
                }
                (if is_next { Place::Next(name) } else { Place::Previous(name) }, "", "")
            } else if counts_rows && rest.words(&["ROW_COUNT"]) && rest.symbol(b'(') && rest.symbol(b')') {
                (Place::RowCount, "IFNULL(", ", ROW_COUNT())")
            } else {
                rest = start;
                if rest.words(&["NEXTVAL"]) && rest.symbol(b'(') {
                    rest.name().map_or(Ok(false), |name| is_native(&name))?;
                } else {
                    rest.next();
                }
                continue;
            };
            let span = start.span_to(rest);
            let label = String::from_utf8_lossy(&statement.text[span.clone()]).replace('`', "``");
            self.add(Edit { before: before.into(), after, ..Edit::id(span.clone(), 0) }, place);
            // A column keeps the label that it would have had.
            if label.is_ascii()
                && columns.binary_search_by_key(&(span.start, span.end), |it| (it.start, it.end)).is_ok()
            {
                self.edits.push(Edit::text(span.end..span.end, format!(" AS `{label}`"), ""));
            }
        }
        if self.places.iter().any(|place| matches!(place, Place::Next(_))) {
            check_used_once(statement, false, Dialect::Mysql)?;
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
