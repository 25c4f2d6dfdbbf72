//! Every pair of column types in the three databases, with values at their edges. A value is refused, or it
//! reads back as what it was. `SEQMARK_TEST_VALUES` gives the number of values for each pair.

use std::collections::HashMap;

use rusqlite::types::Value;
use seqmark_drivers::rows::{Column, Landing, Selection, Source, Target, cells};
use seqmark_tests::*;

/// The first letter says what its values are: exact, single, double, boolean, text, padded text, JSON, bytes or times.
const TYPES: [&[&str]; 3] = [
    &[
        "n smallint",
        "n bigint",
        "n numeric",
        "n numeric(7,2)",
        "n numeric(7,-2)",
        "n numeric(3,5)",
        "f real",
        "d double precision",
        "b boolean",
        "t text",
        "t varchar(3)",
        "p char(5)",
        "t uuid",
        "t json",
        "j jsonb",
        "y bytea",
        "m date",
        "m time(0)",
        "m time",
        "m timestamp(0)",
        "m timestamp",
        "m timestamptz",
        "t money",
        "t interval(0)",
        "t inet",
        "t bit(3)",
        "t name",
        "t numeric(3,1)[]",
        "t timetz(0)",
        "t \"char\"",
    ],
    &[
        "n TINYINT",
        "n BIGINT",
        "n BIGINT UNSIGNED",
        "n DECIMAL(7,2)",
        "n DECIMAL(65,30)",
        "n BIT(64)",
        "n YEAR",
        "f FLOAT",
        "d DOUBLE",
        "t TEXT",
        "t TINYTEXT",
        "t VARCHAR(3)",
        "t VARCHAR(40) CHARACTER SET latin1",
        "p CHAR(5)",
        "t ENUM('a', '2', '1', 'it''s')",
        "t SET('a', 'b')",
        "j JSON",
        "y BLOB",
        "y BINARY(2)",
        "m DATE",
        "m TIME",
        "m TIME(6)",
        "m DATETIME",
        "m DATETIME(6)",
        "m TIMESTAMP(3) NULL",
    ],
    &["a INTEGER", "a REAL", "a NUMERIC", "a TEXT", "a BLOB"],
];
const ONLY_IN_MARIADB: [&str; 3] = ["t UUID", "t INET4", "t INET6"];
const NUMBERS: &str = "0|1|-1|5|127|128|2031|12345|12300|1.239|-0.5|0.1|0.001|0.30000000000000004|16777217|9007199254740993|\
    1152921504606846976|1152921504606847000|9223372036854775807|-9223372036854775808|18446744073709551615|1e22|1e300|5e-324|\
    99999.995|NaN|Infinity";
const TEXTS: &str = "|a|A|a |abc |b,a|a,b|2|007|1.239|1.50|$1.24|1e5| 5|é😀|it's|true|101|1 day 00:00:00.6|00:00:01|{1.25}|{1.2}|\
    10.0.0.1|10.0.0.1/32|::1|0:0::1|0a1b2c3d-0000-4000-8000-00000000abcd|0A1B2C3D-0000-4000-8000-00000000ABCD|{\"a\": [1.5, null]}|\
    12:00:00.5+02";
const TIMES: &str = "2032-02-29|0001-01-01|0000-00-00|9999-12-31 23:59:59.999999|2031-03-30 02:30:00.5|2031-03-30 02:30:00|\
    1970-01-01 00:00:01|1969-12-31 23:59:59|2031-03-30T02:30:00+05:45|23:59:59.999999|24:00:00|-838:59:59|10:00|infinity";

#[derive(Clone, Debug, PartialEq)]
enum Meaning {
    Null,
    Number(String),
    /// And whether it has only 24 bits.
    Float(f64, bool),
    /// With the letter of its type.
    Text(String, char),
    Bytes(Vec<u8>),
}

fn plain(decimal: &str) -> String {
    let short =
        if decimal.contains('.') { decimal.trim_end_matches('0').trim_end_matches('.') } else { decimal };
    if short == "-0" { "0" } else { short }.into()
}

