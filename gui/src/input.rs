//! Reading a file that the operator has chosen.

use seqmark_core::{Code, Result};

/// As for the command.
const FILE_BYTES_MAX: u64 = 256 << 20;

/// Reads a whole file, and names it in any error.
pub fn read_file<T>(path: &str, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let refuse = |cause: &dyn std::fmt::Display| Code::Invalid.error(format!("cannot use {path}: {cause}"));
    if std::fs::metadata(path).is_ok_and(|file| file.len() > FILE_BYTES_MAX || !file.is_file()) {
        return Err(refuse(&format!("it is not a file of up to {} MiB", FILE_BYTES_MAX >> 20)));
    }
    parse(&std::fs::read(path).map_err(|error| refuse(&error.kind()))?).map_err(|error| refuse(&error))
}
