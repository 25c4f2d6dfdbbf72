//! How to serve.

use std::net::SocketAddr;
use std::time::Duration;

use seqmark_core::{Feed, Name, Result, refuse};
use seqmark_drivers::MysqlEndpoint;
use seqmark_formats::sql::AutoIncrement;

use crate::backups::Backups;
use crate::carte::Carte;
use crate::origin::Origin;
use crate::tls::Tls;

const PUBLIC_TOKEN_CHARS_MIN: usize = 20;

pub(crate) fn is_public(address: SocketAddr) -> bool {
    !address.ip().to_canonical().is_loopback()
}

/// How to serve. Start from [`Config::new`] and set fields.
pub struct Config {
    /// Where to listen for HTTP.
    pub listen: SocketAddr,
    /// Where to listen for MySQL clients, if at all.
    pub mysql_listen: Option<SocketAddr>,
    /// The database that one token's MySQL connections are forwarded to.
    pub mysql_upstream: Option<MysqlUpstream>,
    /// Serve HTTPS, and offer TLS to MySQL clients.
    pub tls: Option<Tls>,
    /// Take connections in plain text from beyond loopback, as from a proxy that does the TLS.
    pub allows_plain_text: bool,
    /// How long an HTTP connection may wait for its next request. The default outlasts load balancers' 60 seconds.
    pub idle_timeout: Duration,
    /// An admin token beside those in the store. It is kept only in memory.
    pub admin_token: Option<String>,
    /// What Kettle's clients expect of the Carte server that this one replaces.
    pub carte: Carte,
    /// The web pages that may call the API, such as `https://shop.example`.
    pub allowed_origins: Vec<Origin>,
    /// How often to read the columns that sequences feed, if that takes under a twentieth of the time.
    /// The default is 15 seconds. With `None` they are read only on request.
    pub check_every: Option<Duration>,
    /// Back the store up on a schedule.
    pub backups: Option<Backups>,
}

impl Config {
    /// Plain HTTP on an address.
    pub fn new(listen: SocketAddr) -> Config {
        Config {
            listen,
            mysql_listen: None,
            mysql_upstream: None,
            tls: None,
            allows_plain_text: false,
            idle_timeout: Duration::from_secs(75),
            admin_token: None,
            carte: Carte::default(),
            allowed_origins: Vec::new(),
            check_every: Some(Duration::from_secs(15)),
            backups: None,
        }
    }

    /// One of its addresses that other machines can reach, if it has any.
    pub fn public_address(&self) -> Option<SocketAddr> {
        [self.listen].into_iter().chain(self.mysql_listen).find(|address| is_public(*address))
    }

    /// Refuses to put the tokens at risk on a network.
    pub fn check(&self) -> Result<()> {
        let Some(address) = self.public_address() else { return Ok(()) };
        if self.tls.is_none() && !self.allows_plain_text {
            refuse!(
                Invalid,
                "on {address} anyone on the network could read the tokens; give --tls-cert and --tls-key, or --no-tls if a proxy does the TLS"
            );
        }
        if self.admin_token.as_ref().is_some_and(|token| token.len() < PUBLIC_TOKEN_CHARS_MIN) {
            refuse!(
                Invalid,
                "on {address} anyone on the network could guess SEQMARK_ADMIN_TOKEN; give it {PUBLIC_TOKEN_CHARS_MIN} random characters or more"
            );
        }
        Ok(())
    }
}

/// A database that one token's MySQL connections are forwarded to, with their IDs filled in.
#[derive(Clone)]
pub struct MysqlUpstream {
    pub(crate) endpoint: MysqlEndpoint,
    pub(crate) token: Name,
    pub(crate) keys: Vec<AutoIncrement>,
    /// A key's table that is missing has yet to be made, and is not misspelt.
    pub awaits_tables: bool,
}

impl MysqlUpstream {
    /// `token` is the name of the only token that may use it, and `keys` are the columns to fill.
    pub fn new(url: &str, token: &Name, keys: &[AutoIncrement]) -> Result<MysqlUpstream> {
        Ok(MysqlUpstream {
            endpoint: MysqlEndpoint::read(url)?,
            token: token.clone(),
            keys: keys.into(),
            awaits_tables: false,
        })
    }

    /// Whether it fills a column from a sequence.
    pub(crate) fn fills(&self, name: &Name, feed: &Feed) -> bool {
        let Ok(theirs) = MysqlEndpoint::read(feed.url()) else { return false };
        let database = feed.schema.as_ref().unwrap_or(&theirs.database);
        let is_its = |key: &AutoIncrement| {
            key.sequence().key() == name.key()
                && key.database().is_none_or(|own| own == database)
                && key.table().eq_ignore_ascii_case(&feed.table)
                && key.column().eq_ignore_ascii_case(&feed.column)
        };
        (&theirs.host, theirs.port) == (&self.endpoint.host, self.endpoint.port)
            && self.keys.iter().any(is_its)
    }
}
