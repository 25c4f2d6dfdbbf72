//! The columns that a sequence feeds, in the user's own databases.

use std::fmt;

use crate::{Result, password, refuse};

/// The most columns that one sequence names.
pub const SEQUENCE_FEEDS_MAX: usize = 100;
const TEXT_BYTES_MAX: usize = 1_000;

/// A column that gets a sequence's IDs. It displays as `TABLE.COLUMN in URL`, with no password.
#[derive(Clone, PartialEq, Eq)]
pub struct Feed {
    url: String,
    pub(crate) password: Option<String>,
    /// `None`: the connection's own.
    pub schema: Option<String>,
    /// The table.
    pub table: String,
    /// The column.
    pub column: String,
}

/// The names at the front of some text, with dots between them, and what follows.
fn read_path(mut text: &str) -> Option<(Vec<String>, &str)> {
    let mut names = Vec::new();
    loop {
        let mut name = String::new();
        if let Some(quote) = text.chars().next().filter(|first| ['"', '`'].contains(first)) {
            // A doubled quote ends one piece and begins the next.
            while let Some(rest) = text.strip_prefix(quote) {
                let (piece, after) = rest.split_once(quote)?;
                name.push_str(piece);
                name.extend(after.starts_with(quote).then_some(quote));
                text = after;
            }
        } else {
            let (piece, after) = text.split_at(text.find(needs_quotes).unwrap_or(text.len()));
            (name, text) = (piece.into(), after);
        }
        names.push(Some(name).filter(|name| !name.is_empty())?);
        match text.strip_prefix('.') {
            Some(rest) => text = rest,
            None => return Some((names, text)),
        }
    }
}

fn needs_quotes(c: char) -> bool {
    c.is_whitespace() || ['.', '"', '`'].contains(&c)
}

impl Feed {
    /// The column `[SCHEMA.]TABLE.COLUMN`, at a `postgres://` or `mysql://` URL or in a SQLite file. A name
    /// with a dot or a space in it goes in double quotes.
    pub fn new(url: &str, path: &str) -> Result<Feed> {
        let (url, path) = (url.trim(), path.trim());
        if [url, path].iter().any(|text| text.len() > TEXT_BYTES_MAX || text.contains(char::is_control)) {
            refuse!(
                Invalid,
                "a column and its URL have {TEXT_BYTES_MAX} bytes at most, and no control characters"
            );
        }
        let (schema, table, column) = match read_path(path).as_ref().map(|(names, rest)| (&names[..], *rest))
        {
            Some(([table, column], "")) => (None, table.clone(), column.clone()),
            Some(([schema, table, column], "")) => (Some(schema.clone()), table.clone(), column.clone()),
            _ => refuse!(
                Invalid,
                "a column is TABLE.COLUMN or SCHEMA.TABLE.COLUMN, with double quotes around a name that has a dot or a space"
            ),
        };
        let (url, password) = password::split(url);
        if url.is_empty() || url.contains("password=") {
            refuse!(Invalid, "a column needs its database's URL, with any password before the @");
        }
        Ok(Feed { url, password, schema, table, column })
    }

    /// Reads the setting: a line of `TABLE.COLUMN in URL` for each column.
    pub fn read_all(text: &str) -> Result<Vec<Feed>> {
        let read = |line: &str| {
            let Some((rest, url)) =
                read_path(line).and_then(|(_, rest)| Some((rest, rest.strip_prefix(" in ")?)))
            else {
                refuse!(Invalid, "a column that a sequence feeds is written TABLE.COLUMN in URL");
            };
            Feed::new(url, &line[..line.len() - rest.len()])
        };
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        Feed::distinct(lines.map(read).collect::<Result<Vec<_>>>()?)
    }

    /// The columns as a sequence has them: each once. It refuses too many.
    pub fn distinct(given: impl IntoIterator<Item = Feed>) -> Result<Vec<Feed>> {
        let mut feeds = Vec::new();
        for feed in given {
            feed.add_to(&mut feeds);
            if feeds.len() > SEQUENCE_FEEDS_MAX {
                refuse!(Invalid, "a sequence can name {SEQUENCE_FEEDS_MAX} columns at most");
            }
        }
        Ok(feeds)
    }

    /// Adds it to a list. If it is there already, it brings only its password.
    pub(crate) fn add_to(self, feeds: &mut Vec<Feed>) {
        match feeds.iter_mut().find(|known| (known.path(), &known.url) == (self.path(), &self.url)) {
            Some(known) => known.password = self.password.or(known.password.take()),
            None => feeds.push(self),
        }
    }

    /// Each URL has one password: the last that is given, or else the one that it had. So a file of
    /// definitions needs none.
    pub(crate) fn keeping_passwords(new: &[Feed], old: &[Feed]) -> Vec<Feed> {
        let with_password = |feed: &Feed| {
            let same_place = old.iter().chain(new).filter(|other| other.url == feed.url);
            Feed { password: same_place.rev().find_map(|other| other.password.clone()), ..feed.clone() }
        };
        new.iter().map(with_password).collect()
    }

    /// The setting's text, with the passwords that these have.
    pub fn write_all(feeds: &[Feed]) -> String {
        feeds
            .iter()
            .map(|feed| format!("{} in {}", feed.path(), feed.secret_url()))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// `[SCHEMA.]TABLE.COLUMN`.
    pub fn path(&self) -> String {
        let spell = |name: &String| match name.contains(needs_quotes) {
            true => format!("\"{}\"", name.replace('"', "\"\"")),
            false => name.clone(),
        };
        self.schema.iter().chain([&self.table, &self.column]).map(spell).collect::<Vec<_>>().join(".")
    }

    /// The database, without its password.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The same column, with no password.
    pub fn without_password(self) -> Feed {
        Feed { password: None, ..self }
    }

    /// The database, with its password if this copy has it.
    pub fn secret_url(&self) -> String {
        password::join(&self.url, self.password.as_ref())
    }
}

impl fmt::Display for Feed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} in {}", self.path(), self.url)
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
