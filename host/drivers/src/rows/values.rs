//! One value on its way into a column. Databases round and convert without a word, so a value goes only by a
//! way that is known to keep it. What they refuse themselves, such as a number that is too large, is left to them.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use seqmark_core::{Code, Error, Result, refuse};

use super::numbers::{Number, fits_scale, is_decimal};
use super::types::{Affinity, Column, Family, Range, Spelling};
use super::{cells, times};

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

/// A column of some rows, and the table's column that it goes to.
#[derive(Clone)]
pub(super) struct Pair {
    pub from: Column,
    pub to: Column,
    /// That of times which have none.
    pub zone: Option<TimeZone>,
}

impl Pair {
    pub fn refuse(&self, value: &[u8], cause: &str) -> Error {
        let shown: String = String::from_utf8_lossy(value).chars().take(SHOWN_CHARS_MAX).collect();
        Code::Invalid.error(format!(
            "the column {:?} is {}, and cannot hold {shown:?} {cause}",
            self.to.name, self.to.type_name
        ))
    }

    /// The value to give the table, for a cell.
    pub fn convert<'a>(&self, cell: &'a [u8]) -> Result<Value<'a>> {
        let refuse = |cause: &str| self.refuse(self.from.untagged(cell), cause);
        let text = match self.from.text_of(cell) {
            None if self.to.lacks_null => {
                refuse!(
                    Invalid,
                    "the column {:?} cannot hold NULL; give it a value, or leave it out, with --query",
                    self.to.name
                );
            }
            None => return Ok(Value::Null),
            Some(Cow::Borrowed(bytes)) => str::from_utf8(bytes).ok().map(Cow::from),
            Some(Cow::Owned(bytes)) => String::from_utf8(bytes).ok().map(Cow::from),
        };
        let text = text.ok_or_else(|| refuse("since it is not UTF-8"))?;
        let (family, text) = self.read(cell.first(), text).ok_or_else(|| refuse("exactly"))?;
        let (family, text) = match (&*family, &self.to.family, &self.zone) {
            (Family::Timestamp, Family::Instant, None) | (Family::Instant, Family::Timestamp, None) => {
                return Err(refuse("since only one of them has a zone; name the other's with --time-zone"));
            }
            (Family::Timestamp, Family::Instant, Some(zone))
            | (Family::Instant, Family::Timestamp, Some(zone)) => {
                let moved = if *family == Family::Timestamp {
                    times::instant_of(&text, zone)
                } else {
                    times::time_of(&text, zone)
                };
                let moved =
                    moved.ok_or_else(|| refuse("since in that zone its time comes twice or never"))?;
                (Cow::Borrowed(&self.to.family), moved.into())
            }
            _ => (family, text),
        };
        self.fit(&family, text).ok_or_else(|| refuse("exactly"))
    }

    /// What a cell is. SQLite says that of each, and keeps decimals and times as text.
    fn read<'a>(&self, tag: Option<&u8>, text: Cow<'a, str>) -> Option<(Cow<'_, Family>, Cow<'a, str>)> {
        let (family, text) = match (&self.from.family, tag, &self.to.family) {
            (Family::Any(_), Some(b'i'), _) => (Family::Exact(Range::All), text),
            (Family::Any(_), Some(b'r'), _) => (Family::Double, text),
            (Family::Any(_), Some(b'b'), _) => (Family::Bytes, text),
            (Family::Any(_), _, Family::Bytes) => {
                (Family::Bytes, format!("\\x{}", hex::encode(&*text)).into())
            }
            (Family::Any(_), _, Family::Exact(_) | Family::Single | Family::Double) => {
                (Family::Exact(Range::All), Some(text).filter(|text| is_decimal(text))?)
            }
            (
                Family::Any(_),
                _,
                wanted @ (Family::Date | Family::Time | Family::Timestamp | Family::Instant),
            ) => times::read(&text, wanted).map(|(family, text)| (family, text.into()))?,
            (Family::Any(_), _, Family::Boolean) => {
                let place =
                    ["f", "false", "t", "true"].iter().position(|word| text.eq_ignore_ascii_case(word))?;
                (Family::Boolean, if place < 2 { "f" } else { "t" }.into())
            }
            (Family::Any(_), ..) => (Family::Text(Spelling::Any), text),
            (family, ..) => return Some((Cow::Borrowed(family), text)),
        };
        Some((Cow::Owned(family), text))
    }

    /// The list of the ways that keep a value.
    fn fit<'a>(&self, from: &Family, text: Cow<'a, str>) -> Option<Value<'a>> {
        use Family::*;
        let to = &self.to;
        let number = match from {
            Boolean => Some(Number::Decimal(if text == "t" { "1" } else { "0" })),
            Exact(_) => Some(Number::Decimal(&text)),
            Single => Some(Number::Single(text.parse().ok()?)),
            Double => Some(Number::Double(text.parse().ok()?)),
            _ => None,
        };
        let as_text = |text: Cow<'a, str>| match from {
            Boolean => Cow::from(if text == "t" { "true" } else { "false" }),
            Instant if text.ends_with("+00") => format!("{text}:00").into(),
            _ => text,
        };
        match (from, &to.family) {
            (Bytes, Bytes | Any(_)) => {
                let bytes = hex::decode(text.strip_prefix("\\x")?).ok()?;
                to.size.is_none_or(|size| bytes.len().try_into() == Ok(size)).then_some(Value::Bytes(bytes))
            }
            (Bytes, _) => None,
            (Exact(_), Exact(Range::All)) if to.size.is_none() && is_decimal(&text) => {
                Some(Value::Exact(text))
            }
            (_, Boolean | Exact(_) | Single | Double) => self.fit_number(number?),
            (Boolean, Any(_)) => Some(Value::Exact(number?.digits().into())),
            (Exact(_), Any(Affinity::None)) if text.parse::<i64>().is_err() => Some(Value::Text(text)),
            (Exact(_) | Single | Double, Any(Affinity::Number | Affinity::Real | Affinity::None)) => {
                self.fit_number(number?)
            }
            (_, Any(Affinity::Number | Affinity::Real)) => self.fit_text_among_numbers(as_text(text)),
            (_, Any(_)) => Some(Value::Text(as_text(text))),
            (_, Text(spelling)) => {
                let text = as_text(text);
                // Databases cut spaces off the end of text that is too long.
                let has_room = to
                    .size
                    .is_none_or(|size| text.chars().count().try_into().is_ok_and(|count: i64| count <= size));
                (has_room && spelling.keeps(&text, &self.from, to)).then_some(Value::Text(text))
            }
            // PostgreSQL is asked whether it reads back the same.
            (Text(_) | Other | Exact(_) | Single | Double, Other) => Some(Value::Text(text)),
            (Instant, Instant) if !to.is_postgres => Some(Value::Text(
                text.strip_suffix("+00").filter(|text| fits_scale(text, to.size))?.to_owned().into(),
            )),
            (Date, Date | Timestamp) | (Time, Time) | (Timestamp, Timestamp) | (Instant, Instant) => {
                fits_scale(&text, to.size).then_some(Value::Text(text))
            }
            _ => None,
        }
    }

    fn fit_number(&self, number: Number) -> Option<Value<'static>> {
        let (to, is_decimal_source) = (&self.to, matches!(number, Number::Decimal(_)));
        // Only PostgreSQL has NaN, and MySQL has no infinity either.
        let float = |float: f64| {
            let has_it = float.is_finite()
                || to.is_postgres
                || float.is_infinite() && matches!(to.family, Family::Any(_));
            (has_it && (to.size.is_none() || fits_scale(&number.digits(), to.size)))
                .then_some(Value::Float(float))
        };
        let digits = match to.family {
            Family::Single => return float(number.as_single()?.into()),
            Family::Double | Family::Any(Affinity::Real) => return float(number.as_double()?),
            Family::Any(_) if !is_decimal_source => return float(number.as_double()?),
            _ => number.digits(),
        };
        let is_kept = match to.family {
            Family::Boolean => ["0", "1"].contains(&&*digits),
            Family::Any(_) if digits.parse::<i64>().is_err() => return float(number.as_double()?),
            Family::Exact(Range::Bits) => digits.parse::<u64>().is_ok(),
            Family::Exact(Range::Years) => matches!(digits.parse(), Ok(0 | 1_901..=2_155)),
            _ => fits_scale(&digits, to.size) && (is_decimal(&digits) || to.is_postgres),
        };
        is_kept.then(|| Value::Exact(digits.into()))
    }

    /// SQLite makes a number of any text that reads as one, so it must print the same again.
    fn fit_text_among_numbers<'a>(&self, text: Cow<'a, str>) -> Option<Value<'a>> {
        let before_nul = text.split('\0').next().unwrap_or_default();
        let Some(float) =
            before_nul.trim().parse::<f64>().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()))
        else {
            return Some(Value::Text(text));
        };
        if float.fract() != 0.0 {
            return (float.is_finite() && float.to_string() == text).then_some(Value::Float(float));
        }
        let is_same = self.to.family == Family::Any(Affinity::Number)
            && text.parse().is_ok_and(|whole: i64| whole.to_string() == text);
        is_same.then_some(Value::Exact(text))
    }
}

/// Each value of a row.
pub(super) fn of_row<'a>(row: &'a [u8], columns: &'a [Pair]) -> impl Iterator<Item = Result<Value<'a>>> {
    cells::split(row).zip(columns).map(|(cell, pair)| pair.convert(cell))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connectors::Dialect::*;

    #[test]
    fn what_a_database_would_change_without_a_word_is_refused() {
        for (from, cell, to, expected) in [
            ((Postgres, "numeric"), "1.230", (Mysql, "decimal(9,2)"), r#"Exact("1.23")"#),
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
            let pair = Pair { from, to: to.clone(), zone: None };
            let got = pair.convert(cell.as_bytes()).map_or("refused".into(), |value| format!("{value:?}"));
            assert_eq!(got, expected, "{cell} into {}", to.type_name);
        }
    }
}
