//! What MySQL and MariaDB tell of where a store is, and of their replicas.

use std::collections::HashMap;

use seqmark_core::{Code, Result, refuse};
use seqmark_records::Sign;
use seqmark_tables::TABLES;

use super::Driver;

/// The head's row has a `FLOAT` with this value. The server prints only six of its digits, so any dump
/// changes it. Replication, `OPTIMIZE TABLE` and upgrades all keep it, as they keep no identity of a table.
macro_rules! canary {
    () => {
        "16777215"
    };
}

pub(super) const FORGET_DUMP: &str = concat!("UPDATE seqmark_store SET canary = ", canary!());
const IS_FROM_A_DUMP: &str = concat!("(SELECT COUNT(*) FROM seqmark_store WHERE canary <> ", canary!(), ")");
const TABLE_MADE: &str = "(SELECT IFNULL(MAX(LPAD(FLOOR(UNIX_TIMESTAMP(create_time)), 12, '0')), '') FROM information_schema.tables \
     WHERE table_schema = DATABASE() AND table_name = 'seqmark_names')";

/// The rows of `SHOW VARIABLES` and `SHOW STATUS`, by their names in lower case.
pub(super) fn shown(driver: &mut dyn Driver, script: &str) -> Result<HashMap<String, String>> {
    let mut all = HashMap::new();
    driver.send(script, &mut |row| {
        all.extend(row[0].zip(row[1]).map(|(name, value)| (name.to_ascii_lowercase(), value.into())));
        Ok(())
    })?;
    Ok(all)
}

/// Says whether the store has its canary, after adding that if it is missing and the user may.
fn has_canary(driver: &mut Box<dyn Driver>) -> Result<bool> {
    let unset = "SELECT id FROM seqmark_store WHERE canary IS NULL";
    let mut rows = driver.try_rows(unset)?;
    if rows.is_none() {
        // It fails too if another program was first.
        let _ = driver.execute("ALTER TABLE seqmark_store ADD COLUMN canary FLOAT");
        rows = driver.try_rows(unset)?;
    }
    let Some(rows) = rows else { return Ok(false) };
    Ok(rows.is_empty() || driver.execute(&format!("{FORGET_DUMP} WHERE canary IS NULL")).is_ok())
}

/// The query for the signs of a store. It refuses tables that have no transactions.
pub(super) fn lineage(driver: &mut Box<dyn Driver>) -> Result<String> {
    let tables = TABLES.join("', '");
    let found = shown(
        &mut **driver,
        &format!(
            "SHOW GLOBAL STATUS LIKE 'wsrep_cluster_state_uuid'; SHOW GLOBAL VARIABLES LIKE 'server_u%id'; \
             SELECT 'made', {TABLE_MADE}; SELECT 'unsafe', table_name FROM information_schema.tables \
             WHERE table_schema = DATABASE() AND table_name IN ('{tables}') AND engine <> 'InnoDB'"
        ),
    )?;
    if let Some(table) = found.get("unsafe") {
        refuse!(
            Other,
            "the store's table {table} has no transactions, and so could repeat IDs; run: ALTER TABLE {table} ENGINE = InnoDB"
        );
    }
    let has_canary = has_canary(driver)?;
    let is_from_a_dump = if has_canary { IS_FROM_A_DUMP } else { "0" };
    // Each node of a Galera cluster has an identity and files of its own, and they all have every commit.
    let cluster =
        found.get("wsrep_cluster_state_uuid").filter(|uuid| !uuid.trim_matches(['0', '-']).is_empty());
    if let Some(uuid) = cluster {
        return Ok(format!("SELECT 'lineage', {}, '', {is_from_a_dump}, ''", driver.literal(uuid)));
    }
    let mut signs = String::new();
    if !has_canary {
        signs += &format!("'{}', {TABLE_MADE}, ", Sign::TableMade.as_ref());
    }
    if let Some((uid, made)) = found.get("server_uid").zip(found.get("made")) {
        for (sign, value) in [(Sign::Machine, uid), (Sign::FilesMade, made)] {
            signs += &format!("'{}', {}, ", sign.as_ref(), driver.literal(value));
        }
    }
    let server = if found.contains_key("server_uuid") { "server_uuid" } else { "server_id" };
    Ok(format!("SELECT 'lineage', '', @@GLOBAL.{server}, {is_from_a_dump}, {signs}''"))
}

/// A wait that times out switches semi-synchronous replication off, until a replica has every commit again.
/// So if it is on after a commit, a replica has that one.
pub(super) fn check_replicated(driver: &mut Box<dyn Driver>) -> Result<()> {
    if driver.is_galera() {
        return Ok(());
    }
    let script = "SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync%'; SHOW GLOBAL VARIABLES LIKE 'rpl_semi_sync%wait_no%'; \
                  SELECT 'log_bin', @@GLOBAL.log_bin AND @@SESSION.sql_log_bin";
    let found = shown(&mut **driver, script)?;
    let value = |ending: &str| {
        let of = |role| found.get(&format!("rpl_semi_sync_{role}_{ending}"));
        of("master").or(of("source")).map(String::as_str)
    };
    let cause = if value("status") != Some("ON") {
        "semi-synchronous replication is off, or has timed out"
    } else if value("clients").is_none_or(|count| count == "0") {
        "no semi-synchronous replica is connected"
    } else if value("wait_no_slave").or(value("wait_no_replica")) == Some("OFF") {
        "commits do not wait while the replicas are away, since rpl_semi_sync_master_wait_no_slave is off"
    } else if found.get("log_bin").is_none_or(|is_on| is_on == "0") {
        "the binary log is off"
    } else {
        return Ok(());
    };
    Err(Code::Unavailable.error(cause))
}
