//! The system variables that drivers and pools ask for. Any other is NULL.

use mysql_common::Value;
use seqmark_core::{Name, Pattern};

/// How long a connection may idle. It is MySQL's default, which pools expect.
pub(super) const IDLE_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(8 * 3_600);
/// Drivers choose what to send by it. 5.7 asks the least of a server.
pub(super) const VERSION: &str = concat!("5.7.44-Seqmark-", env!("CARGO_PKG_VERSION"));

fn all(autocommit: bool) -> impl Iterator<Item = (&'static str, String)> {
    let fixed = [
        ("auto_increment_increment", "1"),
        ("auto_increment_offset", "1"),
        ("character_set_client", "utf8mb4"),
        ("character_set_connection", "utf8mb4"),
        ("character_set_database", "utf8mb4"),
        ("character_set_results", "utf8mb4"),
        ("character_set_server", "utf8mb4"),
        ("collation_connection", "utf8mb4_general_ci"),
        ("collation_server", "utf8mb4_general_ci"),
        ("identity", "0"),
        ("init_connect", ""),
        ("last_insert_id", "0"),
        ("license", "MIT OR Apache-2.0"),
        ("lower_case_table_names", "2"),
        ("net_buffer_length", "16384"),
        ("net_write_timeout", "10"),
        ("performance_schema", "0"),
        ("query_cache_size", "0"),
        ("query_cache_type", "OFF"),
        ("read_only", "0"),
        ("sql_mode", "STRICT_TRANS_TABLES"),
        ("system_time_zone", "UTC"),
        ("time_zone", "+00:00"),
        ("transaction_isolation", "REPEATABLE-READ"),
        ("transaction_read_only", "0"),
        ("tx_isolation", "REPEATABLE-READ"),
        ("tx_read_only", "0"),
        ("version", VERSION),
        ("version_comment", "Seqmark"),
    ];
    let idle = IDLE_TIMEOUT.as_secs();
    let numbers = [
        ("autocommit", autocommit.into()),
        ("interactive_timeout", idle),
        ("max_allowed_packet", seqmark_api::BODY_BYTES_MAX as u64),
        ("wait_timeout", idle),
    ];
    fixed
        .into_iter()
        .map(|(name, value)| (name, value.into()))
        .chain(numbers.map(|(name, value)| (name, value.to_string())))
}

pub(super) fn value(name: &str, autocommit: bool) -> Option<Value> {
    if name == "now()" {
        let now = jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now());
        let [month, day, hour, minute, second] =
            [now.month(), now.day(), now.hour(), now.minute(), now.second()].map(i8::unsigned_abs);
        return Some(Value::Date(now.year().unsigned_abs(), month, day, hour, minute, second, 0));
    } else if name == "timediff()" {
        return Some(Value::Time(false, 0, 0, 0, 0, 0));
    }
    let (_, text) = all(autocommit).find(|(each, _)| *each == name)?;
    Some(text.parse().ok().filter(|_| !text.starts_with('+')).map_or_else(|| text.into(), Value::Int))
}

/// Those that match any of some LIKE patterns, or all if there are none.
pub(super) fn rows(patterns: &[String], autocommit: bool) -> Vec<Vec<Value>> {
    let globs: Vec<_> =
        patterns.iter().filter_map(|like| Pattern::parse(&like.replace('%', "*")).ok()).collect();
    let is_wanted = |name| {
        patterns.is_empty()
            || Name::parse(name).is_ok_and(|name| globs.iter().any(|glob| glob.matches(&name)))
    };
    all(autocommit)
        .filter(|(name, _)| is_wanted(name))
        .map(|(name, value)| vec![name.into(), value.into()])
        .collect()
}
