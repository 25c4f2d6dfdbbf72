//! The host's one holder, shared by its threads and plugins.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use seqmark_core::{
    Admin, Block, Change, Code, Date, Entry, LedgerLine, LedgerPage, LedgerQuery, Name, Options, Outcome,
    Result, Sequence,
};
use seqmark_machine::Life;

use crate::fork::Process;
use crate::instance::{Draw, Ids, Instance, OneNumber, now_ms};
use crate::refill::{Refill, SharedStore};

pub(crate) type SharedAdmin = Arc<dyn Admin + Send + Sync>;

/// The allocator component, running over a store. Clones share its blocks.
#[derive(Clone)]
pub struct Seqmark {
    /// Reached only through [`Seqmark::shared`].
    shared: Arc<Shared>,
    pub(crate) process: Process,
}

impl Drop for Seqmark {
    fn drop(&mut self) {
        // Closing the store's connections in a child would end them for the parent too.
        if !self.process.is_current() {
            std::mem::forget(self.shared.clone());
        }
    }
}

struct Shared {
    instance: Mutex<Instance>,
    /// By key. Whoever holds a sequence's lock is the only one bringing it a block.
    refills: Mutex<HashMap<String, Arc<Mutex<Refill>>>>,
    store: SharedStore,
    admin: Option<SharedAdmin>,
    fetch_ahead: bool,
}

impl Seqmark {
    pub(crate) fn new(
        instance: Instance,
        store: SharedStore,
        admin: Option<SharedAdmin>,
        fetch_ahead: bool,
    ) -> Result<Seqmark> {
        let shared =
            Shared { instance: Mutex::new(instance), refills: Mutex::default(), store, admin, fetch_ahead };
        Ok(Seqmark { shared: Arc::new(shared), process: Process::current()? })
    }

    /// In a child, even its locks may be held by threads that are not there.
    fn shared(&self) -> Result<&Shared> {
        self.process.check()?;
        seqmark_core::check_not_halted()?;
        Ok(&self.shared)
    }

    /// The next ID. It costs a lock and a call into the component; a [`Handle`](crate::Handle) costs neither.
    pub fn next_value(&self, name: &str) -> Result<i64> {
        Ok(self.draw(name, Ids::Value)?.block.first())
    }

    /// Exactly `count` evenly spaced IDs: 4,096 at most, if they are time-ordered.
    pub fn next_block(&self, name: &str, count: u64) -> Result<Block> {
        Ok(self.draw(name, Ids::Block(count))?.block)
    }

    /// The next number: an ID in its sequence's format, such as `INV-2031-000001`.
    pub fn next_number(&self, name: &str) -> Result<String> {
        self.draw(name, OneNumber)
    }

    /// The number that a ledger has for a key. It is issued and recorded if the key is new, so it is safe
    /// to call again after any error. Each call goes to the store.
    pub fn keyed_number(&self, name: &str, key: &str) -> Result<String> {
        Ok(self.admin()?.keyed_number(&Name::parse(name)?, key)?.text)
    }

    /// The same for a document with a date of its own, whose period gives the number. If the key has been given with
    /// another date before, the entry has that one, and a note.
    pub fn issue(&self, name: &str, key: &str, date: Option<Date>) -> Result<Entry> {
        self.admin()?.issue(&Name::parse(name)?, key, date)
    }

    /// Voids a number of a ledger, and gives its line.
    pub fn void(&self, name: &str, number: &str, reason: &str) -> Result<LedgerLine> {
        self.admin()?.void(&Name::parse(name)?, number, reason)
    }

    /// One page of a ledger.
    pub fn ledger(&self, name: &str, query: &LedgerQuery) -> Result<LedgerPage> {
        self.admin()?.ledger(&Name::parse(name)?, query)
    }

    /// The last ID that the component issued, to anyone: a handle's whole block counts.
    pub fn current_value(&self, name: &str) -> Option<i64> {
        self.shared().ok()?.instance.lock().current_value(name)
    }

