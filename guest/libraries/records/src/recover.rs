//! Getting a store going again after it has gone back, and raising its format.

use std::collections::{BTreeMap, HashSet};

use seqmark_core::{Code, Record, Recovered, Recovery, Result, Rule, Rules};

use crate::counters::CounterPosition;
use crate::margins::{Named, check_may_spare, exhausts};
use crate::notes::Notes;
use crate::witness::Giver;
use crate::{Attempt, FORMAT, Head, Records, Setback, Store, StoreStatus, Stored, Transaction, World};

pub(crate) const SCATTERED_LOST: &str = "The key of a scattered sequence that is missing is gone with it. Made again, it would repeat its IDs, \
     unless its new range has none of the old one's values.";
const LOST: [&str; 5] = [
    "No margin covers a sequence that was made in the time that was lost, nor an advance, import or alter, on a machine whose witness has not been given. \
     If you had not repeated those before this recovery, repeat them now, and recover again before anyone draws.",
    SCATTERED_LOST,
    "Repeat too each void, pause and delete that was lost.",
    "Autocreate is off, because it would start such sequences again. Revoke, suspend or limit again any token that had been in that time.",
    "Take a new backup now. If the store goes back to before now, or an earlier backup is restored, the next margin must be larger than this one plus all IDs used since.",
];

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
        "has a report of a rewind that is past the margin, and still refuses. See `seqmark rewinds`"
    } else if moved.has_ledger() {
        "keeps a ledger, which shows the margin as in doubt. A key whose entry was lost gets a new number"
    } else {
        return None;
    };
    Some(format!("{} {note}.", moved.name()))
}

