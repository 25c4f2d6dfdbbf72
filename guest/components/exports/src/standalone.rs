//! What the components that bring their own store have in common.

use seqmark_core::{Admin, Name, Number, Request, Reservation, Reserve, Result, Source};

use crate::numbers::Keyed;

/// How a component finds its own store.
pub trait Standalone {
    /// The kind of store.
    type Store: Reserve + Admin;

    /// Runs `work` on the store, or says what the component was not given.
    fn with<T>(work: impl FnOnce(&Self::Store) -> Result<T>) -> Result<T>;

    /// Milliseconds since 1970.
    fn now_ms() -> u64;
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

impl<S: Standalone> Keyed for Own<S> {
    fn keyed_number(name: &Name, key: &str) -> Result<Number> {
        S::with(|store| store.keyed_number(name, key))
    }
}

impl<S: Standalone> Source for Own<S> {
    fn now_ms(&self) -> u64 {
        S::now_ms()
    }
}

/// Exports `sequence`, `numbers`, `admin`, `manage` and `lifecycle` over a [`Standalone`] store, from the type `Exports`.
#[macro_export]
macro_rules! export_standalone {
    ($store:ty) => {
        type Exports = seqmark_exports::Component<seqmark_exports::Own<$store>>;
        seqmark_exports::sequence::bindings::export_draws!(Exports);
        seqmark_exports::admin::bindings::export_admin!(Exports);
    };
}
