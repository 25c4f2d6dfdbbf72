//! What Seqmark's components export, written once over whichever store a component has.

#[cfg(feature = "standalone")]
pub mod admin;
#[cfg(feature = "standalone")]
mod command;
pub mod imported;
pub mod sequence;
#[cfg(feature = "standalone")]
mod standalone;

use std::marker::PhantomData;

#[cfg(feature = "standalone")]
pub use standalone::{Own, Standalone, now_ms, pause};

/// A component's exports, over the store `S`.
pub struct Component<S>(PhantomData<S>);
