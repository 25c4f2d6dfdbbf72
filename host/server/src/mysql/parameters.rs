//! The parameters of a COM_STMT_EXECUTE. Each keeps its bytes, so that others can be put between them.

use std::borrow::Cow;

use mysql_common::Value;
use mysql_common::constants::ColumnFlags;
use mysql_common::constants::ColumnType::{self, *};
use mysql_common::io::ParseBuf;
use mysql_common::value::{BinValue, ValueDeserializer};

/// The command, the statement's ID, the cursor's flags and the count of runs.
pub(super) const HEAD_BYTES: usize = 10;

#[derive(Clone)]
pub(super) struct Parameter<'a> {
    /// Its type, and its flags.
    kind: [u8; 2],
    is_null: bool,
    /// As it was sent. One that came ahead, as long data, has none.
    bytes: Cow<'a, [u8]>,
}

impl Parameter<'_> {
    pub fn of(id: Option<i64>) -> Parameter<'static> {
        let bytes = id.map(|id| id.to_le_bytes().to_vec()).unwrap_or_default().into();
        Parameter { kind: [MYSQL_TYPE_LONGLONG as u8, 0], is_null: id.is_none(), bytes }
    }

    pub fn is_null(&self) -> bool {
        self.is_null || self.kind[0] == MYSQL_TYPE_NULL as u8
    }

    /// Its value, if that is a whole number or UTF-8 text.
    pub fn value(&self) -> Option<Value> {
        let flags = if self.kind[1] & 0x80 == 0 { ColumnFlags::empty() } else { ColumnFlags::UNSIGNED_FLAG };
        let is_plain = |kind: &ColumnType| kind.is_numeric_type() || kind.is_character_type();
        let kind = ColumnType::try_from(self.kind[0]).ok().filter(is_plain)?;
        match ParseBuf(&self.bytes).parse::<ValueDeserializer<BinValue>>((kind, flags)).ok()?.0 {
            value @ (Value::Int(_) | Value::UInt(_)) => Some(value),
            // JavaScript's drivers send every number so. Past 2^53 it may have been rounded.
            Value::Double(id) => {
                id.to_string().parse().ok().filter(|_| id.abs() < 2_f64.powi(53)).map(Value::Int)
            }
            // Other bytes would be written as hex, and pass for another name.
            Value::Bytes(text) if str::from_utf8(&text).is_ok() => Some(Value::Bytes(text)),
            _ => None,
        }
    }

    /// Its value, if that is a whole number or the text of one.
    pub fn whole(&self) -> Option<i64> {
        match self.value()? {
            Value::Int(id) => Some(id),
            Value::UInt(id) => id.try_into().ok(),
            Value::Bytes(text) => str::from_utf8(&text).ok()?.parse().ok(),
            _ => None,
        }
    }
}

/// Reads what follows the head. `kinds` keeps the types, which a client sends only when they change, and
/// `are_long` says of each parameter whether it came ahead.
pub(super) fn read<'a>(
    body: &'a [u8],
    kinds: &mut Vec<[u8; 2]>,
    are_long: &[bool],
) -> Option<Vec<Parameter<'a>>> {
    let (mut body, count) = (ParseBuf(body), are_long.len());
    if count == 0 {
        return Some(Vec::new());
    }
    let nulls = body.checked_eat(count.div_ceil(8))?;
    if body.checked_eat_u8()? == 1 {
        *kinds = body.checked_eat(2 * count)?.as_chunks().0.into();
    }
    let parameter = |place: usize| {
        let (kind, is_null, start) = (*kinds.get(place)?, nulls[place / 8] >> (place % 8) & 1 == 1, body.0);
        match ColumnType::try_from(kind[0]).ok()? {
            _ if is_null || are_long[place] => body.checked_eat(0),
            MYSQL_TYPE_NULL => body.checked_eat(0),
            MYSQL_TYPE_TINY => body.checked_eat(1),
            MYSQL_TYPE_SHORT | MYSQL_TYPE_YEAR => body.checked_eat(2),
            MYSQL_TYPE_LONG | MYSQL_TYPE_INT24 | MYSQL_TYPE_FLOAT => body.checked_eat(4),
            MYSQL_TYPE_LONGLONG | MYSQL_TYPE_DOUBLE => body.checked_eat(8),
            _ => body.checked_eat_lenenc_str(),
        }?;
        Some(Parameter { kind, is_null, bytes: start[..start.len() - body.len()].into() })
    };
    (0..count).map(parameter).collect()
}

pub(super) fn write(all: &[Parameter], packet: &mut Vec<u8>) {
    let nulls =
        |eight: &[Parameter]| eight.iter().rev().fold(0, |bits, each| bits << 1 | u8::from(each.is_null));
    packet.extend(all.chunks(8).map(nulls).chain([1]));
    packet.extend(all.iter().flat_map(|each| each.kind));
    all.iter().for_each(|each| packet.extend_from_slice(&each.bytes));
}
