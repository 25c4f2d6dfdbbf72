//! Work in the background: following the store, saving usage, reporting, checking columns and logging warnings.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use seqmark_api::SequenceJson;
use seqmark_core::{Code, Result, Sequence};

use crate::backups::Schedule;
use crate::report::Reporter;
use crate::state::State;
use crate::supplying::Supplier;
use crate::vouching::Vouching;

/// Well inside the two seconds in which a change made elsewhere must take effect here.
const FOLLOW_EVERY: Duration = Duration::from_millis(500);
/// A machine that is new to the store waits half of this, on average.
const VOUCH_EVERY: Duration = Duration::from_millis(200);
const SAVE_EVERY: Duration = Duration::from_secs(2);

type Chore = Box<dyn FnMut(&State) + Send>;

/// The background threads. Dropping this has each of the store's chores run once more, and waits for them.
pub(crate) struct Watch {
    state: Arc<State>,
    /// Each stops when its sender is dropped.
    threads: Vec<(mpsc::Sender<()>, Option<JoinHandle<()>>)>,
}

impl Watch {
    pub fn start(state: Arc<State>, port: u16, check_every: Option<Duration>) -> Result<Watch> {
        let (mut reporter, mut vouching, mut supplier) =
            (Reporter::new(&state, port), Vouching::default(), Supplier::default());
        // A thread for each, since a write can wait for a lock and following must not. Nobody waits
        // for those that use the users' databases, which may be down, nor for a backup or a takeover.
        let chores: [(_, Chore, _); 8] = [
            (VOUCH_EVERY, Box::new(move |state| vouching.tend(state)), true),
            (FOLLOW_EVERY, Box::new(crate::vouching::taker()), false),
            (FOLLOW_EVERY, Box::new(follow), true),
            (SAVE_EVERY, Box::new(account), true),
            (SAVE_EVERY, Box::new(move |state| reporter.report(state)), true),
            (FOLLOW_EVERY, Box::new(crate::checking::checker(check_every)), false),
            (FOLLOW_EVERY, Box::new(move |state| supplier.tend(state)), false),
            (FOLLOW_EVERY, Box::new(|state| state.backups.iter().for_each(Schedule::keep_up)), false),
        ];
        let start = |(every, mut chore, is_awaited): (Duration, Chore, bool)| {
            let (state, (alive, stopped)) = (state.clone(), mpsc::channel());
            // A panic has been printed, and must not end the chore for good.
            let mut attempt = move || drop(panic::catch_unwind(AssertUnwindSafe(|| chore(&state))));
            let run = move || {
                attempt();
                while stopped.recv_timeout(every) == Err(mpsc::RecvTimeoutError::Timeout) {
                    attempt();
                }
                is_awaited.then(attempt);
            };
            thread::Builder::new()
                .name("seqmark-watch".into())
                .spawn(run)
                .map(|thread| (alive, is_awaited.then_some(thread)))
        };
        let checked = state.clone();
        drop(
            thread::Builder::new().name("seqmark-counters".into()).spawn(move || warn_of_counters(&checked)),
        );
        let threads = chores.into_iter().map(start).collect::<Result<_, _>>();
        threads
            .map(|threads| Watch { state, threads })
            .map_err(|error| Code::Other.error(format!("cannot start the server's threads: {error}")))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.state.is_stopping.store(true, Relaxed);
        let threads: Vec<_> = self.threads.drain(..).filter_map(|(_alive, thread)| thread).collect();
        // A panic there has been reported already.
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

/// Looks once at each table and native sequence that holds a counter.
fn warn_of_counters(state: &State) {
    let Ok(mut catalog) = state.catalog() else { return };
    let table_of = |sequence: &Sequence| {
        let counter = sequence.kind().counter()?;
        Some((
            (counter.url().to_owned(), counter.schema.clone(), counter.table.clone()),
            sequence.name.clone(),
        ))
    };
    let tables: BTreeMap<_, _> = catalog.rows().filter_map(|row| table_of(&row.sequence)).collect();
    drop(catalog);
    for name in tables.values() {
        match state.database.store().counter_warnings(name) {
            Ok(warnings) => warnings.iter().for_each(|warning| tracing::warn!("{warning}")),
            Err(error) => {
                tracing::warn!(
                    sequence = name.as_str(),
                    error = error.message,
                    "its counter cannot be checked"
                )
            }
        }
    }
}

fn follow(state: &State) {
    // The tokens first, since the catalog can be slow after a large change.
    let is_refusing =
        state.access.reload(&state.database).and_then(|()| Ok(state.catalog()?.gone_back.is_some()));
    let result = is_refusing.map(|is_refusing| *state.followed.lock() = (Instant::now(), is_refusing));
    match (state.store_readable.swap(result.is_ok(), Relaxed), result) {
        (true, Err(error)) => tracing::error!(error = error.message, "cannot read the store"),
        (false, Ok(())) => tracing::info!("the store can be read again"),
        _ => {}
    }
}

fn account(state: &State) {
    let mut store = state.database.store();
    // With no draw to find out, an idle server would go on saying that its store is down.
    if !state.issuer.is_store_writable() && store.touch().is_ok() {
        state.issuer.note_commit(&Ok(()));
    }
    state.issuer.save_usage();
    let idle = state.stale_catalog().follower.idle(seqmark_drivers::now_ms());
    if let Err(error) = store.settle(&idle).and_then(|()| store.tend_job()) {
        tracing::debug!(error = error.message, "the store cannot be tidied just now");
    }
    for row in state.stale_catalog().rows().filter(|row| row.logged != row.warning) {
        let json = SequenceJson::new(&row.sequence, Timestamp::now());
        match json.warning {
            Some(warning) => tracing::warn!(
                sequence = json.name,
                used = format_args!("{:.1}%", json.used * 100.0),
                ceiling = row.sequence.ceiling(),
                runs_out_at = json.runs_out_at.map(tracing::field::display),
                "{warning}"
            ),
            None => tracing::info!(sequence = json.name, "the warning has passed"),
        }
        row.logged = row.warning;
    }
}
