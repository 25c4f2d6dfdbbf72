//! A server's block of one sequence, and the callers that are waiting for the next.
//!
//! A refill works out its IDs on a copy of the block, and they are published only after its commit.

use std::mem;
use std::sync::Arc;

use seqmark_core::{
    Ask, Block, Code, Definition, Held, Name, Number, Purpose, Record, Request, Reservation, Result,
    check_not_halted, invariant, is_halted,
};

use crate::Session;

const OWN_ACTOR: &str = "server";
/// After fetching ahead has failed, how long until that is tried again.
const AHEAD_RETRY_MS: u64 = 1_000;

/// What a caller wants.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    /// How many IDs.
    pub ask: Ask,
    /// What for. A number comes with the first of them.
    pub purpose: Purpose,
    /// Refuse, and reserve nothing, unless the IDs follow each other by 1.
    pub consecutive: bool,
    /// Drop the block first.
    pub fresh: bool,
}

impl From<Ask> for Draw {
    fn from(ask: Ask) -> Draw {
        Draw { ask, purpose: Purpose::Block, consecutive: false, fresh: false }
    }
}

/// What a caller gets.
#[derive(Clone, Debug)]
pub struct Issued {
    /// The IDs.
    pub block: Block,
    /// The first as a number, if that was the purpose.
    pub number: Option<Number>,
}

impl Issued {
    /// All of a reservation that was made for exactly one draw.
    pub fn of(draw: Draw, request: &Request, reserved: &Reservation, now_ms: u64) -> Result<Issued> {
        let mut held = Held::default();
        held.accept(request, reserved, now_ms)?;
        let block = held.take(draw.purpose, draw.ask, || now_ms);
        let late = || Code::Unavailable.error("the block came too late to be issued; try again");
        block.map(|block| draw.issued(&held, block)).ok_or_else(late)
    }
}

impl Draw {
    /// One ID or one number.
    pub fn one(purpose: Purpose) -> Draw {
        Draw { purpose, ..Ask::ONE.into() }
    }

    #[inline]
    fn issued(self, held: &Held, block: Block) -> Issued {
        Issued { block, number: (self.purpose == Purpose::Numbers).then(|| held.number(block.first())) }
    }

    /// Exactly this draw, but of IDs that follow each other by 1.
    pub fn consecutive(self) -> Draw {
        Draw { consecutive: true, ..self }
    }
}

/// A caller whom the block could not serve, and the way to answer it.
pub struct Waiter<T> {
    /// As this caller spelled it, which is what autocreate keeps.
    pub name: Name,
    /// What it wants.
    pub draw: Draw,
    /// Who it is.
    pub actor: Arc<str>,
    /// How to answer.
    pub reply: T,
}

/// One sequence's block, and its queue.
pub struct Lane<T> {
    held: Held,
    /// The version of the sequence that `held` is from.
    version: u64,
    /// Whether that version's IDs follow each other by 1.
    consecutive: bool,
    /// It has issued from that version.
    is_serving: bool,
    /// Rises whenever the block is dropped, so that a refill in flight is dropped too.
    drops: u64,
    waiters: Vec<Waiter<T>>,
    /// A refill is queued or running.
    refilling: bool,
    /// That refill is issuing from a copy of `held`, so nobody may issue from this one.
    lent: bool,
    /// When fetching ahead last failed.
    ahead_failed_ms: Option<u64>,
}

impl<T> Default for Lane<T> {
    fn default() -> Lane<T> {
        Lane {
            held: Held::default(),
            version: 0,
            consecutive: false,
            is_serving: false,
            drops: 0,
            waiters: Vec::new(),
            refilling: false,
            lent: false,
            ahead_failed_ms: None,
        }
    }
}

/// Serves all who are waiting on a lane when its turn comes, or else fetches the next block ahead.
pub struct Refill<T> {
    /// The lane's count of drops when the last run began. `None` before the first.
    drops: Option<u64>,
    served: Vec<(Waiter<T>, Result<Issued>)>,
    /// The copy of the block that they were served from, its version, and whether it counts up by 1.
    copy: Option<(Held, u64, bool)>,
    ahead: Option<(Request, Result<Reservation>)>,
}

impl<T> Lane<T> {
    /// Issues from memory, if it can.
    #[inline]
    pub fn take(&mut self, draw: Draw, now_ms: impl FnOnce() -> u64) -> Option<Issued> {
        if draw.fresh {
            self.drop_block();
        }
        if self.lent || is_halted() || (draw.consecutive && !self.consecutive) {
            return None;
        }
        let block = self.held.take(draw.purpose, draw.ask, now_ms)?;
        self.is_serving = true;
        Some(draw.issued(&self.held, block))
    }

    /// Queues a caller that [`take`](Self::take) could not serve.
    pub fn wait(&mut self, waiter: Waiter<T>) {
        self.waiters.push(waiter);
    }

    /// A refill, if it needs one and has none under way. It must be run and finished.
    #[inline]
    pub fn refill(&mut self, now_ms: impl FnOnce() -> u64) -> Option<Refill<T>> {
        let wants_ahead = || {
            self.held.is_low()
                && self.ahead_failed_ms.is_none_or(|failed| failed.abs_diff(now_ms()) > AHEAD_RETRY_MS)
        };
        if self.refilling || (self.waiters.is_empty() && !wants_ahead()) {
            return None;
        }
        self.refilling = true;
        Some(Refill { drops: None, served: Vec::new(), copy: None, ahead: None })
    }

    /// Drops the block if it is from before this version of the sequence.
    pub fn changed(&mut self, version: u64) {
        if version > self.version {
            self.version = version;
            self.drop_block();
        }
    }