fn plain_time(text: &str) -> String {
    match (
        text.parse::<jiff::Timestamp>(),
        text.parse::<jiff::civil::DateTime>(),
        text.parse::<jiff::civil::Time>(),
    ) {
        (Ok(instant), ..) => jiff::tz::TimeZone::UTC.to_datetime(instant).to_string(),
        (_, Ok(time), _) => time.to_string(),
        (.., Ok(time)) => time.to_string(),
        _ => plain(text.trim_end_matches("+00:00").trim_end_matches("+00")).replace(" 00:00:00", ""),
    }
}

#[expect(clippy::cast_possible_truncation, reason = "it was one before")]
fn single(float: f64) -> f32 {
    float as f32
}

/// The decimals that a float stands for.
fn decimals(float: f64, is_single: bool) -> Vec<String> {
    match () {
        () if !float.is_finite() => vec![float.to_string().replace("inf", "Infinity")],
        () if float.fract() == 0.0 => vec![plain(&format!("{float:.0}"))],
        () => [float.to_string()].into_iter().chain(is_single.then(|| single(float).to_string())).collect(),
    }
}

fn is_same(one: &Meaning, other: &Meaning) -> bool {
    use Meaning::*;
    let one_way = |one: &Meaning, other: &Meaning| match (one, other) {
        (Number(digits), Float(float, is_single)) => decimals(*float, *is_single).contains(digits),
        (Float(own, is_single), Float(..)) => {
            decimals(*own, *is_single).into_iter().any(|digits| is_same(&Number(digits), other))
        }
        (Number(digits), Text(text, _)) => {
            [plain(text.trim_end()), text.trim_end().replace("true", "1").replace("false", "0")]
                .contains(digits)
        }
        (Float(float, true), Text(text, _)) if text.trim_end().parse() == Ok(single(*float)) => true,
        (Float(float, _), Text(text, _)) => {
            text.trim_end().parse().is_ok_and(|read: f64| read == *float || read.is_nan() && float.is_nan())
        }
        (Text(own, 'p'), Text(theirs, kind)) => {
            own.trim_end() == theirs || *kind == 'p' && own.trim_end() == theirs.trim_end() || own == theirs
        }
        (Text(own, 'm'), Text(theirs, _)) => plain_time(own) == plain_time(theirs.trim_end()),
        (Text(own, 'j'), Text(theirs, _)) => {
            let [own, theirs] =
                [own, theirs].map(|text| serde_json::from_str::<serde_json::Value>(text).ok());
            own.is_some()
                && (own == theirs
                    || own
                        .as_ref()
                        .and_then(|it| it.as_f64())
                        .is_some_and(|it| Some(it) == theirs.and_then(|it| it.as_f64())))
        }
        (Text(own, _), Text(theirs, _)) => own == theirs,
        (Text(text, _), Bytes(bytes)) => text.as_bytes() == bytes,
        _ => one == other,
    };
    one_way(one, other) || one_way(other, one)
}

/// A database with the table `s` of values, and the table `d` for copies. Each has a column of every type.
struct Site<'a> {
    location: String,
    server: Option<&'a dyn DatabaseServer>,
    types: Vec<(char, &'static str)>,
}

