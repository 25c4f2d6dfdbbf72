//! Telling whether a path still leads to the same file.

use std::path::Path;

pub(crate) type FileId = Option<(u64, u64)>;

/// Without asking for the file's times. Once they have been read, Linux stamps the next write afresh,
/// and each commit would have to sync the inode too.
#[cfg(target_os = "linux")]
pub(crate) fn file_id(path: &Path) -> FileId {
    use rustix::fs::{AtFlags, CWD, StatxFlags, makedev, statx};
    match statx(CWD, path, AtFlags::empty(), StatxFlags::INO) {
        Ok(file) => Some((makedev(file.stx_dev_major, file.stx_dev_minor), file.stx_ino)),
        Err(_) => file_id_by_stat(path),
    }
}

#[cfg(all(unix, not(target_os = "linux")))]
pub(crate) use file_id_by_stat as file_id;

/// Opening and closing the file would drop SQLite's locks on it.
#[cfg(unix)]
pub(crate) fn file_id_by_stat(path: &Path) -> FileId {
    use std::os::unix::fs::MetadataExt;
    std::fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
}

/// Windows does not let a file that SQLite has open be replaced.
#[cfg(not(unix))]
pub(crate) fn file_id(_: &Path) -> FileId {
    None
}
