//! The connection to a server: a thread that keeps fetching whatever the window is showing.

mod latest;
mod snapshot;
pub mod steady;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::Context;
use parking_lot::{Condvar, Mutex};
use seqmark_client::{Client, Settings};
use seqmark_core::Error;

pub use self::latest::{Answer, Latest};
pub use self::snapshot::{Filter, Rows, Snapshot, Wants};

const POLL_EVERY: Duration = Duration::from_secs(1);
/// A fetch that has taken this long is worth telling the operator about.
const SLOW_AFTER: Duration = Duration::from_millis(2_500);

/// What the window knows.
#[derive(Clone, Default)]
pub struct Known {
    /// The last data that arrived, and when. It stays through a failure.
    pub snapshot: Option<(Arc<Snapshot>, Instant)>,
    /// Why the last fetch failed.
    pub problem: Option<Error>,
    asked: Option<Instant>,
}

impl Known {
    pub fn data(&self) -> Option<&Snapshot> {
        self.snapshot.as_ref().map(|(snapshot, _)| &**snapshot)
    }

    /// Whether the data may no longer be true.
    pub fn is_stale(&self) -> bool {
        self.problem.is_some() || self.is_slow()
    }

    pub fn is_slow(&self) -> bool {
        self.asked.is_some_and(|asked| asked.elapsed() >= SLOW_AFTER)
    }
}

#[derive(Default)]
struct State {
    known: Known,
    wants: Wants,
    /// Fetch without waiting for the next turn.
    hurry: bool,
    hidden: bool,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub struct Link {
    pub client: Arc<Client>,
    /// What that was made from.
    pub login: Settings,
    /// Rises whenever all is to be fetched again.
    pub turn: u64,
    shared: Arc<Shared>,
}

impl Link {
    pub fn start(ctx: &Context, (client, login): (Client, Settings)) -> Link {
        let link = Link { client: Arc::new(client), login, turn: 0, shared: Arc::default() };
        let (client, shared, window) = (link.client.clone(), link.shared.clone(), ctx.clone());
        std::thread::spawn(move || poll(&window, &client, &shared));
        let (shared, window) = (link.shared.clone(), ctx.clone());
        std::thread::spawn(move || tick_while_stale(&window, &shared));
        link
    }

    pub fn known(&self) -> Known {
        self.shared.state.lock().known.clone()
    }

    /// Says what the window is showing.
    pub fn want(&self, wants: Wants) {
        self.update(|state| std::mem::replace(&mut state.wants, wants) != state.wants);
    }

    /// Nothing is fetched for a window that cannot be seen.
    pub fn set_hidden(&self, hidden: bool) {
        self.update(|state| std::mem::replace(&mut state.hidden, hidden) != hidden);
    }

    pub fn refresh(&mut self) {
        self.turn += 1;
        self.update(|_| true);
    }

    fn update(&self, change: impl FnOnce(&mut State) -> bool) {
        let mut state = self.shared.state.lock();
        if change(&mut state) {
            state.hurry = true;
            self.shared.changed.notify_all();
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.update(|state| !std::mem::replace(&mut state.closed, true));
    }
}

fn poll(ctx: &Context, client: &Client, shared: &Shared) {
    let mut state = shared.state.lock();
    loop {
        shared.changed.wait_while(&mut state, |state| state.hidden && !state.closed);
        if state.closed {
            return;
        }
        (state.hurry, state.known.asked) = (false, Some(Instant::now()));
        let wants = state.wants.clone();
        let fetched = parking_lot::MutexGuard::unlocked(&mut state, || Snapshot::fetch(client, &wants));
        let known = &mut state.known;
        // An idle window draws nothing.
        if known.is_slow()
            || known.problem.is_some()
            || fetched.as_ref().ok() != known.data()
            || fetched.is_err()
        {
            ctx.request_repaint();
        }
        (known.asked, known.problem) = (None, fetched.as_ref().err().cloned());
        if let Ok(snapshot) = fetched {
            known.snapshot = Some((Arc::new(snapshot), Instant::now()));
        }
        shared.changed.wait_while_for(&mut state, |state| !state.hurry, POLL_EVERY);
    }
}

/// While a fetch hangs, nothing else would wake the window to say so.
fn tick_while_stale(ctx: &Context, shared: &Shared) {
    let mut state = shared.state.lock();
    while !state.closed {
        shared.changed.wait_while(&mut state, |state| state.hidden && !state.closed);
        shared.changed.wait_for(&mut state, POLL_EVERY);
        if state.known.is_slow() {
            ctx.request_repaint();
        }
    }
}

/// Where a write goes.
pub struct Server {
    pub client: Arc<Client>,
    pub url: String,
    pub login: Settings,
    /// `seqmark`, for what the app leaves to it.
    pub program: Option<PathBuf>,
}
