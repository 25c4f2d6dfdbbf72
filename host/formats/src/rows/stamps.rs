//! What rows are stamped with: IDs, numbers, or the numbers that a ledger has for their keys.

use std::collections::HashMap;

use seqmark_core::{Code, Name, Result, check_key, refuse};

use super::nothing::is_nothing;
use super::reader::Value;
use super::{Format, delimited};
use crate::{Draw, Ids};

/// Numbers, in order.
pub type Numbers = Box<dyn Iterator<Item = String>>;

/// Where a [`Stamper`](super::Stamper) gets its stamps.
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

/// The keys of the rows so far, and whether each was drawn for. Two rows with one key would get one number.
#[derive(Default)]
pub(super) struct SeenKeys(HashMap<Box<str>, bool>);

impl SeenKeys {
    /// Gives the row's key, if it needs a number.
    pub fn admit(&mut self, cell: &Value, needs_number: bool) -> Result<Option<String>> {
        let key = match read_key(cell) {
            Err(_) if !needs_number => return Ok(None),
            key => key?,
        };
        if self.0.insert(key.into(), needs_number).is_some_and(|was_drawn| was_drawn || needs_number) {
            refuse!(Invalid, "an earlier row has the key {key:?} too, and both would have one number");
        }
        Ok(needs_number.then(|| key.into()))
    }
}

fn read_key<'a>(cell: &'a Value) -> Result<&'a str> {
    let refuse = |cause: &str| Code::Invalid.error(cause);
    let key = match cell {
        Value::Null => return Err(refuse("it has no key")),
        Value::Untyped(bytes) => {
            str::from_utf8(bytes).map_err(|_| refuse("its key is not UTF-8; save the file as UTF-8"))?
        }
        Value::Text(text) => text,
    };
    let key = key.trim();
    let is_rounded =
        key.contains(['.', ',']) && key.contains("E+") && key.replace(',', ".").parse::<f64>().is_ok();
    if is_nothing(key) || ["true", "false", "{}", "[]"].iter().any(|word| key.eq_ignore_ascii_case(word)) {
        return Err(refuse(&format!("it has no key, but {key:?}, which any other file could have too")));
    } else if is_rounded {
        return Err(refuse(&format!(
            "its key {key} was rounded by a spreadsheet, so others could have it too"
        )));
    }
    check_key(key).map(|()| key)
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
