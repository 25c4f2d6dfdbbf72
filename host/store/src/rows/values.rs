//! One value on its way into a column. Databases round and convert without a word, so what they would
//! change is refused here. What they refuse themselves, such as a number that is too large, is left to them.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use seqmark_core::{Code, Result};

use super::cells;
use super::types::{Affinity, Column, Family};

const SHOWN_CHARS_MAX: usize = 40;

#[derive(Debug, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    /// Digits, with any sign and point.
    Exact(Cow<'a, str>),
    Float(f64),
    Text(Cow<'a, str>),
    Bytes(Vec<u8>),
}

/// The value to give `to`, for a cell of `from`.
pub(super) fn convert<'a>(cell: &'a [u8], from: &Column, to: &Column) -> Result<Value<'a>> {
    let Some(bytes) = from.text_of(cell) else { return Ok(Value::Null) };
    let refuse = |cause: &str| {
        let shown: String =
            String::from_utf8_lossy(from.untagged(cell)).chars().take(SHOWN_CHARS_MAX).collect();
        Code::Invalid
            .error(format!("the column {:?} is {}, and cannot hold {shown:?} {cause}", to.name, to.type_name))
    };
    let text = match bytes {
        Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::from),
        Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::from),
    };
    let text = text.ok_or_else(|| refuse("since it is not UTF-8"))?;
    let read = match (from.family, cell.first()) {
        (Family::Any(_), Some(b'i')) => Some((Family::Exact, text)),
        (Family::Any(_), Some(b'r')) => Some((Family::Double, text)),
        (Family::Any(_), Some(b'b')) => Some((Family::Bytes, text)),
        (Family::Any(_), _) if to.family == Family::Bytes => {
            Some((Family::Bytes, format!("\\x{}", hex::encode(&*text)).into()))
        }
        (Family::Any(_), _) => read_as(text, to.family),
        (family, _) => Some((family, text)),
    };
    read.filter(|(_, text)| !to.would_change(text, from))
        .and_then(|(family, text)| fit(family, text, to))
        .ok_or_else(|| refuse("exactly"))
}

/// SQLite keeps decimals and times as text. It must be of the form that is wanted, and have a zone only then.
fn read_as(text: Cow<str>, wanted: Family) -> Option<(Family, Cow<str>)> {
    let instant = text.parse::<Timestamp>().ok();
    let family = match wanted {
        Family::Exact | Family::Single | Family::Double => is_decimal(&text).then_some(Family::Exact)?,
        Family::Instant => return Some((wanted, format!("{}+00", instant?.strftime("%F %T%.f")).into())),
        Family::Timestamp if instant.is_none() => {
            return Some((wanted, text.parse::<DateTime>().ok()?.strftime("%F %T%.f").to_string().into()));
        }
        Family::Date => (text.parse::<Date>().ok()?.to_string() == text).then_some(wanted)?,
        Family::Time => {
            let is_plain = text.contains(':') && text.chars().all(|c| c.is_ascii_digit() || ":.".contains(c));
            text.parse::<Time>().ok().filter(|_| is_plain).map(|_| wanted)?
        }
        Family::Timestamp => return None,
        Family::Boolean => {
            let place =
                ["f", "false", "t", "true"].iter().position(|word| text.eq_ignore_ascii_case(word))?;
            return Some((wanted, if place < 2 { "f" } else { "t" }.into()));
        }
        _ => Family::Text,
    };
    Some((family, text))
}

fn is_decimal(text: &str) -> bool {
    let (whole, fraction) =
        text.trim_start_matches('-').split_once('.').unwrap_or((text.trim_start_matches('-'), "0"));
    !text.starts_with("--")
        && [whole, fraction]
            .iter()
            .all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}

/// A decimal without the zeros that end its fraction.
fn trimmed(decimal: &str) -> &str {
    if decimal.contains('.') { decimal.trim_end_matches('0').trim_end_matches('.') } else { decimal }
}

