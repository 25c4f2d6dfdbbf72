//! Numbers of ledgers. The server holds none: those who arrive during one commit share the next.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use seqmark_core::{Code, Count, Date, Entry, Name, check_key};
use seqmark_drivers::Gathering;
use seqmark_records::KeyedCall;
use tokio::sync::oneshot;

use super::{Issuer, Reply, await_store};
use crate::access::Visitor;
use crate::caps::Refused;

/// The most callers in one commit.
const BATCH_CALLS_MAX: usize = 512;

pub(super) struct Call {
    key: String,
    date: Option<Date>,
    visitor: Visitor,
    reply: Reply<Entry>,
}

/// The calls that are waiting for one sequence.
pub(super) struct Queue {
    calls: Vec<Call>,
    gathering: Arc<Gathering>,
}

/// By key. A sequence is here for as long as a thread is serving it.
pub(super) type Queues = Mutex<HashMap<Box<str>, Queue>>;

impl Issuer {
    pub async fn issue(
        self: &Arc<Self>,
        visitor: &Visitor,
        name: &Name,
        key: String,
        date: Option<Date>,
    ) -> Result<Entry, Refused> {
        check_key(&key)?;
        self.admit(visitor, name, Count::ONE)?;
        let (sender, reply) = oneshot::channel();
        self.enqueue(name, Call { key, date, visitor: visitor.clone(), reply: sender });
        Ok(await_store(reply, &self.draw_waits).await.inspect_err(|_| visitor.give_back(1))?)
    }

    fn enqueue(self: &Arc<Self>, name: &Name, call: Call) {
        let mut queues = self.keyed.lock();
        let queue = queues.entry(name.key().into()).or_insert_with(|| {
            let queue = Queue { calls: Vec::new(), gathering: Arc::default() };
            let (issuer, name, gathering) = (self.clone(), name.clone(), queue.gathering.clone());
            tokio::task::spawn_blocking(move || issuer.record_keys(&name, &gathering));
            queue
        });
        queue.calls.push(call);
        queue.gathering.arrive();
    }

    fn record_keys(&self, name: &Name, gathering: &Gathering) {
        while let Some(mut batch) = self.next_batch(name) {
            let began = Instant::now();
            // A caller that has hung up may never send its key again.
            batch.retain(|call| !call.reply.is_closed());
            let calls: Vec<_> = batch
                .iter()
                .map(|call| KeyedCall { key: &call.key, date: call.date, actor: &call.visitor.actor })
                .collect();
            let record = std::panic::AssertUnwindSafe(|| self.database.issue_all(name, &calls));
            let numbers = std::panic::catch_unwind(record)
                .unwrap_or_else(|_| Err(Code::Other.error("the server failed; its log has the cause")))
                .unwrap_or_else(|error| vec![Err(error); batch.len()]);
            let deadline = gathering.expect_return(began.elapsed());
            for (Call { visitor, reply, .. }, number) in batch.into_iter().zip(numbers) {
                if number.is_ok() {
                    self.note_unheld(&visitor, name, 1);
                }
                drop(reply.send(number));
            }
            // In a file, a commit's time goes with its rows, so it is quicker to begin while the others are on their way.
            if !self.database.is_file() {
                gathering.gather(deadline);
            }
        }
    }

    fn next_batch(&self, name: &Name) -> Option<Vec<Call>> {
        let mut queues = self.keyed.lock();
        let Queue { calls: waiting, gathering } = queues.get_mut(name.key())?;
        gathering.close_batch();
        let batch: Vec<_> = waiting.drain(..waiting.len().min(BATCH_CALLS_MAX)).collect();
        if batch.is_empty() {
            queues.remove(name.key());
        }
        Some(batch).filter(|batch| !batch.is_empty())
    }
}
