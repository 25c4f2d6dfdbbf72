//! SQL as text, to any kind of database: the store's own, or the user's.

#[cfg(feature = "network")]
mod address;
#[cfg(feature = "certificates")]
mod certificates;
#[cfg(feature = "mysql-endpoint")]
mod endpoint;
#[cfg(feature = "network")]
mod environment;
#[cfg(feature = "mysql")]
pub(crate) mod mysql;
pub(crate) mod mysql_flush;
#[cfg_attr(not(feature = "mysql"), expect(dead_code))]
mod mysql_signs;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
#[cfg(feature = "postgres")]
mod postgres_signs;
mod risks;
#[cfg(feature = "network")]
mod script;
#[cfg(feature = "network")]
pub(crate) mod server;
pub(crate) mod sqlite;
#[cfg(feature = "network")]
mod tls;

use seqmark_core::{Code, Result, scheme};

#[cfg(feature = "network")]
pub(crate) use self::address::Address;
#[cfg(feature = "mysql-endpoint")]
pub use self::endpoint::MysqlEndpoint;
#[cfg(feature = "network")]
pub use self::environment::{url_with_ambient_options, url_with_ambient_password};
pub(crate) use self::risks::risks;

#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "each is behind a feature")]
pub(crate) enum Dialect {
    Postgres,
    Mysql,
    Sqlite,
}

/// What each PostgreSQL transaction sets for itself. A pooler gives each to any session, so a setting
/// of the session would miss ours and stay for other people's.
///
/// A transaction that has gone quiet is ended, since it holds everyone's lock. A commit waits for the
/// disk and for any synchronous standby, and a warning that it gave up on that must reach us.
macro_rules! postgres_settings {
    () => {
        "SET LOCAL lock_timeout = '4s'; SET LOCAL idle_in_transaction_session_timeout = '10s'; \
         SET LOCAL synchronous_commit = on; SET LOCAL client_min_messages = warning"
    };
}

impl Dialect {
    pub fn identifier(self, name: &str) -> String {
        // SQLite would take an unknown name in double quotes for a string.
        let quote = if self == Dialect::Postgres { "\"" } else { "`" };
        format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2)))
    }

    pub fn qualified(self, schema: Option<&str>, name: &str) -> String {
        schema.into_iter().chain([name]).map(|part| self.identifier(part)).collect::<Vec<_>>().join(".")
    }

    pub fn begin_write(self) -> &'static str {
        match self {
            Dialect::Postgres => concat!("BEGIN ISOLATION LEVEL READ COMMITTED; ", postgres_settings!()),
            Dialect::Mysql => "BEGIN",
            Dialect::Sqlite => "BEGIN IMMEDIATE",
        }
    }

    pub fn begin_read(self) -> &'static str {
        match self {
            Dialect::Postgres => {
                concat!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ", postgres_settings!())
            }
            Dialect::Mysql => "START TRANSACTION READ ONLY",
            Dialect::Sqlite => "BEGIN",
        }
    }
}

pub(crate) type EachRow<'a> = &'a mut dyn FnMut(&[Option<&str>]) -> Result<()>;

/// A connection.
pub(crate) trait Driver: Send {
    fn dialect(&self) -> Dialect;

    fn is_galera(&self) -> bool {
        false
    }

    /// Runs statements, in one round trip but on Galera, stopping at the first that fails.
    fn send(&mut self, script: &str, each: EachRow) -> Result<()>;

    /// Runs statements that each end with a semicolon, commits, and returns once that is on disk.
    fn commit(&mut self, script: &str, each: EachRow) -> Result<()> {
        self.send(&format!("{script}COMMIT"), each)
    }

    /// Text as a literal that means the same under any of the database's settings.
    fn literal(&self, text: &str) -> String;
}

impl dyn Driver {
    pub fn execute(&mut self, script: &str) -> Result<()> {
        self.send(script, &mut |_| Ok(()))
    }

    pub fn rows(&mut self, script: &str) -> Result<Vec<Vec<Option<String>>>> {
        let mut rows = Vec::new();
        self.send(script, &mut |row| {
            rows.push(row.iter().map(|cell| cell.map(Into::into)).collect());
            Ok(())
        })?;
        Ok(rows)
    }

    /// The rows, or `None` if the database refuses the statement for good.
    #[cfg_attr(not(feature = "network"), allow(dead_code))]
    pub fn try_rows(&mut self, script: &str) -> Result<Option<Vec<Vec<Option<String>>>>> {
        match self.rows(script) {
            Err(error) if error.code == Code::Other => Ok(None),
            rows => rows.map(Some),
        }
    }

    /// The first cell of each row, with NULL as empty.
    pub fn column(&mut self, script: &str) -> Result<Vec<String>> {
        Ok(self
            .rows(script)?
            .into_iter()
            .map(|row| row.into_iter().next().flatten().unwrap_or_default())
            .collect())
    }

    /// The name of a schema, or else of the connection's own, as a value in MySQL's or SQLite's catalog.
    pub fn schema_name(&self, schema: Option<&str>) -> String {
        let own = if self.dialect() == Dialect::Sqlite { "'main'" } else { "DATABASE()" };
        schema.map_or(own.into(), |schema| self.literal(schema))
    }

    /// The condition for a table's rows in MySQL's `information_schema`.
    pub fn is_table(&self, schema: Option<&str>, table: &str) -> String {
        format!("table_schema = {} AND table_name = {}", self.schema_name(schema), self.literal(table))
    }

    pub fn identifier(&self, name: &str) -> String {
        self.dialect().identifier(name)
    }

    pub fn qualified(&self, schema: Option<&str>, name: &str) -> String {
        self.dialect().qualified(schema, name)
    }
}

pub(crate) fn unsupported(scheme: &str) -> seqmark_core::Error {
    Code::Invalid.error(format!("this build has no driver for {scheme:?} URLs"))
}

/// Connects to the database at a URL, or in a SQLite file that exists. The environment fills in what a
/// URL leaves out.
pub(crate) fn connect(location: &str) -> Result<Box<dyn Driver>> {
    connect_with(location, true)
}

/// The same for a counter, whose URL must mean one thing on every machine. Nor may it be sent a
/// password that the environment has for another database.
pub(crate) fn connect_to_counter(location: &str) -> Result<Box<dyn Driver>> {
    connect_with(location, false)
}

#[cfg_attr(not(feature = "network"), expect(unused_variables))]
fn connect_with(location: &str, uses_environment: bool) -> Result<Box<dyn Driver>> {
    match scheme(location).as_deref() {
        #[cfg(feature = "postgres")]
        Some("postgres" | "postgresql") => postgres::connect(&Address::read(location, uses_environment)?),
        #[cfg(feature = "mysql")]
        Some("mysql" | "mariadb") => mysql::connect(&Address::read(location, uses_environment)?),
        None => sqlite::connect(location),
        Some(other) => Err(unsupported(other)),
    }
}

/// How the connection to a URL could be read or faked, if it could.
pub(crate) fn exposure(location: &str) -> Option<String> {
    cfg_select! {
        feature = "network" => Address::read(location, false).ok()?.exposure(),
        _ => scheme(location).and(None),
    }
}

/// A whole number from a cell, which may be of a decimal type.
pub(crate) fn whole(cell: &str) -> Result<i64> {
    let digits = cell
        .split_once('.')
        .filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'))
        .map_or(cell, |(digits, _)| digits);
    digits.trim().parse().map_err(|_| {
        Code::Other.error(format!("the database has {cell:?} where a 64-bit whole number should be"))
    })
}
