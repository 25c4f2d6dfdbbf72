//! Moving every sequence on by a margin, for what the witnesses lack.

use std::collections::{BTreeMap, HashSet};

use seqmark_core::{Code, Name, Record, Recovered, Recovery, Result, Rule, Rules};

use super::rehearsal::{exhausts, lack_a_margin, would_be_exhausted};
use crate::counters::CounterPosition;
use crate::notes::Notes;
use crate::witness::{Export, Given, is_behind_report};
use crate::{Attempt, Head, Records, Setback, Store, Stored, Transaction, World};

pub(crate) const AUTOCREATE_OFF: &str = "Autocreate is off now, since it would start a sequence that is missing again. \
     Switch it on when none is.";

/// What a margin cannot make up for.
pub(crate) fn uncovered_note(whose: &str) -> String {
    format!(
        "The margin covers only draws. If anything was created, altered, advanced, imported, voided, paused, deleted or \
         revoked {whose}, repeat that, and recover again before anyone draws. Never make a missing scattered sequence \
         again over the same range, since its key is lost."
    )
}

/// What is left to do about a record that a margin has made `moved` of.
pub(crate) fn margin_note(
    old: &Record,
    live: Option<&Record>,
    moved: &Record,
    margin: u64,
    now_ms: u64,
) -> Option<String> {
    let has_ids = |record: &Record| record.sequence().is_none_or(|sequence| sequence.next.is_some());
    let note = if !has_ids(moved) && has_ids(old) && live.is_none_or(has_ids) {
        "has no IDs left: the margin passes its bound, or it has cycled and this definition does not"
    } else if margin == 0 {
        return None;
    } else if moved.counter().is_some_and(|counter| counter.kind.is_native()) {
        "is a native sequence, and refuses until it is moved past the margin in its database"
    } else if old.sequence().is_some_and(|old| old.note_if_ahead(now_ms).is_some()) {
        "was ahead of this clock, so how far it got is not known. Advance it past the furthest ID in your tables"
    } else if moved.rewinds().next().is_some() {
        "cannot be moved past a holder's report, and still refuses. See `seqmark rewinds`"
    } else if is_behind_report(old, now_ms) {
        "was behind a holder's report, so its margin counts from that"
    } else if moved.has_ledger() {
        "keeps a ledger, which shows the margin as in doubt. A key whose entry was lost gets a new number"
    } else {
        return None;
    };
    Some(format!("{} {note}.", moved.name()))
}

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Keeps these rules and the store's own, all switched off. Says whether any was on.
    pub(crate) fn switch_autocreate_off(&mut self, others: Option<&Rules>) -> Attempt<bool> {
        let (own, mut patterns) = (self.rules()?, HashSet::new());
        let all = others.into_iter().chain([&own]).flat_map(|rules| &rules.list);
        let was_on = all.clone().any(|rule| rule.enabled);
        let list = all
            .filter(|rule| patterns.insert(rule.pattern.key()))
            .map(|rule| Rule { enabled: false, ..rule.clone() });
        self.set_rules(&Rules { list: list.collect(), version: None }).map(|_| was_on)
    }

    /// Moves one record on. Says whether it is a sequence that skipped IDs, and what is left to do about it.
    fn move_on(
        &mut self,
        key: &str,
        recovery: &Recovery,
        heard: Option<&CounterPosition>,
        supplied: Option<&Result<Option<i64>>>,
    ) -> Attempt<(bool, Option<String>)> {
        let now_ms = self.store.world.now_ms();
        let read = |stored: &Stored| (stored.record.clone(), stored.suggested_margin(now_ms));
        let (mut old, suggestion) = match self.stored(key).map(read) {
            Ok((Some(old), suggestion)) => (old, suggestion),
            Ok((None, _)) => return Ok((false, None)),
            // It refuses every draw anyway, and must not keep the others from serving.
            Err(Setback::Failed(error)) if error.code == Code::Other => {
                return Ok((false, Some(format!("{key:?} was not moved on: {error}."))));
            }
            Err(error) => return Err(error),
        };
        if let Some(Ok(Some(next))) = heard {
            old.leave_native(*next);
        }
        if let Some(Ok(Some(last))) = supplied {
            old.pass_supplied(*last);
        }
        let name = old.name();
        // The rehearsal saw neither a counter's position nor what has been made or drawn since.
        let margin = recovery.margin_of(name, suggestion).ok_or_else(|| lack_a_margin(name))?;
        let mut new = old.recovered(margin, now_ms);
        if exhausts(&old, &new, now_ms) && !recovery.allows_exhaustion {
            return Err(would_be_exhausted(name).into());
        }
        let (is_live, mut note) = (new.definition().is_some(), margin_note(&old, None, &new, margin, now_ms));
        let counter =
            heard.filter(|_| old.counter().is_some()).map(|heard| ("counter", heard.as_ref().err()));
        let supply = supplied.filter(|_| margin > 0).map(|heard| ("supply", heard.as_ref().err()));
        match counter.or(supply) {
            Some((what, Some(error))) => {
                new.pause_for_unread_counter();
                note = Some(format!(
                    "No margin covers {name}, whose {what} could not be read: {error}. It is paused. When it can be read, recover again, and then `resume` it."
                ));
            }
            Some((_, None)) => new.note_counter_read(),
            None => {}
        }
        self.put(new, "recover", &self.store.actor.clone())?;
        Ok((is_live && margin > 0, note))
    }
}

