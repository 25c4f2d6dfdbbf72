//! Signs of where a store is, which a copy of it does not share.
//!
//! The head records them, and each backend reads those that it can with every read and commit. A sign that the head
//! lacks is adopted, and one that cannot be read tells nothing. The *lineage* is the part of them that release 1.1.0
//! compares, and so it keeps that release's spelling. A reboot, a rename within a file system, a container's restart, a
//! minor upgrade of the database and `VACUUM FULL` change none.
//!
//! If a sign differs, or the store is behind the witness, the head is marked as gone back until it is recovered. If a job
//! was staging, that commit also marks the job as decided, since its real decision may have been lost. A recovery fails
//! if the store goes back again before it ends.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One thing that a backend can tell about the place of its store. Its spelling is its key in a store's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub enum Sign {
    /// PostgreSQL's system identifier.
    Cluster,
    /// The database's OID, which `CREATE DATABASE ... TEMPLATE` changes.
    Database,
    /// The OID of the records' table.
    Table,
    /// The transaction that wrote a row which is never written again. `VACUUM FULL` keeps it.
    Rows,
    /// The branch of a database that has branches, as on Neon.
    Branch,
    /// A file's inode. Its device's number is of no use, since a reboot can change that.
    Inode,
    /// When a file was made. A new file often gets the inode of one that has just been removed.
    Born,
    /// PostgreSQL's timeline.
    Timeline,
    /// When a database was started that does not tell its timeline.
    Started,
    /// When a database was started that loses commits in a crash. For any other it is [`DURABLE`].
    Fragile,
    /// When the records' table was made, where nothing better tells of a dump that was loaded.
    TableMade,
    /// The machine and port of a MariaDB server. A container that restarts can change it.
    Machine,
    /// When a MariaDB table's files were made, in digits of one length. `OPTIMIZE TABLE` changes it.
    /// So only this and [`Sign::Machine`] together tell of a copy.
    FilesMade,
    /// A file's name, with the inode of its folder. A rename changes it, which is no harm.
    Name,
    /// The path that a file had when it got that name. Other programs may reach it by other paths.
    Path,
}

/// The value of [`Sign::Fragile`] for a database that keeps its commits in a crash.
pub const DURABLE: &str = "durable";

/// A failover keeps these. With each is what it means if it has changed.
const OF_THE_DATA: [(Sign, &str); 7] = [
    (Sign::Cluster, "it is a copy in another cluster"),
    (Sign::Database, "it is a copy in another database"),
    (Sign::Table, "its tables were loaded from a dump"),
    (Sign::Rows, "its rows were loaded from a dump"),
    (Sign::Branch, "it is a copy on another branch"),
    (Sign::Inode, "its file is a copy"),
    (Sign::Born, "its file is a copy"),
];

/// A failover changes these too.
const OF_THE_SERVER: [(Sign, &str); 4] = [
    (Sign::Timeline, "its database has failed over"),
    (Sign::Started, "its database, which withholds its timeline, has restarted or failed over"),
    (Sign::Fragile, "its database has run with fsync or full_page_writes off, and may have crashed"),
    (Sign::TableMade, "its tables were made again, as by loading a dump"),
];

/// The values of some signs. One that is absent could not be read, and tells nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Signs(BTreeMap<String, String>);

impl Signs {
    /// A sign's value.
    pub fn get(&self, sign: Sign) -> Option<&str> {
        self.0.get::<str>(sign.as_ref()).map(String::as_str)
    }

    /// Sets the sign with a key, unless the value is empty.
    pub fn set(&mut self, key: &str, value: &str) {
        if !value.is_empty() {
            self.0.insert(key.into(), value.into());
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn differs(&self, found: &Signs, sign: Sign) -> bool {
        self.get(sign).zip(found.get(sign)).is_some_and(|(known, found)| known != found)
    }

    fn first_change(&self, found: &Signs, signs: &[(Sign, &'static str)]) -> Option<&'static str> {
        signs.iter().find(|(sign, _)| self.differs(found, *sign)).map(|(_, meaning)| *meaning)
    }

    /// Why the signs that are `found` now are not those of the same data, if they are not.
    pub(crate) fn of_a_copy(&self, found: &Signs) -> Option<&'static str> {
        self.first_change(found, &OF_THE_DATA)
    }

    /// Why they are not those of the same server with all its commits, if they are not.
    pub(crate) fn of_another_server(&self, found: &Signs) -> Option<&'static str> {
        let has_moved = self.differs(found, Sign::Machine) && self.differs(found, Sign::FilesMade);
        let moved = has_moved.then_some("its database's files were copied to another machine");
        self.first_change(found, &OF_THE_SERVER).or(moved)
    }

    /// Those of the signs that are `found` which these should take in.
    pub(crate) fn news<'a>(&'a self, found: &'a Signs) -> impl Iterator<Item = (&'a String, &'a String)> {
        found.0.iter().filter(move |(key, value)| match self.0.get(*key) {
            None => true,
            // Each connection reads it once, so an older one may be behind.
            Some(known) if *key == Sign::FilesMade.as_ref() => known < *value,
            Some(_) if *key == Sign::Path.as_ref() => self.differs(found, Sign::Name),
            Some(known) => known != *value,
        })
    }

    pub(crate) fn learn(&mut self, found: &Signs) {
        let news: Vec<_> = self.news(found).map(|(key, value)| (key.clone(), value.clone())).collect();
        self.0.extend(news);
    }
}
