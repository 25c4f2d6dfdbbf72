//! Finding and opening the store that `--store` names.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use seqmark_api::Operations;
use seqmark_client::{Settings, local};
use seqmark_core::{Code, Result, is_server_url};
use seqmark_drivers::{Database, IfMissing};

use crate::output::say;

pub type Store = Arc<dyn Operations + Send + Sync>;

pub struct Location {
    pub given: Option<OsString>,
    pub ca_cert: Option<PathBuf>,
}

impl Location {
    pub fn server_urls(&self) -> Option<&str> {
        self.given.as_ref()?.to_str().filter(|text| is_server_url(text))
    }

    /// A database's location. The default is never in the current folder: a `cd` must not start a
    /// sequence again.
    pub fn path_or_url(&self) -> Result<OsString> {
        self.given.clone().map_or_else(|| Ok(local::default_store()?.into()), Ok)
    }

    pub fn database(&self, if_missing: IfMissing) -> Result<Database> {
        let database = Database::open(self.path_or_url()?, if_missing).map_err(|error| match error.code {
            Code::NotFound => Code::NotFound
                .error(format!("{error}; check --store. If it is lost, restore a backup, or run `seqmark recover` on a machine that has drawn from it. If there never was one, run `seqmark init`")),
            _ => error,
        })?;
        if database.is_new() {
            announce(&database);
        }
        Ok(database.acting_as(actor()))
    }

    pub fn open(&self, if_missing: IfMissing) -> Result<Store> {
        let Some(urls) = self.server_urls() else { return Ok(Arc::new(self.database(if_missing)?)) };
        let mut settings = Settings::from_environment();
        settings.token = crate::secrets::variable("SEQMARK_TOKEN")?;
        settings.ca_file.clone_from(&self.ca_cert);
        Ok(Arc::new(seqmark_client::connect(urls, &settings)?))
    }

    pub fn existing(&self) -> Result<Store> {
        self.open(IfMissing::Fail)
    }
}

/// Tells of a store that has just been made.
pub fn announce(database: &Database) {
    say(format_args!("Made a new store at {}.", database.place()));
    database.warnings().iter().for_each(|warning| say(format_args!("Warning: {warning}.")));
}

/// What the audit trail calls someone who opens a store directly.
pub fn actor() -> String {
    format!("local:{}", whoami::username().unwrap_or_default())
}