impl<R: Records, W: World> Store<R, W> {
    pub(super) fn skip_margins(
        &mut self,
        recovery: &Recovery,
        exports: &[Export],
        given: &mut Given,
    ) -> Result<Recovered> {
        let (before, mut recovered, mut notes) = (self.head()?, Recovered::default(), Notes::default());
        let check = |head: &mut Head| {
            head.state.call.is_restoring = false;
            if recovery.spares_unnamed() { head.check_exact(true) } else { Ok(()) }
        };
        let (giver, unfinished) = self.begin_recovery(check)?;
        if before.state.roll.epoch != giver.epoch
            || before.state.recovery.is_some()
            || before.gone_back().is_none()
        {
            let exports = if before.state.roll.epoch == giver.epoch { exports } else { &[] };
            self.give_all(giver, exports, given)?;
        }
        self.wind_up_job(None)?;
        self.each_page_of_keys(|store, keys| {
            // Others may have taken a counter further than its record, and the margin is to count from there.
            let (reached, supplied) = (store.look_at_counters(keys)?, store.look_at_supplies(keys)?);
            for page in keys.chunks(store.records.page_records()) {
                let moves = store.transact_on(page, |transaction| {
                    giver.check(&transaction.head)?;
                    let each = page.iter().map(|key| transaction.move_on(key, recovery, reached.get(*key), supplied.get(*key)));
                    each.collect::<Attempt<Vec<_>>>()
                })?;
                recovered.moved += moves.iter().filter(|(is_live, _)| *is_live).count() as u64;
                notes.extend(moves.into_iter().filter_map(|(_, note)| note));
            }
            // So that those others skip the margin too.
            let counted: Vec<_> =
                keys.iter().copied().filter(|key| reached.get(*key) == Some(&Ok(None))).collect();
            notes.extend(store.look_at_counters(&counted)?.into_iter().filter_map(|(key, written)| {
                let error = written.err()?;
                Some(format!("Others who use the row of {key:?} do not skip the margin until Seqmark draws from it: {error}."))
            }));
            Ok(())
        })?;
        // With a margin of 0 for the rest, the operator has said that no sequence is missing.
        let may_lack_changes = recovery.margin != Some(0);
        let (was_on, head) = self.transact(&[], |transaction| {
            giver.check(&transaction.head)?;
            let head = transaction.serve_again()?;
            transaction.audit_store("recover", "margin", "", &recovery.margins());
            Ok((may_lack_changes && transaction.switch_autocreate_off(None)?, head))
        })?;
        let whose = match head.missing().filter(|_| !head.state.call.predates_roll) {
            Some(missing) => {
                Some(format!("in the time that was lost by {missing}, whose witness was not given"))
            }
            None if head.state.call.is_whole && !head.state.call.predates_roll => None,
            None => Some("in the time that was lost by a machine whose witness was not given".into()),
        };
        let uncovered = whose.filter(|_| may_lack_changes).map(|whose| uncovered_note(&whose));
        let on_store = [uncovered, was_on.then(|| AUTOCREATE_OFF.into()), unfinished];
        recovered.notes = on_store.into_iter().flatten().chain(Vec::from(notes)).collect();
        Ok(recovered)
    }

    /// The last word of each counter that these records have, by key.
    fn look_at_counters(&mut self, keys: &[&str]) -> Result<BTreeMap<String, CounterPosition>> {
        let counted = self.names_among(keys, |record| record.counter().is_some())?;
        Ok(counted.iter().map(|name| (name.key().into(), self.hear_counter(name))).collect())
    }

    /// The last ID that each one's supplies have. A block that was lost can be far larger than the margin.
    fn look_at_supplies(&mut self, keys: &[&str]) -> Result<BTreeMap<String, Result<Option<i64>>>> {
        let supplying = self.names_among(keys, |record| !record.supplies().is_empty())?;
        Ok(supplying.iter().map(|name| (name.key().into(), self.hear_supplies(name))).collect())
    }

    fn names_among(&mut self, keys: &[&str], is_wanted: fn(&Record) -> bool) -> Result<Vec<Name>> {
        let (_, found) = self.look_at_keys(keys)?;
        let records = found.into_iter().filter_map(|found| found.ok()??.0.record);
        Ok(records.filter(is_wanted).map(|record| record.name().clone()).collect())
    }
}
