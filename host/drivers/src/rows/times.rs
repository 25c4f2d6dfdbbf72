//! Dates and times that SQLite has as text, and going between times with a zone and without.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

use super::types::Family;

const FORM: &str = "%F %T%.f";

/// What some text is, if it is written as a time of the kind that is wanted, and how it travels as that.
pub(super) fn read(text: &str, wanted: &Family) -> Option<(Family, String)> {
    // A zone's name would be dropped, and a leap second cut short.
    if text.contains('[') || text.contains(":60") || !text.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    match (wanted, text.parse::<Timestamp>()) {
        (Family::Instant | Family::Timestamp, Ok(instant)) => {
            Some((Family::Instant, format!("{}+00", instant.strftime(FORM))))
        }
        (Family::Instant | Family::Timestamp, Err(_)) => {
            let is_plain = text.get(10..).is_some_and(|time| !time.contains(['+', '-', 'Z', 'z']))
                && text[4..].starts_with('-');
            Some((
                Family::Timestamp,
                text.parse::<DateTime>().ok().filter(|_| is_plain)?.strftime(FORM).to_string(),
            ))
        }
        (Family::Date, _) => {
            (text.parse::<Date>().ok()?.to_string() == text).then(|| (Family::Date, text.into()))
        }
        _ => {
            let is_plain = text.contains(':') && text.chars().all(|c| c.is_ascii_digit() || ":.".contains(c));
            text.parse::<Time>().ok().filter(|_| is_plain).map(|time| (Family::Time, time.to_string()))
        }
    }
}

/// The moment at which clocks in a zone showed a time, unless they did so twice or never.
pub(super) fn instant_of(time: &str, zone: &TimeZone) -> Option<String> {
    let instant = zone.to_ambiguous_timestamp(time.parse().ok()?).unambiguous().ok()?;
    (TimeZone::UTC.to_datetime(instant).year() > 0).then(|| format!("{}+00", instant.strftime(FORM)))
}

/// What those clocks showed at a moment, if that stands for no other moment.
pub(super) fn time_of(instant: &str, zone: &TimeZone) -> Option<String> {
    let time = zone.to_datetime(instant.parse().ok()?).strftime(FORM).to_string();
    instant_of(&time, zone).map(|_| time)
}
