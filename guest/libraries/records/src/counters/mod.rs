//! Sequences whose counter is in the user's own database.
//!
//! For a draw that database commits first, and ours then remembers how far it got. So ours is never
//! ahead of a healthy counter, and one that is behind ours has gone back. Ours has the last word: if
//! the sequence was changed in between, the block is thrown away, since the change did not know of it.
//!
//! A cell is always locked before anything of ours is held, or two writers could wait for each other.

mod changing;
mod native;

use seqmark_core::{Code, Counter, Drawable, Name, Record, Request, Reservation, Result, report_rewind};

use crate::draw::{Failing, run_all};
use crate::stored::Used;
use crate::{Attempt, Hold, OpenCounter, Records, Session, Setback, Store, Work, World};

pub(crate) use self::changing::check_may_leave_unread;

/// How far a counter has got. For a native sequence, that is its first free value, if it has one. A cell has
/// nothing to add, since its record has caught up with it.
pub(crate) type CounterPosition = Result<Option<Option<i64>>>;

/// A session on one such sequence.
struct Counted<'a> {
    record: Record,
    /// For a native sequence, which gives values only when it is asked.
    native: Option<(&'a mut dyn OpenCounter, &'a Counter)>,
    /// Why the counter cannot be used.
    fault: Result<()>,
    has_reserved: bool,
    /// A request that showed the cell and the store both to have gone back, and who sent it.
    report: Option<(Request, String)>,
}

impl Session for Counted<'_> {
    fn record(&mut self, _: &Name) -> Result<Option<&Record>> {
        Ok(Some(&self.record))
    }

    fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation> {
        self.fault.clone()?;
        let mut drawable = Drawable::check(&mut self.record)?;
        let reservation = match &mut self.native {
            Some((open, counter)) => native::reserve(*open, counter, drawable, request),
            None => drawable.take_from_cell(request).inspect_err(|error| {
                if error.code == Code::StoreRewound {
                    self.report = Some((request.clone(), actor.into()));
                }
            }),
        };
        reservation.inspect(|_| self.has_reserved = true)
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// One attempt at running work on a sequence that had this record a moment ago.
    pub(crate) fn draw_from_counter(&mut self, record: &Record, works: &mut [&mut dyn Work]) -> Attempt<()> {
        let (name, Some(counter)) = (record.name(), record.counter()) else { return Ok(()) };
        if works.iter().all(|work| work.only_counts()) {
            return Ok(self.remember(None, record, Used::by(works)).map(drop)?);
        }
        // The counter's failure is an answer to these requests, and no failure of the store.
        let refuse = |works: &mut [&mut dyn Work], error| {
            run_all(works, &mut Failing(Some(record), &error));
            Ok(())
        };
        let opened = self.world.open_counter(counter).and_then(|mut open| {
            let cell = if counter.kind.is_native() { None } else { Some(open.lock_cell()?) };
            Ok((cell, open))
        });
        let (cell, mut open) = match opened {
            Ok(opened) => opened,
            Err(error) => return refuse(works, error),
        };
        // Read again, so that it is from no earlier than the lock.
        let (_, found) = self.read_one(name, Hold::Nothing)?;
        let Some(mut worked) =
            found.and_then(|(stored, _)| stored.record).filter(|now| now.counter() == Some(counter))
        else {
            return Err(Setback::changed(name));
        };
        let fault = cell.map_or(Ok(()), |cell| worked.follow(cell));
        let native = cell.is_none().then_some((&mut *open as &mut dyn OpenCounter, counter));
        let mut session = Counted { record: worked, native, fault, has_reserved: false, report: None };
        let used = run_all(works, &mut session);
        let Counted { record: worked, has_reserved, report, .. } = session;
        if has_reserved {
            let written = if cell.is_some() { set_cell(&mut *open, &worked) } else { Ok(()) };
            if let Err(error) = written.and_then(|()| open.commit()) {
                return refuse(works, error);
            }
        } else {
            drop(open);
        }
        if let Some((request, actor)) = report {
            self.transact(&[name], |transaction| {
                let mut slot = transaction.record(name)?.cloned();
                report_rewind(&mut slot, &request, &actor)?;
                slot.map_or(Ok(()), |record| transaction.put(record, "rewound", &actor))
            })?;
        }
        if (has_reserved || used.ids > 0) && !self.remember(has_reserved.then_some(&worked), record, used)? {
            return Err(Setback::changed(name));
        }
        Ok(())
    }

    /// Notes how far a copy of a record got, unless the sequence has been changed since it was made.
    fn remember(&mut self, worked: Option<&Record>, of: &Record, used: Used) -> Result<bool> {
        let name = of.name();
        self.retrying(|store| {
            let Some(admitted) = store.admit(name, Hold::Records)? else { return Ok(false) };
            let Some(mut record) = admitted.record().cloned() else { return Ok(false) };
            record.check_known()?;
            if let Some(worked) = worked {
                if record.version() != worked.version() || record.counter() != worked.counter() {
                    return Ok(false);
                }
                record.remember(worked);
            }
            // Even if that moved nothing: on Galera, only a write meets a change on another node.
            store.commit_draw(name, admitted.drawn(record, used, store.world.now_ms()))?;
            Ok(true)
        })
    }

    /// Sentences on the ways in which a sequence's counter could repeat IDs.
    pub fn counter_warnings(&mut self, name: &Name) -> Result<Vec<String>> {
        self.counter_of(name)?.map_or(Ok(Vec::new()), |counter| self.world.open_counter(&counter)?.risks())
    }

    fn counter_of(&mut self, name: &Name) -> Result<Option<Counter>> {
        Ok(self.record(name)?.and_then(|record| record.counter().cloned()))
    }
}

fn set_cell(open: &mut dyn OpenCounter, record: &Record) -> Result<()> {
    record.cell()?.map_or(Ok(()), |value| open.set_cell(value))
}
