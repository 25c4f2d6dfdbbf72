//! Reading a column of the user's own: its type, its furthest IDs, or all its values.

use std::cell::Cell;
use std::ops::RangeInclusive;

use seqmark_core::{Code, Feed, IdSet, Result, refuse};
use seqmark_records::{Column, Filler, OpenColumn};

use crate::connectors::{Dialect, Driver, whole};
use crate::slots::Slot;

/// The type of a row of `pg_attribute`, whose `pg_type` is joined to it.
pub(crate) const POSTGRES_TYPE: &str = "CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod) ELSE format_type(atttypid, atttypmod) END";
/// The query for the OID of the sequence that fills the column of a row `a` of `pg_attribute`.
pub(crate) const SEQUENCE_OF_COLUMN: &str = "SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON objid = d.oid \
       JOIN pg_sequence ON seqrelid = refobjid WHERE (adrelid, adnum) = (a.attrelid, a.attnum) \
       AND classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass \
     UNION ALL SELECT objid FROM pg_depend WHERE (refobjid, refobjsubid) = (a.attrelid, a.attnum) AND deptype = 'i' \
       AND classid = 'pg_class'::regclass AND refclassid = classid LIMIT 1";

/// How many rows PostgreSQL sends at a time.
const FETCH_ROWS: usize = 10_000;

/// A connection to a column. No transaction is open between its calls.
pub(crate) struct Reached {
    pub slot: Slot<Box<dyn Driver>>,
    pub feed: Feed,
}

impl Reached {
    fn with<T>(&mut self, work: impl FnOnce(&mut Box<dyn Driver>, &Feed) -> Result<T>) -> Result<T> {
        let lost = || Code::Unavailable.error("the connection was lost");
        work(self.slot.as_mut().ok_or_else(lost)?, &self.feed).inspect_err(|_| *self.slot = None)
    }
}

impl Drop for Reached {
    fn drop(&mut self) {
        // A file can be replaced under an open connection.
        self.slot.take_if(|driver| driver.dialect() == Dialect::Sqlite);
    }
}

impl OpenColumn for Reached {
    fn describe(&mut self) -> Result<Column> {
        self.with(describe)
    }

    fn furthest(&mut self, descends: bool, set: &IdSet) -> Result<Option<i64>> {
        self.with(|driver, feed| {
            furthest(driver, (feed.schema.as_deref(), &feed.table, &feed.column), descends, set)
        })
    }

    fn scan(&mut self, each: &mut dyn FnMut(&str)) -> Result<()> {
        self.with(|driver, feed| scan(driver, feed, each))
    }
}

