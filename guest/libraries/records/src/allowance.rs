//! How much of its cap for a minute a token has used.

const MINUTE_MS: u64 = 60_000;

/// A token's IDs in the minute that began with its first draw. Each server has one, and hears of what the
/// others have given a few seconds later. What that puts over the cap is owed from the minutes that follow.
#[derive(Debug, Default)]
pub struct Allowance {
    cap: u64,
    ends_ms: u64,
    spent: u64,
    own: u64,
}

impl Allowance {
    fn keep_up(&mut self, cap: u64, now_ms: u64) {
        if cap != self.cap {
            (self.cap, self.spent, self.ends_ms) = (cap, 0, 0);
        }
        if let Some(late_ms) = now_ms.checked_sub(self.ends_ms) {
            self.spent = self.spent.saturating_sub(cap.saturating_mul(1 + late_ms / MINUTE_MS));
            self.ends_ms = if self.spent > 0 { now_ms - late_ms % MINUTE_MS } else { now_ms } + MINUTE_MS;
        }
        // The clock may have gone back.
        self.ends_ms = self.ends_ms.min(now_ms + MINUTE_MS);
    }

    /// Takes as many as are left, from `least` to `most`. If too few are, it says in how many milliseconds
    /// there will be enough. `least` is within the cap.
    #[inline]
    pub fn take(&mut self, cap: u64, least: u64, most: u64, now_ms: u64) -> Result<u64, u64> {
        self.keep_up(cap, now_ms);
        let ids = cap.saturating_sub(self.spent).min(most);
        if ids < least {
            let minutes = (self.spent + least - cap).div_ceil(cap);
            return Err(self.ends_ms - now_ms + (minutes - 1) * MINUTE_MS);
        }
        (self.spent, self.own) = (self.spent + ids, self.own.saturating_add(ids));
        Ok(ids)
    }

    /// Gives back IDs that were taken and not issued.
    pub fn give_back(&mut self, ids: u64) {
        (self.spent, self.own) = (self.spent.saturating_sub(ids), self.own.saturating_sub(ids));
    }

    /// Counts what another server has given just now. More than the cap was given under an earlier one.
    pub fn hear(&mut self, cap: u64, ids: u64, now_ms: u64) {
        self.keep_up(cap, now_ms);
        self.spent = self.spent.saturating_add(ids.min(cap));
    }

    /// All that was ever taken here, for the other servers to hear of.
    pub fn own(&self) -> u64 {
        self.own
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minute_gives_the_cap_and_says_when_there_is_more() {
        let mut allowance = Allowance::default();
        assert_eq!(allowance.take(100, 60, 60, 5_000), Ok(60));
        assert_eq!(allowance.take(100, 50, 50, 15_000), Err(50_000));
        assert_eq!(allowance.take(100, 1, 50, 15_000), Ok(40));
        assert_eq!(allowance.take(100, 1, 1, 64_999), Err(1));
        assert_eq!(allowance.take(100, 1, 500, 65_000), Ok(100));
        assert_eq!(allowance.take(100, 1, 1, 1_000), Err(60_000));
        assert_eq!(allowance.take(7, 1, 500, 1_000), Ok(7));
    }

    #[test]
    fn three_flooded_servers_give_the_cap_between_them_over_time() {
        let (mut servers, mut total) = ([(); 3].map(|()| Allowance::default()), 0);
        for now_ms in (0..3_600_000).step_by(2_000) {
            let given = servers.each_mut().map(|server| server.take(100, 1, 1_000, now_ms).unwrap_or(0));
            for (place, server) in servers.iter_mut().enumerate() {
                (0..3)
                    .filter(|other| *other != place)
                    .for_each(|other| server.hear(100, given[other], now_ms));
            }
            total += given.iter().sum::<u64>();
        }
        assert_eq!(total, 60 * 100);
    }
}
