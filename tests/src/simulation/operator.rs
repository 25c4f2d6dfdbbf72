//! What an operator does, each time as a process of its own.

use std::collections::BTreeMap;
use std::io::Cursor;

use fastrand::Rng;
use seqmark_core::{
    BlockSize, Change, Count, Counter, CounterKind, Import, Options, Pattern, Result, Target,
};
use seqmark_records::{Definitions, ImportSource, Terms};

use super::{NAMES, Site, Store, numbering};
use crate::name;

/// How many new names each large import has.
const IMPORTED_NAMES: usize = 5;

pub fn options_of(sequence: &str, rng: &mut Rng) -> Options {
    let block_size = Some(Count::new(rng.u64(..3).pow(3)).map_or(BlockSize::Auto, BlockSize::Fixed));
    let options = Options::read(&numbering::settings_of(sequence)).expect("valid settings");
    Options { block_size, ..options }
}

pub fn cell(table: &str) -> Counter {
    let mut counter = Counter::at("/memory", CounterKind::Next, table);
    counter.column = Some("value".into());
    counter
}

pub fn operate(site: &Site, store: &mut Store, sequence: &'static str, rng: &mut Rng) -> Result<()> {
    let next = store.record(&name(sequence))?.and_then(|record| record.sequence()?.next).unwrap_or(1);
    let nearby = (next + rng.i64(-20..60)).max(1);
    let alter = Change::alter;
    let is_timed = sequence.starts_with("time");
    let change = match (rng.u8(..15), sequence) {
        (12, _) => return store.change(&name(sequence), &Change::Undelete).map(drop),
        (13 | 14, _) if sequence != "shared" && sequence != "made" => {
            return edit_many(store, sequence, nearby, rng);
        }
        (0, _) => return check_imports(site, store),
        (1, _) => return back_up_or_restore(site, store, rng),
        (2..=4, _) if !is_timed => return import(site, store, sequence, nearby, rng),
        (5..=8, "roaming") => {
            let table = format!("t{}", rng.u32(..));
            site.machine.counters.borrow_mut().insert(table.clone(), (Some(nearby), false));
            let counters =
                [None, Some(cell(&table)), Some(Counter::at("/memory", CounterKind::Native, &table))];
            alter(Options { counter: rng.choice(counters), ..options_of(sequence, rng) })
        }
        (5, "plain" | "made" | "time" | "time53") | (9, "roaming") => Change::Delete,
        (6..=8, _) if !is_timed => Change::Advance(Target::To(nearby)),
        (9 | 10, _) if sequence != "shared" && sequence != "made" => {
            Change::Create(options_of(sequence, rng))
        }
        _ => alter(options_of(sequence, rng)),
    };
    store.change(&name(sequence), &change)?;
    if let Change::Advance(Target::To(floor)) = change {
        site.raise_floor(store, sequence, floor);
    }
    Ok(())
}

/// Enough others change with it to make a job.
fn edit_many(store: &mut Store, sequence: &'static str, start: i64, rng: &mut Rng) -> Result<()> {
    let (batch, mut definitions) = (rng.u32(..), Definitions::default());
    let new = |place| (name(&format!("i{batch}-{place}")), Options::default());
    definitions.sequences = (0..IMPORTED_NAMES).map(new).collect();
    if rng.u8(..4) == 0 {
        definitions.delete_others = Some(Pattern::parse(sequence)?);
    } else {
        let start = (!sequence.starts_with("time")).then_some(start);
        let options = Options { start, ..options_of(sequence, rng) };
        definitions.sequences.insert(rng.usize(..IMPORTED_NAMES), (name(sequence), options));
    }
    store.apply(&definitions, &Terms::default()).map(drop)
}

fn import(site: &Site, store: &mut Store, sequence: &'static str, next: i64, rng: &mut Rng) -> Result<()> {
    let (batch, others) = (rng.u32(..), if rng.bool() { IMPORTED_NAMES } else { 0 });
    let mut names: Vec<_> = (0..others).map(|place| format!("i{batch}-{place}")).collect();
    // An import could not know how far one got that was made in the time that a failover lost.
    if sequence != "made" {
        names.insert(rng.usize(..=others), sequence.into());
    }
    let source: ImportSource =
        &mut |take| names.iter().try_for_each(|each| take(Import::counting_from(name(each), Some(next))));
    store.import(source, 0, false, &mut |_| Ok(()))?;
    if sequence != "made" {
        site.raise_floor(store, sequence, next);
    }
    Ok(())
}

pub fn check_imports(site: &Site, store: &mut Store) -> Result<()> {
    let mut batches: BTreeMap<String, usize> = BTreeMap::new();
    let mut all = Vec::new();
    store.each_sequence(&mut |sequence| {
        all.push(sequence);
        Ok(())
    })?;
    for sequence in all.iter().filter(|sequence| !NAMES.contains(&sequence.name.key())) {
        *batches.entry(sequence.name.key().split('-').take(1).collect()).or_default() += 1;
    }
    // A failover or a recovery keeps what an unfinished import has staged.
    let may_be_part = site.has_begun_recovery.get() || site.judge.borrow().has_failed_over;
    let is_whole = may_be_part || batches.values().all(|count| *count == IMPORTED_NAMES);
    site.judge.borrow_mut().require(is_whole, || format!("part of an import was seen: {batches:?}"));
    Ok(())
}

pub fn back_up_or_restore(site: &Site, store: &mut Store, rng: &mut Rng) -> Result<()> {
    let saved = site.backup.borrow().clone();
    if saved.is_empty() {
        let mut backup = Vec::new();
        return store.backup_to(&mut backup).map(|()| *site.backup.borrow_mut() = backup);
    }
    // Of a store that has gone back, a margin is the operator's word that it covers what was lost.
    let margin = (rng.bool() && !site.may_fail_over).then(|| rng.u64(1..9));
    store.restore_from(&mut Cursor::new(saved), margin).map(drop)
}
