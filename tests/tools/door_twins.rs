//! Random schemas and statements, run directly and through the door. An application can tell the two apart only
//! by the values of its keys, so each key is compared by the row that first had it.
//!
//! `SEQMARK_TEST_SEEDS` gives the number of schemas.

use std::collections::HashMap;

use fastrand::Rng;
use mysql::prelude::{Protocol, Queryable};
use mysql::{Conn, QueryResult, Value};
use seqmark_tests::*;

const STATEMENTS: usize = 60;
const FIRST_KEY: i64 = 5_000;
/// Further than any gap.
const FAR: i64 = 200_000;
/// Only a driver that asks to hear of changes to its session is told this.
const SESSION_CHANGED: u16 = 0x4000;

/// Each has whether it adds rows to another table.
const TRIGGERS: [(&str, bool); 5] = [
    ("logged AFTER INSERT ON t FOR EACH ROW INSERT INTO history (k, n) VALUES (NEW.id, NEW.tag)", true),
    ("announced BEFORE INSERT ON t FOR EACH ROW INSERT INTO history (n) VALUES (NEW.tag)", true),
    ("changed AFTER UPDATE ON t FOR EACH ROW INSERT INTO history (k, n) VALUES (NEW.id, -1)", true),
    ("dropped AFTER DELETE ON t FOR EACH ROW CALL note(-2)", true),
    ("tidied BEFORE INSERT ON t FOR EACH ROW SET NEW.n = IFNULL(NEW.n, 7)", false),
];

/// A value that each side fills in for itself.
#[derive(Clone, Copy, Debug)]
enum Cell {
    Null,
    Number(i64),
    /// A key just past the highest so far.
    Near,
    /// One that some row has had.
    KeyOf(usize),
}

#[derive(Debug, Default)]
struct Statement {
    /// With a `?` for each cell.
    text: String,
    cells: Vec<Cell>,
    is_prepared: bool,
    /// The door refuses it where a trigger or a function could take the key that it would force.
    needs_forcing: bool,
}

struct Side {
    connection: Conn,
    tap: Tap,
    /// Each key of `t` that has been seen, with the tag of the first row that had it.
    tags: HashMap<i64, i64>,
    /// The same keys, in the order of their tags.
    keys: Vec<i64>,
}

fn number(value: &Value) -> i64 {
    mysql::from_value::<Option<i64>>(value.clone()).unwrap_or(0)
}

/// Its rows, its generated key, and all else that it tells.
fn read<P: Protocol>(result: mysql::Result<QueryResult<P>>) -> mysql::Result<(Vec<Vec<Value>>, u64, String)> {
    let mut result = result?;
    let (key, told) = (
        result.last_insert_id().unwrap_or(0),
        (result.affected_rows(), result.warnings(), result.info_str()),
    );
    let told = format!("{told:?}");
    Ok((result.by_ref().map(|row| row.map(mysql::Row::unwrap)).collect::<mysql::Result<_>>()?, key, told))
}

impl Side {
    fn at(port: u16, user: &str, password: &str, database: &str) -> Side {
        let tap = Tap::to(port);
        let mut connection = mysql_login(tap.port, user, password).unwrap();
        connection.select_db(database).unwrap();
        Side { connection, tap, tags: HashMap::new(), keys: Vec::new() }
    }

    fn label(&self, key: i64) -> String {
        self.tags
            .get(&key)
            .map_or(if key == 0 { "0" } else { "no row's key" }.into(), |tag| format!("the key of {tag}"))
    }

    fn rows(&mut self, query: &str) -> Vec<Vec<Value>> {
        read(self.connection.query_iter(query)).unwrap_or_else(|error| panic!("{query}: {error}")).0
    }

    /// The first cell of each row is a key of `t`.
    fn labelled(&self, rows: &[Vec<Value>]) -> String {
        let show = |row: &Vec<Value>| {
            format!("{} {:?}", self.label(number(&row[0])), row[1..].iter().map(number).collect::<Vec<_>>())
        };
        rows.iter().map(show).collect::<Vec<_>>().join(", ")
    }

