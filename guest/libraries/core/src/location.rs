//! Telling a file's path from a URL, and from what was meant to be one.
//!
//! No message repeats the text, which may have a password in it.

use crate::{Result, refuse};

const DATABASE_SCHEMES: [&str; 4] = ["postgres", "postgresql", "mysql", "mariadb"];
const URL_FORM: &str = "write postgres://USER:PASSWORD@HOST/DATABASE, or the same with mysql://";

/// Text that begins so is a path, whatever follows.
fn is_marked_as_path(text: &str) -> bool {
    ["./", "../", "/./", ".\\", "..\\"].iter().any(|start| text.starts_with(start))
}

fn is_absolute(text: &str) -> bool {
    matches!(text.as_bytes(), [b'/' | b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}

/// The scheme of a URL, in lower case. A path has none.
pub fn scheme(location: &str) -> Option<String> {
    let (scheme, _) = location.trim_start().split_once("://")?;
    let is_word = scheme.chars().all(|c| c.is_ascii_alphanumeric() || ['+', '-', '.'].contains(&c));
    is_word.then(|| scheme.to_ascii_lowercase())
}

/// Whether a store's location is a Seqmark server, rather than a file or a database.
pub fn is_server_url(location: &str) -> bool {
    matches!(scheme(location).as_deref(), Some("http" | "https"))
}

fn has_variable(text: &str) -> bool {
    let starts_name = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_{(".contains(c));
    let is_name =
        |part: &str| starts_name(part) && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let between_percents =
        text.rsplit_once('%').is_some_and(|(before, _)| before.split('%').skip(1).any(is_name));
    text.split('$').skip(1).any(starts_name) || between_percents || text.contains("{{")
}

/// What some text probably was, if not a file's path, and what to do about it.
fn mistake(text: &str) -> Option<(&'static str, &'static str)> {
    let lower = text.to_ascii_lowercase();
    let first = lower.split(['/', '\\']).next().unwrap_or_default();
    let word = lower.split([':', ';', '/']).next().unwrap_or_default();
    let is_followed = |by: &str| lower[word.len()..].starts_with(by);
    let is_scheme = is_followed(":") || is_followed("//") || is_followed(";");
    Some(match () {
        () if text.trim().is_empty() => ("empty", "see that its variable is set"),
        () if text.trim() != text || text.contains(char::is_control) => {
            ("a path with a space or a line break at its end or start", "take that off")
        }
        () if has_variable(text) => ("a variable that was not expanded", "give its value"),
        () if is_absolute(text) => return None,
        () if text == "-" => ("standard input or output", "give a file's path"),
        () if text.starts_with('~') => ("a ~ that was not expanded", "write the home folder out"),
        () if text.starts_with(['"', '\'']) => ("text in quotes", "take the quotes off"),
        () if text.starts_with(":memory:") => {
            ("a database in memory, which would forget its IDs", "give a file's path")
        }
        () if is_scheme && ["file", "sqlite", "sqlite3"].contains(&word) => {
            ("a URL for a SQLite file", "give its path alone")
        }
        () if is_scheme && ["http", "https"].contains(&word) => ("a server's URL", "write http://HOST:PORT"),
        () if is_scheme && (DATABASE_SCHEMES.contains(&word) || word == "jdbc") => {
            ("a database's URL", URL_FORM)
        }
        () if first.contains('=') || text.contains("://") || (text.contains('@') && text.contains(':')) => {
            ("a connection string", URL_FORM)
        }
        () if first.contains(':') || text == "localhost" || text.parse::<std::net::Ipv4Addr>().is_ok() => (
            "a host's address",
            "write http:// before a Seqmark server's, and postgres:// or mysql:// before a database's",
        ),
        () => return None,
    })
}

/// Refuses text that was probably not meant as a file's path. `./` makes any name a path.
pub fn check_path(text: &str) -> Result<()> {
    let Some((what, way_out)) = mistake(text).filter(|_| !is_marked_as_path(text)) else { return Ok(()) };
    let mark = if text.starts_with('/') { "/." } else { "./" };
    refuse!(
        Invalid,
        "the place that was given seems to be {what}; {way_out}. If it is a file's name, put {mark} before it"
    )
}

/// Refuses the place of a user's database, from which its password has been taken, if that is not where a
/// database could be, or may still have a secret in it. Everyone who can see a sequence is shown it.
pub(crate) fn check_database(url: &str) -> Result<()> {
    let Some(scheme) = scheme(url) else {
        if is_absolute(url) {
            return Ok(());
        }
        check_path(url)?;
        refuse!(
            Invalid,
            "a database is a postgres:// or mysql:// URL, or the absolute path of a SQLite file"
        );
    };
    if !DATABASE_SCHEMES.contains(&&*scheme) {
        refuse!(Invalid, "there is no driver for {scheme:?} URLs; {URL_FORM}");
    }
    let rest = url.split_once("://").map_or("", |(_, rest)| rest);
    let is_secret = |option: &str| {
        let name = option.split_once('=').map_or("", |(name, _)| name).to_ascii_lowercase();
        name != "passfile" && ["pass", "pwd", "%"].iter().any(|sign| name.contains(sign))
    };
    if rest.split(['?', '&', ';', ' ']).skip(1).any(is_secret) {
        refuse!(Invalid, "a database's URL takes its password before the @; {URL_FORM}");
    }
    let authority = rest.split(['/', '?']).next().unwrap_or_default();
    let hosts = authority.rsplit_once('@').map_or(authority, |(_, hosts)| hosts);
    let is_port = |host: &str| {
        let port = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or("", |(_, port)| port);
        port.is_empty() || port.parse::<u16>().is_ok()
    };
    if !hosts.split(',').all(is_port) {
        refuse!(Invalid, "the database's URL has a port that is not a number up to 65535; {URL_FORM}");
    }
    Ok(())
}
