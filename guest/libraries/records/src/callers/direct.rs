//! What direct holders have drawn from one sequence.

use serde::{Deserialize, Serialize};

use super::Period;
use crate::Closed;

/// For each period, when its last window began, and the IDs and requests in that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Direct {
    pub last_ms: i64,
    pub windows: [(i64, [u64; 2]); 2],
}

impl Direct {
    /// The history has one number for each width and time. So these IDs and requests are filed under
    /// widths that are one and two milliseconds more than the true one.
    pub fn widths(period: Period) -> [i64; 2] {
        [1, 2].map(|mark| period.window_ms() + mark)
    }

    /// Counts IDs and requests, and returns the windows that this closes.
    pub fn add(&mut self, counts: [u64; 2], now_ms: i64) -> Vec<Closed> {
        let mut closed = Vec::new();
        self.last_ms = now_ms;
        for ((at_ms, open), period) in self.windows.iter_mut().zip(Period::ALL) {
            // A clock that is a little behind, as another holder's may be, stays in the open one.
            if !(0..=period.window_ms()).contains(&(*at_ms - period.window_at(now_ms))) {
                let keep_ms = period.windows() * period.window_ms();
                let ended = Direct::widths(period).into_iter().zip(std::mem::take(open));
                closed.extend(ended.filter(|(_, ids)| *ids > 0).map(|(width_ms, ids)| Closed {
                    width_ms,
                    at_ms: *at_ms,
                    ids,
                    keep_ms,
                }));
                *at_ms = period.window_at(now_ms);
            }
            *open = [0, 1].map(|place| open[place].saturating_add(counts[place]));
        }
        closed
    }
}
