//! The store's side of a draw: the guards that a record must pass, and taking a block from one that has.

use std::ops::RangeInclusive;

use crate::periods::GENERATION_BITS;
use crate::{
    Block, BlockSize, Clock, Count, Date, Kind, LedgerPlace, Number, Purpose, Record, Request, Reservation,
    Result, Rules, Shape, invariant, not_found, refuse, report_rewind,
};

/// `auto` adds at most this fraction of what is left, so that gaps cannot eat a small range.
pub const SURPLUS_DIVISOR: u64 = 1_000;

/// Takes a block from the record in `slot`. If that is missing or deleted, the `rules` may create it.
///
/// The caller must durably save `slot` if it has changed, before showing the block to anyone. That
/// holds for an error too: a rewind is recorded as `reporter`'s, so that every later caller is refused.
pub fn reserve(
    slot: &mut Option<Record>,
    request: &Request,
    reporter: &str,
    rules: Option<&Rules>,
    clock: &impl Clock,
) -> Result<Reservation> {
    let name = &request.name;
    if let Some(record) = slot {
        record.check_known()?;
        if record.counter().is_some() {
            refuse!(Other, "the counter of {name} is in a database that this store cannot use");
        }
    }
    report_rewind(slot, request, reporter)?;
    let mut draft = slot.clone();
    if let Some(rules) = rules {
        Record::autocreate(&mut draft, name, rules, clock.now_ms())?;
        draft.iter_mut().for_each(|record| record.give_key(|| clock.random()));
    }
    let mut record = draft.ok_or_else(|| not_found(name))?;
    let reserved = Drawable::check(&mut record).and_then(|drawable| drawable.take_unrecorded(request, clock));
    if reserved.is_ok() || record.rewound.is_some() {
        *slot = Some(record);
    }
    reserved
}

/// A ledger's number, and what its store must record of it.
pub struct Recorded {
    /// Where it stands.
    pub place: LedgerPlace,
    /// The number.
    pub number: Number,
    /// Its document's date.
    pub date: Date,
    /// Whether it [starts afresh](Record::starts_afresh).
    pub is_first: bool,
    /// The counters before it, if a margin has passed over them with no row in this period.
    pub in_doubt: Option<RangeInclusive<i64>>,
}

/// A record that has passed the guards. There is no other way to take IDs from one.
pub struct Drawable<'a>(&'a mut Record);

