//! A key column, and finding it in statements.

use seqmark_core::{Code, Name, Result};

use super::cursor::Cursor;

/// A key column to fill, and the sequence to fill it from.
#[derive(Clone, Debug)]
pub struct AutoIncrement {
    database: Option<String>,
    table: String,
    pub(super) column: String,
    pub(super) sequence: Name,
    /// The column's place in its table, once the script's CREATE TABLE has shown it.
    pub(super) place: Option<usize>,
}

fn is_same(name: &[u8], wanted: &str) -> bool {
    Name::fold(&String::from_utf8_lossy(name)) == Name::fold(wanted)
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
    pub(super) fn is_table(&self, statement: &mut Cursor) -> bool {
        match statement.path().as_deref() {
            Some([table]) => is_same(table, &self.table),
            Some([database, table]) => {
                is_same(table, &self.table) && self.database.as_ref().is_none_or(|own| is_same(database, own))
            }
            _ => false,
        }
    }

    pub(super) fn is_column(&self, item: &mut Cursor) -> bool {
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

    /// What each `column = value` of a list gives this key.
    pub(super) fn assigned<'a>(&self, list: Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> {
        list.items().filter_map(|mut item| {
            (self.is_column(&mut item) && (item.symbol(b'=') || item.symbol(b':') && item.symbol(b'=')))
                .then_some(item)
        })
    }

    pub(super) fn key(&self) -> String {
        format!("{}.{}", self.table, self.column)
    }
}
