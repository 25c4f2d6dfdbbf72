//! A thread that takes reservations in batches, so that they commit together.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use seqmark_core::{Code, Name, Record, Request, Reservation, Result};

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
    /// Reserves what it needs, and shows it to nobody. Not called if the batch could not begin.
    fn run(&mut self, session: &mut dyn Session);

    /// Learns whether the batch is durable. If it is not, its blocks must never be issued.
    fn finish(self: Box<Self>, committed: &Result<()>);
}

/// Runs jobs on a thread of its own, in order. The thread ends when this is dropped.
pub struct Committer {
    jobs: Sender<Box<dyn Job>>,
}

impl Committer {
    /// Starts the thread.
    pub fn start(database: Database) -> Result<Committer> {
        let (jobs, queue) = mpsc::channel();
        thread::Builder::new()
            .name("seqmark-store".into())
            .spawn(move || commit_batches(&database, &queue))
            .map_err(|error| Code::Unavailable.error(format!("cannot start the store's thread: {error}")))?;
        Ok(Committer { jobs })
    }

    /// Queues a job.
    pub fn submit(&self, job: Box<dyn Job>) {
        if let Err(mpsc::SendError(job)) = self.jobs.send(job) {
            job.finish(&Err(Code::Unavailable.error("the store's thread has stopped")));
        }
    }
}

fn commit_batches(database: &Database, queue: &Receiver<Box<dyn Job>>) {
    while let Ok(first) = queue.recv() {
        let mut batch = vec![first];
        let committed = database.write(|transaction| {
            // Only now, so that what arrived during the wait for the lock shares this commit.
            batch.extend(queue.try_iter().take(BATCH_JOBS_MAX));
            batch.iter_mut().for_each(|job| job.run(transaction));
            Ok(())
        });
        if committed.as_ref().is_err_and(|error| error.code == Code::Unavailable) {
            // They have waited on the same store. Tell them now, not after a time-out each.
            batch.extend(queue.try_iter());
        }
        batch.into_iter().for_each(|job| job.finish(&committed));
    }
}
