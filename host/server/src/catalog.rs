//! Every sequence, in memory, so that lists can be searched and sorted by what the store cannot index.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;
use std::ops::Bound;

use jiff::Timestamp;
use seqmark_api::{ColumnProblem, ListQuery, Prefixes, Rewind, Rewinds, Sort, page_rows};
use seqmark_core::{Name, Record, Result, Search, Sequence, Warning};
use seqmark_drivers::Database;
use seqmark_records::{Follower, Machines, Meter, News};

use crate::access::Caller;
use crate::columns::Problems;

/// Rates fade with time alone. They are worked out again when they are this old.
const RATES_AGE_MS_MAX: i64 = 1_000;

pub(crate) struct Listed {
    pub sequence: Sequence,
    pub used: f64,
    pub warning: Option<Warning>,
    /// The warning that the log last told of.
    pub logged: Option<Warning>,
    meter: Option<Box<Meter>>,
    /// For one that resets, whose position changes with the period.
    record: Option<Box<Record>>,
}

impl Listed {
    pub fn rate(&self) -> f64 {
        self.sequence.activity.unwrap_or_default().rate
    }

    fn problem(&self, problems: &Problems) -> Option<ColumnProblem> {
        self.feeding_version().and_then(|_| problems.get(self.sequence.name.key()).copied())
    }

    pub fn is_troubled(&self, problems: &Problems) -> bool {
        self.warning.is_some() || self.problem(problems).is_some()
    }

    /// Its version, if it feeds columns.
    fn feeding_version(&self) -> Option<u64> {
        (!self.sequence.definition.feeds.is_empty()).then_some(self.sequence.version)
    }

    fn reckon(&mut self, now_ms: i64) {
        if let Some(now) = self.record.as_ref().and_then(|record| record.sequence_at(now_ms.unsigned_abs())) {
            self.sequence = now;
        }
        self.sequence.activity = self.meter.as_ref().map(|meter| meter.activity(now_ms));
        self.sequence.keep_up(now_ms.try_into().unwrap_or(0));
        (self.used, self.warning) = (self.sequence.used(), self.sequence.warning());
    }
}

#[derive(Default)]
pub(crate) struct Catalog {
    /// By key.
    rows: BTreeMap<Box<str>, Box<Listed>>,
    /// The same for those that are deleted.
    deleted: BTreeMap<Box<str>, Box<Listed>>,
    /// Rises when a sequence that feeds columns is made, changed or deleted.
    pub feeders_changed: u64,
    /// By key, the reports of rewinds, on names that are missing too.
    rewinds: BTreeMap<Box<str>, (Name, Vec<Rewind>)>,
    pub follower: Follower,
    /// Why the store may have lost commits.
    pub gone_back: Option<String>,
    /// When the servers last healed it.
    pub healed_at: Option<Timestamp>,
    /// How many machines of its roll keep no witness.
    pub unwitnessed: usize,
    reckoned_ms: i64,
}

impl Catalog {
    /// Reads what was written since the last time, and tells `seen` of each record's version.
    pub fn refresh(&mut self, database: &Database, seen: impl Fn(&Name, u64)) -> Result<()> {
        let Catalog { rows, deleted, feeders_changed, rewinds, follower, .. } = self;
        let now_ms = Timestamp::now().as_millisecond();
        let head = follower.catch_up(&mut database.store(), |news| match news {
            News::Written(record, meter) => {
                let name = record.name();
                seen(name, record.version());
                match Rewind::all_of(&record).collect::<Vec<_>>() {
                    none if none.is_empty() => drop(rewinds.remove(name.key())),
                    reports => drop(rewinds.insert(name.key().into(), (name.clone(), reports))),
                }
                let (old, is_deleted) = (rows.remove(name.key()), record.definition().is_none());
                let was_fed = old.as_ref().and_then(|old| old.feeding_version());
                deleted.remove(name.key());
                if let Some(sequence) = record.sequence().or_else(|| record.deleted()) {
                    let mut row = Listed {
                        used: 0.0,
                        record: sequence.kind().resets().then(|| record.clone()),
                        sequence,
                        warning: None,
                        logged: old.and_then(|old| old.logged),
                        meter,
                    };
                    row.reckon(now_ms);
                    *feeders_changed += u64::from(was_fed != row.feeding_version());
                    if is_deleted { &mut *deleted } else { &mut *rows }
                        .insert(name.key().into(), Box::new(row));
                }
            }
            News::Damaged(error) => tracing::error!(error = error.message, "a sequence cannot be read"),
            News::Everything => {
                (*rows, *deleted, *rewinds) = Default::default();
                *feeders_changed += 1;
            }
        })?;
        match (std::mem::replace(&mut self.gone_back, head.gone_back()), &self.gone_back) {
            (None, Some(cause)) => {
                tracing::error!(
                    cause,
                    "the store may have lost commits, and reserves nothing until it is recovered"
                )
            }
            (Some(_), None) => tracing::info!("the store has been recovered"),
            _ => {}
        }
        self.healed_at = head.healed().map(|healing| healing.at);
        self.unwitnessed = Machines::from(&head).machines.iter().filter(|each| !each.has_witness).count();
        Ok(())
    }

