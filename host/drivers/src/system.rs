//! This machine, as a store's world.

use std::sync::Arc;
use std::time::Duration;

use seqmark_core::{Code, Counter, Feed, Result};
use seqmark_records::{OpenCounter, ReadColumn, World};

use crate::counters::CounterPools;

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or(0)
}

/// A new random secret.
pub fn new_secret() -> Result<String> {
    Ok(format!("smk_{}", random_hex::<24>()?))
}

pub(crate) fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Code::Other.error(format!("the system gave no random bytes: {error}")))?;
    Ok(hex::encode(bytes))
}

/// This machine's clock, and its connections to counters.
#[derive(Clone, Default)]
pub struct System {
    counters: Arc<CounterPools>,
}

impl World for System {
    fn now_ms(&self) -> u64 {
        now_ms()
    }

    fn pause(&self, time: Duration) {
        std::thread::sleep(time);
    }

    fn random(&self) -> u64 {
        getrandom::u64().expect("the system has random numbers")
    }

    fn open_counter(&self, counter: &Counter) -> Result<Box<dyn OpenCounter>> {
        self.counters.open(counter)
    }

    fn reach_columns(&self, feed: &Feed) -> Result<ReadColumn> {
        self.counters.reach_columns(feed)
    }
}