impl Drawable<'_> {
    /// The guards.
    pub fn check(record: &mut Record) -> Result<Drawable<'_>> {
        crate::check_not_halted()?;
        record.check_known()?;
        if let Some(seen) = record.rewound {
            return Err(record.rewound_error(seen));
        }
        if record.deleted {
            return Err(not_found(&record.name));
        }
        if record.definition.paused {
            refuse!(Denied, "{} is paused; try again once an admin has run `seqmark resume`", record.name);
        }
        Ok(Drawable(record))
    }

    /// The record.
    pub fn record(&self) -> &Record {
        self.0
    }

    fn take_unrecorded(mut self, request: &Request, clock: &impl Clock) -> Result<Reservation> {
        if self.0.has_ledger() {
            refuse!(
                Invalid,
                "{} keeps a ledger, so each number needs a key; give one to `next --key`, `next-number` or `POST .../number`",
                request.name
            );
        }
        self.take(request, clock)
    }

    /// Takes a ledger's next number for a date, or else for today. The store must record it in the same commit.
    pub fn take_recorded(&mut self, given: Option<Date>, clock: &impl Clock) -> Result<Recorded> {
        self.0.check_has_ledger()?;
        let (now_ms, name) = (clock.now_ms(), self.0.name.clone());
        let today = self.0.date_at(now_ms)?;
        let date = given.unwrap_or(today);
        self.0.check_date(date, today)?;
        let request = Request { purpose: Purpose::Numbers, ..Request::exactly(name, Count::ONE) };
        let mut draft = self.0.clone();
        let taken = match draft.definition.kind.format() {
            Some(_) => Drawable(&mut draft).take_templated(&request, now_ms, given)?,
            None => Drawable(&mut draft).take_counted(&request)?,
        };
        invariant!(taken.block.count() == 1, "a ledger reserves only the number that it records");
        let period = self.0.period(date.0);
        let (place @ (_, counter), start) = ((*period.start(), taken.block.first()), draft.definition.start);
        let (is_first, is_elsewhere) = (self.0.starts_afresh(place), !period.contains(&today.0));
        if is_elsewhere {
            draft.numbering_mut().is_dated = true;
        }
        *self.0 = draft;
        let in_doubt = (is_first && is_elsewhere && start < counter).then(|| start..=counter - 1);
        Ok(Recorded { place, number: taken.shape.number(counter), date, is_first, in_doubt })
    }

    /// Takes a block from a record that has [followed](Record::follow) its cell. A holder that has seen more than
    /// both of those is refused.
    pub fn take_from_cell(&mut self, request: &Request) -> Result<Reservation> {
        let mut slot = Some(self.0.clone());
        report_rewind(&mut slot, request, "")?;
        match slot.and_then(|record| record.rewound) {
            Some(seen) => Err(self.0.rewound_error(seen)),
            None => self.take_counted(request),
        }
    }

    /// Takes a block that the database's own sequence has given.
    pub fn take_native(&mut self, request: &Request, block: Block) -> Result<Reservation> {
        let (record, first) = (&self.0, block.first());
        if let Some(free) = record.first_free()
            && record.definition.distance(free, first) < 0
        {
            refuse!(
                StoreRewound,
                "the native sequence of {} gave {first}, but is known to have reached {free}; move it forward in its database",
                record.name
            );
        }
        Ok(self.reserved(request, block, Shape::Plain))
    }

    /// Takes a block of any kind. After an error the record must not be kept.
    pub(crate) fn take(&mut self, request: &Request, clock: &impl Clock) -> Result<Reservation> {
        match self.0.definition.kind {
            Kind::Time(layout) => {
                let counters = self.0.next_counters(layout, request, clock)?;
                Ok(self.reserved(request, counters, Shape::Time(layout)))
            }
            Kind::Plain { format: None, .. } | Kind::Ledger { format: None, .. } | Kind::Counted(_) => {
                self.take_counted(request)
            }
            _ => self.take_templated(request, clock.now_ms(), None),
        }
    }

    /// Takes a block from the period that it is now, or from that of a date.
    fn take_templated(&mut self, request: &Request, now_ms: u64, date: Option<Date>) -> Result<Reservation> {
        let shape = Shape::Template(Box::new(self.0.template_at(now_ms, date)?));
        shape.check(&self.0.name, request.purpose)?;
        let entered = match date.filter(|_| self.0.definition.kind.resets()) {
            Some(Date(day)) => Some(self.0.enter_day(self.0.period(day), day, now_ms)),
            None => self.0.enter(now_ms)?,
        };
        let taken = self.take_counted(request)?;
        self.0.leave(entered);
        let open_from = self.0.open_from();
        if let Some(numbering) = &mut self.0.numbering {
            numbering.periods.shorten(open_from);
        }
        let period = shape.period().map_or(0, |day| day.cast_unsigned() << GENERATION_BITS);
        Ok(Reservation { generation: taken.generation | period, shape, ..taken })
    }

    fn take_counted(&mut self, request: &Request) -> Result<Reservation> {
        let Record { name, definition, .. } = &*self.0;
        let (need, end) = (i128::from(request.need.get()), definition.end());
        let wraps = self.0.left() < need && definition.kind.cycles();
        let first = if wraps { definition.beginning().into() } else { self.0.upcoming() };
        let left = definition.ids_between(first, end);
        match left {
            _ if left >= need => {}
            _ if wraps => {
                refuse!(Exhausted, "{name} has only {left} IDs in a cycle, and a block of {need} cannot wrap")
            }
            0 => refuse!(Exhausted, "{name} has reached its bound, {end}; widen the bounds to go on"),
            _ => refuse!(
                Exhausted,
                "{name} has {left} IDs left before its bound, {end}, and {need} were asked for"
            ),
        }
        let wanted = match (request.want, definition.block_size) {
            (None, _) => need,
            (Some(_), BlockSize::Fixed(size)) => size.get().into(),
            (Some(want), BlockSize::Auto) => {
                i128::from(want.get()).min(need + left / i128::from(SURPLUS_DIVISOR))
            }
        };
        let (Ok(first), Ok(count)) = (first.try_into(), wanted.clamp(need, left).try_into()) else {
            refuse!(Other, "the record of {name} is damaged: its next ID is {first}");
        };
        let block = Block::new(first, definition.step, count)?;
        invariant!(definition.distance(block.last(), end) >= 0, "a block of {name} ends within its bounds");
        if wraps {
            (self.0.generation, self.0.wrapped) = (self.0.generation.saturating_add(1), true);
            self.0.tidemark = None;
        }
        Ok(self.reserved(request, block, Shape::Plain))
    }

    /// Moves the tidemark to the end of a block. Every draw ends here.
    fn reserved(&mut self, request: &Request, block: Block, shape: Shape) -> Reservation {
        let record = &mut *self.0;
        let [first, last] = [block.first(), block.last()].map(|counter| shape.tidemark(counter));
        let is_new = record.tidemark.is_none_or(|tidemark| record.definition.distance(tidemark, first) > 0);
        invariant!(is_new, "the block of {} from {first} is new", record.name);
        invariant!(block.count() >= request.need.get(), "a block of {} has all that was needed", record.name);
        (record.tidemark, record.resume_at) = (Some(last), None);
        // A time-ordered block is dropped after a second.
        if request.want.is_some() && block.count() > 1 && !shape.expires() {
            record.lend(Some([first, last]));
        }
        let auto = record.definition.block_size == BlockSize::Auto;
        Reservation { block, generation: record.generation, auto, shape }
    }
}
