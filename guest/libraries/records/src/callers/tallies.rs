//! One server's count of its callers, in bounded space.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use seqmark_core::{Name, Result};
use serde::Deserialize;

use super::Period;
use crate::Memos;

/// The most callers in one window of one server. Past it, the smallest are added together.
const WINDOW_CALLERS_MAX: usize = 2_000;

/// A count of requests.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// IDs that were given.
    pub ids: u64,
    /// The requests that got them.
    pub requests: u64,
    /// Requests that a cap refused.
    pub refused: u64,
}

impl Tally {
    /// One request, which got so many IDs, or was refused with none.
    #[inline]
    pub fn of(ids: u64) -> Tally {
        Tally { ids, requests: (ids > 0).into(), refused: (ids == 0).into() }
    }

    /// Adds another to this.
    #[inline]
    pub fn add(&mut self, other: Tally) {
        self.ids = self.ids.saturating_add(other.ids);
        self.requests = self.requests.saturating_add(other.requests);
        self.refused = self.refused.saturating_add(other.refused);
    }
}

/// A caller in a memo: its sequence, token and address; its IDs, requests and refusals; and its last use.
#[derive(Deserialize)]
pub(super) struct Line(pub Option<Name>, pub Option<String>, pub Option<IpAddr>, pub [u64; 3], pub i64);

/// A sequence as it is spelled, a token and an address. Each is `None` once it has been added to others.
type Caller = (Option<Box<str>>, Option<Arc<str>>, Option<IpAddr>);

#[derive(Default)]
struct Window {
    at_ms: i64,
    callers: HashMap<Caller, (Tally, i64)>,
}

impl Window {
    fn add(&mut self, caller: Caller, tally: Tally, last_ms: i64) {
        let (total, latest_ms) = self.callers.entry(caller).or_default();
        total.add(tally);
        *latest_ms = last_ms.max(*latest_ms);
    }

    /// The smallest lose their address, then their sequence and then their token, until there is room.
    fn trim(&mut self) {
        let blurs: [fn(&mut Caller); 3] = [|each| each.2 = None, |each| each.0 = None, |each| each.1 = None];
        for blur in blurs {
            if self.callers.len() <= WINDOW_CALLERS_MAX {
                return;
            }
            let (mut all, kept): (Vec<_>, _) = (self.callers.drain().collect(), WINDOW_CALLERS_MAX * 3 / 4);
            all.select_nth_unstable_by_key(kept, |(_, (tally, _))| {
                Reverse(tally.ids.saturating_add(tally.refused))
            });
            for (caller, _) in &mut all[kept..] {
                caller.2 = None;
                blur(caller);
            }
            all.into_iter().for_each(|(caller, (tally, last_ms))| self.add(caller, tally, last_ms));
        }
    }
}

/// What one server's callers have drawn in this minute and this hour.
#[derive(Default)]
pub struct Tallies([Window; 2]);

impl Tallies {
    /// Counts a caller's recent requests.
    pub fn add(&mut self, name: &Name, token: &Arc<str>, address: Option<IpAddr>, tally: Tally, now_ms: i64) {
        for (window, period) in self.0.iter_mut().zip(Period::ALL) {
            // Never back, or the memo of a window that has ended would be written again with less.
            if period.window_at(now_ms) > window.at_ms {
                *window = Window { at_ms: period.window_at(now_ms), ..Window::default() };
            }
            window.add((Some(name.as_str().into()), Some(token.clone()), address), tally, now_ms);
            if window.callers.len() > 4 * WINDOW_CALLERS_MAX {
                window.trim();
            }
        }
    }

    /// Has them saved as those of a server, and has every server's old ones removed.
    pub fn save(&mut self, server: &str, memos: &mut Memos, now_ms: i64) -> Result<()> {
        memos.remove_callers(|period| period.first_window(now_ms));
        self.0.iter_mut().zip(Period::ALL).try_for_each(|(window, period)| {
            window.trim();
            let line = |((name, token, address), (tally, last_ms)): (&Caller, &(Tally, i64))| {
                (
                    name.clone(),
                    token.as_deref().map(String::from),
                    *address,
                    [tally.ids, tally.requests, tally.refused],
                    *last_ms,
                )
            };
            memos.write(
                period.prefix(window.at_ms) + server,
                &window.callers.iter().map(line).collect::<Vec<_>>(),
            )
        })
    }
}

impl Memos {
    /// Has the windows removed that began before a time.
    pub(crate) fn remove_callers(&mut self, before_ms: impl Fn(Period) -> i64) {
        for topic in ["callers", super::traffic::TOPIC] {
            let old = |period: Period| period.prefix_in(topic, 0)..period.prefix_in(topic, before_ms(period));
            self.removed.extend(Period::ALL.map(old));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_is_bounded_and_loses_neither_its_total_nor_its_largest() -> Result<()> {
        let (mut tallies, mut memos) = (Tallies::default(), Memos::default());
        for place in 0..50_000u32 {
            let (name, token) =
                (Name::parse(&format!("s{}", place % 9_000))?, format!("t{}", place % 7_001).into());
            let ids = if place == 30_000 { 1_000_000 } else { 1 };
            tallies.add(&name, &token, Some(place.to_be_bytes().into()), Tally::of(ids), 1);
        }
        tallies.save("a", &mut memos, 1)?;
        let lines: Vec<Line> = crate::decode(&memos.written[0].1)?;
        assert!(lines.len() <= WINDOW_CALLERS_MAX, "{}", lines.len());
        assert_eq!(lines.iter().map(|line| line.3[0]).sum::<u64>(), 1_049_999);
        assert!(lines.iter().any(|line| line.3[0] == 1_000_000 && line.2 == Some([0, 0, 117, 48].into())));
        Ok(())
    }
}
