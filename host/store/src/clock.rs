//! The clock of one transaction.

use std::cell::Cell;
use std::time::Duration;

use seqmark_core::Clock;

/// Waiting for the clock holds the store's lock, and so every other sequence.
const WAIT_MS_MAX: u32 = 50;

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or(0)
}

#[derive(Default)]
pub(crate) struct Impatient {
    waited_ms: Cell<u32>,
}

impl Clock for Impatient {
    fn now_ms(&self) -> u64 {
        now_ms()
    }

    fn tick(&self) -> bool {
        let may_wait = self.waited_ms.replace(self.waited_ms.get() + 1) < WAIT_MS_MAX;
        if may_wait {
            std::thread::sleep(Duration::from_millis(1));
        }
        may_wait
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transaction_waits_fifty_milliseconds_in_all() {
        let clock = Impatient::default();
        assert_eq!((0..60).filter(|_| clock.tick()).count(), 50);
    }
}
