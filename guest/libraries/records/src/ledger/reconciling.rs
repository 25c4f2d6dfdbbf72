//! Comparing a ledger with the columns that it feeds.
//!
//! The columns are read first, so the ledger then has every number that they do. Only a hash of each value is kept.

use std::cmp::Reverse;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use seqmark_core::{Fate, LedgerPlace, Read, Reader, Record, Result};
use serde::{Deserialize, Serialize};

use super::rows::{self, Keys, Row};
use crate::{Records, Store, World};

const LISTED_MAX: usize = 1_000;

/// Some numbers that have one thing wrong with them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Findings {
    /// How many there are.
    pub count: u64,
    /// The first 1,000.
    pub numbers: Vec<String>,
}

/// How a column compares with its ledger.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Reconciliation {
    /// How many of the numbers that were issued it has.
    pub matched: u64,
    /// How many it lacks that are so new that their transactions may be under way.
    pub pending: u64,
    /// They were issued, and none of the ledger's columns has them. Only its first column lists these.
    pub absent: Findings,
    /// It has them, and they were never issued.
    pub unissued: Findings,
    /// It has them, and they are voided.
    pub voided: Findings,
    /// It has them more than once.
    pub duplicates: Findings,
    /// It has them, and the ledger has lost their entries. That is no mismatch.
    pub in_doubt: Findings,
    /// It has them, and they are in none of the sequence's formats. That is no mismatch.
    pub foreign: Findings,
}

impl Findings {
    fn add(&mut self, number: &str) {
        self.count += 1;
        self.numbers.extend((self.numbers.len() < LISTED_MAX).then(|| number.chars().take(200).collect()));
    }
}

impl Reconciliation {
    /// Each kind of finding that it has: what it means, and whether it is a mismatch.
    pub fn findings(&self) -> impl Iterator<Item = (&Findings, &'static str, bool)> {
        let all = [
            (&self.absent, "issued, and not in the table", true),
            (&self.unissued, "in the table, and never issued", true),
            (&self.voided, "in the table, and voided", true),
            (&self.duplicates, "in the table more than once", true),
            (&self.in_doubt, "in the table, and in doubt", false),
            (&self.foreign, "in the table, and in none of its formats", false),
        ];
        all.into_iter().filter(|(findings, ..)| findings.count > 0)
    }
}

/// What a column has.
#[derive(Default)]
pub(crate) struct Values {
    hashes: Vec<u64>,
    /// For each, whether it has been accounted for.
    is_known: Vec<bool>,
    /// It has the counters, and not the numbers that are made of them.
    pub holds_ids: bool,
    pub found: Reconciliation,
}

fn hash(value: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// The counters of a period that have no entries, and what became of them.
pub(crate) struct Runs(Vec<(LedgerPlace, i64, Fate)>);

impl Values {
    pub fn add(&mut self, value: &str) {
        self.hashes.push(hash(value));
    }

    /// Says whether it has a value that has not been accounted for, which it then is.
    fn account_for(&mut self, value: &str) -> bool {
        let wanted = hash(value);
        let first = self.hashes.partition_point(|hash| *hash < wanted);
        let count = self.hashes[first..].iter().take_while(|hash| **hash == wanted).count();
        if count == 0 || self.is_known[first] {
            return false;
        } else if count > 1 {
            self.found.duplicates.add(value);
        }
        self.is_known[first..][..count].fill(true);
        true
    }

    pub fn has_strangers(&self) -> bool {
        self.is_known.contains(&false)
    }

    /// Takes a value of a second reading. It counts if the first had it too, and the ledger has no entry for it.
    pub fn judge(&mut self, value: &str, (record, reader): (&Record, &Reader), runs: &Runs) {
        if !self.account_for(value) {
            return;
        }
        let place = match reader.read(value) {
            Some(Read::Id(id)) if self.holds_ids || record.format().is_empty() => Some((0, id)),
            Some(Read::Either(_, id)) if self.holds_ids => Some((0, id)),
            _ => reader.number(value).map(|(date, counter)| (record.period_of(date), counter)),
        };
        match place.map(|place| runs.fate_of(place)) {
            None => self.found.foreign.add(value),
            Some(Some(Fate::Earlier)) => {}
            Some(Some(Fate::InDoubt)) => self.found.in_doubt.add(value),
            Some(_) => self.found.unissued.add(value),
        }
    }
}

impl Runs {
    fn fate_of(&self, place @ (period, counter): LedgerPlace) -> Option<Fate> {
        let later = self.0[self.0.partition_point(|(last, ..)| *last < place)..].iter();
        let mut of_period = later.take_while(|((own, _), ..)| *own == period);
        of_period.find(|(_, first, _)| *first <= counter).map(|(.., fate)| *fate)
    }
}

/// An entry, until it is known whether it is voided.
struct Issued {
    place: LedgerPlace,
    number: String,
    changed_ms: u64,
    is_voided: bool,
}

impl Issued {
    fn look_for(self, columns: &mut [&mut Values], settled_ms: u64, has_all: bool) {
        let (mut is_found, is_settled) = (false, self.changed_ms <= settled_ms);
        for column in columns.iter_mut() {
            let id = column.holds_ids.then(|| self.place.1.to_string());
            if column.account_for(id.as_ref().unwrap_or(&self.number)) {
                is_found = true;
                column.found.matched += u64::from(!self.is_voided);
                if self.is_voided && is_settled {
                    column.found.voided.add(&self.number);
                }
            }
        }
        match columns.first_mut().filter(|_| has_all && !is_found && !self.is_voided) {
            Some(first) if is_settled => first.found.absent.add(&self.number),
            Some(first) => first.found.pending += 1,
            None => {}
        }
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Looks for each entry of a ledger in some columns. What was done before `settled_ms` has had time to reach them.
    /// Unless they are all of its columns, a number that they lack may be in another.
    pub(crate) fn reconcile(
        &mut self,
        record: &Record,
        columns: &mut [&mut Values],
        settled_ms: u64,
        has_all: bool,
    ) -> Result<Runs> {
        for column in columns.iter_mut() {
            column.hashes.sort_unstable();
            column.is_known = vec![false; column.hashes.len()];
        }
        let (mut runs, mut last) = (Vec::new(), None::<Issued>);
        self.each_page_of_rows(Keys::of(record.name()).after(None), |_, page| {
            for row in page {
                match rows::read(row)? {
                    (place, Row::Issued { number, signed, .. }) => {
                        let entry = Issued { place, number, changed_ms: signed.at_ms(), is_voided: false };
                        last.replace(entry)
                            .into_iter()
                            .for_each(|entry| entry.look_for(columns, settled_ms, has_all));
                    }
                    (place, Row::Voided { signed, .. }) => {
                        if let Some(entry) = last.as_mut().filter(|entry| entry.place == place) {
                            (entry.is_voided, entry.changed_ms) = (true, signed.at_ms());
                        }
                    }
                    (place, Row::Passed { first, fate, .. }) => runs.push((place, first, fate)),
                }
            }
            Ok(())
        })?;
        last.into_iter().for_each(|entry| entry.look_for(columns, settled_ms, has_all));
        runs.sort_by_key(|(place, first, fate)| (*place, Reverse(rows::rank(*first, *fate))));
        Ok(Runs(runs))
    }
}
