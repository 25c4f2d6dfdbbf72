//! Settings under which a database can lose commits. Seqmark then stops, or takes longer over its own.

use seqmark_core::Result;

use super::mysql_signs::shown;
use super::{Dialect, Driver};

/// The longest time-out that MySQL takes, which is 49 days.
const ENDLESS_MS: u64 = u32::MAX as u64;

const SLOWER: &str = "so each reservation waits until the log has been flushed, which can take a second";

/// Those of the server, and of some tables or sequences in it. Each names its setting.
pub(crate) fn risks(
    driver: &mut Box<dyn Driver>,
    schema: Option<&str>,
    tables: &[&str],
) -> Result<Vec<String>> {
    match driver.dialect() {
        Dialect::Postgres => postgres(driver, schema, tables),
        Dialect::Mysql => mysql(driver),
        // Each connection asks for what it needs.
        Dialect::Sqlite => Ok(Vec::new()),
    }
}

fn postgres(driver: &mut Box<dyn Driver>, schema: Option<&str>, tables: &[&str]) -> Result<Vec<String>> {
    let relation =
        |table: &&str| format!("to_regclass({})", driver.literal(&driver.qualified(schema, table)));
    let relations = tables.iter().map(relation).collect::<Vec<_>>().join(", ");
    driver.column(&format!(
        "SELECT name || ' is off, so a crash can lose commits, and Seqmark then stops' FROM pg_settings WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off' \
         UNION ALL SELECT 'synchronous_standby_names is empty, so its replicas are asynchronous, and one that is promoted can be behind' \
         FROM pg_stat_replication WHERE current_setting('synchronous_standby_names') = '' HAVING count(*) > 0 \
         UNION ALL SELECT relname || ' is UNLOGGED, so a crash empties it, and Seqmark then stops' FROM pg_class WHERE relpersistence = 'u' AND oid IN ({relations})"
    ))
}

fn mysql(driver: &mut Box<dyn Driver>) -> Result<Vec<String>> {
    let settings = shown(
        &mut **driver,
        "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('innodb_flush_log_at_trx_commit', 'log_bin', 'sync_binlog') \
         OR Variable_name LIKE 'rpl_semi_sync%'; SHOW GLOBAL STATUS LIKE 'Slaves_connected'",
    )?;
    let is = |name: &str, values: &[&str]| settings.get(name).is_some_and(|value| values.contains(&&**value));
    let mut risks = Vec::new();
    if !is("innodb_flush_log_at_trx_commit", &["1", "3"]) {
        risks.push(format!("innodb_flush_log_at_trx_commit is not 1, {SLOWER}"));
    }
    if is("log_bin", &["ON"]) && !is("sync_binlog", &["1"]) {
        risks.push(format!("the binary log is on, and sync_binlog is not 1, {SLOWER}"));
    }
    let semi_sync = ["rpl_semi_sync_master", "rpl_semi_sync_source"];
    if let Some(prefix) = semi_sync.iter().find(|prefix| is(&format!("{prefix}_enabled"), &["ON"])) {
        let timeout = settings.get(&format!("{prefix}_timeout")).and_then(|value| value.parse::<u64>().ok());
        if timeout.is_some_and(|timeout| timeout < ENDLESS_MS) {
            risks.push(format!(
                "{prefix}_timeout is under {ENDLESS_MS}, and after it replication is asynchronous"
            ));
        }
    } else if settings.get("slaves_connected").is_some_and(|count| count != "0") {
        risks.push("rpl_semi_sync_master_enabled is off, so its replicas are asynchronous, and one that is promoted can be behind".into());
    }
    Ok(risks)
}
