//! Finding, opening and making stores.

use std::ffi::OsStr;
use std::path::PathBuf;

use seqmark_core::{Code, Recovered, Recovery, Result, refuse};
use seqmark_records::{
    Backup, BackupText, CheckedBackup, Known, Rereadable, Restored, Store, forget_place, known_at, known_by,
};
use seqmark_tables::{Opened, Tables, Within};

use crate::memory::Memory;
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

/// A step in making a store from a backup.
pub enum Restoring<'a> {
    /// Nothing is made yet. If the backup has been restored before, this machine's witness does not know how far that got.
    KnowsNoEarlierRestore(&'a CheckedBackup),
    /// The store is there. Unless it is a copy, it has yet to be recovered.
    Made(&'a CheckedBackup, &'a Database),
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
        let allows_reuse = if_missing == IfMissing::CreateAllowingReuse;
        let database = self.open_or(|backend, system| {
            let fill = |store: &mut Filling| if allows_reuse { store.allow_reuse() } else { Ok(()) };
            match (if_missing, known_at(system)) {
                (IfMissing::Create, Some(_)) => Err(Known::lost(&backend.place())),
                (IfMissing::Create | IfMissing::CreateAllowingReuse, _) => {
                    create(backend, system, &random_hex::<16>()?, "local", fill).map(Some)
                }
                (IfMissing::Remake, Some(known)) => {
                    create(backend, system, &known.identity, "local", |store| store.mark_as_lost(&known))
                        .map(Some)
                }
                (IfMissing::Remake, None) | (IfMissing::Fail, _) => Ok(None),
            }
        })?;
        if allows_reuse
            && known_at(&database.system).is_some_and(|known| known.identity != database.identity())
        {
            forget_place(&database.system);
        }
        Ok(database)
    }

    /// Makes a store from a backup, where there is none, and recovers it. Unless it is a copy, it keeps the lost store's
    /// identity, so that the witnesses are given to it. `hear` is told of each step, and may refuse the first.
    pub fn restore(
        self,
        file: &mut dyn Rereadable,
        margin: Option<u64>,
        kinship: Kinship,
        actor: &str,
        hear: &mut dyn FnMut(Restoring) -> Result<()>,
    ) -> Result<(Database, Restored)> {
        let (is_copy, mut restored) = (kinship == Kinship::Copy, Restored::default());
        let checked = Backup::check(file, margin, is_copy)?;
        let known = known_by(&self.system, checked.identity());
        check_kinship(&self.system, known.as_ref(), &self.shown(), kinship)?;
        if !is_copy && known.is_none_or(|known| known.epoch <= checked.epoch()) {
            hear(Restoring::KnowsNoEarlierRestore(&checked))?;
        }
        let identity = if is_copy { random_hex::<16>()? } else { checked.identity().into() };
        let database = self.open_or(|backend, system| {
            let fill = |store: &mut Filling| store.fill_from(file, &checked).map(|done| restored = done);
            create(backend, system, &identity, actor, fill).map(Some)
        })?;
        if !database.is_new() {
            refuse!(AlreadyExists, "there is a store at {} now; restore again", database.place());
        }
        hear(Restoring::Made(&checked, &database))?;
        if !is_copy {
            let recovery =
                Recovery { margin, has_moved: kinship == Kinship::Successor, ..Recovery::default() };
            restored = database.acting_as(actor).store().recover_restored(&checked, restored, &recovery)?;
        }
        Ok((database, restored))
    }

    /// A dry run of making the store again, from this machine's witness and any backup. `None`: neither knows of one.
    pub fn rehearse_remaking(&self, recovery: &Recovery) -> Result<Option<Recovered>> {
        let backup = recovery.backup.as_deref().map(BackupText::read).transpose()?;
        let Some(known) = backup.map(|text| text.store()).or_else(|| known_at(&self.system)) else {
            return Ok(None);
        };
        let (recovery, mut rehearsed) = (Recovery { is_dry_run: true, ..recovery.clone() }, None);
        // The witness is told nothing of a store that is being filled.
        create(&Memory::new()?, &self.system, &known.identity, "local", |store| {
            store.mark_as_lost(&known)?;
            store.recover_or_rehearse(&recovery).map(|found| rehearsed = Some(found))
        })?;
        if let Some(rehearsal) = rehearsed.as_mut().and_then(|found| found.rehearsal.as_mut()) {
            // The real store will have another code.
            (rehearsal.missing_at, rehearsal.call) = (Some(self.shown()), None);
        }
        Ok(rehearsed)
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
fn check_kinship(system: &System, known: Option<&Known>, here: &str, kinship: Kinship) -> Result<()> {
    match (kinship, known) {
        (Kinship::Unknown, Some(known)) => known.check_is_here(system),
        (Kinship::Copy, Some(known)) if known.is_at(here) => {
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

    /// Makes an empty store in memory. Each one gives the same IDs, so it is only for tests.
    pub fn forgetful_for_tests() -> Result<Database> {
        let place = Place { backend: Box::new(Memory::new()?), system: System::without_witness() };
        place.open_or(|backend, system| {
            create(backend, system, &random_hex::<16>()?, "local", |_| Ok(())).map(Some)
        })
    }

    /// Gives a copy of a store an identity of its own, and lets it serve. It must then be opened again.
    pub fn become_copy(self) -> Result<()> {
        let known = known_by(&self.system, &self.identity);
        check_kinship(&self.system, known.as_ref(), &self.place(), Kinship::Copy)?;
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
