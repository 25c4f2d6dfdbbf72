//! Numbers that survive JavaScript.

use std::fmt;

use seqmark_core::{BlockSize, parse_number};
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize, Serializer};

/// A 64-bit integer: a string in replies, and a string or an integer in requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wide(pub i64);

/// A block size: `"auto"` or an integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size(pub BlockSize);

/// Reads a string or an integer as text. A JSON float is refused: it may have been rounded.
pub fn digits<'de, D: Deserializer<'de>, T>(
    from: D,
    parse: fn(&str) -> seqmark_core::Result<T>,
) -> Result<T, D::Error> {
    struct Digits;
    impl Visitor<'_> for Digits {
        type Value = String;
        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a 64-bit integer, or one in a string")
        }
        fn visit_str<E>(self, text: &str) -> Result<String, E> {
            Ok(text.into())
        }
        fn visit_i64<E>(self, number: i64) -> Result<String, E> {
            Ok(number.to_string())
        }
        fn visit_u64<E>(self, number: u64) -> Result<String, E> {
            Ok(number.to_string())
        }
    }
    parse(&from.deserialize_any(Digits)?).map_err(de::Error::custom)
}

/// Tells `null` from a field that was left out.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

impl Serialize for Wide {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Wide {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Wide, D::Error> {
        digits(from, parse_number).map(Wide)
    }
}

impl Serialize for Size {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            BlockSize::Auto => to.collect_str(&self.0),
            BlockSize::Fixed(count) => to.serialize_u64(count.get()),
        }
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Size, D::Error> {
        digits(from, BlockSize::parse).map(Size)
    }
}

#[cfg(feature = "openapi")]
mod schema {
    use utoipa::openapi::RefOr;
    use utoipa::openapi::schema::{ObjectBuilder, OneOfBuilder, Schema, Type};

    fn text_or_integer(pattern: &str, description: &str) -> RefOr<Schema> {
        let text = ObjectBuilder::new().schema_type(Type::String).pattern(Some(pattern));
        let integer = ObjectBuilder::new().schema_type(Type::Integer);
        Schema::OneOf(OneOfBuilder::new().item(text).item(integer).description(Some(description)).build())
            .into()
    }

    impl utoipa::ToSchema for super::Wide {}
    impl utoipa::PartialSchema for super::Wide {
        fn schema() -> RefOr<Schema> {
            text_or_integer("^-?[0-9]+$", "A signed 64-bit integer. Replies always have it in a string.")
        }
    }

    impl utoipa::ToSchema for super::Size {}
    impl utoipa::PartialSchema for super::Size {
        fn schema() -> RefOr<Schema> {
            text_or_integer("^(auto|[0-9]+)$", "A block size: \"auto\", or from 1 to 2^40.")
        }
    }
}
