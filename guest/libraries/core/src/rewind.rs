//! Reports that a store has gone back: who made them, and taking back those that are false.

use crate::{Code, Definition, Error, Name, Position, Record, Request, Result, refuse};

/// No store loses this many wraps and restarts. Taken up by an advance, a larger lead could leave the
/// generation no room to rise.
const GENERATIONS_LOST_MAX: u64 = 1 << 32;
/// A reporter's first and its furthest. Many holders can share a token, and a false report from one
/// must not take the place of every true one.
const REPORTS_EACH_MAX: usize = 2;

/// Who showed a position that the store is behind. The name is empty if that is not known.
pub(crate) type Report = (String, Position);

/// Notes in `slot` that the holder who sent `request` has had more than the store knows of, if it has.
pub fn report_rewind(slot: &mut Option<Record>, request: &Request, reporter: &str) -> Result<()> {
    let Some(seen) = request.seen else { return Ok(()) };
    let known = slot.as_ref().map_or(0, |record| record.generation);
    if seen.split().1.generation > known.saturating_add(GENERATIONS_LOST_MAX) {
        refuse!(Invalid, "{} has never had the generation {}", request.name, seen.generation);
    }
    // A holder has had a block, so a missing record was lost. Keep the evidence as a deleted one.
    let lost = || Record { deleted: true, ..Record::new(request.name.clone(), Definition::default()) };
    let record = slot.get_or_insert_with(lost);
    let is_past = |known: Position| record.passes(seen, known.generation, Some(known.tidemark));
    let is_news = !reporter.is_empty() || record.rewound.is_none_or(is_past);
    if !is_news || !record.is_behind(seen) {
        return Ok(());
    }
    let mut reports = record.reports();
    let own: Vec<_> = (0..reports.len()).filter(|place| reports[*place].0 == reporter).collect();
    if !own.iter().all(|place| is_past(reports[*place].1)) {
        return Ok(());
    }
    if own.len() >= REPORTS_EACH_MAX {
        reports.remove(own[own.len() - 1]);
    }
    reports.push((reporter.into(), seen));
    // Only once for each reporter, so that none can flood the audit trail.
    record.version += u64::from(own.is_empty());
    record.set_reports(reports);
    Ok(())
}

impl Record {
    /// Whether a holder that has seen this has had more than the record knows of.
    fn is_behind(&self, seen: Position) -> bool {
        let (period, seen) = seen.split();
        self.passes(seen, self.generation, self.tidemark_on(period))
    }

    /// Whether every report lies before the next ID, in its own period.
    pub(crate) fn is_past_reports(&self) -> bool {
        self.reports().iter().all(|(_, seen)| {
            match seen.split().0.filter(|_| self.definition.kind.resets()) {
                None => self.definition.distance(seen.tidemark, self.upcoming()) > 0,
                period => self.tidemark_on(period) >= Some(seen.tidemark),
            }
        })
    }

    /// The reports that stand, the furthest last.
    fn reports(&self) -> Vec<Report> {
        match self.rewound {
            Some(seen) if self.reporters.is_empty() => vec![(String::new(), seen)],
            _ => self.reporters.clone(),
        }
    }

    fn set_reports(&mut self, mut reports: Vec<Report>) {
        reports.sort_by_key(|(_, seen)| self.definition.distance(0, seen.tidemark));
        // Past all of them in both ways, since any one may be false.
        let generation = reports.iter().map(|(_, seen)| seen.generation).max().unwrap_or_default();
        self.rewound = reports.last().map(|(_, seen)| Position { generation, ..*seen });
        self.reporters = reports;
    }

    /// Each report that the store has gone back, the furthest first: who made it, if that is known,
    /// and the last ID that they say was reserved.
    pub fn rewinds(&self) -> impl Iterator<Item = (Option<String>, i64)> + use<> {
        let named =
            |(reporter, seen): Report| (Some(reporter).filter(|name| !name.is_empty()), seen.tidemark);
        self.reports().into_iter().rev().map(named)
    }

    /// Whether a report is all that there is to this name.
    pub fn is_only_reported(&self) -> bool {
        self.rewound.is_some() && self.deleted && self.first_free().is_none()
    }

    /// Takes back the reports of one reporter, or else the furthest, and says whether there was one.
    /// Any other stands, since a false report can hide a true one.
    pub fn dismiss_rewind(&mut self, reporter: Option<&Name>) -> bool {
        let mut reports = self.reports();
        let is_meant = |(known, _): &Report| reporter.is_none_or(|name| Name::fold(known) == name.key());
        let Some(place) = reports.iter().rposition(is_meant) else { return false };
        reports.remove(place);
        reports.retain(|report| reporter.is_none() || !is_meant(report));
        self.set_reports(reports);
        self.version += 1;
        true
    }

    /// Ends the reports, once the next ID is past them. The periods that they name get this tidemark.
    pub(crate) fn take_up_reports(&mut self, tidemark: Option<i64>) {
        let Some((_, seen)) = self.rewound.map(Position::split) else { return };
        for day in self.reports().into_iter().filter_map(|(_, seen)| seen.split().0) {
            if let Some(tidemark) = tidemark.filter(|_| self.definition.kind.resets()) {
                self.numbering_mut().periods.raise(day..=day, tidemark);
            }
        }
        // The holder's generation and not a new one, so that a margin that proves too small is caught.
        self.wrapped |= self.definition.kind.cycles() && seen.generation > self.generation;
        self.generation = self.generation.max(seen.generation);
        self.set_reports(Vec::new());
        self.cover(seen.tidemark);
    }

    pub(crate) fn rewound_error(&self, seen: Position) -> Error {
        Code::StoreRewound.error(format!(
            "the store has lost commits: {} was reserved through {} or further; run `seqmark recover`. \
             `seqmark rewinds` shows who reported this",
            self.name, seen.tidemark
        ))
    }
}
