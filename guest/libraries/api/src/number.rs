//! Reading the numbers and nulls of a request.

use seqmark_core::{Count, parse_number};
pub(crate) use seqmark_records::number::present;
use seqmark_records::number::{Wide, digits};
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

/// Takes `none` for null, which TOML lacks.
pub(crate) fn number_or_none<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<Wide>>, D::Error> {
    struct OrNone(Option<Wide>);
    impl<'de> Deserialize<'de> for OrNone {
        fn deserialize<D: Deserializer<'de>>(from: D) -> Result<OrNone, D::Error> {
            digits(from, |text| (text != "none").then(|| parse_number(text).map(Wide)).transpose())
                .map(OrNone)
        }
    }
    Ok(Some(Option::deserialize(from)?.and_then(|OrNone(number)| number)))
}
