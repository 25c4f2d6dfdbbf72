//! What an auditor asks of a ledger while it is in use: its listings, and whether a table agrees with it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use seqmark_api::ColumnProblem;
use seqmark_core::{Admin, Change, Dates, Fate, Feed, LedgerLine, LedgerQuery, Name, Options};

use super::history::Fact;
use super::kinds::Trait;
use super::numbers::days_from_now;
use super::site::Site;
use super::turn::Turn;
use crate::name;

impl Site {
    /// The application's own database, with a table of invoices for a ledger.
    fn invoices(&self, ledger: &str) -> Result<rusqlite::Connection> {
        let file = self.counter_file()?;
        file.execute_batch(&format!("PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS {ledger} (k TEXT, number TEXT, UNIQUE (k, number))"))?;
        Ok(file)
    }

    pub fn store_invoice(&self, ledger: &str, key: &str, number: &str) -> Result<()> {
        self.invoices(ledger)?
            .execute(&format!("INSERT OR IGNORE INTO {ledger} VALUES (?, ?)"), [key, number])?;
        Ok(())
    }

    fn stored_invoices(&self, ledger: &str) -> Result<BTreeSet<String>> {
        let file = self.invoices(ledger)?;
        let mut select = file.prepare(&format!("SELECT number FROM {ledger}"))?;
        Ok(select.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}

fn list(store: &dyn Admin, sequence: &Name, query: &LedgerQuery) -> Result<Vec<LedgerLine>> {
    let (mut query, mut lines) = (LedgerQuery { limit: Some(300), ..query.clone() }, Vec::new());
    loop {
        let page = store.ledger(sequence, &query)?;
        for line in page.lines {
            ensure!(line.fate != Fate::Missing, "the ledger is damaged: {line:?}");
            lines.push(line);
        }
        query.after = page.next;
        if query.after.is_none() {
            return Ok(lines);
        }
    }
}

fn by_key(lines: &[LedgerLine]) -> BTreeMap<String, i64> {
    lines.iter().filter_map(|line| line.key.clone().zip(line.number.parse().ok())).collect()
}

pub fn read_ledger(turn: &mut Turn) -> Option<()> {
    let sequence = name(turn.subject.name);
    turn.manage(|store, call| {
        let lines = list(store, &sequence, &LedgerQuery::default())?;
        let reasons = lines.iter().filter_map(|line| line.reason.clone()).collect();
        call.facts = vec![Fact::Listed(by_key(&lines), None), Fact::Reasons(reasons)];
        Ok(())
    })
}

/// Entries are only ever added, so the listing has no fewer than the totals before it, and no more than those after.
pub fn list_by_date(turn: &mut Turn) -> Option<()> {
    let (first, last) = turn.rng.choice([(-500, -30), (-41, -1), (-1, 0), (0, 0), (1, 5)])?;
    let (sequence, dates) = (name(turn.subject.name), days_from_now(first)..=days_from_now(last));
    let (from, to) = (Some(Dates::Day(*dates.start())), Some(Dates::Day(*dates.end())));
    let query = LedgerQuery { from, to, ..LedgerQuery::default() };
    turn.manage(|store, call| {
        let count = || -> Result<u128> {
            let page = store.ledger(&sequence, &LedgerQuery { totals: Some(true), ..query.clone() })?;
            Ok(page.totals.map_or(0, |totals| totals.of(Fate::Issued) + totals.of(Fate::Voided)))
        };
        let (before, lines, after) = (count()?, list(store, &sequence, &query)?, count()?);
        let listed = lines.iter().filter_map(|line| line.date).filter(|date| dates.contains(date)).count();
        ensure!(
            listed == lines.iter().filter(|line| line.key.is_some()).count()
                && (before..=after).contains(&(listed as u128)),
            "the ledger is damaged: the totals of {dates:?} are {before} and then {after}, with {lines:?}"
        );
        call.facts = vec![Fact::Listed(by_key(&lines), Some(dates.clone()))];
        Ok(())
    })
}

/// The table has only numbers that callers were given.
pub fn reconcile(turn: &mut Turn) -> Option<()> {
    let (site, ledger) = (turn.site, Some(turn.subject).filter(|subject| subject.is(Trait::Served))?.name);
    let stored = turn.prepare(|_| site.stored_invoices(ledger))?;
    let feed = Feed::new(site.home.path("counters.db").to_str()?, &format!("{ledger}.number")).ok()?;
    let feeding = Change::alter(Options { feeds: Some(vec![feed]), ..Options::default() });
    turn.prepare(|_| Ok(site.store().change(&name(ledger), &feeding)?))?;
    turn.operate(ledger, |store, call| {
        let check = store.check_columns_allowing(Some(&name(ledger)), Some(0))?.columns.pop();
        let Some((found, check)) = check.and_then(|check| Some((check.ledger.clone()?, check))) else {
            anyhow::bail!("it has lost its column meanwhile, or could not read it");
        };
        let is_overlooked = found.absent.numbers.iter().any(|number| stored.contains(number));
        ensure!(
            !is_overlooked && found.duplicates.count == 0 && check.problem != Some(ColumnProblem::Ahead),
            "the ledger is damaged: {check:?}"
        );
        let strangers =
            [found.unissued, found.in_doubt, found.foreign].into_iter().flat_map(|each| each.numbers);
        call.facts = vec![Fact::Unknown(strangers.filter_map(|number| number.parse().ok()).collect())];
        Ok(())
    })
}
