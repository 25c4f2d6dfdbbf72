//! Reserving blocks of one sequence, on its own.

use std::cell::Cell;

use seqmark_core::{Error, Name, Record, Request, Reservation, Result, Rules};

use crate::admitted::Admitted;
use crate::stored::Used;
use crate::world::{BoundedClock, WAIT_MS_MAX};
use crate::{Attempt, Hold, Records, Setback, Store, World};

/// What a piece of work can do with its sequence.
pub trait Session {
    /// A name's record, deleted or not.
    fn record(&mut self, name: &Name) -> Result<Option<&Record>>;

    /// Reserves a block. It is not durable until the work is told so.
    fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation>;
}

/// Reservations from one sequence, which are to be committed.
pub trait Work {
    /// The sequence.
    fn name(&self) -> &Name;

    /// Reserves what it needs, and shows it to nobody. It is run again if it loses a race, and must
    /// then forget what it had.
    fn run(&mut self, session: &mut dyn Session);

    /// Whether it only counts usage, and so has no need of a counter's database.
    fn only_counts(&self) -> bool {
        false
    }

    /// IDs to count towards the sequence's usage, after a run.
    fn used(&self) -> u64 {
        0
    }

    /// Whether it is one request from a program that has opened the store itself. A server counts its own.
    fn is_direct(&self) -> bool {
        false
    }
}

/// One request, counted as it is reserved.
struct Single<'a> {
    request: &'a Request,
    actor: &'a str,
    result: Option<Result<Reservation>>,
}

impl Work for Single<'_> {
    fn name(&self) -> &Name {
        &self.request.name
    }

    fn run(&mut self, session: &mut dyn Session) {
        self.result = Some(session.reserve(self.request, self.actor));
    }

    fn used(&self) -> u64 {
        self.result.iter().flatten().map(|reservation| reservation.block.count()).sum()
    }

    fn is_direct(&self) -> bool {
        true
    }
}

/// A session on a copy of one record, with no head.
struct RecordSession<'a, W> {
    record: Option<Record>,
    /// Only read if the sequence is missing.
    rules: Option<&'a Rules>,
    clock: BoundedClock<'a, W>,
}

impl<W: World> Session for RecordSession<'_, W> {
    fn record(&mut self, _: &Name) -> Result<Option<&Record>> {
        Ok(self.record.as_ref())
    }

    fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation> {
        seqmark_core::reserve(&mut self.record, request, actor, self.rules, &self.clock)
    }
}

/// A session in which every reservation fails.
pub(crate) struct Failing<'a>(pub Option<&'a Record>, pub &'a Error);

impl Session for Failing<'_> {
    fn record(&mut self, _: &Name) -> Result<Option<&Record>> {
        Ok(self.0)
    }

    fn reserve(&mut self, _: &Request, _: &str) -> Result<Reservation> {
        Err(self.1.clone())
    }
}

/// What came of running work on a copy of a record.
pub(crate) enum Trial {
    /// Only its position or its usage has moved.
    Moved(Box<Admitted>),
    Unchanged,
    /// It was created or reported, which must be audited.
    NeedsHead,
    /// It would have had to wait longer for the clock.
    NeedsTime,
}

pub(crate) fn run_all(works: &mut [&mut dyn Work], session: &mut dyn Session) -> Used {
    works.iter_mut().for_each(|work| work.run(session));
    Used::by(works)
}

impl Used {
    pub fn by(works: &[&mut dyn Work]) -> Used {
        let mut used = Used::default();
        for work in works.iter().filter(|work| work.used() > 0) {
            used.ids = used.ids.saturating_add(work.used());
            if work.is_direct() {
                used.direct = [used.direct[0].saturating_add(work.used()), used.direct[1] + 1];
            }
        }
        used
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Reserves a block, and returns only once that is durable.
    pub fn reserve(&mut self, request: &Request) -> Result<Reservation> {
        let actor = self.actor.clone();
        let mut single = Single { request, actor: &actor, result: None };
        self.draw_solo(&request.name, Hold::Records, &mut [&mut single])?;
        single.result.expect("it has been run")
    }

    /// Runs work on one sequence, whatever that takes, and commits it. On an error, none of its
    /// blocks may be issued. `hold` is for the first look at the record.
    pub fn draw_solo(&mut self, name: &Name, hold: Hold, works: &mut [&mut dyn Work]) -> Result<()> {
        self.retrying(|store| {
            let Some(admitted) = store.admit(name, hold)? else { return store.draw_with_head(name, works) };
            if let Some(record) = admitted.record().filter(|record| record.counter().is_some()) {
                store.records.release();
                return store.draw_from_counter(record, works);
            }
            let is_live = admitted.record().and_then(Record::definition).is_some();
            let rules = if is_live { None } else { Some(store.setting(crate::store::RULES)?) };
            match store.try_on(admitted, rules.as_ref(), WAIT_MS_MAX, works) {
                Trial::Moved(drawn) => store.commit_draw(name, *drawn),
                Trial::Unchanged | Trial::NeedsTime => Ok(()),
                Trial::NeedsHead => store.draw_with_head(name, works),
            }
        })
    }

    /// Runs work as a part of a change, since it creates its sequence or reports a rewind.
    fn draw_with_head(&mut self, name: &Name, works: &mut [&mut dyn Work]) -> Attempt<()> {
        // The head is always taken before any record, or two writers could wait for each other.
        self.records.release();
        let mut transaction = self.begin(&[name])?;
        if transaction.record(name)?.and_then(Record::counter).is_some() {
            return Err(Setback::changed(name));
        }
        let used = run_all(works, &mut transaction);
        transaction.count(name, used)?;
        transaction.commit()
    }

    /// Runs work on a copy of a record, which may wait so long for the clock.
    pub(crate) fn try_on(
        &self,
        admitted: Admitted,
        rules: Option<&Rules>,
        wait_ms: u32,
        works: &mut [&mut dyn Work],
    ) -> Trial {
        let (before, left_ms) = (admitted.record(), Cell::new(wait_ms));
        let clock = BoundedClock::new(&self.world, &left_ms);
        let mut session = RecordSession { record: before.cloned(), rules, clock };
        let used = run_all(works, &mut session);
        if session.clock.gave_up.get() && wait_ms == 0 {
            return Trial::NeedsTime;
        }
        match session.record {
            None => Trial::Unchanged,
            Some(after) if after.check_known().is_err() => Trial::Unchanged,
            Some(after) if Some(after.version()) != before.map(Record::version) => Trial::NeedsHead,
            Some(after) if used.ids == 0 && Some(&after) == before => Trial::Unchanged,
            Some(after) => Trial::Moved(Box::new(admitted.drawn(after, used, self.world.now_ms()))),
        }
    }
}