impl From<&Head> for StoreStatus {
    fn from(head: &Head) -> StoreStatus {
        StoreStatus { format: head.format, gone_back: head.gone_back(), synchronous: head.state.synchronous }
    }
}

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Keeps these rules and the store's own, all switched off.
    pub(crate) fn switch_autocreate_off(&mut self, others: Option<&Rules>) -> Attempt<()> {
        let (own, mut patterns) = (self.rules()?, HashSet::new());
        let all = others.into_iter().chain([&own]).flat_map(|rules| &rules.list);
        let list = all
            .filter(|rule| patterns.insert(rule.pattern.key()))
            .map(|rule| Rule { enabled: false, ..rule.clone() });
        self.set_rules(&Rules { list: list.collect(), version: None }).map(drop)
    }

    /// Moves one record on. Says whether it is a sequence that skipped IDs, and what is left to do about it.
    fn move_on(
        &mut self,
        key: &str,
        recovery: &Recovery,
        heard: Option<&CounterPosition>,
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
        let name = old.name();
        // The rehearsal saw neither a counter's position nor what has been made or drawn since.
        let margin = recovery.margin_of(name, suggestion).ok_or_else(|| Named::one(name).lack_a_margin())?;
        let mut new = old.recovered(margin, now_ms);
        if exhausts(&old, &new, now_ms) && !recovery.allows_exhaustion {
            return Err(Named::one(name).would_be_exhausted().into());
        }
        let (is_live, mut note) = (new.definition().is_some(), margin_note(&old, None, &new, margin, now_ms));
        match heard.filter(|_| old.counter().is_some()) {
            Some(Err(error)) => {
                new.pause_for_unread_counter();
                note = Some(format!(
                    "No margin covers {name}, whose counter could not be read: {error}. It is paused. When it can be read, recover again, and then `resume` it."
                ));
            }
            Some(Ok(_)) => new.note_counter_read(),
            None => {}
        }
        self.put(new, "recover", &self.store.actor.clone())?;
        Ok((is_live && margin > 0, note))
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Merges the witness, moves each record on by its margin, and switches autocreate off. Nothing is reserved meanwhile,
    /// nor after a failure, so it can be run again. A margin of 0 is the operator's word that nothing was lost.
    pub fn recover(&mut self, recovery: &Recovery) -> Result<Recovered> {
        recovery.check()?;
        let rehearsed = self.rehearse(recovery)?;
        if recovery.is_dry_run {
            return Ok(rehearsed);
        } else if recovery.moves_nothing() {
            return self.serve_again(recovery);
        }
        let (id, mut recovered) = (self.world.random(), Recovered::default());
        let unfinished = self.transact(&[], |transaction| {
            check_may_spare(recovery, &transaction.head)?;
            let state = &mut transaction.head.state;
            state.gone_back.get_or_insert_with(|| "a recovery has begun, and has not ended".into());
            state.recovery = Some(id);
            let unfinished = transaction.head.keep_unfinished_job().map(|kept| format!("Note that {kept}."));
            transaction.switch_autocreate_off(None).map(|()| unfinished)
        })?;
        self.wind_up_job(None)?;
        let (given, mut notes) = (self.give_witness(Giver::Recovery(id))?, Notes::default());
        self.each_page_of_keys(|store, keys| {
            // Others may have taken a counter further than its record, and the margin is to count from there.
            let reached = store.look_at_counters(keys)?;
            for page in keys.chunks(store.records.page_records()) {
                let moves = store.transact_on(page, |transaction| {
                    transaction.head.check_recovery(id)?;
                    let each = page.iter().map(|key| transaction.move_on(key, recovery, reached.get(*key)));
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
        self.transact(&[], |transaction| {
            transaction.head.check_recovery(id)?;
            transaction.head.state.recovery = None;
            transaction.head.state.gone_back = None;
            transaction.head.state.is_behind = false;
            transaction.audit_store("recover", "margin", "", &recovery.margins());
            transaction.switch_autocreate_off(None)
        })?;
        recovered.notes = given
            .notes()
            .into_iter()
            .chain(LOST.map(String::from))
            .chain(unfinished)
            .chain(Vec::from(notes))
            .collect();
        Ok(recovered)
    }

    /// Lets the store go on from where it is.
    fn serve_again(&mut self, recovery: &Recovery) -> Result<Recovered> {
        self.transact(&[], |transaction| {
            check_may_spare(recovery, &transaction.head)?;
            if transaction.head.state.gone_back.take().is_some() {
                transaction.audit_store("recover", "margin", "", "0");
            }
            Ok(Recovered::default())
        })
    }

    /// Gives a copy of a store a new identity, and lets it go on from where it is.
    pub fn become_copy(&mut self, identity: &str) -> Result<()> {
        self.transact(&[], |transaction| {
            let head = &mut transaction.head;
            let original = std::mem::replace(&mut head.identity, identity.into());
            (head.state.gone_back, head.state.recovery, head.state.is_behind) = (None, None, false);
            transaction.audit_store("recover", "identity", &original, identity);
            Ok(())
        })
    }

    /// The last word of each counter that these records have, by key.
    fn look_at_counters(&mut self, keys: &[&str]) -> Result<BTreeMap<String, CounterPosition>> {
        let (_, found) = self.look_at_keys(keys)?;
        let records = found.into_iter().filter_map(|found| found.ok()??.0.record);
        let counted = records.filter(|record| record.counter().is_some());
        Ok(counted.map(|record| (record.name().key().into(), self.hear_counter(record.name()))).collect())
    }

    /// Raises the store to the newest format, and says whether it was in an older one.
    pub fn upgrade(&mut self) -> Result<bool> {
        let is_raised = self.transact(&[], |transaction| {
            let is_old = transaction.old_format < FORMAT;
            if is_old {
                transaction.touch();
            }
            Ok(is_old)
        })?;
        self.retrying(|store| store.ask(Records::finish_upgrade)).map(|()| is_raised)
    }

    /// Declares whether a failover of the database loses nothing.
    pub fn set_synchronous(&mut self, synchronous: bool) -> Result<StoreStatus> {
        self.transact(&[], |transaction| {
            let head = &mut transaction.head;
            if synchronous {
                // Said after a failover, it would only be a way round the recovery.
                head.check_serving()?;
            }
            let was = std::mem::replace(&mut head.state.synchronous, synchronous);
            if was != synchronous {
                transaction.audit_store(
                    "set-replication",
                    "synchronous",
                    &was.to_string(),
                    &synchronous.to_string(),
                );
            }
            Ok((&transaction.head).into())
        })
    }
}
