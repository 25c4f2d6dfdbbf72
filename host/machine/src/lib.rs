//! What Seqmark needs to know of the machine that it runs on.

mod folders;
mod snapshots;

pub use folders::{data_folder, default_store};
pub use snapshots::Life;
