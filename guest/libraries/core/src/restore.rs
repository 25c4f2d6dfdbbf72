//! Merging a backup's record with the store's.

use crate::periods::SKEW_MS;
use crate::{Change, Position, Record};

impl Record {
    /// Whether this record, a backup, shows that the store of `live` has lost commits.
    pub fn is_ahead_of(&self, live: Option<&Record>) -> bool {
        let seen = self.tidemark.map(|tidemark| Position { generation: self.generation, tidemark });
        live.is_none_or(|live| {
            let shares_periods = live.definition.kind.resets() && live.generation == self.generation;
            seen.is_some_and(|seen| live.passes(seen, live.generation, live.tidemark))
                || (shares_periods && self.numbering().periods.is_ahead_of(&live.numbering().periods))
        })
    }

    /// The record that results from restoring this one, backed up at `made_ms`, over `live`.
    ///
    /// The position is the live one or the backup's plus `margin` IDs, whichever is further on. A
    /// time-ordered sequence's margin is the clock, unless it was ahead of that. A live definition is
    /// kept; a missing or deleted one comes from the backup. If the two [clash](Self::clashes_with), the one
    /// that has been used is kept, and if both have, the live one is paused. `None` means that the two run
    /// in opposite directions, and no position is past both.
    pub fn restored_from(
        mut self,
        made_ms: u64,
        live: Option<&Record>,
        margin: u64,
        now_ms: u64,
    ) -> Option<Record> {
        if margin > 0 && self.definition.kind.is_timed() {
            self.pass_lost_time(made_ms, margin, now_ms);
        } else if margin > 0 && self.definition.kind.resets() {
            self.pass_lost_periods(made_ms, margin, now_ms).ok()?;
            self.numbering_mut().last_ms = self.numbering().last_ms.min(made_ms);
        } else if margin > 0 {
            // Past the bound too, which may have been widened since. A cycle repeats whatever we do.
            let ids =
                if self.definition.kind.cycles() { self.left().min(margin.into()) } else { margin.into() };
            self.move_to(self.upcoming() + ids * i128::from(self.definition.step));
        }
        // First, since a date that is only allowed for must not count as one on which a new reset began.
        let clashes = live.is_some_and(|live| live.clashes_with(&self));
        if margin > 0 {
            self.pass_lost_dates(now_ms);
        }
        let Some(live) = live else { return Some(self) };
        let floor = self.supply_floor();
        let is_back = live.deleted && !self.deleted;
        let keeps_backup =
            if live.is_used() { is_back && self.numbers_like(live) } else { is_back || clashes };
        let deleted = live.deleted && self.deleted;
        let (mut kept, other) = if keeps_backup { (self, live) } else { (live.clone(), &self) };
        kept.deleted = deleted;
        if clashes && !keeps_backup {
            kept.pause_for_clash();
        }
        let own_periods = kept.numbering().periods.clone();
        kept.merge_numbering(other, if margin > 0 { now_ms.saturating_add(SKEW_MS) } else { made_ms })
            .ok()?;
        kept.keep_start(&own_periods, now_ms).ok()?;
        if other.first_free().is_some() && kept.definition.step.signum() != other.definition.step.signum() {
            return None;
        }
        if let Some(mut free) = other.first_free().filter(|_| !kept.definition.kind.resets()) {
            let definition = &kept.definition;
            if kept.missed_a_wrap_of(other) {
                // Every ID up to the end was issued, and the end may have been either one.
                let ends = [definition.end(), other.definition.end()];
                let end = ends[usize::from(definition.distance(ends[0], ends[1]) > 0)];
                free = i128::from(end) + i128::from(definition.step.signum());
            }
            if kept.first_free().is_none_or(|own| kept.definition.distance(own, free) > 0) {
                kept.move_to(kept.definition.first_reaching(kept.upcoming(), free));
            }
            // Unclamped: were the bounds widened later, these IDs must still count as taken.
            if let Some(tidemark) = other.tidemark {
                kept.cover(tidemark);
            }
        }
        kept.wrapped |= kept.definition.kind.cycles() && other.wrapped && other.generation >= kept.generation;
        kept.generation = kept.generation.max(other.generation);
        kept.lend(other.lent);
        kept.keep_supplies_of(live, floor);
        (kept.rewound, kept.reporters) = (live.rewound, live.reporters.clone());
        kept.version = live.version;
        if kept != *live || (margin > 0 && live.may_be_held()) {
            kept.version += 1;
        }
        Some(kept)
    }

