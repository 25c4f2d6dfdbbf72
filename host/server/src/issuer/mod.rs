//! The server as a holder: a lane for each sequence, and the tasks that refill them.

mod keyed;
mod tasks;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard, RwLock};
use prometheus_client::metrics::histogram::Histogram;
use seqmark_core::{Ask, Block, Code, Count, Name, Request, Reservation, Result};
use seqmark_drivers::{Database, GroupCommitter, now_ms};
use seqmark_machine::Life;
use seqmark_records::{Draw, Issued, Lane, Tally, Waiter};
use tokio::sync::oneshot;

use self::tasks::{Counting, Refilling, Reserving};
use crate::access::Visitor;
use crate::caps::Refused;
use crate::latency::latency_histogram;

/// Longer than a store waits for a lock, and shorter than a client waits for a reply.
const REFILL_TIMEOUT: Duration = Duration::from_secs(8);
/// Sequences whose usage is saved in one commit, which draws share.
const SAVE_BATCH: usize = 100;

type Reply<T> = oneshot::Sender<Result<T>>;

/// What this server has done with a sequence since it started.
#[derive(Default)]
pub(crate) struct Progress {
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
    lane: Lane<Reply<Issued>>,
    total: u64,
    /// Usage that the store has not been told of.
    unsaved: u64,
    /// By token and address, since the last report.
    callers: HashMap<(Arc<str>, IpAddr), Tally>,
    /// That in which the lane's block was reserved.
    life: Life,
    /// Capped tokens that have asked for IDs past the lane's, each with the last ID that the lane then held.
    overtaking: HashMap<Arc<str>, i64>,
}

impl Counted {
    /// The lane, without any block that another copy of this machine may have too.
    #[inline]
    fn lane(&mut self) -> &mut Lane<Reply<Issued>> {
        let now = Life::now();
        if std::mem::replace(&mut self.life, now) != now {
            self.lane.drop_block();
        }
        &mut self.lane
    }

    /// Whether a capped token's draw must go past the lane. Dropping the lane's block for it would let it use up
    /// far more than its cap. Its later draws follow, so that its IDs keep rising.
    fn overtakes(&mut self, token: &Arc<str>, draw: Draw) -> bool {
        if !draw.fresh && (self.overtaking.is_empty() || draw.consecutive) {
            return false;
        }
        let held = self.lane.blocks();
        self.overtaking.retain(|_, last| held.iter().any(|block| block.last() == *last));
        self.overtaking.extend(held.last().filter(|_| draw.fresh).map(|block| (token.clone(), block.last())));
        draw.fresh || self.overtaking.contains_key(token)
    }
}

pub(crate) struct Issuer {
    database: Database,
    committer: GroupCommitter,
    keyed: keyed::Queues,
    /// By key.
    served: RwLock<HashMap<Box<str>, Arc<Served>>>,
    unsaved: Mutex<Vec<Arc<Served>>>,
    /// Those that have callers to report.
    called: Mutex<Vec<Arc<Served>>>,
    /// How long draws, and reservations for remote holders, have waited for the store.
    pub draw_waits: Histogram,
    pub reserve_waits: Histogram,
    /// Whether the last commit succeeded.
    is_store_writable: AtomicBool,
}

