//! What a URL leaves out, from where psql and mysql would take it.

use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use seqmark_core::Counter;

use super::Address;

/// Where packages put PostgreSQL's socket. Its own default is `/tmp`.
const PACKAGED_SOCKETS: &str = "/var/run/postgresql";

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A counter with the password that psql or mysql would use for its URL here, unless it has one. The
/// store then keeps that for every server.
pub fn with_ambient_password(counter: Counter) -> Counter {
    let password = ambient_password(counter.url());
    counter.or_password(password)
}

/// Like [`with_ambient_password`], for the URL of a column that a sequence feeds.
pub fn url_with_ambient_password(url: &str) -> String {
    let lacks_one = |login: &str| login.split_once("://").is_some_and(|(_, user)| !user.contains(':'));
    match (url.rsplit_once('@').filter(|(login, _)| lacks_one(login)), ambient_password(url)) {
        (Some((login, place)), Some(password)) => format!("{login}:{password}@{place}"),
        _ => url.into(),
    }
}

fn ambient_password(url: &str) -> Option<String> {
    let password = Address::read(url, true).ok()?.password;
    // It is kept for the place before the URL's last `@`, which must be the user's.
    let has_user = url.rsplit_once('@').is_some_and(|(login, _)| !login.contains('?'));
    (has_user && !password.is_empty()).then(|| utf8_percent_encode(&password, NON_ALPHANUMERIC).to_string())
}

impl Address {
    pub(super) fn fill_from(&mut self, variable: Variables) {
        let fill = |part: &mut String, found: &dyn Fn() -> Option<String>| {
            if part.is_empty() {
                *part = found().unwrap_or_default();
            }
        };
        let wants_password = !self.gives_password;
        if !self.is_postgres {
            return fill(&mut self.password, &|| variable("MYSQL_PWD").filter(|_| wants_password));
        }
        // A URL that names its host keeps its port too. PGPORT could lead it to another store.
        if self.hosts.iter().all(String::is_empty) {
            self.hosts = variable("PGHOST").iter().flat_map(|list| list.split(',')).map(Into::into).collect();
            if self.port(0).is_none() {
                self.ports =
                    variable("PGPORT").iter().flat_map(|list| list.split(',')).map(Into::into).collect();
            }
        }
        fill(&mut self.user, &|| variable("PGUSER").or_else(|| whoami::username().ok()));
        fill(&mut self.database, &|| variable("PGDATABASE").or_else(|| Some(self.user.clone())));
        if !wants_password {
            return;
        }
        fill(&mut self.password, &|| variable("PGPASSWORD"));
        let named =
            self.option("passfile").map(Into::into).or_else(|| variable("PGPASSFILE")).map(PathBuf::from);
        let file = named.or_else(|| Some(std::env::home_dir()?.join(".pgpass")));
        if self.password.is_empty() {
            self.password = file.and_then(|file| self.password_in(&file)).unwrap_or_default();
        }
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
