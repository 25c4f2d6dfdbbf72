//! The tidemarks of a sequence that resets.
//!
//! They are kept by day, so that they stay true when the reset or the time zone is changed. A period's
//! tidemark is the highest of its days'. The record's own tidemark is normally the highest of all periods'.
//! Between [`enter`](Record::enter) and `leave` it is the entered period's, so that every rule of a plain
//! sequence applies.

use std::ops::RangeInclusive;

use crate::date::{Day, days_after};
use crate::dating::OPENS_DAYS_AHEAD;
use crate::{Definition, Position, Record, Result};

/// With more, the oldest are merged. A clock that goes back as far as those leaves a gap.
const SPANS_MAX: usize = 32;
/// A ledger keeps as many as this while they are open, since a document can be dated in any of them.
const OPEN_SPANS_MAX: usize = 4_000;
/// How far the clocks of two machines may disagree, for a margin to cover both.
pub(crate) const SKEW_MS: u64 = 3_600_000;
/// How far apart the days of two time zones may begin.
const ZONES_APART_MS: u64 = 26 * 3_600_000;
/// A reservation's generation has its period's first day above this many bits. So a holder that shows
/// how far it has got shows the period too.
pub(crate) const GENERATION_BITS: u32 = 26;

/// No counter above `tidemark` was reserved from the first day to the last, unless another span says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Span {
    last: Day,
    first: Day,
    tidemark: i64,
}

