//! A number in the text is one ID however often the database uses it. This finds where it would.

use seqmark_core::{Code, Result};

use super::Dialect;
use super::cursor::Cursor;
use super::lexer::Kind;
use super::row_functions::may_give_rows;

pub(super) const NEXT_VALUE_FOR: [&str; 3] = ["NEXT", "VALUE", "FOR"];

/// Whether a statement opens a routine or a block, so that what follows may run any number of times.
pub(super) fn opens_body(statement: Cursor) -> bool {
    let mut labelled = statement;
    let routines = ["PROCEDURE", "FUNCTION", "TRIGGER", "EVENT", "PACKAGE"];
    let head = || statement.before(&["TABLE", "INDEX", "VIEW", "SEQUENCE"]);
    let defines_routine = || head().places().any(|(mut place, depth)| depth == 0 && place.any(&routines));
    ({ statement }.any(&["CREATE", "ALTER"]) && defines_routine())
        || ({ statement }.any(&["BEGIN"]) && statement.tokens.len() > 2)
        || { statement }.any(&["DECLARE", "IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"])
        || (labelled.text().is_some() && labelled.symbol(b':'))
}

/// Whether it defines a routine whose body goes on past the semicolon, as a trigger's does in SQLite.
pub(super) fn leaves_body_open(statement: Cursor) -> bool {
    { statement }.words(&["CREATE"])
        && opens_body(statement)
        && statement.contains("BEGIN")
        && statement.tokens.last().is_some_and(|last| !statement.is_word(last, "END"))
}

/// What is known of a statement, or of one pair of parentheses in it.
#[derive(Default)]
struct Level {
    has_id: bool,
    is_query: bool,
    /// It gives a row for each of a table's.
    reads_rows: bool,
    has_union: bool,
    has_limit_of_1: bool,
    /// A function that is called here, and may give several rows.
    function: Option<String>,
}

impl Level {
    fn is_one_row(&self) -> bool {
        !self.has_union && (self.has_limit_of_1 || !self.reads_rows && self.function.is_none())
    }

    fn check(&self) -> Result<()> {
        match &self.function {
            _ if !self.has_id || self.is_one_row() => Ok(()),
            Some(function) => refuse(&format!(
                "would give the same ID to every row of {function}(); list the rows in VALUES, or if it gives one value, write (SELECT {function}(...))"
            )),
            None if self.reads_rows => refuse(
                "would give the same ID to every row; list the rows in VALUES, end the SELECT with LIMIT 1, or use `seqmark copy`",
            ),
            None => Ok(()),
        }
    }

    fn read(&mut self, mut place: Cursor, follows_distinct: bool, dialect: Dialect) {
        if place.words(&NEXT_VALUE_FOR) {
            self.has_id = true;
        } else if place.words(&["SELECT"]) {
            self.is_query = true;
        } else if place.any(&["UNION", "INTERSECT", "EXCEPT"]) {
            self.has_union = true;
        } else if place.words(&["LIMIT", "1"]) {
            self.has_limit_of_1 =
                place.next().is_none_or(|next| matches!(next.kind, Kind::Word | Kind::Symbol(b')')));
        } else if place.words(&["TABLE"]) {
            (self.is_query, self.reads_rows) = (true, true);
        } else if self.is_query && !follows_distinct && place.words(&["FROM"]) {
            self.reads_rows |= dialect != Dialect::Mysql || !is_only_dual(place);
        } else if let Some(name) = place.text().filter(|_| place.symbol(b'(')) {
            let name = String::from_utf8_lossy(&name);
            self.function =
                self.function.take().or_else(|| may_give_rows(&name, dialect).then(|| name.into()));
        }
    }
}

fn refuse<T>(cause: &str) -> Result<T> {
    Err(Code::Invalid.error(format!("`next value for` {cause}")))
}

/// Whether what follows a `FROM` is MySQL's table of one row, and no other.
pub(super) fn is_only_dual(mut tables: Cursor) -> bool {
    tables.words(&["DUAL"])
        && (tables.is_empty()
            || tables.symbol(b')')
            || tables.any(&["WHERE", "LIMIT", "ON", "UNION", "RETURNING"]))
}

