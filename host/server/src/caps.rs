//! Holding a token to its caps.

use seqmark_core::{Code, Error};
use seqmark_drivers::now_ms;

use crate::access::Caller;

/// Why a caller gets no IDs.
pub(crate) struct Refused {
    pub error: Error,
    /// In how many seconds its cap for a minute will have room.
    pub retry_after: Option<u64>,
}

impl From<Error> for Refused {
    fn from(error: Error) -> Refused {
        Refused { error, retry_after: None }
    }
}

impl From<Refused> for Error {
    fn from(refused: Refused) -> Error {
        refused.error
    }
}

impl Caller {
    pub fn is_capped(&self) -> bool {
        self.limits.max_per_request.or(self.limits.max_per_minute).is_some()
    }

    /// Counts a request for some IDs against the caps. Those that it does not get must be given back.
    #[inline]
    pub fn charge(&self, ids: u64) -> Result<(), Refused> {
        let capped =
            |rest: String| Code::Denied.error(format!("the token \"{}\" is capped at {rest}", self.actor));
        for (cap, span) in [(self.limits.max_per_request, "request"), (self.limits.max_per_minute, "minute")]
        {
            if let Some(cap) = cap.filter(|cap| ids > *cap) {
                return Err(
                    capped(format!("{cap} IDs a {span}, and {ids} were asked for; ask for fewer")).into()
                );
            }
        }
        let Some(cap) = self.limits.max_per_minute else { return Ok(()) };
        let taken = self.uses.allowance.lock().take(cap, ids, ids, now_ms());
        taken.map(drop).map_err(|wait_ms| {
            let seconds = wait_ms.div_ceil(1_000);
            Refused {
                error: capped(format!("{cap} IDs a minute; try again in {seconds} s")),
                retry_after: Some(seconds),
            }
        })
    }

    /// Raises a request's charge as near to `wanted` as the caps allow, and gives the new one.
    pub fn charge_up_to(&self, charged: u64, wanted: u64) -> u64 {
        let more = wanted.min(self.limits.max_per_request.unwrap_or(u64::MAX)).saturating_sub(charged);
        let take = |cap| self.uses.allowance.lock().take(cap, 0, more, now_ms()).unwrap_or(0);
        charged + self.limits.max_per_minute.map_or(more, take)
    }

    pub fn give_back(&self, ids: u64) {
        if self.limits.max_per_minute.is_some() {
            self.uses.allowance.lock().give_back(ids);
        }
    }
}
