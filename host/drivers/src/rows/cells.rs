//! Rows as text. A line feed ends each, tabs part its cells, and a backslash escapes those and itself.

use std::borrow::Cow;

/// The cell that is NULL.
pub const NULL: &[u8] = b"\\N";

/// Each row, without its line feed.
pub fn rows(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// Each cell of a row, as it is written.
pub fn split(row: &[u8]) -> impl Iterator<Item = &[u8]> {
    row.split(|byte| *byte == b'\t')
}

/// What a cell has, unless it is NULL.
pub fn read(cell: &[u8]) -> Option<Cow<'_, [u8]>> {
    if !cell.contains(&b'\\') {
        return Some(cell.into());
    }
    let (mut plain, mut bytes) = (Vec::with_capacity(cell.len()), cell.iter().copied());
    while let Some(byte) = bytes.next() {
        plain.push(match Some(byte).filter(|byte| *byte == b'\\').and_then(|_| bytes.next()) {
            None => byte,
            Some(b'N') => return None,
            Some(b'b') => 8,
            Some(b't') => b'\t',
            Some(b'n') => b'\n',
            Some(b'v') => 11,
            Some(b'f') => 12,
            Some(b'r') => b'\r',
            Some(other) => other,
        });
    }
    Some(plain.into())
}

/// Adds text to a cell.
pub fn write(text: &[u8], output: &mut Vec<u8>) {
    for byte in text {
        match byte {
            b'\\' => output.extend(b"\\\\"),
            b'\t' => output.extend(b"\\t"),
            b'\n' => output.extend(b"\\n"),
            b'\r' => output.extend(b"\\r"),
            other => output.push(*other),
        }
    }
}

/// Adds bytes to a cell, as PostgreSQL writes them.
pub(super) fn write_bytes(bytes: &[u8], output: &mut Vec<u8>) {
    output.extend(b"\\\\x");
    output.extend(hex::encode(bytes).as_bytes());
}
