//! What the store needs of a file system.

use std::io;
use std::time::Duration;

/// A folder's contents. Paths are relative to it, use `/`, and `.` is the folder itself.
pub trait Files {
    /// The names in a folder.
    fn list(&self, folder: &str) -> io::Result<Vec<String>>;
    /// A file's contents.
    fn read(&self, file: &str) -> io::Result<Vec<u8>>;
    /// Makes a file that is not there yet, and syncs it.
    fn write_new(&self, file: &str, contents: &[u8]) -> io::Result<()>;
    /// Renames atomically. Fails with `NotFound` if `from` has gone.
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    /// Removes a file.
    fn remove_file(&self, file: &str) -> io::Result<()>;
    /// Makes a folder.
    fn make_folder(&self, folder: &str) -> io::Result<()>;
    /// Removes an empty folder.
    fn remove_folder(&self, folder: &str) -> io::Result<()>;
    /// Makes a folder's list of names durable.
    fn sync_folder(&self, folder: &str) -> io::Result<()>;
    /// A number that no other process will come up with.
    fn random(&self) -> u64;
    /// Milliseconds since 1970.
    fn now_ms(&self) -> u64;
    /// Waits.
    fn pause(&self, time: Duration);
    /// Whether only one of several renames of a file succeeds. Windows opens a file and then renames it,
    /// so each program that has got it open succeeds. WASI does not tell what the system is, but only Windows
    /// and its file systems refuse a `?` in a name.
    fn renames_once(&self) -> bool {
        let makes = |name: String| self.make_folder(&name).map(|()| self.remove_folder(&name)).is_ok();
        let draft = format!("draft-{:016x}", self.random());
        // Where nothing can be made, the write will fail with its own cause.
        makes(format!("{draft}?")) || !makes(draft)
    }
    /// The other folders that the program was given, each with the names in it.
    fn neighbours(&self) -> Vec<(String, Vec<String>)> {
        Vec::new()
    }
}
