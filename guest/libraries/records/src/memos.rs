//! Memos: what a store is told of its own use. Losing one repeats no ID.

use std::ops::Range;

use seqmark_core::Result;
use serde::Serialize;

use crate::encode;

/// Memos to write, and to remove, in one commit.
#[derive(Default)]
pub struct Memos {
    pub(crate) removed: Vec<Range<String>>,
    pub(crate) written: Vec<(String, String)>,
}

impl Memos {
    pub(crate) fn write(&mut self, key: String, value: &impl Serialize) -> Result<()> {
        encode(value).map(|json| self.written.push((key, json)))
    }
}

/// The keys that start with a prefix. Keys are ASCII.
pub(crate) fn under(prefix: &str) -> Range<String> {
    prefix.into()..format!("{prefix}~")
}
