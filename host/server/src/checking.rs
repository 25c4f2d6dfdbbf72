//! Reading the columns that sequences feed, at intervals and on request.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use seqmark_core::{Code, Feed, Name, Result};
use seqmark_records::{CheckRound, ColumnCheck};

use crate::state::State;

/// The users' databases are left alone for this many times as long as a round took.
const REST_FACTOR: u32 = 20;

impl State {
    /// Checks the columns of each of these sequences at its version. One that has been deleted has none.
    pub fn check_columns(
        &self,
        feeders: &[(Name, u64)],
        grace_seconds: Option<u32>,
    ) -> Result<Vec<ColumnCheck>> {
        let is_forwarded = |name: &Name, feed: &Feed| {
            self.upstream.as_ref().is_some_and(|upstream| upstream.fills(name, feed))
        };
        let (mut round, mut store, mut all) =
            (CheckRound::forwarding(&is_forwarded), self.database.store(), Vec::new());
        round.grace_seconds = grace_seconds;
        for (name, version) in feeders {
            let checks = match round.check(&mut store, name, &|name| self.issuer.blocks(name)) {
                Err(error) if error.code == Code::NotFound => Vec::new(),
                checks => checks?,
            };
            self.columns.keep(name, *version, &checks);
            all.extend(checks);
        }
        Ok(all)
    }
}

/// A chore that checks a sequence's columns when it has changed, and all of them at intervals.
pub(crate) fn checker(every: Option<Duration>) -> impl FnMut(&State) {
    let (mut changes_seen, mut due) = (0, Instant::now());
    move |state| {
        let (catalog, began) = (state.stale_catalog(), Instant::now());
        let round = every.filter(|_| began >= due);
        if round.is_none() && catalog.feeders_changed == changes_seen {
            return;
        }
        let (mut feeders, changes) = (catalog.feeders(), catalog.feeders_changed);
        drop(catalog);
        {
            let (mut known, live): (_, HashSet<_>) =
                (state.columns.0.lock(), feeders.iter().map(|(name, _)| name.key()).collect());
            known.retain(|key, _| live.contains(&**key));
            feeders.retain(|(name, version)| match known.get(name.key()) {
                Some((checked, _)) => round.is_some() || checked != version,
                None => every.is_some(),
            });
        }
        match state.check_columns(&feeders, None) {
            Ok(_) => changes_seen = changes,
            Err(error) => tracing::debug!(error = error.message, "the columns cannot be checked just now"),
        }
        due = round.map_or(due, |every| Instant::now() + every.max(began.elapsed() * REST_FACTOR));
    }
}
