//! Fetching what may take long, on a thread of its own, for as long as a view keeps asking for it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::Context;
use jiff::Timestamp;
use parking_lot::{Condvar, Mutex, MutexGuard};
use seqmark_core::{Code, Result};

use super::POLL_EVERY;

/// The server is left alone for this many times as long as the answer took.
const REST_FACTOR: u32 = 20;
/// An answer that is kept for longer says how old it is.
const LIVE_WITHIN: Duration = Duration::from_secs(10);

#[derive(PartialEq)]
pub struct Answer<Q, A> {
    pub question: Q,
    pub result: Result<A>,
    /// When it was asked for, unless it is kept up to date.
    pub as_of: Option<Timestamp>,
}

type Fetch<Q, A> = Arc<dyn Fn(&Q) -> Result<A> + Send + Sync>;

struct State<Q, A> {
    /// The question, and the turn in which it was asked.
    asked: Option<((Q, u64), Fetch<Q, A>)>,
    /// The last of the window's passes that asked.
    pass: u64,
    is_running: bool,
    answer: Option<Arc<Answer<Q, A>>>,
}

pub struct Latest<Q, A>(Arc<(Mutex<State<Q, A>>, Condvar)>);

impl<Q, A> Default for Latest<Q, A> {
    fn default() -> Self {
        let state = State { asked: None, pass: 0, is_running: false, answer: None };
        Latest(Arc::new((Mutex::new(state), Condvar::new())))
    }
}

impl<Q, A> Latest<Q, A>
where
    Q: Clone + PartialEq + Send + Sync + 'static,
    A: PartialEq + Send + Sync + 'static,
{
    /// The answer, once there is one. A new `turn` has it fetched again at once.
    pub fn ask(
        &self,
        ctx: &Context,
        (question, turn): (Q, u64),
        fetch: impl Fn(&Q) -> Result<A> + Send + Sync + 'static,
    ) -> Option<Arc<Answer<Q, A>>> {
        let (pass, mut state) = (ctx.cumulative_pass_nr(), self.0.0.lock());
        let answer = state.answer.clone().filter(|answer| answer.question == question);
        let asked = (question, turn);
        if state.asked.as_ref().is_none_or(|(last, _)| *last != asked) {
            self.0.1.notify_all();
        }
        state.pass = pass;
        state.asked = Some((asked, Arc::new(fetch)));
        if !std::mem::replace(&mut state.is_running, true) {
            let (own, ctx) = (Latest(self.0.clone()), ctx.clone());
            std::thread::spawn(move || own.keep_up(&ctx));
        }
        answer
    }

    /// The last answer, whatever the question was.
    pub fn last(&self) -> Option<Arc<Answer<Q, A>>> {
        self.0.0.lock().answer.clone()
    }

    fn keep_up(&self, ctx: &Context) {
        let mut state = self.0.0.lock();
        while let Some((asked, fetch)) = state.asked.clone() {
            let (began, at) = (Instant::now(), Timestamp::now());
            let result = MutexGuard::unlocked(&mut state, || fetch(&asked.0));
            // While the server is away, the page shows what it last had, as stale.
            let is_away = result.as_ref().is_err_and(|error| error.code == Code::Unavailable);
            let rest = if is_away { POLL_EVERY } else { (began.elapsed() * REST_FACTOR).max(POLL_EVERY) };
            let answer =
                Answer { question: asked.0.clone(), result, as_of: (rest > LIVE_WITHIN).then_some(at) };
            let is_kept =
                |old: &Arc<Answer<Q, A>>| **old == answer || (is_away && old.question == answer.question);
            if !state.answer.as_ref().is_some_and(is_kept) {
                state.answer = Some(Arc::new(answer));
                ctx.request_repaint();
            }
            let is_same =
                |state: &mut State<Q, A>| state.asked.as_ref().is_some_and(|(now, _)| *now == asked);
            self.0.1.wait_while_for(&mut state, is_same, rest);
            let is_hidden = ctx.input(|input| input.viewport().visible() == Some(false));
            if is_hidden || ctx.cumulative_pass_nr() > state.pass + 1 || Arc::strong_count(&self.0) == 1 {
                break;
            }
        }
        state.is_running = false;
    }
}
