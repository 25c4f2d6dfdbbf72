//! Reserving a block: the request, the reply, and the store's rule for getting from one to the other.

use crate::error::refuse;
use crate::{
    Block, BlockSize, Clock, Code, Count, Error, Layout, Name, Number, Options, Purpose, Record, Result,
    Rules, Shaped,
};

/// `auto` adds at most this fraction of what is left, so that gaps cannot eat a small range.
const SURPLUS_DIVISOR: i128 = 1_000;

/// How far a sequence had got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Position {
    /// Rises on a restart and on each wrap.
    pub generation: u64,
    /// The last ID reserved.
    pub tidemark: i64,
}

/// A holder's request for a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The sequence.
    pub name: Name,
    /// At least this many, or fail and reserve nothing.
    pub need: Count,
    /// The holder's `auto` size, which a fixed block size overrides. `None`: exactly `need`.
    pub want: Option<Count>,
    /// The end of the holder's last block. A store that is behind it refuses.
    pub seen: Option<Position>,
}

impl Request {
    /// A request for exactly `count` IDs, from a caller that has no history.
    pub fn exactly(name: Name, count: Count) -> Request {
        Request { name, need: count, want: None, seen: None }
    }
}

/// A block that is now one holder's alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    /// The IDs.
    pub block: Block,
    /// Rises on a restart and on each wrap.
    pub generation: u64,
    /// False for a fixed block size: fetch nothing ahead.
    pub auto: bool,
    /// How the block's counters become IDs. `None`: they are the IDs.
    pub layout: Option<Layout>,
}

impl Reservation {
    /// Where this reservation left the sequence.
    pub fn position(&self) -> Position {
        Position { generation: self.generation, tidemark: self.id(self.block.last()) }
    }

    /// The ID that one of the block's counters stands for.
    pub(crate) fn id(&self, counter: i64) -> i64 {
        self.layout.map_or(counter, |layout| layout.id(counter.cast_unsigned()))
    }
}

/// Somewhere to reserve blocks from.
pub trait Reserve {
    /// Reserves a block, and returns only once that is durable.
    fn reserve(&self, request: &Request) -> Result<Reservation>;

    /// Like [`reserve`](Self::reserve), for a holder that can scatter IDs and write numbers. A store that wraps another must pass
    /// this on, or its sequences would seem to have no formats.
    fn reserve_for(&self, request: &Request, _: Purpose) -> Result<Shaped> {
        self.reserve(request).map(Into::into)
    }

    /// The number that a ledger has for a key, which it issues and records if the key is new.
    fn keyed_number(&self, _name: &Name, _key: &str) -> Result<Number> {
        Err(no_ledgers())
    }
}

pub(crate) fn no_ledgers() -> Error {
    Code::Invalid.error("this store keeps no ledgers")
}

/// Takes a block from the record in `slot`, creating it if the `rules` say so.
///
/// The caller must durably save `slot` if it has changed, before showing the block to anyone. That
/// holds for an error too: a rewind is recorded so that every later caller is refused.
pub fn reserve(
    slot: &mut Option<Record>,
    request: &Request,
    clock: &impl Clock,
    rules: impl FnOnce() -> Result<Rules>,
) -> Result<Reservation> {
    Ok(reserve_or_create(slot, request, Purpose::Block, clock, || Ok(rules()?.options_for(&request.name)))?
        .base)
}

/// [`reserve`] for any purpose, creating a missing sequence with the `options` that are given, if any.
pub fn reserve_or_create(
    slot: &mut Option<Record>,
    request: &Request,
    purpose: Purpose,
    clock: &impl Clock,
    options: impl FnOnce() -> Result<Option<Options>>,
) -> Result<Shaped> {
    let name = &request.name;
    if slot.as_ref().is_some_and(|record| record.counter().is_some()) {
        refuse!(Other, "the counter of {name} is in a database that this store cannot use");
    }
    slot.as_ref().map_or(Ok(()), Record::check_needs)?;
    crate::report_rewind(slot, request, "")?;
    let mut draft = slot.clone();
    if draft.as_ref().is_none_or(|record| record.deleted)
        && let Some(options) = options()?
    {
        Record::autocreate(&mut draft, name, options, clock.now_ms())?;
    }
    let Some(mut record) = draft else { return Err(not_found(name)) };
    if let Some(seen) = record.rewound {
        let error = record.rewound_error(seen);
        *slot = Some(record);
        return Err(error);
    }
    if record.deleted {
        return Err(not_found(name));
    }
    record.check_may_draw()?;
    if record.has_ledger() {
        refuse!(
            Invalid,
            "{name} keeps a ledger, so each number needs a key; give one to `next --key`, `next-number` or `POST .../number`"
        );
    }
    let reservation = record.take_shaped(request, purpose, clock)?;
    *slot = Some(record);
    Ok(reservation)
}

pub(crate) fn not_found(name: &Name) -> Error {
    Code::NotFound.error(format!("there is no sequence {name}; create it first"))
}

impl Record {
    /// What every draw must pass, from the store or from a counter.
    pub(crate) fn check_may_draw(&self) -> Result<()> {
        if self.extras.is_paused() {
            refuse!(Denied, "{} is paused; try again once an admin has run `seqmark resume`", self.name);
        }
        self.check_needs()
    }

    pub(crate) fn take(&mut self, request: &Request) -> Result<Reservation> {
        let Record { name, definition, .. } = &*self;
        let need = i128::from(request.need.get());
        let (mut first, mut left) = (self.upcoming(), self.left());
        let wraps = left < need && definition.cycle;
        if wraps {
            first = definition.beginning().into();
            left = definition.ids_between(first, definition.end());
        }
        if left < need {
            let end = definition.end();
            match left {
                _ if wraps => refuse!(
                    Exhausted,
                    "{name} has only {left} IDs in a cycle, and a block of {need} cannot wrap"
                ),
                0 => refuse!(Exhausted, "{name} has reached its bound, {end}; widen the bounds to go on"),
                _ => refuse!(
                    Exhausted,
                    "{name} has {left} IDs left before its bound, {end}, and {need} were asked for"
                ),
            }
        }
        let surplus = match (request.want, definition.block_size) {
            (None, _) => 0,
            (Some(_), BlockSize::Fixed(size)) => i128::from(size.get()) - need,
            (Some(want), BlockSize::Auto) => (i128::from(want.get()) - need).min(left / SURPLUS_DIVISOR),
        };
        let count = (need + surplus.max(0)).min(left);
        let (Ok(first), Ok(count)) = (first.try_into(), count.try_into()) else {
            refuse!(Other, "the record of {name} is damaged: its next ID is {first}");
        };
        let block = Block::new(first, definition.step, count)?;
        let auto = definition.block_size == BlockSize::Auto;
        if wraps {
            self.generation = self.generation.saturating_add(1);
            self.wrapped = true;
        }
        self.reserved(request, block);
        Ok(Reservation { block, generation: self.generation, auto, layout: None })
    }
}