    /// All that an application could see of a statement.
    fn run(&mut self, statement: &Statement, asks_for_warnings: bool) -> Result<Vec<String>, String> {
        let values = statement.cells.iter().map(|cell| match cell {
            Cell::Null => Value::NULL,
            Cell::Number(number) => number.into(),
            Cell::Near => (self.keys.iter().max().unwrap_or(&0) + 3).into(),
            Cell::KeyOf(place) => {
                self.keys.get(place % self.keys.len().max(1)).map_or(Value::NULL, Into::into)
            }
        });
        let values: Vec<Value> = values.collect();
        let outcome = if statement.is_prepared {
            read(self.connection.exec_iter(&statement.text, values))
        } else {
            let fill = |text: String, value: &Value| text.replacen('?', &value.as_sql(false), 1);
            read(self.connection.query_iter(values.iter().fold(statement.text.clone(), fill)))
        };
        let status = self.tap.status().map(|status| status & !SESSION_CHANGED);
        if let Err(mysql::Error::MySqlError(error)) = &outcome
            && [1235, 1210].contains(&error.code)
        {
            return Err(error.message.clone());
        }
        let looked_back = match asks_for_warnings {
            true => self.rows("SHOW WARNINGS").iter().map(|row| number(&row[1])).collect(),
            false => vec![number(&self.rows("SELECT ROW_COUNT()")[0][0])],
        };
        if outcome.is_err() {
            // The manual leaves it undefined.
            self.rows("DO LAST_INSERT_ID(0)");
        }
        let last = number(&self.rows("SELECT LAST_INSERT_ID()")[0][0]);
        let table = self.rows("SELECT id, tag, u, n FROM t ORDER BY tag");
        let mut history = self.rows("SELECT k, id, n FROM history ORDER BY id");
        // That table counts by itself, and must never get one of our keys. A statement that is run twice leaves a gap in it.
        let own_keys: Vec<_> =
            history.iter_mut().map(|row| number(&std::mem::replace(&mut row[1], Value::NULL))).collect();
        assert!(own_keys.iter().all(|key| *key < FIRST_KEY), "{statement:?}: {own_keys:?}");
        let logged = history
            .iter()
            .filter(|row| number(&row[0]) > 0 && number(&row[2]) > 0)
            .map(|row| (&row[0], &row[2]));
        for (key, tag) in logged.chain(table.iter().map(|row| (&row[0], &row[1]))) {
            self.tags.entry(number(key)).or_insert_with(|| {
                self.keys.push(number(key));
                number(tag)
            });
        }
        let is_history = ["history", "CALL"].iter().any(|word| statement.text.contains(word));
        let label = |key: i64| {
            if is_history { format!("{:?}", own_keys.binary_search(&key).ok()) } else { self.label(key) }
        };
        let told = match outcome {
            Ok((rows, key, told)) => {
                format!("{} / {} / {told}", self.labelled(&rows), label(key.cast_signed()))
            }
            Err(mysql::Error::MySqlError(error)) => format!("error {}", error.code),
            Err(error) => panic!("{statement:?}: {error}"),
        };
        let tables = [table, history].map(|rows| self.labelled(&rows));
        let seen = [
            told,
            format!("status {status:?}"),
            format!("looking back {looked_back:?}"),
            format!("last {}", label(last)),
        ];
        if is_history {
            self.rows("DO LAST_INSERT_ID(0)");
        }
        Ok(seen.into_iter().chain(tables).collect())
    }
}

struct Author {
    dice: Rng,
    is_mariadb: bool,
    tag: i64,
    far: i64,
}

