//! Removing drafts when the command is interrupted, since no destructor runs then.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use tempfile::NamedTempFile;

/// As a shell reports Ctrl-C.
const STATUS: i32 = 130;

static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Puts off an interrupt for as long as the result is held.
pub fn hold_off() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a temporary file that Ctrl-C, SIGTERM and SIGHUP remove.
pub fn draft(make: impl FnOnce() -> std::io::Result<NamedTempFile>) -> std::io::Result<NamedTempFile> {
    static HANDLER: Once = Once::new();
    let clean_up = || {
        let drafts = hold_off();
        drafts.iter().for_each(|draft| drop(std::fs::remove_file(draft)));
        std::process::exit(STATUS);
    };
    // It fails if one of the signals is being ignored, as under `nohup`, and that must stay so.
    HANDLER.call_once(|| drop(ctrlc::try_set_handler(clean_up)));
    let mut drafts = hold_off();
    make().inspect(|file| drafts.push(file.path().into()))
}
