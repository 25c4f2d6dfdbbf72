//! What a URL leaves out, from where psql and mysql would take it.

use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use seqmark_core::{Result, refuse};

use super::Address;

/// Where packages put PostgreSQL's socket. Its own default is `/tmp`.
const PACKAGED_SOCKETS: &str = "/var/run/postgresql";

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// libpq's variables for the options that go to the driver as they are. The driver refuses those that it
/// cannot honour, so that no demand for safety is ignored.
const DRIVER_VARIABLES: [(&str, &str); 10] = [
    ("PGOPTIONS", "options"),
    ("PGAPPNAME", "application_name"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
    ("PGSSLNEGOTIATION", "sslnegotiation"),
    ("PGGSSENCMODE", "gssencmode"),
    ("PGREQUIREAUTH", "require_auth"),
    ("PGREQUIREPEER", "requirepeer"),
    ("PGSSLCRL", "sslcrl"),
    ("PGSSLCRLDIR", "sslcrldir"),
];

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

/// A URL with the options that psql or mysql would take from the environment here, so that it means the same
/// to every server that finds it in a store. It gets no password. Anything else is given back as it is.
pub fn url_with_ambient_options(url: &str) -> Result<String> {
    let Ok(address) = Address::parse(url) else { return Ok(url.into()) };
    let mut whole = url.trim().to_owned();
    for (option, value) in address.ambient_options(&variable)? {
        let mark = if whole.contains('?') { '&' } else { '?' };
        whole += &format!("{mark}{option}={}", encode(&value));
    }
    Ok(whole)
}

/// A URL that has no password, with the one that psql or mysql would use for it here.
pub fn url_with_ambient_password(url: &str) -> Option<String> {
    let (login, place) = url.rsplit_once('@')?;
    let (_, user) = login.split_once("://")?;
    let password = Address::read(url, true).ok()?.password;
    // It goes before the URL's last `@`, which must be the user's.
    (!user.contains([':', '?']) && !password.is_empty())
        .then(|| format!("{login}:{}@{place}", encode(&password)))
}

impl Address {
    /// The options that the environment adds to those of the URL, as a URL would spell them.
    fn ambient_options(&self, variable: Variables) -> Result<Vec<(&'static str, String)>> {
        let mut added = Vec::new();
        let mut add = |is_given: bool, option, value: Option<String>| {
            added.extend(value.filter(|_| !is_given).map(|value| (option, value)));
        };
        let has_host = self.hosts.iter().any(|host| !host.is_empty());
        let has_port = self.ports.iter().any(|port| !port.is_empty());
        if !self.is_postgres {
            let host = variable("MYSQL_HOST").or_else(|| variable("MYSQL_UNIX_PORT"));
            add(has_host || self.option("socket").is_some(), "host", host);
            add(has_port, "port", variable("MYSQL_TCP_PORT"));
            return Ok(added);
        }
        if variable("PGSERVICE").is_some() && !(has_host && has_port && self.tls.is_chosen()) {
            refuse!(
                Invalid,
                "PGSERVICE is set, and Seqmark reads no service file; unset it, or give the URL a host, a port and an sslmode"
            );
        }
        add(has_host, "host", variable("PGHOST"));
        add(self.option("hostaddr").is_some(), "hostaddr", variable("PGHOSTADDR"));
        add(has_port, "port", variable("PGPORT"));
        add(self.gives_connect_timeout, "connect_timeout", variable("PGCONNECT_TIMEOUT"));
        for (name, option) in DRIVER_VARIABLES {
            add(self.option(option).is_some(), option, variable(name));
        }
        let usual = |name: &str| {
            let file = Path::new(&variable("HOME")?).join(".postgresql").join(name);
            file.is_file().then(|| file.to_string_lossy().into_owned())
        };
        let required =
            variable("PGREQUIRESSL").filter(|is_on| is_on.starts_with('1')).map(|_| "require".into());
        let mode = variable("PGSSLMODE").or(required).filter(|_| !self.tls.is_chosen());
        let authorities = variable("PGSSLROOTCERT").or_else(|| mode.as_ref().and_then(|_| usual("root.crt")));
        // As in psql, authorities alone do not make TLS a must, unless they are the system's.
        let is_preferred = authorities.as_ref().is_some_and(|file| file != "system");
        let mode = mode.or(is_preferred.then(|| "prefer".into()));
        // To psql, `require` checks only against authorities that were named.
        let mode = mode.map(|mode| if mode == "require" { "no-verify".into() } else { mode });
        add(self.tls.is_chosen(), "sslmode", mode);
        add(self.tls.names_authorities(), "sslrootcert", authorities);
        add(
            self.tls.certificate.is_some(),
            "sslcert",
            variable("PGSSLCERT").or_else(|| usual("postgresql.crt")),
        );
        add(
            self.tls.certificate.is_some(),
            "sslkey",
            variable("PGSSLKEY").or_else(|| usual("postgresql.key")),
        );
        Ok(added)
    }

    pub(super) fn fill_from(&mut self, variable: Variables) -> Result<()> {
        for (option, value) in self.ambient_options(variable)? {
            self.set(option.into(), value)?;
        }
        self.check_ports()?;
        let fill = |part: &mut String, found: &dyn Fn() -> Option<String>| {
            if part.is_empty() {
                *part = found().unwrap_or_default();
            }
        };
        if self.is_postgres {
            fill(&mut self.user, &|| variable("PGUSER").or_else(|| whoami::username().ok()));
            fill(&mut self.database, &|| variable("PGDATABASE").or_else(|| Some(self.user.clone())));
        }
        if self.gives_password {
            return Ok(());
        }
        fill(&mut self.password, &|| variable(if self.is_postgres { "PGPASSWORD" } else { "MYSQL_PWD" }));
        let named =
            self.option("passfile").map(Into::into).or_else(|| variable("PGPASSFILE")).map(PathBuf::from);
        let file = named.or_else(|| Some(std::env::home_dir()?.join(".pgpass")));
        if self.is_postgres && self.password.is_empty() {
            self.password = file.and_then(|file| self.password_in(&file)).unwrap_or_default();
        }
        Ok(())
    }

    /// Its hosts, with PostgreSQL's socket in the place of one that is not given.
    pub(super) fn hosts_or_socket(&self) -> Vec<&str> {
        let socket = if Path::new(PACKAGED_SOCKETS).is_dir() { PACKAGED_SOCKETS } else { "/tmp" };
        let own = if cfg!(unix) { socket } else { "localhost" };
        let named = self.hosts.iter().map(|host| if host.is_empty() { own } else { host });
        named.chain((self.hosts.is_empty() && self.option("hostaddr").is_none()).then_some(own)).collect()
    }

    /// Looks in a file of `HOST:PORT:DATABASE:USER:PASSWORD` lines, for the first host that it has.
    fn password_in(&self, file: &Path) -> Option<String> {
        let text = std::fs::read_to_string(file).ok()?;
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).map(fields).collect();
        self.hosts_or_socket().into_iter().enumerate().find_map(|(place, host)| {
            let port = self.port(place).unwrap_or(5432).to_string();
            let is_meant = |line: &&Vec<String>| {
                let is_host = |field: &str| field == host || (field == "localhost" && host.starts_with('/'));
                let rest = [&port, &self.database, &self.user].into_iter().zip(&line[1..]);
                line.len() > 4
                    && (line[0] == "*" || is_host(&line[0]))
                    && rest.into_iter().all(|(wanted, field)| field == "*" || field == wanted)
            };
            lines.iter().find(is_meant).map(|line| line[4].clone())
        })
    }
}

/// A line's fields. A backslash keeps the colon or backslash after it.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut rest) = (Vec::new(), String::new(), line.chars());
    while let Some(next) = rest.next() {
        match next {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(rest.next().unwrap_or(next)),
            _ => field.push(next),
        }
    }
    fields.push(field);
    fields
}
