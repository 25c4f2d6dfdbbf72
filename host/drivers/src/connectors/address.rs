//! A database server's URL.
//!
//! It is split here because no parser of URLs takes libpq's lists of hosts, and the drivers' own refuse
//! our TLS options. Options that are not ours go to the driver as they are.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use seqmark_core::{Code, Error, Result};

use super::tls::Tls;

/// No `Debug`: it has the password.
#[derive(Clone, Default)]
pub(crate) struct Address {
    pub is_postgres: bool,
    /// Names, addresses or sockets' folders, to be tried in turn.
    pub hosts: Vec<String>,
    /// None, one for all the hosts, or one for each. An empty one is the default.
    pub ports: Vec<String>,
    pub user: String,
    pub password: String,
    /// The URL has a colon after its user, so an empty password is meant.
    pub gives_password: bool,
    pub database: String,
    pub tls: Tls,
    /// For one host.
    pub connect_timeout: Duration,
    pub gives_connect_timeout: bool,
    /// What is left for the driver.
    pub options: Vec<(String, String)>,
    /// The URL without its password.
    pub shown: String,
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// What an endless `connect_timeout` is taken for, since callers are waiting.
const CONNECT_TIMEOUT_MAX: Duration = Duration::from_secs(600);

pub(super) fn refuse(cause: &str) -> Error {
    Code::Invalid.error(format!(
        "the database's URL {cause}; write SCHEME://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded"
    ))
}

fn decode(part: &str) -> Result<String> {
    percent_decode_str(part).decode_utf8().map(String::from).map_err(|_| refuse("is not UTF-8"))
}

fn list(text: &str) -> Vec<String> {
    text.split(',').map(Into::into).collect()
}

impl Address {
    /// Longer than a statement waits for a lock, so that only a silent server runs into it.
    pub const REPLY_TIMEOUT: Duration = Duration::from_secs(15);

    /// Reads a URL, and completes it.
    pub fn read(text: &str, uses_environment: bool) -> Result<Address> {
        let mut address = Address::parse(text)?;
        if uses_environment {
            address.fill_from(&super::environment::variable)?;
        }
        if address.user.is_empty() || address.database.is_empty() {
            return Err(refuse("needs a user and a database"));
        }
        Ok(address)
    }

