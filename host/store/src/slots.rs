//! A bounded number of connections, which callers take turns at.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use seqmark_core::{Code, Result};

/// The most connections that one process reads a store with, or opens to a counter's database.
pub(crate) const CONNECTIONS_MAX: usize = 8;
const WAIT_MAX: Duration = Duration::from_secs(8);

/// Each slot is empty, or has a connection that is idle.
pub(crate) struct Slots<T> {
    /// The last to be freed is taken first, so that a quiet process needs only one connection.
    free: Mutex<Vec<Option<T>>>,
    freed: Condvar,
}

impl<T> Default for Slots<T> {
    fn default() -> Slots<T> {
        Slots { free: Mutex::new((0..CONNECTIONS_MAX).map(|_| None).collect()), freed: Condvar::new() }
    }
}

/// A slot that is in use. It is freed even by a panic.
struct Taken<'a, T>(&'a Slots<T>, Option<T>);

impl<T> Drop for Taken<'_, T> {
    fn drop(&mut self) {
        let mut free = self.0.free.lock();
        let place = if self.1.is_some() { free.len() } else { 0 };
        free.insert(place, self.1.take());
        self.0.freed.notify_one();
    }
}

impl<T> Slots<T> {
    /// Gives `work` a slot, once one is free. What it leaves there is kept for the next caller.
    pub fn with<R>(&self, work: impl FnOnce(&mut Option<T>) -> Result<R>) -> Result<R> {
        let mut free = self.free.lock();
        self.freed.wait_while_until(&mut free, |free| free.is_empty(), Instant::now() + WAIT_MAX);
        let busy = || {
            Code::Unavailable.error(format!("all {CONNECTIONS_MAX} connections to the database stayed busy"))
        };
        let mut taken = Taken(self, free.pop().ok_or_else(busy)?);
        drop(free);
        work(&mut taken.1)
    }

    /// Takes out the idle connections.
    pub fn drain(&self) -> Vec<T> {
        self.free.lock().iter_mut().filter_map(Option::take).collect()
    }
}
