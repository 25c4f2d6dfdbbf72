//! Reading a connection's statements, under its settings.

use std::sync::Arc;

use seqmark_core::Result;

use super::inserts::Inserting;
use super::objects::{calls, find_in};
use super::{Forcing, Objects, Place, Plan, Planning, Target, mentions, refuse};
use crate::sql::cursor::Cursor;
use crate::sql::given::Given;
use crate::sql::insert::names_no_columns;
use crate::sql::key::is_same;
use crate::sql::lexer::{End, Kind, Lexer};
use crate::sql::reuse::{NEXT_VALUE_FOR, opens_body};
use crate::sql::{AutoIncrement, Dialect};

/// Reads one connection's statements.
#[derive(Default)]
pub struct Filler {
    objects: Arc<Objects>,
    /// Each target's, in the connection's database.
    keys: Vec<AutoIncrement>,
    lexer: Lexer,
    database: Vec<u8>,
    fills_zero: bool,
    is_utf8: bool,
}

/// What has been found out for one statement.
#[derive(Default)]
pub struct Known {
    /// Those of its table, in order.
    pub columns: Option<Vec<Vec<u8>>>,
    /// The objects were read after it came.
    pub has_fresh_objects: bool,
}

/// A table, as a statement names it.
struct Named<'a> {
    text: &'a [u8],
    database: Vec<u8>,
}

impl Filler {
    /// Takes in what the database has.
    pub fn set_objects(&mut self, objects: &Arc<Objects>) {
        if !Arc::ptr_eq(&self.objects, objects) {
            self.objects = objects.clone();
            self.keys = objects.targets.iter().map(|target| target.key.clone()).collect();
            self.keys.iter_mut().for_each(|key| key.enter(&self.database));
        }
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
        self.database = database.into();
        self.keys.iter_mut().for_each(|key| key.enter(database));
    }

    /// Whether some text could need anything, whatever the settings and the objects are.
    pub fn may_need_reading(text: &[u8]) -> bool {
        let verbs =
            ["insert", "replace", "update", "load", "create", "alter", "rename", "call", "kill", "nextval"];
        mentions(text, &verbs) || mentions(text, &["next", "previous"]) && mentions(text, &["value"])
    }

    /// The same, with these objects.
    pub fn may_need_filling(&self, text: &[u8]) -> bool {
        self.targets_in(text).next().is_some() && Filler::may_need_reading(text)
            || mentions(text, &["next", "previous"]) && mentions(text, &["val"])
            || mentions(text, &["kill"])
            || !self.objects.refused_procedures.is_empty() && mentions(text, &["call"])
    }

    /// Those whose table could be named in some text.
    fn targets_in<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (&'a AutoIncrement, &'a Target)> {
        self.keys.iter().zip(&self.objects.targets).filter(|(key, _)| {
            let is_plain = key.table.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            !is_plain || mentions(text, &[&key.table.to_ascii_lowercase()])
        })
    }

