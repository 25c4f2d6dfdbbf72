//! A document's date: which dates a ledger takes, and what it answers.

use crate::date::{Day, days_after};
use crate::{Date, Number, Record, Result, refuse};

/// How soon before it begins a period can be drawn from. A margin must cover every period that can have been, so a longer
/// time would put a gap at the start of more of them.
pub(crate) const OPENS_DAYS_AHEAD: i32 = 7;
const DAYS_AHEAD_MAX: i32 = 366;

/// What a ledger has for a key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its number.
    pub number: Number,
    /// The document's date: the one that was first given with the key, or else the day on which it was issued.
    pub date: Option<Date>,
    /// A sentence that says so, if that is not the date that has been given now.
    pub note: Option<String>,
}

impl Entry {
    /// This entry, as the answer to a call that gave a date.
    pub fn asked_with(self, asked: Option<Date>) -> Entry {
        let note = |(asked, kept)| {
            format!(
                "That key has the number {} already. It is dated {kept}, and not {asked}.",
                self.number.text
            )
        };
        Entry { note: asked.zip(self.date).filter(|(asked, kept)| asked != kept).map(note), ..self }
    }
}

impl Record {
    /// The day that a time is in, in its time zone.
    pub fn date_at(&self, at_ms: u64) -> Result<Date> {
        self.definition.time_zone.day_at(at_ms).map(Date)
    }

    /// The first day of the first period that has a day which is not closed.
    pub(crate) fn open_from(&self) -> Day {
        match self.definition.closed_through {
            _ if !self.has_ledger() => Day::MAX,
            Some(Date(closed)) => *self.period(days_after(closed, 1)).start(),
            None => 0,
        }
    }

    /// Refuses a day that a ledger cannot give a number for.
    pub(crate) fn check_date(&self, date @ Date(day): Date, Date(today): Date) -> Result<()> {
        let (name, period, numbering) = (&self.name, self.period(day), self.numbering());
        if let Some(closed) = self.definition.closed_through.filter(|closed| date <= *closed) {
            refuse!(
                Invalid,
                "{name} is closed through {closed}, so it issues nothing dated {date}; give a later date"
            );
        }
        if day > today && day > days_after(today, DAYS_AHEAD_MAX) {
            refuse!(
                Invalid,
                "{date} is too far in the future: it is {} for {name}, and a date can be a year ahead at most",
                Date(today)
            );
        }
        if day > today && *period.start() > days_after(today, OPENS_DAYS_AHEAD) {
            let opens = Date(days_after(*period.start(), -OPENS_DAYS_AHEAD));
            refuse!(
                Invalid,
                "{date} is too far in the future: it is {} for {name}, which opens that period on {opens}",
                Date(today)
            );
        }
        if day != today
            && *period.end() < numbering.unknown_before
            && numbering.periods.highest_within(period).is_none()
        {
            let first = self.definition.format().number_on(day, self.definition.start);
            refuse!(
                WouldReissue,
                "{name} carries on from another system, which may have given numbers in the period of {date}; advance it past \
                 the last of those, or to {first} if there were none"
            );
        }
        self.check_era_of(day)
    }

    /// Allows for a lost number that was dated ahead within its period. A later change of the reset must wait for that day.
    pub(crate) fn pass_lost_dates(&mut self, now_ms: u64) {
        let (shortest, reset) = (self.definition.format().changes().min(), self.definition.kind.reset());
        let shows_more = shortest.is_some_and(|shortest| reset.is_none_or(|reset| shortest < reset));
        if let Some(Date(today)) = self.date_at(now_ms).ok().filter(|_| self.has_ledger() && shows_more) {
            let last = *self.period(days_after(today, OPENS_DAYS_AHEAD + 1)).end();
            self.numbering_mut().latest =
                self.numbering().latest.max(last.min(days_after(today, DAYS_AHEAD_MAX + 1)));
        }
    }

    /// Notes that another system gave its numbers, in this day's period and perhaps in any before it.
    pub(crate) fn carry_on_from(&mut self, day: Day) {
        if self.definition.kind.resets() && self.has_ledger() {
            let first = *self.period(day).start();
            self.numbering_mut().unknown_before = self.numbering().unknown_before.max(first);
        }
    }
}
