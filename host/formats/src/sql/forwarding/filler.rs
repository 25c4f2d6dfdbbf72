//! Reading a connection's statements, under its settings.

use super::{Insert, Place, Plan, Planning, refuse};
use crate::sql::cursor::Cursor;
use crate::sql::given::Given;
use crate::sql::insert::{Findings, may_skip_rows, names_no_columns};
use crate::sql::key::is_same;
use crate::sql::lexer::{End, Kind, Lexer};
use crate::sql::reuse::{NEXT_VALUE_FOR, opens_body};
use crate::sql::{AutoIncrement, Dialect};
use memchr::memmem;
use seqmark_core::Result;

/// Reads one connection's statements.
#[derive(Clone)]
pub struct Filler {
    keys: Vec<AutoIncrement>,
    lexer: Lexer,
    fills_zero: bool,
    is_utf8: bool,
}

impl Filler {
    /// For a connection with the default settings.
    pub fn new(keys: &[AutoIncrement]) -> Filler {
        let mut filler =
            Filler { keys: keys.into(), lexer: Lexer::default(), fills_zero: true, is_utf8: true };
        filler.set_session(b"", b"utf8mb4", b"");
        filler
    }

    /// Takes in the connection's `sql_mode`, `character_set_client` and database.
    pub fn set_session(&mut self, sql_mode: &[u8], character_set: &[u8], database: &[u8]) {
        let has = |mode: &str| sql_mode.split(|byte| *byte == b',').any(|each| each == mode.as_bytes());
        self.lexer = Lexer {
            backslash_escapes: !has("NO_BACKSLASH_ESCAPES"),
            quotes_names: has("ANSI_QUOTES"),
            brackets_names: has("MSSQL"),
            is_server: true,
            is_lead_byte: match character_set {
                b"gbk" | b"gb18030" => Some(|byte| matches!(byte, 0x81..=0xFE)),
                b"big5" => Some(|byte| matches!(byte, 0xA1..=0xF9)),
                b"sjis" | b"cp932" => Some(|byte| matches!(byte, 0x81..=0x9F | 0xE0..=0xFC)),
                _ => None,
            },
            ..Lexer::of(Dialect::Mysql)
        };
        (self.fills_zero, self.is_utf8) = (!has("NO_AUTO_VALUE_ON_ZERO"), character_set.starts_with(b"utf8"));
        self.keys.iter_mut().for_each(|key| key.enter(database));
    }

