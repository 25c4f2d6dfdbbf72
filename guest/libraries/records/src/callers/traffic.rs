//! What the servers have given and refused, over time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;
use seqmark_core::Result;
use serde::{Deserialize, Serialize};

use super::{Period, Refusals, RefusedDraws, Tally};
use crate::{Memos, Records, Store, World};

pub(super) const TOPIC: &str = "traffic";

/// The draws at all servers in a period. Programs that open the store itself are not in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Traffic {
    /// Oldest first. Windows with no request are left out.
    pub windows: Vec<TrafficWindow>,
    /// The latest first.
    pub refused: Vec<RefusedDraws>,
}

/// A minute or an hour of that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TrafficWindow {
    /// When it began.
    pub at: Timestamp,
    /// IDs that were given.
    pub ids: u64,
    /// The requests that got them.
    pub requests: u64,
    /// Requests that were refused.
    pub refused: u64,
}

/// One server's window, as the store has it: its IDs, its requests and its refusals.
#[derive(Serialize, Deserialize)]
struct Memo(u64, u64, Vec<RefusedDraws>);

#[derive(Clone, Default)]
struct Window {
    drawn: Tally,
    refusals: Refusals,
    /// The log's count of events, as of its last.
    changed: u64,
}

impl Window {
    fn memo(&self) -> Memo {
        Memo(self.drawn.ids, self.drawn.requests, self.refusals.iter().cloned().collect())
    }
}

/// One server's traffic. A window stays here until the store has it, since draws fail most while that is down.
#[derive(Clone)]
pub struct TrafficLog {
    server: String,
    /// For each period, by when they began.
    windows: [BTreeMap<i64, Window>; 2],
    events: u64,
    /// The store has had this many of them.
    saved: u64,
    /// Since the server started.
    pub refusals: Refusals,
}

impl TrafficLog {
    /// `server` tells this run of a server from every other.
    pub fn new(server: String) -> TrafficLog {
        TrafficLog { server, windows: Default::default(), events: 0, saved: 0, refusals: Refusals::default() }
    }

    fn note(&mut self, now_ms: i64, change: impl Fn(&mut Window)) {
        self.events += 1;
        for (windows, period) in self.windows.iter_mut().zip(Period::ALL) {
            // Never back, or the memo of a window that has ended would be written again with less.
            let at_ms = period.window_at(now_ms).max(windows.last_key_value().map_or(0, |(at_ms, _)| *at_ms));
            if !windows.contains_key(&at_ms) {
                windows.retain(|began, window| {
                    window.changed > self.saved && *began >= period.first_window(at_ms)
                });
            }
            let window = windows.entry(at_ms).or_default();
            window.changed = self.events;
            change(window);
        }
    }

    /// Counts requests that got IDs.
    pub fn drew(&mut self, tally: Tally, now_ms: i64) {
        self.note(now_ms, |window| window.drawn.add(tally));
    }

    /// Counts some that did not.
    pub fn refused(&mut self, refused: RefusedDraws) {
        self.note(refused.last_at.as_millisecond(), |window| window.refusals.add(refused.clone()));
        self.refusals.add(refused);
    }

    fn each_window(&self, period: Period) -> impl Iterator<Item = (String, &Window)> {
        let key = move |at_ms: i64| period.prefix_in(TOPIC, at_ms) + &self.server;
        self.windows[period as usize].iter().map(move |(at_ms, window)| (key(*at_ms), window))
    }

    /// Has what the store lacks saved. If there is any, it gives what to tell [`was_saved`](Self::was_saved).
    pub fn save(&self, memos: &mut Memos) -> Result<Option<u64>> {
        let all = Period::ALL.into_iter().flat_map(|period| self.each_window(period));
        for (key, window) in all.filter(|(_, window)| window.changed > self.saved) {
            memos.write(key, &window.memo())?;
        }
        Ok((self.events > self.saved).then_some(self.events))
    }

    /// Notes that the store has taken those memos.
    pub fn was_saved(&mut self, events: u64) {
        self.saved = events;
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// The traffic of every server. The log of one of them is newer than its memos.
    pub fn traffic(&mut self, period: Period, own: &TrafficLog) -> Result<Traffic> {
        let first = period.prefix_in(TOPIC, period.first_window(self.now().as_millisecond()));
        let end = period.prefix_in(TOPIC, 9_999_999_999_999_999);
        let mut memos = BTreeMap::<_, Memo>::from_iter(self.memos(first.clone()..end)?);
        memos.extend(own.each_window(period).map(|(key, window)| (key, window.memo())));
        let (mut windows, mut refusals) = (BTreeMap::<i64, TrafficWindow>::new(), Refusals::default());
        // The newest first, so that they keep their sequences if there are too many.
        for (key, Memo(ids, requests, refused)) in memos.split_off(&first).into_iter().rev() {
            let at_ms = key.split('/').nth(2).and_then(|digits| digits.parse().ok()).unwrap_or(0);
            let window = windows.entry(at_ms).or_default();
            window.at = Timestamp::from_millisecond(at_ms).unwrap_or_default();
            window.ids = window.ids.saturating_add(ids);
            window.requests = window.requests.saturating_add(requests);
            for each in refused {
                window.refused = window.refused.saturating_add(each.count);
                refusals.add(each);
            }
        }
        let mut refused: Vec<_> = refusals.iter().cloned().collect();
        refused.sort_by_key(|each| Reverse(each.last_at));
        Ok(Traffic { windows: windows.into_values().collect(), refused })
    }
}
