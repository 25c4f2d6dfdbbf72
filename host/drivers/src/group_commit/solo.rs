//! The threads that draw from one sequence at a time, so that a row which is locked, or a counter whose
//! database is down, stalls no other sequence.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use seqmark_core::{Code, Name};
use seqmark_records::{Hold, Solo, Work};

use super::{Task, finish, survive};
use crate::Database;
use crate::slots::CONNECTIONS_MAX;

/// For each database. The connections that are left are for the shared commit, or for operators' changes.
const THREADS_MAX: usize = CONNECTIONS_MAX - 2;

type Tasks = (Hold, Vec<Box<dyn Task>>);

/// The work for one database. A sequence has one thread at a time, as its row has one lock.
#[derive(Default)]
struct Queue {
    /// By key, for each sequence that is waiting or being served.
    tasks: HashMap<String, Tasks>,
    /// The keys of those that are waiting, in turn.
    waiting: VecDeque<String>,
    threads: usize,
}

#[derive(Clone)]
pub(super) struct SoloThreads {
    database: Database,
    /// By the URL of a counter, and one for the store itself.
    queues: Arc<Mutex<HashMap<Option<String>, Queue>>>,
}

impl SoloThreads {
    pub fn new(database: Database) -> SoloThreads {
        SoloThreads { database, queues: Arc::default() }
    }

    /// Whether a sequence with no counter would wait for no other.
    pub fn has_room(&self, name: &Name) -> bool {
        self.queues
            .lock()
            .get(&None)
            .is_none_or(|queue| queue.threads < THREADS_MAX || queue.tasks.contains_key(name.key()))
    }

    pub fn submit(&self, how: Solo, task: Box<dyn Task>) {
        let (key, mut queues) = (task.name().key().to_owned(), self.queues.lock());
        let queue = queues.entry(how.counter.clone()).or_default();
        if let Some((hold, tasks)) = queue.tasks.get_mut(&key) {
            *hold = how.hold;
            return tasks.push(task);
        }
        if queue.threads < THREADS_MAX {
            let (threads, url) = (self.clone(), how.counter);
            match thread::Builder::new().name("seqmark-solo".into()).spawn(move || threads.work(&url)) {
                Ok(_) => queue.threads += 1,
                Err(error) if queue.threads == 0 => {
                    drop(queues);
                    return finish(
                        task,
                        &Err(Code::Unavailable.error(format!("cannot start a thread: {error}"))),
                    );
                }
                Err(_) => {}
            }
        }
        queue.tasks.insert(key.clone(), (how.hold, vec![task]));
        queue.waiting.push_back(key);
    }

    fn work(&self, url: &Option<String>) {
        let mut served = None;
        while let Some((key, (hold, mut tasks))) = self.take_turn(url, served) {
            let committed = survive(|| {
                let name = tasks[0].name().clone();
                let mut works: Vec<&mut dyn Work> = tasks.iter_mut().map(|task| &mut **task as _).collect();
                self.database.store_for(true).draw_solo(&name, hold, &mut works)
            });
            tasks.into_iter().for_each(|task| finish(task, &committed));
            served = Some(key);
        }
    }

    /// Hands back the sequence that was served, and takes the next that is waiting, with its tasks.
    fn take_turn(&self, url: &Option<String>, served: Option<String>) -> Option<(String, Tasks)> {
        let mut queues = self.queues.lock();
        let queue = queues.get_mut(url)?;
        match served {
            Some(key) if queue.tasks[&key].1.is_empty() => drop(queue.tasks.remove(&key)),
            served => queue.waiting.extend(served),
        }
        let Some(key) = queue.waiting.pop_front() else {
            queue.threads -= 1;
            return None;
        };
        let (hold, tasks) = queue.tasks.get_mut(&key)?;
        Some((key, (*hold, std::mem::take(tasks))))
    }
}
