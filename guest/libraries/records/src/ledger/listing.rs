//! Listing a ledger, so that every number from the first to the last has a line.

use std::ops::RangeInclusive;

use seqmark_core::{
    Code, Date, Dates, Fate, LedgerLine, LedgerPage, LedgerPlace, LedgerQuery, Name, Record, Result, Totals,
    check_key, not_found, refuse,
};

use super::rows::{self, Keyed, Keys, Row, Signature};
use crate::{Attempt, Hold, PAGE_ROWS_MAX, Records, Store, World, decode, page_rows};

/// A deleted sequence's ledger can still be read.
pub(super) fn with_ledger(record: Option<Record>, name: &Name) -> Result<Record> {
    let record = record.filter(|record| record.has_ledger() || record.definition().is_some());
    let record = record.ok_or_else(|| not_found(name))?;
    record.check_has_ledger().map(|()| record)
}

/// A request reads no more pages than this in search of a line.
const EMPTY_PAGES_MAX: usize = 200;

/// The dates that a listing is for, and the periods that have them.
struct Window {
    from: Option<Date>,
    to: Option<Date>,
    periods: RangeInclusive<u32>,
}

impl Window {
    fn of(query: &LedgerQuery, record: &Record) -> Result<Window> {
        let days = |dates: Dates| dates.days(record.year_starts());
        let from = query.period.into_iter().chain(query.from).map(|dates| *days(dates).start()).max();
        let to = query.period.into_iter().chain(query.to).map(|dates| *days(dates).end()).min();
        if let Some((from, to)) = from.zip(to).filter(|(from, to)| from > to) {
            refuse!(Invalid, "there are no dates from {from} to {to}");
        }
        let period = |date: Option<Date>, otherwise| date.map_or(otherwise, |date| record.period_of(date));
        Ok(Window { from, to, periods: period(from, 0)..=period(to, 99_999_999) })
    }

    fn has(&self, date: Date) -> bool {
        self.from.is_none_or(|from| from <= date) && self.to.is_none_or(|to| date <= to)
    }
}

/// A page that is being drawn up.
struct Account<'a> {
    record: &'a Record,
    window: &'a Window,
    now_ms: u64,
    /// The last place that has a line.
    reached: Option<LedgerPlace>,
    lines: Vec<LedgerLine>,
}

