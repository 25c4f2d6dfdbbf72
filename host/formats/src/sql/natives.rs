//! Where a script relies on the database's own counters, which an ID that is filled in does not move.

use std::collections::HashMap;

use seqmark_core::{Code, Name, Result, refuse};

use super::AutoIncrement;
use super::cursor::Cursor;
use super::key::is_same;
use super::lexer::Kind;

/// A sequence's name without its schema, folded.
fn bare(name: &[u8]) -> String {
    Name::fold(String::from_utf8_lossy(name).rsplit('.').next().unwrap_or_default().trim_matches('"'))
}

/// What a statement does with them. Each has a sequence's bare name.
pub(super) enum Use {
    /// MySQL's `LAST_INSERT_ID()`.
    LastInsertId,
    /// It asks for the last value of a sequence, or of whichever was used last.
    Previous(Option<String>),
    Next(String),
    /// It says which value comes next.
    Moves(String, i64),
}

/// The number after `START WITH` or `RESTART WITH`.
fn start_of(statement: Cursor) -> Option<i64> {
    statement.places().find_map(|(mut place, _)| {
        place.any(&["START", "RESTART"]).then_some(())?;
        let _ = place.words(&["WITH"]) || place.symbol(b'=');
        place.number().ok()
    })
}

fn use_at(before: Option<Vec<u8>>, mut place: Cursor) -> Option<Use> {
    if place.words(&["PREVIOUS", "VALUE", "FOR"]) {
        return Some(Use::Previous(Some(bare(place.sequence().ok()?.as_str().as_bytes()))));
    }
    let function = place.text()?.to_ascii_lowercase();
    let inside = place.parentheses().map(|(_, inside)| inside);
    let first = inside.and_then(|inside| inside.items().next());
    // As in `s.nextval`, or else the first argument, unless that is a call.
    let named = first.and_then(|mut first| first.path()?.pop().filter(|_| !first.symbol(b'(')));
    let name = if inside.is_none() { Some(before?) } else { named }.map(|name| bare(&name));
    match &function[..] {
        b"last_insert_id" | b"identity" => first.is_none().then_some(Use::LastInsertId),
        b"lastval" | b"currval" => Some(Use::Previous(name)),
        b"nextval" => name.map(Use::Next),
        b"setval" => {
            let last = inside?.items().nth(1)?.number().ok()?;
            let is_next = inside?.items().nth(2).is_some_and(|mut called| called.any(&["FALSE", "0"]));
            Some(Use::Moves(name?, last.saturating_add((!is_next).into())))
        }
        _ => None,
    }
}

pub(super) fn uses(statement: Cursor) -> Vec<Use> {
    const WORDS: [&str; 7] =
        ["previous", "last_insert_id", "identity", "lastval", "currval", "nextval", "setval"];
    let mut found = Vec::new();
    for (index, token) in statement.tokens.iter().enumerate() {
        if token.span().len() >= 6 && WORDS.iter().any(|word| statement.is_word(token, word)) {
            let before = match &statement.tokens[..index] {
                [.., at] if at.kind == Kind::Symbol(b'@') => Some(Vec::new()),
                [.., _, dot] if dot.kind == Kind::Symbol(b'.') => {
                    Cursor { tokens: &statement.tokens[index - 2..], ..statement }.text()
                }
                _ => None,
            };
            found.extend(use_at(before, Cursor { tokens: &statement.tokens[index..], ..statement }));
        }
    }
    if let Some(mut rest) =
        Some(statement).filter(|it| { *it }.any(&["CREATE", "ALTER"])).and_then(|it| it.after(&["SEQUENCE"]))
    {
        while rest.any(&["IF", "NOT", "EXISTS"]) {}
        found.extend(rest.path().and_then(|mut path| Some(Use::Moves(bare(&path.pop()?), start_of(rest)?))));
    }
    found
}

