//! Getting one sequence's next block from the store, ahead of time where that is worth it.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use seqmark_core::{Count, Position, Request, Reservation, Reserve, Result};
use seqmark_machine::Life;

/// A holder whose blocks are smaller draws so little that it can afford to wait for them.
const AHEAD_IDS_MIN: u64 = 1_024;

pub(crate) type SharedStore = Arc<dyn Reserve + Send + Sync>;

#[derive(Default)]
pub(crate) struct Refill {
    /// Kept here as well as in the component, so that a rewind is still caught after a trap.
    seen: Option<Position>,
    ahead: Option<(Life, JoinHandle<Result<Reservation>>)>,
}

impl Refill {
    pub fn is_unused(&self) -> bool {
        self.seen.is_none()
    }

    pub fn reserve(
        &mut self,
        store: &SharedStore,
        mut request: Request,
        fetch_ahead: bool,
    ) -> Result<Reservation> {
        let fetched = self.take_ahead().filter(|fetched| fetched.block.count() >= request.need.get());
        request.seen = self.seen.or(request.seen);
        let reservation = fetched.map_or_else(|| store.reserve(&request), Ok)?;
        self.seen = Some(reservation.position());
        let wants_many = request.want.is_some_and(|want| want > request.need && want.get() >= AHEAD_IDS_MIN);
        // Time-ordered IDs and dates would go stale while they waited.
        let keeps = reservation.auto && !reservation.shape.expires();
        if fetch_ahead && keeps && wants_many && reservation.block.count() >= AHEAD_IDS_MIN {
            let (store, request) = (store.clone(), Request { need: Count::ONE, seen: self.seen, ..request });
            // With no thread to be had, the next caller waits instead.
            let (life, builder) = (Life::now(), thread::Builder::new().name("seqmark-ahead".into()));
            self.ahead = builder.spawn(move || store.reserve(&request)).ok().map(|thread| (life, thread));
        }
        Ok(reservation)
    }

    /// The block fetched ahead. If that failed, asking again will give a fresher reason.
    pub fn take_ahead(&mut self) -> Option<Reservation> {
        let (life, thread) = self.ahead.take()?;
        let reservation = thread.join().ok()?.ok()?;
        self.seen = Some(reservation.position());
        (life == Life::now()).then_some(reservation)
    }
}
