//! Backups on a schedule. The folder is the only memory of them, so restarts and other servers keep to it too.

use std::fs::{self, File};
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use seqmark_core::{Code, Error, Result};
use seqmark_drivers::Database;
use seqmark_records::Backup;
use tempfile::NamedTempFile;
use tracing::{error, info};

const TIME: &str = "%Y%m%dT%H%M%SZ";
const ENDING: &str = ".backup";
const DRAFT: &str = ".seqmark-draft-";
/// A draft that nobody has written for this long was left by a server that was killed.
const DRAFT_LIFE: Duration = Duration::from_hours(24);
const RETRY_AFTER: Duration = Duration::from_mins(1);

/// Where and how often a server backs its store up.
#[derive(Clone, Debug)]
pub struct Backups {
    /// It is made if it is missing.
    pub folder: PathBuf,
    /// The time from one backup to the next.
    pub every: Duration,
    /// How many of the newest are kept.
    pub keep: NonZeroUsize,
}

/// A backup in the folder. They are in order of number, since a clock can go back.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kept {
    number: u64,
    made_at: Timestamp,
    path: PathBuf,
}

pub(crate) struct Schedule {
    backups: Backups,
    database: Database,
    /// What the names of this store's backups start with. No other file is ever removed.
    prefix: String,
    /// When the newest was made.
    newest: Mutex<Option<Timestamp>>,
    failed: Mutex<Option<Instant>>,
}

impl Schedule {
    /// Refuses a folder that cannot be written.
    pub fn new(backups: Backups, database: &Database) -> Result<Schedule> {
        let identity: String =
            database.identity().chars().filter(char::is_ascii_alphanumeric).take(16).collect();
        let schedule = Schedule {
            backups,
            database: database.clone(),
            prefix: format!("seqmark-{identity}-"),
            newest: Mutex::default(),
            failed: Mutex::default(),
        };
        schedule.draft().and_then(|_| schedule.list()).map_err(|error| schedule.unusable(error))?;
        Ok(schedule)
    }

    pub fn every(&self) -> Duration {
        self.backups.every
    }

    /// How old the newest backup is, if there is one.
    pub fn age(&self) -> Option<Duration> {
        self.newest.lock().map(|made_at| Timestamp::now().duration_since(made_at).unsigned_abs())
    }

    fn is_due(&self) -> bool {
        self.age().is_none_or(|age| age >= self.every())
    }

    /// Makes a backup, if it is time for one.
    pub fn keep_up(&self) {
        let is_resting = self.failed.lock().is_some_and(|at| at.elapsed() < RETRY_AFTER.min(self.every()));
        if self.is_due()
            && !is_resting
            && let Err(error) = self.back_up()
        {
            error!(error = error.message, "cannot back the store up");
            *self.failed.lock() = Some(Instant::now());
        }
    }

    fn unusable(&self, error: io::Error) -> Error {
        Code::Other.error(format!("cannot keep backups in {}: {error}", self.backups.folder.display()))
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        fs::create_dir_all(&self.backups.folder)?;
        NamedTempFile::with_prefix_in(DRAFT, &self.backups.folder)
    }

    fn read_name(&self, path: PathBuf) -> Option<Kept> {
        let name = path.file_name()?.to_str()?;
        let (number, time) = name.strip_prefix(&self.prefix)?.strip_suffix(ENDING)?.split_once('-')?;
        let made_at = TimeZone::UTC.to_timestamp(DateTime::strptime(TIME, time).ok()?).ok()?;
        Some(Kept { number: number.parse().ok()?, made_at, path })
    }

    /// This store's backups, oldest first.
    fn list(&self) -> io::Result<Vec<Kept>> {
        let mut kept = Vec::new();
        for entry in fs::read_dir(&self.backups.folder)? {
            kept.extend(self.read_name(entry?.path()));
        }
        kept.sort();
        *self.newest.lock() = kept.last().map(|newest| newest.made_at);
        Ok(kept)
    }

    /// The older backups of a store that has gone back may have what it lost, so none is pushed out.
    fn check_sound(&self) -> Result<()> {
        self.database.store().head()?.check_serving()
    }

    fn back_up(&self) -> Result<()> {
        let unusable = |error| self.unusable(error);
        let mut draft = self.draft().map_err(unusable)?;
        let number = self.list().map_err(unusable)?.last().map_or(1, |last| last.number.saturating_add(1));
        if !self.is_due() {
            return Ok(());
        }
        let name = format!("{}{number:06}-{}{ENDING}", self.prefix, Timestamp::now().strftime(TIME));
        self.check_sound()?;
        self.database.store().backup_to(&mut draft)?;
        self.check_sound()?;
        let mut written = draft.as_file().sync_all().and_then(|()| draft.reopen()).map_err(unusable)?;
        Backup::verify(&mut written)?;
        let path = self.backups.folder.join(name);
        draft.persist(&path).map_err(|lost| unusable(lost.error))?;
        info!(file = %path.display(), "backed up");
        self.prune().map_err(unusable)
    }

    fn prune(&self) -> io::Result<()> {
        if cfg!(unix) {
            // The new one is to outlast a power cut before an old one goes.
            File::open(&self.backups.folder)?.sync_all()?;
        }
        let old = self.list()?.into_iter().rev().skip(self.backups.keep.get()).map(|kept| kept.path);
        let is_abandoned = |entry: &fs::DirEntry| {
            let idle =
                entry.metadata().and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok());
            entry.file_name().to_string_lossy().starts_with(DRAFT)
                && idle.is_some_and(|idle| idle > DRAFT_LIFE)
        };
        let drafts = fs::read_dir(&self.backups.folder)?.flatten().filter(is_abandoned);
        old.chain(drafts.map(|entry| entry.path())).try_for_each(|path| match fs::remove_file(path) {
            // Another server was first.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        })
    }
}
