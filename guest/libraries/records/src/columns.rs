//! Checking the columns that sequences feed.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use seqmark_core::{Block, Code, Error, Feed, Fence, IdSet, Name, Record, Result, Sequence, refuse};
use serde::{Deserialize, Serialize};

use crate::number::Wide;
use crate::{Records, Store, World};

/// A column, as its database has it.
#[derive(Clone, Debug)]
pub struct Column {
    /// Its type, as the database spells it.
    pub type_name: String,
    /// The whole numbers that it can hold exactly.
    pub fits: RangeInclusive<i64>,
    /// For each set that was asked about, the furthest of its IDs that the column has.
    pub furthest: Vec<Option<i64>>,
    /// What fills it when an INSERT leaves it out.
    pub filler: Option<Filler>,
}

/// A source of a column's values, in its own database.
#[derive(Clone, Debug)]
pub enum Filler {
    /// A native sequence, by its name alone.
    Sequence(String),
    /// The table's counter.
    AutoIncrement,
    /// Another default that is no constant.
    Default(String),
}

/// What is wrong with a column, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum ColumnProblem {
    /// It holds an ID that could still be issued.
    Ahead,
    /// Its own default or AUTO_INCREMENT fills it from elsewhere.
    Counting,
    /// It could not be read, so nothing is known.
    Unreadable,
    /// Its type will overflow before the sequence reaches its ceiling.
    Narrow,
}

/// What a look at one column found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ColumnCheck {
    /// The sequence that feeds it.
    pub sequence: String,
    /// `[SCHEMA.]TABLE.COLUMN`.
    pub column: String,
    /// Its database, with no password.
    pub url: String,
    /// When it was read.
    pub checked_at: Timestamp,
    /// Its type.
    pub type_name: Option<String>,
    /// Its furthest value in the sequence's direction. Null if it has none.
    pub furthest: Option<Wide>,
    /// Its furthest ID that could still be issued. Advance the sequence past this.
    pub ahead: Option<Wide>,
    /// The last value that its type holds, if that comes before the sequence's ceiling. Make it the `warn_at`.
    pub limit: Option<Wide>,
    /// The worst problem. Null if it is safe.
    pub problem: Option<ColumnProblem>,
    /// Sentences on its problems.
    pub detail: String,
}

/// Checks of some columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ColumnChecks {
    /// In order of sequence.
    pub columns: Vec<ColumnCheck>,
}

impl From<Vec<ColumnCheck>> for ColumnChecks {
    fn from(columns: Vec<ColumnCheck>) -> ColumnChecks {
        ColumnChecks { columns }
    }
}

/// One round of checks. It waits only once for a database that is down.
#[derive(Default)]
pub struct CheckRound<'a> {
    /// By URL.
    down: BTreeMap<String, Error>,
    /// Says whether the caller's MySQL door fills a column from a sequence, in the place of its AUTO_INCREMENT.
    is_forwarded: Option<IsForwarded<'a>>,
}

type IsForwarded<'a> = &'a dyn Fn(&Name, &Feed) -> bool;

/// The IDs of a sequence that the caller has in memory, and has yet to issue.
pub type HeldBlocks<'a> = &'a dyn Fn(&Name) -> Vec<Block>;

impl<'a> CheckRound<'a> {
    /// That of a server with a MySQL door.
    pub fn forwarding(is_forwarded: IsForwarded<'a>) -> CheckRound<'a> {
        CheckRound { down: BTreeMap::new(), is_forwarded: Some(is_forwarded) }
    }

    /// Checks each column of a sequence.
    pub fn check<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        name: &Name,
        held: HeldBlocks,
    ) -> Result<Vec<ColumnCheck>> {
        let record = store.record(name)?;
        let sequence = Sequence::of(record.as_ref(), name)?;
        let feeds =
            record.as_ref().and_then(Record::definition).map_or(&[][..], |definition| &definition.feeds);
        let fences: Vec<_> =
            record.iter().flat_map(Record::supplies).filter_map(|supply| supply.fence).collect();
        feeds.iter().map(|feed| self.check_one(store, (&sequence, &fences), feed, held)).collect()
    }