    /// Reads the first statement of some text, which is under 4 GiB.
    pub fn read(&self, text: &[u8], known: &Known) -> Result<Planning> {
        let mut tokens = Vec::new();
        let end = match self.lexer.statement(text, 0, &mut tokens) {
            End::Delimited(end) => end,
            _ => text.len(),
        };
        let statement = Cursor { text, tokens: &tokens };
        let is_versioned = mentions(&text[..end], &["/*!", "/*m!"]);
        // Only the server knows where a routine ends.
        if opens_body(statement) || (is_versioned && self.hides_insert(text, statement)) {
            self.check_unfilled(text, "in a routine, a block or a /*! comment")?;
            let unseen = self.targets_in(text).map(|(_, target)| target.base).collect();
            return Ok(Planning::Planned(Plan { end: text.len(), unseen, ..Plan::default() }));
        }
        self.check_indirect(statement)?;
        let (mut plan, mut parameters) = (Plan { end, ..Plan::default() }, Vec::new());
        plan.find_values(statement, &self.objects, &self.database)?;
        for (key, target) in self.targets_in(&text[..end]) {
            let mut given = key.written_otherwise(statement);
            if !self.is_utf8 && !key.key().is_ascii() && { statement }.any(&["INSERT", "REPLACE"]) {
                return refuse(format!("{} is not ASCII, so INSERTs need a connection in UTF-8", key.key()));
            } else if let Some(rest) = key.insert(statement) {
                let table = self.table_before(statement, rest);
                let is_it = |database: &String| is_same(&table.database, database);
                let listed =
                    target.databases.iter().find(|(own, _)| is_it(own)).map(|(_, database)| database);
                if listed.is_none() && target.others.iter().any(is_it) {
                    if target.databases.is_empty() {
                        return refuse(format!(
                            "--auto-increment names {}, and the table has no such column",
                            key.key()
                        ));
                    }
                    continue;
                } else if listed.is_none() && !known.has_fresh_objects {
                    return Ok(Planning::NeedsObjects);
                }
                // If the database does not list it, it is a temporary table, which only this session sees.
                let own_database = String::from_utf8_lossy(&table.database);
                let database = listed.map_or(&*own_database, |database| database);
                target.refusal.as_ref().map_or(Ok(()), refuse)?;
                if known.columns.is_none() && (listed.is_none() || names_no_columns(rest)) {
                    return Ok(Planning::NeedsColumns(table.text.into()));
                }
                let mut key = key.clone();
                key.place = known.columns.iter().flatten().position(|name| is_same(name, &key.column));
                if listed.is_none() && key.place.is_none() {
                    continue;
                }
                let must_write = listed.is_none() || calls(statement, &self.objects.inserting_functions);
                let (forcing, fills_zero) =
                    (if must_write { Forcing::Never } else { target.forcing }, self.fills_zero);
                given.extend(
                    Inserting { statement, rest, key, target, database, forcing, fills_zero }
                        .plan(&mut plan)?,
                );
            } else if target.is_shared && key.is_left_within(statement) && !is_explained(statement) {
                return refuse(format!(
                    "{} cannot be filled in an INSERT that is inside another statement",
                    key.key()
                ));
            } else if { statement }.words(&["LOAD"]) && !given.is_empty() && leaves_out(key, statement) {
                return refuse(format!(
                    "LOAD DATA leaves out {}; give the file its keys with `seqmark stamp`",
                    key.key()
                ));
            } else {
                self.follow_definition(key, target.base, statement, &mut plan);
            }
            for given in given {
                match given {
                    Given::Number(id) => plan.given.push((target.base, id)),
                    Given::Parameter(at, may_fill) => {
                        parameters.push((at, Place::KeyParameter(target.base, may_fill)))
                    }
                    Given::Drawn(name)
                        if self.objects.native(&name, &self.database).is_none()
                            && name.key() == key.sequence.key() => {}
                    Given::Drawn(name) => {
                        return refuse(format!(
                            "{} is filled from {}, which could repeat an ID of {name}",
                            key.key(),
                            key.sequence
                        ));
                    }
                    Given::Computed | Given::Copied if plan.unseen.contains(&target.base) => {}
                    Given::Computed | Given::Copied => plan.unseen.push(target.base),
                }
            }
        }
        plan.put_in_order(statement, parameters).map(|()| Planning::Planned(plan))
    }

