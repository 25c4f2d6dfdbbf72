//! A bounded number of connections, which callers take in the order in which they came.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use parking_lot::Mutex;
use seqmark_core::{Code, Result};

/// The most connections that one process reads a store with, draws with, or opens to a counter's database.
pub(crate) const CONNECTIONS_MAX: usize = 8;
const WAIT_MAX: Duration = Duration::from_secs(8);

/// Each slot is empty, or has a connection that is idle.
pub(crate) struct Slots<T> {
    pub count: usize,
    queue: Mutex<Queue<T>>,
}

struct Queue<T> {
    /// The last to be freed is taken first, so that a quiet process needs only one connection.
    free: Vec<Option<T>>,
    waiting: VecDeque<SyncSender<Option<T>>>,
}

/// A slot that is in use. What is left in it is kept for the next caller, even after a panic.
pub(crate) struct Slot<T>(Arc<Slots<T>>, Option<T>);

impl<T> Slots<T> {
    pub fn new(count: usize) -> Arc<Slots<T>> {
        let queue = Queue { free: (0..count).map(|_| None).collect(), waiting: VecDeque::new() };
        Arc::new(Slots { count, queue: Mutex::new(queue) })
    }

    /// Waits for a slot.
    pub fn take(self: &Arc<Self>) -> Result<Slot<T>> {
        let mut queue = self.queue.lock();
        if let Some(content) = queue.free.pop() {
            return Ok(Slot(self.clone(), content));
        }
        // With no buffer, so that nothing is handed to a caller who has given up.
        let (sender, turn) = sync_channel(0);
        queue.waiting.push_back(sender);
        drop(queue);
        let busy = |_| Code::Unavailable.error("the connections to the database stayed busy");
        turn.recv_timeout(WAIT_MAX).map(|content| Slot(self.clone(), content)).map_err(busy)
    }
}

impl<T> Drop for Slot<T> {
    fn drop(&mut self) {
        let (mut queue, mut content) = (self.0.queue.lock(), self.1.take());
        while let Some(waiter) = queue.waiting.pop_front() {
            let Err(unsent) = waiter.send(content) else { return };
            content = unsent.0;
        }
        let place = if content.is_some() { queue.free.len() } else { 0 };
        queue.free.insert(place, content);
    }
}

impl<T> Deref for Slot<T> {
    type Target = Option<T>;

    fn deref(&self) -> &Option<T> {
        &self.1
    }
}

impl<T> DerefMut for Slot<T> {
    fn deref_mut(&mut self) -> &mut Option<T> {
        &mut self.1
    }
}
