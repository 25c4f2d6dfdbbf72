//! A client for Seqmark servers, which is also a store.
//!
//! ```no_run
//! use seqmark_client::{Name, Settings};
//!
//! let client = seqmark_client::connect("https://ids-1:8282,https://ids-2:8282", &Settings::with_token("smk_..."))?;
//! println!("{}", client.next_value(&Name::parse("orders")?)?);
//! # Ok::<(), seqmark_client::Error>(())
//! ```
//!
//! A draw or a read goes round the servers until one answers: a lost reply is a gap. A change
//! moves on only from a server that it certainly did not reach. A server whose store is not that
//! of the first to answer is refused.

pub mod local;
mod transport;

use std::env;
use std::path::PathBuf;
use std::time::Duration;

pub use seqmark_api::{
    AuditEntry, AuditQuery, Bulk, Callers, ChangePlan, ColumnChecks, CreatedToken, Definitions, Dismissal,
    ImportReport, ListQuery, Operations, Overview, Period, Restored, Role, Selection, SequencePage,
    ServerInfo, Sort, StoreStatus, Terms, Token, TokenChange, TokenStatus, Usage, routes,
};
pub use seqmark_core::{
    Admin, Advance, Block, BlockSize, Change, Code, Count, Date, Dates, Entry, Error, Fate, Import, Kind,
    KindName, LedgerLine, LedgerPage, LedgerQuery, Meaning, Name, Number, Options, Outcome, Pattern, Request,
    Reservation, Reserve, Result, Rule, Rules, Sequence, Target, Totals, YearStart,
};
pub use transport::Ureq;

/// A client. It draws IDs itself, and has the rest through [`Reserve`], [`Admin`] and [`Operations`].
pub type Client = seqmark_api::Remote<Ureq>;

/// How to talk to a server.
#[derive(Clone)]
pub struct Settings {
    /// `None`: the token that this account's own server saved, if the URL is that server's.
    pub token: Option<String>,
    /// A PEM file of the authorities to trust, in place of the public ones.
    pub ca_file: Option<PathBuf>,
    /// How long one attempt at one server may take. The default is ten seconds.
    pub timeout: Duration,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { token: None, ca_file: None, timeout: Duration::from_secs(10) }
    }
}

impl Settings {
    /// The defaults, with a token.
    pub fn with_token(token: impl Into<String>) -> Settings {
        Settings { token: Some(token.into()), ..Settings::default() }
    }

    /// The defaults, with `SEQMARK_TOKEN` and `SEQMARK_CA_CERT`.
    pub fn from_environment() -> Settings {
        Settings {
            token: env::var("SEQMARK_TOKEN").ok().filter(|token| !token.is_empty()),
            ca_file: env::var_os("SEQMARK_CA_CERT").filter(|path| !path.is_empty()).map(PathBuf::from),
            ..Settings::default()
        }
    }
}

/// A client of the servers in `urls`, which are separated by commas. It sends nothing yet.
pub fn connect(urls: &str, settings: &Settings) -> Result<Client> {
    let saved = || urls.split(',').find_map(local::at).and_then(|server| server.token);
    let token = settings.token.clone().or_else(saved);
    let client = Client::new(Ureq::new(settings)?, urls, token.as_deref().unwrap_or_default())?;
    if token.is_none() {
        return Err(Code::Denied.error(format!("{urls} needs a token; set SEQMARK_TOKEN")));
    }
    Ok(client)
}