    fn check_one<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        (sequence, fences): (&Sequence, &[Fence]),
        feed: &Feed,
        held: HeldBlocks,
    ) -> Result<ColumnCheck> {
        let (name, path, descends) = (&sequence.name, feed.path(), sequence.definition.step < 0);
        let mut check = ColumnCheck {
            sequence: name.as_str().into(),
            column: path.clone(),
            url: feed.url().into(),
            checked_at: store.now(),
            ..ColumnCheck::default()
        };
        let coming = sequence.ids_ahead().into_iter().chain(held(name).into_iter().map(IdSet::from));
        let coming = coming.chain(
            fences.iter().map(|fence| IdSet::stepping(fence.first, sequence.definition.step, fence.last)),
        );
        // A cycle is meant to come to its old IDs again.
        let sets: Vec<_> =
            [IdSet::ALL].into_iter().chain(coming.filter(|_| !sequence.kind().cycles())).collect();
        let column = match self.read(&store.world, feed, descends, &sets) {
            Ok(column) => column,
            Err(error) => {
                let detail = format!("The column {path} cannot be read: {error}.");
                return Ok(ColumnCheck { problem: Some(ColumnProblem::Unreadable), detail, ..check });
            }
        };
        let mut sentences = Vec::new();
        let suspects: Vec<i64> = column.furthest.iter().skip(1).flatten().copied().collect();
        if let Some(id) = store.still_to_issue(name, suspects, held)? {
            (check.ahead, check.problem) = (Some(Wide(id)), Some(ColumnProblem::Ahead));
            sentences.push(format!("The column {path} holds {id}, which {name} could still issue."));
        }
        if let Some(source) =
            column.filler.and_then(|filler| self.other_source(store, sequence, feed, filler))
        {
            check.problem = check.problem.or(Some(ColumnProblem::Counting));
            sentences.push(format!("The column {path} is still filled by {source}"));
        }
        if !column.fits.contains(&sequence.ceiling()) {
            let limit = sequence.ceiling().clamp(*column.fits.start(), *column.fits.end());
            let is_passed = sequence.next.is_some_and(|next| !column.fits.contains(&next));
            (check.limit, check.problem) = (Some(Wide(limit)), check.problem.or(Some(ColumnProblem::Narrow)));
            sentences.push(format!(
                "The column {path} is of the type {}, which ends at {limit}, {}.",
                column.type_name,
                if is_passed { format!("and {name} is past that") } else { format!("before {name} does") }
            ));
        }
        let furthest = column.furthest.first().copied().flatten().map(Wide);
        Ok(ColumnCheck { type_name: Some(column.type_name), furthest, detail: sentences.join(" "), ..check })
    }

    /// The filler and what to do about it, unless its values are the sequence's.
    fn other_source<R: Records, W: World>(
        &self,
        store: &mut Store<R, W>,
        sequence: &Sequence,
        feed: &Feed,
        filler: Filler,
    ) -> Option<String> {
        let (name, counter) =
            (&sequence.name, sequence.kind().counter().filter(|counter| counter.kind.is_native()));
        match filler {
            Filler::Sequence(own) if counter.is_some_and(|counter| counter.table == own && counter.url() == feed.url()) => None,
            Filler::Sequence(_) if store.is_supplied(name, feed).unwrap_or(false) => None,
            Filler::Sequence(own) if feed.url().starts_with("postgres") => {
                Some(format!("its own sequence, {own}, which can give the same IDs. Supply it with `seqmark supply`, or drop its default."))
            }
            Filler::Sequence(own) => Some(format!("its own sequence, {own}, which can give the same IDs. Drop its default.")),
            Filler::AutoIncrement if self.is_forwarded.is_some_and(|is_forwarded| is_forwarded(name, feed)) => None,
            Filler::AutoIncrement => Some(
                "its own AUTO_INCREMENT, which can give the same IDs. Take that off, or ask a server whose MySQL door fills it.".into(),
            ),
            Filler::Default(default) => Some(format!("its default, {default}. Drop that.")),
        }
    }

    fn read(&mut self, world: &impl World, feed: &Feed, descends: bool, sets: &[IdSet]) -> Result<Column> {
        if let Some(error) = self.down.get(feed.url()) {
            return Err(error.clone());
        }
        world.reach_columns(feed).inspect_err(|error| {
            self.down.extend((error.code == Code::Unavailable).then(|| (feed.url().into(), error.clone())));
        })?(descends, sets)
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// The furthest of a column's IDs that has not been issued. The sequence is read again, since those
    /// that were drawn and inserted while the column was being read are no danger.
    fn still_to_issue(&mut self, name: &Name, mut ids: Vec<i64>, held: HeldBlocks) -> Result<Option<i64>> {
        if ids.is_empty() {
            return Ok(None);
        }
        // Others may have taken its counter further. If that cannot be read, the warning stands.
        let last_word = self.hear_counter(name);
        let mut sequence = self.describe(name)?;
        if let Ok(Some(next)) = last_word {
            sequence.next = next;
        }
        let mut held: Vec<IdSet> = held(name).into_iter().map(Into::into).collect();
        held.extend(self.supplied_ids_left(name, &ids)?);
        ids.retain(|id| sequence.could_issue(*id) || held.iter().any(|set| set.contains(*id)));
        Ok(if sequence.definition.step < 0 { ids.into_iter().min() } else { ids.into_iter().max() })
    }

    /// Checks the columns of one sequence, or of all.
    pub fn check_columns(&mut self, name: Option<&Name>, held: HeldBlocks) -> Result<ColumnChecks> {
        let (mut round, mut names, mut columns) = (CheckRound::default(), Vec::new(), Vec::new());
        if let Some(name) = name {
            let kind = self.describe(name)?.definition.kind;
            if kind.is_scattered() || kind.resets() {
                let why = if kind.resets() {
                    "resets, so its integers repeat"
                } else {
                    "is scattered, so its IDs have no order"
                };
                refuse!(Invalid, "{name} {why}, and no column can be checked against it");
            }
            return round.check(self, name, held).map(Into::into);
        }
        self.each_sequence(&mut |sequence| {
            names.extend((!sequence.definition.feeds.is_empty()).then_some(sequence.name));
            Ok(())
        })?;
        for name in names {
            match round.check(self, &name, held) {
                Err(error) if error.code == Code::NotFound => {}
                checks => columns.extend(checks?),
            }
        }
        Ok(columns.into())
    }
}
