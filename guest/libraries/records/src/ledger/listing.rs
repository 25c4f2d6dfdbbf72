//! Listing a ledger, so that every number from the first to the last has a line.

use seqmark_core::{
    Code, Fate, LedgerLine, LedgerPage, LedgerPlace, LedgerQuery, Name, Record, Result, check_key, not_found,
};

use super::rows::{self, Keyed, Keys, Row};
use crate::{Attempt, Hold, Records, Store, World, decode, page_rows};

/// A deleted sequence's ledger can still be read.
pub(super) fn with_ledger(record: Option<Record>, name: &Name) -> Result<Record> {
    let record = record.filter(|record| record.has_ledger() || record.definition().is_some());
    let record = record.ok_or_else(|| not_found(name))?;
    record.check_has_ledger().map(|()| record)
}

/// A page that is being drawn up.
struct Account<'a> {
    record: &'a Record,
    now_ms: u64,
    /// The last place that has a line.
    reached: Option<LedgerPlace>,
    lines: Vec<LedgerLine>,
}

impl Account<'_> {
    /// Gives a line to those of a period's counters through `last` that have none yet. With no run, they
    /// have the fate `otherwise`.
    fn pass(&mut self, (period, last): LedgerPlace, run: Option<&Row>, otherwise: Fate) -> Result<()> {
        let (fate, format, signed) = match run {
            Some(Row::Passed { fate, format, signed, tag, .. }) => {
                (*fate, (*tag != 0).then_some(&**format), Some(signed))
            }
            _ => (otherwise, None, None),
        };
        let Some((_, reached)) = self.reached.filter(|(_, reached)| *reached < last) else { return Ok(()) };
        let at_ms = signed.map_or(self.now_ms, |signed| signed.at.as_millisecond().unsigned_abs());
        let number = |counter| self.record.number_at((period, counter), at_ms, format);
        self.lines.push(LedgerLine {
            fate,
            number: number(reached + 1)?,
            last: (reached + 1 < last).then(|| number(last)).transpose()?,
            count: last.abs_diff(reached).to_string(),
            at: signed.map(|signed| signed.at),
            actor: signed.map(|signed| signed.actor.clone()),
            ..LedgerLine::default()
        });
        self.reached = Some((period, last));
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
            row.show_in(&mut entry);
            match row {
                Row::Issued { is_first, .. } => opens = opens.or(is_first.then_some(counter)),
                Row::Passed { first, is_first, fate, .. } => {
                    // A new store's margin begins at the start, which may have been raised since this period
                    // was used. All that no entry accounts for is then in doubt.
                    runs.push((if *is_first && *fate == Fate::InDoubt { 0 } else { *first }, row));
                    opens = is_first.then_some(*first).or(opens);
                }
                Row::Voided { .. } => {}
            }
        }
        if self.reached.is_none_or(|(open, _)| open != period) {
            self.close_period()?;
            self.reached = Some((period, opens.unwrap_or(*self.record.counters_in(period).start()) - 1));
        }
        // Where two runs overlap, the shorter knows more.
        runs.sort_by_key(|(first, ..)| *first);
        let (mut run, gap) = (None, if opens.is_some() { Fate::InDoubt } else { Fate::Missing });
        for (first, row) in runs {
            self.pass((period, first - 1), run.replace(row), gap)?;
        }
        self.pass((period, counter - i64::from(entry.key.is_some())), run, gap)?;
        self.lines.extend(entry.key.is_some().then_some(entry));
        self.reached = Some(place);
        Ok(())
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// One page of a ledger.
    pub fn ledger(&mut self, name: &Name, query: &LedgerQuery) -> Result<LedgerPage> {
        let (limit, keys) = (usize::try_from(page_rows(query.limit)?).unwrap_or(1), Keys::of(name));
        let bad_cursor = || Code::Invalid.error("`after` must be the `next` of the page before");
        let after =
            query.after.as_deref().map(|text| rows::read_place(text).ok_or_else(bad_cursor)).transpose()?;
        self.retrying(|store| {
            // Before the rows, which then account for all that it has reserved.
            let (_, found) = store.read_one(name, Hold::Snapshot)?;
            let record = with_ledger(found.and_then(|(stored, _)| stored.record), name)?;
            let mut page = LedgerPage::default();
            if let Some(key) = &query.key {
                page.lines.extend(store.line_of_key(&keys, key)?);
                return Ok(page);
            }
            let reached = match query.latest {
                Some(true) => {
                    store.placed_rows(&keys, after, limit + 1, true)?.get(limit).map(|(place, _)| *place)
                }
                _ => after,
            };
            let most = 2 * limit + 16;
            let rows = store.placed_rows(&keys, reached, most, false)?;
            let places: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).collect();
            // The last place may have more rows than were read.
            let whole = if rows.len() < most { places.len() } else { (places.len() - 1).max(1) };
            let mut account =
                Account { record: &record, now_ms: store.world.now_ms(), reached, lines: Vec::new() };
            places.iter().take(whole.min(limit)).try_for_each(|rows| account.add(rows))?;
            if rows.len() < most && places.len() <= limit {
                account.reached = account.reached.or(Some((0, record.counters_in(0).start() - 1)));
                account.close_period()?;
            } else {
                page.next = account.reached.map(rows::write_place);
            }
            page.lines = account.lines;
            Ok(page)
        })
    }

    fn placed_rows(
        &mut self,
        keys: &Keys,
        after: Option<LedgerPlace>,
        limit: usize,
        backwards: bool,
    ) -> Attempt<Vec<(LedgerPlace, Row)>> {
        let range = keys.after(after);
        let found = self.ask(|records| records.ledger_range(&range.start..&range.end, limit, backwards))?;
        Ok(found.iter().map(rows::read).collect::<Result<_>>()?)
    }

    fn line_of_key(&mut self, keys: &Keys, key: &str) -> Attempt<Option<LedgerLine>> {
        check_key(key)?;
        match self.ledger_rows(&[keys.of_key(key)])?.pop_first() {
            Some((_, json)) => self.line_at(keys, decode::<Keyed>(&json)?.place),
            None => Ok(None),
        }
    }

    /// The line of a number that was issued.
    pub(super) fn line_at(&mut self, keys: &Keys, place: LedgerPlace) -> Attempt<Option<LedgerLine>> {
        let mut line = LedgerLine::default();
        for json in self.ledger_rows(&[keys.of_entry(place), keys.of_void(place)])?.values() {
            decode::<Row>(json)?.show_in(&mut line);
        }
        Ok(line.key.is_some().then_some(line))
    }
}
