//! A ledger, in which every number of a sequence is accounted for: what a store needs from the record to keep one.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::calendar::day_after;
use crate::format::Format;
use crate::name::is_hidden;
use crate::periods::SKEW_MS;
use crate::{Date, Record, Result, YearStart, refuse};

/// The longest key.
pub const KEY_CHARS_MAX: usize = 255;
/// The longest reason for voiding a number, or for an advance.
pub const REASON_CHARS_MAX: usize = 1_000;
/// The most that two time zones differ by.
const ZONES_APART_MS: u64 = 26 * 3_600_000;

/// Refuses a key that a caller could not be sure to send again. Keys are compared byte for byte.
pub fn check_key(key: &str) -> Result<()> {
    if key.is_empty() || key.chars().nth(KEY_CHARS_MAX).is_some() {
        refuse!(Invalid, "a key has from 1 to {KEY_CHARS_MAX} characters");
    }
    if key.contains(is_hidden) || key.trim() != key {
        refuse!(Invalid, "the key {key:?} has a control character, or a space at one end; remove it");
    }
    Ok(())
}

/// Where a number stands in its ledger: its period's first day as `yyyymmdd`, or 0, and its counter.
pub type LedgerPlace = (u32, i64);

impl Record {
    /// Whether it keeps a ledger, deleted or not.
    pub fn has_ledger(&self) -> bool {
        self.definition.kind.has_ledger()
    }

    /// Its format with the start of its year, as a store remembers it. It is empty if it has none.
    pub fn format(&self) -> String {
        self.definition.format().key()
    }

    /// When its years start, deleted or not.
    pub fn year_starts(&self) -> YearStart {
        self.definition.kind.year_starts()
    }

    /// The period that a date is in, as a [`LedgerPlace`] has it.
    pub fn period_of(&self, Date(day): Date) -> u32 {
        *self.period(day).start()
    }

    /// The day of a period that stands for a time: the day itself, if it is one of them.
    pub fn date_within(&self, period: u32, at_ms: u64) -> Result<Date> {
        let (Date(day), days) = (self.date_at(at_ms)?, self.period(period));
        Ok(Date(match period {
            _ if days.contains(&day) => day,
            0 if *days.start() == 0 && *days.end() > 0 => *days.end(),
            _ => period,
        }))
    }

    /// Refuses one that has no ledger to read.
    pub fn check_has_ledger(&self) -> Result<()> {
        if !self.has_ledger() {
            refuse!(
                Invalid,
                "{} keeps no ledger, and so knows no keys; `alter --ledger` starts one",
                self.name
            );
        }
        self.check_known()
    }

    /// Whether its ledger may lack a row for the counter before a place, though it has lost none. Nothing
    /// comes before a period's first counter, and a tidemark that periods share may have no row in this one.
    pub fn starts_afresh(&self, (period, counter): LedgerPlace) -> bool {
        !self.has_ledger() || counter == 0 || self.last_recorded_in(period) != Some(counter - 1)
    }

    /// The last counter of a period that is sure to have a row.
    fn last_recorded_in(&self, period: u32) -> Option<i64> {
        match self.definition.kind.reset() {
            Some(_) if *self.period(period).start() == period => {
                self.numbering().periods.highest_within(self.period(period))
            }
            None if period == 0 => self.tidemark.max(self.resume_at.map(|next| next - 1)),
            // Its rows are from a backup that had another reset.
            _ => None,
        }
    }

    /// Where a number would stand, in each format that the sequence has had.
    pub fn places_of(&self, number: &str) -> Vec<LedgerPlace> {
        self.reader().places(number).map(|(day, counter)| (*self.period(day).start(), counter)).collect()
    }

    /// The number that a place would have had at a time, in a format that the sequence has had or else in its own.
    pub fn number_at(
        &self,
        (period, counter): LedgerPlace,
        at_ms: u64,
        format: Option<&str>,
    ) -> Result<String> {
        let Date(day) = self.date_within(period, at_ms)?;
        Ok(format
            .map(Format::from_key)
            .transpose()?
            .as_ref()
            .unwrap_or(self.definition.format())
            .number_on(day, counter))
    }

    /// The counters that a period's entries are known to account for.
    pub fn counters_in(&self, period: u32) -> RangeInclusive<i64> {
        self.definition.start..=self.last_recorded_in(period).map_or(-1, |last| last.min(self.definition.max))
    }

    /// The counters of each period that a change has passed over, in making this of `before`. For a new
    /// ledger, that is all that were reserved. A margin can pass the max, which may yet be raised.
    /// A first tidemark that is before the start gives an empty run, since the start may yet be lowered.
    pub fn passed_over(
        &self,
        before: Option<&Record>,
        now_ms: u64,
    ) -> Result<Vec<(u32, RangeInclusive<i64>)>> {
        if !self.has_ledger() {
            return Ok(Vec::new());
        }
        let (is_new, before) = (before.is_none(), before.filter(|before| before.has_ledger()));
        let run = |period: u32| {
            let reached = |record: &Record| {
                let before_next = record.resume_at.map(|next| next - 1);
                record.tidemark_on(Some(period)).max(before_next).filter(|last| *last >= 0)
            };
            let (earlier, last) = (before.and_then(reached), reached(self)?);
            let opening = self.definition.start.min(last.saturating_add(1));
            (Some(last) > earlier).then(|| (period, earlier.map_or(opening, |earlier| earlier + 1)..=last))
        };
        if !self.definition.kind.resets() {
            return Ok(run(0).into_iter().collect());
        }
        let times =
            [self].into_iter().chain(before).map(|record| record.numbering().last_ms).filter(|ms| *ms > 0);
        // A backup that is merged with `before` may have counted its days in another zone.
        let leeway_ms = SKEW_MS + if before.is_some() { ZONES_APART_MS } else { 0 };
        let from =
            self.definition.time_zone.day_at(times.fold(now_ms, u64::min).saturating_sub(leeway_ms))?;
        let period_from = |day| Some(*self.period(self.numbering().periods.first_from(day)?).start());
        let recent = std::iter::successors(period_from(*self.period(from).start()), |day| {
            period_from(day_after(&self.period(*day))?)
        });
        // Older periods may have been used before the ledger began. A new name's have their rows from its backup,
        // but for a margin in those that are open.
        let open_from = self.open_from();
        let own = |record: &Record| -> Vec<u32> {
            record.numbering().periods.each_with_its_own(|day| self.period(day)).collect()
        };
        let older = own(self).into_iter().filter(|period| !is_new || *period >= open_from);
        // A margin for all periods can take the place of an open one's own tidemark, which `before` still has.
        let overtaken = before.into_iter().flat_map(own).filter(|period| *period >= open_from);
        Ok(recent
            .chain(older)
            .chain(overtaken)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(run)
            .collect())
    }
}