impl AutoIncrement {
    /// What PostgreSQL calls the sequence of its own that it makes for the column.
    pub(super) fn native_sequence(&self) -> String {
        Name::fold(&format!("{}_{}_seq", self.table, self.column))
    }

    /// Where a statement tells the database to count this key from.
    pub(super) fn floor(&self, statement: Cursor, uses: &[Use]) -> Option<i64> {
        if let Some(rest) = self.definition(statement) {
            let option = rest.places().find_map(|(mut place, depth)| {
                (depth == 0 && place.words(&["AUTO_INCREMENT"])).then(|| place.symbol(b'='))?;
                place.number().ok()
            });
            return option.or_else(|| start_of(rest));
        }
        let head = Cursor { tokens: &statement.tokens[..statement.tokens.len().min(5)], ..statement };
        if head.places().any(|(mut place, _)| place.text().is_some_and(|name| name == b"sqlite_sequence")) {
            let rows = statement.places().filter_map(|(mut place, _)| Some(place.parentheses()?.1));
            let mut parts = rows.chain(Some(statement).filter(|it| { *it }.words(&["UPDATE"])));
            let names_table = |part: &Cursor| {
                part.places()
                    .any(|(mut place, _)| place.text().is_some_and(|name| is_same(&name, &self.table)))
            };
            return parts
                .find(names_table)?
                .places()
                .find_map(|(mut place, _)| place.number().ok()?.checked_add(1));
        }
        uses.iter().find_map(|each| match each {
            Use::Moves(name, next) if *name == self.native_sequence() => Some(*next),
            _ => None,
        })
    }
}

/// The sequences that a script has had filled in, and those that it leaves to the database.
#[derive(Default)]
pub(super) struct Natives {
    /// By bare name, the first line of each.
    filled: HashMap<String, u64>,
    drawn: HashMap<String, u64>,
    moved: HashMap<String, u64>,
    /// The sequences of the keys that have been filled.
    keys: HashMap<String, u64>,
}

impl Natives {
    pub fn fills_key(&mut self, key: &AutoIncrement, line: u64) {
        for name in [key.native_sequence(), bare(key.sequence.as_str().as_bytes())] {
            self.keys.entry(name).or_insert(line);
        }
    }

    /// Takes note of a `next value for`. Says whether the script has told the database where that starts.
    pub fn fills(&mut self, name: &Name, line: u64) -> Result<bool> {
        let name = bare(name.as_str().as_bytes());
        self.filled.entry(name.clone()).or_insert(line);
        self.check(&name).map(|()| self.moved.remove(&name).is_some())
    }

    fn check(&self, name: &str) -> Result<()> {
        let Some((filled, drawn)) = self.filled.get(name).zip(self.drawn.get(name)) else { return Ok(()) };
        Err(Code::WouldReissue.error(format!(
            "the database would draw from its own {name:?} on line {drawn}, and could repeat the ID filled in on line {filled}; write `next value for` in both"
        )))
    }

    /// Refuses what would go wrong, and says whether it moves a sequence that has been filled in.
    pub fn admit(&mut self, what: &Use, line: u64) -> Result<bool> {
        match what {
            Use::Next(name) => {
                self.drawn.entry(name.clone()).or_insert(line);
                self.check(name)?;
            }
            Use::Previous(name) => {
                let all = self.filled.iter().chain(&self.keys);
                let meant = all.filter(|(known, _)| name.as_ref().is_none_or(|name| name == *known));
                if let Some(filled) = meant.map(|(_, line)| line).min() {
                    refuse!(
                        Invalid,
                        "it asks the database for a sequence's last value, which will not be the ID filled in on line {filled}; keep that in a variable, or select it from its row"
                    );
                }
            }
            Use::Moves(name, 2..) if self.filled.contains_key(name) => return Ok(true),
            Use::Moves(name, 2..) => drop(self.moved.insert(name.clone(), line)),
            _ => {}
        }
        Ok(false)
    }
}
