//! Statements on their way to a MySQL server: what must be filled in, checked or refused.

mod filler;
mod plan;

use memchr::memmem;
use seqmark_core::{Code, Result};

pub use self::filler::Filler;
pub use self::plan::{Insert, Place, Plan, Planning};

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Code::Invalid.error(cause.into()))
}

/// Whether a statement that starts so is sure to leave a connection's settings as they are.
pub fn keeps_settings(text: &[u8]) -> bool {
    let verbs =
        ["select", "insert", "replace", "update", "delete", "begin", "start", "commit", "rollback", "show"];
    let mut text = text.trim_ascii_start();
    while let [b'/', b'*', first, ..] = text
        && !b"!M".contains(first)
        && let Some(end) = memmem::find(&text[2..], b"*/")
    {
        text = text[end + 4..].trim_ascii_start();
    }
    let mut words = text.split(|byte| !byte.is_ascii_alphabetic());
    words.next().is_some_and(|word| verbs.iter().any(|verb| word.eq_ignore_ascii_case(verb.as_bytes())))
}
