//! Draw unique 64-bit IDs in a Rust program, through Seqmark's WebAssembly component.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # unsafe { std::env::set_var("SEQMARK_HOME", folder.path()) };
//! # unsafe { std::env::remove_var("SEQMARK_STORE") };
//! use seqmark_embed::{Options, Seqmark};
//!
//! let ids = Seqmark::open_default()?;
//! ids.create_if_missing("orders", Options::default())?;
//! assert_eq!(ids.next_value("orders")?, 1);
//!
//! let mut orders = ids.handle("orders")?; // One for each thread: no lock, atomic or call per ID.
//! assert_eq!(orders.next_value()?, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Seqmark`] and each [`Handle`] keep unissued IDs in memory. In the child of a `fork` they fail,
//! from the first ID. If Linux tells that its virtual machine was resumed from a snapshot, they drop
//! those IDs. Two copies of any other snapshot would issue the same ones.
//!
//! | Feature | Gives |
//! |---|---|
//! | `sqlite` (default) | Stores in a file |
//! | `postgres`, `mysql` | Stores in a database server |
//! | `http` | A server as the store |
//! | `wasmtime-48` | `wasmtime_48::add_to_linker`, to give IDs and numbers to your plugins |
//! | `wasmtime-48-async` | The same for an async host |
//! | `async` | An async host's [`plugin_imports!`], which makes those functions for any other release of wasmtime |

mod bindings;
mod builder;
mod fork;
mod grant;
mod handle;
mod instance;
mod plugin_imports;
mod refill;
mod seqmark;
#[cfg(feature = "wasmtime-48")]
pub mod wasmtime_48;

pub use builder::Builder;
pub use grant::Grant;
pub use handle::Handle;
pub use seqmark::Seqmark;
#[doc(hidden)]
pub use seqmark_core::wit_conversions;
pub use seqmark_core::{
    Admin, Advance, Block, BlockSize, Change, Code, Count, Date, Dates, Definition, Entry, Error, Fate,
    Format, HeldBlock, Kind, KindName, Layout, LedgerLine, LedgerPage, LedgerQuery, Meaning, Name, Number,
    Options, Outcome, Parts, Position, Purpose, Request, Reservation, Reserve, Reset, Result, Sequence,
    Shape, Target, Totals, YearStart, Zone,
};
