//! A ledger as it is listed.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::{Date, Dates};

/// What became of some numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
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
    /// They are from before the ledger, or from the system that it carries on from.
    Earlier,
    /// The margin of a restore or a recovery. They may have been issued, and their keys are lost.
    InDoubt,
    /// The ledger has no entry for them, so its store was damaged or edited.
    Missing,
}

impl Fate {
    /// Every fate.
    pub const ALL: [Fate; 6] =
        [Fate::Issued, Fate::Voided, Fate::Skipped, Fate::Earlier, Fate::InDoubt, Fate::Missing];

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
    /// Why it was voided or passed over.
    pub reason: Option<String>,
    /// When it was voided.
    pub voided_at: Option<Timestamp>,
    /// Who voided it.
    pub voided_by: Option<String>,
    /// The document's date, in the sequence's time zone. Null for numbers that have no entry.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub date: Option<Date>,
}

impl LedgerLine {
    /// The names of its [`cells`](Self::cells).
    pub const COLUMNS: &[&str] = &[
        "fate",
        "number",
        "last",
        "count",
        "key",
        "at",
        "actor",
        "reason",
        "voided_at",
        "voided_by",
        "date",
    ];

    /// The number, or the first and the last.
    pub fn numbers(&self) -> String {
        self.last.as_ref().map_or(self.number.clone(), |last| format!("{} to {last}", self.number))
    }

    /// Why it was voided or passed over, or what its fate means.
    pub fn remark(&self) -> String {
        let why = self.reason.as_deref().unwrap_or(self.fate.explanation());
        match (&self.voided_by, &self.last) {
            (Some(actor), _) => format!("{why} ({actor})"),
            (_, Some(_)) => format!("{} numbers: {why}", self.count),
            _ => why.into(),
        }
    }

    /// A sentence for whoever has just voided it.
    pub fn voiding_summary(&self) -> String {
        format!("Voided {}. It stays in the ledger, and is never issued again.", self.number)
    }

    /// Its fields as text. What has no value is empty.
    pub fn cells(&self) -> Vec<String> {
        self.cells_in(&TimeZone::UTC)
    }

    /// The same, with the times as a zone has them.
    pub fn cells_in(&self, zone: &TimeZone) -> Vec<String> {
        let zoned = |at: Timestamp| match *zone == TimeZone::UTC {
            true => format!("{at:.3}"),
            false => format!("{:.3}", at.display_with_offset(zone.to_offset(at))),
        };
        let time = |at: Option<Timestamp>| at.map(zoned);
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
            self.date.map(String::from),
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
    /// Only this number, whatever became of it.
    pub number: Option<String>,
    /// Only a year, a month or a day: `2030`, `2030-12` or `2030-12-31`. A fiscal year goes by the year in which it starts.
    #[cfg_attr(feature = "openapi", param(value_type = Option<String>))]
    pub period: Option<Dates>,
    /// Only documents that are dated in this year, month or day, or later.
    #[cfg_attr(feature = "openapi", param(value_type = Option<String>))]
    pub from: Option<Dates>,
    /// The same, or earlier.
    #[cfg_attr(feature = "openapi", param(value_type = Option<String>))]
    pub to: Option<Dates>,
    /// Only the numbers that no document has: those with any fate but `issued`.
    pub gaps: Option<bool>,
    /// Also count the numbers on all the pages.
    pub totals: Option<bool>,
}

/// One page of a ledger.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LedgerPage {
    /// In order of period, and then of counter.
    pub lines: Vec<LedgerLine>,
    /// Send it as `after`. Null on the last page. A page before that can have no lines.
    pub next: Option<String>,
    /// If they were asked for: how many numbers have each fate, in decimal. A fate that none has is left out.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<BTreeMap<String, String>>))]
    pub totals: Option<Totals>,
}

/// How many numbers of a listing have each fate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Totals(BTreeMap<Fate, String>);

impl Totals {
    /// Counts a line.
    pub fn add(&mut self, line: &LedgerLine) {
        let sum = self.of(line.fate) + line.count.parse::<u128>().unwrap_or_default();
        self.0.insert(line.fate, sum.to_string());
    }

    /// Those with a fate.
    pub fn of(&self, fate: Fate) -> u128 {
        self.0.get(&fate).and_then(|count| count.parse().ok()).unwrap_or_default()
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let shown = Fate::ALL.into_iter().filter(|fate| *fate <= Fate::Voided || self.of(*fate) > 0);
        f.write_str(&Vec::from_iter(shown.map(|fate| format!("{} {fate}", self.of(fate)))).join(", "))
    }
}
