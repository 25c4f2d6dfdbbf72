//! Waiting a moment, so that callers who arrive together share one commit.
//!
//! Callers that each wait for their reply fall into two groups that take turns at the disk, and so
//! pay for two commits where one would do. A lone caller is never kept waiting.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// However quick the last commit was, callers need this long to come back.
const GATHER_MIN: Duration = Duration::from_micros(500);
/// The longest that a batch is held back, however slow the last commit was.
const GATHER_MAX: Duration = Duration::from_millis(1);

/// Counts the callers of one queue.
#[derive(Default)]
pub struct Gathering {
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
    /// Counts one that has joined it.
    pub fn arrive(&self) {
        let mut counts = self.counts.lock();
        counts.arrived += 1;
        if counts.arrived == counts.expected {
            self.complete.notify_one();
        }
    }

    /// Says that those who have arrived are being served.
    pub fn close_batch(&self) {
        let mut counts = self.counts.lock();
        counts.served = std::mem::take(&mut counts.arrived);
    }

    /// Expects those who are about to be answered to come straight back. Returns when to give up
    /// on them: once the wait has cost as much as two more commits.
    pub fn expect_return(&self, commit_took: Duration) -> Instant {
        let mut counts = self.counts.lock();
        counts.expected = counts.served + counts.arrived;
        Instant::now() + (2 * commit_took).clamp(GATHER_MIN, GATHER_MAX)
    }

    /// Waits for those who are expected.
    pub fn gather(&self, deadline: Instant) {
        self.complete.wait_while_until(
            &mut self.counts.lock(),
            |counts| counts.expected > 1 && counts.arrived < counts.expected,
            deadline,
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_callers_are_waited_for_and_a_lone_one_is_not() {
        let is_waited_for = |callers| {
            let gathering = Gathering::default();
            (0..callers).for_each(|_| gathering.arrive());
            gathering.close_batch();
            gathering.expect_return(Duration::ZERO);
            gathering.counts.lock().expected > 1
        };
        assert_eq!([is_waited_for(1), is_waited_for(2)], [false, true]);
    }
}
