//! The note outside a database, which has the stamp of a commit that it has made.

/// Always of one length, so that it can be written over the last in place.
pub(crate) fn text(identity: &str, stamp: i64) -> String {
    let said = format!("{:08x} {stamp:020}", crc32fast::hash(identity.as_bytes()));
    format!("{said} {:08x}\n", crc32fast::hash(said.as_bytes()))
}

/// The stamp, unless the note is torn or is another store's.
pub(crate) fn stamp(note: &str, identity: &str) -> Option<i64> {
    note.split(' ').nth(1)?.parse().ok().filter(|stamp| text(identity, *stamp) == note)
}
