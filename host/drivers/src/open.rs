//! Finding, opening and making stores.

use std::ffi::OsStr;

use seqmark_core::{Code, Result, refuse};
use seqmark_records::{Backup, Rereadable, Restored, Store};
use seqmark_tables::{Opened, Tables, Within};

use crate::pool::Pool;
use crate::system::random_hex;
use crate::{Backend, Database, System, connectors};

/// What to do when no store is there. One that is there but empty or damaged is always an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfMissing {
    /// Make a new store, whose sequences will start from the beginning.
    Create,
    /// Fail with `NotFound`.
    Fail,
}

/// The backend for a location: a file's path, or a database's URL. Nothing is opened yet.
pub fn backend_at(location: impl AsRef<OsStr>) -> Result<Box<dyn Backend>> {
    let location = location.as_ref();
    let text = location.to_string_lossy();
    #[cfg(feature = "network")]
    let server = |flavour| -> Result<Box<dyn Backend>> {
        Ok(Box::new(connectors::server::Server(connectors::Address::read(&text, true)?, flavour)))
    };
    match seqmark_core::scheme(&text).as_deref() {
        #[cfg(feature = "postgres")]
        Some("postgres" | "postgresql") => server(&connectors::postgres::FLAVOUR),
        #[cfg(feature = "mysql")]
        Some("mysql" | "mariadb") => server(&connectors::mysql::FLAVOUR),
        #[cfg(feature = "sqlite")]
        None => {
            seqmark_core::check_path(&text)?;
            Ok(Box::new(crate::sqlite::Sqlite::new(location.as_ref())?))
        }
        other => Err(connectors::unsupported(other)),
    }
}

impl Database {
    /// Opens the store at a location: a file's path, or a database's URL.
    pub fn open(location: impl AsRef<OsStr>, if_missing: IfMissing) -> Result<Database> {
        Database::over(backend_at(location)?, if_missing)
    }

    /// Opens the store in a backend.
    pub fn over(backend: Box<dyn Backend>, if_missing: IfMissing) -> Result<Database> {
        Database::open_or(backend, |backend| match if_missing {
            IfMissing::Create => create(backend, &random_hex::<16>()?, "local", |_| Ok(())).map(Some),
            IfMissing::Fail => Ok(None),
        })
    }

    /// Makes a store from a backup, where there is none. It keeps the lost store's identity, so
    /// that holders which are still running can tell if the margin was too small.
    pub fn from_backup(
        backend: Box<dyn Backend>,
        file: &mut dyn Rereadable,
        margin: Option<u64>,
        actor: &str,
    ) -> Result<(Database, Restored)> {
        let checked = Backup::check(file, margin)?;
        let (identity, mut restored) = (checked.identity().to_owned(), Restored::default());
        let database = Database::open_or(backend, |backend| {
            create(backend, &identity, actor, |store| store.merge(file, &checked).map(|done| restored = done))
                .map(Some)
        })?;
        if !database.is_new() {
            refuse!(AlreadyExists, "there is a store at {} now; restore again", database.place());
        }
        Ok((database, restored))
    }

    /// Opens a store. If it is missing, `make` may make it, and says whether it was the first to.
    fn open_or(
        backend: Box<dyn Backend>,
        make: impl FnOnce(&dyn Backend) -> Result<Option<bool>>,
    ) -> Result<Database> {
        let mut database = Database {
            opened: Opened::at(backend.place()),
            pool: Pool::new(backend),
            system: System::default(),
            identity: "".into(),
            actor: "local".into(),
            is_new: false,
        };
        let head = match database.store_for(true).head() {
            Err(missing) if missing.code == Code::NotFound => {
                database.is_new = make(&*database.pool.backend)?.ok_or(missing)?;
                database.store_for(true).head()
            }
            found => found,
        };
        Ok(Database { identity: head?.identity.into(), ..database })
    }
}

/// Makes a store that has been through `fill` by the time that anyone can see it.
fn create(
    backend: &dyn Backend,
    identity: &str,
    actor: &str,
    mut fill: impl FnMut(&mut Store<Tables<Within>, System>) -> Result<()>,
) -> Result<bool> {
    backend.create(&mut |connection| {
        let mut store =
            Store::new(Tables::fill(Within(connection), identity)?, System::default(), actor.into());
        store.initialise().and_then(|()| fill(&mut store))
    })
}
