//! How a sequence's counters become what its users see: its kind, format, reset and ledger.

mod checks;
mod past_formats;

use crate::calendar::{Day, Reset, Zone};
use crate::error::refuse;
use crate::format::Format;
use crate::periods::{GENERATION_BITS, Periods};
use crate::scatter::Scatter;
use crate::shape::Shape;
use crate::{Clock, Extended, Extras, Kind, Purpose, Record, Request, Result, Sequence, Shaped};

/// What a record keeps of all this, beside the settings. It outlasts a delete.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(default))]
pub(crate) struct Numbering {
    /// For a scattered sequence.
    pub key: Option<[i64; 2]>,
    /// Each format that has given numbers, and the digits of its longest counter.
    pub past: Vec<(String, usize)>,
    pub periods: Periods,
    /// The latest day that a number may have.
    pub latest: Day,
    /// When a period last moved. Any commits that the store has lost came later.
    pub last_ms: u64,
    /// A restore has paused it, because it [clashes](Record::clashes_with) with the backup's.
    pub has_clashed: bool,
    /// A recovery has paused it, because its counter could not be read.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub lacks_margin: bool,
}

impl Extras {
    /// Whether the sequence is scattered.
    pub fn is_scattered(&self) -> bool {
        self.get("kind").is_some()
    }

    /// Whether it keeps a ledger.
    pub fn has_ledger(&self) -> bool {
        self.get("ledger") == Some("true")
    }

    /// Its format, if it has one.
    pub fn format(&self) -> Option<&str> {
        self.get("format").filter(|format| !format.is_empty())
    }

    /// Whether its counter starts again in each period.
    pub fn resets(&self) -> bool {
        self.reset().is_some()
    }

    pub(crate) fn reset(&self) -> Option<Reset> {
        self.get("reset").and_then(Reset::named)
    }

    pub(crate) fn zone(&self) -> Result<Zone> {
        Zone::named(self.get("time_zone").unwrap_or("UTC"))
    }

    pub(crate) fn parsed_format(&self) -> Result<Format> {
        Format::parse(self.format().unwrap_or_default())
    }

    /// A counter as a number of a day.
    pub(crate) fn number_on(&self, day: Day, counter: i64) -> Result<String> {
        Ok(self.parsed_format()?.number_on(day, counter))
    }
}

impl Extended<Sequence> {
    /// Its kind. [`Definition::kind`](crate::Definition::kind) takes a scattered sequence for a plain one.
    pub fn kind(&self) -> Kind {
        if self.extras.is_scattered() { Kind::Scattered } else { self.definition.kind() }
    }

    /// An ID as the number that it would be at a time.
    pub fn number(&self, id: i64, now_ms: u64) -> Result<String> {
        self.extras.number_on(self.extras.zone()?.day_at(now_ms), id)
    }

    /// The number that comes next, unless it has none left, or is scattered.
    pub fn next_number(&self, now_ms: u64) -> Option<String> {
        self.number(self.next.filter(|_| !self.extras.is_scattered())?, now_ms).ok()
    }

    /// Whether it could still issue an ID. A scattered sequence could issue any that is in its range.
    pub fn could_give_id(&self, id: i64) -> bool {
        match self.extras.is_scattered() {
            true => (self.definition.min..=self.definition.max).contains(&id),
            false => self.could_issue(id),
        }
    }

    /// Whether a running program may have reserved an ID, and have yet to issue it.
    pub fn may_be_held(&self, id: i64) -> bool {
        self.lent.is_some_and(|[lowest, highest]| (lowest..=highest).contains(&id))
    }

    /// The day and the counter of a number that has this sequence's format.
    fn read_number(&self, number: &str) -> Option<(Day, i64)> {
        let (day, counter) = self.extras.parsed_format().ok()?.read(number)?;
        self.extras.number_on(day, counter).ok().filter(|own| own == number).map(|_| (day, counter))
    }

    /// The counter in a number, if that has this sequence's format and [may be held](Self::may_be_held).
    pub fn may_hold(&self, number: &str, now_ms: u64) -> Option<i64> {
        let (day, counter) = self.read_number(number)?;
        let today = self.extras.zone().ok()?.day_at(now_ms);
        // A block ends with its period.
        let is_current = self.extras.reset().is_none_or(|reset| reset.around(today).contains(&day));
        (is_current && self.may_be_held(counter)).then_some(counter)
    }

    /// The counter in a number, if that has this sequence's format and could still be issued.
    pub fn could_give(&self, number: &str, now_ms: u64) -> Option<i64> {
        let (day, counter) = self.read_number(number)?;
        let today = self.extras.zone().ok()?.day_at(now_ms);
        let is_ahead = match self.extras.reset().map(|reset| reset.around(today)) {
            Some(period) if !period.contains(&day) => day > today,
            _ => self.could_give_id(counter),
        };
        is_ahead.then_some(counter)
    }
}

