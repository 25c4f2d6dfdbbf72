//! How a sequence's counters become what its users see: its kind, format, reset and ledger.

mod checks;
mod eras;
mod past_formats;

use self::eras::Era;
use crate::calendar::Schedule;
use crate::date::Day;
use crate::periods::Periods;
use crate::scatter::Scatter;
use crate::shape::Template;
use crate::{Date, Definition, Format, Layout, Record, Result, refuse};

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
    /// A ledger's earlier resets, in order.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Vec::is_empty"))]
    pub eras: Vec<Era>,
    /// A number has been dated in another period than that of its day, which a margin must allow for.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub is_dated: bool,
    /// Another system may have given numbers in the periods before this day that have no tidemark.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "is_zero"))]
    pub unknown_before: Day,
}

#[cfg(feature = "serde")]
fn is_zero(day: &Day) -> bool {
    *day == 0
}

impl Definition {
    /// How its numbers are written, even if they are just its IDs.
    pub(crate) fn format(&self) -> &Format {
        self.kind.format().unwrap_or(Format::bare())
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

    /// Gives a new scattered sequence its key. A store must do this before it keeps the record.
    pub fn give_key(&mut self, random: impl Fn() -> u64) {
        if self.definition.kind.is_scattered() {
            self.numbering_mut().key.get_or_insert_with(|| [random(), random()].map(u64::cast_signed));
        }
    }

    fn scatter(&self) -> Option<Scatter> {
        let (key, definition) =
            (self.numbering().key.filter(|_| self.definition.kind.is_scattered())?, &self.definition);
        Some(Scatter { key, min: definition.min, step: definition.step, max: definition.max })
    }

    /// Whether any ID of this name has been reserved or passed over.
    pub fn is_used(&self) -> bool {
        self.tidemark.is_some()
            || self.generation > 0
            || (self.resume_at.is_some() && !self.definition.kind.is_timed())
    }

    /// Whether the two make the same IDs and numbers of a counter.
    pub fn numbers_like(&self, other: &Record) -> bool {
        let [own, theirs] = [self, other].map(|record| {
            let kind = &record.definition.kind;
            let is_narrow = kind.layout().map(Layout::bits) == Some(53);
            (kind.is_scattered(), record.scatter(), is_narrow, kind.format(), kind.reset(), kind.has_ledger())
        });
        own == theirs
    }

    /// What a holder needs to make IDs and numbers of a block that is reserved at a time, for that day or another.
    pub(crate) fn template_at(&mut self, now_ms: u64, date: Option<Date>) -> Result<Template> {
        let mut template = Template { scatter: self.scatter(), ..Template::default() };
        if self.definition.kind.is_scattered() && template.scatter.is_none() {
            refuse!(Other, "{} is scattered, and its store has given it no key", self.name);
        }
        let Some(format) = self.definition.kind.format().cloned() else { return Ok(template) };
        let mut today = 0;
        if format.is_dated() {
            let calendar = self.definition.time_zone.calendar()?;
            let left_ms = |reset| {
                calendar.left_ms(Schedule { reset: Some(reset), year_starts: format.year_starts }, now_ms)
            };
            template.life_ms = format.changes().filter_map(left_ms).min();
            today = date.map_or_else(|| calendar.day_at(now_ms), |Date(day)| day);
            self.numbering_mut().latest = self.numbering().latest.max(today);
        }
        template.period = self.definition.kind.resets().then(|| (*self.period(today).start()).into());
        if template.period.is_some() && !format.tells_century(today) {
            refuse!(
                Exhausted,
                "the {} says that the year is {}, and the {{yy}} of {} tells only 2000 to 2099 apart",
                if date.is_some() { "date" } else { "clock" },
                today / 10_000,
                self.name
            );
        }
        Ok(Template { text: format.text_on(today), width: format.width, ..template })
    }

    /// Carries the position over to a definition that resets from one that does not, or back.
    pub(crate) fn carry_position(&mut self, new: &Definition, now_ms: u64) -> Result<()> {
        if self.definition.time_zone != new.time_zone && self.definition.format().is_dated() {
            // The store may have lost draws from this day, which a margin must cover although the new zone is behind.
            let today = self.definition.time_zone.day_at(now_ms).unwrap_or_default();
            self.numbering_mut().latest = self.numbering().latest.max(today);
        }
        match (self.definition.kind.resets(), new.kind.resets()) {
            (false, true) => {
                self.numbering_mut().last_ms = now_ms;
                self.cover_days(&self.clone(), new.time_zone.day_at(now_ms)?);
            }
            (true, false) => self.numbering_mut().periods = Periods::default(),
            _ => {}
        }
        Ok(())
    }
}