    /// Whether some text could need anything, whatever the settings are.
    pub fn may_need_filling(&self, text: &[u8]) -> bool {
        let text = text.to_ascii_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| memmem::find(&text, word.as_bytes()).is_some());
        (has(&["insert", "replace", "update", "load", "create"]) && self.keys_in(&text).next().is_some())
            || (has(&["next", "previous"]) && has(&["value"]))
            || has(&["kill"])
    }

    /// Those whose table could be named in some text, which is in lower case.
    fn keys_in<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = &'a AutoIncrement> {
        self.keys.iter().filter(|key| {
            let is_plain = key.table.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            !is_plain || memmem::find(text, key.table.to_ascii_lowercase().as_bytes()).is_some()
        })
    }

    /// Reads the first statement of some text, which is under 4 GiB.
    pub fn read(&self, text: &[u8], columns: Option<&[Vec<u8>]>) -> Result<Planning> {
        let mut tokens = Vec::new();
        let end = match self.lexer.statement(text, 0, &mut tokens) {
            End::Delimited(end) => end,
            _ => text.len(),
        };
        let statement = Cursor { text, tokens: &tokens };
        let lower = text[..end].to_ascii_lowercase();
        let is_versioned = [&b"/*!"[..], b"/*m!"].iter().any(|sign| memmem::find(&lower, sign).is_some());
        let is_prepared = { statement }.any(&["PREPARE", "EXECUTE"]);
        // Only the server knows where a routine ends.
        if opens_body(statement) || (is_versioned && self.hides_insert(text, statement)) {
            self.check_unfilled(text, "in a routine, a block or a /*! comment")?;
            return Ok(Planning::Planned(Plan { end: text.len(), ..Plan::default() }));
        }
        for string in tokens.chunks(1).filter(|token| is_prepared && token[0].kind == Kind::Text) {
            self.check_unfilled(
                &Cursor { text, tokens: string }.text().unwrap_or_default(),
                "in PREPARE or EXECUTE",
            )?;
        }
        let mut plan = Plan { end, ..Plan::default() };
        plan.find_sequences(statement)?;
        let mut parameters = Vec::new();
        for key in self.keys_in(&lower) {
            let mut given = key.written_otherwise(statement);
            if !self.is_utf8 && !key.key().is_ascii() && { statement }.any(&["INSERT", "REPLACE"]) {
                return refuse(format!("{} is not ASCII, so INSERTs need a connection in UTF-8", key.key()));
            } else if let Some(rest) = key.insert(statement) {
                let table = table_before(statement, rest);
                let mut key = key.clone();
                match columns {
                    None if names_no_columns(rest) => return Ok(Planning::NeedsColumns(table)),
                    _ => {
                        key.place =
                            columns.and_then(|all| all.iter().position(|name| is_same(name, &key.column)))
                    }
                }
                self.fill(&key, statement, rest, table, &mut plan, &mut given)?;
            } else if key.is_inserted_within(statement) && !is_explained(statement) {
                return refuse(format!(
                    "{} cannot be filled in an INSERT that is inside another statement",
                    key.key()
                ));
            } else if { statement }.words(&["LOAD"]) && !given.is_empty() && leaves_out(key, statement) {
                return refuse(format!(
                    "LOAD DATA leaves out {}; give the file its keys with `seqmark stamp`",
                    key.key()
                ));
            }
            for given in given {
                match given {
                    Given::Number(id) => plan.given.push((key.sequence.clone(), id)),
                    Given::Parameter(at, may_fill) => {
                        parameters.push((at, Place::KeyParameter(key.sequence.clone(), may_fill)))
                    }
                    Given::Drawn(name) if name.key() != key.sequence.key() => {
                        return refuse(format!(
                            "{} is filled from {}, which could repeat an ID of {name}",
                            key.key(),
                            key.sequence
                        ));
                    }
                    Given::Computed => {
                        return refuse(format!(
                            "{} is given by an expression, which cannot be checked against its sequence; give a whole number, or NULL",
                            key.key()
                        ));
                    }
                    Given::Drawn(_) | Given::Copied => {}
                }
            }
        }
        plan.put_in_order(statement, parameters).map(|()| Planning::Planned(plan))
    }

    fn fill(
        &self,
        key: &AutoIncrement,
        statement: Cursor,
        rest: Cursor,
        table: Vec<u8>,
        plan: &mut Plan,
        given: &mut Vec<Given>,
    ) -> Result<()> {
        plan.places.push(Place::Key);
        let (sequence, fills_zero, may_skip_rows) =
            (plan.places.len() - 1, self.fills_zero, may_skip_rows(statement));
        key.fill(rest, Findings { edits: &mut plan.edits, given, sequence, fills_zero })?;
        // The rest of the statement would see the new value, and it must not be set unless a row gets it.
        let tells_first_key = !may_skip_rows
            && !["LAST_INSERT_ID", "IDENTITY"].iter().any(|word| statement.contains(word))
            && !given.iter().any(|given| matches!(given, Given::Parameter(..)));
        let (sequence, column) = (key.sequence.clone(), key.quoted_column());
        match plan.inserted.replace(Insert {
            sequence,
            table,
            column,
            may_skip_rows,
            tells_first_key,
            fills_zero,
        }) {
            Some(_) => refuse(format!("the table of {} is named by two --auto-increment", key.key())),
            None => Ok(()),
        }
    }

    /// Whether the server may see an INSERT or a routine where there seems to be none.
    fn hides_insert(&self, text: &[u8], statement: Cursor) -> bool {
        let mut tokens = Vec::new();
        Lexer { opens_versioned: true, ..self.lexer.clone() }.statement(text, 0, &mut tokens);
        let opened = Cursor { text, tokens: &tokens };
        opens_body(opened)
            || self.keys.iter().any(|key| key.is_inserted_within(opened) && key.insert(statement).is_none())
    }

    /// Refuses text that goes on as it is, if it would need filling.
    fn check_unfilled(&self, text: &[u8], place: &str) -> Result<()> {
        let (lexer, mut tokens, mut at) =
            (Lexer { opens_versioned: true, ..self.lexer.clone() }, Vec::new(), 0);
        loop {
            let end = lexer.statement(text, at, &mut tokens);
            let statement = Cursor { text, tokens: &tokens };
            if let Some(key) = self.keys.iter().find(|key| key.is_inserted_within(statement)) {
                return refuse(format!("{} cannot be filled {place}; send the INSERT by itself", key.key()));
            } else if statement.places().any(|(mut place, _)| place.words(&NEXT_VALUE_FOR)) {
                return refuse(format!("`next value for` cannot be filled {place}"));
            }
            let End::Delimited(next) = end else { return Ok(()) };
            at = next;
        }
    }
}

/// The table's name, which ends where `rest` begins.
fn table_before(statement: Cursor, rest: Cursor) -> Vec<u8> {
    let head = statement.up_to(rest).tokens;
    let is_qualified = head.len() > 2 && head[head.len() - 2].kind == Kind::Symbol(b'.');
    statement.text
        [Cursor { tokens: &head[head.len() - if is_qualified { 3 } else { 1 }..], ..statement }.span()]
    .into()
}

fn is_explained(mut statement: Cursor) -> bool {
    statement.any(&["EXPLAIN", "DESCRIBE", "DESC"]) && !statement.words(&["ANALYZE"])
}

/// Whether a `LOAD DATA` lists columns, and not the key.
fn leaves_out(key: &AutoIncrement, load: Cursor) -> bool {
    let mut rest = load.after(&["TABLE"]).unwrap_or(load);
    while !rest.is_empty() && !rest.words(&["SET"]) {
        if rest.words(&["PARTITION"]) {
            rest.parentheses();
        } else if let Some((_, list)) = rest.parentheses().filter(|(_, list)| !list.is_empty()) {
            return !list.items().any(|mut item| key.is_column(&mut item));
        } else if !rest.words(&["CHARACTER", "SET"]) {
            rest.next();
        }
    }
    false
}
