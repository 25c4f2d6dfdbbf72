//! What operators and direct callers do with formats, resets, ledgers and scattered IDs.

use fastrand::Rng;
use seqmark_core::{Advance, Change, Code, Date, LedgerQuery, Options, Result, Target};

use super::{Site, Store, auditor, operator};
use crate::name;

/// Most pairs of them would give the same number from different counters or days.
const FORMATS: [&str; 13] = [
    "{year}{month}{day}-{n}",
    "{year}{month}{day}-1{n}",
    "{year}{month}{day}-{n:2}",
    "{year}{month}{day}-{n}{luhn}",
    "{year}{day}{month}-{n}",
    "{year}0101-{n}",
    "20280101-{n}",
    "N{yy}{month}{day}-{n}",
    "{year}-{n}",
    "{end-year}-{n}",
    "{year}{month}-{n}",
    "{end-year}{month}{day}-{n}",
    "{year}04-{n}",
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
        "ledger" => [daily, vec![("ledger", "true"), auditor::FEEDS]].concat(),
        _ => Vec::new(),
    }
}

pub fn make_fiscal(options: &mut Options) -> Result<()> {
    let fiscal = Options::read(&[("format", "{year}-{n}"), ("reset", "yearly"), ("year_starts", "04-01")])?;
    (options.format, options.reset, options.year_starts) = (fiscal.format, fiscal.reset, fiscal.year_starts);
    Ok(())
}

/// On both sides of each midnight that a schedule can have.
pub const DATES: [&str; 9] = [
    "2026-06-15",
    "2027-03-31",
    "2027-04-01",
    "2027-11-30",
    "2027-12-31",
    "2028-01-01",
    "2028-01-05",
    "2028-03-31",
    "2028-04-02",
];

/// The date that a key is sent with just now, if any. It is not always the same one.
pub fn date_of(key: &str, now_ms: u64) -> Option<Date> {
    let place = (key.bytes().map(u64::from).sum::<u64>() * 7 + now_ms % 3) % 18;
    Date::parse(DATES.get(usize::try_from(place).ok()?)?).ok()
}

fn any_setting(sequence: &str, rng: &mut Rng) -> (&'static str, &'static str) {
    let (key, values): (_, &[&str]) = match (rng.u8(..8), sequence) {
        (0, "scattered") => ("max", &["9000000000000000000", "8000000000000000000"]),
        (0, _) => ("reset", &["never", "yearly", "monthly", "daily"]),
        (1, _) => ("time_zone", &ZONES),
        (2, _) => ("start", &["1", "5", "20"]),
        (3, "ledger") => ("closed_through", &["none", "none", "2027-03", "2027-11"]),
        (4, _) => ("year_starts", &["01-01", "04-01", "12-31"]),
        (5, "daily" | "ledger") => ("reset", &["yearly", "monthly", "daily"]),
        _ => ("format", &FORMATS),
    };
    (key, values[rng.usize(..values.len())])
}

pub fn operate(site: &Site, store: &mut Store, sequence: &'static str, rng: &mut Rng) -> Result<()> {
    let change: Change = match rng.u8(..12) {
        0..3 if sequence == "ledger" => {
            let key = rng.u8(..40).to_string();
            let number =
                store.issue(&name(sequence), &key, date_of(&key, site.machine.now_ms.get()))?.number.text;
            site.judge.borrow_mut().issue_number(sequence, number.clone(), Some(&key));
            site.machine.invoices.borrow_mut().push(number.clone());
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
        7 if sequence != "scattered" && rng.bool() => {
            let number =
                format!("{}-{}", ["2027", "20271231", "20280401", "202712"][rng.usize(..4)], rng.i64(1..30));
            let reason = (sequence == "ledger").then(|| "the old system".into());
            Change::AdvanceBy(Advance { reason, ..Advance::past_number(&number) })
        }
        7 => Change::Advance(Target::To(rng.i64(1..30))),
        // A change of range that a failover loses is beyond any margin.
        _ if site.may_fail_over && sequence == "scattered" => return Ok(()),
        _ => Change::alter(Options::read(&[any_setting(sequence, rng)])?),
    };
    store.change(&name(sequence), &change).map(drop)
}

pub fn audit(site: &Site, store: &mut Store) {
    let (ledger, query) = (name("ledger"), LedgerQuery { limit: Some(7), ..LedgerQuery::default() });
    let lines = match auditor::list(store, &ledger, query) {
        Ok(lines) => lines,
        // A rule may have yet to create it.
        Err(error) if error.code == Code::NotFound => return site.judge.borrow_mut().audit(&[]),
        Err(error) => return site.judge.borrow_mut().refusal("ledger", &error),
    };
    site.judge.borrow_mut().audit(&lines);
    if let Err(error) = auditor::examine(&site.machine, store, &ledger, &lines) {
        site.judge.borrow_mut().refusal("ledger", &error);
    }
}