    pub fn rewinds(&self) -> Rewinds {
        self.rewinds.values().flat_map(|(_, reports)| reports).cloned().collect()
    }

    /// The names that are reported to be rewound, and that no row has.
    pub fn rewound_and_missing(&self) -> impl Iterator<Item = &Name> {
        self.rewinds.values().map(|(name, _)| name).filter(|name| !self.rows.contains_key(name.key()))
    }

    /// The sequences that feed columns, with their versions.
    pub fn feeders(&self) -> Vec<(Name, u64)> {
        self.rows
            .values()
            .filter_map(|row| Some((row, row.feeding_version()?)))
            .map(|(row, version)| (row.sequence.name.clone(), version))
            .collect()
    }

    /// Every row, with its rates up to date.
    pub fn rows(&mut self) -> impl Iterator<Item = &mut Listed> {
        self.reckon();
        self.rows.values_mut().map(|row| &mut **row)
    }

    fn reckon(&mut self) {
        let now_ms = Timestamp::now().as_millisecond();
        if (now_ms - self.reckoned_ms).abs() > RATES_AGE_MS_MAX {
            self.rows
                .values_mut()
                .filter(|row| row.meter.is_some() || row.record.is_some() || row.sequence.kind().is_timed())
                .for_each(|row| row.reckon(now_ms));
            self.reckoned_ms = now_ms;
        }
    }

    /// One branch of the tree of what a caller can see.
    pub fn prefixes(&mut self, under: &str, caller: &Caller, problems: &Problems) -> Prefixes {
        self.reckon();
        let under = Name::fold(under);
        let from = self.rows.range::<str, _>((Bound::Included(&*under), Bound::Unbounded));
        let rows = from.take_while(|(key, _)| key.starts_with(&under)).map(|(_, row)| row);
        let seen = rows.filter(|row| caller.sees(&row.sequence.name));
        crate::prefixes::branch(&under, seen.map(|row| (&row.sequence.name, row.is_troubled(problems))))
    }

    /// One page of what a caller can see, and how many rows all the pages have.
    pub fn page(
        &mut self,
        query: &ListQuery,
        caller: &Caller,
        problems: &Problems,
        of_deleted: bool,
    ) -> Result<(Vec<Sequence>, usize)> {
        let limit = page_rows(query.limit)?;
        self.reckon();
        let search = Search::new(query.search.as_deref().unwrap_or_default());
        let after = query.after.as_deref().map(Name::fold);
        let from = after.as_deref().map_or(Bound::Unbounded, Bound::Excluded);
        let wanted = |row: &&Listed| {
            search.finds(&row.sequence.name)
                && caller.sees(&row.sequence.name)
                && (query.warned != Some(true) || row.warning.is_some())
                && (query.troubled != Some(true) || row.is_troubled(problems))
        };
        // Numbered in order of key, which settles ties.
        let matching = if of_deleted { &self.deleted } else { &self.rows }
            .range::<str, _>((from, Bound::Unbounded))
            .map(|(_, row)| &**row)
            .filter(wanted);
        let mut rows: Vec<(usize, &Listed)> = matching.enumerate().collect();
        let total = rows.len();
        let clamp = |place: u64| usize::try_from(place).map_or(total, |place| place.min(total));
        let offset = query.offset.unwrap_or(0);
        let (first, end) = (clamp(offset), clamp(offset.saturating_add(limit)));
        let order = |a: &(usize, &Listed), b: &(usize, &Listed)| {
            let (x, y) = if query.descending == Some(true) { (b, a) } else { (a, b) };
            compare(query.sort.unwrap_or_default(), problems, x, y).then(a.0.cmp(&b.0))
        };
        // Only the page is sorted. The rest need only be on the right side of it.
        if first < end {
            rows.select_nth_unstable_by(end - 1, order);
            rows[..end].select_nth_unstable_by(first, order);
            rows[first..end].sort_unstable_by(order);
        }
        Ok((rows[first..end].iter().map(|(_, row)| row.sequence.clone()).collect(), total))
    }
}

fn compare(
    sort: Sort,
    problems: &Problems,
    (a_place, a): &(usize, &Listed),
    (b_place, b): &(usize, &Listed),
) -> Ordering {
    match sort {
        Sort::Name => a_place.cmp(b_place),
        Sort::Tidemark => a.sequence.tidemark.cmp(&b.sequence.tidemark),
        Sort::Start => a.sequence.definition.start.cmp(&b.sequence.definition.start),
        Sort::BlockSize => a.sequence.definition.block_size.cmp(&b.sequence.definition.block_size),
        Sort::Rate => a.rate().total_cmp(&b.rate()),
        Sort::Used => a.used.total_cmp(&b.used),
        Sort::Warning => {
            let trouble = |row: &Listed| (row.warning, row.problem(problems).map(Reverse));
            trouble(a).cmp(&trouble(b))
        }
    }
}
