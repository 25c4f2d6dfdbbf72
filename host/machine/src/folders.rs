//! Where an account's own store and its witness are.

use std::env;
use std::path::{Path, PathBuf};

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

/// `SEQMARK_WITNESS`, or Seqmark's folder in the account's folder for state. It is never the data folder, which
/// is copied and put back together with its store.
pub fn witness_folder() -> Result<PathBuf> {
    let chosen = env::var_os("SEQMARK_WITNESS").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let usual = || Some(dirs::state_dir()?.join("seqmark"));
    let folder = chosen.or_else(usual).or_else(|| Some(dirs::data_local_dir()?.join("seqmark-witness")));
    folder
        .filter(|folder| folder.is_absolute())
        .ok_or_else(|| Code::Invalid.error("its folder is not an absolute path"))
}

/// Whether a file, by its real path, is in the system's temporary folder.
pub fn is_temporary(file: &Path) -> bool {
    std::fs::canonicalize(env::temp_dir()).is_ok_and(|folder| file.starts_with(folder))
}
