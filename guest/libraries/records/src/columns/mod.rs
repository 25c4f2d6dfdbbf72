//! Checking the columns that sequences feed.

mod numbers;
mod report;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use seqmark_core::{Block, Code, Error, Feed, IdSet, Name, Record, Result, Sequence, not_found, refuse};

use self::numbers::Scan;
pub use self::report::{ColumnCheck, ColumnChecks, ColumnProblem};
use crate::ledger::Values;
use crate::number::Wide;
use crate::{Records, Store, World};

/// A column, as its database has it.
#[derive(Clone, Debug)]
pub struct Column {
    /// Its type, as the database spells it.
    pub type_name: String,
    /// The whole numbers that it can hold exactly, if it is a type of numbers.
    pub fits: Option<RangeInclusive<i64>>,
    /// What fills it when an INSERT leaves it out.
    pub filler: Option<Filler>,
}

/// A connection to a column.
pub trait OpenColumn {
    /// Its type, and what fills it.
    fn describe(&mut self) -> Result<Column>;

    /// The furthest of its IDs in a set.
    fn furthest(&mut self, descends: bool, set: &IdSet) -> Result<Option<i64>>;

    /// Gives `each` its values as text, but for NULL, without holding them all.
    fn scan(&mut self, each: &mut dyn FnMut(&str)) -> Result<()>;
}

/// A number that is newer than this may be in a transaction that is still under way.
pub const GRACE_SECONDS: u32 = 600;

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

/// One round of checks. It waits only once for a database that is down.
#[derive(Default)]
pub struct CheckRound<'a> {
    /// By URL.
    down: BTreeMap<String, Error>,
    /// Says whether the caller's MySQL door fills a column from a sequence, in the place of its AUTO_INCREMENT.
    is_forwarded: Option<IsForwarded<'a>>,
    /// In the place of [`GRACE_SECONDS`].
    pub grace_seconds: Option<u32>,
}

type IsForwarded<'a> = &'a dyn Fn(&Name, &Feed) -> bool;

/// The IDs of a sequence that the caller has in memory, and has yet to issue.
pub type HeldBlocks<'a> = &'a dyn Fn(&Name) -> Vec<Block>;

impl<'a> CheckRound<'a> {
    /// That of a server with a MySQL door.
    pub fn forwarding(is_forwarded: IsForwarded<'a>) -> CheckRound<'a> {
        CheckRound { is_forwarded: Some(is_forwarded), ..CheckRound::default() }
    }

    /// Checks each column of a sequence.
    pub fn check<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        name: &Name,
        held: HeldBlocks,
    ) -> Result<Vec<ColumnCheck>> {
        let record = store.record(name)?.ok_or_else(|| not_found(name))?;
        let sequence = Sequence::of(Some(&record), name)?;
        let (mut checks, mut scanned) = (Vec::new(), Vec::new());
        for feed in record.definition().iter().flat_map(|definition| &definition.feeds) {
            let mut check = ColumnCheck {
                sequence: sequence.name.as_str().into(),
                column: feed.path(),
                url: feed.url().into(),
                checked_at: store.now(),
                ..ColumnCheck::default()
            };
            let values = self.check_one(store, (&record, &sequence), feed, held, &mut check);
            scanned.push(values.inspect_err(|error| check.add_failure(error)).ok().flatten());
            checks.push(check);
        }
        if record.has_ledger() && !checks.is_empty() {
            self.reconcile(store, &record, &mut checks, scanned)?;
        }
        Ok(checks)
    }

    /// Gives the column's values, if there is a ledger to compare them with.
    fn check_one<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        (record, sequence): (&Record, &Sequence),
        feed: &Feed,
        held: HeldBlocks,
        check: &mut ColumnCheck,
    ) -> Result<Option<Values>> {
        let (name, path, kind) = (&sequence.name, feed.path(), sequence.kind());
        let mut open = self.open(&store.world, feed)?;
        let Column { type_name, fits, filler } = open.describe()?;
        let may_have_numbers =
            kind.resets() || kind.format().is_some_and(|format| fits.is_none() || format.passes_for_ids());
        if fits.is_none() && !may_have_numbers && !kind.has_ledger() {
            refuse!(Invalid, "its type, {type_name}, is not one of numbers");
        }
        let scan = (may_have_numbers || kind.has_ledger())
            .then(|| Scan::of(&mut *open, record, store.world.now_ms(), fits.is_some()));
        let (values, candidates) = scan.transpose()?.map(|scan| (scan.values, scan.ahead)).unzip();
        let holds_ids = fits.is_some() && values.as_ref().is_none_or(|values| values.holds_ids);
        let mut suspects = Vec::new();
        if holds_ids {
            let (step, fences) =
                (sequence.definition.step, record.supplies().iter().filter_map(|supply| supply.fence));
            let coming = sequence.ids_ahead().into_iter().chain(held(name).into_iter().map(IdSet::from));
            let coming = coming.chain(fences.map(|fence| IdSet::stepping(fence.first, step, fence.last)));
            check.furthest = open.furthest(step < 0, &IdSet::ALL)?.map(Wide);
            // A cycle is meant to come to its old IDs again.
            for set in coming.filter(|_| !kind.cycles()) {
                suspects.extend(open.furthest(step < 0, &set)?);
            }
        }
        drop(open);
        if let Some(id) = store.still_to_issue(name, suspects, held)? {
            check.ahead = Some(Wide(id));
            check.add_problem(
                ColumnProblem::Ahead,
                format!("The column {path} holds {id}, which {name} could still issue."),
            );
        } else if let Some(candidates) = candidates.filter(|_| !holds_ids && !kind.cycles()) {
            candidates.report(store, name, check)?;
        }
        if let Some(source) = filler.and_then(|filler| self.other_source(store, sequence, feed, filler)) {
            check.add_problem(
                ColumnProblem::Counting,
                format!("The column {path} is still filled by {source}"),
            );
        }
        if let Some(fits) = fits.filter(|fits| holds_ids && !fits.contains(&sequence.ceiling())) {
            let limit = sequence.ceiling().clamp(*fits.start(), *fits.end());
            let is_passed = sequence.next.is_some_and(|next| !fits.contains(&next));
            let when =
                if is_passed { format!("and {name} is past that") } else { format!("before {name} does") };
            check.limit = Some(Wide(limit));
            check.add_problem(
                ColumnProblem::Narrow,
                format!("The column {path} is of the type {type_name}, which ends at {limit}, {when}."),
            );
        }
        check.type_name = Some(type_name);
        Ok(values.filter(|_| kind.has_ledger()))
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

    fn open(&mut self, world: &impl World, feed: &Feed) -> Result<Box<dyn OpenColumn>> {
        if let Some(error) = self.down.get(feed.url()) {
            return Err(error.clone());
        }
        world.open_column(feed).inspect_err(|error| {
            self.down.extend((error.code == Code::Unavailable).then(|| (feed.url().into(), error.clone())));
        })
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
    pub fn check_columns(&mut self, name: Option<&Name>, grace_seconds: Option<u32>) -> Result<ColumnChecks> {
        let held: HeldBlocks = &|_| Vec::new();
        let (mut round, mut names, mut columns) =
            (CheckRound { grace_seconds, ..CheckRound::default() }, Vec::new(), Vec::new());
        if let Some(name) = name {
            if self.describe(name)?.kind().is_scattered() {
                refuse!(
                    Invalid,
                    "{name} is scattered, so its IDs have no order, and no column can be checked against it"
                );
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