    /// Gives up the IDs held for a sequence, so that the next draw goes to the store. Handles
    /// finish the blocks that they have.
    pub fn drop_block(&self, name: &str) {
        let (Ok(name), Ok(shared)) = (Name::parse(name), self.shared()) else { return };
        shared.with_refill(&name, |refill| {
            refill.take_ahead();
            shared.instance.lock().drop_block(name.as_str());
        });
    }

    /// Creates a sequence, unless one has this name: then its definition stays as it is.
    pub fn create_if_missing(&self, name: &str, options: Options) -> Result<Sequence> {
        // Looking first lets a token that can only issue get through.
        seqmark_core::creating_if_missing(
            || self.describe(name),
            || self.change(name, &Change::Create(options)).map(drop),
        )
    }

    /// Like [`create_if_missing`](Self::create_if_missing), with any settings as text, such as `[("format", "INV-{year}-{n:6}"), ("reset", "yearly")]`.
    pub fn create_if_missing_with(&self, name: &str, settings: &[(&str, &str)]) -> Result<Sequence> {
        self.create_if_missing(name, Options::read(settings)?)
    }

    /// A sequence's definition and tidemark.
    pub fn describe(&self, name: &str) -> Result<Sequence> {
        self.admin()?.describe(&Name::parse(name)?)
    }

    /// Creates, alters, advances, restarts, deletes or undeletes a sequence, and drops its block.
    pub fn change(&self, name: &str, change: &Change) -> Result<Outcome> {
        let result = self.admin()?.change(&Name::parse(name)?, change);
        if result.as_ref().err().is_none_or(|error| error.code == Code::Unavailable) {
            self.drop_block(name);
        }
        result
    }

    fn admin(&self) -> Result<&SharedAdmin> {
        self.shared()?
            .admin
            .as_ref()
            .ok_or_else(|| Code::Invalid.error("this store only reserves blocks; manage its sequences there"))
    }

    /// Draws from memory. `None` means that the store is needed.
    pub(crate) fn try_draw<D: Draw>(&self, name: &str, draw: D) -> Result<Option<D::Issued>> {
        self.shared()?.instance.lock().take(name, draw, Life::now(), now_ms())
    }

    pub(crate) fn draw<D: Draw>(&self, name: &str, draw: D) -> Result<D::Issued> {
        if let Some(block) = self.try_draw(name, draw)? {
            return Ok(block);
        }
        let (shared, name) = (self.shared()?, Name::parse(name)?);
        shared.with_refill(&name, |refill| {
            loop {
                let (life, mut instance) = (Life::now(), shared.instance.lock());
                // Whoever had the sequence's lock before may have brought enough.
                if let Some(issued) = instance.take(name.as_str(), draw, life, now_ms())? {
                    return Ok(issued);
                }
                let (request, wanted) = instance.ask(&name, draw)?;
                drop(instance);
                let purpose = request.purpose;
                let reservation = refill.reserve(&shared.store, request, shared.fetch_ahead)?;
                let (mut instance, now_ms) = (shared.instance.lock(), now_ms());
                if life == Life::now() && instance.supply(&wanted, &reservation, now_ms)? {
                    reservation.shape.check(&name, purpose)?;
                    let issued = instance.take(name.as_str(), draw, life, now_ms)?;
                    return issued.ok_or_else(|| {
                        Code::Other.error(format!("the store's block for {name} was too short"))
                    });
                }
            }
        })
    }
}

impl Shared {
    fn with_refill<T>(&self, name: &Name, work: impl FnOnce(&mut Refill) -> T) -> T {
        let refill = self.refills.lock().entry(name.key().into()).or_default().clone();
        let result = work(&mut refill.lock());
        // Names that give no IDs must not pile up. The count is ours and the map's if no one waits.
        let mut refills = self.refills.lock();
        if Arc::strong_count(&refill) == 2 && refill.lock().is_unused() {
            refills.remove(name.key());
        }
        result
    }
}
