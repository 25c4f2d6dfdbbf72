//! Finding, opening and making stores.

use std::ffi::OsStr;
use std::sync::Arc;

use seqmark_core::{Code, Result, Rules};

use crate::pool::Pool;
use crate::tables::Tables;
use crate::tokens::random_hex;
use crate::{Backend, Database, Mode, Transaction, wire};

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
        Ok(Box::new(wire::scripted::Server(wire::Address::read(&text, true)?, flavour)))
    };
    match wire::scheme(&text).as_deref() {
        #[cfg(feature = "postgres")]
        Some("postgres" | "postgresql") => server(&wire::postgres::FLAVOUR),
        #[cfg(feature = "mysql")]
        Some("mysql" | "mariadb") => server(&wire::mysql::FLAVOUR),
        #[cfg(feature = "sqlite")]
        None => Ok(Box::new(crate::sqlite::Sqlite::new(location.as_ref())?)),
        other => Err(wire::unsupported(other)),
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
            IfMissing::Create => create(backend, &random_hex::<16>()?, |_| Ok(())).map(Some),
            IfMissing::Fail => Ok(None),
        })
    }

    /// Opens a store. If it is missing, `make` may make it, and says whether it was the first to.
    pub(crate) fn open_or(
        backend: Box<dyn Backend>,
        make: impl FnOnce(&dyn Backend) -> Result<Option<bool>>,
    ) -> Result<Database> {
        let pool = Pool::new(backend);
        let head = || pool.transact(Mode::Read, |connection| Tables::new(connection).head());
        let (head, is_new) = match head() {
            Err(missing) if missing.code == Code::NotFound => {
                let is_new = make(&*pool.backend)?.ok_or(missing)?;
                (head()?, is_new)
            }
            found => (found?, false),
        };
        Ok(Database {
            pool: Arc::new(pool),
            wires: Arc::default(),
            identity: head.identity.into(),
            actor: "local".into(),
            is_new,
        })
    }
}

/// Makes a store that has been through `fill` by the time that anyone can see it.
pub(crate) fn create(
    backend: &dyn Backend,
    identity: &str,
    mut fill: impl FnMut(&mut Transaction) -> Result<()>,
) -> Result<bool> {
    backend.create(&mut |connection| {
        let mut tables = Tables::new(connection);
        tables.insert_head(identity)?;
        tables.set_rules(&Rules::default())?;
        tables.set_tokens(&[])?;
        let head = tables.head()?;
        let mut transaction = Transaction::new(tables, head);
        fill(&mut transaction)?;
        transaction.finish()
    })
}
