//! The server as a holder: a lane for each sequence, and the tasks that refill them.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard, RwLock};
use seqmark_core::{Block, Code, Name, Request, Reservation, Result};
use seqmark_records::{Draw, Lane, Refill, Session, Waiter, Work};
use seqmark_store::{Database, GroupCommitter, Task, now_ms};
use tokio::sync::oneshot;

use crate::access::Caller;

/// Longer than a store waits for a lock, and shorter than a client waits for a reply.
const REFILL_TIMEOUT: Duration = Duration::from_secs(8);
/// Sequences whose usage is saved in one commit, which draws share.
const SAVE_BATCH: usize = 100;

type Reply<T> = oneshot::Sender<Result<T>>;

/// What this server has done with a sequence since it started.
#[derive(Default)]
pub(crate) struct Tally {
    pub last_issued: Option<i64>,
    /// IDs issued, and reserved for remote holders.
    pub total: u64,
}

struct Served {
    name: Name,
    state: Mutex<Counted>,
}

#[derive(Default)]
struct Counted {
    lane: Lane<Reply<Block>>,
    total: u64,
    /// Usage that the store has not been told of.
    unsaved: u64,
}

pub(crate) struct Issuer {
    committer: GroupCommitter,
    /// By key.
    served: RwLock<HashMap<Box<str>, Arc<Served>>>,
    unsaved: Mutex<Vec<Arc<Served>>>,
    /// Whether the last commit succeeded.
    is_store_writable: AtomicBool,
}

impl Issuer {
    pub fn start(database: &Database) -> Result<Issuer> {
        Ok(Issuer {
            committer: GroupCommitter::start(database.clone())?,
            served: RwLock::default(),
            unsaved: Mutex::default(),
            is_store_writable: AtomicBool::new(true),
        })
    }

    fn existing(&self, name: &Name) -> Option<Arc<Served>> {
        self.served.read().get(name.key()).cloned()
    }

    fn served(&self, name: &Name) -> Arc<Served> {
        let new = || Arc::new(Served { name: name.clone(), state: Mutex::default() });
        self.existing(name)
            .unwrap_or_else(|| self.served.write().entry(name.key().into()).or_insert_with(new).clone())
    }

    /// Issues from memory if it can, and otherwise waits for the store.
    pub async fn draw(self: &Arc<Self>, caller: &Caller, name: &Name, draw: Draw) -> Result<Block> {
        caller.may_draw(name)?;
        let reply = {
            let served = self.served(name);
            let mut state = served.state.lock();
            if let Some(block) = state.lane.take(draw, now_ms) {
                self.count(&served, &mut state, block.count());
                self.refill(&served, state);
                return Ok(block);
            }
            let (sender, reply) = oneshot::channel();
            self.committer.note_caller();
            state.lane.wait(Waiter::new(name.clone(), draw, caller.actor.clone(), sender));
            self.refill(&served, state);
            reply
        };
        await_store(reply).await
    }

    /// Reserves for a remote holder, bypassing the block held here.
    pub async fn reserve(self: &Arc<Self>, caller: &Caller, request: Request) -> Result<Reservation> {
        caller.may_draw(&request.name)?;
        let ((sender, reply), actor) = (oneshot::channel(), caller.actor.clone());
        self.committer.note_caller();
        self.committer.submit(Box::new(Reserving {
            issuer: self.clone(),
            request,
            actor,
            reply: sender,
            result: None,
        }));
        await_store(reply).await
    }

    /// Queues a refill, if the lane needs one.
    fn refill(self: &Arc<Self>, served: &Arc<Served>, mut state: MutexGuard<Counted>) {
        if let Some(refill) = state.lane.refill(now_ms) {
            drop(state);
            self.committer.submit(Box::new(Refilling {
                issuer: self.clone(),
                served: served.clone(),
                refill,
            }));
        }
    }

    /// Drops the lane's block if it is from before this version of the sequence.
    pub fn changed(&self, name: &Name, version: u64) {
        self.existing(name).inspect(|served| served.state.lock().lane.changed(version));
    }

    /// Whether this server has issued from the sequence, and has heard of no change to it since.
    pub fn is_serving(&self, name: &Name) -> bool {
        self.existing(name).is_some_and(|served| served.state.lock().lane.is_serving())
    }

    pub fn tally(&self, name: &Name) -> Tally {
        let tally = |state: &Counted| Tally { last_issued: state.lane.last_issued(), total: state.total };
        self.existing(name).map(|served| tally(&served.state.lock())).unwrap_or_default()
    }

    fn count(&self, served: &Arc<Served>, state: &mut Counted, ids: u64) {
        state.total = state.total.saturating_add(ids);
        self.leave_unsaved(served, state, ids);
    }

    fn leave_unsaved(&self, served: &Arc<Served>, state: &mut Counted, ids: u64) {
        if state.unsaved == 0 {
            self.unsaved.lock().push(served.clone());
        }
        state.unsaved = state.unsaved.saturating_add(ids);
    }