    /// Gives up the IDs that it holds, and those of a refill that is under way.
    pub fn drop_block(&mut self) {
        self.held.drop_block();
        (self.drops, self.is_serving) = (self.drops + 1, false);
    }

    /// Whether it has issued from the sequence, and has heard of no change since.
    pub fn is_serving(&self) -> bool {
        self.is_serving
    }

    /// The IDs that it has yet to issue.
    pub fn blocks(&self) -> Vec<Block> {
        self.held.blocks()
    }

    /// The last ID issued.
    pub fn last_issued(&self) -> Option<i64> {
        self.held.last_issued()
    }

    /// Ends a refill, and gives the answers that are now due. The lane may need another.
    pub fn finish(
        &mut self,
        refill: Refill<T>,
        committed: &Result<()>,
        now_ms: u64,
    ) -> Vec<(T, Result<Issued>)> {
        invariant!(self.refilling, "a lane has one refill at a time");
        invariant!(self.lent || refill.copy.is_none(), "nobody issues from a lane while its copy is out");
        (self.refilling, self.lent) = (false, false);
        let mut replies: Vec<_> =
            refill.served.into_iter().map(|(waiter, result)| (waiter.reply, result)).collect();
        let mut has_failed = committed.is_err();
        if let Err(error) = committed {
            // Nothing came of the copy, so the lane's own block is still good.
            replies.iter_mut().for_each(|(_, result)| *result = Err(error.clone()));
            let has_run = refill.drops.is_some();
            if !has_run {
                replies.extend(self.waiters.drain(..).map(|waiter| (waiter.reply, Err(error.clone()))));
            }
        } else if let Some((held, version, consecutive)) = refill.copy {
            (self.held, self.version, self.consecutive) = (held, self.version.max(version), consecutive);
            self.is_serving |= replies.iter().any(|(_, result)| result.is_ok());
            has_failed = replies.iter().all(|(_, result)| result.is_err());
        } else if let Some((request, reserved)) = refill.ahead {
            has_failed =
                reserved.and_then(|reservation| self.held.accept(&request, &reservation, now_ms)).is_err();
        }
        self.ahead_failed_ms = has_failed.then_some(now_ms);
        if committed.is_ok() && refill.drops != Some(self.drops) {
            self.drop_block();
        }
        // Those who came meanwhile need not wait for another commit if there is a block now.
        for waiter in mem::take(&mut self.waiters) {
            match self.take(Draw { fresh: false, ..waiter.draw }, || now_ms) {
                Some(issued) => replies.push((waiter.reply, Ok(issued))),
                None => self.waiters.push(waiter),
            }
        }
        replies
    }
}

impl<T> Refill<T> {
    /// The first half of a run, which needs the lane. `record` is the sequence's in the session.
    pub fn begin(
        &mut self,
        lane: &mut Lane<T>,
        record: Option<&Record>,
        is_waiting: impl Fn(&T) -> bool,
    ) -> Held {
        let version = record.map_or(0, Record::version);
        if lane.version != version {
            lane.drop_block();
        }
        (lane.version, lane.consecutive, self.drops) = (version, is_consecutive(record), Some(lane.drops));
        let unserved = |waiter| (waiter, Err(Code::Unavailable.error("")));
        self.served.extend(lane.waiters.drain(..).map(unserved));
        // A caller that has hung up would only make a gap.
        self.served.retain(|(waiter, _)| is_waiting(&waiter.reply));
        lane.lent = !self.served.is_empty();
        lane.held.clone()
    }

    /// The second half, on the copy of the block that the first gave. It may wait, and needs no lane.
    pub fn run(&mut self, name: &Name, mut held: Held, session: &mut dyn Session, now_ms: impl Fn() -> u64) {
        (self.copy, self.ahead) = (None, None);
        if self.served.is_empty() {
            if held.is_low() {
                let request = held.request(name, held.purpose(), Ask::ONE, now_ms());
                let reserved = session.reserve(&request, OWN_ACTOR);
                self.ahead = Some((request, reserved));
            }
            return;
        }
        // If the record cannot be read, reserving will fail with the reason.
        let record = session.record(name).ok().flatten();
        let is_deleted = record.is_some_and(|record| record.definition().is_none());
        for (Waiter { name, draw, actor, .. }, result) in &mut self.served {
            let check = |session: &mut dyn Session| match draw.consecutive
                && !is_consecutive(session.record(name).ok().flatten())
            {
                true => Err(Code::Invalid.error(format!(
                    "{name} does not count up by 1, and this protocol can only hand out IDs that do"
                ))),
                false => check_not_halted(),
            };
            let checked = check(session);
            // A rewind that our own blocks show is no caller's report. Autocreate is the caller's doing.
            let reserve = |request: &Request| {
                let actor = if request.seen.is_some() && !is_deleted { OWN_ACTOR } else { actor };
                session.reserve(request, actor)
            };
            let taken =
                checked.and_then(|()| held.take_or_refill(name, draw.purpose, draw.ask, &now_ms, reserve));
            // Again, since it may have been autocreated with another step.
            *result = taken.and_then(|block| check(session).map(|()| draw.issued(&held, block)));
        }
        let record = session.record(name).ok().flatten();
        self.copy = Some((held, record.map_or(0, Record::version), is_consecutive(record)));
    }
}

/// One that is missing may turn out to be.
fn is_consecutive(record: Option<&Record>) -> bool {
    record.and_then(Record::definition).is_none_or(Definition::is_consecutive)
}
