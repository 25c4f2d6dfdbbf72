//! What Seqmark needs to know of the machine that it runs on.

mod folders;
mod snapshots;

pub use folders::{data_folder, default_store, is_temporary, witness_folder};
pub use snapshots::{Life, boot};