impl Author {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.dice.usize(..choices.len())]
    }

    fn schema(&mut self) -> (Vec<String>, bool) {
        let key =
            format!("id {} AUTO_INCREMENT PRIMARY KEY", self.pick(&["BIGINT", "INT", "BIGINT UNSIGNED"]));
        let unique = self.pick(&["UNIQUE", "UNIQUE", ""]);
        let mut statements = vec![
            "SET sql_mode = DEFAULT, autocommit = 1; ROLLBACK; DROP TABLE IF EXISTS t, history, source"
                .into(),
            "DROP VIEW IF EXISTS v; DROP PROCEDURE IF EXISTS note; DROP FUNCTION IF EXISTS noted".into(),
            format!("CREATE TABLE t (tag BIGINT, {key}, u TINYINT {unique}, n BIGINT CHECK (n <> 13))"),
            "CREATE TABLE history (id BIGINT AUTO_INCREMENT PRIMARY KEY, k BIGINT, n BIGINT)".into(),
            "CREATE TABLE source (s INT PRIMARY KEY); INSERT INTO source WITH RECURSIVE r (s) AS \
             (SELECT 1 UNION ALL SELECT s + 1 FROM r WHERE s < 40) SELECT s FROM r"
                .into(),
            "CREATE VIEW v AS SELECT u, id AS k, tag FROM t".into(),
            "CREATE PROCEDURE note(x BIGINT) INSERT INTO history (n) VALUES (x)".into(),
            "CREATE FUNCTION noted(x BIGINT) RETURNS BIGINT DETERMINISTIC BEGIN CALL note(-3); RETURN x; END"
                .into(),
        ];
        let chosen: Vec<_> = TRIGGERS.iter().filter(|_| self.dice.u8(..4) == 0).collect();
        statements.extend(chosen.iter().map(|(trigger, _)| format!("CREATE TRIGGER {trigger}")));
        (statements, chosen.iter().any(|(_, inserts)| *inserts))
    }

    /// With room for the rows of a query after it.
    fn tag(&mut self) -> Cell {
        self.tag += 100;
        Cell::Number(self.tag)
    }

    fn unique(&mut self) -> Cell {
        match self.dice.u8(..12) {
            0 => Cell::Null,
            // It does not fit.
            1 => Cell::Number(300),
            _ => Cell::Number(self.dice.i64(0..25)),
        }
    }

    fn key(&mut self, is_alone: bool, it: &mut Statement) -> &'static str {
        let cell = match self.dice.u8(..12) {
            0 => return "DEFAULT",
            1 => Cell::Number(0),
            2 => {
                self.far += FAR;
                Cell::Number(self.far)
            }
            3 | 4 if is_alone => Cell::Near,
            5 => Cell::KeyOf(self.dice.usize(..)),
            6 if is_alone => {
                it.needs_forcing = true;
                it.cells.push([Cell::Null, Cell::Near][self.dice.usize(..2)]);
                return "? + 0";
            }
            _ => Cell::Null,
        };
        it.cells.push(cell);
        "?"
    }

    fn listed_rows(&mut self, it: &mut Statement) -> String {
        let (count, form) = (self.dice.usize(1..4), self.dice.u8(..5));
        let mut rows = Vec::new();
        for _ in 0..if form == 0 { 1 } else { count } {
            let tag = self.tag();
            it.cells.push(tag);
            let key = if [1, 2].contains(&form) { self.key(count == 1, it) } else { "" };
            let unique = self.unique();
            it.cells.push(unique);
            let other = self.pick(&["NULL", "1", "2", "3", "13", "ROW_COUNT()", "noted(4)"]);
            // After the first row, `ROW_COUNT()` is whatever a trigger or a function has left in it.
            let is_unfit =
                other == "noted(4)" && it.needs_forcing || other == "ROW_COUNT()" && !rows.is_empty();
            let other = if is_unfit { "4" } else { other };
            rows.push(match form {
                0 => format!("tag = ?, u = ?, n = {other}"),
                1 | 2 => format!("(?, {key}, ?, {other})"),
                3 => format!("(?, ?, {other})"),
                _ => "(?, ?)".into(),
            });
        }
        let start =
            ["t SET", "t (tag, id, u, n) VALUES", "t VALUES", "`t` (tag, u, n) VALUE", "v (tag, u) VALUES"]
                [usize::from(form)];
        format!("{start} {}", rows.join(", "))
    }

    fn queried_rows(&mut self, it: &mut Statement) -> String {
        it.needs_forcing = true;
        it.cells.extend([self.tag(), self.unique()]);
        self.pick(&[
            "t (tag, u) SELECT ?, ?",
            "t (tag, u) SELECT ?, ? FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM source WHERE s = 1)",
            "t (tag, u) SELECT ? + s, ? + s FROM source ORDER BY s LIMIT 3",
            "t (tag, u) SELECT ? + s, IF(s = 39, ?, NULL) FROM source ORDER BY s",
            "t (tag, id, u) SELECT ? + s, NULL, ? + s FROM source WHERE s < 3",
            "t (tag, u) SELECT ?, ? FROM source WHERE s > 99",
        ])
        .into()
    }

    fn insert(&mut self, it: &mut Statement) -> String {
        let verb = self.pick(&[
            "INSERT INTO",
            "INSERT INTO",
            "insert",
            "INSERT IGNORE INTO",
            "REPLACE INTO",
            "/* tag */ INSERT INTO",
        ]);
        let rows = if self.dice.u8(..5) == 0 { self.queried_rows(it) } else { self.listed_rows(it) };
        let (is_listed, is_view) = (!rows.contains("SELECT"), rows.starts_with('v'));
        let ending = match self.dice.u8(..9) {
            _ if is_view => "",
            0 if self.is_mariadb && is_listed => "RETURNING id, tag",
            _ if verb.starts_with("REPLACE") => "",
            1 => "ON DUPLICATE KEY UPDATE n = 20",
            2 => "ON DUPLICATE KEY UPDATE n = IFNULL(n, 20) + 100, id = LAST_INSERT_ID(id)",
            3 if !self.is_mariadb && rows.starts_with('`') => {
                "AS new (a, b, c) ON DUPLICATE KEY UPDATE n = a"
            }
            _ => "",
        };
        format!("{verb} {rows} {ending}")
    }

    fn statement(&mut self) -> Statement {
        let mut it = Statement { is_prepared: self.dice.bool(), ..Statement::default() };
        it.text = match self.dice.u8(..10) {
            0 => {
                it.is_prepared = false;
                let modes = ["SET sql_mode = ''", "SET sql_mode = DEFAULT"];
                self.pick(&[
                    "BEGIN",
                    "COMMIT",
                    "ROLLBACK",
                    "SET autocommit = 0",
                    "SET autocommit = 1",
                    modes[0],
                    modes[1],
                ])
                .into()
            }
            1 => self
                .pick(&[
                    "INSERT INTO history (n) VALUES (-4)",
                    "CALL note(-5)",
                    "UPDATE t SET n = 5 WHERE u < 9 ORDER BY tag",
                ])
                .into(),
            2 if self.dice.bool() => "DELETE FROM t WHERE u > 12 OR u IS NULL ORDER BY tag".into(),
            _ => self.insert(&mut it),
        };
        it
    }
}

