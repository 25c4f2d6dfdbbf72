//! How to serve.

use std::net::SocketAddr;
use std::time::Duration;

use seqmark_core::{Name, Result};
use seqmark_formats::sql::AutoIncrement;
use seqmark_store::MysqlEndpoint;

use crate::carte::Carte;
use crate::origin::Origin;
use crate::tls::Tls;

/// How to serve. Start from [`Config::new`] and set fields.
#[non_exhaustive]
pub struct Config {
    /// Where to listen for HTTP.
    pub listen: SocketAddr,
    /// Where to listen for MySQL clients, if at all.
    pub mysql_listen: Option<SocketAddr>,
    /// The database that one token's MySQL connections are forwarded to.
    pub mysql_upstream: Option<MysqlUpstream>,
    /// Serve HTTPS, and offer TLS to MySQL clients.
    pub tls: Option<Tls>,
    /// An admin token beside those in the store. It is kept only in memory.
    pub admin_token: Option<String>,
    /// What Kettle's clients expect of the Carte server that this one replaces.
    pub carte: Carte,
    /// The web pages that may call the API, such as `https://shop.example`.
    pub allowed_origins: Vec<Origin>,
    /// How often to read the columns that sequences feed, if that takes under a twentieth of the time.
    /// The default is 15 seconds. With `None` they are read only on request.
    pub check_every: Option<Duration>,
}

impl Config {
    /// Plain HTTP on an address.
    pub fn new(listen: SocketAddr) -> Config {
        Config {
            listen,
            mysql_listen: None,
            mysql_upstream: None,
            tls: None,
            admin_token: None,
            carte: Carte::default(),
            allowed_origins: Vec::new(),
            check_every: Some(Duration::from_secs(15)),
        }
    }
}

/// A database that one token's MySQL connections are forwarded to, with their IDs filled in.
pub struct MysqlUpstream {
    pub(crate) endpoint: MysqlEndpoint,
    pub(crate) token: Name,
    pub(crate) keys: Vec<AutoIncrement>,
}

impl MysqlUpstream {
    /// `token` is the name of the only token that may use it, and `keys` are the columns to fill.
    pub fn new(url: &str, token: &Name, keys: &[AutoIncrement]) -> Result<MysqlUpstream> {
        Ok(MysqlUpstream { endpoint: MysqlEndpoint::read(url)?, token: token.clone(), keys: keys.into() })
    }
}
