//! Who draws: IDs and requests by sequence, token and address.
//!
//! Each server keeps a [`Tallies`], and saves it as one memo for the minute and one for the hour. So no
//! two write the same memo, and a reader adds them up. Direct holders are counted in their record.

mod direct;
mod history;
mod refusals;
mod tallies;
mod traffic;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use self::direct::Direct;
pub use self::history::CallerHistory;
pub use self::refusals::{Refusals, RefusedDraws};
pub use self::tallies::{Tallies, Tally};
pub use self::traffic::{Traffic, TrafficLog, TrafficWindow};
use crate::meter::{HOUR_MS, MINUTE_MS};

/// How far back to look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Period {
    /// The last hour, by the minute.
    #[default]
    Hour,
    /// The last day, by the hour.
    Day,
}

impl Period {
    const ALL: [Period; 2] = [Period::Hour, Period::Day];

    /// How long each of its windows is.
    pub fn window_ms(self) -> i64 {
        match self {
            Period::Hour => MINUTE_MS,
            Period::Day => HOUR_MS,
        }
    }

    /// How many windows it has, with the one that is open.
    pub fn windows(self) -> i64 {
        match self {
            Period::Hour => 60,
            Period::Day => 24,
        }
    }

    fn window_at(self, now_ms: i64) -> i64 {
        now_ms - now_ms.rem_euclid(self.window_ms())
    }

    fn first_window(self, now_ms: i64) -> i64 {
        self.window_at(now_ms) - (self.windows() - 1) * self.window_ms()
    }

    /// What the keys of a window's memos start with. They sort by time.
    fn prefix(self, window_ms: i64) -> String {
        self.prefix_in("callers", window_ms)
    }

    fn prefix_in(self, topic: &str, window_ms: i64) -> String {
        let period = match self {
            Period::Hour => 0,
            Period::Day => 1,
        };
        format!("{topic}/{period}/{:016}/", window_ms.max(0))
    }
}

/// Who has drawn from a sequence, or what a token has drawn from, over all servers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Callers {
    /// The most IDs first.
    pub groups: Vec<CallerGroup>,
}

/// One token's draws from one sequence.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CallerGroup {
    /// For a sequence, the token; for a token, the sequence. Null for direct holders, and for all that are too small to list.
    pub name: Option<String>,
    /// These are programs that open the store itself, and so have no token or address.
    pub direct: bool,
    /// From all addresses.
    pub drawn: DrawTotals,
    /// The most IDs first.
    pub addresses: Vec<CallerAddress>,
}

/// The part of a group that came from one address.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CallerAddress {
    /// Null for all that are too small to list.
    pub address: Option<String>,
    /// What it drew.
    pub drawn: DrawTotals,
}

/// What someone has drawn in a period.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DrawTotals {
    /// IDs that were given.
    pub ids: u64,
    /// The requests that got them.
    pub requests: u64,
    /// Requests that the token's caps refused.
    pub refused: u64,
    /// When the last request came, to within a few seconds.
    pub last_at: Timestamp,
    /// Oldest first. Windows with no request are left out.
    pub windows: Vec<DrawnWindow>,
}

/// A minute or an hour of that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct DrawnWindow {
    /// When it began.
    pub at: Timestamp,
    /// IDs that were given.
    pub ids: u64,
    /// The requests that got them.
    pub requests: u64,
}
