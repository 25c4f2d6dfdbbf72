//! A store in an SQL database.

use std::sync::Arc;

use seqmark_core::{
    Admin, Change, Date, Each, Entry, LedgerLine, LedgerPage, LedgerQuery, Name, Outcome, Recovered,
    Recovery, Request, Reservation, Reserve, Result, Rules, Sequence,
};
use seqmark_records::KeyedCall;
use seqmark_tables::{Opened, Tables};

use crate::pool::Pool;
use crate::{Pooled, System};

/// One caller's use of a [`Database`].
pub type Store = seqmark_records::Store<Tables<Pooled>, System>;

/// A write in progress. Nothing that it returns may be shown to anyone until it has committed.
pub type Transaction<'a> = seqmark_records::Transaction<'a, Tables<Pooled>, System>;

/// A store in an SQL database, safe to share between threads, processes and machines.
///
/// Clones share their connections.
#[derive(Clone)]
pub struct Database {
    pub(crate) pool: Arc<Pool>,
    pub(crate) opened: Arc<Opened>,
    pub(crate) system: System,
    pub(crate) identity: Arc<str>,
    pub(crate) actor: Arc<str>,
    pub(crate) is_new: bool,
}

impl Database {
    /// The store's random identity.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Where the store is, with no password.
    pub fn place(&self) -> String {
        self.pool.backend.place()
    }

    /// Whether it is a file, and not in a database server.
    pub fn is_file(&self) -> bool {
        seqmark_core::scheme(&self.place()).is_none()
    }

    /// Whether opening the store made it.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Ways in which the database is set up to lose commits.
    pub fn warnings(&self) -> Vec<String> {
        self.pool.backend.warnings()
    }

    /// The same store, with changes audited under another name.
    pub fn acting_as(&self, actor: impl Into<Arc<str>>) -> Database {
        Database { actor: actor.into(), ..self.clone() }
    }

    /// Closes its connections, and leaves a SQLite store whole in its one file. A later call connects again.
    pub fn close(&self) -> Result<()> {
        self.pool.close()
    }

    /// The store's logic, for one caller. It takes a connection only while it needs one.
    pub fn store(&self) -> Store {
        self.store_for(false)
    }

    pub(crate) fn store_for(&self, draws: bool) -> Store {
        let tables = Tables::new(Pooled::new(self.pool.clone(), draws), self.opened.clone());
        Store::new(tables, self.system.clone(), self.actor.clone())
    }

    /// A ledger's numbers for several callers, in one commit. Their usage is not counted.
    pub fn issue_all(&self, name: &Name, calls: &[KeyedCall]) -> Result<Vec<Result<Entry>>> {
        self.store_for(true).issue_all(name, calls)
    }
}

impl Reserve for Database {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        self.store_for(true).reserve(request)
    }
}

impl Admin for Database {
    delegate::delegate! {
        to self.store() {
            fn describe(&self, name: &Name) -> Result<Sequence>;
            fn each_sequence(&self, each: Each<Sequence>) -> Result<()>;
            fn change(&self, name: &Name, change: &Change) -> Result<Outcome>;
            fn rules(&self) -> Result<Rules>;
            fn set_rules(&self, rules: &Rules) -> Result<Rules>;
            fn void(&self, name: &Name, number: &str, reason: &str) -> Result<LedgerLine>;
            fn ledger(&self, name: &Name, query: &LedgerQuery) -> Result<LedgerPage>;
            fn upgrade(&self) -> Result<bool>;
            #[call(recover_or_rehearse)]
            fn recover(&self, recovery: &Recovery) -> Result<Recovered>;
        }
        to self.store_for(true) {
            fn issue(&self, name: &Name, key: &str, date: Option<Date>) -> Result<Entry>;
        }
    }
}
