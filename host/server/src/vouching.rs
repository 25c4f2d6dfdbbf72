//! The server's part in the roll: vouching for newcomers, healing the store, and taking over idle machines.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use seqmark_core::{Code, Result};
use seqmark_records::{Keeper, Taker};
use tracing::{debug, error, warn};

use crate::state::State;

/// A healing that takes no longer has nothing to tell but its end.
const QUIET: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Vouching {
    keeper: Keeper,
    gone_back_since: Option<Instant>,
    /// What the log last said that the store is waiting for.
    told: Option<String>,
}

impl Vouching {
    pub fn tend(&mut self, state: &State) {
        if let Err(error) = self.try_to_tend(state) {
            debug!(error = error.message, "the server cannot tend the roll just now");
        }
    }

    fn try_to_tend(&mut self, state: &State) -> Result<()> {
        let mut store = state.database.acting_as("server").store();
        if state.is_stopping.load(Relaxed) {
            return self.keeper.leave(&mut store);
        }
        let refusal = match self.keeper.tend(&mut store) {
            Ok(Some(healed)) => {
                warn!("the store had gone back, and has been healed from every machine's witness");
                healed.notes.iter().for_each(|note| warn!("{note}"));
                None
            }
            Err(error) if error.code == Code::WouldReissue => Some(error.message),
            tended => tended.map(|_| None)?,
        };
        if !state.followed.lock().1 {
            (self.gone_back_since, self.told) = (None, None);
        } else if self.gone_back_since.get_or_insert_with(Instant::now).elapsed() > QUIET {
            let awaited = refusal.or(store.head()?.awaited());
            if let Some(awaited) = awaited.filter(|awaited| self.told.as_ref() != Some(awaited)) {
                error!("the store cannot be healed yet. {}", self.told.insert(awaited));
            }
        }
        Ok(())
    }
}

pub(crate) fn taker() -> impl FnMut(&State) + Send {
    let mut taker = Taker::default();
    move |state| {
        if let Err(error) = taker.tend(&mut state.database.store()) {
            debug!(error = error.message, "the server cannot take over a machine just now");
        }
    }
}
