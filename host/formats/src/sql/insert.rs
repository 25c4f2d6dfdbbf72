//! Finding where an INSERT leaves its key out.

use std::ops::Range;

use seqmark_core::{Code, Result};

use super::AutoIncrement;
use super::cursor::Cursor;
use super::given::Given;

/// Text that takes the place of a span. An ID may follow it, and then more text.
pub(super) struct Edit {
    pub span: Range<usize>,
    pub before: String,
    /// The sequence's place in the script's list.
    pub id: Option<usize>,
    pub after: &'static str,
}

impl Edit {
    pub fn id(span: Range<usize>, sequence: usize) -> Edit {
        Edit { span, before: String::new(), id: Some(sequence), after: "" }
    }
}

/// What an INSERT does about its key.
pub(super) struct Findings<'a> {
    pub edits: &'a mut Vec<Edit>,
    /// The keys that it gives itself.
    pub given: &'a mut Vec<Given>,
    /// The sequence's place in the script's list.
    pub sequence: usize,
}

impl Findings<'_> {
    fn key_is(&mut self, value: Cursor) {
        match Given::of(value) {
            Some(given) => self.given.push(given),
            None => self.edits.push(Edit::id(value.span(), self.sequence)),
        }
    }
}

fn comma_before(items: Cursor) -> &'static str {
    if items.is_empty() { "" } else { ", " }
}

impl AutoIncrement {
    /// What follows the table's name, if this is an INSERT into the table.
    pub(super) fn insert<'a>(&self, mut statement: Cursor<'a>) -> Option<Cursor<'a>> {
        statement.any(&["INSERT", "REPLACE"]).then_some(())?;
        while statement.any(&["LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO"]) {}
        self.is_table(&mut statement).then_some(statement)
    }

    /// Finds the edits that fill the key, in what [`insert`](Self::insert) has given.
    pub(super) fn fill(&self, mut statement: Cursor, mut found: Findings) -> Result<()> {
        let sequence = found.sequence;
        if statement.words(&["PARTITION"]) {
            statement.parentheses();
        }
        let (quoted, key) = (format!("`{}`", self.column.replace('`', "``")), self.key());
        if statement.words(&["SET"]) {
            let at = statement.span().start;
            match self.assigned(statement.before(&["ON", "AS", "RETURNING"])).next() {
                Some(value) => found.key_is(value),
                None if statement.is_empty() => {}
                None => found.edits.push(Edit {
                    before: format!("{quoted} = "),
                    after: ", ",
                    ..Edit::id(at..at, sequence)
                }),
            }
            return Ok(());
        }
        // Parentheses can also hold the SELECT.
        let columns = { statement }
            .parentheses()
            .filter(|(_, list)| !{ *list }.any(&["SELECT"]))
            .and_then(|_| statement.parentheses());
        let place = columns
            .map_or(self.place, |(_, list)| list.items().position(|mut item| self.is_column(&mut item)));
        if !statement.any(&["VALUES", "VALUE"]) {
            let selected =
                statement.places().find_map(|(mut list, _)| list.words(&["SELECT"]).then_some(list));
            let is_null = |place| {
                selected.and_then(|list| list.items().nth(place)).is_some_and(|mut item| item.any(&["NULL"]))
            };
            if place.is_none_or(is_null) {
                return Err(Code::Invalid
                    .error(format!("this INSERT has no VALUES, so its rows cannot each be given a {key}")));
            }
            found.given.push(Given::Computed);
            return Ok(());
        }
        match (columns, place) {
            (Some((at, list)), None) => found.edits.push(Edit { span: at..at, before: quoted, id: None, after: comma_before(list) }),
            (None, None) => return Err(Code::Invalid.error(format!("this INSERT names no columns, and no CREATE TABLE before it shows where {key} is; list the columns"))),
            _ => {}
        }
        loop {
            statement.words(&["ROW"]);
            let (at, row) = statement
                .parentheses()
                .ok_or_else(|| Code::Invalid.error("a row of VALUES is not in parentheses"))?;
            match place.map(|place| row.items().nth(place)) {
                None => found.edits.push(Edit { after: comma_before(row), ..Edit::id(at..at, sequence) }),
                Some(Some(value)) => found.key_is(value),
                Some(None) => {
                    return Err(Code::Invalid.error(format!("a row of VALUES ends before its {key}")));
                }
            }
            if !statement.symbol(b',') {
                break;
            }
        }
        // More rows can follow, from a query.
        found.given.extend(statement.any(&["UNION"]).then_some(Given::Computed));
        Ok(())
    }
}
