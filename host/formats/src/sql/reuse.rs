//! A number in the text is one ID however often the database uses it. This finds where it would.

use seqmark_core::{Code, Result};

use super::cursor::Cursor;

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

/// Of a statement with `next value for` in it: refuses one that would use an ID over and over, and
/// says whether it might. What is not known to run once is refused.
pub(super) fn may_repeat(statement: Cursor, is_in_body: bool) -> Result<bool> {
    let refuse = |cause| Err(Code::Invalid.error(format!("`next value for` {cause}")));
    let every_row = "would give the same ID to every row; list the rows in VALUES, or use `seqmark stamp`";
    let starts_with = |words: &[&str]| { statement }.any(words);
    let reads_rows =
        statement.places().any(|(mut place, _)| place.words(&["FROM"]) && !place.words(&["DUAL"]));
    if is_in_body || starts_with(&["CREATE", "ALTER"]) {
        return refuse("in a definition or a block would be the same ID each time that it is used");
    }
    if starts_with(&["INSERT", "REPLACE"]) {
        let source = statement.places().find_map(|(mut place, depth)| {
            let lists_rows = depth == 0 && place.any(&["VALUES", "VALUE", "SET"]);
            (lists_rows || place.any(&["SELECT"])).then_some(lists_rows)
        });
        if source != Some(true) && reads_rows {
            return refuse(every_row);
        }
        let on_duplicate = statement.after(&["DUPLICATE"]).into_iter().flat_map(Cursor::places);
        return Ok({ on_duplicate }.any(|(mut place, _)| place.words(&NEXT_VALUE_FOR)));
    }
    if starts_with(&["UPDATE"]) {
        let is_narrowed = statement.after(&["WHERE"]).or(statement.after(&["LIMIT"])).is_some();
        return if is_narrowed { Ok(true) } else { refuse(every_row) };
    }
    if starts_with(&["SELECT", "SET", "CALL", "DO", "VALUES"]) {
        return Ok(reads_rows);
    }
    refuse(
        "can be filled only in INSERT, REPLACE, UPDATE, SELECT, SET and CALL; elsewhere one ID could go to many rows",
    )
}
