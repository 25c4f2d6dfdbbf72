//! [`Files`] outside WebAssembly.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::Files;

/// A folder on this machine.
pub struct NativeFiles(pub PathBuf);

impl Files for NativeFiles {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        fs::read_dir(self.0.join(folder))?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into()))
            .collect()
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        fs::read(self.0.join(file))
    }

    fn write_new(&self, file: &str, contents: &[u8]) -> io::Result<()> {
        let mut file = File::create_new(self.0.join(file))?;
        file.write_all(contents)?;
        file.sync_all()
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.0.join(from), self.0.join(to))
    }

    fn remove_file(&self, file: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(file))
    }

    fn make_folder(&self, folder: &str) -> io::Result<()> {
        fs::create_dir(self.0.join(folder))
    }

    fn remove_folder(&self, folder: &str) -> io::Result<()> {
        fs::remove_dir(self.0.join(folder))
    }

    fn sync_folder(&self, folder: &str) -> io::Result<()> {
        File::open(self.0.join(folder))?.sync_all()
    }

    fn random(&self) -> u64 {
        RandomState::new().hash_one(())
    }

    fn now_ms(&self) -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis().try_into().unwrap_or(u64::MAX))
    }

    fn pause(&self, time: Duration) {
        std::thread::sleep(time);
    }
}