/// How many digits after the point a number or a time needs.
fn scale(text: &str) -> usize {
    let fraction = text
        .split_once('.')
        .map_or("", |(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next().unwrap_or(""));
    fraction.trim_end_matches('0').len()
}

/// The float that prints as a decimal, if there is one.
fn float_of(decimal: &str) -> Option<f64> {
    decimal.parse::<f64>().ok().filter(|float| !is_decimal(decimal) || float.to_string() == trimmed(decimal))
}

fn fit<'a>(from: Family, text: Cow<'a, str>, to: &Column) -> Option<Value<'a>> {
    use Family::*;
    let has_room = |text: &str| to.size.is_none_or(|size| scale(text) <= size);
    let number = || match from {
        Boolean => Some(Cow::from(if text == "t" { "1" } else { "0" })),
        Exact => Some(text.clone()),
        // With no exponent.
        Single | Double => text.parse::<f64>().ok().map(|float| float.to_string().into()),
        _ => None,
    };
    // Only PostgreSQL has NaN, and MySQL has no infinity either.
    let finite = |float: &f64| {
        float.is_finite() || to.is_postgres || (float.is_infinite() && matches!(to.family, Any(_)))
    };
    Some(match (from, to.family) {
        (Bytes, Bytes | Any(_)) => {
            let bytes = hex::decode(text.strip_prefix("\\x")?).ok()?;
            Value::Bytes(Some(bytes).filter(|bytes| to.size.is_none_or(|size| size == bytes.len()))?)
        }
        (Bytes, _) | (_, Bytes) => return None,
        (_, Boolean) => Value::Exact(number().filter(|number| ["0", "1"].contains(&&**number))?),
        (_, Exact) => {
            let number =
                number().filter(|number| has_room(number) && (is_decimal(number) || to.is_postgres))?;
            Value::Exact(if to.size == Some(0) { trimmed(&number).to_owned().into() } else { number })
        }
        (_, Double | Any(Affinity::Real)) if let Some(number) = number() => {
            Value::Float(float_of(&number).filter(|float| finite(float) && has_room(&number))?)
        }
        (_, Single) => {
            let (number, single) =
                number().and_then(|number| Some((float_of(&number)?, number.parse::<f32>().ok()?)))?;
            let is_same =
                number.is_nan() || f64::from(single) == number || single.to_string() == number.to_string();
            Value::Float(
                Some(f64::from(single))
                    .filter(|float| is_same && finite(float) && has_room(&single.to_string()))?,
            )
        }
        (Single | Double, Any(Affinity::Number | Affinity::None)) => {
            Value::Float(text.parse().ok().filter(finite)?)
        }
        (Boolean, Any(_)) => Value::Exact(number()?),
        (Exact, Any(Affinity::Number)) if trimmed(&text).parse::<i64>().is_ok() => {
            Value::Exact(trimmed(&text).to_owned().into())
        }
        (Exact, Any(Affinity::Number)) => Value::Float(float_of(&text).filter(finite)?),
        (Exact, Any(Affinity::None)) if text.parse::<i64>().is_ok() => Value::Exact(text),
        // It would become a number.
        (_, Any(Affinity::Number | Affinity::Real)) if let Ok(float) = text.trim().parse::<f64>() => {
            let reads_back = match float.fract() == 0.0 {
                true => {
                    to.family == Any(Affinity::Number)
                        && text.parse().is_ok_and(|whole: i64| whole.to_string() == text)
                }
                false => float.to_string() == text,
            };
            Value::Text(Some(text).filter(|text| reads_back || !text.contains(|c: char| c.is_ascii_digit()))?)
        }
        (Instant, Any(_) | Text) if text.ends_with("+00") => fit(Text, format!("{text}:00").into(), to)?,
        (Boolean, Text) => Value::Text(if text == "t" { "true" } else { "false" }.into()),
        // Databases cut spaces off the end of text that is too long.
        (_, Text) => {
            Value::Text(Some(text).filter(|text| to.size.is_none_or(|size| text.chars().count() <= size))?)
        }
        (Text | Other | Exact | Single | Double, Other) | (_, Any(_)) => Value::Text(text),
        (Instant, Instant) if !to.is_postgres => {
            Value::Text(text.strip_suffix("+00").filter(|text| has_room(text))?.to_owned().into())
        }
        (Date, Date | Timestamp) | (Time, Time) | (Timestamp, Timestamp) | (Instant, Instant) => {
            Value::Text(Some(text).filter(|text| has_room(text))?)
        }
        _ => return None,
    })
}

