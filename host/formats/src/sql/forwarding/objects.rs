//! What a database has that decides how its statements are filled.

use seqmark_core::Name;

use crate::sql::AutoIncrement;
use crate::sql::cursor::Cursor;
use crate::sql::given::Given;
use crate::sql::insert::Findings;
use crate::sql::key::is_same;
use crate::sql::lexer::{End, Kind, Lexer};

/// When an INSERT can be given its keys by the setting `insert_id`, and so pass as it is.
///
/// The first row that needs a key takes that value, whichever table it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Forcing {
    /// The column has no AUTO_INCREMENT, or a trigger could take the value first.
    Never,
    /// A trigger could take the value after a row that had a key of its own.
    IfEveryRowIsNew,
    /// Nothing else can take it.
    Always,
}

/// A table whose key is filled, or a view of one.
#[derive(Clone, Debug)]
pub struct Target {
    /// As statements name it.
    pub key: AutoIncrement,
    /// Which of the server's keys it is, or is a view of.
    pub base: usize,
    /// Each database that has it, with that of the table itself.
    pub databases: Vec<(String, String)>,
    /// Those in which its name is that of something with no such column.
    pub others: Vec<String>,
    /// The least that holds in any of those.
    pub forcing: Forcing,
    /// A row that is given no key gets one that its sequence gives too.
    pub is_shared: bool,
    /// Why nothing can be inserted into it.
    pub refusal: Option<String>,
}

/// One of MariaDB's own sequences.
#[derive(Clone, Debug)]
pub struct Native {
    /// Where it is.
    pub database: String,
    /// As MariaDB spells it.
    pub name: String,
    /// Why it cannot be drawn from.
    pub refusal: Option<String>,
}

/// All of that.
#[derive(Clone, Debug, Default)]
pub struct Objects {
    /// The tables come first, in the order of the server's keys.
    pub targets: Vec<Target>,
    /// The stored functions that may add a row to some table.
    pub inserting_functions: Vec<String>,
    /// The procedures that cannot be called, each with why.
    pub refused_procedures: Vec<(String, String)>,
    /// Its own sequences.
    pub natives: Vec<Native>,
}

impl Objects {
    pub(super) fn native(&self, name: &Name, database: &[u8]) -> Option<&Native> {
        let (database, name) = name
            .as_str()
            .split_once('.')
            .map_or((database, name.as_str()), |(own, name)| (own.as_bytes(), name));
        self.natives
            .iter()
            .find(|native| is_same(database, &native.database) && is_same(name.as_bytes(), &native.name))
    }
}

/// Whether a statement calls one of some functions.
pub(super) fn calls(statement: Cursor, functions: &[String]) -> bool {
    let is_one = |name: Vec<u8>| functions.iter().any(|function| is_same(&name, function));
    !functions.is_empty()
        && statement.places().any(|(mut place, _)| place.text().is_some_and(is_one) && place.symbol(b'('))
}

/// Shows `find` each statement of some text, with what is in its `/*!` comments, until that finds something.
pub(super) fn find_in<T>(lexer: &Lexer, text: &[u8], mut find: impl FnMut(Cursor) -> Option<T>) -> Option<T> {
    let (lexer, mut tokens, mut at) = (Lexer { opens_versioned: true, ..lexer.clone() }, Vec::new(), 0);
    loop {
        let end = lexer.statement(text, at, &mut tokens);
        match (find(Cursor { text, tokens: &tokens }), end) {
            (None, End::Delimited(next)) => at = next,
            (found, _) => return found,
        }
    }
}

impl AutoIncrement {
    /// Whether a statement has an INSERT in it that may leave this key to the database.
    pub(super) fn is_left_within(&self, statement: Cursor) -> bool {
        statement.places().filter_map(|(place, _)| self.insert(place)).any(|rest| {
            let (mut edits, mut given) = (Vec::new(), Vec::new());
            let found = self
                .fill(rest, Findings { edits: &mut edits, given: &mut given, sequence: 0, fills_zero: true });
            found.is_err()
                || !edits.is_empty()
                || given.iter().any(|given| matches!(given, Given::Parameter(..)))
        })
    }
}

/// The text of a routine, a trigger, an event or a view.
pub struct Body<'a> {
    /// Where a table is that it names alone.
    pub database: &'a str,
    /// As `information_schema` has it.
    pub text: &'a [u8],
}

impl Body<'_> {
    /// Looks at it as it is, and again with no quotes, since SQL can be prepared from a string.
    fn has(&self, is_it: impl Fn(Cursor) -> bool) -> bool {
        let bare: Vec<_> =
            self.text.iter().map(|byte| if b"'\"".contains(byte) { b' ' } else { *byte }).collect();
        let lexer = Lexer { is_server: true, ..Lexer::default() };
        [self.text, &bare]
            .iter()
            .any(|text| find_in(&lexer, text, |statement| is_it(statement).then_some(())).is_some())
    }

    /// Whether it may take a key from a table's AUTO_INCREMENT.
    pub fn takes_keys_of(&self, key: &AutoIncrement) -> bool {
        let mut key = key.clone();
        key.enter(self.database.as_bytes());
        self.has(|statement| key.is_left_within(statement))
    }

    /// Whether it may add a row to any table, by itself or through one of some functions. One that is hidden may.
    pub fn may_insert(&self, functions: &[String]) -> bool {
        // An UPDATE or a DELETE can have a trigger that does.
        let writes = |mut place: Cursor| {
            place.any(&["INSERT", "REPLACE", "UPDATE", "DELETE", "CALL"]) && !place.symbol(b'(')
        };
        self.text.is_empty()
            || self.has(|statement| {
                calls(statement, functions) || statement.places().any(|(place, _)| writes(place))
            })
    }

    /// Whether a view reads a table.
    pub fn reads(&self, key: &AutoIncrement) -> bool {
        let mut key = key.clone();
        key.enter(self.database.as_bytes());
        let tables = |statement: Cursor| {
            let tables = statement.after(&["FROM"]).map(|tables| tables.before(&["WHERE"]));
            tables
                .into_iter()
                .flat_map(Cursor::places)
                .any(|(mut place, _)| key.is_table(&mut place))
                .then_some(())
        };
        find_in(&Lexer::default(), self.text, tables).is_some()
    }

    /// What a view of one table calls that table's key, which is empty if it does not show it. `None` for a join.
    pub fn name_of(&self, key: &AutoIncrement) -> Option<String> {
        find_in(&Lexer::default(), self.text, |mut statement| {
            let tables = statement.after(&["FROM"])?.before(&["WHERE"]);
            let is_join =
                tables.contains("JOIN") || tables.tokens.iter().any(|token| token.kind == Kind::Symbol(b','));
            statement.words(&["SELECT"]);
            let name = statement.before(&["FROM"]).items().find_map(|mut item| {
                (key.is_column(&mut item) && item.words(&["AS"])).then(|| item.text()).flatten()
            });
            (!is_join).then(|| String::from_utf8_lossy(&name.unwrap_or_default()).into())
        })
    }
}
