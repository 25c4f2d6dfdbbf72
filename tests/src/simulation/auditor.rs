//! What an auditor asks of a ledger. Each answer must agree with its whole listing.

use std::collections::BTreeSet;

use fastrand::Rng;
use seqmark_core::{Code, Date, Dates, Fate, IdSet, LedgerLine, LedgerQuery, Name, Result, Totals};
use seqmark_records::{Column, Findings, OpenColumn};

use super::Store;
use super::memory::Machine;
use super::numbering::DATES;

/// The setting `feeds` for the application's table.
pub const FEEDS: (&str, &str) = ("feeds", "invoices.number in postgres://shop/shop");

/// The application's column of numbers.
pub struct Table(pub Vec<String>);

impl OpenColumn for Table {
    fn describe(&mut self) -> Result<Column> {
        Ok(Column { type_name: "text".into(), fits: None, filler: None })
    }

    fn furthest(&mut self, _: bool, _: &IdSet) -> Result<Option<i64>> {
        Err(Code::Other.error("a column of text has no furthest ID"))
    }

    fn scan(&mut self, each: &mut dyn FnMut(&str)) -> Result<()> {
        self.0.iter().for_each(|number| each(number));
        Ok(())
    }
}

fn require(holds: bool, what: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Code::Other.error(what())) }
}

/// All the pages of a listing.
pub fn list(store: &mut Store, name: &Name, mut query: LedgerQuery) -> Result<Vec<LedgerLine>> {
    let mut lines = Vec::new();
    loop {
        let page = store.ledger(name, &query)?;
        lines.extend(page.lines);
        query.after = page.next;
        if query.after.is_none() {
            return Ok(lines);
        }
    }
}

/// How many numbers some lines have.
pub fn count<'a>(lines: impl IntoIterator<Item = &'a LedgerLine>) -> u128 {
    lines.into_iter().map(|line| line.count.parse::<u128>().expect("a count")).sum()
}

/// Lists by date and reconciles, on a store that is at rest. The schedule then goes on as if it had not.
pub fn examine(machine: &Machine, store: &mut Store, name: &Name, all: &[LedgerLine]) -> Result<()> {
    let (mut rng, now_ms) = (machine.rng.borrow().clone(), machine.now_ms.get());
    let untouched = rng.clone();
    let verdict =
        list_by_date(store, name, all, &mut rng).and_then(|()| reconcile(machine, store, name, all));
    machine.rng.replace(untouched);
    machine.now_ms.set(now_ms);
    verdict
}

fn list_by_date(store: &mut Store, name: &Name, all: &[LedgerLine], rng: &mut Rng) -> Result<()> {
    let mut ends = [(); 2].map(|()| Date::parse(DATES[rng.usize(..DATES.len())]).expect("a date"));
    ends.sort();
    let [from, to] = ends;
    let query = LedgerQuery {
        from: Some(Dates::Day(from)),
        to: Some(Dates::Day(to)),
        limit: Some(rng.u64(1..30)),
        ..LedgerQuery::default()
    };
    let listed = list(store, name, query.clone())?;
    let entries = listed.iter().filter(|line| line.key.is_some());
    let expected = all.iter().filter(|line| line.date.is_some_and(|date| (from..=to).contains(&date)));
    require(entries.eq(expected), || format!("from {from} to {to} it lists {listed:#?}, of {all:#?}"))?;
    for (query, lines) in [(query, &listed[..]), (LedgerQuery::default(), all)] {
        let mut counted = Totals::default();
        lines.iter().for_each(|line| counted.add(line));
        let totals = store.ledger(name, &LedgerQuery { totals: Some(true), ..query })?.totals;
        require(totals == Some(counted), || format!("the totals are {totals:?} for {lines:#?}"))?;
    }
    Ok(())
}

fn reconcile(machine: &Machine, store: &mut Store, name: &Name, all: &[LedgerLine]) -> Result<()> {
    let table = machine.invoices.borrow().clone();
    // Past the time of every entry, wherever the clock has been.
    machine.now_ms.update(|now_ms| now_ms + 1_000 * 86_400_000);
    let checks = store.check_columns(Some(name), None)?.columns;
    // It may have been made again with no column.
    let Some(found) = checks.first().and_then(|check| check.ledger.as_ref()) else { return Ok(()) };
    let rows_of = |line: &LedgerLine| table.iter().filter(|number| **number == line.number).count();
    let those = |fate, is_in_table: bool| -> BTreeSet<&String> {
        let lines = all.iter().filter(|line| line.fate == fate && (rows_of(line) > 0) == is_in_table);
        lines.map(|line| &line.number).collect()
    };
    let has = |findings: &Findings, number| findings.numbers.contains(number);
    let is_entry = |number: &String| all.iter().any(|line| line.key.is_some() && line.number == *number);
    let twice = all.iter().filter(|line| line.key.is_some() && rows_of(line) > 1);
    let strangers = [&found.unissued, &found.in_doubt, &found.foreign];
    let agrees = found.matched == those(Fate::Issued, true).len() as u64
        && BTreeSet::from_iter(&found.absent.numbers) == those(Fate::Issued, false)
        && BTreeSet::from_iter(&found.voided.numbers) == those(Fate::Voided, true)
        && twice.into_iter().all(|line| has(&found.duplicates, &line.number))
        && !strangers.iter().flat_map(|findings| &findings.numbers).any(is_entry);
    machine.reconcilings.update(|count| count + 1);
    require(agrees, || format!("the table {table:?} is reconciled as {found:#?}, with {all:#?}"))
}
