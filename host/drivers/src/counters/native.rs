//! A counter that is the database's own sequence. Others may be using it, so it is only ever read
//! and drawn from.

use seqmark_core::{Code, Counter, Options, Result, refuse};
use seqmark_records::NativeSequence;

use super::{cell, columns};
use crate::connectors::{Dialect, Driver, mysql_flush, whole};

pub(super) fn describe(
    driver: &mut Box<dyn Driver>,
    schema: Option<&str>,
    name: &str,
) -> Result<NativeSequence> {
    let sequence = driver.qualified(schema, name);
    let sql = match driver.dialect() {
        Dialect::Postgres => format!(
            "SELECT seqstart, seqincrement, seqmin, seqmax, seqcycle::int, last_value, is_called::int FROM {sequence}, pg_sequence WHERE seqrelid = {}::regclass",
            driver.literal(&sequence)
        ),
        Dialect::Mysql => format!(
            "SELECT start_value, increment, minimum_value, maximum_value, cycle_option, next_not_cached_value, 0 FROM {sequence}"
        ),
        Dialect::Sqlite => refuse!(Invalid, "SQLite has no native sequences"),
    };
    let numbers =
        driver.rows(&sql)?.concat().iter().flatten().map(|cell| whole(cell)).collect::<Result<Vec<_>>>()?;
    let [start, step, min, max, cycle, value, is_taken] = numbers[..] else {
        refuse!(Invalid, "{sequence} is not a sequence");
    };
    if step == 0 {
        refuse!(
            Invalid,
            "{sequence} has INCREMENT 0, so its step depends on the server; give it one of its own"
        );
    }
    let next = value.checked_add(step * is_taken).filter(|next| (min..=max).contains(next));
    let wraps_to = (cycle != 0).then_some(if step > 0 { min } else { max });
    let options = Options {
        start: Some(start),
        step: Some(step),
        min: Some(min),
        max: Some(max),
        cycle: Some(cycle != 0),
        ..Options::default()
    };
    Ok(NativeSequence { options, next: next.or(wraps_to) })
}

/// Fails unless the user may draw from the sequence. Nothing is drawn.
pub(super) fn check_grants(driver: &mut Box<dyn Driver>, counter: &Counter) -> Result<()> {
    let sequence = driver.qualified(counter.schema.as_deref(), &counter.table);
    let (probe, grants) = match driver.dialect() {
        Dialect::Postgres => {
            let may = |what| format!("has_sequence_privilege({}, '{what}')", driver.literal(&sequence));
            (
                format!("SELECT 1 WHERE NOT ({} AND {})", may("USAGE, UPDATE"), may("SELECT")),
                "USAGE, SELECT ON SEQUENCE",
            )
        }
        Dialect::Mysql => (format!("SELECT NEXTVAL({sequence}) FROM DUAL WHERE 0"), "SELECT, INSERT ON"),
        Dialect::Sqlite => return Ok(()),
    };
    if driver.is_galera() {
        refuse!(
            Invalid,
            "the counter {counter} is a native sequence on Galera, whose nodes can give the same value; use a cell"
        );
    }
    if let Some(engine) = cell::unsafe_engine(driver, counter)? {
        refuse!(
            Invalid,
            "the counter {counter} has ENGINE = {engine}, so a crash can take it back; run: ALTER TABLE {sequence} ENGINE = InnoDB"
        );
    }
    let advice = format!("its user needs GRANT {grants} {sequence}");
    match driver.rows(&probe) {
        Ok(rows) if rows.is_empty() => Ok(()),
        Ok(_) => Err(Code::Other.error(format!("the counter {counter} cannot be drawn from; {advice}"))),
        Err(error) if error.message.contains("denied") => Err(error.code.error(format!("{error}; {advice}"))),
        Err(error) => Err(error),
    }
}

/// Refuses if a column that the sequence fills has an ID which it has yet to give. Otherwise it gives
/// sentences on the columns that could not be read.
pub(super) fn check_columns(driver: &mut Box<dyn Driver>, counter: &Counter) -> Result<Vec<String>> {
    let (schema, mut notes) = (counter.schema.as_deref(), Vec::new());
    let native = describe(driver, schema, &counter.table)?;
    match columns::furthest(driver, schema, &counter.table, &native, &mut notes)? {
        Some((column, id)) => Err(Code::WouldReissue.error(format!(
            "the column {column} has the ID {id}, which its sequence has yet to give; first move the sequence past that in its database"
        ))),
        None => Ok(notes),
    }
}

/// Ends the transaction, and returns once all that the sequence has given is on disk, and on any
/// synchronous replica.
///
/// A commit alone is not enough. A value can rest on a log record that another session wrote and has
/// not flushed, and a transaction that only drew has nothing of its own to wait for. So this writes
/// something later in the same log.
pub(super) fn commit_durably(driver: &mut Box<dyn Driver>, counter: &Counter) -> Result<()> {
    if driver.dialect() == Dialect::Postgres {
        // In a transaction of its own, since a refused draw may have aborted ours.
        let begin = driver.dialect().begin_write();
        let script = format!("COMMIT; {begin}; SELECT pg_logical_emit_message(true, 'seqmark', ''); COMMIT");
        return driver.execute(&script);
    }
    let is_replicated = driver.column("COMMIT; SELECT @@rpl_semi_sync_master_enabled + 0")? == ["1"];
    let schema = counter.schema.as_deref();
    // A flush touches nothing of the user's, but waits for no replica.
    if is_replicated && !mysql_flush::write_after(&mut **driver, schema)? {
        refuse!(
            Other,
            "MariaDB waits for no replica after a NEXTVAL, and the user of {counter} may write nothing that does; \
             grant it CREATE, SELECT, INSERT and UPDATE on the table seqmark_flush beside it"
        );
    }
    mysql_flush::flush(&mut **driver, schema)
}

pub(super) fn next_values(driver: &mut Box<dyn Driver>, counter: &Counter, values: u64) -> Result<Vec<i64>> {
    let sequence = driver.qualified(counter.schema.as_deref(), &counter.table);
    let sql = match driver.dialect() {
        // Values that this session has cached could be behind what another server has issued.
        Dialect::Postgres => format!(
            "DISCARD SEQUENCES; SELECT nextval({}) FROM generate_series(1, {values})",
            driver.literal(&sequence)
        ),
        // Rows from nothing but constants, which need no grant.
        _ => {
            let digits =
                (0..10).map(|digit| format!("SELECT {digit}")).collect::<Vec<_>>().join(" UNION ALL ");
            let tables: Vec<_> = (0..=values.ilog10()).map(|place| format!("({digits}) d{place}")).collect();
            format!("SELECT NEXTVAL({sequence}) FROM {} LIMIT {values}", tables.join(", "))
        }
    };
    driver.column(&sql)?.iter().map(|cell| whole(cell)).collect()
}
