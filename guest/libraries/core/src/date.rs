//! Dates as users give them: a document's, the start of a fiscal year, and a year, month or day to choose.

use std::fmt;
use std::ops::RangeInclusive;

use jiff::civil;

use crate::{Code, Error, Result, refuse};

/// A date as the number whose digits are `yyyymmdd`.
pub(crate) type Day = u32;

const YEARS: RangeInclusive<u32> = 1_970..=9_998;

/// A day in a sequence's time zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(try_from = "String", into = "String")
)]
pub struct Date(pub(crate) Day);

/// The month and the day on which each year starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct YearStart(u32);

/// A year, a month or a day.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(try_from = "String", into = "String")
)]
pub enum Dates {
    /// The sequence's year that starts in this one.
    Year(u32),
    /// The month that starts on this day.
    Month(Date),
    /// One day.
    Day(Date),
}

pub(crate) fn day_of(date: civil::Date) -> Day {
    let [month, day] = [date.month(), date.day()].map(|part| Day::from(part.unsigned_abs()));
    Day::from(date.year().unsigned_abs()) * 10_000 + month * 100 + day
}

pub(crate) fn date_of(day: Day) -> Option<civil::Date> {
    let (year, month) = ((day / 10_000).try_into().ok()?, (day / 100 % 100).try_into().ok()?);
    civil::Date::new(year, month, (day % 100).try_into().ok()?).ok()
}

/// The day so many later, or the same one if the calendar has none.
pub(crate) fn days_after(day: Day, days: i32) -> Day {
    let span = jiff::SignedDuration::from_hours(24 * i64::from(days));
    date_of(day).and_then(|date| date.checked_add(span).ok()).map_or(day, day_of)
}

/// The numbers between the hyphens.
fn parts(text: &str) -> Option<Vec<u32>> {
    let part = |part: &str| part.parse().ok().filter(|_| part.len() <= 4 && !part.starts_with('+'));
    text.trim().split('-').map(part).collect()
}

fn checked(year: u32, month: u32, day: u32) -> Option<Date> {
    let whole = year * 10_000 + month * 100 + day;
    (YEARS.contains(&year) && month < 100 && day < 100 && date_of(whole).is_some()).then_some(Date(whole))
}

fn no_date(text: &str, examples: &str) -> Error {
    let shown: String = text.chars().take(40).collect();
    Code::Invalid.error(format!("{shown:?} is no date from 1970 on; write the year first, as in {examples}"))
}

impl Date {
    /// Reads `2030-12-31`. A time is refused, since its day would depend on a zone.
    pub fn parse(text: &str) -> Result<Date> {
        match Dates::parse(text) {
            Ok(Dates::Day(date)) => Ok(date),
            _ => Err(no_date(text, "2030-12-31")),
        }
    }
}

impl Dates {
    /// Reads `2030`, `2030-12` or `2030-12-31`.
    pub fn parse(text: &str) -> Result<Dates> {
        let dates = match parts(text).as_deref() {
            Some(&[year]) => YEARS.contains(&year).then_some(Dates::Year(year)),
            Some(&[year, month]) => checked(year, month, 1).map(Dates::Month),
            Some(&[year, month, day]) => checked(year, month, day).map(Dates::Day),
            _ => None,
        };
        dates.ok_or_else(|| no_date(text, "2030, 2030-12 or 2030-12-31"))
    }

    /// The first of them and the last.
    pub fn days(self, year_starts: YearStart) -> RangeInclusive<Date> {
        match self {
            Dates::Year(year) => {
                let days = year_starts.days_of(year);
                Date(*days.start())..=Date(*days.end())
            }
            Dates::Month(first) => {
                first..=date_of(first.0).map_or(first, |date| Date(day_of(date.last_of_month())))
            }
            Dates::Day(date) => date..=date,
        }
    }
}

impl Default for YearStart {
    fn default() -> YearStart {
        YearStart(101)
    }
}

impl YearStart {
    /// Reads a month and a day, such as `04-01`. Empty text is the first of January.
    pub fn parse(text: &str) -> Result<YearStart> {
        match parts(text).as_deref() {
            _ if text.trim().is_empty() => Ok(YearStart::default()),
            Some(&[month, day]) if checked(2_001, month, day).is_some() => Ok(YearStart(month * 100 + day)),
            _ => refuse!(
                Invalid,
                "a year starts on a month and a day that every year has, such as 04-01 for 1 April"
            ),
        }
    }

    /// Such as `1 April`, since some write the day first.
    pub(crate) fn in_words(self) -> String {
        date_of(20_010_000 + self.0).map(|date| date.strftime("%-d %B").to_string()).unwrap_or_default()
    }

    pub(crate) fn splits_a_month(self) -> bool {
        self.0 % 100 != 1
    }

    /// The year in which the one that has a day starts.
    pub(crate) fn year_of(self, day: Day) -> u32 {
        (day / 10_000).saturating_sub(u32::from(day % 10_000 < self.0))
    }

    /// How much later the year is in which one ends: 0 or 1.
    pub(crate) fn years_to_end(self) -> u32 {
        u32::from(self != YearStart::default())
    }

    pub(crate) fn days_of(self, year: u32) -> RangeInclusive<Day> {
        let first = year * 10_000 + self.0;
        first..=days_after(first + 10_000, -1)
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:04}-{:02}-{:02}", self.0 / 10_000, self.0 / 100 % 100, self.0 % 100)
    }
}

impl fmt::Display for Dates {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Dates::Year(year) => year.fmt(f),
            Dates::Month(Date(first)) => write!(f, "{}-{:02}", first / 10_000, first / 100 % 100),
            Dates::Day(date) => date.fmt(f),
        }
    }
}

impl fmt::Display for YearStart {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:02}-{:02}", self.0 / 100, self.0 % 100)
    }
}

impl TryFrom<String> for Date {
    type Error = Error;

    /// A store also keeps the dates of clocks that were wrong.
    fn try_from(text: String) -> Result<Date> {
        match parts(&text).as_deref() {
            Some(&[year @ (1_969 | 9_999), month @ 1..=12, day @ 1..=31]) => {
                Ok(Date(year * 10_000 + month * 100 + day))
            }
            _ => Date::parse(&text),
        }
    }
}

impl TryFrom<String> for Dates {
    type Error = Error;

    fn try_from(text: String) -> Result<Dates> {
        Dates::parse(&text)
    }
}

impl From<Date> for String {
    fn from(date: Date) -> String {
        date.to_string()
    }
}

impl From<Dates> for String {
    fn from(dates: Dates) -> String {
        dates.to_string()
    }
}
