//! What PostgreSQL tells of where a store is, and of its standbys.

use seqmark_core::{Code, Result};
use seqmark_records::{DURABLE, Sign};

use super::Driver;

/// A row that is written once. Its `xmin` changes only if it is written again, as by loading a dump.
const ANCHOR: &str = "(SELECT xmin FROM seqmark_settings WHERE name_key = 'anchor')";
const WRITE_ANCHOR: &str = "INSERT INTO seqmark_settings VALUES ('anchor', '', 0) ON CONFLICT DO NOTHING";
const STARTED: &str = "extract(epoch FROM pg_postmaster_start_time())";
/// From the log that is being written, since the control file has the old one until a checkpoint.
const TIMELINE: &str = "left(pg_walfile_name('1/1'), 8)";
/// For a role that may not call that. Between a promotion and its checkpoint, the second has the new one.
const CONTROL_TIMELINE: &str = "(SELECT upper(lpad(to_hex(greatest(timeline_id, min_recovery_end_timeline)), 8, '0')) \
     FROM pg_control_checkpoint(), pg_control_recovery())";

/// Each sign, with the expression that gives it.
fn expressions() -> Vec<(Sign, String)> {
    // Neon's and Aurora's storage is durable without these settings.
    let fragile = format!(
        "CASE WHEN current_setting('fsync')::bool AND current_setting('full_page_writes')::bool \
         OR current_setting('neon.timeline_id', true) <> '' OR to_regproc('aurora_version') IS NOT NULL \
         THEN '{DURABLE}' ELSE {STARTED}::text END"
    );
    vec![
        (Sign::Cluster, "(pg_control_system()).system_identifier".into()),
        (Sign::Timeline, TIMELINE.into()),
        (Sign::Database, "(SELECT oid FROM pg_database WHERE datname = current_database())".into()),
        (Sign::Table, "to_regclass('seqmark_sequences')::oid".into()),
        (Sign::Rows, ANCHOR.into()),
        (Sign::Branch, "current_setting('neon.timeline_id', true)".into()),
        (Sign::Fragile, fragile),
    ]
}

/// A standby tells nothing.
fn query(signs: &[(Sign, String)]) -> String {
    let has = |wanted| signs.iter().any(|(sign, _)| *sign == wanted);
    let lineage = match has(Sign::Cluster) && has(Sign::Timeline) {
        true => r#"concat("cluster", '/', to_regclass('seqmark_store')::oid), timeline"#,
        false => "'', ''",
    };
    let (mut pairs, mut values) = (String::new(), Vec::new());
    for (key, expression) in signs.iter().map(|(sign, expression)| (sign.key(), expression)) {
        pairs += &format!(r#"'{key}', concat("{key}"), "#);
        values.push(format!(r#"{expression} AS "{key}""#));
    }
    let values = values.join(", ");
    format!(
        "SELECT 'lineage', {lineage}, 0, {pairs}'' FROM (SELECT {values} WHERE NOT pg_is_in_recovery()) signs"
    )
}

/// The query for every sign that this role can read. Some hosted databases withhold functions.
pub(super) fn lineage(driver: &mut Box<dyn Driver>) -> Result<String> {
    let mut signs = expressions();
    let mut row = driver.try_rows(&query(&signs))?;
    if row.is_none() {
        let others = [(Sign::Timeline, CONTROL_TIMELINE.into()), (Sign::Started, STARTED.into())];
        for (sign, expression) in std::mem::take(&mut signs).into_iter().chain(others) {
            let is_needless = [Sign::Timeline, Sign::Started].contains(&sign)
                && signs.iter().any(|(known, _)| *known == Sign::Timeline);
            let alone = [(sign, expression)];
            if !is_needless && driver.try_rows(&query(&alone))?.is_some() {
                signs.extend(alone);
            }
        }
        row = driver.try_rows(&query(&signs))?;
    }
    let cells = row.unwrap_or_default().concat();
    if cells.windows(2).any(|pair| pair == [Some(Sign::Rows.key().into()), Some(String::new())]) {
        // Until someone who may write has done this, the other signs must do.
        let _ = driver.execute(WRITE_ANCHOR);
    }
    Ok(query(&signs))
}

/// A commit's wait ends early only if it is cancelled, which the driver reports, or if this setting is emptied.
pub(super) fn check_replicated(driver: &mut Box<dyn Driver>) -> Result<()> {
    if driver.column("SHOW synchronous_standby_names")? != [""] {
        return Ok(());
    }
    Err(Code::Unavailable.error("synchronous_standby_names is empty"))
}