impl Site<'_> {
    fn is_postgres(&self) -> bool {
        self.location.starts_with("postgres")
    }

    fn fill(&self) {
        let columns: Vec<_> =
            self.types.iter().enumerate().map(|(place, (_, name))| format!("c{place} {name}")).collect();
        let mut script = ["s", "d"]
            .map(|table| format!("CREATE TABLE {table} (k VARCHAR(30), {});\n", columns.join(", ")))
            .concat();
        for (place, (kind, _)) in self.types.iter().enumerate() {
            let pools = match kind {
                'n' | 'f' | 'd' | 'b' => &[NUMBERS][..],
                'm' => &[TIMES],
                'a' => &[NUMBERS, TEXTS, TIMES],
                _ => &[TEXTS],
            };
            for (row, value) in pools.iter().flat_map(|pool| pool.split('|')).enumerate() {
                let is_bare = !self.is_postgres()
                    && "nfda".contains(*kind)
                    && NUMBERS.split('|').take(25).any(|number| number == value);
                let value = if is_bare { value.into() } else { format!("'{}'", value.replace('\'', "''")) };
                script += &format!("INSERT INTO s (k, c{place}) VALUES ('{place}.{row}', {value});\n");
            }
        }
        // Each database keeps the values that it can.
        match self.server {
            None => rusqlite::Connection::open(&self.location)
                .unwrap()
                .execute_batch(&format!("BEGIN; {script} COMMIT"))
                .unwrap(),
            Some(server) if self.is_postgres() => {
                drop(server.sql(&format!("\\set ON_ERROR_STOP off\n{script}")))
            }
            Some(server) => {
                let mut connection = mysql_login(server.port(), "seqmark", "s3cret").unwrap();
                let statements = ["USE ids", "SET sql_mode = 'STRICT_ALL_TABLES', autocommit = 0"]
                    .into_iter()
                    .chain(script.lines());
                statements.chain(["COMMIT"]).for_each(|statement| {
                    drop(mysql::prelude::Queryable::query_drop(&mut connection, statement))
                });
            }
        }
    }

    /// What the database's own client says that a column has, by each row's `k`.
    fn meanings(&self, table: &str, place: usize) -> HashMap<String, Meaning> {
        let (kind, column) = (self.types[place].0, format!("c{place}"));
        let query = |value: &str| format!("SELECT k, {value} FROM {table} WHERE {column} IS NOT NULL");
        let Some(server) = self.server else {
            let meaning = |value| match value {
                Value::Integer(number) => Meaning::Number(number.to_string()),
                Value::Real(float) => Meaning::Float(float, false),
                Value::Text(text) => Meaning::Text(text, 't'),
                Value::Blob(bytes) => Meaning::Bytes(bytes),
                Value::Null => Meaning::Null,
            };
            let file = rusqlite::Connection::open(&self.location).unwrap();
            let mut rows = file.prepare(&query(&column)).unwrap();
            return rows
                .query_map([], |row| Ok((row.get(0)?, meaning(row.get(1)?))))
                .unwrap()
                .map(Result::unwrap)
                .collect();
        };
        let value = match (self.is_postgres(), kind) {
            (true, 'y') => format!("encode({column}, 'hex')"),
            (true, 'f') => format!("encode({column}::float8::text::bytea, 'hex')"),
            (true, 'b') => format!("encode({column}::int::text::bytea, 'hex')"),
            (true, _) => format!("encode(convert_to(format('%s', {column}), 'UTF8'), 'hex')"),
            (false, 'y') => format!("HEX({column})"),
            (false, 'f') => format!("HEX(CONCAT({column} + 0e0))"),
            (false, 'n') => format!("HEX(CONCAT({column} + 0))"),
            (false, _) => format!("HEX(CONVERT(CONCAT({column}) USING utf8mb4))"),
        };
        let read = |line: &str| {
            let (key, hex) = line.split_once('\t').unwrap();
            let bytes: Vec<_> =
                (0..hex.len() / 2).map(|at| u8::from_str_radix(&hex[2 * at..][..2], 16).unwrap()).collect();
            let text = String::from_utf8_lossy(&bytes).into_owned();
            let meaning = match kind {
                'y' => Meaning::Bytes(bytes),
                'n' | 'b' => Meaning::Number(plain(&text)),
                'f' | 'd' => Meaning::Float(text.parse().unwrap(), kind == 'f'),
                _ => Meaning::Text(text, kind),
            };
            (key.into(), meaning)
        };
        server.sql(&query(&value)).lines().map(read).collect()
    }

    fn target(&self) -> Target {
        Target::open(&self.location, "d", Landing::default()).unwrap()
    }
}

/// A value as `copy` reads it, and as its database's client does.
struct Sample {
    column: Column,
    cell: Vec<u8>,
    meaning: Meaning,
    told: String,
}