impl Account<'_> {
    /// Gives a line to those of a period's counters through `last` that have none yet. With no run, they
    /// have the fate `otherwise`.
    fn pass(&mut self, (period, last): LedgerPlace, run: Option<&Row>, otherwise: Fate) -> Result<()> {
        let (fate, format, signed, reason) = match run {
            Some(Row::Passed { fate, format, signed, tag, reason, .. }) => {
                (*fate, (*tag != 0).then_some(&**format), Some(signed), reason.clone())
            }
            _ => (otherwise, None, None, None),
        };
        let Some((_, reached)) = self.reached.filter(|(_, reached)| *reached < last) else { return Ok(()) };
        let at_ms = signed.map_or(self.now_ms, Signature::at_ms);
        self.reached = Some((period, last));
        // Nothing tells when the others would have been dated.
        if signed.is_some() && !self.window.has(self.record.date_within(period, at_ms)?) {
            return Ok(());
        }
        let number = |counter| self.record.number_at((period, counter), at_ms, format);
        self.lines.push(LedgerLine {
            fate,
            number: number(reached + 1)?,
            last: (reached + 1 < last).then(|| number(last)).transpose()?,
            count: last.abs_diff(reached).to_string(),
            at: signed.map(|signed| signed.at),
            actor: signed.map(|signed| signed.actor.clone()),
            reason,
            ..LedgerLine::default()
        });
        Ok(())
    }

    fn close_period(&mut self) -> Result<()> {
        let Some((period, _)) = self.reached else { return Ok(()) };
        self.pass((period, *self.record.counters_in(period).end()), None, Fate::Missing)
    }

    /// Takes in all the rows of one place.
    fn add(&mut self, rows: &[(LedgerPlace, Row)]) -> Result<()> {
        let (place @ (period, counter), _) = rows[0];
        let (mut entry, mut runs, mut opens) = (LedgerLine::default(), Vec::new(), None);
        for (_, row) in rows {
            row.show_in(&mut entry, self.record, place);
            match row {
                Row::Issued { is_first, .. } => opens = opens.or(is_first.then_some(counter)),
                Row::Passed { first, is_first, fate, .. } => {
                    // A new store's margin begins at the start, which may have been raised since this period
                    // was used. All that no entry accounts for is then in doubt.
                    runs.push((if *is_first && *fate == Fate::InDoubt { 0 } else { *first }, *fate, row));
                    opens = is_first.then_some(*first).or(opens);
                }
                Row::Voided { .. } => {}
            }
        }
        if self.reached.is_none_or(|(open, _)| open != period) {
            self.close_period()?;
            self.reached = Some((period, opens.unwrap_or(*self.record.counters_in(period).start()) - 1));
        }
        runs.sort_by_key(|(first, fate, _)| rows::rank(*first, *fate));
        let (mut run, gap) = (None, if opens.is_some() { Fate::InDoubt } else { Fate::Missing });
        for (first, _, row) in runs {
            self.pass((period, first - 1), run.replace(row), gap)?;
        }
        self.pass((period, counter - i64::from(entry.key.is_some())), run, gap)?;
        self.lines.extend(entry.date.is_some_and(|date| self.window.has(date)).then_some(entry));
        self.reached = Some(place);
        Ok(())
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// One page of a ledger.
    pub fn ledger(&mut self, name: &Name, query: &LedgerQuery) -> Result<LedgerPage> {
        let (limit, is_latest) = (page_rows(query.limit)?, query.latest == Some(true));
        let mut page = self.ledger_page(name, query, query.after.as_deref(), limit, is_latest)?;
        for _ in 0..EMPTY_PAGES_MAX {
            let Some(next) = page.next.as_deref().filter(|_| page.lines.is_empty()) else { break };
            page = self.ledger_page(name, query, Some(next), PAGE_ROWS_MAX, false)?;
        }
        if query.totals == Some(true) {
            let (mut totals, mut after) = (Totals::default(), None);
            while page.totals.is_none() {
                let counted = self.ledger_page(name, query, after.as_deref(), PAGE_ROWS_MAX, false)?;
                counted.lines.iter().for_each(|line| totals.add(line));
                (page.totals, after) = (counted.next.is_none().then(|| totals.clone()), counted.next);
            }
        }
        Ok(page)
    }

    fn ledger_page(
        &mut self,
        name: &Name,
        query: &LedgerQuery,
        after: Option<&str>,
        limit: u64,
        is_latest: bool,
    ) -> Result<LedgerPage> {
        let (limit, keys) = (usize::try_from(limit).unwrap_or(1), Keys::of(name));
        let bad_cursor = || Code::Invalid.error("`after` must be the `next` of the page before");
        let after = after.map(|text| rows::read_place(text).ok_or_else(bad_cursor)).transpose()?;
        self.retrying(|store| {
            // Before the rows, which then account for all that it has reserved.
            let (_, found) = store.read_one(name, Hold::Snapshot)?;
            let record = with_ledger(found.and_then(|(stored, _)| stored.record), name)?;
            let (mut page, window) = (LedgerPage::default(), Window::of(query, &record)?);
            let mut account = Account {
                record: &record,
                window: &window,
                now_ms: store.world.now_ms(),
                reached: after,
                lines: Vec::new(),
            };
            if let Some(key) = &query.key {
                page.lines.extend(store.line_of_key(&keys, &record, key)?);
                return Ok(page);
            } else if let Some(number) = &query.number {
                page.lines.extend(store.line_of_number(&keys, account, number.trim())?);
                return Ok(page);
            } else if is_latest {
                let rows = store.placed_rows(&keys, &window.periods, after, limit + 1, true)?;
                account.reached = rows.get(limit).map(|(place, _)| *place);
            }
            let most = 2 * limit + 16;
            let rows = store.placed_rows(&keys, &window.periods, account.reached, most, false)?;
            let places: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).collect();
            // The last place may have more rows than were read.
            let whole = if rows.len() < most { places.len() } else { (places.len() - 1).max(1) };
            places.iter().take(whole.min(limit)).try_for_each(|rows| account.add(rows))?;
            if rows.len() < most && places.len() <= limit {
                let first = *window.periods.start();
                account.reached = account.reached.or(Some((first, record.counters_in(first).start() - 1)));
                account.close_period()?;
            } else {
                page.next = account.reached.map(rows::write_place);
            }
            page.lines = account.lines;
            page.lines.retain(|line| query.gaps != Some(true) || line.fate != Fate::Issued);
            Ok(page)
        })
    }

    fn placed_rows(
        &mut self,
        keys: &Keys,
        periods: &RangeInclusive<u32>,
        after: Option<LedgerPlace>,
        limit: usize,
        backwards: bool,
    ) -> Attempt<Vec<(LedgerPlace, Row)>> {
        let range = keys.of_periods(periods);
        let start = keys.after(after).start.max(range.start).min(range.end.clone());
        let found = self.ask(|records| records.ledger_range(&start..&range.end, limit, backwards))?;
        Ok(found.iter().map(rows::read).collect::<Result<_>>()?)
    }

    fn line_of_key(&mut self, keys: &Keys, record: &Record, key: &str) -> Attempt<Option<LedgerLine>> {
        check_key(key)?;
        match self.ledger_rows(&[keys.of_key(key)])?.pop_first() {
            Some((_, json)) => self.line_at(keys, record, decode::<Keyed>(&json)?.place),
            None => Ok(None),
        }
    }

    /// The line of a number alone, whatever became of it.
    fn line_of_number(
        &mut self,
        keys: &Keys,
        mut account: Account,
        number: &str,
    ) -> Attempt<Option<LedgerLine>> {
        for place @ (period, counter) in account.record.places_of(number) {
            if let Some(line) = self.line_at(keys, account.record, place)? {
                if line.number == number {
                    return Ok(Some(line));
                }
                continue;
            }
            // A run's row stands at its end.
            let before = (counter > 0).then_some((period, counter - 1));
            let rows = self.placed_rows(keys, &(period..=period), before, 16, false)?;
            account.reached = Some((period, counter - 1));
            match rows.chunk_by(|a, b| a.0 == b.0).next() {
                Some(_)
                    if counter < *account.record.counters_in(period).start()
                        && !rows[0].1.reaches(counter) =>
                {
                    continue;
                }
                Some(rows) => account.add(rows)?,
                None if account.record.counters_in(period).contains(&counter) => account.close_period()?,
                None => continue,
            }
            let alone = |line| LedgerLine { number: number.into(), last: None, count: "1".into(), ..line };
            return Ok(account.lines.into_iter().next().filter(|line| line.key.is_none()).map(alone));
        }
        Ok(None)
    }

    /// The line of a number that was issued.
    pub(super) fn line_at(
        &mut self,
        keys: &Keys,
        record: &Record,
        place: LedgerPlace,
    ) -> Attempt<Option<LedgerLine>> {
        let mut line = LedgerLine::default();
        for json in self.ledger_rows(&[keys.of_entry(place), keys.of_void(place)])?.values() {
            decode::<Row>(json)?.show_in(&mut line, record, place);
        }
        Ok(line.key.is_some().then_some(line))
    }
}
