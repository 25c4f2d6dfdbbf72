//! Reading a value that someone has typed or a table has: as a number in one of a sequence's formats, or as an ID.

use crate::date::Day;
use crate::{Date, Format, Record, Result, parse_number, refuse};

/// How a value is meant, where it could be either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Meaning {
    /// As the format writes it.
    Number,
    /// The counter alone.
    Id,
}

impl Meaning {
    /// Reads `number` or `id`.
    pub fn parse(text: &str) -> Result<Meaning> {
        match &*text.trim().to_lowercase() {
            "number" => Ok(Meaning::Number),
            "id" => Ok(Meaning::Id),
            _ => refuse!(Invalid, "a value is meant as a `number` or an `id`"),
        }
    }
}

/// What a value stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    /// A counter, and the first day on which it could have had that number.
    Number(Date, i64),
    /// A counter alone.
    Id(i64),
    /// The counter of a number, or else another alone.
    Either(i64, i64),
}

/// Reads values for one record.
pub struct Reader<'a> {
    record: &'a Record,
    /// Its own first.
    formats: Vec<Format>,
}

impl Record {
    /// It reads by each format that the sequence has had.
    pub fn reader(&self) -> Reader<'_> {
        let past = self.numbering().past.iter().rev().filter_map(|(key, _)| Format::from_key(key).ok());
        Reader { record: self, formats: [self.definition.format().clone()].into_iter().chain(past).collect() }
    }

    /// Whether it could still give a counter in the period of a date. Only a ledger goes back to an earlier one.
    pub fn could_give_on(&self, date @ Date(day): Date, counter: i64, now_ms: u64) -> bool {
        let is_over = !self.has_ledger()
            && self.date_at(now_ms).is_ok_and(|Date(today)| *self.period(day).end() < today);
        let is_open = self.period_of(date) >= self.open_from() || !self.has_ledger();
        let first = self.tidemark_on(Some(day)).map_or(self.definition.start, |last| last.saturating_add(1));
        !is_over && is_open && (first..=self.definition.max).contains(&counter)
    }
}

impl Reader<'_> {
    pub(crate) fn places(&self, number: &str) -> impl Iterator<Item = (Day, i64)> {
        self.formats.iter().filter_map(move |format| format.read(number))
    }

    /// The date and the counter of a number.
    pub fn number(&self, text: &str) -> Option<(Date, i64)> {
        self.as_number(text).map(|(_, day, counter)| (Date(day), counter))
    }

    fn as_number(&self, text: &str) -> Option<(&Format, Day, i64)> {
        let mut formats = self.formats.iter().filter(|format| !format.as_str().is_empty());
        let (format, (day, counter)) = formats.find_map(|format| Some((format, format.read(text)?)))?;
        (19_690_101..22_000_000).contains(&day).then_some((format, day, counter))
    }

    /// `None` if it is neither.
    pub fn read(&self, text: &str) -> Option<Read> {
        let (Record { definition, tidemark, .. }, id) = (self.record, parse_number(text).ok());
        // Digits may have been grouped.
        let digits = id.filter(|_| !text.bytes().all(|byte| byte.is_ascii_digit())).map(|id| id.to_string());
        let Some((format, day, counter)) = self.as_number(text).or_else(|| self.as_number(&digits?)) else {
            return id.map(Read::Id);
        };
        let Some(id) = id.filter(|id| (definition.min..=definition.max).contains(id)) else {
            return Some(Read::Number(Date(day), counter));
        };
        // Only a padded counter has a length by which to tell, and a sequence that resets shows nobody its IDs.
        let fits = |counter: i64| format.width > 1 && counter.to_string().len() <= format.width;
        let is_plain = (definition.kind.resets() || format.has_whole_year())
            && [counter, definition.start, tidemark.unwrap_or_default()].into_iter().all(fits);
        Some(match () {
            () if id == counter && !format.is_dated() => Read::Id(id),
            () if is_plain => Read::Number(Date(day), counter),
            () => Read::Either(counter, id),
        })
    }
}
