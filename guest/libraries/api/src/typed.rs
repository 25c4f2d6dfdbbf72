//! Times and settings, as people type and read them.

use jiff::Timestamp;
use jiff::civil::Date;
use seqmark_core::{Code, Result, Setting, Takes, parse_number};

/// Reads an epoch: milliseconds since 1970, a date in UTC, or a time with its offset.
pub fn parse_epoch(text: &str) -> Result<i64> {
    let text = text.trim();
    // A time with no offset also parses as a date, and its zone would be a guess.
    let midnight =
        || text.parse::<Date>().ok().filter(|_| !text.contains(':')).map(|date| format!("{date}T00:00Z"));
    let instant = || midnight().as_deref().unwrap_or(text).parse().ok().map(Timestamp::as_millisecond);
    parse_number(text).ok().or_else(instant).ok_or_else(|| {
        Code::Invalid.error("an epoch is a date such as 2020-01-01, a time such as 2020-01-01T08:00+08:00, or milliseconds since 1970")
    })
}

/// Reads a date in UTC, or a time with its offset.
pub fn parse_time(text: &str) -> Result<Timestamp> {
    let ms = parse_epoch(text).ok().filter(|_| parse_number(text.trim()).is_err());
    ms.and_then(|ms| Timestamp::from_millisecond(ms).ok()).ok_or_else(|| {
        Code::Invalid.error("give a date such as 2031-01-01, or a time such as 2031-01-01T08:00+08:00")
    })
}

/// Reads when a token is to expire: `never`, a length of time from `now`, or as [`parse_time`] does.
pub fn parse_expiry(text: &str, now: Timestamp) -> Result<Option<Timestamp>> {
    let later = || {
        let now = Timestamp::from_second(now.as_second()).ok()?.to_zoned_datetime(jiff::tz::TimeZone::UTC);
        Some(now.checked_add(text.trim().parse::<jiff::Span>().ok()?).ok()?.timestamp())
    };
    if text.trim().eq_ignore_ascii_case("never") {
        return Ok(None);
    }
    later().map_or_else(|| parse_time(text), Ok).map(Some).map_err(|error| {
        error.code.error(format!("{error}; or a length of time such as 12h or 30d; or never"))
    })
}

/// Milliseconds since 1970 in RFC 3339, or as they are if that is after the year 9999.
pub fn show_time(at_ms: u64) -> String {
    let time = at_ms.try_into().ok().and_then(|at_ms| Timestamp::from_millisecond(at_ms).ok());
    time.map_or_else(|| at_ms.to_string(), |time| format!("{time:.3}"))
}

/// A setting's value as people type it, in its one spelling.
pub fn parse_setting(setting: &Setting, text: &str) -> Result<String> {
    if setting.takes == Takes::Time {
        parse_epoch(text).map(|ms| ms.to_string())
    } else {
        setting.check(text)
    }
}