impl Record {
    pub(crate) fn numbering(&self) -> &Numbering {
        static NONE: std::sync::LazyLock<Numbering> = std::sync::LazyLock::new(Numbering::default);
        self.numbering.as_deref().unwrap_or(&NONE)
    }

    pub(crate) fn numbering_mut(&mut self) -> &mut Numbering {
        self.numbering.get_or_insert_default()
    }

    pub(crate) fn tidy_numbering(&mut self) {
        self.numbering.take_if(|numbering| **numbering == Numbering::default());
    }

    pub(crate) fn kind(&self) -> Kind {
        if self.extras.is_scattered() { Kind::Scattered } else { self.definition.kind() }
    }

    /// Gives a new scattered sequence its key. A store must do this before it keeps the record.
    pub fn give_key(&mut self, random: impl Fn() -> u64) {
        if self.extras.is_scattered() {
            self.numbering_mut().key.get_or_insert_with(|| [random(), random()].map(u64::cast_signed));
        }
    }

    fn scatter(&self) -> Option<Scatter> {
        let (key, definition) =
            (self.numbering().key.filter(|_| self.extras.is_scattered())?, &self.definition);
        Some(Scatter { key, min: definition.min, step: definition.step, max: definition.max })
    }

    /// Whether any ID of this name has been reserved or passed over.
    pub fn is_used(&self) -> bool {
        self.tidemark.is_some()
            || self.generation > 0
            || (self.resume_at.is_some() && self.definition.layout.is_none())
    }

    /// Whether the two make the same IDs and numbers of a counter.
    pub fn numbers_like(&self, other: &Record) -> bool {
        let same = |key| self.extras.get(key) == other.extras.get(key);
        ["kind", "bits", "format", "reset", "ledger"].into_iter().all(same)
            && self.scatter() == other.scatter()
    }

    /// Takes a block, from the period that it is now.
    pub(crate) fn take_shaped(
        &mut self,
        request: &Request,
        purpose: Purpose,
        clock: &impl Clock,
    ) -> Result<Shaped> {
        if let Some(layout) = self.definition.layout {
            return self.take_timed(layout, request, clock).map(Into::into);
        }
        if self.extras.format().is_none() && !self.extras.is_scattered() {
            return self.take(request).map(Into::into);
        }
        let now_ms = clock.now_ms();
        let shape = self.shape_at(now_ms)?;
        shape.check(&self.name, purpose)?;
        let entered = self.enter(now_ms)?;
        let taken = self.take(request);
        self.leave(entered);
        self.numbering.iter_mut().for_each(|numbering| numbering.periods.shorten());
        let mut base = taken?;
        base.generation |= shape.period.map_or(0, |day| day.cast_unsigned() << GENERATION_BITS);
        Ok(Shaped { base, shape: Some(Box::new(shape)) })
    }

    fn shape_at(&mut self, now_ms: u64) -> Result<Shape> {
        let mut shape = Shape { scatter: self.scatter(), ..Shape::default() };
        if self.extras.is_scattered() && shape.scatter.is_none() {
            refuse!(Other, "{} is scattered, and its store has given it no key", self.name);
        }
        if self.extras.format().is_none() {
            return Ok(shape);
        }
        let (format, mut today) = (self.extras.parsed_format()?, 0);
        if let Some(changes) = format.changes() {
            let zone = self.extras.zone()?;
            (today, shape.life_ms) = (zone.day_at(now_ms), zone.left_ms(changes, now_ms));
            self.numbering_mut().latest = self.numbering().latest.max(today);
        }
        shape.period = self.extras.reset().map(|reset| (*reset.around(today).start()).into());
        if shape.period.is_some() && !format.tells_century(today) {
            refuse!(
                Exhausted,
                "the clock says that the year is {}, and the {{yy}} of {} tells only 2000 to 2099 apart",
                today / 10_000,
                self.name
            );
        }
        Ok(Shape { text: format.text_on(today), width: format.width, ..shape })
    }

    /// Carries the position over a change from resetting to not, or back. The settings are the new ones.
    pub(crate) fn carry_position(&mut self, old: Option<&Record>, now_ms: u64) -> Result<()> {
        match (old.is_some_and(|old| old.extras.resets()), self.extras.resets()) {
            (false, true) => {
                self.numbering_mut().last_ms = now_ms;
                old.map_or(Ok(()), |old| self.cover_days(old, now_ms))?;
            }
            (true, false) => self.numbering_mut().periods = Periods::default(),
            _ => {}
        }
        Ok(())
    }
}
