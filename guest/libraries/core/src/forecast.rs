//! How much of a sequence is used, when it will run out, and when to warn.

use crate::Sequence;

/// Warn once this share of the way to the ceiling is used.
const WARN_SHARE: f64 = 0.75;
/// Warn once the ceiling is this near in time.
const WARN_WITHIN_SECONDS: f64 = 90.0 * 86_400.0;

/// How a sequence is being used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Activity {
    /// The last ID that the answering server issued since it started.
    pub last_issued: Option<i64>,
    /// IDs a second, over about the last minute.
    pub rate: f64,
    /// IDs a second, over the last hour or the last week, whichever is higher.
    pub trend: f64,
}

impl Activity {
    /// The IDs a second that a forecast goes by: the higher of the rate and the trend.
    pub fn pace(&self) -> f64 {
        self.rate.max(self.trend)
    }
}

/// Why a sequence needs an operator, from the least urgent to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Warning {
    /// It has used three quarters of the way to its ceiling, or will get there within 90 days.
    RunningOut,
    /// It has passed the ceiling that it was to warn at.
    PastCeiling,
    /// It has no IDs left.
    Exhausted,
    /// The store is behind IDs that it handed out.
    StoreRewound,
}

impl Sequence {
    /// The last ID that its users can take: the ceiling to warn at, or else the end of the range.
    pub fn ceiling(&self) -> i64 {
        self.definition.warn_at.unwrap_or(self.definition.end())
    }

    /// How many IDs can be reserved up to the ceiling.
    fn headroom(&self) -> f64 {
        let next = self.next.filter(|_| self.left > 0);
        next.map_or(0.0, |next| self.definition.ids_between(next.into(), self.ceiling()) as f64)
    }

    /// The share of the way from the start to the ceiling that is used, from 0 to 1.
    pub fn used(&self) -> f64 {
        let Some(next) = self.next.filter(|_| self.headroom() > 0.0) else { return 1.0 };
        let steps = self.definition.distance(self.definition.start, next).max(0) as f64
            / self.definition.step.unsigned_abs() as f64;
        steps / (steps + self.headroom())
    }

    /// Whether there is an end to reach: a cycle has none, unless it names a ceiling.
    fn can_run_out(&self) -> bool {
        !self.definition.kind.cycles() || self.definition.warn_at.is_some()
    }

    /// How long the sequence will take to reach its ceiling, if it is moving towards one.
    pub fn seconds_left(&self) -> Option<f64> {
        if let Some(layout) = self.definition.kind.layout() {
            let left_ms =
                layout.time_of(self.ceiling().into()).checked_sub(layout.time_of(self.next?.into()))?;
            return Some(left_ms as f64 / 1e3);
        }
        let pace = self.activity?.pace();
        (pace > 0.0 && self.can_run_out() && self.headroom() > 0.0).then(|| self.headroom() / pace)
    }

    /// The most urgent reason to look at this sequence.
    pub fn warning(&self) -> Option<Warning> {
        if self.rewound.is_some() {
            Some(Warning::StoreRewound)
        } else if self.next.is_none() {
            Some(Warning::Exhausted)
        } else if !self.can_run_out() {
            None
        } else if self.headroom() == 0.0 {
            Some(Warning::PastCeiling)
        } else {
            let soon = self.seconds_left().is_some_and(|seconds| seconds < WARN_WITHIN_SECONDS);
            (soon || self.used() >= WARN_SHARE).then_some(Warning::RunningOut)
        }
    }
}
