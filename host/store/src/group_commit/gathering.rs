//! Waiting a moment, so that callers who arrive together share one commit.
//!
//! Callers that each wait for their reply fall into two groups that take turns at the disk, and so
//! pay for two commits where one would do. A lone caller is never kept waiting.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// The longest that a batch is held back, however slow the last commit was.
const GATHER_MAX: Duration = Duration::from_millis(1);
/// A commit this quick costs less than the wait, so it runs while the others are on their way.
const OVERLAP_BELOW: Duration = Duration::from_micros(200);

#[derive(Default)]
pub(crate) struct Gathering {
    counts: Mutex<Counts>,
    complete: Condvar,
}

#[derive(Default)]
struct Counts {
    /// Since the last batch was closed.
    arrived: usize,
    /// In the last batch.
    served: usize,
    expected: usize,
}

impl Gathering {
    pub fn arrive(&self) {
        let mut counts = self.counts.lock();
        counts.arrived += 1;
        if counts.arrived == counts.expected {
            self.complete.notify_one();
        }
    }

    pub fn close_batch(&self) {
        let mut counts = self.counts.lock();
        counts.served = std::mem::take(&mut counts.arrived);
    }

    /// Expects those who are about to be answered to come straight back. Returns when to give up
    /// on them: once the wait has cost as much as two more commits.
    pub fn expect_return(&self, commit_took: Duration) -> Instant {
        let mut counts = self.counts.lock();
        counts.expected = if commit_took < OVERLAP_BELOW { 0 } else { counts.served + counts.arrived };
        Instant::now() + (2 * commit_took).min(GATHER_MAX)
    }

    pub fn gather(&self, deadline: Instant) {
        self.complete.wait_while_until(
            &mut self.counts.lock(),
            |counts| counts.arrived < counts.expected,
            deadline,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_several_callers_of_a_slow_commit_are_waited_for() {
        let is_waited_for = |callers, commit_took| {
            let gathering = Gathering::default();
            (0..callers).for_each(|_| gathering.arrive());
            gathering.close_batch();
            gathering.expect_return(commit_took);
            gathering.counts.lock().expected > 1
        };
        let cases = [(1, GATHER_MAX), (2, GATHER_MAX), (2, Duration::ZERO)];
        assert_eq!(cases.map(|(callers, took)| is_waited_for(callers, took)), [false, true, false]);
    }
}
