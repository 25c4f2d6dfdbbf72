//! Jobs for the store's thread. They work out their IDs inside the transaction, and show them to
//! nobody until it has committed.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use seqmark_core::{Ask, Block, Code, Definition, Error, Held, Name, Record, Request, Reservation, Result};
use seqmark_store::{Job, Session, now_ms};
use tokio::sync::oneshot;

use super::Issuer;
use super::lane::{Lane, Waiter};

const OWN_ACTOR: &str = "server";
const AHEAD_RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Serves all who are waiting on a lane when its turn comes, or else fetches the next block ahead.
pub(super) struct Refill {
    issuer: Arc<Issuer>,
    lane: Arc<Lane>,
    /// The lane's count of drops when the work began.
    drops: u64,
    work: Work,
}

enum Work {
    /// The batch did not get as far as this job.
    NotRun,
    Served {
        held: Held,
        version: u64,
        replies: Vec<(Waiter, Result<Block>)>,
    },
    Ahead(Request, Result<Reservation>),
    Needless,
}

impl Refill {
    pub fn new(issuer: Arc<Issuer>, lane: Arc<Lane>) -> Refill {
        Refill { issuer, lane, drops: 0, work: Work::NotRun }
    }
}

/// A record's version, and whether its IDs are consecutive. Those of one yet to be autocreated are.
fn facts(record: Option<&Record>) -> (u64, bool) {
    (
        record.map_or(0, Record::version),
        record.and_then(Record::definition).is_none_or(Definition::is_consecutive),
    )
}

impl Job for Refill {
    fn name(&self) -> &Name {
        &self.lane.name
    }

    fn run(&mut self, session: &mut dyn Session) {
        let name = &self.lane.name;
        // If the record cannot be read, reserving will fail with the reason.
        let record = session.record(name).ok().flatten();
        let ((version, consecutive), is_deleted) =
            (facts(record), record.is_some_and(|record| record.definition().is_none()));
        let mut state = self.lane.state.lock();
        if state.version != version {
            state.drop_block();
        }
        (state.version, state.consecutive, self.drops) = (version, consecutive, state.drops);
        let waiters = mem::take(&mut state.waiters);
        if waiters.is_empty() {
            let request = state.held.is_low().then(|| state.held.request(name, Ask::ONE, now_ms()));
            drop(state);
            self.work = request.map_or(Work::Needless, |request| {
                Work::Ahead(request.clone(), session.reserve(&request, OWN_ACTOR))
            });
            return;
        }
        let mut held = state.held.clone();
        state.lent = true;
        drop(state);
        let mut serve = |Waiter { name, draw, actor, .. }: &Waiter| {
            if draw.consecutive && !consecutive {
                return Err(Code::Invalid.error(format!(
                    "{name} does not count up by 1, and this protocol can only hand out IDs that do"
                )));
            }
            // A rewind that our own blocks show is no caller's report. Autocreate is the caller's doing.
            let reserve = |request: &Request| {
                session
                    .reserve(request, if request.seen.is_some() && !is_deleted { OWN_ACTOR } else { actor })
            };
            held.take(draw.ask, now_ms)
                .map_or_else(|| held.refill_and_take(name, draw.ask, now_ms(), reserve), Ok)
        };
        // A caller that has hung up would only make a gap.
        let waiters = waiters.into_iter().filter(|waiter| !waiter.reply.is_closed());
        let replies =
            waiters.map(|waiter| (serve(&waiter), waiter)).map(|(result, waiter)| (waiter, result)).collect();
        // Autocreate may have made a new version.
        self.work = Work::Served { held, version: facts(session.record(name).ok().flatten()).0, replies };
    }

