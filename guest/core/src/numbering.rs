//! How a sequence's counters become what its users see: its kind, format, reset and ledger, and the
//! changes to those that would give a number again.

use crate::calendar::{Day, Reset, Zone};
use crate::error::refuse;
use crate::format::Format;
use crate::periods::{GENERATION_BITS, Periods};
use crate::scatter::Scatter;
use crate::shape::{DIGITS_MAX, Shape};
use crate::{Clock, Extended, Extras, FEEDS, Kind, Purpose, Record, Request, Result, Sequence, Shaped};

/// The most formats that one name has had, besides the one that it has.
const PAST_FORMATS_MAX: usize = 32;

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

    /// The counter in a number, if that has this sequence's format and could still be issued. A scattered
    /// sequence could issue any that is in its range.
    pub fn could_give(&self, number: &str, now_ms: u64) -> Option<i64> {
        let (day, counter) = self.extras.parsed_format().ok()?.read(number)?;
        self.extras.number_on(day, counter).ok().filter(|own| own == number)?;
        let today = self.extras.zone().ok()?.day_at(now_ms);
        let is_ahead = match self.extras.reset().map(|reset| reset.around(today)) {
            Some(period) if !period.contains(&day) => day > today,
            _ if self.extras.is_scattered() => (self.definition.min..=self.definition.max).contains(&counter),
            _ => self.could_issue(counter),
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

    /// Refuses settings that do not go together.
    fn check_settings(&self) -> Result<()> {
        let (definition, extras) = (&self.definition, &self.extras);
        let is_strict = extras.resets() || extras.has_ledger();
        let is_special = is_strict || extras.is_scattered();
        let what = match () {
            () if extras.is_scattered() => "is scattered",
            () if extras.resets() => "resets",
            () if extras.has_ledger() => "keeps a ledger",
            () if extras.format().is_some() => "has a format",
            () => return Ok(()),
        };
        let lacking = extras.reset().map(|reset| extras.parsed_format().map(|format| format.lacks(reset)));
        if let Some(part) = lacking.transpose()?.flatten() {
            refuse!(
                Invalid,
                "a sequence that resets needs a format that tells its periods apart; add {{{part}}} to it"
            );
        }
        let problem = match () {
            () if definition.counter.is_some() => "cannot have a counter",
            () if is_special && definition.cycle => "cannot cycle",
            () if is_strict && definition.step != 1 => "must have a step of 1",
            () if (is_strict || extras.format().is_some()) && definition.min < 0 => {
                "cannot have a min below 0"
            }
            () if extras.resets() && self.generation >> (GENERATION_BITS - 1) > 0 => {
                "cannot have wrapped so often"
            }
            () if (extras.resets() || extras.is_scattered()) && extras.get(FEEDS).is_some() => {
                "cannot have its columns checked"
            }
            () if !extras.is_scattered() => return Ok(()),
            () if definition.step < 0 => "must have a positive step",
            () if definition.start != definition.min => "has no start; give it a min",
            () if definition.warn_at.is_some() => "has no ceiling to warn at; give it a max",
            () => return Ok(()),
        };
        refuse!(Invalid, "a sequence that {what} {problem}")
    }

    /// Checks what a change has made of `old`, and remembers a format that it has given up.
    pub(crate) fn check_numbering(&mut self, old: Option<&Record>, allow_reuse: bool) -> Result<()> {
        self.check_settings()?;
        if !self.extras.is_scattered() {
            self.numbering.iter_mut().for_each(|numbering| numbering.key = None);
        }
        let name = self.name.clone();
        if self.numbering().has_clashed && !self.extras.is_paused() {
            if old.is_some_and(|old| old.deleted) {
                refuse!(
                    WouldReissue,
                    "{name} would repeat what a restored backup's {name} has given; use another name"
                );
            }
            self.numbering_mut().has_clashed = false;
        }
        // Only a report is left of one that the store has lost, and so its key is gone.
        let used = old.filter(|old| old.is_used() || (old.rewound.is_some() && self.extras.is_scattered()));
        let Some(old) = used else { return Ok(()) };
        match (old.extras.is_scattered(), self.extras.is_scattered()) {
            (false, true) => refuse!(
                WouldReissue,
                "{name} has been used, and scattered it would give its IDs again; use another name"
            ),
            (true, false) => refuse!(
                WouldReissue,
                "{name} was scattered, and as another kind it would give its IDs again; undelete it, or use another name"
            ),
            _ if old.scatter() != self.scatter() => {
                let was = &old.definition;
                refuse!(
                    WouldReissue,
                    "{name} has reserved scattered IDs, and in another range it would give them again; keep its min {}, max {} and step {}, or use another name",
                    was.min,
                    was.max,
                    was.step
                );
            }
            _ => {}
        }
        // A new min would make a gap in every period, and only one period's could be recorded.
        let terms = |record: &Record| record.extras.reset().map(|reset| (reset, record.definition.min));
        if old.extras.has_ledger() && (!self.extras.has_ledger() || terms(old) != terms(self)) {
            refuse!(
                Invalid,
                "{name} has a ledger with entries, so it must keep that, its reset and, if it resets, its min; or use another name"
            );
        }
        if old.extras.format() != self.extras.format() {
            self.remember_format(old.current_format());
        } else if old.extras.reset() == self.extras.reset() {
            return Ok(());
        }
        if let Some(earlier) = self.repeated(&self.numbering().past).filter(|_| !allow_reuse) {
            let shown = |format: Option<&str>| {
                format!("{:?}", format.filter(|text| !text.is_empty()).unwrap_or("{n}"))
            };
            refuse!(
                WouldReissue,
                "the format {} could give a number that {name} has given as {}; make their fixed text differ",
                shown(self.extras.format()),
                shown(Some(earlier))
            );
        }
        if self.numbering().past.len() > PAST_FORMATS_MAX {
            refuse!(
                Invalid,
                "{name} has had {PAST_FORMATS_MAX} other formats, which is the most; use another name"
            );
        }
        Ok(())
    }

    /// Its format, and the digits of the longest counter that may have been given in it.
    fn current_format(&self) -> (String, usize) {
        let highest = match self.tidemark {
            _ if self.extras.is_scattered() => self.definition.max,
            Some(tidemark) if self.definition.step > 0 && self.generation == 0 => tidemark,
            // Its max may have been higher.
            _ => i64::MAX,
        };
        (self.extras.format().unwrap_or_default().into(), highest.to_string().len().min(DIGITS_MAX))
    }

    /// Takes in the format in which another store has given this sequence's numbers, up to a counter.
    pub(crate) fn import_format(&mut self, format: &str, highest: i64) -> Result<()> {
        if Some(format) != self.extras.format() {
            let theirs = (format.to_owned(), highest.to_string().len().min(DIGITS_MAX));
            if self.repeated([&theirs]).is_some() {
                refuse!(
                    WouldReissue,
                    "{} is here already, and could give the numbers of the format {format:?} again; use another name",
                    self.name
                );
            }
            self.remember_format(theirs);
        }
        Ok(())
    }

    pub(crate) fn pause_for_clash(&mut self) {
        self.numbering_mut().has_clashed = true;
        self.set_extras(&Extended::pausing(true).extras, self.kind()).expect("any sequence can be paused");
    }

    fn remember_format(&mut self, (format, digits): (String, usize)) {
        let past = &mut self.numbering_mut().past;
        match past.iter_mut().find(|(known, _)| *known == format) {
            Some((_, known)) => *known = digits.max(*known),
            None => past.push((format, digits)),
        }
    }

    /// The first of some formats whose numbers its own could give again.
    fn repeated<'a>(&self, formats: impl IntoIterator<Item = &'a (String, usize)>) -> Option<&'a str> {
        let could = |(earlier, digits): &&(String, usize)| match (
            self.extras.parsed_format(),
            Format::parse(earlier),
        ) {
            (Ok(own), Ok(earlier)) => own.could_repeat(self.extras.reset(), &earlier, *digits),
            _ => true,
        };
        formats.into_iter().find(could).map(|(earlier, _)| &**earlier)
    }

    /// The formats in which another record of this name has given numbers, and of which this one knows less.
    fn unknown_formats(&self, other: &Record) -> Vec<(String, usize)> {
        let is_known = |(format, digits): &(String, usize)| {
            format == self.extras.format().unwrap_or_default()
                || self.numbering().past.iter().any(|(known, most)| known == format && most >= digits)
        };
        let all = other.numbering().past.iter().cloned().chain([other.current_format()]);
        all.filter(|format| !is_known(format)).collect()
    }

    /// Whether no position is enough to keep this from repeating what another record of its name has given.
    pub fn clashes_with(&self, other: &Record) -> bool {
        let ledger = |record: &Record| record.extras.has_ledger().then(|| record.extras.reset());
        other.is_used()
            && (self.scatter() != other.scatter()
                || (ledger(other).is_some() && ledger(other) != ledger(self))
                || self.repeated(&self.unknown_formats(other)).is_some())
    }

    /// Takes in the formats and the periods of another record of this name, as it was at a time.
    pub(crate) fn merge_numbering(&mut self, other: &Record, at_ms: u64) -> Result<()> {
        if other.is_used() {
            self.unknown_formats(other).into_iter().for_each(|format| self.remember_format(format));
        }
        let (theirs, before) = (other.numbering(), self.numbering().periods.clone());
        if theirs.latest > self.numbering().latest {
            self.numbering_mut().latest = theirs.latest;
        }
        match (self.extras.resets(), other.extras.resets()) {
            (false, _) => return Ok(()),
            (true, false) => self.cover_days(other, at_ms)?,
            (true, true) => self.numbering_mut().periods.merge(&theirs.periods),
        }
        let own = self.numbering_mut();
        if own.periods != before && theirs.last_ms > 0 {
            own.last_ms = own.last_ms.min(theirs.last_ms);
        }
        self.sum_up_periods();
        Ok(())
    }
}
