//! Finding, opening and making stores.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use seqmark_core::{Code, Result, refuse};
use seqmark_records::{Backup, CheckedBackup, Rereadable, Restored, Store, forget_place, known_at, known_by};
use seqmark_tables::{Opened, Tables, Within};

use crate::pool::Pool;
use crate::system::random_hex;
use crate::{Backend, Database, System, connectors};

/// What to do when no store is there. One that is there but empty or damaged is always an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfMissing {
    /// Make a new store, whose sequences will start from the beginning. That is refused if this machine has
    /// drawn from one there.
    Create,
    /// Make a new store even then, and so issue its IDs again.
    CreateAllowingReuse,
    /// Make again the store that this machine has drawn from there. It is empty until it is recovered.
    Remake,
    /// Fail with `NotFound`.
    Fail,
}

/// What a store is to one that this machine knows in another place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kinship {
    /// Nobody has said.
    Unknown,
    /// It takes the other's place for good.
    Successor,
    /// It is a copy, as for staging, and takes an identity of its own.
    Copy,
}

/// Where a store is or is to be, as one machine sees it. Nothing is opened yet.
pub struct Place {
    backend: Box<dyn Backend>,
    system: System,
}

fn backend_at(location: &OsStr) -> Result<Box<dyn Backend>> {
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
        None => {
            seqmark_core::check_path(&text)?;
            Ok(Box::new(crate::sqlite::Sqlite::new(location.as_ref())?))
        }
        Some(other) => Err(connectors::unsupported(other)),
    }
}

impl Place {
    /// A file's path or a database's URL, with this account's witness.
    pub fn new(location: impl AsRef<OsStr>) -> Result<Place> {
        Place::with(location.as_ref(), seqmark_machine::witness_folder())
    }

    /// The same, with the witness in a given folder.
    pub fn witnessed_in(location: impl AsRef<OsStr>, folder: impl Into<PathBuf>) -> Result<Place> {
        Place::with(location.as_ref(), Ok(folder.into()))
    }

    fn with(location: &OsStr, witness_folder: Result<PathBuf>) -> Result<Place> {
        let backend = backend_at(location)?;
        Ok(Place { system: System::new(backend.place(), witness_folder), backend })
    }

    /// Its path, or its URL with no password.
    pub fn shown(&self) -> String {
        self.backend.place()
    }

    /// Opens the store there.
    pub fn open(self, if_missing: IfMissing) -> Result<Database> {
        self.open_or(|backend, system| {
            let new = || create(backend, system, &random_hex::<16>()?, "local", |_| Ok(())).map(Some);
            match (if_missing, known_at(system)) {
                (IfMissing::Create | IfMissing::CreateAllowingReuse, None) => new(),
                (IfMissing::CreateAllowingReuse, Some(_)) => new().inspect(|_| forget_place(system)),
                (IfMissing::Create, Some(known)) => Err(known.lost()),
                (IfMissing::Remake, Some(known)) => {
                    create(backend, system, &known.identity, "local", |store| store.mark_as_lost()).map(Some)
                }
                (IfMissing::Remake, None) | (IfMissing::Fail, _) => Ok(None),
            }
        })
    }

    /// Makes a store from a backup and from this machine's witness, where there is none. Unless it is a copy,
    /// it keeps the lost store's identity, so that others can tell if the margin was too small.
    pub fn restore(
        self,
        file: &mut dyn Rereadable,
        margin: Option<u64>,
        kinship: Kinship,
        actor: &str,
    ) -> Result<(Database, Restored)> {
        let (mut checked, mut restored) = (Backup::check(file, margin)?, Restored::default());
        let identity = self.identity_for(&mut checked, kinship)?;
        let database = self.open_or(|backend, system| {
            let fill = |store: &mut Filling| store.fill_from(file, &checked).map(|done| restored = done);
            create(backend, system, &identity, actor, fill).map(Some)
        })?;
        if !database.is_new() {
            refuse!(AlreadyExists, "there is a store at {} now; restore again", database.place());
        }
        database.store().witness_restore(&identity, margin.unwrap_or_default());
        Ok((database, restored))
    }

    fn identity_for(&self, checked: &mut CheckedBackup, kinship: Kinship) -> Result<String> {
        let (identity, here) = (checked.identity().to_owned(), self.shown());
        check_kinship(&self.system, &identity, &here, kinship)?;
        if kinship == Kinship::Copy {
            return random_hex::<16>();
        }
        known_by(&self.system, &identity).inspect(|known| checked.add_margins(&known.restores));
        Ok(identity)
    }

    /// Opens a store. If it is missing, `make` may make it, and says whether it was the first to.
    fn open_or(self, make: impl FnOnce(&dyn Backend, &System) -> Result<Option<bool>>) -> Result<Database> {
        let mut database = Database {
            opened: Opened::at(self.backend.place()),
            pool: Pool::new(self.backend),
            system: self.system,
            identity: "".into(),
            actor: "local".into(),
            is_new: false,
        };
        let head = match database.store_for(true).head() {
            Err(missing) if missing.code == Code::NotFound => {
                let made = make(&*database.pool.backend, &database.system);
                database.is_new = match made {
                    // Another program may have made the store, and drawn from it, since it was missing.
                    Err(lost) if lost.code == Code::StoreRewound => {
                        database.store_for(true).head().map(|_| false).map_err(|_| lost)?
                    }
                    made => made?.ok_or(missing)?,
                };
                database.store_for(true).head()
            }
            found => found,
        };
        Ok(Database { identity: head?.identity.into(), ..database })
    }
}

/// Two stores with one identity issue the same IDs, so this machine would take each for the other gone back.
fn check_kinship(system: &System, identity: &str, here: &str, kinship: Kinship) -> Result<()> {
    let Some(known) = known_by(system, identity) else { return Ok(()) };
    let is_gone = seqmark_core::scheme(&known.place).is_none() && !Path::new(&known.place).exists();
    match kinship {
        Kinship::Unknown if known.place != here && !is_gone => refuse!(
            Invalid,
            "this machine knows this store at {}. If this one takes its place for good, add --moved. If this is a copy \
             that is used beside it, as for staging, add --as-copy",
            known.place
        ),
        Kinship::Copy if known.place == here => {
            refuse!(WouldReissue, "{here} is where this machine knows the store itself, so this is no copy")
        }
        _ => Ok(()),
    }
}

impl Database {
    /// Opens the store at a location: a file's path, or a database's URL.
    pub fn open(location: impl AsRef<OsStr>, if_missing: IfMissing) -> Result<Database> {
        Place::new(location)?.open(if_missing)
    }

    /// Refuses if this machine knows the store in another place, and nobody has said what this one is to that.
    pub fn check_kinship(&self, kinship: Kinship) -> Result<()> {
        check_kinship(&self.system, &self.identity, &self.place(), kinship)
    }

    /// Gives a copy of a store an identity of its own, and lets it serve. It must then be opened again.
    pub fn become_copy(self) -> Result<()> {
        self.check_kinship(Kinship::Copy)?;
        self.store().become_copy(&random_hex::<16>()?)
    }
}

type Filling<'a> = Store<Tables<Within<'a>>, System>;

/// Makes a store that has been through `fill` by the time that anyone can see it.
fn create(
    backend: &dyn Backend,
    system: &System,
    identity: &str,
    actor: &str,
    mut fill: impl FnMut(&mut Filling) -> Result<()>,
) -> Result<bool> {
    backend.create(&mut |connection| {
        let mut store = Store::new(Tables::fill(Within(connection), identity)?, system.clone(), actor.into());
        store.initialise().and_then(|()| fill(&mut store))
    })
}
