//! Reading the numbers and nulls of a request.

use seqmark_core::Count;
use seqmark_records::number::digits;
use serde::{Deserialize, Deserializer};

pub(crate) fn count<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    digits(from, Count::parse).map(Count::get)
}

pub(crate) fn margin<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    digits(from, seqmark_core::parse_margin)
}

/// Refuses a field that is left out, though it may be `null`.
pub(crate) fn required<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Option::deserialize(from)
}
