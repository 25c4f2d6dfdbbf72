//! A database server's URL.

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use seqmark_core::{Code, Error, Result};
use url::{Host, Url};

/// No `Debug`: it has the password.
#[derive(Clone)]
pub(crate) struct Address {
    pub host: String,
    pub port: Option<u16>,
    pub user: String,
    pub password: String,
    pub database: String,
    /// With TLS, the server's certificate and name are always checked.
    pub tls: bool,
    pub ca_file: Option<PathBuf>,
    /// The URL without its password.
    pub shown: String,
}

impl Address {
    pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
    /// Longer than a statement waits for a lock, so that only a silent server runs into it.
    pub const REPLY_TIMEOUT: Duration = Duration::from_secs(15);

    pub fn parse(text: &str) -> Result<Address> {
        let refuse = |cause: &str| {
            Code::Invalid.error(format!("the database's URL {cause}; write SCHEME://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded"))
        };
        let mut url = Url::parse(text).map_err(|error| refuse(&format!("cannot be read ({error})")))?;
        let decode = |part: &str| {
            percent_decode_str(part).decode_utf8().map(String::from).map_err(|_| refuse("is not UTF-8"))
        };
        let (mut mode, mut ca_file) = (None, None);
        for (option, value) in url.query_pairs() {
            match &*option {
                "sslmode" if ["disable", "require", "verify-ca", "verify-full"].contains(&&*value) => {
                    mode = Some(value != "disable")
                }
                "sslrootcert" => ca_file = Some(PathBuf::from(&*value)),
                _ => {
                    return Err(refuse(
                        "takes only the options sslmode (disable or verify-full) and sslrootcert",
                    ));
                }
            }
        }
        let (password, database) =
            (decode(url.password().unwrap_or_default())?, decode(url.path().trim_start_matches('/'))?);
        // A `/` or `#` in a password leaves the rest of it, and the `@`, further along.
        if database.is_empty()
            || url.username().is_empty()
            || url.path().contains('@')
            || url.fragment().is_some()
        {
            return Err(refuse("needs a user and a database"));
        }
        url.set_password(None).map_err(|()| refuse("has no host"))?;
        Ok(Address {
            host: match url.host().ok_or_else(|| refuse("has no host"))? {
                Host::Ipv6(address) => address.to_string(),
                host => decode(&host.to_string())?,
            },
            port: url.port(),
            user: decode(url.username())?,
            password,
            database,
            tls: mode.unwrap_or(ca_file.is_some()),
            ca_file,
            shown: url.into(),
        })
    }

    pub fn error(&self, may_pass: bool, cause: impl std::fmt::Display) -> Error {
        if may_pass { Code::Unavailable } else { Code::Other }.error(format!("{}: {cause}", self.shown))
    }

    pub fn exposure(&self) -> Option<String> {
        let is_local = self.host == "localhost"
            || self.host.starts_with('/')
            || self.host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        (!self.tls && !is_local)
            .then(|| format!("the connection to {} is not encrypted; add ?sslmode=verify-full", self.shown))
    }
}