impl Span {
    fn covers(&self, other: &Span) -> bool {
        self.first <= other.first && self.last >= other.last && self.tidemark >= other.tidemark
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub(crate) struct Periods(Vec<Span>);

impl Periods {
    /// Those that end on a day or later.
    fn from(&self, day: Day) -> &[Span] {
        &self.0[self.0.partition_point(|span| span.last < day)..]
    }

    fn within(&self, days: RangeInclusive<Day>) -> impl Iterator<Item = &Span> {
        let (first, last) = days.into_inner();
        self.from(first)
            .iter()
            .take_while(move |span| span.last <= last)
            .filter(move |span| span.first >= first)
    }

    pub fn highest(&self, days: RangeInclusive<Day>) -> Option<i64> {
        self.from(*days.start())
            .iter()
            .filter(|span| span.first <= *days.end())
            .map(|span| span.tidemark)
            .max()
    }

    /// The same, without those that may be another period's.
    pub fn highest_within(&self, days: RangeInclusive<Day>) -> Option<i64> {
        self.within(days).map(|span| span.tidemark).max()
    }

    /// The first day of each period that has a tidemark which no other shares.
    pub fn each_with_its_own(
        &self,
        around: impl Fn(Day) -> RangeInclusive<Day>,
    ) -> impl Iterator<Item = Day> {
        self.0
            .iter()
            .filter_map(move |span| Some(*around(span.last).start()).filter(|first| *first <= span.first))
    }

    /// The first day from `from` on that has a tidemark.
    pub fn first_from(&self, from: Day) -> Option<Day> {
        self.from(from).iter().map(|span| span.first.max(from)).min()
    }

    pub fn raise(&mut self, days: RangeInclusive<Day>, tidemark: i64) {
        let new = Span { first: *days.start(), last: *days.end(), tidemark };
        if !self.from(new.last).iter().any(|span| span.covers(&new)) {
            self.0.retain(|span| !new.covers(span));
            self.0.insert(self.0.partition_point(|span| *span < new), new);
        }
    }

    pub fn merge(&mut self, other: &Periods) {
        other.0.iter().for_each(|span| self.raise(span.first..=span.last, span.tidemark));
    }

    pub fn is_ahead_of(&self, other: &Periods) -> bool {
        let mut own = self.0.iter().filter(|span| other.0.binary_search(span).is_err());
        own.any(|span| other.highest(span.first..=span.last) < Some(span.tidemark))
    }

    /// Merges the oldest, but none from `open_from` on while there is room.
    pub fn shorten(&mut self, open_from: Day) {
        while self.0.len() > SPANS_MAX && (self.0[1].last < open_from || self.0.len() > OPEN_SPANS_MAX) {
            let (a, b) = (self.0.remove(0), self.0.remove(0));
            self.raise(a.first.min(b.first)..=b.last, a.tidemark.max(b.tidemark));
        }
    }
}

/// A store keeps a ledger's older spans apart, as three numbers each. One span that covers them all takes their
/// place, which is enough for a release that drops them.
#[cfg(feature = "serde")]
impl Periods {
    pub fn pack_older(&mut self) -> Vec<i64> {
        let older = &self.0[..if self.0.len() > SPANS_MAX { self.0.len() - SPANS_MAX + 1 } else { 0 }];
        let (mut packed, mut before) = (Vec::new(), 0);
        for span in older {
            packed.extend([(span.last - before).into(), (span.last - span.first).into(), span.tidemark]);
            before = span.last;
        }
        let cover = older.iter().copied().reduce(|a, b| Span {
            last: b.last,
            first: a.first.min(b.first),
            tidemark: a.tidemark.max(b.tidemark),
        });
        self.0.splice(..packed.len() / 3, cover);
        packed
    }

    pub fn unpack_older(&mut self, packed: &[i64]) -> Option<()> {
        let (mut older, mut last) = (Vec::new(), 0);
        for &[later, length, tidemark] in packed.as_chunks().0 {
            last = Day::try_from(later).ok()?.checked_add(last)?;
            older.push(Span { last, first: last.checked_sub(length.try_into().ok()?)?, tidemark });
        }
        self.0.first().filter(|cover| cover.last == last)?;
        self.0.splice(..1, older);
        Some(())
    }
}

impl Position {
    /// The first day of its period, if it has one, and the position within that.
    pub(crate) fn split(self) -> (Option<Day>, Position) {
        match Day::try_from(self.generation >> GENERATION_BITS) {
            Ok(day @ 19_690_101..=99_991_231) => {
                (Some(day), Position { generation: self.generation % (1 << GENERATION_BITS), ..self })
            }
            _ => (None, self),
        }
    }
}

/// The period that a record is in.
pub(crate) struct Entered {
    /// From its first day to today.
    pub days: RangeInclusive<Day>,
    tidemark: Option<i64>,
    now_ms: u64,
}

impl Definition {
    /// The day that a time is in, if it resets.
    pub(crate) fn today(&self, now_ms: u64) -> Result<Option<Day>> {
        self.kind.resets().then(|| self.time_zone.day_at(now_ms)).transpose()
    }
}

impl Record {
    /// The tidemark of the period that a day is in.
    pub(crate) fn tidemark_on(&self, day: Option<Day>) -> Option<i64> {
        match day.filter(|_| self.definition.kind.resets()) {
            Some(day) => self.numbering().periods.highest(self.period(day)),
            None => self.tidemark,
        }
    }

    /// Gives a record that resets the position of the period that a time is in.
    pub(crate) fn enter(&mut self, now_ms: u64) -> Result<Option<Entered>> {
        Ok(self.definition.today(now_ms)?.map(|today| self.enter_day(self.period(today), today, now_ms)))
    }

    /// The same for any day and its period, which may be by a definition that is not its own yet.
    pub(crate) fn enter_day(&mut self, period: RangeInclusive<Day>, day: Day, now_ms: u64) -> Entered {
        let periods = &self.numbering().periods;
        // So that one span does for a period, in whatever order its days come.
        let last = periods.within(period.clone()).map(|span| span.last).fold(day, Day::max);
        self.tidemark = periods.highest(period.clone());
        // The min may have been raised while another period was entered.
        self.resume_at =
            self.tidemark.map(|_| self.definition.min).filter(|min| self.tidemark < min.checked_sub(1));
        Entered { days: *period.start()..=last, tidemark: self.tidemark, now_ms }
    }

    /// Keeps how far that period has been moved.
    pub(crate) fn leave(&mut self, entered: Option<Entered>) {
        let Some(Entered { days, tidemark, now_ms }) = entered else { return };
        if let Some(moved) = self.tidemark.filter(|moved| Some(*moved) > tidemark) {
            let numbering = self.numbering_mut();
            (numbering.last_ms, numbering.latest) = (now_ms, numbering.latest.max(*days.end()));
            numbering.periods.raise(days, moved);
        }
        self.sum_up_periods();
    }

    pub(crate) fn sum_up_periods(&mut self) {
        (self.tidemark, self.resume_at) = (self.numbering().periods.highest(0..=Day::MAX), None);
    }

    /// Takes every counter that a record with no periods has had as used on every day until this one.
    pub(crate) fn cover_days(&mut self, unreset: &Record, until: Day) {
        let last = until.max(unreset.numbering().latest);
        let before_next = unreset.resume_at.and_then(|next| next.checked_sub(1));
        if let Some(tidemark) = unreset.tidemark.max(before_next) {
            self.numbering_mut().periods.raise(0..=last, tidemark);
        }
    }

    /// Keeps a restore from giving the current periods a tidemark below the start, if they had none in `own`.
    /// They would begin there, and so undo a start that was raised.
    pub(crate) fn keep_start(&mut self, own: &Periods, now_ms: u64) -> Result<()> {
        if !self.definition.kind.resets() {
            return Ok(());
        }
        let (zone, unused) = (self.definition.time_zone.calendar()?, self.definition.start - 1);
        for at_ms in [now_ms.saturating_sub(SKEW_MS), now_ms, now_ms.saturating_add(SKEW_MS)] {
            let day = zone.day_at(at_ms);
            let is_below = self.tidemark_on(Some(day)).is_some_and(|tidemark| tidemark < unused);
            if is_below && own.highest(self.period(day)).is_none() {
                self.numbering_mut().periods.raise(day..=day, unused);
            }
        }
        self.sum_up_periods();
        Ok(())
    }

    /// The time from which a margin must cover its periods. That is earlier if it last moved in a zone that is behind
    /// its present one.
    pub(crate) fn lost_since_ms(&self) -> u64 {
        let last_ms = self.numbering().last_ms;
        let day = self.definition.time_zone.day_at(last_ms).unwrap_or_default();
        let was_behind = self.numbering().periods.0.last().is_some_and(|span| span.last < day);
        if was_behind { last_ms.saturating_sub(ZONES_APART_MS) } else { last_ms }
    }

    /// Adds a margin to every period from a time until now, and to any later one that has been used. For a ledger, that is
    /// every period in which a document can have been dated.
    pub(crate) fn pass_lost_periods(&mut self, from_ms: u64, margin: u64, now_ms: u64) -> Result<()> {
        let (zone, old) = (self.definition.time_zone.calendar()?, self.numbering().periods.clone());
        let mut first = *self.period(zone.day_at(from_ms.min(now_ms).saturating_sub(SKEW_MS))).start();
        let until_ms = from_ms.max(now_ms).saturating_add(SKEW_MS);
        // Its zone may have been ahead of the one that it has now.
        let latest = self.numbering().latest.min(zone.day_at(until_ms.saturating_add(ZONES_APART_MS)));
        let (mut last, mut new) = (zone.day_at(until_ms).max(latest), old.clone());
        let unused = self.definition.start - 1;
        if self.has_ledger() {
            (first, last) = (first.min(self.open_from()), days_after(last, OPENS_DAYS_AHEAD));
            // They may have been opened again meanwhile. One tidemark for them all leaves their listings as they are.
            if let Some(closed) = first.checked_sub(1) {
                new.raise(
                    0..=closed,
                    old.highest(0..=closed).unwrap_or(unused).max(unused).saturating_add_unsigned(margin),
                );
            }
        }
        for span in old.from(first) {
            let end = last.min(*self.period(span.last).end()).max(span.last);
            new.raise(span.first.max(first)..=end, span.tidemark.saturating_add_unsigned(margin));
        }
        new.raise(first..=last, unused.saturating_add_unsigned(margin));
        self.numbering_mut().periods = new;
        self.sum_up_periods();
        Ok(())
    }
}
