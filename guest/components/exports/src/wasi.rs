//! What the components that import WASI have in common.

use std::time::Duration;

use wasip2::clocks::{monotonic_clock, wall_clock};

use crate::Standalone;

/// A component that is a command too.
pub trait Runnable: Standalone {
    /// How to run the component, up to its arguments.
    const INVOCATION: &str;

    /// A line for the user if a `create` is about to make a new store.
    fn creation_notice(_: &Self::Store) -> Option<&'static str> {
        None
    }
}

/// Exports what a [`Standalone`] store has, and `wasi:cli/run`.
#[macro_export]
macro_rules! export_runnable {
    ($store:ty) => {
        seqmark_exports::export_standalone!($store);
        wasip2::cli::command::export!(Exports);
    };
}

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    let now = wall_clock::now();
    now.seconds.saturating_mul(1_000).saturating_add((now.nanoseconds / 1_000_000).into())
}

/// Waits.
pub fn pause(time: Duration) {
    monotonic_clock::subscribe_duration(time.as_nanos().try_into().unwrap_or(u64::MAX)).block();
}
