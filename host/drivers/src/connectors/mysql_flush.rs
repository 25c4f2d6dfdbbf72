//! Getting InnoDB's log onto the disk, where a commit does not do that by itself.

use std::time::{Duration, Instant};

use seqmark_core::{Code, Result};

use super::Driver;
use super::mysql_signs::shown;

/// Written where that is the only way to have the log flushed, or to wait for a replica.
const FLUSH_TABLE: &str = "seqmark_flush";
/// By default the server flushes by itself once a second.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);
const FLUSH_POLL: Duration = Duration::from_millis(20);

/// Gives a row only if a crash could lose the commit before it. With an unsynced binary log, a crash
/// undoes a transaction of which only the first half is in InnoDB's log.
#[cfg(feature = "mysql")]
pub(super) const IS_LAX: &str = "SELECT 'lax' FROM DUAL WHERE @@innodb_flush_log_at_trx_commit NOT IN (1, 3) \
     OR @@log_bin AND @@sync_binlog <> 1";

/// How far MariaDB's log has been written, and how far it is on disk. MySQL's figures for these lag, so
/// they prove nothing.
fn progress(driver: &mut dyn Driver) -> Result<Option<[u64; 2]>> {
    let found = shown(driver, "SHOW GLOBAL STATUS LIKE 'Innodb_lsn%'")?;
    let number = |name: &str| found.get(name)?.parse().ok();
    Ok(number("innodb_lsn_current").zip(number("innodb_lsn_flushed")).map(Into::into))
}

/// Says whether the user may run a script.
fn may(driver: &mut dyn Driver, script: &str) -> Result<bool> {
    match driver.send(script, &mut |_| Ok(())) {
        Err(error) if error.code == Code::Unavailable => Err(error),
        ran => Ok(ran.is_ok()),
    }
}

/// Commits a write of our own, which comes after all that is in the log. Says whether the user may.
pub(crate) fn write_after(driver: &mut dyn Driver, schema: Option<&str>) -> Result<bool> {
    let table = driver.dialect().qualified(schema, FLUSH_TABLE);
    let write =
        format!("INSERT INTO {table} VALUES (CONNECTION_ID() % 64, 0) ON DUPLICATE KEY UPDATE n = n + 1");
    let create = format!("CREATE TABLE IF NOT EXISTS {table} (id INT PRIMARY KEY, n BIGINT) ENGINE = InnoDB");
    Ok(may(driver, &write)? || may(driver, &format!("{create}; {write}"))?)
}

/// Where only the binary log is lax, a later transaction flushes all before it. Says whether one did.
fn flush_by_writing(driver: &mut dyn Driver, schema: Option<&str>) -> Result<bool> {
    let setting = shown(driver, "SELECT 'flushes', @@innodb_flush_log_at_trx_commit IN (1, 3)")?;
    Ok(setting.get("flushes").is_some_and(|flushes| flushes == "1") && write_after(driver, schema)?)
}

/// Returns once all that is in the log now is on disk.
pub(crate) fn flush(driver: &mut dyn Driver, schema: Option<&str>) -> Result<()> {
    let flush_logs = "FLUSH LOCAL ENGINE LOGS";
    let refusal = |or: &str| {
        Code::Unavailable.error(format!(
            "the database does not put its commits on disk, so a crash would repeat IDs; \
             set innodb_flush_log_at_trx_commit and sync_binlog to 1{or}"
        ))
    };
    let Some([wanted, flushed]) = progress(driver)? else {
        let is_flushed = may(driver, flush_logs)? || flush_by_writing(driver, schema)?;
        return if is_flushed { Ok(()) } else { Err(refusal(", or grant its user RELOAD")) };
    };
    let is_done =
        |driver: &mut dyn Driver| Ok(progress(driver)?.is_some_and(|[_, flushed]| flushed >= wanted));
    // With `innodb_flush_log_at_trx_commit` at 0, MariaDB accepts the statement and does nothing.
    if flushed >= wanted || may(driver, flush_logs)? && is_done(driver)? {
        return Ok(());
    }
    flush_by_writing(driver, schema)?;
    let began = Instant::now();
    while !is_done(driver)? {
        if began.elapsed() > FLUSH_TIMEOUT {
            return Err(refusal(""));
        }
        std::thread::sleep(FLUSH_POLL);
    }
    Ok(())
}