    fn finish(self: Box<Self>, committed: &Result<()>) {
        let Refill { issuer, lane, drops, work } = *self;
        issuer.note_commit(committed);
        let mut state = lane.state.lock();
        (state.refilling, state.lent) = (false, false);
        let mut replies = Vec::new();
        match (work, committed) {
            (Work::Served { held, version, replies: served }, Ok(())) => {
                (state.held, state.version) = (held, state.version.max(version));
                replies = served;
            }
            (Work::Ahead(request, Ok(reservation)), Ok(())) => {
                let refused = state.held.accept(&request, &reservation, now_ms()).is_err();
                state.ahead_after = refused.then(|| Instant::now() + AHEAD_RETRY_PAUSE);
            }
            (Work::Needless, Ok(())) => {}
            (_, Ok(())) => state.ahead_after = Some(Instant::now() + AHEAD_RETRY_PAUSE),
            (work, Err(error)) => {
                // Nothing came of the copy, so the lane's own block is still good.
                state.ahead_after = Some(Instant::now() + AHEAD_RETRY_PAUSE);
                let waiters = match work {
                    Work::Served { replies, .. } => replies.into_iter().map(|(waiter, _)| waiter).collect(),
                    Work::NotRun => mem::take(&mut state.waiters),
                    _ => Vec::new(),
                };
                replies = waiters.into_iter().map(|waiter| (waiter, Err(error.clone()))).collect();
            }
        }
        if committed.is_ok() && state.drops != drops {
            state.held.drop_block();
        }
        for (_, result) in &replies {
            result.iter().for_each(|block| issuer.count(&lane, &mut state, block.count()));
        }
        // Those who came meanwhile need not wait for another commit if there is a block now.
        for waiter in mem::take(&mut state.waiters) {
            match state.take(super::Draw { fresh: false, ..waiter.draw }) {
                Some(block) => {
                    issuer.count(&lane, &mut state, block.count());
                    replies.push((waiter, Ok(block)));
                }
                None => state.waiters.push(waiter),
            }
        }
        let is_unused = state.total == 0;
        if state.waiters.is_empty() {
            drop(state);
        } else {
            issuer.refill(&lane, state);
        }
        // A caller that has gone leaves a gap.
        replies.into_iter().for_each(|(waiter, result)| drop(waiter.reply.send(result)));
        if is_unused {
            issuer.forget_if_unused(lane);
        }
    }

    fn overtaken(mut self: Box<Self>, _: Error) {
        let mut state = self.lane.state.lock();
        if let Work::Served { replies, .. } = mem::replace(&mut self.work, Work::Needless) {
            state.waiters.splice(..0, replies.into_iter().map(|(waiter, _)| waiter));
        }
        drop(state);
        // Which queues another refill for those who are waiting.
        self.finish(&Ok(()));
    }
}

/// Reserves for a remote holder.
pub(super) struct PassThrough {
    issuer: Arc<Issuer>,
    request: Request,
    actor: Arc<str>,
    reply: oneshot::Sender<Result<Reservation>>,
    result: Result<Reservation>,
}

impl PassThrough {
    pub fn new(
        issuer: Arc<Issuer>,
        request: Request,
        actor: Arc<str>,
        reply: oneshot::Sender<Result<Reservation>>,
    ) -> PassThrough {
        PassThrough { issuer, request, actor, reply, result: Err(Code::Unavailable.error("")) }
    }
}

impl Job for PassThrough {
    fn name(&self) -> &Name {
        &self.request.name
    }

    fn run(&mut self, session: &mut dyn Session) {
        if !self.reply.is_closed() {
            self.result = session.reserve(&self.request, &self.actor);
        }
    }

    fn finish(self: Box<Self>, committed: &Result<()>) {
        self.issuer.note_commit(committed);
        let result = committed.clone().and(self.result);
        if let Ok(reservation) = &result {
            let lane = self.issuer.lane(&self.request.name);
            self.issuer.count(&lane, &mut lane.state.lock(), reservation.block.count());
        }
        // A caller that has gone leaves a gap.
        drop(self.reply.send(result));
    }

    fn overtaken(mut self: Box<Self>, error: Error) {
        self.result = Err(error);
        if !self.reply.is_closed() {
            self.issuer.clone().committer.submit(self);
        }
    }
}