fn samples(site: &Site, place: usize) -> Vec<Sample> {
    let query = format!("SELECT k, c{place} FROM s WHERE c{place} IS NOT NULL");
    let (mut source, meanings) =
        (Source::open(&site.location, Some(Selection::Query(&query))).unwrap(), site.meanings("s", place));
    let (columns, mut all) = (source.columns.clone(), Vec::new());
    let mut take = |rows: Vec<u8>| {
        for [key, cell] in
            cells::rows(&rows).map(|row| <[_; 2]>::try_from(cells::split(row).collect::<Vec<_>>()).unwrap())
        {
            let meaning = meanings[str::from_utf8(columns[0].untagged(key)).unwrap()].clone();
            all.push(Sample {
                column: columns[1].clone(),
                cell: cell.into(),
                told: format!("{meaning:?} in {}", site.types[place].1),
                meaning,
            });
        }
        Ok(())
    };
    source.read(&mut take).unwrap();
    assert!(!all.is_empty(), "{} has no values", site.types[place].1);
    all
}

fn offer(target: &mut Target, key: usize, place: usize, sample: &Sample) -> seqmark_core::Result<()> {
    let mut column = sample.column.clone();
    column.name = format!("c{place}");
    target.expect(&[Column::of_text("k"), column])?;
    target.write([format!("{key}\t").as_bytes(), &sample.cell, b"\n"].concat())?;
    target.finish()
}

fn each_value_arrives_or_is_refused(mysql: &MysqlServer, more: &[&'static str]) {
    let (home, theirs) = (Sandbox::default(), Sandbox::default());
    theirs.write("rules", "host all all 127.0.0.1/32 trust");
    let postgres = Postgres::start(theirs, &["--hba-file=rules", "--timezone=UTC"]);
    mysql.sql("SET GLOBAL time_zone = '+00:00'; ALTER DATABASE ids CHARACTER SET utf8mb4");
    let places: [(_, Option<&dyn DatabaseServer>, _); 3] = [
        (postgres.url(), Some(&postgres), TYPES[0].to_vec()),
        (mysql.url(), Some(mysql), [TYPES[1], more].concat()),
        (home.path("a.db").display().to_string(), None, TYPES[2].to_vec()),
    ];
    let sites = places.map(|(location, server, types)| Site {
        location,
        server,
        types: types.iter().map(|each| (each.chars().next().unwrap(), &each[2..])).collect(),
    });
    sites.iter().for_each(Site::fill);
    let sources: Vec<_> =
        sites.iter().flat_map(|site| (0..site.types.len()).map(|place| samples(site, place))).collect();
    let most = std::env::var("SEQMARK_TEST_VALUES").map_or(4, |count| count.parse().unwrap());
    let (mut dice, mut changed) = (fastrand::Rng::with_seed(23), Vec::new());
    for site in &sites {
        let (mut trial, mut taken) = (site.target(), Vec::new());
        for (place, values) in
            (0..site.types.len()).flat_map(|place| sources.iter().map(move |values| (place, values)))
        {
            for sample in dice.choose_multiple(values, most) {
                match offer(&mut trial, 0, place, sample) {
                    Ok(()) => taken.push((place, sample)),
                    // PostgreSQL's own refusal ends its transaction.
                    Err(error) if site.is_postgres() && !error.message.contains("the column \"c") => {
                        trial = site.target()
                    }
                    Err(_) => {}
                }
            }
        }
        drop(trial);
        let mut target = site.target();
        taken
            .iter()
            .enumerate()
            .for_each(|(key, (place, sample))| offer(&mut target, key, *place, sample).unwrap());
        target.commit().unwrap();
        let arrived: Vec<_> = (0..site.types.len()).map(|place| site.meanings("d", place)).collect();
        assert!(
            arrived.iter().all(|values| !values.is_empty())
                && taken.len() > sources.len() * site.types.len() / 4
        );
        for (key, (place, sample)) in taken.iter().enumerate() {
            let read = arrived[*place].get(&key.to_string()).unwrap_or(&Meaning::Null);
            if !is_same(&sample.meaning, read) {
                changed.push(format!("{} became {read:?} in {}", sample.told, site.types[*place].1));
            }
        }
    }
    assert!(changed.is_empty(), "{}", changed.join("\n"));
}

#[test]
fn with_mariadb() {
    each_value_arrives_or_is_refused(&MysqlServer::mariadb(Sandbox::default(), &[]), &ONLY_IN_MARIADB);
}

#[test]
#[cfg_attr(not(feature = "mysql"), ignore = "MySQL is not installed")]
fn with_mysql() {
    each_value_arrives_or_is_refused(&crate::mysql(Sandbox::default(), &[]), &[]);
}
