//! The host's one holder, shared by its threads and plugins.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::sync::Arc;

use parking_lot::Mutex;
use seqmark_core::{
    Admin, Block, Change, Code, Extended, LedgerLine, LedgerPage, LedgerQuery, Name, Options, Outcome,
    Result, Sequence,
};
use seqmark_machine::Life;

use crate::fork::Process;
use crate::instance::{Draw, Drawn, Ids, Instance, OneNumber};
use crate::refill::{Refill, SharedStore};
use crate::{Builder, Handle};

pub(crate) type SharedAdmin = Arc<dyn Admin + Send + Sync>;

/// The allocator component, running over a store. Clones share its blocks.
#[derive(Clone)]
pub struct Seqmark {
    /// Reached only through [`Seqmark::shared`].
    shared: Arc<Shared>,
    process: Process,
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
    /// Opens the store in a file or at a URL. It is an error if there is none.
    pub fn open(store: impl AsRef<OsStr>) -> Result<Seqmark> {
        Seqmark::builder().open(store)
    }

    /// Opens the store that the `seqmark` command would. That is `SEQMARK_STORE`, which must exist, or else
    /// the one in this account's data folder, which is made if need be.
    pub fn open_default() -> Result<Seqmark> {
        match std::env::var_os("SEQMARK_STORE") {
            Some(store) => Seqmark::open(store),
            None => Seqmark::open_or_create(seqmark_machine::default_store()?),
        }
    }

    /// Opens a store, making it if there is none. A path that is wrong then starts every sequence
    /// again, so prefer [`open`](Self::open) once the store exists.
    pub fn open_or_create(store: impl AsRef<OsStr>) -> Result<Seqmark> {
        Seqmark::builder().create_store(true).open(store)
    }

    /// For another component, a store of your own, or a token.
    pub fn builder() -> Builder {
        Builder::default()
    }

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
        self.process.check().map(|()| &*self.shared)
    }

    pub(crate) fn process(&self) -> Process {
        self.process
    }

    /// The next ID. It costs a lock and a call into the component; a [`Handle`] costs neither.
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
        Ok(self.shared()?.store.keyed_number(&Name::parse(name)?, key)?.text)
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

    /// A source of one sequence's IDs for one thread. It draws nothing until it is used.
    pub fn handle(&self, name: &str) -> Result<Handle> {
        self.process.check()?;
        Ok(Handle::new(self.clone(), Name::parse(name)?))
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
    pub fn create_if_missing_with(
        &self,
        name: &str,
        settings: &[(&str, &str)],
    ) -> Result<Extended<Sequence>> {
        let (parsed, change) = (Name::parse(name)?, Extended::<Options>::read(settings)?.map(Change::Create));
        seqmark_core::creating_if_missing(
            || self.admin()?.describe_extended(&parsed),
            || self.change_extended(name, &change).map(drop),
        )
    }

    /// A sequence's definition and tidemark.
    pub fn describe(&self, name: &str) -> Result<Sequence> {
        self.admin()?.describe(&Name::parse(name)?)
    }

    /// Creates, alters, advances, restarts or deletes a sequence, and drops its block.
    pub fn change(&self, name: &str, change: &Change) -> Result<Outcome> {
        Ok(self.change_extended(name, &change.clone().into())?.base)
    }

    /// Like [`change`](Self::change), with any setting.
    pub fn change_extended(&self, name: &str, change: &Extended<Change>) -> Result<Extended<Outcome>> {
        let result = self.admin()?.change_extended(&Name::parse(name)?, change);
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
        match self.shared()?.instance.lock().draw(name, draw, None, Life::now())? {
            Drawn::Issued(block) => Ok(Some(block)),
            Drawn::Needs(_) => Ok(None),
        }
    }

    pub(crate) fn draw<D: Draw>(&self, name: &str, draw: D) -> Result<D::Issued> {
        if let Some(block) = self.try_draw(name, draw)? {
            return Ok(block);
        }
        let shared = self.shared()?;
        shared.with_refill(&Name::parse(name)?, |refill| {
            loop {
                // Whoever had the lock before may have brought enough.
                let life = Life::now();
                let request = match shared.instance.lock().draw(name, draw, None, life)? {
                    Drawn::Issued(block) => return Ok(block),
                    Drawn::Needs(request) => request,
                };
                let purpose = shared.instance.lock().knows_shapes().then(|| draw.purpose());
                let reserved = refill.reserve(&shared.store, request, purpose, shared.fetch_ahead)?;
                let mut instance = shared.instance.lock();
                if life != Life::now() {
                    continue;
                }
                return match instance.draw(name, draw, Some(reserved), life)? {
                    Drawn::Issued(block) => Ok(block),
                    Drawn::Needs(_) => {
                        Err(Code::Other.error("the component asked for two blocks in one call"))
                    }
                };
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
