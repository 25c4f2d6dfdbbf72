//! A thread that takes reservations in batches, so that they commit together.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Instant;

use seqmark_core::{Code, Error, Name, Record, Request, Reservation, Result};

use crate::crowd::Crowd;
use crate::outside::Workers;
use crate::{Database, Transaction};

/// The most jobs in one commit, so that other writers get a turn.
const BATCH_JOBS_MAX: usize = 1_024;

/// What a job can do within its batch.
pub trait Session {
    /// A name's record, deleted or not.
    fn record(&mut self, name: &Name) -> Result<Option<&Record>>;

    /// Reserves a block. It is not durable until the job is told so.
    fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation>;
}

impl Session for Transaction<'_> {
    fn record(&mut self, name: &Name) -> Result<Option<&Record>> {
        Transaction::record(self, name)
    }

    fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation> {
        Transaction::reserve(self, request, actor)
    }
}

/// Work for a [`Committer`].
pub trait Job: Send {
    /// The sequence that it reserves from.
    fn name(&self) -> &Name;

    /// Reserves what it needs, and shows it to nobody. Not called if the batch could not begin.
    fn run(&mut self, session: &mut dyn Session);

    /// Learns whether the batch is durable. If it is not, its blocks must never be issued.
    fn finish(self: Box<Self>, committed: &Result<()>);

    /// Learns, in place of that, that a change to its sequence got in before its counter's commit was
    /// noted. Its blocks must never be issued, but it can be submitted again.
    fn overtaken(self: Box<Self>, error: Error) {
        self.finish(&Err(error));
    }
}

/// Runs jobs on a thread of its own, in order. The thread ends when this is dropped.
pub struct Committer {
    jobs: Sender<Box<dyn Job>>,
    crowd: Arc<Crowd>,
}

impl Committer {
    /// Starts the thread.
    pub fn start(database: Database) -> Result<Committer> {
        let (jobs, queue) = mpsc::channel();
        let committer = Committer { jobs, crowd: Arc::default() };
        let crowd = committer.crowd.clone();
        thread::Builder::new()
            .name("seqmark-store".into())
            .spawn(move || commit_batches(&database, &queue, &crowd))
            .map_err(|error| Code::Unavailable.error(format!("cannot start the store's thread: {error}")))?;
        Ok(committer)
    }

    /// Says that one more caller is waiting on a job, which may serve many. Call it before the
    /// job can see that caller. It only helps to size batches.
    pub fn note_caller(&self) {
        self.crowd.arrive();
    }

    /// Queues a job.
    pub fn submit(&self, job: Box<dyn Job>) {
        if let Err(mpsc::SendError(job)) = self.jobs.send(job) {
            job.finish(&Err(Code::Unavailable.error("the store's thread has stopped")));
        }
    }
}

fn commit_batches(database: &Database, queue: &Receiver<Box<dyn Job>>, crowd: &Crowd) {
    // A sequence whose crowd is on its way back. Its transaction begins without waiting for them.
    let (mut busy, mut deadline) = (None, Instant::now());
    let workers = Workers::new(database.clone());
    loop {
        let mut batch: Vec<Box<dyn Job>> = Vec::new();
        let Some(name) = busy.take().or_else(|| Some(batch.push_mut(queue.recv().ok()?).name().clone()))
        else {
            return;
        };
        let mut began = Instant::now();
        let work = |transaction: &mut Transaction| {
            // If this fails, the job that needs it finds out.
            let _ = transaction.record(&name);
            crowd.gather(deadline);
            began = Instant::now();
            batch.extend(queue.try_iter().take(BATCH_JOBS_MAX));
            crowd.close_batch();
            // Each job stays in the batch while it runs, so that it is told of a panic too.
            let mut place = 0;
            while let Some(job) = batch.get_mut(place) {
                if let Ok(Some(counter)) = transaction.counter(job.name()) {
                    workers.submit(counter, batch.remove(place));
                } else {
                    job.run(transaction);
                    place += 1;
                }
            }
            Ok(())
        };
        let committed = survive(|| database.write(work));
        if committed.as_ref().is_err_and(|error| error.code == Code::Unavailable) {
            // They have waited on the same store. Tell them now, not after a time-out each.
            batch.extend(queue.try_iter());
        }
        deadline = crowd.expect_return(began.elapsed());
        busy =
            batch.first().filter(|_| committed.is_ok() && crowd.is_expected()).map(|job| job.name().clone());
        batch.into_iter().for_each(|job| finish(job, &committed));
    }
}

/// Turns a panic into an error, so that one bad batch does not end the thread. Its transaction is
/// rolled back as its connection is dropped.
pub(crate) fn survive<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Code::Other.error("the store's thread panicked; its log has the cause")))
}

pub(crate) fn finish(job: Box<dyn Job>, committed: &Result<()>) {
    // The panic has been printed, and the job's callers see it go.
    let _ = panic::catch_unwind(AssertUnwindSafe(|| job.finish(committed)));
}
