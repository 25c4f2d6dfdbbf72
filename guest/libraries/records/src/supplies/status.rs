//! How long each supply will last, as it was last seen.

use jiff::{SignedDuration, Timestamp};
use seqmark_core::{Feed, Name, Record, Result, Supply};
use serde::{Deserialize, Serialize};

use super::sighting::Sighting;
use crate::number::Wide;
use crate::{Records, Store, World};

/// With less time left, a supply is low.
const LOW_SECONDS: f64 = 12.0 * 3_600.0;

/// How a supply stands, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum SupplyState {
    /// It has no key left, so INSERTs fail.
    Dry,
    /// It could not be read or moved at the last try.
    Failing,
    /// It will run dry within twelve hours, unless it is moved.
    Low,
    /// Nothing is wrong.
    Stocked,
}

/// The keys that a database may have given twice, since it went back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Doubted {
    /// The lowest.
    pub first: Wide,
    /// The highest.
    pub last: Wide,
    /// When it was moved on.
    pub at: Timestamp,
}

/// One column whose own sequence counts through a sequence's blocks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SupplyStatus {
    /// The sequence that supplies it.
    pub sequence: String,
    /// `[SCHEMA.]TABLE.COLUMN`.
    pub column: String,
    /// Its database, with no password.
    pub url: String,
    /// How it stands.
    pub state: SupplyState,
    /// The first value of its block. Null until it has one.
    pub first: Option<Wide>,
    /// The last.
    pub last: Option<Wide>,
    /// How many keys it had left when it was read.
    pub left: Option<Wide>,
    /// Keys a second. Null until it has been read twice.
    pub rate: Option<f64>,
    /// When it would run dry without Seqmark. Null if it is idle.
    pub runs_dry_at: Option<Timestamp>,
    /// When it was last read.
    pub checked_at: Option<Timestamp>,
    /// Why it is failing.
    pub problem: Option<String>,
    /// Null unless its database has gone back.
    pub doubted: Option<Doubted>,
}

/// Some supplies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Supplies {
    /// In order of sequence.
    pub supplies: Vec<SupplyStatus>,
    /// Sentences on what was just done.
    pub notes: Vec<String>,
}

fn moment(at_ms: u64) -> Timestamp {
    Timestamp::from_second((at_ms / 1_000).cast_signed()).unwrap_or_default()
}

impl SupplyStatus {
    fn new(name: &Name, supply: &Supply, seen: Sighting, now: Timestamp) -> SupplyStatus {
        let is_current = supply.fence.is_some_and(|fence| fence.last == seen.last);
        let (left, checked_at) =
            (is_current.then(|| seen.left()), (seen.at_ms > 0).then(|| moment(seen.at_ms)));
        let lasts = left
            .zip(seen.rate)
            .and_then(|(left, rate)| SignedDuration::try_from_secs_f64((left as f64 / rate).floor()).ok());
        let runs_dry_at = lasts.zip(checked_at).and_then(|(lasts, at)| at.checked_add(lasts).ok());
        let state = match () {
            () if left == Some(0) => SupplyState::Dry,
            () if seen.problem.is_some() => SupplyState::Failing,
            () if runs_dry_at.is_some_and(|at| at.duration_since(now).as_secs_f64() < LOW_SECONDS) => {
                SupplyState::Low
            }
            () => SupplyState::Stocked,
        };
        SupplyStatus {
            sequence: name.as_str().into(),
            column: supply.column.clone(),
            url: supply.url.clone(),
            state,
            first: supply.fence.map(|fence| Wide(fence.first)),
            last: supply.fence.map(|fence| Wide(fence.last)),
            left: left.map(|left| Wide(left.cast_signed())),
            rate: seen.rate,
            runs_dry_at,
            checked_at,
            problem: seen.problem,
            doubted: (supply.doubted).map(|(keys, at_ms)| Doubted {
                first: Wide(keys.first),
                last: Wide(keys.last),
                at: moment(at_ms),
            }),
        }
    }

    /// Sentences on what an operator should know of it.
    pub fn warnings(&self) -> Vec<String> {
        let column = format!("{} in {}", self.column, self.url);
        let failing =
            self.problem.as_ref().map(|problem| format!("The supply of {column} is failing: {problem}."));
        let doubted = self.doubted.as_ref().map(|Doubted { first, last, at }| {
            format!(
                "{column} went back before {at}, and may have given keys from {} to {} twice.",
                first.0, last.0
            )
        });
        failing.into_iter().chain(doubted).collect()
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// The supplies of one sequence, or of all. Their databases are not read.
    pub fn supplies(&mut self, name: Option<&Name>) -> Result<Supplies> {
        let mut records = Vec::new();
        match name {
            Some(name) => records.extend(self.record(name)?),
            None => self.each_record(|record| {
                records.extend(record.supplies().first().map(|_| record.clone()));
                Ok(())
            })?,
        }
        let all =
            records.iter().flat_map(|record| record.supplies().iter().map(move |supply| (record, supply)));
        let supplies = all.map(|(record, supply)| self.status_of(record, supply)).collect::<Result<_>>()?;
        Ok(Supplies { supplies, notes: Vec::new() })
    }

    /// That of one column, if it has one.
    pub fn supply_status(&mut self, name: &Name, feed: &Feed) -> Result<Option<SupplyStatus>> {
        let Some(record) = self.record(name)? else { return Ok(None) };
        record.supply_of(feed).map(|supply| self.status_of(&record, supply)).transpose()
    }

    fn status_of(&mut self, record: &Record, supply: &Supply) -> Result<SupplyStatus> {
        let identity = self.head()?.identity;
        let seen = match record.feed_of(supply).filter(|_| supply.store == identity) {
            Some(feed) => self.sighting(record.name(), feed)?,
            None => {
                let problem =
                    "it is another store's, so this one leaves it alone; `seqmark supply` takes it over";
                Sighting { problem: Some(problem.into()), ..Sighting::default() }
            }
        };
        Ok(SupplyStatus::new(record.name(), supply, seen, self.now()))
    }
}
