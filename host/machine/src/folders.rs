//! Where an account's own store is.

use std::env;
use std::path::PathBuf;

use seqmark_core::{Code, Result};

/// Seqmark's folder in the account's data folder, or `SEQMARK_HOME`.
pub fn data_folder() -> Result<PathBuf> {
    let chosen = env::var_os("SEQMARK_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = chosen.or_else(|| Some(dirs::data_local_dir()?.join("seqmark")));
    // A relative one would move with each `cd`, and the sequences would start again.
    folder
        .filter(|folder| folder.is_absolute())
        .ok_or_else(|| Code::Invalid.error("there is no data folder; set SEQMARK_HOME to an absolute path"))
}

/// The store of a program that is given none.
pub fn default_store() -> Result<PathBuf> {
    Ok(data_folder()?.join("seqmark.db"))
}
