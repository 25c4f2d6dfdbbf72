//! Telling which store a file is a backup of, so that it is not written over by mistake.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use seqmark_core::{Result, refuse};

const BACKUP_START: &str = "{\"seqmark_backup\":";
/// The store's identity comes within this.
const START_BYTES: u64 = 256;

fn start_of(file: &Path) -> String {
    let mut start = Vec::new();
    // A pipe would never answer. A file that cannot be read gives nothing.
    let _ = file.is_file().then(|| File::open(file)?.take(START_BYTES).read_to_end(&mut start));
    String::from_utf8_lossy(&start).into()
}

fn identity_in(start: &str) -> Option<&str> {
    Some(start.split_once("\"identity\":\"")?.1.split_once('"')?.0)
}

/// Whether a file is a Seqmark backup.
pub fn is_backup(file: &Path) -> bool {
    start_of(file).starts_with(BACKUP_START)
}

/// Refuses unless a new backup can take the place of whatever is at `old`, with nothing lost.
pub fn check_replaces(new: &Path, old: &Path, has_gone_back: bool) -> Result<()> {
    let Ok(about) = old.metadata() else { return Ok(()) };
    let problem = if about.is_file() && about.len() == 0 {
        return Ok(());
    } else if !is_backup(old) {
        "is not a backup"
    } else if identity_in(&start_of(old)) != identity_in(&start_of(new)) {
        "is a backup of another store"
    } else if has_gone_back {
        "may have commits that the store has lost"
    } else {
        return Ok(());
    };
    refuse!(AlreadyExists, "{} {problem}, so it is not overwritten; use another name", old.display())
}
