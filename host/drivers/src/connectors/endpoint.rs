//! A MySQL server, for a program that speaks the protocol itself.

use std::sync::Arc;
use std::time::Duration;

use rustls::ClientConfig;
use seqmark_core::{Code, Result, refuse, scheme};

use super::{Address, certificates};

/// What a `mysql://` URL says. It has the password, and so no `Debug`.
#[derive(Clone)]
pub struct MysqlEndpoint {
    /// A name, an address, or a socket's path.
    pub host: String,
    /// 3306 unless it is given.
    pub port: u16,
    /// Whom to log in as.
    pub user: String,
    /// It may be empty.
    pub password: String,
    /// The one that the URL names.
    pub database: String,
    /// The ways to connect, in the order in which to try them. `None` is without TLS.
    pub attempts: Vec<Option<Arc<ClientConfig>>>,
    /// For each of those.
    pub connect_timeout: Duration,
    /// The URL without its password.
    pub shown: String,
    /// How the connection could be read or faked, if it could.
    pub exposure: Option<String>,
}

impl MysqlEndpoint {
    /// Reads a URL as a store's is read.
    pub fn read(url: &str) -> Result<MysqlEndpoint> {
        if !matches!(scheme(url).as_deref(), Some("mysql" | "mariadb")) {
            refuse!(Invalid, "give a mysql:// URL");
        }
        let address = Address::read(url, true)?;
        let refuse = |cause: &str| Code::Invalid.error(format!("{}: {cause}", address.shown));
        if address.hosts.len() > 1 {
            return Err(refuse("give one host"));
        }
        let config = |check| {
            let mut config = certificates::config(&address.tls, check).map_err(|cause| refuse(&cause))?;
            config.alpn_protocols.clear();
            Result::<_>::Ok(Arc::new(config))
        };
        let attempts = if address.is_mysql_socket() { &[None] } else { address.tls.attempts() };
        let attempts = attempts.iter().map(|check| check.map(config).transpose());
        let host = address.option("socket").or(address.hosts.first().map(String::as_str));
        Ok(MysqlEndpoint {
            host: host.filter(|host| !host.is_empty()).unwrap_or("localhost").into(),
            port: address.port(0).unwrap_or(3306),
            attempts: attempts.collect::<Result<_>>()?,
            connect_timeout: address.connect_timeout,
            exposure: address.exposure(),
            user: address.user,
            password: address.password,
            database: address.database,
            shown: address.shown,
        })
    }
}
