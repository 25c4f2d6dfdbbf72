//! Finding where an INSERT leaves its key out.

use std::ops::Range;

use seqmark_core::{Code, Name, Result};

use super::cursor::Cursor;

/// A key column to fill, and the sequence to fill it from.
#[derive(Clone, Debug)]
pub struct AutoIncrement {
    database: Option<String>,
    table: String,
    column: String,
    pub(super) sequence: Name,
    /// The column's place in its table, once the script's CREATE TABLE has shown it.
    place: Option<usize>,
}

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

fn is_same(name: &[u8], wanted: &str) -> bool {
    Name::fold(&String::from_utf8_lossy(name)) == Name::fold(wanted)
}

/// The span of a value that leaves the key to the database.
fn left_open(value: Cursor) -> Option<Range<usize>> {
    let mut rest = value;
    let is_open = rest.any(&["NULL", "DEFAULT"]);
    let span = value.span_to(rest);
    (is_open && (rest.is_empty() || rest.any(&["ON", "AS", "RETURNING"]))).then_some(span)
}

/// What an INSERT does about its key.
pub(super) struct Findings<'a> {
    pub edits: &'a mut Vec<Edit>,
    /// The IDs that it gives itself.
    pub given: &'a mut Vec<i64>,
    /// The sequence's place in the script's list.
    pub sequence: usize,
}

impl Findings<'_> {
    fn key_is(&mut self, mut value: Cursor) {
        self.edits.extend(left_open(value).map(|span| Edit::id(span, self.sequence)));
        while value.symbol(b'(') || value.symbol(b'+') {}
        self.given.extend(value.number());
    }
}

fn comma_before(items: Cursor) -> &'static str {
    if items.is_empty() { "" } else { ", " }
}

impl AutoIncrement {
    /// Reads `[DATABASE.]TABLE.COLUMN[=SEQUENCE]`. The sequence is named after the table by default.
    pub fn parse(text: &str) -> Result<AutoIncrement> {
        let (path, sequence) = text.split_once('=').map_or((text, None), |(path, name)| (path, Some(name)));
        let parts: Vec<_> = path.split('.').map(|part| part.trim().trim_matches('`').to_owned()).collect();
        match &parts[..] {
            [database @ .., table, column] if database.len() < 2 && !parts.contains(&String::new()) => {
                Ok(AutoIncrement {
                    database: database.first().cloned(),
                    table: table.clone(),
                    column: column.clone(),
                    sequence: Name::parse(sequence.unwrap_or(table))?,
                    place: None,
                })
            }
            _ => Err(Code::Invalid.error("give a table and its key column, such as orders.id")),
        }
    }

    /// Passes a table's name, and says whether it is this one's.
    fn is_table(&self, statement: &mut Cursor) -> bool {
        match statement.path().as_deref() {
            Some([table]) => is_same(table, &self.table),
            Some([database, table]) => {
                is_same(table, &self.table) && self.database.as_ref().is_none_or(|own| is_same(database, own))
            }
            _ => false,
        }
    }

    fn is_column(&self, item: &mut Cursor) -> bool {
        item.path().is_some_and(|path| path.last().is_some_and(|column| is_same(column, &self.column)))
    }

    /// Keeps track of the column's place, for INSERTs that name no columns.
    pub(super) fn learn(&mut self, mut statement: Cursor) {
        let is_create = statement.words(&["CREATE"]);
        if !is_create && !statement.words(&["ALTER"]) {
            return;
        }
        while statement.any(&["OR", "REPLACE", "TEMPORARY", "ONLINE", "IGNORE"]) {}
        let is_table = statement.words(&["TABLE"]);
        while statement.any(&["IF", "NOT", "EXISTS"]) {}
        if !is_table || !self.is_table(&mut statement) || statement.any(&["DISABLE", "ENABLE"]) {
            return;
        }
        let others =
            ["CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FOREIGN", "CHECK", "FULLTEXT", "SPATIAL"];
        let columns =
            statement.parentheses().filter(|_| is_create).into_iter().flat_map(|(_, list)| list.items());
        self.place =
            columns.filter(|item| !{ *item }.any(&others)).position(|mut item| self.is_column(&mut item));
    }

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
            // Those after ON DUPLICATE KEY UPDATE are not the new row's.
            let mut is_over = false;
            let mut assignments = statement
                .items()
                .take_while(|item| !std::mem::replace(&mut is_over, item.contains("DUPLICATE")));
            let at = statement.span().start;
            match assignments
                .find_map(|mut item| (self.is_column(&mut item) && item.symbol(b'=')).then_some(item))
            {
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
            let is_null = |place| {
                let selected =
                    statement.places().filter_map(|(mut list, _)| list.words(&["SELECT"]).then_some(list));
                { selected }
                    .next()
                    .and_then(|list| list.items().nth(place))
                    .is_some_and(|mut item| item.any(&["NULL"]))
            };
            return match place.filter(|place| !is_null(*place)) {
                Some(_) => Ok(()),
                None => Err(Code::Invalid
                    .error(format!("this INSERT has no VALUES, so its rows cannot each be given a {key}"))),
            };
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
                return Ok(());
            }
        }
    }

    pub(super) fn key(&self) -> String {
        format!("{}.{}", self.table, self.column)
    }
}
