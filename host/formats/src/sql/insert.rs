//! Finding where an INSERT leaves its key out.

use std::ops::Range;

use seqmark_core::{Code, Result, refuse};

use super::AutoIncrement;
use super::cursor::Cursor;
use super::given::Given;
use super::lexer::Kind;

/// Text that takes the place of a span. An ID may follow it, and then more text.
pub(super) struct Edit {
    pub span: Range<usize>,
    pub before: String,
    /// The index of the sequence in a script's list, or of the place in a forwarded statement's plan.
    pub id: Option<usize>,
    pub after: &'static str,
}

impl Edit {
    pub fn id(span: Range<usize>, sequence: usize) -> Edit {
        Edit { span, before: String::new(), id: Some(sequence), after: "" }
    }

    pub fn text(span: Range<usize>, before: String, after: &'static str) -> Edit {
        Edit { span, before, id: None, after }
    }
}

/// What an INSERT does about its key.
pub(super) struct Findings<'a> {
    pub edits: &'a mut Vec<Edit>,
    /// The keys that it gives itself.
    pub given: &'a mut Vec<Given>,
    /// The index of the sequence in a script's list, or of the place in a forwarded statement's plan.
    pub sequence: usize,
    /// A key of 0 asks for a new one.
    pub fills_zero: bool,
}

impl Findings<'_> {
    fn key_is(&mut self, value: Cursor) {
        match Given::of(value) {
            Some(Given::Parameter(at, _)) => self.given.push(Given::Parameter(at, true)),
            Some(given) if !(self.fills_zero && matches!(given, Given::Number(0))) => self.given.push(given),
            _ => self.edits.push(Edit::id(value.span(), self.sequence)),
        }
    }
}

fn comma_before(items: Cursor) -> &'static str {
    if items.is_empty() { "" } else { ", " }
}

/// Passes what can come between a table's name and its columns.
fn past_table(mut rest: Cursor) -> Cursor {
    if rest.words(&["PARTITION"]) {
        rest.parentheses();
    } else if rest.words(&["AS"]) {
        rest.next();
    }
    rest
}

/// Passes an INSERT's list of columns, if it has one. Parentheses can also hold the SELECT.
fn column_list<'a>(rest: &mut Cursor<'a>) -> Option<(usize, Cursor<'a>)> {
    { *rest }.parentheses().filter(|(_, list)| !{ *list }.any(&["SELECT", "WITH"]))?;
    let (at, list) = rest.parentheses()?;
    // Before rows that have values, an empty list is as good as none.
    let mut rows = *rest;
    let has_values =
        !rows.any(&["VALUES", "VALUE"]) || rows.parentheses().is_none_or(|(_, row)| !row.is_empty());
    (!list.is_empty() || !has_values).then_some((at, list))
}

/// What follows the columns, in what [`AutoIncrement::insert`] has given.
pub(super) fn rows_of(rest: Cursor) -> Cursor {
    let mut rest = past_table(rest);
    column_list(&mut rest);
    rest
}

/// A name for a key that is put first, if some rows are followed by MySQL's `AS new (a, b)`.
fn alias_of_key(rows: Cursor) -> Option<Edit> {
    let mut alias = rows.before(&["ON"]).after(&["AS"])?;
    let (at, _) = alias.text().and_then(|_| alias.parentheses())?;
    Some(Edit::text(at..at, "seqmark_key".into(), ", "))
}

/// Whether what [`AutoIncrement::insert`] has given goes by the order of the table's columns.
pub(super) fn names_no_columns(rest: Cursor) -> bool {
    let mut rest = past_table(rest);
    !rest.words(&["SET"]) && column_list(&mut rest).is_none()
}

/// Whether an INSERT may leave some of its rows out, or update others in their place.
pub(super) fn may_skip_rows(statement: Cursor) -> bool {
    statement.before(&["VALUES", "VALUE", "SET"]).after(&["IGNORE"]).is_some()
        || statement.after(&["DUPLICATE", "KEY"]).is_some()
}

