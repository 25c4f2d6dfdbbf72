//! Kettle's remainder rule.

use std::num::NonZeroU16;

use seqmark_core::Code;

use super::reader::Value;

/// What Kettle takes a missing key for.
const NULL_INTEGER: i64 = 16;
const NULL_TEXT: i64 = 8;

/// The type that a key has in Kettle, on which its partition depends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum KeyType {
    /// It is used as it is.
    Integer,
    /// It is hashed as Java does.
    Text,
}

/// How to route rows.
#[derive(Clone, Debug)]
pub struct Partitioning {
    /// The key's column.
    pub column: String,
    /// How many partitions there are.
    pub count: NonZeroU16,
    /// `None`: a key is an integer if it reads as one. Empty keys are of the first other key's type.
    pub key_type: Option<KeyType>,
}

fn java_hash(text: &str) -> i64 {
    text.encode_utf16().fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into())).into()
}

impl KeyType {
    pub(super) fn null(self) -> i64 {
        match self {
            KeyType::Integer => NULL_INTEGER,
            KeyType::Text => NULL_TEXT,
        }
    }
}

impl Partitioning {
    /// The partition of each of some keys, as `stamp` would give it for cells of CSV. `key_type` keeps the
    /// type of the first key that is not empty, from one call to the next.
    pub fn route<K: AsRef<[u8]>>(
        &self,
        keys: impl IntoIterator<Item = Option<K>>,
        key_type: &mut Option<KeyType>,
    ) -> seqmark_core::Result<Vec<usize>> {
        let number = |key: Option<K>| match key.as_ref().map(K::as_ref) {
            Some(key) if !key.trim_ascii().is_empty() => self.number(&Value::Untyped(key.into())),
            _ => Ok(None),
        };
        let numbers: Vec<_> = keys
            .into_iter()
            .map(number)
            .collect::<Result<_, _>>()
            .map_err(|cause| Code::Invalid.error(cause))?;
        *key_type = key_type.or(self.key_type).or(numbers.iter().flatten().next().map(|(first, _)| *first));
        let mut null = || key_type.get_or_insert(KeyType::Integer).null();
        Ok(numbers
            .into_iter()
            .map(|key| self.partition(key.map_or_else(&mut null, |(_, number)| number)))
            .collect())
    }

    /// A key's type and number, unless it is empty.
    pub(super) fn number(&self, key: &Value) -> Result<Option<(KeyType, i64)>, String> {
        let (text, may_be_integer) = match key {
            Value::Null => return Ok(None),
            Value::Untyped(bytes) => (
                str::from_utf8(bytes)
                    .map_err(|_| "its key is not UTF-8, so it cannot be hashed; save the file as UTF-8")?,
                true,
            ),
            Value::Text(text) => (text.as_str(), false),
        };
        let integer = text.trim().parse().or_else(|error| text.strip_suffix(".0").ok_or(error)?.parse());
        Ok(Some(match (self.key_type, integer) {
            (Some(KeyType::Integer), _) => {
                (KeyType::Integer, crate::whole(text).map_err(|error| format!("its key: {error}"))?)
            }
            (None, Ok(integer)) if may_be_integer => (KeyType::Integer, integer),
            _ => (KeyType::Text, java_hash(text)),
        }))
    }

    /// The number of a key that is a new ID, which JSON may have as a string.
    pub(super) fn number_of_id(&self, id: i64, is_quoted: bool) -> i64 {
        let is_text = self.key_type.map_or(is_quoted, |key_type| key_type == KeyType::Text);
        if is_text { java_hash(itoa::Buffer::new().format(id)) } else { id }
    }

    /// The same for a new number, which is text unless it is told otherwise.
    pub(super) fn number_of_text(&self, number: &str) -> Result<i64, String> {
        Ok(self.number(&Value::Text(number.into()))?.map_or(NULL_TEXT, |(_, number)| number))
    }

    pub(super) fn partition(&self, number: i64) -> usize {
        usize::try_from(number.unsigned_abs() % u64::from(self.count.get())).expect("it is below the count")
    }
}
