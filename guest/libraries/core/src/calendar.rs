//! Days and periods in a time zone. Only a store's side uses this, so no holder carries the zones' data.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::Result;
use crate::error::refuse;

/// A date as the number whose digits are `yyyymmdd`.
pub(crate) type Day = u32;

/// How long a period is, the shortest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reset {
    Daily,
    Monthly,
    Yearly,
}

fn day_of(date: Date) -> Day {
    let [month, day] = [date.month(), date.day()].map(|part| Day::from(part.unsigned_abs()));
    Day::from(date.year().unsigned_abs()) * 10_000 + month * 100 + day
}

fn date_of(day: Day) -> Option<Date> {
    Date::new(
        (day / 10_000).try_into().ok()?,
        (day / 100 % 100).try_into().ok()?,
        (day % 100).try_into().ok()?,
    )
    .ok()
}

impl Reset {
    pub fn named(text: &str) -> Option<Reset> {
        [("daily", Reset::Daily), ("monthly", Reset::Monthly), ("yearly", Reset::Yearly)]
            .into_iter()
            .find_map(|(name, reset)| (name == text).then_some(reset))
    }

    /// The period that a day is in. Every month has 31 days here.
    pub fn around(self, day: Day) -> RangeInclusive<Day> {
        match self {
            Reset::Daily => day..=day,
            Reset::Monthly => day / 100 * 100 + 1..=day / 100 * 100 + 31,
            Reset::Yearly => day / 10_000 * 10_000 + 101..=day / 10_000 * 10_000 + 1_231,
        }
    }

    /// The first day of the next period, unless that is after the year 9999.
    pub fn after(self, day: Day) -> Option<Day> {
        let date = date_of(day)?;
        let last = match self {
            Reset::Daily => date,
            Reset::Monthly => date.last_of_month(),
            Reset::Yearly => date.last_of_year(),
        };
        last.tomorrow().ok().map(day_of)
    }
}

/// A time zone, by the data that is linked in. So every store of one release agrees, whatever its machine has.
pub(crate) struct Zone(TimeZone);

impl Zone {
    pub fn named(name: &str) -> Result<Zone> {
        match TimeZoneDatabase::bundled().get(name.trim()) {
            Ok(zone) if zone.iana_name().is_some() => Ok(Zone(zone)),
            _ => refuse!(Invalid, "{name:?} is not a time zone; give a name such as Europe/Berlin, or UTC"),
        }
    }

    /// Its name, in its one spelling.
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or_default()
    }

    pub fn day_at(&self, at_ms: u64) -> Day {
        let at = at_ms.try_into().ok().and_then(|at_ms| Timestamp::from_millisecond(at_ms).ok());
        day_of(self.0.to_datetime(at.unwrap_or(Timestamp::MAX)).date())
    }

    /// How long it is until the period ends.
    pub fn left_ms(&self, reset: Reset, now_ms: u64) -> Option<i64> {
        let next = date_of(reset.after(self.day_at(now_ms))?)?;
        let end = self.0.to_timestamp(next.to_datetime(Time::MIN)).ok()?;
        Some(end.as_millisecond().saturating_sub_unsigned(now_ms).max(1))
    }
}