fn scan(driver: &mut Box<dyn Driver>, feed: &Feed, each: &mut dyn FnMut(&str)) -> Result<()> {
    let (table, column) =
        (driver.qualified(feed.schema.as_deref(), &feed.table), driver.identifier(&feed.column));
    let (query, count) = (format!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL"), Cell::new(0));
    let mut give = |row: &[Option<&str>]| {
        count.set(count.get() + 1);
        row.iter().flatten().for_each(|value| each(value));
        Ok(())
    };
    if driver.dialect() != Dialect::Postgres {
        return driver.send(&query, &mut give);
    }
    // A policy that hides rows is to be an error.
    let begin = Dialect::Postgres.begin_read();
    driver.execute(&format!(
        "{begin}; SET LOCAL row_security = off; DECLARE seqmark NO SCROLL CURSOR FOR {query}"
    ))?;
    loop {
        driver.send(&format!("FETCH {FETCH_ROWS} FROM seqmark"), &mut give)?;
        if count.take() < FETCH_ROWS {
            return driver.execute("ROLLBACK");
        }
    }
}

pub(crate) fn describe(driver: &mut Box<dyn Driver>, feed: &Feed) -> Result<Column> {
    let query = type_query(&**driver, feed);
    let row = driver
        .rows(&query)?
        .pop()
        .map(|row| row.into_iter().map(Option::unwrap_or_default).collect::<Vec<_>>());
    let Some(Ok([type_name, default, counter])) = row.map(<[String; 3]>::try_from) else {
        refuse!(NotFound, "its user can see no such column; check the spelling, letter case and grants");
    };
    Ok(Column {
        fits: fits(driver.dialect(), &type_name),
        type_name,
        filler: filler(driver.dialect(), default, counter),
    })
}

/// `counter` is the name of PostgreSQL's sequence, or in other databases says whether it has AUTO_INCREMENT.
fn filler(dialect: Dialect, default: String, counter: String) -> Option<Filler> {
    let native =
        default.strip_prefix("nextval(`").and_then(|rest| rest.strip_suffix("`)")?.rsplit("`.`").next());
    match native {
        _ if dialect == Dialect::Postgres && !counter.is_empty() => Some(Filler::Sequence(counter)),
        _ if counter == "1" => Some(Filler::AutoIncrement),
        Some(name) => Some(Filler::Sequence(name.replace("``", "`"))),
        None => default.contains('(').then_some(Filler::Default(default)),
    }
}

/// The furthest ID in a set that a column of numbers has. No transaction may be open.
pub(crate) fn furthest(
    driver: &mut Box<dyn Driver>,
    (schema, table, column): (Option<&str>, &str, &str),
    descends: bool,
    set: &IdSet,
) -> Result<Option<i64>> {
    let (dialect, table, column) =
        (driver.dialect(), driver.qualified(schema, table), driver.identifier(column));
    let mut rows =
        format!("FROM {table} WHERE {column} BETWEEN {} AND {}", set.range.start(), set.range.end());
    if set.divisor > 1 {
        // In SQL, a negative number leaves a negative remainder.
        let exact = if dialect == Dialect::Postgres { "::numeric" } else { "" };
        let [above, below] = [0, set.divisor].map(|less| {
            let [low, high] = [set.remainders.start(), set.remainders.end()]
                .map(|left| i128::from(*left) - i128::from(less));
            format!("{column}{exact} % {} BETWEEN {low} AND {high}", set.divisor)
        });
        rows += &format!(" AND ({above} OR {below})");
    }
    let extreme = format!("{}({column})", if descends { "MIN" } else { "MAX" });
    // A policy that hides rows is to be an error. The time limits are inside that of a reply.
    let query = match dialect {
        Dialect::Postgres => {
            format!(
                "SET LOCAL row_security = off; SET LOCAL statement_timeout = '10s'; SELECT {extreme}::bigint {rows}"
            )
        }
        Dialect::Mysql => format!(
            "/*M! SET STATEMENT max_statement_time = 10 FOR */ SELECT /*+ MAX_EXECUTION_TIME(10000) */ CAST({extreme} AS SIGNED) {rows}"
        ),
        Dialect::Sqlite => format!("SELECT CAST({extreme} AS INTEGER) {rows}"),
    };
    let cell = driver.column(&format!("{}; {query}", dialect.begin_read())).map(|cells| cells.concat());
    let ended = driver.execute("ROLLBACK");
    cell.and_then(|cell| ended.and_then(|()| (!cell.is_empty()).then(|| whole(&cell)).transpose()))
}

/// Its row has the column's type, its default, and what counts for it.
fn type_query(driver: &(dyn Driver + 'static), Feed { schema, table, column, .. }: &Feed) -> String {
    let (column, schema) = (driver.literal(column), schema.as_deref());
    match driver.dialect() {
        Dialect::Postgres => format!(
            "SELECT {POSTGRES_TYPE}, \
             coalesce((SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)), typdefault), \
             (SELECT relname FROM pg_class WHERE oid = ({SEQUENCE_OF_COLUMN})) \
             FROM pg_attribute a JOIN pg_type y ON y.oid = atttypid WHERE attrelid = to_regclass({}) AND attname = {column}",
            driver.literal(&driver.qualified(schema, table))
        ),
        Dialect::Mysql => format!(
            "SELECT column_type, column_default, extra LIKE '%auto_increment%' FROM information_schema.columns WHERE {} \
             AND CONVERT(column_name USING utf8mb4) COLLATE utf8mb4_general_ci = {column}",
            driver.is_table(schema, table)
        ),
        Dialect::Sqlite => format!(
            "SELECT type, dflt_value, pk = 1 AND EXISTS (SELECT 1 FROM {} WHERE name = {table} COLLATE NOCASE AND sql LIKE '%AUTOINCREMENT%') \
             FROM pragma_table_xinfo({table}, {}) WHERE name = {column} COLLATE NOCASE",
            driver.qualified(schema, "sqlite_schema"),
            driver.schema_name(schema),
            table = driver.literal(table)
        ),
    }
}

/// The whole numbers that a type holds exactly, if it is one of numbers.
pub(crate) fn fits(dialect: Dialect, type_name: &str) -> Option<RangeInclusive<i64>> {
    let name = type_name.to_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let mut words = name.split(['(', ')', ',', ' ']).filter(|word| !word.is_empty());
    let bits = |bits: u32| {
        if has(&["unsigned"]) { (0, (1i128 << bits) - 1) } else { (-1 << (bits - 1), (1 << (bits - 1)) - 1) }
    };
    let within = |most: i128| (if has(&["unsigned"]) { 0 } else { -most }, most);
    let (low, high) = match words.next().unwrap_or_default() {
        // SQLite goes by parts of the type's name, and enforces no size.
        _ if dialect == Dialect::Sqlite && !has(&["int"]) && has(&["char", "clob", "text"]) => return None,
        _ if dialect == Dialect::Sqlite && !has(&["int"]) && has(&["real", "floa", "doub"]) => {
            within(1 << 53)
        }
        _ if dialect == Dialect::Sqlite => return Some(i64::MIN..=i64::MAX),
        "tinyint" => bits(8),
        "smallint" => bits(16),
        "mediumint" => bits(24),
        "int" | "integer" => bits(32),
        "bigint" => bits(64),
        "real" | "float" => within(1 << 24),
        "double" => within(1 << 53),
        "numeric" | "decimal" => {
            let [precision, scale] =
                [20, 0].map(|default| words.next().and_then(|word| word.parse().ok()).unwrap_or(default));
            within(10i128.pow(u32::saturating_sub(precision, scale).min(20)) - 1)
        }
        _ => return None,
    };
    Some(low.try_into().unwrap_or(i64::MIN)..=high.try_into().unwrap_or(i64::MAX))
}
