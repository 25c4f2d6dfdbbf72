//! The threads that draw from counters, apart from the store's, so that a row which is locked, or a
//! database which is down, stalls no sequence elsewhere.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use seqmark_core::{Code, Counter, Result};

use super::changed_just_now;
use crate::committer::{finish, survive};
use crate::slots::CONNECTIONS_MAX;
use crate::{Database, Job};

/// For each database. The connections that are left are for operators' changes.
const THREADS_MAX: usize = CONNECTIONS_MAX - 2;

type Jobs = VecDeque<(Counter, Box<dyn Job>)>;

/// The work for one database. A sequence has one thread at a time, as its row has one lock.
#[derive(Default)]
struct Queue {
    /// By key, for each sequence that is waiting or being served.
    jobs: HashMap<String, Jobs>,
    /// The keys of those that are waiting, in turn.
    waiting: VecDeque<String>,
    threads: usize,
}

#[derive(Clone)]
pub(crate) struct Workers {
    database: Database,
    /// By URL.
    queues: Arc<Mutex<HashMap<String, Queue>>>,
}

impl Workers {
    pub fn new(database: Database) -> Workers {
        Workers { database, queues: Arc::default() }
    }

    pub fn submit(&self, counter: Counter, job: Box<dyn Job>) {
        let (url, key) = (counter.url().to_owned(), job.name().key().to_owned());
        let mut queues = self.queues.lock();
        let queue = queues.entry(url.clone()).or_default();
        if let Some(jobs) = queue.jobs.get_mut(&key) {
            return jobs.push_back((counter, job));
        }
        if queue.threads < THREADS_MAX {
            let workers = self.clone();
            match thread::Builder::new().name("seqmark-counter".into()).spawn(move || workers.work(&url)) {
                Ok(_) => queue.threads += 1,
                Err(error) if queue.threads == 0 => {
                    drop(queues);
                    return job
                        .finish(&Err(Code::Unavailable.error(format!("cannot start a thread: {error}"))));
                }
                Err(_) => {}
            }
        }
        queue.jobs.insert(key.clone(), [(counter, job)].into());
        queue.waiting.push_back(key);
    }

    fn work(&self, url: &str) {
        let mut served = None;
        while let Some((key, mut jobs)) = self.take_turn(url, served) {
            while let Some((counter, job)) = jobs.pop_front() {
                if let Err(error) = self.run(&counter, job) {
                    // They would wait on the same row or database. Tell them now, not after a time-out each.
                    jobs.drain(..).for_each(|(_, job)| finish(job, &Err(error.clone())));
                }
            }
            served = Some(key);
        }
    }

    /// Hands back the sequence that was served, and takes the next that is waiting, with its jobs.
    fn take_turn(&self, url: &str, served: Option<String>) -> Option<(String, Jobs)> {
        let mut queues = self.queues.lock();
        let queue = queues.get_mut(url)?;
        match served {
            Some(key) if queue.jobs[&key].is_empty() => drop(queue.jobs.remove(&key)),
            served => queue.waiting.extend(served),
        }
        let Some(key) = queue.waiting.pop_front() else {
            queue.threads -= 1;
            return None;
        };
        let jobs = std::mem::take(queue.jobs.get_mut(&key)?);
        Some((key, jobs))
    }

    /// Fails only if the counter is unavailable.
    fn run(&self, counter: &Counter, mut job: Box<dyn Job>) -> Result<()> {
        let name = job.name().clone();
        let committed = survive(|| self.database.reserve_outside(&name, counter, |session| job.run(session)));
        let _ = survive(|| {
            match &committed {
                Ok(None) => job.overtaken(changed_just_now(&name)),
                committed => job.finish(&committed.clone().map(drop)),
            }
            Ok(())
        });
        committed.err().filter(|error| error.code == Code::Unavailable).map_or(Ok(()), Err)
    }
}
