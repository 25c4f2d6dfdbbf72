//! A ledger, in which every number of a sequence is accounted for: what users see of it, and what a store
//! needs from the record to keep one.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::Timestamp;

use crate::format::Format;
use crate::name::is_hidden;
use crate::periods::SKEW_MS;
use crate::{Record, Result, refuse};

/// The longest key.
pub const KEY_CHARS_MAX: usize = 255;
/// The longest reason for voiding a number.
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

/// What became of some numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "kebab-case"))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub enum Fate {
    /// It was given for a key.
    #[default]
    Issued,
    /// It was given, and then voided.
    Voided,
    /// An advance, or a later start, passed over them.
    Skipped,
    /// They are from before the ledger, or from the tool that the sequence was imported from.
    Earlier,
    /// The margin of a restore or a recovery. They may have been issued, and their keys are lost.
    InDoubt,
    /// The ledger has no entry for them, so its store was damaged or edited.
    Missing,
}

impl Fate {
    /// What it means, for numbers that have no entry of their own.
    fn explanation(self) -> &'static str {
        match self {
            Fate::Issued | Fate::Voided => "",
            Fate::Skipped => "passed over, and never issued",
            Fate::Earlier => "from before this ledger",
            Fate::InDoubt => "may have been issued; their keys are lost",
            Fate::Missing => "the store has lost their entries",
        }
    }
}

/// One number of a ledger, or a run of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LedgerLine {
    /// What became of it.
    pub fate: Fate,
    /// The number, or the first of the run.
    pub number: String,
    /// The last of the run. Null for one number.
    pub last: Option<String>,
    /// How many numbers there are, in decimal.
    pub count: String,
    /// The caller's key.
    pub key: Option<String>,
    /// When it was issued or passed over.
    pub at: Option<Timestamp>,
    /// The token that did that, or `local:` and an account.
    pub actor: Option<String>,
    /// Why it was voided.
    pub reason: Option<String>,
    /// When it was voided.
    pub voided_at: Option<Timestamp>,
    /// Who voided it.
    pub voided_by: Option<String>,
}

impl LedgerLine {
    /// The names of its [`cells`](Self::cells).
    pub const COLUMNS: &[&str] =
        &["fate", "number", "last", "count", "key", "at", "actor", "reason", "voided_at", "voided_by"];

    /// The number, or the first and the last.
    pub fn numbers(&self) -> String {
        self.last.as_ref().map_or(self.number.clone(), |last| format!("{} to {last}", self.number))
    }

    /// Why it was voided, or what its fate means.
    pub fn remark(&self) -> String {
        match (&self.reason, &self.voided_by, &self.last) {
            (Some(reason), Some(actor), _) => format!("{reason} ({actor})"),
            (.., Some(_)) => format!("{} numbers: {}", self.count, self.fate.explanation()),
            _ => self.fate.explanation().into(),
        }
    }

    /// A sentence for whoever has just voided it.
    pub fn voiding_summary(&self) -> String {
        format!("Voided {}. It stays in the ledger, and is never issued again.", self.number)
    }

    /// Its fields as text. What has no value is empty.
    pub fn cells(&self) -> Vec<String> {
        let time = |at: Option<Timestamp>| at.map(|at| format!("{at:.3}"));
        [
            Some(self.fate.to_string()),
            Some(self.number.clone()),
            self.last.clone(),
            Some(self.count.clone()),
            self.key.clone(),
            time(self.at),
            self.actor.clone(),
            self.reason.clone(),
            time(self.voided_at),
            self.voided_by.clone(),
        ]
        .map(Option::unwrap_or_default)
        .into()
    }
}

/// Which part of a ledger to list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(deny_unknown_fields))]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
pub struct LedgerQuery {
    /// The `next` of the page before.
    pub after: Option<String>,
    /// About how many lines to return: 100 unless given, and 1,000 at most.
    pub limit: Option<u64>,
    /// Only the number that this key was given.
    pub key: Option<String>,
    /// The last page.
    pub latest: Option<bool>,
}

/// One page of a ledger.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LedgerPage {
    /// In order of period, and then of counter.
    pub lines: Vec<LedgerLine>,
    /// Send it as `after`. Null on the last page.
    pub next: Option<String>,
}

/// Where a number stands in its ledger: its period's first day as `yyyymmdd`, or 0, and its counter.
pub type LedgerPlace = (u32, i64);

impl Record {
    /// Whether it keeps a ledger, deleted or not.
    pub fn has_ledger(&self) -> bool {
        self.definition.kind.has_ledger()
    }

    /// Its format, which is empty if it has none.
    pub fn format(&self) -> &str {
        self.definition.format().as_str()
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
            Some(reset) if *reset.around(period).start() == period => {
                self.numbering().periods.highest_within(reset.around(period))
            }
            None if period == 0 => self.tidemark.max(self.resume_at.map(|next| next - 1)),
            // Its rows are from a backup that had another reset.
            _ => None,
        }
    }

    /// Where a number would stand, in each format that the sequence has had.
    pub fn places_of(&self, number: &str) -> Vec<LedgerPlace> {
        let past = self.numbering().past.iter().map(|(format, _)| &**format);
        let formats = past.chain([self.format()]);
        let period = |day| self.definition.kind.reset().map_or(0, |reset| *reset.around(day).start());
        let places = formats.filter_map(|format| Format::parse(format).ok()?.read(number));
        places.map(|(day, counter)| (period(day), counter)).collect()
    }

    /// The number that a place would have had at a time, in a format that the sequence has had or else in its own.
    pub fn number_at(
        &self,
        (period, counter): LedgerPlace,
        at_ms: u64,
        format: Option<&str>,
    ) -> Result<String> {
        let day = self.definition.time_zone.day_at(at_ms)?;
        let is_within = self.definition.kind.reset().is_none_or(|reset| reset.around(period).contains(&day));
        Ok(Format::parse(format.unwrap_or(self.format()))?
            .number_on(if is_within { day } else { period }, counter))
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
        let Some(reset) = self.definition.kind.reset() else { return Ok(run(0).into_iter().collect()) };
        let times =
            [self].into_iter().chain(before).map(|record| record.numbering().last_ms).filter(|ms| *ms > 0);
        // A backup that is merged with `before` may have counted its days in another zone.
        let leeway_ms = SKEW_MS + if before.is_some() { ZONES_APART_MS } else { 0 };
        let from =
            self.definition.time_zone.day_at(times.fold(now_ms, u64::min).saturating_sub(leeway_ms))?;
        let period_from = |day| Some(*reset.around(self.numbering().periods.first_from(day)?).start());
        let recent = std::iter::successors(period_from(*reset.around(from).start()), |day| {
            period_from(reset.after(*day)?)
        });
        // Older periods may have been used before the ledger began. A new name's have their rows from its backup.
        let older = self.numbering().periods.each_with_its_own(reset).filter(|_| !is_new);
        Ok(recent.chain(older).collect::<BTreeSet<_>>().into_iter().filter_map(run).collect())
    }
}
