//! Keeping the supplied databases stocked.

use std::collections::HashMap;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use seqmark_core::{Feed, Name, Result};
use seqmark_drivers::Database;

use crate::state::{State, Statuses};

/// A database that has gone back gives keys twice until it is next looked at.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A database with many supplies is left alone for this many times as long as looking at them took.
const REST_FACTOR: u32 = 10;

#[derive(Default)]
pub(crate) struct Supplier {
    changes_seen: u64,
    /// For each sequence that feeds columns, its version and those that it supplies.
    known: HashMap<Box<str>, (Name, u64, Vec<Feed>)>,
    /// By URL. Each database has a thread of its own, so that one which is down keeps no other waiting.
    rounds: HashMap<String, JoinHandle<()>>,
}

impl Supplier {
    pub fn tend(&mut self, state: &State) {
        if let Err(error) = self.follow(state) {
            tracing::debug!(error = error.message, "the supplies cannot be read just now");
        }
        self.rounds.retain(|_, round| !round.is_finished());
        let mut due: HashMap<_, Vec<_>> = HashMap::new();
        for (name, _, feeds) in self.known.values() {
            for feed in feeds.iter().filter(|feed| !self.rounds.contains_key(feed.url())) {
                due.entry(feed.url().to_owned()).or_default().push((name.clone(), feed.clone()));
            }
        }
        for (url, columns) in due {
            let (database, statuses) = (state.database.acting_as("server"), state.supplies.clone());
            let round = thread::Builder::new()
                .name("seqmark-supply".into())
                .spawn(move || stock(&database, &columns, &statuses));
            self.rounds.extend(round.ok().map(|round| (url, round)));
        }
        state.supplies.lock().retain(|(key, column), _| {
            self.known
                .get(key)
                .is_some_and(|(_, _, feeds)| feeds.iter().any(|feed| feed.to_string() == *column))
        });
    }

    fn follow(&mut self, state: &State) -> Result<()> {
        let catalog = state.stale_catalog();
        if catalog.feeders_changed == self.changes_seen {
            return Ok(());
        }
        let (feeders, changes, mut known) = (catalog.feeders(), catalog.feeders_changed, HashMap::new());
        drop(catalog);
        for (name, version) in feeders {
            let feeds = match self.known.get(name.key()) {
                Some((_, seen, feeds)) if *seen == version => feeds.clone(),
                _ => state.database.store().supplied_columns(&name)?,
            };
            known.insert(name.key().into(), (name, version, feeds));
        }
        (self.known, self.changes_seen) = (known, changes);
        Ok(())
    }
}

fn stock(database: &Database, columns: &[(Name, Feed)], statuses: &Statuses) {
    let (mut store, mut busy) = (database.store(), Duration::ZERO);
    for (name, feed) in columns {
        let (began, sequence) = (Instant::now(), name.as_str());
        let stocked = store.keep_stocked(name, feed);
        let key = (name.key().into(), feed.to_string());
        let before = statuses.lock().get(&key).and_then(|status| status.problem.clone());
        match stocked {
            Ok(notes) if notes.is_empty() => busy += began.elapsed(),
            Ok(notes) if notes.len() == 1 => tracing::info!(sequence, "{}", notes[0]),
            Ok(notes) => tracing::warn!(sequence, "{}", notes.join(" ")),
            Err(error) if before.as_ref() == Some(&error.message) => {}
            Err(error) => {
                tracing::warn!(sequence, error = error.message, "the supply of {feed} cannot be stocked")
            }
        }
        if let Ok(Some(status)) = store.supply_status(name, feed) {
            statuses.lock().insert(key, status);
        }
    }
    thread::sleep((busy * REST_FACTOR).max(LOOK_EVERY / 2));
}