    /// This record paused, if it runs towards IDs that a backup's has given on its way in the other direction.
    pub fn paused_against(&self, backup: &Record) -> Option<Record> {
        let own = &self.definition;
        let their_beginning = backup.definition.beginning();
        // The backup's margin has no end that is known, so all from its beginning on may have been given.
        let meets = own.distance(self.upcoming(), their_beginning) >= 0
            && own.distance(backup.definition.end(), own.end()) >= 0;
        let mut paused = Some(self.clone()).filter(|_| meets && !self.numbering().has_clashed)?;
        paused.pause_for_clash();
        paused.version += 1;
        Some(paused)
    }

    /// What an import or a restore has planned, moved past the draws that `live` has had since.
    pub fn planned_over(self, live: Option<&Record>) -> Record {
        let Some(live) = live.filter(|live| !live.deleted) else { return self };
        let has_clashed = self.numbering().has_clashed;
        let mut merged = self.restored_from(0, Some(live), 0, 0).unwrap_or_else(|| live.clone());
        if has_clashed {
            merged.pause_for_clash();
        }
        // Even if those have gone further: a server may hold a block from before them.
        Record { version: live.version + 1, ..merged }
    }

    /// What a change of many has planned, applied to the position that draws have given `live` since.
    /// It cannot fail, since the others may be in force already: a bound that those draws have passed
    /// leaves the sequence exhausted. The two run in the same direction.
    pub fn edited_over(mut self, live: Option<&Record>) -> Record {
        // There are no draws while a change to the numbering waits.
        let Some(live) = live.filter(|live| !live.deleted && self.numbers_like(live)) else { return self };
        self.lend(live.lent);
        if self.merge_numbering(live, 0).is_ok() && self.definition.kind.resets() {
            return self;
        }
        let (end, has_wrapped) = (self.definition.end(), live.generation > self.generation);
        let floor = match (has_wrapped, self.definition.kind.cycles()) {
            (true, true) => self.definition.beginning().into(),
            // Every ID up to the old end was issued.
            (true, false) => {
                let old = live.definition.end();
                i128::from(if self.definition.distance(end, old) > 0 { old } else { end })
                    + i128::from(self.definition.step.signum())
            }
            (false, _) if self.tidemark == live.tidemark => return self,
            (false, _) if self.resume_at.is_some() || self.tidemark.is_none() => self.upcoming(),
            // Only an advance past 64 bits moves the tidemark and leaves no next ID.
            (false, _) => self.first_free().unwrap_or_default(),
        };
        let mut merged = Record {
            generation: live.generation,
            tidemark: live.tidemark,
            resume_at: live.resume_at,
            wrapped: self.wrapped || has_wrapped,
            ..self
        };
        if merged.definition.distance(merged.upcoming(), floor) > 0 {
            merged.move_to(floor);
        }
        merged
    }

    /// This record of a backup, as far on as its clock has taken it since. That matters if it was ahead of the clock.
    pub fn kept_up_since(mut self, made_ms: u64, now_ms: u64) -> Record {
        if self.definition.kind.layout().is_some_and(|layout| layout.time_of(self.upcoming()) > made_ms) {
            self.pass_lost_time(made_ms, 0, now_ms);
        }
        self
    }

    /// This record moved on by a margin, after its store has gone back. The margin counts from a holder's report, if
    /// that is further on. With no margin such a report still stands.
    pub fn recovered(&self, margin: u64, now_ms: u64) -> Record {
        let from = self.past_reports(now_ms).filter(|_| margin > 0).unwrap_or_else(|| self.clone());
        let since_ms = if self.definition.kind.resets() { self.lost_since_ms() } else { now_ms };
        let mut moved = from.clone().restored_from(since_ms, Some(&from), margin, now_ms).unwrap_or(from);
        if moved.is_past_reports() {
            moved.take_up_reports(None);
        }
        Record { version: self.version + 1, ..moved }
    }

    /// This record advanced past the furthest report, if it has one and can be.
    fn past_reports(&self, now_ms: u64) -> Option<Record> {
        let seen = self.rewound.filter(|_| !self.is_past_reports())?;
        let mut slot = Some(Record { deleted: false, ..self.clone() });
        Change::past_id(seen.tidemark).apply(&mut slot, &self.name, now_ms).ok()?;
        slot.map(|record| Record { deleted: self.deleted, ..record })
    }

    /// Whether this does not cycle, and a later record of the same name has gone round.
    fn missed_a_wrap_of(&self, other: &Record) -> bool {
        !self.definition.kind.cycles() && other.wrapped && other.generation > self.generation
    }
}