    pub(super) fn parse(text: &str) -> Result<Address> {
        let (scheme, rest) = text.trim().split_once("://").ok_or_else(|| refuse("has no scheme"))?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        // A `/` or `?` in a password leaves the rest of it, and the `@`, further along.
        if path.contains('@')
            || (login.is_empty() && path.is_empty() && hosts.contains(':') && query.contains('@'))
        {
            return Err(refuse("has an @ after its host"));
        }
        let mut address = Address {
            is_postgres: scheme.to_ascii_lowercase().starts_with("postgres"),
            user: decode(user)?,
            password: decode(password)?,
            gives_password: login.contains(':'),
            database: decode(path.trim_start_matches('/'))?,
            connect_timeout: CONNECT_TIMEOUT,
            ..Address::default()
        };
        for host in hosts.split(',').filter(|_| !hosts.is_empty()) {
            let (name, port) = host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""));
            address.hosts.push(decode(name.trim_matches(['[', ']']))?);
            address.ports.push(port.into());
        }
        let mut shown_options = Vec::new();
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (option, value) =
                pair.split_once('=').ok_or_else(|| refuse("has an option with no value"))?;
            if option.contains('@') {
                return Err(refuse("has an @ after its host"));
            }
            let option = decode(option)?;
            // As in a form, which is how 1.0.0 read it. libpq keeps a plus in the others.
            let value =
                if option == "sslrootcert" { decode(&value.replace('+', " "))? } else { decode(value)? };
            let is_secret = ["pass", "pwd"].iter().any(|sign| option.to_ascii_lowercase().contains(sign));
            shown_options.extend((!is_secret).then_some(pair));
            address.set(option, value)?;
        }
        address.check_ports()?;
        let login = if user.is_empty() { String::new() } else { format!("{user}@") };
        let query =
            if shown_options.is_empty() { String::new() } else { format!("?{}", shown_options.join("&")) };
        address.shown = format!("{}://{login}{hosts}/{path}{query}", scheme.to_ascii_lowercase());
        Ok(address)
    }

    pub(super) fn set(&mut self, option: String, value: String) -> Result<()> {
        match &*option {
            "host" => self.hosts = list(&value),
            "port" => self.ports = list(&value),
            "user" => self.user = value,
            "password" => self.password = value,
            "dbname" => self.database = value,
            "connect_timeout" | "connect-timeout" => {
                let seconds: i64 =
                    value.parse().map_err(|_| refuse("has a connect_timeout that is not in seconds"))?;
                let given =
                    u64::try_from(seconds).ok().filter(|seconds| *seconds > 0).map(Duration::from_secs);
                self.connect_timeout = given.unwrap_or(CONNECT_TIMEOUT_MAX).min(CONNECT_TIMEOUT_MAX);
                self.gives_connect_timeout = true;
            }
            _ if self.tls.set(&option, &value, self.is_postgres)? => {}
            _ => self.options.push((option, value)),
        }
        Ok(())
    }

    pub(super) fn check_ports(&self) -> Result<()> {
        if self.ports.iter().any(|port| !port.is_empty() && port.parse::<u16>().is_err()) {
            return Err(refuse("has a port that is not a number up to 65535"));
        }
        Ok(())
    }

    pub fn option(&self, wanted: &str) -> Option<&str> {
        self.options.iter().rfind(|(option, _)| option == wanted).map(|(_, value)| &**value)
    }

    /// The port of the host in a place, if one is given.
    pub fn port(&self, place: usize) -> Option<u16> {
        self.ports.get(place).or(self.ports.first())?.parse().ok()
    }

    #[cfg(feature = "mysql")]
    pub fn is_mysql_socket(&self) -> bool {
        self.option("socket").is_some() || self.hosts.first().is_some_and(|host| host.starts_with('/'))
    }

    pub fn error(&self, may_pass: bool, cause: impl std::fmt::Display) -> Error {
        if may_pass { Code::Unavailable } else { Code::Other }.error(format!("{}: {cause}", self.shown))
    }

    pub fn exposure(&self) -> Option<String> {
        let is_local = |host: &str| {
            ["", "localhost"].contains(&host)
                || host.starts_with('/')
                || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
        };
        let addresses = self.option("hostaddr").into_iter().flat_map(|list| list.split(','));
        let is_remote = !self.hosts.iter().map(String::as_str).chain(addresses).all(is_local);
        let weakness = self.tls.weakness(self.is_postgres).filter(|_| is_remote)?;
        Some(format!("the connection to {} {weakness}; use sslmode=verify-full", self.shown))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(url: &str) -> String {
        match Address::parse(url) {
            Ok(each) => format!(
                "{}:{} at {} on {} in {} with {:?} as {}",
                each.user,
                each.password,
                each.hosts.join("|"),
                each.ports.join("|"),
                each.database,
                each.options,
                each.shown
            ),
            Err(error) => error.message.split(';').next().unwrap_or_default().into(),
        }
    }

    #[test]
    fn a_url_is_split_as_libpq_does_and_shown_without_its_password() {
        for (url, expected) in [
            ("postgres://u:p%40ss@h/d", "u:p@ss at h on  in d with [] as postgres://u@h/d"),
            ("postgres://u:p@ss@h:1/d", "u:p@ss at h on 1 in d with [] as postgres://u@h:1/d"),
            (
                "postgres://a:1,[::1],[::2]:3/d",
                ": at a|::1|::2 on 1||3 in d with [] as postgres://a:1,[::1],[::2]:3/d",
            ),
            (
                "postgres:///d?host=/run&password=x&user=a@b",
                "a@b:x at /run on  in d with [] as postgres:///d?host=/run&user=a@b",
            ),
            (
                "postgres://%2Frun/d?options=-c%20a+b",
                ": at /run on  in d with [(\"options\", \"-c a+b\")] as postgres://%2Frun/d?options=-c%20a+b",
            ),
            ("mysql://u:se/cret@h/d", "the database's URL has an @ after its host"),
            ("mysql://u:12?a=b@h/d", "the database's URL has an @ after its host"),
            ("postgres://u:a@b?c@h/d?sslmode=require", "the database's URL has an @ after its host"),
            ("mysql://u@h:http/d", "the database's URL has a port that is not a number up to 65535"),
        ] {
            assert_eq!(parts(url), expected);
        }
    }

    #[test]
    fn only_a_remote_connection_that_could_be_read_or_faked_is_warned_of() -> Result<()> {
        for (url, expected) in [
            ("postgres://u@db.example/d", Some("may not be encrypted")),
            ("postgres://u@localhost,db.example/d?sslmode=no-verify", Some("does not check")),
            ("mysql://u@db.example/d?ssl-mode=VERIFY_CA&ssl-ca=a.pem", Some("public authority")),
            ("postgres://u@db.example/d?sslmode=require", None),
            ("postgres://u@db.example/d?sslrootcert=a.pem", None),
            ("postgres://u@127.0.0.1/d", None),
        ] {
            let warning = Address::parse(url)?.exposure();
            assert_eq!(
                warning.map(|text| text.contains(expected.unwrap_or_default())),
                expected.map(|_| true),
                "{url}"
            );
        }
        Ok(())
    }
}
