//! The records by which a machine can tell that a store has lost any of its draws, without reading them all.

use serde::{Deserialize, Serialize};

/// A longer trail is compared with the store at once, which shortens it.
const STEPS_MAX: usize = 8;

/// One record of a commit. The number tells it from a later commit to that record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Step(u64, String);

/// A step for each of this machine's last commits, in order.
///
/// A rewind loses all the commits after some moment, so it shows in the last of them. But the next commit may be
/// to another record, and be made before anyone has looked. So a step stays until the store has been seen to
/// have it and a later one too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Trail(Vec<Step>);

impl Trail {
    /// Adds a commit to some records. One that writes the last step's record again builds on that step.
    pub fn add(&mut self, keys: &[&str]) {
        let last = self.0.last();
        if last.is_some_and(|Step(_, key)| keys.contains(&key.as_str())) {
            return;
        }
        let Some(first) = keys.first() else { return };
        let number = last.map_or(0, |Step(number, _)| number + 1);
        self.0.retain(|Step(_, key)| !keys.contains(&key.as_str()));
        self.0.push(Step(number, first.to_string()));
    }

    /// Drops the steps before one, which the store has been seen to have together with them.
    pub fn shorten_to(&mut self, seen: &Step) {
        let place = self.0.iter().position(|step| step == seen);
        self.0.drain(..place.unwrap_or(0));
    }

    pub fn is_long(&self) -> bool {
        self.0.len() > STEPS_MAX
    }

    pub fn last(&self) -> Option<&Step> {
        self.0.last()
    }

    pub fn keys(&self) -> Vec<&str> {
        self.0.iter().map(|Step(_, key)| key.as_str()).collect()
    }
}
