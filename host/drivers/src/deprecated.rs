//! What release 1.0.0 exported and the store no longer needs, as a thin layer over what it has.

#![expect(deprecated)]

use std::collections::HashMap;
use std::sync::mpsc::{self, Sender};
use std::thread;

use seqmark_core::{Code, Import, Name, Record, Result, Sequence, check_import_size};
use seqmark_records::{Follower, Hold, ImportReport, News, Work};
use serde::{Deserialize, Serialize};

use crate::group_commit::survive;
use crate::{Database, Meter, Session, now_ms};

/// A name's record, and how fast it is being used.
#[deprecated(note = "use `seqmark_records::Follower`")]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The definition and position.
    pub record: Record,
    /// None until it is first used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meter: Option<Box<Meter>>,
}

impl Entry {
    /// The sequence as it stands at a time, unless it is deleted.
    pub fn sequence(&self, now_ms: i64) -> Option<Sequence> {
        let activity = Some(self.meter.as_ref().map(|meter| meter.activity(now_ms)).unwrap_or_default());
        Some(Sequence { activity, ..self.record.sequence()?.at(now_ms.try_into().unwrap_or(0)) })
    }
}

/// The entries that were written after some point.
#[deprecated(note = "use `seqmark_records::Follower`")]
pub struct Changes {
    /// The entries, in no order. Some may have been given before.
    pub entries: Vec<Entry>,
    /// They are all that there is: the store went back, or nothing had been read before.
    pub complete: bool,
    /// Why some entries could not be read.
    pub damage: Vec<seqmark_core::Error>,
    /// What to pass to the next [`Database::changes`].
    pub stamp: i64,
}

impl Database {
    /// The entries written since a stamp that an earlier call returned, or all of them.
    #[deprecated(note = "use `seqmark_records::Follower`")]
    pub fn changes(&self, since: Option<i64>) -> Result<Changes> {
        let mut changes = Changes { entries: Vec::new(), complete: false, damage: Vec::new(), stamp: 0 };
        let head = Follower::at(since).catch_up(&mut self.store(), |news| match news {
            News::Written(record, meter) => changes.entries.push(Entry { record: *record, meter }),
            News::Damaged(error) => changes.damage.push(error),
            _ => changes.complete = true,
        })?;
        Ok(Changes { stamp: head.stamp, ..changes })
    }
}

/// What importing would do to the records that `current` finds, with the records to save.
#[deprecated(note = "use `seqmark_records::plan_import`")]
pub fn plan_import(
    imports: &[Import],
    margin: u64,
    mut current: impl FnMut(&Import) -> Result<Option<Record>>,
) -> Result<(ImportReport, Vec<Record>)> {
    check_import_size(imports.len())?;
    let (mut sequences, mut records, mut names) = (Vec::new(), Vec::new(), HashMap::new());
    for import in imports {
        if let Some(twin) = names.insert(import.name.key(), &import.name) {
            return Err(
                Code::Invalid.error(format!("{twin} and {} are one name here; keep one", import.name))
            );
        }
        let (record, imported) = seqmark_records::plan_import(
            &import.clone().into(),
            current(import)?.as_ref(),
            margin,
            now_ms(),
        )?;
        records.extend(record);
        sequences.push(imported);
    }
    Ok((ImportReport { sequences }, records))
}

/// Work for a [`Committer`].
#[deprecated(note = "use `Task`, which can be run again and so needs no lock")]
pub trait Job: Send {
    /// The sequence that it reserves from.
    fn name(&self) -> &Name;

    /// Reserves what it needs, and shows it to nobody. Not called if the batch could not begin.
    fn run(&mut self, session: &mut dyn Session);

    /// Learns whether the batch is durable. If it is not, its blocks must never be issued.
    fn finish(self: Box<Self>, committed: &Result<()>);
}

/// A job as work, which fails if it would have to be run again.
struct Once<'a>(&'a mut dyn Job, u32);

impl Work for Once<'_> {
    fn name(&self) -> &Name {
        self.0.name()
    }

    fn run(&mut self, session: &mut dyn Session) {
        self.1 += 1;
        if self.1 == 1 {
            self.0.run(session);
        }
    }
}

/// Runs jobs on a thread of its own, in order. The thread ends when this is dropped.
#[deprecated(note = "use `GroupCommitter`")]
pub struct Committer(Sender<Box<dyn Job>>);

impl Committer {
    /// Starts the thread.
    pub fn start(database: Database) -> Result<Committer> {
        let (jobs, queue) = mpsc::channel::<Box<dyn Job>>();
        let serve = move || {
            for mut job in queue {
                let committed = survive(|| commit(&database, &mut *job));
                job.finish(&committed);
            }
        };
        let started = thread::Builder::new().name("seqmark-store".into()).spawn(serve);
        started
            .map_err(|error| Code::Unavailable.error(format!("cannot start the store's thread: {error}")))?;
        Ok(Committer(jobs))
    }

    /// Does nothing.
    pub fn note_caller(&self) {}

    /// Queues a job.
    pub fn submit(&self, job: Box<dyn Job>) {
        if let Err(mpsc::SendError(job)) = self.0.send(job) {
            job.finish(&Err(Code::Unavailable.error("the store's thread has stopped")));
        }
    }
}

fn commit(database: &Database, job: &mut dyn Job) -> Result<()> {
    let name = job.name().clone();
    let has_counter = database.write(|transaction| {
        let has_counter = transaction.record(&name)?.and_then(Record::counter).is_some();
        if !has_counter {
            job.run(transaction);
        }
        Ok(has_counter)
    })?;
    let mut once = Once(job, 0);
    if has_counter {
        database.store().draw_solo(&name, Hold::Nothing, &mut [&mut once])?;
    }
    if once.1 > 1 {
        Err(Code::Unavailable.error(format!("{name} was changed just now; try again")))
    } else {
        Ok(())
    }
}
