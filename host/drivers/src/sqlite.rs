//! SQLite, with a write-ahead log that is synced at every commit.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io, thread};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::types::Assign;
use rusqlite::{ErrorCode, OpenFlags, ToSql};
use seqmark_core::{Code, Error, Result, refuse};
use seqmark_records::damaged;
use seqmark_tables::{EachRow, FileEvidence, schema};

use crate::file_id::{FileId, facts, file_id};
use crate::inherited::InUse;
use crate::{Backend, Connection, Mode, Param, Row};

/// "SQMK", in the file's header.
const APPLICATION_ID: i32 = 0x5351_4D4B;
/// SQLite's own back-off grows to 100 ms, which lets one busy process starve the others.
const LOCK_POLL: Duration = Duration::from_micros(500);
/// About four seconds.
const LOCK_POLLS_MAX: i32 = 7_000;

/// With every link followed, as far as the path is there.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let real = |there: &Path| {
        Some(
            fs::canonicalize(there)
                .ok()?
                .components()
                .chain(path.strip_prefix(there).ok()?.components())
                .collect(),
        )
    };
    Ok(path.ancestors().find_map(real).unwrap_or(path.clone()))
}

fn connect(file: &Path, flags: OpenFlags) -> rusqlite::Result<rusqlite::Connection> {
    let mut connection = rusqlite::Connection::open_with_flags(file, flags)?;
    connection.busy_handler(Some(|polls| {
        thread::sleep(LOCK_POLL);
        polls < LOCK_POLLS_MAX
    }))?;
    connection.set_prepared_statement_cache_capacity(32);
    // On macOS, only `fullfsync` reaches the disk.
    connection
        .execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cell_size_check = ON")?;
    Ok(connection)
}

pub(crate) struct Sqlite {
    path: Arc<Path>,
    /// The database and its log, as the last connection found them.
    files: Mutex<Option<[FileId; 2]>>,
}

impl Sqlite {
    pub fn new(path: &Path) -> Result<Sqlite> {
        // Absolute, so that neither a later `chdir` nor a name like `:memory:` changes its meaning.
        // Links are followed, because the log lies beside the real file.
        let path = real_path(path)
            .map_err(|error| Code::Invalid.error(format!("{path:?} is not a store's path: {error}")))?;
        Ok(Sqlite { path: path.into(), files: Mutex::new(None) })
    }

    fn log(&self) -> PathBuf {
        let mut name = self.path.as_os_str().to_owned();
        name.push("-wal");
        name.into()
    }

    fn file_ids(&self) -> [FileId; 2] {
        [file_id(&self.path), file_id(&self.log())]
    }

    fn io_error(&self, error: io::Error) -> Error {
        Code::Unavailable.error(format!("cannot use the store at {}: {error}", self.place()))
    }

    /// SQLite would take a missing or empty file for a new database, and throw its log away.
    fn check_present(&self) -> Result<()> {
        let (place, has_log) = (self.place(), self.log().exists());
        let problem = match fs::metadata(&self.path) {
            Ok(file) if file.is_dir() => {
                format!("{place} is a folder, and a store is a file, such as {place}/seqmark.db")
            }
            Ok(file) if file.len() > 0 => return Ok(()),
            Ok(_) => {
                format!("{place} is empty. If it was a store, restore a backup; if not, delete it first")
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(self.io_error(error)),
            Err(_) if has_log => {
                format!("{place} is gone, but its log is there; put it back, or delete {place}-wal too")
            }
            Err(_) if fs::read_link(&self.path).is_ok() => {
                format!("{place} is a link to a file that is gone")
            }
            Err(_) => refuse!(NotFound, "there is no store at {place}"),
        };
        Err(Code::Other.error(problem))
    }

    fn open(&self, file: &Path) -> Result<Open> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let in_use = InUse::claim(file)?;
        let evidence = facts(file, &self.path).map_err(|error| self.io_error(error))?.evidence()?;
        let connection = connect(file, flags).map_err(|error| translate(&self.path, error))?;
        Ok(Open { connection, path: self.path.clone(), file: Some((evidence, in_use)) })
    }
}

impl Backend for Sqlite {
    fn place(&self) -> String {
        self.path.display().to_string()
    }

    fn connect(&self) -> Result<Box<dyn Connection>> {
        self.check_present()?;
        let open = self.open(&self.path)?;
        let id: i32 = open.with(|db| db.pragma_query_value(None, "application_id", |row| row.get(0)))?;
        if id != APPLICATION_ID {
            refuse!(Other, "{} is not a Seqmark store, but another program's database", self.place());
        }
        *self.files.lock() = Some(self.file_ids());
        Ok(Box::new(open))
    }

