//! What operators and direct callers do with formats, resets, ledgers and scattered IDs.

use fastrand::Rng;
use seqmark_core::{Change, LedgerQuery, Options, Result, Target};

use super::{Site, Store, operator};
use crate::name;

/// Most pairs of them would give the same number from different counters or days.
const FORMATS: [&str; 8] = [
    "{year}{month}{day}-{n}",
    "{year}{month}{day}-1{n}",
    "{year}{month}{day}-{n:2}",
    "{year}{month}{day}-{n}{luhn}",
    "{year}{day}{month}-{n}",
    "{year}0101-{n}",
    "20280101-{n}",
    "N{yy}{month}{day}-{n}",
];
const ZONES: [&str; 3] = ["America/Los_Angeles", "UTC", "Pacific/Honolulu"];

/// What a sequence is created with, beside its block size.
pub fn settings_of(sequence: &str) -> Vec<(&'static str, &'static str)> {
    let daily = vec![("format", FORMATS[0]), ("reset", "daily"), ("time_zone", ZONES[0])];
    match sequence {
        "time" => vec![("kind", "time")],
        "time53" => vec![("kind", "time"), ("bits", "53")],
        "scattered" => vec![("kind", "scattered")],
        "daily" => daily,
        "ledger" => [daily, vec![("ledger", "true")]].concat(),
        _ => Vec::new(),
    }
}

fn any_setting(sequence: &str, rng: &mut Rng) -> (&'static str, &'static str) {
    let (key, values): (_, &[&str]) = match (rng.u8(..5), sequence) {
        (0, "scattered") => ("max", &["9000000000000000000", "8000000000000000000"]),
        (0, _) => ("reset", &["never", "yearly", "monthly", "daily"]),
        (1, _) => ("time_zone", &ZONES),
        (2, _) => ("start", &["1", "5", "20"]),
        _ => ("format", &FORMATS),
    };
    (key, values[rng.usize(..values.len())])
}

pub fn operate(site: &Site, store: &mut Store, sequence: &'static str, rng: &mut Rng) -> Result<()> {
    let change: Change = match rng.u8(..12) {
        0..3 if sequence == "ledger" => {
            let key = rng.u8(..40).to_string();
            let number = store.keyed_number(&name(sequence), &key)?.text;
            site.judge.borrow_mut().issue_number(sequence, number.clone(), Some(&key));
            return if rng.bool() {
                store.void(&name(sequence), &number, "a slip").map(drop)
            } else {
                Ok(())
            };
        }
        0 | 3 => return operator::back_up_or_restore(site, store, rng),
        4 => return store.change(&name(sequence), &Change::Undelete).map(drop),
        5 => Change::Delete,
        6 => Change::Create(operator::options_of(sequence, rng)),
        7 => Change::Advance(Target::To(rng.i64(1..30))),
        // A change of range that a failover loses is beyond any margin.
        _ if site.may_fail_over && sequence == "scattered" => return Ok(()),
        _ => Change::alter(Options::read(&[any_setting(sequence, rng)])?),
    };
    store.change(&name(sequence), &change).map(drop)
}

pub fn audit(site: &Site, store: &mut Store) {
    let (mut query, mut lines) = (LedgerQuery::default(), Vec::new());
    query.limit = Some(7);
    loop {
        match store.ledger(&name("ledger"), &query) {
            Ok(page) => (query.after, ()) = (page.next, lines.extend(page.lines)),
            Err(error) => return site.judge.borrow_mut().refusal("ledger", &error),
        }
        if query.after.is_none() {
            return site.judge.borrow_mut().audit(&lines);
        }
    }
}
