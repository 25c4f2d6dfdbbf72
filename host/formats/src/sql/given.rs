//! The keys that a script gives rows itself, which an ID that is filled in must not repeat.

use seqmark_core::Name;

use super::AutoIncrement;
use super::cursor::Cursor;
use super::key::is_same;
use super::reuse::NEXT_VALUE_FOR;

/// Deeper than this, a value is not worth unwrapping.
const PARENTHESES_MAX: usize = 8;

pub(super) enum Given {
    Number(i64),
    /// By `next value for`.
    Drawn(Box<Name>),
    /// By the `?` at this place. With `true`, a NULL there asks for a new key.
    Parameter(usize, bool),
    /// By an expression, whose value only the database will know.
    Computed,
    /// From other rows, or from a file.
    Copied,
}

impl Given {
    /// What a value makes of a key, unless it leaves that to the database.
    pub fn of(mut value: Cursor) -> Option<Given> {
        for _ in 0..PARENTHESES_MAX {
            let mut rest = value;
            let Some((_, inside)) = rest.parentheses().filter(|_| rest.is_empty()) else { break };
            value = inside;
        }
        let at = value.span().start;
        let given = if value.any(&["NULL", "DEFAULT"]) {
            None
        } else if value.words(&NEXT_VALUE_FOR) {
            Some(value.sequence().map_or(Given::Computed, |name| Given::Drawn(name.into())))
        } else if value.symbol(b'?') {
            Some(Given::Parameter(at, false))
        } else {
            value.symbol(b'+');
            Some(value.number().map_or(Given::Computed, Given::Number))
        };
        if value.is_empty() { given } else { Some(Given::Computed) }
    }
}

impl AutoIncrement {
    /// The keys that a statement gives in other ways than as an INSERT's new rows.
    pub(super) fn written_otherwise(&self, statement: Cursor) -> Vec<Given> {
        let starts_with = |words: &[&str]| { statement }.any(words);
        let update = Some(statement)
            .filter(|_| starts_with(&["UPDATE", "WITH", "SET"]))
            .and_then(|it| it.after(&["UPDATE"]));
        // What the statement calls the table.
        let mut names = vec![self.table.as_bytes().to_vec()];
        for (mut place, _) in update.into_iter().flat_map(|update| update.before(&["SET"]).places()) {
            if self.is_table(&mut place) {
                place.words(&["AS"]);
                names.push(place.text().unwrap_or_default());
            }
        }
        let assignments = if self.insert(statement).is_some() {
            statement.after(&["DUPLICATE", "KEY", "UPDATE"]).map(|list| list.before(&["RETURNING"]))
        } else if names.len() > 1 {
            update
                .and_then(|it| it.after(&["SET"]))
                .map(|list| list.before(&["WHERE", "ORDER", "LIMIT", "RETURNING"]))
        } else {
            let loads = starts_with(&["LOAD"]) || starts_with(&["CREATE"]) && statement.contains("SELECT");
            let table = statement.after(&["TABLE"]).filter(|_| loads);
            let is_loaded = table.is_some_and(|mut table| {
                table.words(&["IF", "NOT", "EXISTS"]);
                self.is_table(&mut table)
            });
            return is_loaded.then_some(Given::Copied).into_iter().collect();
        };
        // With no other table in sight, any name before a column is this one's, or that of its new row.
        let is_alone = update.is_none() && !statement.contains("SELECT");
        let is_own = |mut column: Cursor| match column.path().as_deref() {
            Some([.., table, _]) => {
                is_alone || names.iter().any(|name| is_same(table, &String::from_utf8_lossy(name)))
            }
            _ => true,
        };
        let own = assignments.into_iter().flat_map(Cursor::items).filter(|item| is_own(*item));
        let changes_key = |value: &Cursor| !self.key_in(*value).is_some_and(is_own);
        own.flat_map(|item| self.assigned(item)).filter(changes_key).filter_map(Given::of).collect()
    }

    /// The column, if a value is no more than a key that a row has, or that its INSERT gave it.
    fn key_in<'a>(&self, mut value: Cursor<'a>) -> Option<Cursor<'a>> {
        if value.any(&["VALUES", "VALUE", "LAST_INSERT_ID"]) {
            value = value.parentheses().filter(|_| value.is_empty())?.1;
        }
        let column = value;
        (self.is_column(&mut value) && value.is_empty()).then_some(column)
    }
}
