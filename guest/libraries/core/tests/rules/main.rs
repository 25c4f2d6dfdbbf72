//! The rules of a sequence, as sentences over data.

mod changes;
mod definitions;
mod forecast;
mod formats;
mod holding;
mod periods;
mod restoring;
mod scattered;
mod text;
mod timed;
mod witnessing;

use std::cell::{Cell, RefCell};

use seqmark_core::*;

/// A store of one sequence, with a clock.
#[derive(Default)]
struct Memory {
    slot: RefCell<Option<Record>>,
    rules: Rules,
    now_ms: Cell<u64>,
    /// The size of each block reserved.
    sizes: RefCell<Vec<u64>>,
}

impl Reserve for Memory {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        let reservation = reserve(&mut self.slot.borrow_mut(), request, "", Some(&self.rules), self)?;
        self.sizes.borrow_mut().push(reservation.block.count());
        Ok(reservation)
    }
}

impl Clock for Memory {
    fn random(&self) -> u64 {
        7
    }

    fn now_ms(&self) -> u64 {
        self.now_ms.get()
    }

    fn tick(&self) -> bool {
        self.now_ms.update(|now_ms| now_ms + 1);
        true
    }
}

impl Source for Memory {
    fn now_ms(&self) -> u64 {
        self.now_ms.get()
    }
}

fn name() -> Name {
    Name::parse("orders").unwrap()
}

/// Reads settings such as `start=0 step=3 cycle`.
fn options(text: &str) -> Options {
    let mut options = Options::default();
    for setting in text.split_whitespace() {
        let (field, value) = setting.split_once('=').unwrap_or((setting, ""));
        let number = match value {
            "MIN" => Some(i64::MIN),
            "MAX" => Some(i64::MAX),
            _ => value.parse().ok(),
        };
        match field {
            "start" => options.start = number,
            "step" => options.step = number,
            "min" => options.min = number,
            "max" => options.max = number,
            "warn" => options.warn_at = Some(number),
            "block" => options.block_size = Some(BlockSize::parse(value).unwrap()),
            "cycle" => options.cycle = Some(value != "off"),
            "time" => options.kind = Some(KindName::Time),
            "epoch" => options.epoch_ms = number,
            "datacenter" => options.datacenter = number,
            "worker" => options.worker = number,
            "reuse" => options.allow_reuse = true,
            _ => panic!("unknown setting {field}"),
        }
    }
    options
}

impl Memory {
    fn with(settings: &str) -> Memory {
        let store = Memory::default();
        store.change(Change::Create(options(settings))).unwrap();
        store
    }

    fn change(&self, change: Change) -> Result<Outcome> {
        change.apply(&mut self.slot.borrow_mut(), &name(), self.now_ms.get())
    }

    /// Creates or alters the sequence, with settings as the API spells them: `format=A{n} reset=daily`.
    fn set(&self, text: &str) -> Result<()> {
        let settings: Vec<_> = text.split_whitespace().filter_map(|pair| pair.split_once('=')).collect();
        let slot = &mut *self.slot.borrow_mut();
        let exists = slot.as_ref().and_then(Record::sequence).is_some();
        let change =
            |options| if exists { Change::Alter { options, version: None } } else { Change::Create(options) };
        change(Options::read(&settings)?).apply(slot, &name(), self.now_ms.get())?;
        slot.iter_mut().for_each(|record| record.give_key(|| 7));
        Ok(())
    }

    fn having(text: &str) -> Memory {
        let store = Memory::default();
        store.at("2030-06-15T12:00Z").set(text).unwrap();
        store
    }

    fn at(&self, time: &str) -> &Memory {
        self.now_ms.set(time.parse::<jiff::Timestamp>().unwrap().as_millisecond().cast_unsigned());
        self
    }

    /// With spaces between them.
    fn numbers(&self, count: u64) -> String {
        let drawn = Drawn::reserve(self, &name(), Purpose::Numbers, Count::nearest(count)).unwrap();
        drawn.numbers().map(|number| number.text).collect::<Vec<_>>().join(" ")
    }

    fn sequence(&self) -> Sequence {
        Sequence::of(self.slot.borrow().as_ref(), &name()).unwrap()
    }

    /// Runs one step. A bare number reserves exactly that many IDs.
    fn step(&self, step: &str) -> Result<String> {
        let (verb, rest) = step.split_once(' ').unwrap_or((step, ""));
        let change = match verb {
            "create" => Change::Create(options(rest)),
            "alter" => Change::Alter { options: options(rest), version: None },
            "to" => Change::Advance(Target::To(rest.parse().unwrap())),
            "past" => Change::Advance(Target::Past(rest.parse().unwrap())),
            "restart" => Change::Restart { at: options(rest).start, allow_reuse: options(rest).allow_reuse },
            "delete" => return self.change(Change::Delete).map(|_| "gone".into()),
            count => return Ok(show(self.reserve(&Request::exactly(name(), Count::parse(count)?))?.block)),
        };
        Ok(self.change(change)?.sequence.next.map_or("next none".into(), |next| format!("next {next}")))
    }
}

fn show(block: Block) -> String {
    if block.count() == 1 {
        block.first().to_string()
    } else {
        format!("{}..={}", block.first(), block.last())
    }
}

/// Runs steps on a new sequence. A refused step must leave the record as it was.
#[track_caller]
fn check(settings: &str, steps: &str, expected: &str) {
    let store = Memory::with(settings);
    let run = |step| {
        let before = store.slot.borrow().clone();
        store.step(step).unwrap_or_else(|error| {
            assert_eq!(*store.slot.borrow(), before, "after {step}");
            error.code.as_str().into()
        })
    };
    assert_eq!(steps.split(", ").map(run).collect::<Vec<_>>().join(", "), expected);
}
