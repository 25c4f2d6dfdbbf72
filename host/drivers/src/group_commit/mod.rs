//! The thread that commits many sequences' draws together.
//!
//! Before each commit it waits briefly for the callers that it has just answered, so that they can share this one too.

mod gathering;
mod solo;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Instant;

use seqmark_core::{Code, Result};
use seqmark_records::{GroupCommit, Verdict, Work};

pub use self::gathering::Gathering;
use self::solo::SoloThreads;
use crate::Database;

/// The most tasks in one commit.
const BATCH_TASKS_MAX: usize = 1_024;

/// Work for a [`GroupCommitter`].
pub trait Task: Work + Send {
    /// Learns whether its last run is durable. If it is not, its blocks must never be issued. It may
    /// not have been run at all.
    fn finish(self: Box<Self>, committed: &Result<()>);
}

/// Runs tasks in shared commits, on threads of its own. They end when this is dropped.
pub struct GroupCommitter {
    tasks: Sender<Box<dyn Task>>,
    gathering: Arc<Gathering>,
}

impl GroupCommitter {
    /// Starts the thread.
    pub fn start(database: Database) -> Result<GroupCommitter> {
        let (tasks, queue) = mpsc::channel();
        let committer = GroupCommitter { tasks, gathering: Arc::default() };
        let gathering = committer.gathering.clone();
        thread::Builder::new()
            .name("seqmark-store".into())
            .spawn(move || commit_batches(&database, &queue, &gathering))
            .map_err(|error| Code::Unavailable.error(format!("cannot start the store's thread: {error}")))?;
        Ok(committer)
    }

    /// Says that one more caller is waiting on a task, which may serve many. Call it before the
    /// task can see that caller. It only helps to size batches.
    pub fn note_caller(&self) {
        self.gathering.arrive();
    }

    /// Queues a task.
    pub fn submit(&self, task: Box<dyn Task>) {
        if let Err(mpsc::SendError(task)) = self.tasks.send(task) {
            task.finish(&Err(Code::Unavailable.error("the store's thread has stopped")));
        }
    }
}

fn commit_batches(database: &Database, queue: &Receiver<Box<dyn Task>>, gathering: &Gathering) {
    let (mut store, mut group, solo) =
        (database.store_for(true), GroupCommit::default(), SoloThreads::new(database.clone()));
    let (mut batch, mut deadline) = (Vec::new(), Instant::now());
    loop {
        let mut admit = |batch: &mut Vec<_>, task: Box<dyn Task>| match group
            .route(task.name(), || solo.has_room(task.name()))
        {
            Some(how) => solo.submit(how, task),
            None => batch.push(task),
        };
        // Before the queue, or the first caller to return would wake this thread for nothing.
        gathering.gather(deadline);
        while batch.is_empty() {
            let Ok(task) = queue.recv() else { return };
            admit(&mut batch, task);
        }
        queue
            .try_iter()
            .take(BATCH_TASKS_MAX.saturating_sub(batch.len()))
            .for_each(|task| admit(&mut batch, task));
        gathering.close_batch();
        let began = Instant::now();
        let verdicts =
            survive(|| Ok(group.commit(&mut store, batch.iter_mut().map(|task| &mut **task as _).collect())));
        let verdicts = verdicts.unwrap_or_else(|error| {
            store = database.store_for(true);
            vec![Verdict::Done(Err(error)); batch.len()]
        });
        deadline = gathering.expect_return(began.elapsed());
        for (task, verdict) in std::mem::take(&mut batch).into_iter().zip(verdicts) {
            match verdict {
                Verdict::Done(committed) => finish(task, &committed),
                Verdict::Solo(how) => solo.submit(how, task),
                Verdict::Again => batch.push(task),
            }
        }
    }
}

/// Turns a panic into an error, so that one bad batch does not end the thread.
fn survive<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Code::Other.error("the store's thread panicked; its log has the cause")))
}

fn finish(task: Box<dyn Task>, committed: &Result<()>) {
    // The panic has been printed, and the task's callers see it go.
    let _ = panic::catch_unwind(AssertUnwindSafe(|| task.finish(committed)));
}