fn agrees_with_itself(database: &MysqlServer, is_mariadb: bool) {
    let home = Sandbox::default();
    database.sql("CREATE DATABASE plain");
    home.run(&format!("create t --start {FIRST_KEY}")).ok();
    let server = crate::forwarding::serve(&home, &database.url(), "ids.t.id");
    let mut ours = Side::at(server.mysql_port(), "admin", ADMIN_TOKEN, "ids");
    let mut theirs = Side::at(database.port(), "seqmark", "s3cret", "plain");
    let seeds = std::env::var("SEQMARK_TEST_SEEDS").map_or(25, |count| count.parse().unwrap());
    let (mut author, mut refused) = (Author { dice: Rng::new(), is_mariadb, tag: 0, far: 0 }, 0);
    let mut cut_short = 0;
    for seed in 0..seeds {
        author.dice.seed(seed);
        let (schema, has_inserting_trigger) = author.schema();
        for side in [&mut ours, &mut theirs] {
            schema.iter().for_each(|statement| side.connection.query_drop(statement).unwrap());
            (side.tags, side.keys) = Default::default();
            side.rows("DO LAST_INSERT_ID(0)");
            side.connection.reset().unwrap();
        }
        let mut done = schema[2..].join("\n");
        for _ in 0..STATEMENTS {
            let (statement, asks_for_warnings) = (author.statement(), author.dice.bool());
            done += &format!("\n{statement:?}");
            match ours.run(&statement, asks_for_warnings) {
                Ok(seen) => {
                    let expected = theirs.run(&statement, asks_for_warnings).unwrap();
                    // The database can trip over a key that it has generated itself. Then the tables differ.
                    let tripped =
                        if statement.text.starts_with("REPLACE") { "error 1062" } else { "error 1869" };
                    if expected[0] == tripped && seen[0] != tripped {
                        cut_short += 1;
                        break;
                    }
                    // Where the database names a key that it did not store, the door may name none.
                    let difference = seen.iter().zip(&expected).find(|(seen, expected)| {
                        seen != expected && **seen != expected.replace("/ no row's key /", "/ 0 /")
                    });
                    assert_eq!(difference, None, "seed {seed}:\n{done}");
                }
                Err(cause) => {
                    assert!(statement.needs_forcing && has_inserting_trigger, "seed {seed}: {cause}\n{done}");
                    for side in [&mut ours, &mut theirs] {
                        side.rows("SELECT 1");
                    }
                    refused += 1;
                }
            }
        }
        let next: i64 = server.next("t");
        assert!(ours.keys.iter().all(|key| *key < next), "seed {seed}: the sequence is behind its table");
        author.far = author.far.max(next);
    }
    assert!(refused * 8 < seeds * STATEMENTS as u64, "{refused} were refused");
    assert!(cut_short * 20 <= seeds, "{cut_short} were cut short");
    println!("{seeds} schemas: {refused} statements were refused, and {cut_short} schemas cut short");
    assert!(!server.log().contains("without passing through"), "{}", server.log());
}

#[test]
fn on_mariadb() {
    agrees_with_itself(&MysqlServer::mariadb(Sandbox::default(), &[]), true);
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn on_mysql() {
    agrees_with_itself(&crate::mysql(Sandbox::default(), &[]), false);
}
