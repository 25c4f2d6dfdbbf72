//! How fast a sequence is used, in constant space.

use seqmark_core::Activity;
use serde::{Deserialize, Serialize};

pub(crate) const MINUTE_MS: i64 = 60_000;
pub(crate) const HOUR_MS: i64 = 60 * MINUTE_MS;
const DAY_MS: i64 = 24 * HOUR_MS;

/// The windows' widths, and how long the store keeps each once it has closed.
const WINDOWS: [(i64, Option<i64>); 4] =
    [(20_000, None), (MINUTE_MS, Some(3 * HOUR_MS)), (HOUR_MS, Some(14 * DAY_MS)), (7 * DAY_MS, None)];
const RECENT: usize = 0;
const HOUR: usize = 2;
const WEEK: usize = 3;

/// A new sequence's first IDs are spread over at least this long, so that they are not a flood.
const RATE_SPAN_MS_MIN: i64 = 5_000;
const TREND_SPAN_MS_MIN: i64 = MINUTE_MS;

/// When a window began, the IDs in it, and the IDs in the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Window(i64, u64, u64);

impl Window {
    /// This window as it stands at a time. A clock that is behind, as another server's may be,
    /// stays in the current one.
    fn at(self, now_ms: i64, width_ms: i64) -> Window {
        let Window(began_ms, ids, _) = self;
        let begins_ms = now_ms - now_ms.rem_euclid(width_ms);
        match (begins_ms - began_ms) / width_ms {
            -1..=0 => self,
            1 => Window(begins_ms, 0, ids),
            _ => Window(begins_ms, 0, 0),
        }
    }
}

/// A window that has ended, for the history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Closed {
    /// How long it was.
    pub width_ms: i64,
    /// When it began.
    pub at_ms: i64,
    /// The IDs given out in it.
    pub ids: u64,
    /// Windows of this width that began longer before it can be removed.
    pub keep_ms: i64,
}

/// Counts of a sequence's IDs in a few recent windows of time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    since_ms: i64,
    windows: [Window; 4],
}

impl Meter {
    pub(crate) fn new(now_ms: i64) -> Meter {
        Meter { since_ms: now_ms, windows: Default::default() }
    }

    /// Counts IDs, and returns the windows that this closes.
    pub(crate) fn add(&mut self, ids: u64, now_ms: i64) -> Vec<Closed> {
        let mut closed = Vec::new();
        for (window, (width_ms, keep_ms)) in self.windows.iter_mut().zip(WINDOWS) {
            let old = std::mem::replace(window, window.at(now_ms, width_ms));
            window.1 = window.1.saturating_add(ids);
            if let Some(keep_ms) = keep_ms.filter(|_| old.0 != window.0 && old.1 > 0) {
                closed.push(Closed { width_ms, at_ms: old.0, ids: old.1, keep_ms });
            }
        }
        closed
    }

    /// The start and count of the last window of a width, which the history does not have yet.
    pub(crate) fn open(&self, width_ms: i64) -> Option<(i64, u64)> {
        let place = WINDOWS.iter().position(|(width, _)| *width == width_ms)?;
        let Window(began_ms, ids, _) = self.windows[place];
        (ids > 0).then_some((began_ms, ids))
    }

    /// How many IDs would have been used since the last that were counted, at the rates of that time:
    /// the trend for all of it, but an hour at least, and a burst of a minute.
    pub(crate) fn likely_use_since_last(&self, now_ms: i64) -> f64 {
        let last_ms = self.windows[RECENT].0.max(self.since_ms);
        let Activity { rate, trend, .. } = self.activity(last_ms);
        (trend * (now_ms - last_ms).max(HOUR_MS) as f64 + rate * MINUTE_MS as f64) / 1000.0
    }

    /// The rates at a time.
    pub fn activity(&self, now_ms: i64) -> Activity {
        let rate = |place: usize, span_ms_min: i64| {
            let width_ms = WINDOWS[place].0;
            let Window(began_ms, ids, before) = self.windows[place].at(now_ms, width_ms);
            let span_ms = now_ms - (began_ms - width_ms).max(self.since_ms);
            (ids as f64 + before as f64) * 1000.0 / span_ms.max(span_ms_min) as f64
        };
        let trend = rate(HOUR, TREND_SPAN_MS_MIN).max(rate(WEEK, TREND_SPAN_MS_MIN));
        Activity { last_issued: None, rate: rate(RECENT, RATE_SPAN_MS_MIN), trend }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const T0: i64 = 2_900 * 7 * DAY_MS;

    fn hundred_a_second(seconds: i64) -> (Meter, Vec<Closed>) {
        let mut meter = Meter::new(T0);
        let closed = (0..seconds).flat_map(|second| meter.add(100, T0 + second * 1000)).collect();
        (meter, closed)
    }

    #[test]
    fn a_steady_rate_is_reported_and_fades_when_it_stops() {
        let (meter, _) = hundred_a_second(600);
        let running = meter.activity(T0 + 600_000);
        assert_eq!((running.rate, running.trend), (100.0, 100.0));
        let stopped = meter.activity(T0 + 1_200_000);
        assert_eq!((stopped.rate, stopped.trend), (0.0, 50.0));
        assert_eq!(meter.activity(T0 + 15 * DAY_MS).trend, 0.0);
    }

    #[test]
    fn a_quiet_weekend_leaves_a_trend() {
        let (meter, _) = hundred_a_second(8_640);
        assert_eq!(meter.activity(T0 + 2 * DAY_MS).trend, 5.0);
    }

    #[test]
    fn the_likely_use_goes_by_the_rate_before_a_silence() {
        let (meter, _) = hundred_a_second(601);
        let likely = |after_ms| (meter.likely_use_since_last(T0 + 600_000 + after_ms) / 1e4).round();
        assert_eq!([-DAY_MS, 1_000, 10 * HOUR_MS].map(likely), [37.0, 37.0, 361.0]);
    }

    #[test]
    fn each_minute_is_closed_once_with_its_count() {
        let (meter, closed) = hundred_a_second(150);
        let minutes: Vec<_> = closed.iter().map(|closed| (closed.at_ms - T0, closed.ids)).collect();
        assert_eq!(minutes, [(0, 6_000), (MINUTE_MS, 6_000)]);
        assert_eq!(meter.open(MINUTE_MS), Some((T0 + 2 * MINUTE_MS, 3_000)));
    }
}