/// Each value of a row.
pub(super) fn of_row<'a>(
    row: &'a [u8],
    columns: &'a [(Column, Column)],
) -> impl Iterator<Item = Result<Value<'a>>> {
    cells::split(row).zip(columns).map(|(cell, (from, to))| convert(cell, from, to))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::drivers::Dialect::*;

    #[test]
    fn what_a_database_would_change_without_a_word_is_refused() {
        for (from, cell, to, expected) in [
            ((Postgres, "numeric"), "1.230", (Mysql, "decimal(9,2)"), r#"Exact("1.230")"#),
            ((Postgres, "numeric"), "1.235", (Mysql, "decimal(9,2)"), "refused"),
            ((Postgres, "numeric"), "2.5", (Postgres, "integer"), "refused"),
            ((Postgres, "numeric"), "NaN", (Mysql, "decimal(9,2)"), "refused"),
            ((Postgres, "numeric"), "0.10", (Sqlite, "DECIMAL"), "Float(0.1)"),
            ((Postgres, "numeric"), "12345678901234567.89", (Sqlite, "DECIMAL"), "refused"),
            (
                (Postgres, "numeric"),
                "12345678901234567.89",
                (Sqlite, "TEXT"),
                r#"Text("12345678901234567.89")"#,
            ),
            ((Mysql, "bigint"), "18446744073709551615", (Sqlite, "INTEGER"), "refused"),
            ((Mysql, "bigint"), "9007199254740993", (Postgres, "double precision"), "refused"),
            ((Mysql, "int"), "2", (Postgres, "boolean"), "refused"),
            ((Postgres, "double precision"), "0.123456789012", (Mysql, "float"), "refused"),
            ((Postgres, "double precision"), "NaN", (Sqlite, "REAL"), "refused"),
            ((Postgres, "text"), "007", (Sqlite, "STRING"), "refused"),
            ((Postgres, "text"), "12e4567", (Sqlite, "UUID"), "refused"),
            ((Postgres, "text"), "a ", (Mysql, "char(9)"), "refused"),
            ((Postgres, "text"), "2", (Mysql, "enum('a','b')"), "refused"),
            ((Postgres, "text"), "b,a", (Mysql, "set('a','b')"), "refused"),
            ((Postgres, "text"), "a,b", (Mysql, "set('a','b')"), r#"Text("a,b")"#),
            ((Postgres, "integer"), "5", (Mysql, "year(4)"), "refused"),
            ((Postgres, "text"), "ab ", (Mysql, "varchar(2)"), "refused"),
            ((Postgres, "text"), "", (Mysql, "text"), r#"Text("")"#),
            ((Postgres, "text"), "\\N", (Mysql, "text"), "Null"),
            ((Postgres, "text"), "\\\\N", (Mysql, "text"), r#"Text("\\N")"#),
            ((Postgres, "bytea"), "\\\\x00ff", (Mysql, "binary(3)"), "refused"),
            (
                (Postgres, "timestamp without time zone"),
                "2030-01-02 03:04:05.6",
                (Mysql, "datetime"),
                "refused",
            ),
            (
                (Postgres, "timestamp with time zone"),
                "2030-01-02 03:04:05+00",
                (Mysql, "timestamp"),
                r#"Text("2030-01-02 03:04:05")"#,
            ),
            (
                (Sqlite, ""),
                "t2030-01-02T05:04:05+02:00",
                (Mysql, "timestamp"),
                r#"Text("2030-01-02 03:04:05")"#,
            ),
            (
                (Sqlite, ""),
                "t2030-01-02T05:04:05+02:00",
                (Postgres, "timestamp without time zone"),
                "refused",
            ),
            ((Sqlite, ""), "t2030-01-02 05:04:05", (Postgres, "timestamp with time zone"), "refused"),
            ((Sqlite, ""), "t2030-01-02 05:04:05", (Postgres, "date"), "refused"),
            ((Sqlite, ""), "i20300102", (Mysql, "date"), "refused"),
            ((Sqlite, ""), "t1); DROP", (Mysql, "int"), "refused"),
        ] {
            let [from, to] = [from, to].map(|(dialect, type_name)| Column::new("c", type_name, dialect));
            let got =
                convert(cell.as_bytes(), &from, &to).map_or("refused".into(), |value| format!("{value:?}"));
            assert_eq!(got, expected, "{cell} into {}", to.type_name);
        }
    }
}