    /// Notes what a statement that makes, alters or renames a table does to its keys.
    fn follow_definition(&self, key: &AutoIncrement, base: usize, statement: Cursor, plan: &mut Plan) {
        if !{ statement }.any(&["CREATE", "ALTER", "RENAME"]) {
            return;
        }
        plan.unseen.push(base);
        plan.floors.extend(key.floor(statement, &[]).map(|next| (base, next.saturating_sub(1))));
        let mut renames = statement;
        let new_names: Vec<_> = if renames.words(&["RENAME"]) && renames.any(&["TABLE", "TABLES"]) {
            renames.words(&["IF", "EXISTS"]);
            renames
                .items()
                .filter(|item| key.is_table(&mut { *item }))
                .filter_map(|item| item.after(&["TO"]))
                .collect()
        } else {
            let renames_table =
                |item: &mut Cursor| item.words(&["RENAME"]) && !item.any(&["COLUMN", "INDEX", "KEY"]);
            let changes = key.definition(statement).into_iter().flat_map(Cursor::items);
            changes.filter_map(|mut item| renames_table(&mut item).then_some(item)).collect()
        };
        for mut name in new_names {
            name.any(&["TO", "AS"]);
            let Some(mut path) = name.path() else { continue };
            let [table, database] = [path.pop(), path.pop()]
                .map(|part| String::from_utf8_lossy(part.as_ref().unwrap_or(&self.database)).into());
            plan.renamed.push((base, database, table));
        }
    }

    /// The table's name, which ends where `rest` begins.
    fn table_before<'a>(&self, statement: Cursor<'a>, rest: Cursor) -> Named<'a> {
        let head = statement.up_to(rest).tokens;
        let is_qualified = head.len() > 2 && head[head.len() - 2].kind == Kind::Symbol(b'.');
        let mut name = Cursor { tokens: &head[head.len() - if is_qualified { 3 } else { 1 }..], ..statement };
        let text = &statement.text[name.span()];
        // After `INTO .t`, what is before the dot is no database.
        let database = (is_qualified && !name.any(&["INTO", "INSERT", "REPLACE", "IGNORE"]))
            .then(|| name.text())
            .flatten();
        match database {
            Some(database) => Named { text, database },
            None => {
                Named { text: &statement.text[head[head.len() - 1].span()], database: self.database.clone() }
            }
        }
    }

    /// Whether the server may see an INSERT or a routine where there seems to be none.
    fn hides_insert(&self, text: &[u8], statement: Cursor) -> bool {
        let hides = |opened: Cursor| {
            opens_body(opened)
                || self
                    .keys
                    .iter()
                    .any(|key| key.is_inserted_within(opened) && key.insert(statement).is_none())
        };
        find_in(&self.lexer, text, |opened| Some(hides(opened))) == Some(true)
    }

    /// Refuses a `CALL`, `PREPARE` or `EXECUTE` that would run what needs filling.
    fn check_indirect(&self, mut statement: Cursor) -> Result<()> {
        if statement.words(&["CALL"]) {
            let called = statement.path().and_then(|mut path| path.pop()).unwrap_or_default();
            let refused = self.objects.refused_procedures.iter().find(|(name, _)| is_same(&called, name));
            return refused.map_or(Ok(()), |(_, cause)| refuse(cause));
        }
        let is_prepared = statement.any(&["PREPARE", "EXECUTE"]);
        let mut strings =
            statement.tokens.chunks(1).filter(|token| is_prepared && token[0].kind == Kind::Text);
        strings.try_for_each(|tokens| {
            self.check_unfilled(
                &Cursor { tokens, ..statement }.text().unwrap_or_default(),
                "in PREPARE or EXECUTE",
            )
        })
    }

    /// Refuses text that goes on as it is, if it would need filling.
    fn check_unfilled(&self, text: &[u8], place: &str) -> Result<()> {
        let draws_ours = |mut place: Cursor| {
            place.words(&NEXT_VALUE_FOR)
                && !place.sequence().is_ok_and(|name| self.objects.native(&name, &self.database).is_some())
        };
        let problem = find_in(&self.lexer, text, |statement| {
            match self
                .targets_in(text)
                .find(|(key, target)| target.is_shared && key.is_left_within(statement))
            {
                Some((key, _)) => Some(format!(
                    "{} cannot be filled {place}; send the INSERT by itself, or give it its key",
                    key.key()
                )),
                None => statement
                    .places()
                    .any(|(place, _)| draws_ours(place))
                    .then(|| format!("`next value for` cannot be filled {place}")),
            }
        });
        problem.map_or(Ok(()), refuse)
    }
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