    fn create(&self, fill: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<bool> {
        let folder = self.path.parent().unwrap_or(&self.path);
        if folder.join("seqmark-store").is_dir() {
            refuse!(
                AlreadyExists,
                "{} has a store of seqmark-file.wasm, and a second one would start every sequence again; \
                 to move it, give a store in another folder to `seqmark import folder`",
                folder.display()
            );
        }
        let failed = |error| self.io_error(error);
        let lasting = folder.ancestors().position(Path::exists).unwrap_or(0);
        fs::create_dir_all(folder).map_err(failed)?;
        let draft = tempfile::Builder::new()
            .prefix(".seqmark-")
            .tempfile_in(folder)
            .map_err(failed)?
            .into_temp_path();
        let mut open = self.open(&draft)?;
        open.make_store(fill)?;
        open.with(|db| db.execute_batch("PRAGMA journal_mode = WAL"))?;
        drop(open);
        match draft.persist_noclobber(&self.path) {
            Err(lost) if lost.error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            placed => placed.map_err(|lost| failed(lost.error))?,
        }
        if cfg!(unix) {
            // Each new folder too: a store that vanished in a power cut would start again.
            let sync = |folder| fs::File::open(folder)?.sync_all();
            folder.ancestors().take(lasting + 1).try_for_each(sync).map_err(failed)?;
        }
        Ok(true)
    }

    fn is_replaced(&self) -> bool {
        let known = *self.files.lock();
        known.is_some_and(|known| known != self.file_ids())
    }
}

pub(crate) struct Open {
    connection: rusqlite::Connection,
    path: Arc<Path>,
    /// None in memory.
    file: Option<(FileEvidence, InUse)>,
}

impl Open {
    /// Connections that give the same name share a database.
    pub fn in_memory(name: &str) -> Result<Open> {
        let (uri, path) = (format!("file:/{name}?vfs=memdb"), Path::new("memory"));
        let connection =
            connect(uri.as_ref(), OpenFlags::default()).map_err(|error| translate(path, error))?;
        Ok(Open { connection, path: path.into(), file: None })
    }

    pub fn make_store(&mut self, fill: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<()> {
        let tables = schema("TEXT", "TEXT").join(";");
        self.with(|db| {
            db.execute_batch(&format!("BEGIN; PRAGMA application_id = {APPLICATION_ID}; {tables}"))
        })?;
        fill(self)?;
        self.commit()
    }

    fn with<T>(&self, call: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T>) -> Result<T> {
        call(&self.connection).map_err(|error| translate(&self.path, error))
    }

    fn command(&self, sql: &str) -> Result<()> {
        self.with(|db| db.prepare_cached(sql)?.execute([]).map(drop))
    }
}

impl Connection for Open {
    fn begin(&mut self, mode: Mode) -> Result<()> {
        self.command(if mode == Mode::Write { "BEGIN IMMEDIATE" } else { "BEGIN" })
    }

    fn run(&mut self, sql: &'static str, params: &[Param], each: EachRow) -> Result<()> {
        let failed = |error| translate(&self.path, error);
        let mut statement = self.connection.prepare_cached(sql).map_err(failed)?;
        let mut rows =
            statement.query(rusqlite::params_from_iter(params.iter().map(Bound))).map_err(failed)?;
        while let Some(row) = rows.next().map_err(failed)? {
            each(&Cells(row))?;
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.command("COMMIT")
    }

    fn rollback(&mut self) -> Result<()> {
        if self.connection.is_autocommit() { Ok(()) } else { self.command("ROLLBACK") }
    }

    fn empty_log(&mut self) -> Result<()> {
        let is_busy: bool =
            self.with(|db| db.query_row("PRAGMA wal_checkpoint(FULL)", [], |row| row.get(0)))?;
        if is_busy {
            let cause = format!(
                "another program is reading {}, so its last commits stay in its log",
                self.path.display()
            );
            return Err(Code::Unavailable.error(cause));
        }
        Ok(())
    }

    fn file(&self) -> Option<FileEvidence> {
        self.file.as_ref().map(|(evidence, _)| evidence.clone())
    }

    fn abandon(self: Box<Self>) {
        // Closing would copy the old log into the new file. If that cannot be stopped, never close.
        if self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).is_err() {
            std::mem::forget(self);
        }
    }
}

struct Bound<'a>(&'a Param<'a>);

impl ToSql for Bound<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match self.0 {
            Param::Int(number) => number.to_sql(assign),
            Param::Text(text) => text.to_sql(assign),
        }
    }
}

struct Cells<'a>(&'a rusqlite::Row<'a>);

impl Row for Cells<'_> {
    fn int(&self, column: usize) -> Result<i64> {
        self.0.get(column).map_err(|error| damaged(&error.to_string()))
    }

    fn text(&self, column: usize) -> Result<&str> {
        self.0
            .get_ref(column)
            .and_then(|value| Ok(value.as_str()?))
            .map_err(|error| damaged(&error.to_string()))
    }
}

fn translate(path: &Path, error: rusqlite::Error) -> Error {
    use ErrorCode::*;
    let path = path.display();
    match error.sqlite_error_code() {
        Some(DatabaseBusy | DatabaseLocked | FileLockingProtocolFailed) => {
            Code::Unavailable.error(format!("the store at {path} is locked by another program"))
        }
        Some(DiskFull | SystemIoFailure | CannotOpen | ReadOnly | PermissionDenied | OutOfMemory) => {
            Code::Unavailable.error(format!("cannot use the store at {path}: {error}"))
        }
        Some(NotADatabase) => {
            Code::Other.error(format!("{path} is not a Seqmark store, or its header is damaged"))
        }
        _ => damaged(&format!("{path}: {error}")),
    }
}
