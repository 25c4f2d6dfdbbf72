//! The tables, and the statements that drivers know of. Each row that these give starts with a tag.

/// The stamp of a record whose last write was a draw.
pub const UNSETTLED: i64 = i64::MAX;

/// The tables' names, the head's first.
pub const TABLES: &[&str] = &[
    "seqmark_store",
    "seqmark_settings",
    "seqmark_sequences",
    "seqmark_names",
    "seqmark_usage",
    "seqmark_audit",
];

/// The head's row. Its `format` keeps its place and meaning in every later version.
pub const READ_HEAD: &str = "SELECT 'head', seqmark_store.* FROM seqmark_store";
/// The rest of the head.
pub const READ_STATE: &str =
    "SELECT 'state', name_key, entry, checksum FROM seqmark_settings WHERE name_key = 'state'";
/// One record.
pub const READ_RECORD: &str =
    "SELECT 'record', name_key, entry, checksum, stamp FROM seqmark_sequences WHERE name_key = ?";
pub(crate) const READ_NAME: &str = "SELECT 'name', name_key FROM seqmark_names WHERE name_key = ?";

/// The statements that make the tables, given a database's types for keys and for long text.
pub fn schema(key: &str, text: &str) -> Vec<String> {
    vec![
        format!(
            "CREATE TABLE seqmark_store (id BIGINT PRIMARY KEY, format BIGINT NOT NULL, identity {key} NOT NULL, stamp BIGINT NOT NULL, name_count BIGINT NOT NULL, audit_count BIGINT NOT NULL)"
        ),
        format!(
            "CREATE TABLE seqmark_settings (name_key {key} PRIMARY KEY, entry {text} NOT NULL, checksum BIGINT NOT NULL)"
        ),
        format!(
            "CREATE TABLE seqmark_sequences (name_key {key} PRIMARY KEY, entry {text} NOT NULL, checksum BIGINT NOT NULL, stamp BIGINT NOT NULL)"
        ),
        "CREATE INDEX seqmark_sequences_by_stamp ON seqmark_sequences (stamp)".into(),
        format!("CREATE TABLE seqmark_names (name_key {key} PRIMARY KEY)"),
        format!(
            "CREATE TABLE seqmark_usage (name_key {key} NOT NULL, width_ms BIGINT NOT NULL, at_ms BIGINT NOT NULL, ids BIGINT NOT NULL, PRIMARY KEY (name_key, width_ms, at_ms))"
        ),
        format!(
            "CREATE TABLE seqmark_audit (id BIGINT PRIMARY KEY, name_key {key} NOT NULL, entry {text} NOT NULL)"
        ),
        "CREATE INDEX seqmark_audit_by_name ON seqmark_audit (name_key, id)".into(),
    ]
}
