//! The server as a holder: a lane for each sequence, refilled by the store's thread.

mod lane;
mod refill;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use seqmark_core::{Block, Code, Name, Request, Reservation, Result};
use seqmark_store::{Committer, Database};
use tokio::sync::oneshot;

pub(crate) use self::lane::{Draw, Tally};
use self::lane::{Lane, Waiter};
use self::refill::{PassThrough, Refill};
use crate::access::Caller;

/// Longer than a store waits for a lock, and shorter than a client waits for a reply.
const REFILL_TIMEOUT: Duration = Duration::from_secs(8);

pub(crate) struct Issuer {
    committer: Committer,
    /// By key.
    lanes: RwLock<HashMap<Box<str>, Arc<Lane>>>,
    /// Lanes with usage that the store has not been told of.
    unsaved: Mutex<Vec<Arc<Lane>>>,
    /// Whether the last batch committed.
    pub store_writable: AtomicBool,
}

impl Issuer {
    pub fn start(database: &Database) -> Result<Issuer> {
        Ok(Issuer {
            committer: Committer::start(database.clone())?,
            lanes: RwLock::default(),
            unsaved: Mutex::default(),
            store_writable: AtomicBool::new(true),
        })
    }

    fn existing_lane(&self, name: &Name) -> Option<Arc<Lane>> {
        self.lanes.read().get(name.key()).cloned()
    }

    fn lane(&self, name: &Name) -> Arc<Lane> {
        let insert = || {
            self.lanes
                .write()
                .entry(name.key().into())
                .or_insert_with(|| Arc::new(Lane::new(name.clone())))
                .clone()
        };
        self.existing_lane(name).unwrap_or_else(insert)
    }

    /// Issues from memory if it can, and otherwise waits for the store.
    pub async fn draw(self: &Arc<Self>, caller: &Caller, name: &Name, draw: Draw) -> Result<Block> {
        caller.may_draw(name)?;
        let reply = {
            let lane = self.lane(name);
            let mut state = lane.state.lock();
            if let Some(block) = state.take(draw) {
                self.count(&lane, &mut state, block.count());
                if state.wants_ahead() {
                    self.refill(&lane, state);
                }
                return Ok(block);
            }
            let (sender, reply) = oneshot::channel();
            self.committer.note_caller();
            state.waiters.push(Waiter {
                name: name.clone(),
                draw,
                actor: caller.actor.clone(),
                reply: sender,
            });
            self.refill(&lane, state);
            reply
        };
        await_store(reply).await
    }

    /// Reserves for a remote holder, bypassing the block held here.
    pub async fn reserve(self: &Arc<Self>, caller: &Caller, request: Request) -> Result<Reservation> {
        caller.may_draw(&request.name)?;
        let (sender, reply) = oneshot::channel();
        self.committer.note_caller();
        self.committer.submit(Box::new(PassThrough::new(
            self.clone(),
            request,
            caller.actor.clone(),
            sender,
        )));
        await_store(reply).await
    }

    /// Queues a refill, unless the lane has one queued or running.
    fn refill(self: &Arc<Self>, lane: &Arc<Lane>, mut state: parking_lot::MutexGuard<lane::LaneState>) {
        if !std::mem::replace(&mut state.refilling, true) {
            drop(state);
            self.committer.submit(Box::new(Refill::new(self.clone(), lane.clone())));
        }
    }

    /// Drops the lane's block if it is from before this version of the sequence.
    pub fn changed(&self, name: &Name, version: u64) {
        if let Some(lane) = self.existing_lane(name) {
            let mut state = lane.state.lock();
            if version > state.version {
                (state.version, state.is_serving) = (version, false);
                state.drop_block();
            }
        }
    }

    /// Whether this server has issued from the sequence, and has heard of no change to it since.
    pub fn is_serving(&self, name: &Name) -> bool {
        self.existing_lane(name).is_some_and(|lane| lane.state.lock().is_serving)
    }

    pub fn tally(&self, name: &Name) -> Tally {
        self.existing_lane(name).map(|lane| lane.state.lock().tally()).unwrap_or_default()
    }

    fn count(&self, lane: &Arc<Lane>, state: &mut lane::LaneState, ids: u64) {
        (state.total, state.is_serving) = (state.total.saturating_add(ids), true);
        self.leave_unsaved(lane, state, ids);
    }

    fn leave_unsaved(&self, lane: &Arc<Lane>, state: &mut lane::LaneState, ids: u64) {
        if state.unsaved == 0 {
            self.unsaved.lock().push(lane.clone());
        }
        state.unsaved = state.unsaved.saturating_add(ids);
    }

    /// How many IDs each sequence has given out since the last call.
    pub fn take_usage(&self) -> Vec<(Name, u64)> {
        let lanes = std::mem::take(&mut *self.unsaved.lock());
        lanes.iter().map(|lane| (lane.name.clone(), std::mem::take(&mut lane.state.lock().unsaved))).collect()
    }

    /// Puts back usage that could not be saved.
    pub fn keep_usage(&self, name: &Name, ids: u64) {
        let lane = self.lane(name);
        self.leave_unsaved(&lane, &mut lane.state.lock(), ids);
    }

    /// Forgets a lane that has never given an ID, so that unknown names do not pile up.
    fn forget_if_unused(&self, lane: Arc<Lane>) {
        let mut lanes = self.lanes.write();
        // The map's and ours: no one can be about to use it.
        if Arc::strong_count(&lane) == 2 && lane.state.lock().total == 0 {
            lanes.remove(lane.name.key());
        }
    }

    pub fn note_commit(&self, committed: &Result<()>) {
        match (self.store_writable.swap(committed.is_ok(), Relaxed), committed) {
            (true, Err(error)) => {
                tracing::error!(error = ?error.message, "cannot reserve; blocks in memory keep serving")
            }
            (false, Ok(())) => tracing::info!("the store can be written"),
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
