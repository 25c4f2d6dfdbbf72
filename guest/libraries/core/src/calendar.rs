//! Days and periods in a time zone. Only a store's side uses this, so no holder carries the zones' data.

use std::fmt;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::date::{Day, date_of, day_of};
use crate::{Result, YearStart, refuse};

/// How long a period is, the shortest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
#[expect(missing_docs, reason = "their names say it")]
pub enum Reset {
    Daily,
    Monthly,
    Yearly,
}

/// When a sequence starts again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Schedule {
    pub reset: Option<Reset>,
    pub year_starts: YearStart,
}

impl Reset {
    /// Reads the setting. `never` is `None`.
    pub(crate) fn parse(text: &str) -> Result<Option<Reset>> {
        let all = [None, Some(Reset::Daily), Some(Reset::Monthly), Some(Reset::Yearly)];
        match all.into_iter().find(|reset| text.trim().eq_ignore_ascii_case(Reset::spell(*reset))) {
            Some(reset) => Ok(reset),
            None => refuse!(Invalid, "the reset must be never or yearly or monthly or daily"),
        }
    }

    pub(crate) fn spell(reset: Option<Reset>) -> &'static str {
        match reset {
            None => "never",
            Some(Reset::Daily) => "daily",
            Some(Reset::Monthly) => "monthly",
            Some(Reset::Yearly) => "yearly",
        }
    }
}

impl Schedule {
    /// The period that a day is in. Every month has 31 days here.
    pub fn around(self, day: Day) -> RangeInclusive<Day> {
        match self.reset {
            None => 0..=Day::MAX,
            Some(Reset::Daily) => day..=day,
            Some(Reset::Monthly) => day / 100 * 100 + 1..=day / 100 * 100 + 31,
            Some(Reset::Yearly) => self.year_starts.days_of(self.year_starts.year_of(day)),
        }
    }
}

/// The day after a period, unless that is after the year 9999.
pub(crate) fn day_after(period: &RangeInclusive<Day>) -> Option<Day> {
    let last = *period.end();
    let last = date_of(last).or_else(|| Some(date_of(last / 100 * 100 + 1)?.last_of_month()))?;
    last.tomorrow().ok().map(day_of)
}

/// The name of a time zone. The default is UTC.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Zone(Option<Box<str>>);

impl Zone {
    /// The zone with a name such as `Europe/Berlin`. Only a store knows whether there is one.
    pub fn named(name: &str) -> Zone {
        Zone((!["", "UTC"].contains(&name)).then(|| name.into()))
    }

    pub(crate) fn in_its_one_spelling(&self) -> Result<Zone> {
        Ok(Zone::named(self.calendar()?.0.iana_name().unwrap_or_default()))
    }

    pub(crate) fn calendar(&self) -> Result<Calendar> {
        let Some(name) = &self.0 else { return Ok(Calendar(TimeZone::UTC)) };
        match TimeZoneDatabase::bundled().get(name.trim()) {
            Ok(zone) if zone.iana_name().is_some() => Ok(Calendar(zone)),
            _ => refuse!(Invalid, "{name:?} is not a time zone; give a name such as Europe/Berlin, or UTC"),
        }
    }

    /// Its offsets, to show times by.
    pub fn rules(&self) -> Result<TimeZone> {
        Ok(self.calendar()?.0)
    }

    pub(crate) fn day_at(&self, at_ms: u64) -> Result<Day> {
        Ok(self.calendar()?.day_at(at_ms))
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.as_deref().unwrap_or("UTC"))
    }
}

/// A zone's days, by the data that is linked in. So every store of one release agrees, whatever its machine has.
pub(crate) struct Calendar(TimeZone);

impl Calendar {
    pub fn day_at(&self, at_ms: u64) -> Day {
        let at = at_ms.try_into().ok().and_then(|at_ms| Timestamp::from_millisecond(at_ms).ok());
        day_of(self.0.to_datetime(at.unwrap_or(Timestamp::MAX)).date())
    }

    /// How long it is until the period ends.
    pub fn left_ms(&self, schedule: Schedule, now_ms: u64) -> Option<i64> {
        let next = date_of(day_after(&schedule.around(self.day_at(now_ms)))?)?;
        let end = self.0.to_timestamp(next.to_datetime(Time::MIN)).ok()?;
        Some(end.as_millisecond().saturating_sub_unsigned(now_ms).max(1))
    }
}