/// Checks each subquery, and gives what is known of the whole.
fn outermost(statement: Cursor, dialect: Dialect) -> Result<Level> {
    let (mut level, mut outer, mut follows_distinct) = (Level::default(), Vec::new(), false);
    for (place, _) in statement.places() {
        if { place }.symbol(b'(') {
            outer.push(std::mem::take(&mut level));
        } else if { place }.symbol(b')')
            && let Some(around) = outer.pop()
        {
            let inner = std::mem::replace(&mut level, around);
            level.has_id |= inner.has_id;
            if inner.is_query {
                inner.check()?;
            } else {
                level.function = level.function.or(inner.function);
            }
        } else {
            level.read(place, follows_distinct, dialect);
        }
        follows_distinct = { place }.words(&["DISTINCT"]);
    }
    if outer.is_empty() { Ok(level) } else { refuse("is in a statement that leaves a parenthesis open") }
}

fn check_insert(statement: Cursor, dialect: Dialect) -> Result<()> {
    let begins_rows = |(mut place, depth): (Cursor, usize)| {
        let is_inside = place.symbol(b'(');
        depth == 0
            && (place.any(&["SELECT", "WITH", "TABLE"])
                || !is_inside && place.any(&["VALUES", "VALUE", "SET"]))
    };
    // A table can be called `value`.
    let rows =
        statement.places().skip(2).find(|place| begins_rows(*place)).map_or(statement, |(rows, _)| rows);
    let mut level = outermost(rows, dialect)?;
    let lists_several = { rows }.any(&["VALUES", "VALUE"])
        && rows.before(&["ON", "AS", "RETURNING"]).items().nth(1).is_some();
    if lists_several {
        // PostgreSQL itself refuses a function that gives rows there.
        level.function = None;
    }
    level.check()?;
    let is_in_parentheses = { rows }.symbol(b'(');
    let later = ["DUPLICATE", "CONFLICT", "RETURNING"].iter().filter_map(|word| rows.after(&[word]));
    let has_later_id = later.flat_map(Cursor::places).any(|(mut place, _)| place.words(&NEXT_VALUE_FOR));
    if has_later_id && (lists_several || is_in_parentheses || !level.is_one_row()) {
        return refuse("after the rows would give the same ID to each of them; write an INSERT for each row");
    }
    Ok(())
}

fn check_update(statement: Cursor, dialect: Dialect) -> Result<()> {
    let has_limit = outermost(statement, dialect)?.has_limit_of_1;
    let is_at = |column: &str| {
        statement.after(&["WHERE"]).map(|condition| condition.before(&["RETURNING"])).is_some_and(
            |mut condition| {
                condition.words(&[column])
                    && condition.symbol(b'=')
                    && (condition.parentheses().is_some() || condition.text().is_some())
                    && condition.is_empty()
            },
        )
    };
    let (is_one_row, form) = match dialect {
        Dialect::Mysql => (has_limit, "end it with LIMIT 1"),
        Dialect::Sqlite => (has_limit || is_at("rowid"), "write WHERE rowid = (SELECT rowid FROM ...)"),
        // Each partition has addresses of its own.
        Dialect::Postgres => (
            { statement }.words(&["UPDATE", "ONLY"]) && is_at("ctid"),
            "write UPDATE ONLY ... WHERE ctid = (SELECT ctid FROM ...)",
        ),
    };
    if is_one_row {
        return Ok(());
    }
    refuse(&format!("would give the same ID to every row that this UPDATE finds; for one row, {form}"))
}

/// Refuses a statement with `next value for` in it, unless each of those IDs provably goes to one row.
pub(super) fn check_used_once(mut statement: Cursor, is_in_body: bool, dialect: Dialect) -> Result<()> {
    if { statement }.words(&["SET", "STATEMENT"]) {
        statement = statement.after(&["FOR"]).unwrap_or(statement);
    }
    let starts_with = |words: &[&str]| { statement }.any(words);
    if is_in_body || starts_with(&["CREATE", "ALTER"]) {
        refuse("in a definition or a block would be the same ID each time that it is used")
    } else if starts_with(&["INSERT", "REPLACE"]) {
        check_insert(statement, dialect)
    } else if starts_with(&["UPDATE"]) {
        check_update(statement, dialect)
    } else if starts_with(&["SELECT"]) {
        outermost(statement, dialect)?.check()
    } else if starts_with(&["SET", "CALL", "DO", "VALUES"]) {
        outermost(statement, dialect).map(drop)
    } else {
        refuse(
            "can be filled only in INSERT, REPLACE, UPDATE, SELECT, SET and CALL; elsewhere one ID could go to many rows",
        )
    }
}
