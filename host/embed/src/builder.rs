//! Choosing a component and a store.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use seqmark_core::{Admin, Code, Reserve, Result};

use crate::Seqmark;
use crate::instance::Instance;

/// Sets up a [`Seqmark`].
#[derive(Default)]
#[must_use]
pub struct Builder {
    component: Option<PathBuf>,
    create_store: bool,
    allow_reuse: bool,
    never_ahead: bool,
    token: Option<String>,
}

impl Seqmark {
    /// Opens the store in a file or at a URL. It is an error if there is none.
    pub fn open(store: impl AsRef<OsStr>) -> Result<Seqmark> {
        Seqmark::builder().open(store)
    }

    /// Opens the store that the `seqmark` command would. That is `SEQMARK_STORE`, which must exist, or else
    /// the one in this account's data folder, which is made if need be.
    pub fn open_default() -> Result<Seqmark> {
        match std::env::var_os("SEQMARK_STORE") {
            Some(store) => Seqmark::open(store),
            None => Seqmark::open_or_create(seqmark_machine::default_store()?),
        }
    }

    /// Opens a store, making it if there is none. A path that is wrong then starts every sequence
    /// again, so prefer [`open`](Self::open) once the store exists.
    pub fn open_or_create(store: impl AsRef<OsStr>) -> Result<Seqmark> {
        Seqmark::builder().create_store(true).open(store)
    }

    /// Opens an empty store in memory. Each one gives the same IDs, so it is only for tests.
    #[cfg(feature = "database")]
    pub fn open_forgetful_for_tests() -> Result<Seqmark> {
        Seqmark::builder().over_managed(seqmark_drivers::Database::forgetful_for_tests()?)
    }

    /// For another component, a store of your own, or a token.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// Loads the component in this file, in place of the bundled one. Its world is `seqmark:ids/allocator`,
    /// and it exports `seqmark:hosting/holder` too.
    pub fn component(self, path: impl Into<PathBuf>) -> Builder {
        Builder { component: Some(path.into()), ..self }
    }

    /// Whether to make the store if there is none. Off by default.
    pub fn create_store(self, create_store: bool) -> Builder {
        Builder { create_store, ..self }
    }

    /// Whether to make it although this machine has drawn from a store there, whose IDs will then be issued
    /// again. Off by default.
    pub fn allow_reuse(self, allow_reuse: bool) -> Builder {
        Builder { allow_reuse, ..self }
    }

    /// Whether a busy sequence with `auto` blocks has its next one fetched on another thread. On
    /// by default. It saves callers the wait, and doubles the gap when the process ends.
    pub fn fetch_ahead(self, fetch_ahead: bool) -> Builder {
        Builder { never_ahead: !fetch_ahead, ..self }
    }

    /// The token for a server. The default is `SEQMARK_TOKEN`.
    pub fn token(self, token: impl Into<String>) -> Builder {
        Builder { token: Some(token.into()), ..self }
    }

    /// Opens the store in a file, or at a URL. Separate the URLs of several servers with commas.
    pub fn open(self, store: impl AsRef<OsStr>) -> Result<Seqmark> {
        match store.as_ref().to_str().filter(|text| seqmark_core::is_server_url(text)) {
            Some(urls) => self.open_server(urls),
            None => self.open_database(store.as_ref()),
        }
    }

    /// Runs over a store that is already open, and manages its sequences too.
    pub fn over_managed(self, store: impl Reserve + Admin + Send + Sync + 'static) -> Result<Seqmark> {
        let store = Arc::new(store);
        Seqmark::new(Instance::new(self.component.as_deref())?, store.clone(), Some(store), !self.never_ahead)
    }

    /// Runs over a store of your own.
    pub fn over(self, store: impl Reserve + Send + Sync + 'static) -> Result<Seqmark> {
        Seqmark::new(Instance::new(self.component.as_deref())?, Arc::new(store), None, !self.never_ahead)
    }

    fn open_server(self, urls: &str) -> Result<Seqmark> {
        cfg_select! {
            feature = "http" => {
                let mut settings = seqmark_client::Settings::from_environment();
                settings.token = self.token.clone().or(settings.token);
                self.over_managed(seqmark_client::connect(urls, &settings)?)
            }
            _ => {
                let _ = (urls, self.token);
                Err(Code::Invalid.error("a server as the store needs seqmark-embed's feature `http`"))
            }
        }
    }

    fn open_database(self, location: &OsStr) -> Result<Seqmark> {
        cfg_select! {
            feature = "database" => {
                use seqmark_drivers::{Database, IfMissing};
                let if_missing = match (self.create_store, self.allow_reuse) {
                    (true, true) => IfMissing::CreateAllowingReuse,
                    (true, false) => IfMissing::Create,
                    (false, _) => IfMissing::Fail,
                };
                let advise = |error: seqmark_core::Error| match error.code {
                    Code::NotFound => Code::NotFound.error(format!("{error}; check the path. If there never was one, `seqmark init` or `open_or_create` makes it")),
                    _ => error,
                };
                self.over_managed(Database::open(location, if_missing).map_err(advise)?)
            }
            _ => {
                let _ = (location, self.create_store, self.allow_reuse);
                Err(Code::Invalid.error("this store needs one of seqmark-embed's database features, such as `sqlite`"))
            }
        }
    }
}
