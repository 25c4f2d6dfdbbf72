//! Reserving blocks of one sequence, on its own.

use std::cell::Cell;

use seqmark_core::{
    Error, ExtendedRules, Name, Purpose, Record, Request, Reservation, Result, Shaped, report_rewind,
    reserve_or_create,
};

use crate::world::{BoundedClock, WAIT_MS_MAX};
use crate::{Head, Hold, Records, Revision, Store, Stored, World, Write};

/// What a piece of work can do with its sequence.
pub trait Session {
    /// A name's record, deleted or not.
    fn record(&mut self, name: &Name) -> Result<Option<&Record>>;

    /// Reserves a block. It is not durable until the work is told so.
    fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation>;

    /// Like [`reserve`](Self::reserve), for a holder that can scatter IDs and write numbers.
    fn reserve_for(&mut self, request: &Request, _: Purpose, actor: &str) -> Result<Shaped> {
        self.reserve(request, actor).map(Into::into)
    }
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

/// What a run of work adds to its sequence's usage.
#[derive(Clone, Copy, Default)]
pub(crate) struct Used {
    pub ids: u64,
    /// The part that went to direct holders, and their requests.
    pub direct: [u64; 2],
}

/// One request, counted as it is reserved.
struct Single<'a> {
    request: &'a Request,
    actor: &'a str,
    purpose: Purpose,
    result: Option<Result<Shaped>>,
}

impl Work for Single<'_> {
    fn name(&self) -> &Name {
        &self.request.name
    }

    fn run(&mut self, session: &mut dyn Session) {
        self.result = Some(session.reserve_for(self.request, self.purpose, self.actor));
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
    rules: Option<&'a ExtendedRules>,
    clock: BoundedClock<'a, W>,
}

impl<W: World> Session for RecordSession<'_, W> {
    fn record(&mut self, _: &Name) -> Result<Option<&Record>> {
        Ok(self.record.as_ref())
    }

    fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation> {
        Ok(self.reserve_for(request, Purpose::Block, actor)?.base)
    }

    fn reserve_for(&mut self, request: &Request, purpose: Purpose, actor: &str) -> Result<Shaped> {
        report_rewind(&mut self.record, request, actor)?;
        let options = || Ok(self.rules.and_then(|rules| rules.options_for(&request.name)));
        reserve_or_create(&mut self.record, request, purpose, &self.clock, options)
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
    Moved(Box<Write>),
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
        Ok(self.reserve_for(request, Purpose::Block)?.base)
    }

    /// Like [`reserve`](Self::reserve), for a holder that can scatter IDs and write numbers.
    pub fn reserve_for(&mut self, request: &Request, purpose: Purpose) -> Result<Shaped> {
        let actor = self.actor.clone();
        let mut single = Single { request, actor: &actor, purpose, result: None };
        self.draw_solo(&request.name, Hold::Records, &mut [&mut single])?;
        single.result.expect("it has been run")
    }

    /// Runs work on one sequence, whatever that takes, and commits it. On an error, none of its
    /// blocks may be issued. `hold` is for the first look at the record.
    pub fn draw_solo(&mut self, name: &Name, hold: Hold, works: &mut [&mut dyn Work]) -> Result<()> {
        self.retrying(|store| {
            let (head, found) = store.read_one(name, hold)?;
            store.admit_draws(&head)?;
            let (stored, revision) =
                found.map_or_else(Default::default, |(stored, revision)| (stored, Some(revision)));
            if !stored.may_draw_under(&head) {
                store.records.release();
                store.transact(&[name], |_| Ok(()))?;
                return Err(store.changed_just_now(name));
            }
            if let Some(record) = stored.record.as_ref().filter(|record| record.counter().is_some()) {
                store.records.release();
                return store.draw_from_counter(record, works);
            }
            let is_live = stored.record.as_ref().and_then(Record::definition).is_some();
            let rules = (!is_live).then(|| store.extended_rules()).transpose()?;
            match store.try_on(name, &stored, revision, rules.as_ref(), WAIT_MS_MAX, works) {
                Trial::Moved(write) => store.commit_one(name, *write),
                Trial::Unchanged | Trial::NeedsTime => Ok(()),
                Trial::NeedsHead => {
                    // The head is always taken before any record, or two writers could wait for each other.
                    store.records.release();
                    let mut transaction = store.begin(&[name])?;
                    if transaction.record(name)?.and_then(Record::counter).is_some() {
                        return Err(transaction.store.changed_just_now(name));
                    }
                    let used = run_all(works, &mut transaction);
                    transaction.count_used(name, used)?;
                    transaction.commit()
                }
            }
        })
    }

    pub(crate) fn try_on(
        &self,
        name: &Name,
        stored: &Stored,
        expected: Option<Revision>,
        rules: Option<&ExtendedRules>,
        wait_ms: u32,
        works: &mut [&mut dyn Work],
    ) -> Trial {
        if stored.is_renumbering() {
            return Trial::NeedsHead;
        }
        let wait_ms = Cell::new(wait_ms);
        let may_wait = wait_ms.get() > 0;
        let mut lone = RecordSession {
            record: stored.record.clone(),
            rules,
            clock: BoundedClock::new(&self.world, &wait_ms),
        };
        let used = run_all(works, &mut lone);
        let version = |record: &Option<Record>| record.as_ref().map(Record::version);
        if lone.clock.gave_up.get() && !may_wait {
            return Trial::NeedsTime;
        } else if lone.record.as_ref().is_none_or(|record| record.check_needs().is_err()) {
            return Trial::Unchanged;
        } else if version(&lone.record) != version(&stored.record) {
            return Trial::NeedsHead;
        } else if used.ids == 0 && lone.record == stored.record {
            return Trial::Unchanged;
        }
        let Stored { meter, direct, staged, .. } = stored;
        let mut stored = Stored {
            record: lone.record,
            meter: meter.clone(),
            direct: direct.clone(),
            staged: staged.clone(),
        };
        let usage = stored.count(used, self.world.now_ms());
        Trial::Moved(Box::new(Write { key: name.key().into(), expected, stored, usage, ledger: Vec::new() }))
    }

    pub(crate) fn commit_one(&mut self, name: &Name, write: Write) -> Result<()> {
        let (head, revisions) = self.ask(|records| records.commit_each(std::slice::from_ref(&write)))?;
        self.admit_draws(&head)?;
        if revisions[0].is_some() && write.stored.may_draw_under(&head) {
            Ok(())
        } else {
            Err(self.changed_just_now(name))
        }
    }

    /// Refuses if the store has gone back. Any news that the head has is committed, and counts as a lost race.
    pub(crate) fn admit_draws(&mut self, head: &Head) -> Result<()> {
        if !head.has_news() {
            return head.check_serving();
        }
        self.records.release();
        let kept = self.touch();
        head.check_serving().and(kept)?;
        Err(self.lost("the store's head was changed just now"))
    }
}
