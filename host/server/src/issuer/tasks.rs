//! What the issuer has the store's thread do.

use std::sync::{Arc, mpsc};

use seqmark_core::{BlockSize, Code, Count, Name, Record, Request, Reservation, Result};
use seqmark_drivers::{Task, now_ms};
use seqmark_machine::Life;
use seqmark_records::{Issued, Refill, Session, Work};

use super::{Issuer, Reply, Served};
use crate::access::Visitor;

pub(super) struct Refilling {
    pub issuer: Arc<Issuer>,
    pub served: Arc<Served>,
    /// That in which it was asked for.
    pub life: Life,
    pub refill: Refill<Reply<Issued>>,
}

impl Work for Refilling {
    fn name(&self) -> &Name {
        &self.served.name
    }

    fn run(&mut self, session: &mut dyn Session) {
        let Served { name, state } = &*self.served;
        let record = session.record(name).ok().flatten();
        let copy = self.refill.begin(state.lock().lane(), record, |reply| !reply.is_closed());
        self.refill.run(name, copy, session, now_ms);
    }
}

impl Task for Refilling {
    fn finish(self: Box<Self>, committed: &Result<()>) {
        let Refilling { issuer, served, life, refill } = *self;
        issuer.note_commit(committed);
        let mut state = served.state.lock();
        let resumed =
            || Err(Code::Unavailable.error("the server's machine was resumed from a snapshot; try again"));
        let outcome = if life == Life::now() { committed.clone() } else { resumed() };
        let replies = state.lane().finish(refill, &outcome, now_ms());
        replies
            .iter()
            .flat_map(|(_, result)| result)
            .for_each(|issued| issuer.count(&served, &mut state, issued.block.count()));
        let is_unused = state.total == 0;
        issuer.refill(&served, state);
        // A caller that has gone leaves a gap.
        replies.into_iter().for_each(|(reply, result)| drop(reply.send(result)));
        if is_unused {
            issuer.forget_if_unused(served);
        }
    }
}

pub(super) struct Reserving {
    pub issuer: Arc<Issuer>,
    pub request: Request,
    pub visitor: Visitor,
    /// Against the token's caps.
    pub charged: u64,
    pub reply: Reply<Reservation>,
    pub result: Option<Result<Reservation>>,
}

impl Reserving {
    /// A holder asks for more than it needs. It gets as much of that as its token's caps allow.
    fn reserve(&mut self, session: &mut dyn Session) -> Result<Reservation> {
        let Reserving { request, visitor, charged, .. } = self;
        let Some(want) = request.want.filter(|_| visitor.is_capped()) else {
            return session.reserve(request, &visitor.actor);
        };
        let size = session
            .record(&request.name)?
            .and_then(Record::definition)
            .map(|definition| definition.block_size);
        let wanted = match size {
            Some(BlockSize::Fixed(size)) => size,
            Some(BlockSize::Auto) => want,
            None => request.need,
        };
        *charged = visitor.charge_up_to(*charged, wanted.get());
        let allowed = Count::nearest(*charged);
        let mut reserve =
            |need, want| session.reserve(&Request { need, want, ..request.clone() }, &visitor.actor);
        if size == Some(BlockSize::Auto) || (size.is_some() && wanted <= allowed) {
            return reserve(request.need, Some(allowed));
        }
        // A fixed size would override any `want`. The range may have less left than is allowed.
        reserve(allowed, None).or_else(|_| reserve(request.need, None))
    }
}

impl Work for Reserving {
    fn name(&self) -> &Name {
        &self.request.name
    }

    fn run(&mut self, session: &mut dyn Session) {
        self.result = (!self.reply.is_closed()).then(|| self.reserve(session));
    }
}

impl Task for Reserving {
    fn finish(self: Box<Self>, committed: &Result<()>) {
        self.issuer.note_commit(committed);
        let result = committed.clone().err().map(Err).or(self.result);
        let ids = result.iter().flatten().map(|reservation| reservation.block.count()).sum();
        self.visitor.give_back(self.charged.saturating_sub(ids));
        if ids > 0 {
            self.issuer.note_unheld(&self.visitor, &self.request.name, ids);
        }
        // A caller that has gone leaves a gap.
        if let Some(result) = result {
            drop(self.reply.send(result));
        }
    }
}

pub(super) struct Counting {
    pub issuer: Arc<Issuer>,
    pub served: Arc<Served>,
    pub ids: u64,
    /// Dropped when the task ends.
    pub _pending: mpsc::Sender<()>,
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
