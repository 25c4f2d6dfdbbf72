//! The store's logic, over the host's database.

use std::sync::{Arc, LazyLock};

use seqmark_core::{
    Admin, Change, Date, Each, Entry, LedgerLine, LedgerPage, LedgerQuery, Name, Outcome, Recovered,
    Recovery, Request, Reservation, Reserve, Result, Rules, Sequence,
};
use seqmark_records::{Known, Store, World, known_at};
use seqmark_tables::{Opened, Tables, schema};

use crate::bindings::seqmark::hosting::{sql, system};
use crate::host::Host;

/// For the audit trail.
const ACTOR: &str = "local";

/// One for the instance's life, so that it remembers which store it began with.
static OPENED: LazyLock<Arc<Opened>> = LazyLock::new(|| Opened::at("the database".into()));

pub struct InDatabase;

pub fn store() -> Store<Tables<Host>, Host> {
    Store::new(Tables::new(Host, OPENED.clone()), Host, ACTOR.into())
}

/// Says whether there was no store. Any one of its tables counts, since a damaged store must not be replaced.
pub fn create() -> Result<bool> {
    sql::begin(true)?;
    let make = || {
        if !sql::run("SELECT name FROM sqlite_master WHERE name LIKE 'seqmark%'", &[])?.is_empty() {
            return Ok(false);
        }
        if let Some(witness) = known_at(&Host).and(Host.witness()) {
            return Err(Known::lost(&witness.whereabouts().place));
        }
        schema("TEXT", "TEXT").iter().try_for_each(|statement| sql::run(statement, &[]).map(drop))?;
        let identity = format!("{:016x}{:016x}", system::random(), system::random());
        let mut store = Store::new(Tables::fill(Host, &identity)?, Host, ACTOR.into());
        store.initialise()?;
        sql::commit()?;
        Ok(true)
    };
    let made = make();
    sql::rollback();
    made
}

impl Reserve for InDatabase {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        store().reserve(request)
    }
}

impl Admin for InDatabase {
    delegate::delegate! {
        to store() {
            fn describe(&self, name: &Name) -> Result<Sequence>;
            fn each_sequence(&self, each: Each<Sequence>) -> Result<()>;
            fn change(&self, name: &Name, change: &Change) -> Result<Outcome>;
            fn rules(&self) -> Result<Rules>;
            fn set_rules(&self, rules: &Rules) -> Result<Rules>;
            fn issue(&self, name: &Name, key: &str, date: Option<Date>) -> Result<Entry>;
            fn void(&self, name: &Name, number: &str, reason: &str) -> Result<LedgerLine>;
            fn ledger(&self, name: &Name, query: &LedgerQuery) -> Result<LedgerPage>;
            fn upgrade(&self) -> Result<bool>;
            fn recover(&self, recovery: &Recovery) -> Result<Recovered>;
        }
    }
}
