//! [`Files`] over WASI.

use std::io::{self, ErrorKind, Read};
use std::time::Duration;

use seqmark_folder::Files;
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, ErrorCode, OpenFlags, PathFlags};

pub struct Preopen(Descriptor);

impl Preopen {
    pub fn first() -> Option<Preopen> {
        preopens::get_directories().into_iter().next().map(|(folder, _)| Preopen(folder))
    }

    fn open(&self, path: &str, how: OpenFlags, access: DescriptorFlags) -> io::Result<Descriptor> {
        self.0.open_at(PathFlags::empty(), path, how, access).map_err(translate)
    }

    fn open_folder(&self, path: &str) -> io::Result<Descriptor> {
        self.open(path, OpenFlags::DIRECTORY, DescriptorFlags::READ)
    }
}

fn translate(code: ErrorCode) -> io::Error {
    io::Error::new(
        if code == ErrorCode::NoEntry { ErrorKind::NotFound } else { ErrorKind::Other },
        code.name(),
    )
}

impl Files for Preopen {
    fn list(&self, folder: &str) -> io::Result<Vec<String>> {
        let folder = self.open_folder(folder)?;
        let entries = folder.read_directory().map_err(translate)?;
        let mut names = Vec::new();
        loop {
            match entries.read_directory_entry() {
                Ok(Some(entry)) => names.push(entry.name),
                Ok(None) => return Ok(names),
                // The entry went while the host was looking at it, or its name is not ours. Neither
                // may pass for a missing folder, which would be taken for a new sequence.
                Err(ErrorCode::NoEntry | ErrorCode::IllegalByteSequence) => {}
                Err(code) => return Err(translate(code)),
            }
        }
    }

    fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        let file = self.open(file, OpenFlags::empty(), DescriptorFlags::READ)?;
        let mut contents = Vec::new();
        file.read_via_stream(0).map_err(translate)?.read_to_end(&mut contents)?;
        Ok(contents)
    }

    fn write_new(&self, file: &str, contents: &[u8]) -> io::Result<()> {
        let file = self.open(file, OpenFlags::CREATE | OpenFlags::EXCLUSIVE, DescriptorFlags::WRITE)?;
        if !contents.is_empty() && file.write(contents, 0).map_err(translate)? != contents.len() as u64 {
            return Err(ErrorKind::StorageFull.into());
        }
        file.sync().map_err(translate)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.0.rename_at(from, &self.0, to).map_err(translate)
    }

    fn remove_file(&self, file: &str) -> io::Result<()> {
        self.0.unlink_file_at(file).map_err(translate)
    }

    fn make_folder(&self, folder: &str) -> io::Result<()> {
        self.0.create_directory_at(folder).map_err(translate)
    }

    fn remove_folder(&self, folder: &str) -> io::Result<()> {
        self.0.remove_directory_at(folder).map_err(translate)
    }

    fn sync_folder(&self, folder: &str) -> io::Result<()> {
        self.open_folder(folder)?.sync().map_err(translate)
    }

    fn random(&self) -> u64 {
        wasip2::random::random::get_random_u64()
    }

    fn now_ms(&self) -> u64 {
        seqmark_exports::now_ms()
    }

    fn pause(&self, time: Duration) {
        seqmark_exports::pause(time);
    }

    fn neighbours(&self) -> Vec<(String, Vec<String>)> {
        let others =
            preopens::get_directories().into_iter().filter(|(folder, _)| !folder.is_same_object(&self.0));
        others.map(|(folder, path)| (path, Preopen(folder).list(".").unwrap_or_default())).collect()
    }
}
