//! What the components that bring their own store have in common.

use std::time::Duration;

use seqmark_core::{Admin, Request, Reservation, Reserve, Result, Source};
use wasip2::clocks::{monotonic_clock, wall_clock};

/// How a component finds its own store.
pub trait Standalone {
    /// The kind of store.
    type Store: Reserve + Admin;

    /// How to run the component, up to its arguments.
    const INVOCATION: &str;

    /// Runs `work` on the store, or says what the component was not given.
    fn with<T>(work: impl FnOnce(&Self::Store) -> Result<T>) -> Result<T>;

    /// A line for the user if a `create` is about to make a new store.
    fn creation_notice(_: &Self::Store) -> Option<&'static str> {
        None
    }
}

/// A [`Standalone`] store, as a holder's source.
pub struct Own<S>(std::marker::PhantomData<S>);

impl<S> Default for Own<S> {
    fn default() -> Self {
        Own(std::marker::PhantomData)
    }
}

impl<S: Standalone> Reserve for Own<S> {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        S::with(|store| store.reserve(request))
    }
}

impl<S: Standalone> Source for Own<S> {
    fn now_ms(&self) -> u64 {
        now_ms()
    }
}

/// Exports `sequence`, `admin` and `wasi:cli/run` over a [`Standalone`] store.
#[macro_export]
macro_rules! export_standalone {
    ($store:ty) => {
        type Exports = seqmark_exports::Component<seqmark_exports::Own<$store>>;
        seqmark_exports::sequence::bindings::export_sequence!(Exports);
        seqmark_exports::admin::bindings::export_admin!(Exports);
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
