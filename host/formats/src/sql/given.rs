//! The keys that a script gives rows itself, which an ID that is filled in must not repeat.

use seqmark_core::Name;

use super::AutoIncrement;
use super::cursor::Cursor;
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
        let names_table = |part: Cursor| part.places().any(|(mut place, _)| self.is_table(&mut place));
        let assignments = if self.insert(statement).is_some() {
            statement.after(&["DUPLICATE", "KEY", "UPDATE"]).map(|list| list.before(&["RETURNING"]))
        } else if starts_with(&["UPDATE"]) && names_table(statement.before(&["SET"])) {
            statement.after(&["SET"]).map(|list| list.before(&["WHERE", "ORDER", "LIMIT", "RETURNING"]))
        } else {
            let loads = starts_with(&["LOAD"]) || starts_with(&["CREATE"]) && statement.contains("SELECT");
            let table = statement.after(&["TABLE"]).filter(|_| loads);
            let is_loaded = table.is_some_and(|mut table| {
                table.words(&["IF", "NOT", "EXISTS"]);
                self.is_table(&mut table)
            });
            return is_loaded.then_some(Given::Copied).into_iter().collect();
        };
        let values = assignments.into_iter().flat_map(|list| self.assigned(list));
        values.filter(|value| !self.keeps_key(*value)).filter_map(Given::of).collect()
    }

    /// Whether a value is the key that the row has, or that its INSERT gave it.
    fn keeps_key(&self, mut value: Cursor) -> bool {
        if value.any(&["VALUES", "VALUE", "LAST_INSERT_ID"]) {
            let Some((_, inside)) = value.parentheses().filter(|_| value.is_empty()) else { return false };
            value = inside;
        }
        // With a table's name before it, it could be another table's column.
        value.tokens.len() == 1 && self.is_column(&mut value)
    }
}
