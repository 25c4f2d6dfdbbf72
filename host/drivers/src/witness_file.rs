//! The file of this account's witness.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use seqmark_core::{Code, Result};
use seqmark_records::{Access, WithEntries};
use seqmark_tables::{WitnessConnection, in_witness};

use crate::file_id::{FileId, file_id, mark_of};
use crate::inherited::InUse;

const LOCK_POLL: Duration = Duration::from_micros(200);
/// About two seconds.
const LOCK_POLLS_MAX: i32 = 8_000;
/// A shorter log is left for the next program, since copying it into the file would take two syncs.
const LOG_BYTES_MAX: u64 = 128 << 10;

pub(crate) struct WitnessFile {
    folder: Result<PathBuf>,
    open: Mutex<Option<Open>>,
}

struct Open {
    connection: Connection,
    path: PathBuf,
    id: FileId,
    known: WitnessConnection,
    _in_use: InUse,
}

fn make_private(path: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    // Never one that is there, since closing it would drop SQLite's locks on it.
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn failure(error: impl ToString) -> seqmark_core::Error {
    Code::Other.error(error.to_string())
}

fn run(connection: &Connection, sql: &str, values: &[&str]) -> rusqlite::Result<Vec<Vec<String>>> {
    let mut statement = connection.prepare_cached(sql)?;
    let columns = statement.column_count();
    let rows = statement.query_map(rusqlite::params_from_iter(values), |row| {
        (0..columns).map(|column| row.get(column)).collect()
    });
    rows?.collect()
}

impl Open {
    fn new(path: &Path) -> Result<Open> {
        make_private(path).map_err(failure)?;
        let _in_use = InUse::claim(path)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(path, flags).map_err(failure)?;
        let wait = |polls| {
            thread::sleep(LOCK_POLL);
            polls < LOCK_POLLS_MAX
        };
        connection.busy_handler(Some(wait)).map_err(failure)?;
        let known = mark_of(&fs::metadata(path).map_err(failure)?).into();
        Ok(Open { connection, path: path.into(), id: file_id(path), known, _in_use })
    }

    fn is_replaced(&self) -> bool {
        self.id != file_id(&self.path)
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let log = fs::metadata(self.path.with_extension("db-wal"));
        let leaves_log = self.is_replaced() || log.is_ok_and(|log| log.len() < LOG_BYTES_MAX);
        let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, leaves_log);
    }
}

impl WitnessFile {
    /// Nothing is opened until it is used.
    pub fn new(folder: Result<PathBuf>) -> WitnessFile {
        WitnessFile { folder, open: Mutex::new(None) }
    }

    pub fn with(&self, access: Access, work: WithEntries) -> Result<()> {
        let (path, mut slot) = (self.folder.clone()?.join("witness.db"), self.open.lock());
        // After a failure, it is opened again.
        let kept = slot.take().filter(|open| access == Access::Read || !open.is_replaced());
        let used = kept.map_or_else(|| Open::new(&path), Ok).and_then(|mut open| {
            let Open { connection, known, .. } = &mut open;
            in_witness(&mut |sql, values| run(connection, sql, values).map_err(failure), known, access, work)
                .map(|()| open)
        });
        *slot = Some(used.map_err(|error| error.about(path.display()))?);
        Ok(())
    }
}
