//! What rows are stamped with: IDs, numbers, or the numbers that a ledger has for their keys.

use std::collections::HashSet;

use seqmark_core::{Code, Name, Result, check_key};

use super::reader::Value;
use super::{Format, delimited};
use crate::{Draw, Ids};

/// Numbers, in order.
pub type Numbers = Box<dyn Iterator<Item = String>>;

/// Where a [`Stamper`](super::Stamper) gets its stamps.
#[non_exhaustive]
pub enum Stamps<'a> {
    /// It is asked for so many IDs.
    Ids(Draw<'a>),
    /// It is asked for so many numbers, which JSON gets as strings.
    Numbers(&'a mut dyn FnMut(&Name, usize) -> Result<Numbers>),
    /// It is asked for the number of each row's key, once the whole batch has been checked.
    Keyed(&'a mut dyn FnMut(&Name, &str) -> Result<String>),
}

/// Those of one batch.
pub(super) enum Batch {
    Ids(Ids),
    Numbers(Numbers),
}

/// The keys of the rows so far. Two rows with one key would get one number.
#[derive(Default)]
pub(super) struct SeenKeys(HashSet<Box<str>>);

impl SeenKeys {
    pub fn admit(&mut self, cell: &Value) -> Result<String> {
        let refuse = |cause: &str| Code::Invalid.error(cause);
        let key = match cell {
            Value::Null => return Err(refuse("it has no key")),
            Value::Untyped(bytes) => {
                str::from_utf8(bytes).map_err(|_| refuse("its key is not UTF-8; save the file as UTF-8"))?
            }
            Value::Text(text) => text,
        }
        .trim();
        check_key(key)?;
        if !self.0.insert(key.into()) {
            return Err(refuse(&format!(
                "an earlier row has the key {key:?} too, and both would get one number"
            )));
        }
        Ok(key.into())
    }
}

/// A number as a cell or a member's value.
pub(super) fn written(number: &str, format: Format, quotes: Option<bool>) -> Result<String> {
    match format {
        Format::JsonLines => Ok(serde_json::Value::from(number).to_string()),
        Format::Delimited(delimiter) if quotes != Some(false) => Ok(delimited::quoted(number, delimiter)),
        Format::Delimited(delimiter) if !number.as_bytes().contains(&delimiter) => Ok(number.into()),
        Format::Delimited(_) => Err(Code::Invalid
            .error(format!("the number {number:?} has the delimiter in it, and so needs quotes"))),
    }
}
