//! What Seqmark's components export, written once over whichever store a component has.

#[cfg(feature = "standalone")]
pub mod admin;
#[cfg(feature = "wasi")]
mod command;
pub mod holder;
pub mod imported;
#[cfg(feature = "standalone")]
mod manage;
pub mod numbers;
pub mod sequence;
#[cfg(feature = "standalone")]
mod standalone;
#[cfg(feature = "wasi")]
mod wasi;

use std::marker::PhantomData;

#[cfg(feature = "standalone")]
pub use standalone::{Own, Standalone};
#[cfg(feature = "wasi")]
pub use wasi::{Runnable, now_ms, pause};

/// A component's exports, over the store `S`.
pub struct Component<S>(PhantomData<S>);
