//! The resets that a ledger has had. Its entries stand in their periods for good, so a new reset starts with its next period.

use std::ops::RangeInclusive;

use super::Numbering;
use crate::calendar::{Reset, Schedule, day_after};
use crate::date::{Day, days_after};
use crate::{Date, Definition, Record, Result, refuse};

const ERAS_MAX: usize = 32;

/// The days that go by an earlier schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Era {
    schedule: Schedule,
    /// The first day of its last period, which runs on until the next era begins.
    last_period: Day,
    last: Day,
}

impl Numbering {
    /// The period that a day is in, if the days after its eras go by a schedule.
    pub fn period(&self, schedule: Schedule, day: Day) -> RangeInclusive<Day> {
        match self.eras.iter().find(|era| day <= era.last) {
            Some(era) if day >= era.last_period => era.last_period..=era.last,
            Some(era) => era.schedule.around(day),
            None => schedule.around(day),
        }
    }
}

impl Record {
    /// The period that a day is in. With no reset, that has every day.
    pub(crate) fn period(&self, day: Day) -> RangeInclusive<Day> {
        self.numbering().period(self.definition.kind.schedule(), day)
    }

    fn schedules(&self) -> impl Iterator<Item = Schedule> {
        self.numbering().eras.iter().map(|era| era.schedule).chain([self.definition.kind.schedule()])
    }

    /// Within a period of this reset, no counter has come twice.
    pub(crate) fn shortest_reset(&self) -> Option<Reset> {
        self.schedules().filter_map(|schedule| schedule.reset).min()
    }

    /// Whether the schedule that another record has gone by is this one's, or once was.
    pub(crate) fn has_had_schedule_of(&self, other: &Record) -> bool {
        let unfinished = other.numbering().eras.last().filter(|era| other.numbering().latest <= era.last);
        let theirs = [Some(other.definition.kind.schedule()), unfinished.map(|era| era.schedule)];
        self.schedules().any(|schedule| theirs.contains(&Some(schedule)))
    }

    /// Has the present period run on until a new schedule's next one, and says when that begins.
    pub(crate) fn end_era(&mut self, new: &Definition, now_ms: u64) -> Result<Option<Date>> {
        let (schedule, next) = (self.definition.kind.schedule(), new.kind.schedule());
        if !self.has_ledger() || !self.is_used() || next.reset.is_none() || schedule == next {
            return Ok(None);
        }
        let today = self.definition.time_zone.day_at(now_ms)?.max(new.time_zone.day_at(now_ms)?);
        let latest = today.max(self.numbering().latest);
        let Some(begins) = day_after(&next.around(latest)) else {
            refuse!(Invalid, "{} has no next period", self.name)
        };
        let (last_period, last) = (*self.period(latest).start(), days_after(begins, -1));
        let numbering = self.numbering_mut();
        numbering.latest = latest;
        match numbering.eras.last_mut().filter(|era| latest <= era.last) {
            Some(unfinished) => unfinished.last = last,
            None => numbering.eras.push(Era { schedule, last_period, last }),
        }
        if numbering.eras.len() > ERAS_MAX {
            refuse!(
                Invalid,
                "{} has had {ERAS_MAX} other resets, which is the most; use another name",
                self.name
            );
        }
        Ok(Some(Date(begins)))
    }

    /// Refuses a day whose period, by an earlier reset, the format cannot tell from the others.
    pub(crate) fn check_era_of(&self, day: Day) -> Result<()> {
        if self.numbering().eras.last().is_none_or(|era| day >= era.last_period) {
            return Ok(());
        }
        let (name, date, format) = (&self.name, Date(day), self.definition.format());
        if let Some(part) = format.lacks(self.shortest_reset()) {
            refuse!(
                WouldReissue,
                "on {date}, {name} goes by an earlier reset, whose periods its format cannot tell apart without {{{part}}}"
            );
        }
        if self
            .schedules()
            .any(|schedule| schedule.reset.is_some() && schedule.year_starts != format.year_starts)
        {
            refuse!(
                WouldReissue,
                "on {date}, {name} goes by an earlier start of the year, whose periods its format cannot tell apart"
            );
        }
        Ok(())
    }
}