impl AutoIncrement {
    /// What follows the table's name, if this is an INSERT into the table.
    pub(super) fn insert<'a>(&self, mut statement: Cursor<'a>) -> Option<Cursor<'a>> {
        statement.any(&["INSERT", "REPLACE"]).then_some(())?;
        while statement.any(&["LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "IGNORE", "INTO"])
            || (statement.words(&["OR"]) && statement.next().is_some())
        {}
        self.is_table(&mut statement).then_some(statement)
    }

    /// Whether there is an INSERT into the table anywhere in a statement.
    pub(super) fn is_inserted_within(&self, statement: Cursor) -> bool {
        statement.places().any(|(place, _)| self.insert(place).is_some())
    }

    /// Finds the edits that fill the key, in what [`insert`](Self::insert) has given.
    pub(super) fn fill(&self, mut statement: Cursor, mut found: Findings) -> Result<()> {
        let (sequence, quoted, key) = (found.sequence, self.quoted_column(), self.key());
        statement = past_table(statement);
        let start = statement;
        if statement.words(&["DEFAULT", "VALUES"]) {
            let edit = Edit::id(start.span_to(statement), sequence);
            found.edits.push(Edit { before: format!("({quoted}) VALUES ("), after: ")", ..edit });
            return Ok(());
        }
        if statement.words(&["SET"]) {
            let at = statement.span().start;
            match self.assigned(statement.before(&["ON", "AS", "RETURNING"])).next() {
                Some(value) => found.key_is(value),
                None if statement.is_empty() => {}
                None => {
                    let key =
                        Edit { before: format!("{quoted} = "), after: ", ", ..Edit::id(at..at, sequence) };
                    found.edits.extend([key].into_iter().chain(alias_of_key(statement)));
                }
            }
            return Ok(());
        }
        let columns = column_list(&mut statement);
        let mut place = columns
            .map_or(self.place, |(_, list)| list.items().position(|mut item| self.is_column(&mut item)));
        statement.words(&["OVERRIDING", "SYSTEM", "VALUE"]);
        if !statement.any(&["VALUES", "VALUE"]) {
            let selected =
                statement.places().find_map(|(mut list, _)| list.words(&["SELECT"]).then_some(list));
            let item = selected.zip(place).and_then(|(mut list, place)| {
                while list.any(&[
                    "ALL",
                    "DISTINCT",
                    "DISTINCTROW",
                    "STRAIGHT_JOIN",
                    "SQL_NO_CACHE",
                    "HIGH_PRIORITY",
                ]) {}
                list.before(&["FROM", "WHERE", "UNION", "LIMIT", "ON", "RETURNING"]).items().nth(place)
            });
            let given = item.map_or(Some(Given::Copied), |item| match item.before(&["AS"]).tokens {
                [_, alias]
                    if !matches!(item.tokens[0].kind, Kind::Symbol(b'-' | b'+'))
                        && !matches!(alias.kind, Kind::Symbol(_)) =>
                {
                    Given::of(Cursor { tokens: &item.tokens[..1], ..item })
                }
                tokens => Given::of(Cursor { tokens, ..item }),
            });
            let is_null = item.is_some_and(|mut item| item.any(&["NULL"]));
            match given.filter(|_| place.is_some() && !is_null) {
                Some(Given::Computed) => {}
                Some(given) if !(found.fills_zero && matches!(given, Given::Number(0))) => {
                    found.given.push(given)
                }
                _ => {
                    refuse!(Invalid, "this INSERT has no VALUES, so its rows cannot each be given a {key}");
                }
            }
            found.given.push(Given::Copied);
            return Ok(());
        }
        let takes_defaults = { statement }.parentheses().is_some_and(|(_, row)| row.is_empty());
        match (columns, place) {
            (Some((at, list)), None) => found.edits.push(Edit::text(at..at, quoted, comma_before(list))),
            (None, _) if takes_defaults => {
                let at = start.span().start;
                found.edits.push(Edit::text(at..at, format!("({quoted}) "), ""));
                place = None;
            }
            (None, None) => refuse!(
                Invalid,
                "this INSERT names no columns, and no CREATE TABLE before it shows where {key} is; list the columns"
            ),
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
                    refuse!(Invalid, "a row of VALUES ends before its {key}");
                }
            }
            if !statement.symbol(b',') {
                break;
            }
        }
        // More rows can follow, from a query.
        found.given.extend(statement.any(&["UNION", "INTERSECT", "EXCEPT"]).then_some(Given::Copied));
        found.edits.extend(alias_of_key(statement).filter(|_| place.is_none()));
        Ok(())
    }
}
