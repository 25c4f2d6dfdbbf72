//! Telling which file a path leads to.

use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use seqmark_records::FileMark;
use seqmark_tables::FileFacts;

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
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
}

/// Windows does not let a file that SQLite has open be replaced.
#[cfg(not(unix))]
pub(crate) fn file_id(_: &Path) -> FileId {
    None
}

/// What tells a file from a copy of it.
pub(crate) fn mark_of(about: &fs::Metadata) -> FileMark {
    let born = about.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let born =
        born.filter(|born| !born.is_zero()).map(|born| born.as_nanos().to_string()).unwrap_or_default();
    cfg_select! {
        unix => FileMark { inode: std::os::unix::fs::MetadataExt::ino(about).to_string(), born },
        _ => FileMark { inode: String::new(), born },
    }
}

/// The facts of a file that is at `path`, or is a draft beside it that will be.
pub(crate) fn facts(file: &Path, path: &Path) -> io::Result<FileFacts> {
    let (about, folder) = (fs::metadata(file)?, fs::canonicalize(path.parent().unwrap_or(path))?);
    let FileMark { inode, born } = mark_of(&about);
    Ok(FileFacts {
        path: folder.join(path.file_name().unwrap_or_default()).to_string_lossy().into(),
        inode,
        born,
        folder_inode: mark_of(&fs::metadata(folder)?).inode,
        links: cfg_select! {
            unix => std::os::unix::fs::MetadataExt::nlink(&about),
            _ => 0,
        },
        mounts: String::from_utf8_lossy(&fs::read("/proc/self/mountinfo").unwrap_or_default()).into(),
    })
}
