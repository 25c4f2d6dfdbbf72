//! A key column, and finding it in statements.

use seqmark_core::{Code, Name, Result};

use super::cursor::Cursor;

/// A key column to fill, and the sequence to fill it from.
#[derive(Clone, Debug)]
pub struct AutoIncrement {
    database: Option<String>,
    /// The connection is to another database, so only a name with this one's is its table.
    is_elsewhere: bool,
    pub(super) table: String,
    pub(super) column: String,
    pub(super) sequence: Name,
    /// The column's place in its table, once the script's CREATE TABLE has shown it.
    pub(super) place: Option<usize>,
    /// What quotes a name in the dialect at hand.
    pub(super) quote: char,
}

pub(super) fn is_same(name: &[u8], wanted: &str) -> bool {
    if name.is_ascii() && wanted.is_ascii() {
        return name.eq_ignore_ascii_case(wanted.as_bytes());
    }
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
                    is_elsewhere: false,
                    quote: '`',
                })
            }
            _ => Err(Code::Invalid.error("give a table and its key column, such as orders.id")),
        }
    }

    /// The same sequence, for a column of a table in one database.
    pub fn at(&self, database: &str, table: &str, column: &str) -> AutoIncrement {
        AutoIncrement {
            database: Some(database.into()),
            table: table.into(),
            column: column.into(),
            ..self.clone()
        }
    }

    /// Its database, unless it is for the table of that name in any.
    pub fn database(&self) -> Option<&str> {
        self.database.as_deref()
    }

    /// Its table.
    pub fn table(&self) -> &str {
        &self.table
    }

    /// Its column.
    pub fn column(&self) -> &str {
        &self.column
    }

    /// Where its keys come from.
    pub fn sequence(&self) -> &Name {
        &self.sequence
    }

    /// Whether it is for this table.
    pub fn is_for(&self, database: &str, table: &str) -> bool {
        is_same(table.as_bytes(), &self.table)
            && (self.database.is_none() || self.is_only_in(database.as_bytes()))
    }

    pub(super) fn is_only_in(&self, database: &[u8]) -> bool {
        self.database.as_ref().is_some_and(|own| is_same(database, own))
    }

    /// Takes note of a connection's current database.
    pub(super) fn enter(&mut self, database: &[u8]) {
        self.is_elsewhere = self.database.is_some() && !self.is_only_in(database);
    }

    pub(super) fn quoted_column(&self) -> String {
        let quote = self.quote;
        format!("{quote}{}{quote}", self.column.replace(quote, &format!("{quote}{quote}")))
    }

    /// Passes a table's name, and says whether it is this one's.
    pub(super) fn is_table(&self, statement: &mut Cursor) -> bool {
        statement.symbol(b'.');
        match statement.path().as_deref() {
            Some([table]) => !self.is_elsewhere && is_same(table, &self.table),
            Some([database, table]) => {
                is_same(table, &self.table) && self.database.as_ref().is_none_or(|own| is_same(database, own))
            }
            _ => false,
        }
    }

    pub(super) fn is_column(&self, item: &mut Cursor) -> bool {
        item.path().is_some_and(|path| path.last().is_some_and(|column| is_same(column, &self.column)))
    }

    /// What follows the table's name, if this creates or alters the table.
    pub(super) fn definition<'a>(&self, mut statement: Cursor<'a>) -> Option<Cursor<'a>> {
        statement.any(&["CREATE", "ALTER"]).then_some(())?;
        while statement.any(&["OR", "REPLACE", "TEMPORARY", "TEMP", "UNLOGGED", "ONLINE", "IGNORE"]) {}
        statement.words(&["TABLE"]).then_some(())?;
        while statement.any(&["IF", "NOT", "EXISTS", "ONLY"]) {}
        self.is_table(&mut statement).then_some(statement)
    }

    /// Keeps track of the column's place, for INSERTs that name no columns.
    pub(super) fn learn(&mut self, statement: Cursor) {
        let is_create = { statement }.words(&["CREATE"]);
        let Some(mut statement) = self.definition(statement) else { return };
        let others =
            ["CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FOREIGN", "CHECK", "FULLTEXT", "SPATIAL"];
        let moves_columns =
            |mut item: Cursor| item.any(&["ADD", "DROP", "CHANGE", "MODIFY", "RENAME"]) && !item.any(&others);
        if !is_create && !statement.items().any(moves_columns) {
            return;
        }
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

    /// As `table.column`.
    pub fn key(&self) -> String {
        format!("{}.{}", self.table, self.column)
    }
}
