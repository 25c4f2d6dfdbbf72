//! Reading the numbers and nulls of a request.

use seqmark_core::Count;
use seqmark_records::number::digits;
use serde::{Deserialize, Deserializer};

pub(crate) fn count<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    digits(from, Count::parse).map(Count::get)
}

/// Tells `null` from a field that was left out.
pub(crate) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// Refuses a field that is left out, though it may be `null`.
pub(crate) fn required<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    Option::deserialize(from)
}
