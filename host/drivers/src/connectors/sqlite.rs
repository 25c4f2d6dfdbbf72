//! The user's own SQLite file.

use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection, ErrorCode, OpenFlags};
use seqmark_core::{Code, Error, Result, refuse};

use super::{Dialect, Driver, EachRow};

struct Sqlite(Connection, String);

pub(super) fn connect(path: &str) -> Result<Box<dyn Driver>> {
    Ok(Box::new(Sqlite(open(path)?, path.into())))
}

pub(crate) fn open(path: &str) -> Result<Connection> {
    if !std::path::Path::new(path).is_absolute() {
        refuse!(
            Invalid,
            "a database is a postgres:// or mysql:// URL, or the absolute path of a SQLite file"
        );
    }
    let open = || {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // Its journal mode is the user's to choose, and only EXTRA is durable in every one.
        connection
            .execute_batch("PRAGMA busy_timeout = 4000; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")?;
        Ok(connection)
    };
    open().map_err(|error| translate(path, &error))
}

pub(crate) fn translate(path: &str, error: &rusqlite::Error) -> Error {
    use ErrorCode::*;
    let may_pass =
        matches!(error.sqlite_error_code(), Some(DatabaseBusy | DiskFull | SystemIoFailure | CannotOpen));
    if may_pass { Code::Unavailable } else { Code::Other }.error(format!("{path}: {error}"))
}

impl Driver for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn send(&mut self, script: &str, each: EachRow) -> Result<()> {
        let failed = |error| translate(&self.1, &error);
        let mut batch = Batch::new(&self.0, script);
        while let Some(mut statement) = batch.next().map_err(failed)? {
            let (columns, mut rows) = (statement.column_count(), statement.raw_query());
            while let Some(row) = rows.next().map_err(failed)? {
                let text = |column| match row.get_ref_unwrap(column) {
                    ValueRef::Null => None,
                    ValueRef::Integer(number) => Some(number.to_string()),
                    ValueRef::Real(number) => Some(number.to_string()),
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                        Some(String::from_utf8_lossy(bytes).into())
                    }
                };
                let cells: Vec<_> = (0..columns).map(text).collect();
                each(&cells.iter().map(Option::as_deref).collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    fn literal(&self, text: &str) -> String {
        format!("'{}'", text.replace('\'', "''"))
    }
}