    /// Tells the store how many IDs each sequence has given out, and waits for that. It goes the way
    /// of the draws, since from anywhere else it would race them.
    pub fn save_usage(self: &Arc<Self>) {
        let unsaved = std::mem::take(&mut *self.unsaved.lock());
        for batch in unsaved.chunks(SAVE_BATCH) {
            let (pending, ended) = mpsc::channel();
            for served in batch {
                let ids = std::mem::take(&mut served.state.lock().unsaved);
                let task =
                    Counting { issuer: self.clone(), served: served.clone(), ids, _pending: pending.clone() };
                self.committer.submit(Box::new(task));
            }
            drop(pending);
            let _ = ended.recv_timeout(REFILL_TIMEOUT);
        }
    }

    /// Forgets a lane that has never given an ID, so that unknown names do not pile up.
    fn forget_if_unused(&self, served: Arc<Served>) {
        let mut all = self.served.write();
        // The map's and ours: no one can be about to use it.
        if Arc::strong_count(&served) == 2 && served.state.lock().total == 0 {
            all.remove(served.name.key());
        }
    }

    pub fn is_store_writable(&self) -> bool {
        self.is_store_writable.load(Relaxed)
    }

    pub fn note_commit(&self, committed: &Result<()>) {
        // A store that has gone back is up, and has its own signal.
        let failure = committed.as_ref().err().filter(|error| error.code != Code::StoreRewound);
        match (self.is_store_writable.swap(failure.is_none(), Relaxed), failure) {
            (true, Some(error)) => {
                tracing::error!(error = ?error.message, "cannot reserve; blocks in memory keep serving")
            }
            (false, None) => tracing::info!("the store can be written"),
            _ => {}
        }
    }
}

async fn await_store<T>(reply: oneshot::Receiver<Result<T>>) -> Result<T> {
    match tokio::time::timeout(REFILL_TIMEOUT, reply).await {
        Ok(Ok(result)) => result,
        _ => Err(Code::Unavailable
            .error(format!("the store did not answer within {} seconds", REFILL_TIMEOUT.as_secs()))),
    }
}

struct Refilling {
    issuer: Arc<Issuer>,
    served: Arc<Served>,
    refill: Refill<Reply<Block>>,
}

impl Work for Refilling {
    fn name(&self) -> &Name {
        &self.served.name
    }

    fn run(&mut self, session: &mut dyn Session) {
        let Served { name, state } = &*self.served;
        let record = session.record(name).ok().flatten();
        let copy = self.refill.begin(&mut state.lock().lane, record, |reply| !reply.is_closed());
        self.refill.run(name, copy, session, now_ms);
    }
}

impl Task for Refilling {
    fn finish(self: Box<Self>, committed: &Result<()>) {
        let Refilling { issuer, served, refill } = *self;
        issuer.note_commit(committed);
        let mut state = served.state.lock();
        let replies = state.lane.finish(refill, committed, now_ms());
        replies
            .iter()
            .flat_map(|(_, result)| result)
            .for_each(|block| issuer.count(&served, &mut state, block.count()));
        let is_unused = state.total == 0;
        issuer.refill(&served, state);
        // A caller that has gone leaves a gap.
        replies.into_iter().for_each(|(reply, result)| drop(reply.send(result)));
        if is_unused {
            issuer.forget_if_unused(served);
        }
    }
}

struct Reserving {
    issuer: Arc<Issuer>,
    request: Request,
    actor: Arc<str>,
    reply: Reply<Reservation>,
    result: Option<Result<Reservation>>,
}

impl Work for Reserving {
    fn name(&self) -> &Name {
        &self.request.name
    }

    fn run(&mut self, session: &mut dyn Session) {
        self.result = (!self.reply.is_closed()).then(|| session.reserve(&self.request, &self.actor));
    }
}

impl Task for Reserving {
    fn finish(self: Box<Self>, committed: &Result<()>) {
        self.issuer.note_commit(committed);
        let Some(result) = committed.clone().err().map(Err).or(self.result) else { return };
        if let Ok(reservation) = &result {
            let served = self.issuer.served(&self.request.name);
            self.issuer.count(&served, &mut served.state.lock(), reservation.block.count());
        }
        // A caller that has gone leaves a gap.
        drop(self.reply.send(result));
    }
}

struct Counting {
    issuer: Arc<Issuer>,
    served: Arc<Served>,
    ids: u64,
    /// Dropped when the task ends.
    _pending: mpsc::Sender<()>,
}

impl Work for Counting {
    fn name(&self) -> &Name {
        &self.served.name
    }

    fn run(&mut self, _: &mut dyn Session) {}

    fn only_counts(&self) -> bool {
        true
    }

    fn used(&self) -> u64 {
        self.ids
    }
}

impl Task for Counting {
    fn finish(self: Box<Self>, committed: &Result<()>) {
        if committed.is_err() {
            self.issuer.leave_unsaved(&self.served, &mut self.served.state.lock(), self.ids);
        }
    }
}
