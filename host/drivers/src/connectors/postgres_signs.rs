//! What PostgreSQL tells of where a store is, and of its standbys.

use seqmark_core::{Code, Result};
use seqmark_records::{DURABLE, Sign};

use super::Driver;

/// A row that is written once. Its `xmin` changes only if it is written again, as by loading a dump.
const ANCHOR: &str = "(SELECT xmin FROM seqmark_settings WHERE name_key = 'anchor')";
const WRITE_ANCHOR: &str = "INSERT INTO seqmark_settings VALUES ('anchor', '', 0) ON CONFLICT DO NOTHING";
/// Between a promotion and its checkpoint, the second has the new one.
const CONTROL_TIMELINE: &str = "(SELECT upper(lpad(to_hex(greatest(timeline_id, min_recovery_end_timeline)), 8, '0')) \
     FROM pg_control_checkpoint(), pg_control_recovery())";

/// The ways to read each value that [`lineage_row`] takes, the quickest first. Every commit reads them, and
/// PostgreSQL takes longer to plan an expression than to run it, so they are as bare as can be.
const VALUES: [&[&str]; 11] = [
    &["(pg_control_system()).system_identifier"],
    // From the log that is being written, since the control file has the old one until a checkpoint.
    &["pg_walfile_name('1/1')", CONTROL_TIMELINE],
    &["pg_relation_filepath('pg_class')", "(SELECT oid FROM pg_database WHERE datname = current_database())"],
    &["to_regclass('seqmark_store')::oid"],
    &["to_regclass('seqmark_sequences')::oid"],
    &[ANCHOR],
    &["current_setting('neon.timeline_id', true)"],
    &["to_regproc('aurora_version')"],
    &["current_setting('fsync')"],
    &["current_setting('full_page_writes')"],
    &["extract(epoch FROM pg_postmaster_start_time())"],
];

/// A standby tells nothing.
fn query(values: &[&str]) -> String {
    format!("SELECT 'lineage', {} WHERE NOT pg_is_in_recovery()", values.join(", "))
}

/// The query for every value that this role can read. Some hosted databases withhold functions.
pub(super) fn lineage(driver: &mut Box<dyn Driver>) -> Result<String> {
    let mut values = VALUES.map(|ways| ways[0]);
    if driver.try_rows(&query(&values))?.is_none() {
        for (value, ways) in values.iter_mut().zip(VALUES) {
            *value = "NULL";
            for way in ways {
                if *value == "NULL" && driver.try_rows(&query(&[way]))?.is_some() {
                    *value = way;
                }
            }
        }
    }
    if values.contains(&ANCHOR) && driver.rows(&query(&[ANCHOR]))?.concat().contains(&None) {
        // Until someone who may write has done this, the other signs must do.
        let _ = driver.execute(WRITE_ANCHOR);
    }
    Ok(query(&values))
}

/// Turns that query's row into the one of [`Connection::look_up`](crate::Connection::look_up).
pub(super) fn lineage_row(row: &[Option<&str>]) -> Vec<String> {
    let [tag, cluster, log, file, head, table, rows, branch, aurora, fsync, full_pages, started] =
        std::array::from_fn(|place| row.get(place).copied().flatten().unwrap_or_default());
    let timeline = log.get(..8).unwrap_or_default();
    // A table's file is in a folder that is named by the database's OID.
    let database = file.rsplit('/').nth(1).unwrap_or(file);
    // Neon's and Aurora's storage is durable without these settings.
    let is_durable = [fsync, full_pages] == ["on", "on"] || !branch.is_empty() || !aurora.is_empty();
    let signs = [
        (Sign::Cluster, cluster),
        (Sign::Timeline, timeline),
        (Sign::Started, if timeline.is_empty() { started } else { "" }),
        (Sign::Database, database),
        (Sign::Table, table),
        (Sign::Rows, rows),
        (Sign::Branch, branch),
        (Sign::Fragile, if is_durable { DURABLE } else { started }),
    ];
    let store = format!("{cluster}/{head}");
    let lineage = if cluster.is_empty() || timeline.is_empty() { ["", ""] } else { [&store, timeline] };
    let signs = signs.iter().flat_map(|(sign, value)| [sign.as_ref(), value]);
    [tag, lineage[0], lineage[1], "0"].into_iter().chain(signs).chain([""]).map(Into::into).collect()
}

/// A commit's wait ends early only if it is cancelled, which the driver reports, or if this setting is emptied.
pub(super) fn check_replicated(driver: &mut Box<dyn Driver>) -> Result<()> {
    if driver.column("SHOW synchronous_standby_names")? != [""] {
        return Ok(());
    }
    Err(Code::Unavailable.error("synchronous_standby_names is empty"))
}
