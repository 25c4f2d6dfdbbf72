//! A store in a folder, shared safely between processes with nothing but renames, since WASI has
//! no file locks. docs/architecture.md gives the format.
//!
//! The file system comes from the caller, as [`Files`].

mod cell;
mod cells;
mod files;
mod ledger;
#[cfg(not(target_family = "wasm"))]
mod native;
mod store;

pub use cells::Cells;
pub use files::Files;
#[cfg(not(target_family = "wasm"))]
pub use native::NativeFiles;
pub use store::Folder;