impl Issuer {
    pub fn start(database: &Database) -> Result<Issuer> {
        Ok(Issuer {
            database: database.clone(),
            committer: GroupCommitter::start(database.clone())?,
            keyed: Default::default(),
            served: RwLock::default(),
            unsaved: Mutex::default(),
            called: Mutex::default(),
            draw_waits: latency_histogram(),
            reserve_waits: latency_histogram(),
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
    pub async fn draw(
        self: &Arc<Self>,
        visitor: &Visitor,
        name: &Name,
        draw: Draw,
    ) -> Result<Issued, Refused> {
        let (Ask::Exactly(count) | Ask::UpTo(count)) = draw.ask;
        self.admit(visitor, name, count)?;
        let overtakes = || match self.existing(name) {
            Some(served) => served.state.lock().overtakes(&visitor.actor, draw),
            None => draw.fresh,
        };
        if visitor.is_capped() && overtakes() {
            let request = Request { purpose: draw.purpose, ..Request::exactly(name.clone(), count) };
            let reserved = self.reserve_admitted(visitor, request.clone()).await?;
            return Ok(Issued::of(draw, &request, &reserved, now_ms())?);
        }
        let reply = {
            let served = self.served(name);
            let mut state = served.state.lock();
            if let Some(issued) = state.lane().take(draw, now_ms) {
                self.count(&served, &mut state, issued.block.count());
                self.note_caller(&served, &mut state, visitor, issued.block.count());
                self.refill(&served, state);
                self.draw_waits.observe(0.0);
                return Ok(issued);
            }
            let (sender, reply) = oneshot::channel();
            self.committer.note_caller();
            state.lane.wait(Waiter { name: name.clone(), draw, actor: visitor.actor.clone(), reply: sender });
            self.refill(&served, state);
            reply
        };
        let issued =
            await_store(reply, &self.draw_waits).await.inspect_err(|_| visitor.give_back(count.get()))?;
        self.note_request(visitor, name, issued.block.count());
        Ok(issued)
    }

    /// Reserves for a remote holder, bypassing the block held here.
    pub async fn reserve(
        self: &Arc<Self>,
        visitor: &Visitor,
        request: Request,
    ) -> Result<Reservation, Refused> {
        self.admit(visitor, &request.name, request.need)?;
        Ok(self.reserve_admitted(visitor, request).await?)
    }

    async fn reserve_admitted(self: &Arc<Self>, visitor: &Visitor, request: Request) -> Result<Reservation> {
        let (sender, reply) = oneshot::channel();
        self.committer.note_caller();
        self.committer.submit(Box::new(Reserving {
            issuer: self.clone(),
            charged: request.need.get(),
            request,
            visitor: visitor.clone(),
            reply: sender,
            result: None,
        }));
        await_store(reply, &self.reserve_waits).await
    }

    #[inline]
    fn admit(&self, visitor: &Visitor, name: &Name, count: Count) -> Result<(), Refused> {
        visitor.may_draw(name)?;
        visitor.charge(count.get()).inspect_err(|_| self.note_request(visitor, name, 0))
    }

    /// Counts a request that got some IDs, or that a cap refused. A name gets no lane for a refusal.
    fn note_request(&self, visitor: &Visitor, name: &Name, ids: u64) {
        self.existing(name)
            .inspect(|served| self.note_caller(served, &mut served.state.lock(), visitor, ids));
    }

    /// Counts IDs that came straight from the store.
    fn note_unheld(&self, visitor: &Visitor, name: &Name, ids: u64) {
        let served = self.served(name);
        let mut state = served.state.lock();
        self.count(&served, &mut state, ids);
        self.note_caller(&served, &mut state, visitor, ids);
    }

    #[inline]
    fn note_caller(&self, served: &Arc<Served>, state: &mut Counted, visitor: &Visitor, ids: u64) {
        if state.callers.is_empty() {
            self.called.lock().push(served.clone());
        }
        state.callers.entry((visitor.actor.clone(), visitor.address)).or_default().add(Tally::of(ids));
    }

    /// Gives `each` what every token and address has drawn since the last call.
    pub fn drain_callers(&self, mut each: impl FnMut(&Name, &Arc<str>, IpAddr, Tally)) {
        let called = std::mem::take(&mut *self.called.lock());
        for served in called {
            let callers = std::mem::take(&mut served.state.lock().callers);
            callers
                .into_iter()
                .for_each(|((token, address), tally)| each(&served.name, &token, address, tally));
        }
    }

    /// The IDs of a sequence that this server has yet to issue.
    pub fn blocks(&self, name: &Name) -> Vec<Block> {
        self.existing(name).map(|served| served.state.lock().lane.blocks()).unwrap_or_default()
    }

    /// Queues a refill, if the lane needs one.
    fn refill(self: &Arc<Self>, served: &Arc<Served>, mut state: MutexGuard<Counted>) {
        if let Some(refill) = state.lane.refill(now_ms) {
            drop(state);
            self.committer.submit(Box::new(Refilling {
                issuer: self.clone(),
                served: served.clone(),
                life: Life::now(),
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

    pub fn progress(&self, name: &Name) -> Progress {
        let progress =
            |state: &Counted| Progress { last_issued: state.lane.last_issued(), total: state.total };
        self.existing(name).map(|served| progress(&served.state.lock())).unwrap_or_default()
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
                tracing::error!(error = error.message, "cannot reserve; blocks in memory keep serving")
            }
            (false, None) => tracing::info!("the store can be written"),
            _ => {}
        }
    }
}

async fn await_store<T>(reply: oneshot::Receiver<Result<T>>, waits: &Histogram) -> Result<T> {
    let began = Instant::now();
    let reply = tokio::time::timeout(REFILL_TIMEOUT, reply).await;
    waits.observe(began.elapsed().as_secs_f64());
    match reply {
        Ok(Ok(result)) => result,
        _ => Err(Code::Unavailable
            .error(format!("the store did not answer within {} seconds", REFILL_TIMEOUT.as_secs()))),
    }
}
