//! Getting a store going again after it has gone back, and raising its format.

use std::collections::HashSet;

use seqmark_core::{Code, Count, Record, Recovered, Result, Rule, Rules};

use crate::job::Phase;
use crate::{FORMAT, Head, Hold, Records, Store, StoreStatus, Transaction, World};

const NOTES_MAX: usize = 100;
const LOST: [&str; 3] = [
    "No margin covers a sequence that was made in the time that was lost. Create each again, and advance it past its furthest ID. \
     Autocreate is off, because it would start them again.",
    "Nor does it cover an advance, import, alter or revocation that was done in that time. Repeat each one.",
    "If the store goes back again to before now, the next margin must be larger than this one plus all IDs used since.",
];

/// Sentences on single sequences, of which only so many are worth reading.
#[derive(Default)]
pub(crate) struct Notes(Vec<String>, u64);

impl Notes {
    pub fn extend(&mut self, notes: impl IntoIterator<Item = String>) {
        for note in notes {
            if self.0.len() < NOTES_MAX { self.0.push(note) } else { self.1 += 1 }
        }
    }
}

impl From<Notes> for Vec<String> {
    fn from(Notes(mut notes, more): Notes) -> Vec<String> {
        notes.extend((more > 0).then(|| format!("There are {more} more notes like these.")));
        notes
    }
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
        "has a report of a rewind that is past the margin, and still refuses. See `seqmark rewinds`"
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
    pub(crate) fn switch_autocreate_off(&mut self, others: &[Rule]) -> Result<()> {
        let (own, mut patterns) = (self.rules()?.list, HashSet::new());
        let rules = others.iter().chain(&own).filter(|rule| patterns.insert(rule.pattern.key()));
        let list = rules.map(|rule| Rule { enabled: false, ..rule.clone() }).collect();
        self.set_rules(&Rules { list, version: None }, &self.store.actor.clone()).map(drop)
    }

    fn check_recovery(&self, id: u64) -> Result<()> {
        if self.head.state.recovery == Some(id) {
            return Ok(());
        }
        Err(Code::Unavailable
            .error("the store went back again, or another recovery began; run this one again"))
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Moves every record on by a margin, and switches autocreate off. Nothing is reserved meanwhile,
    /// nor after a failure, so it can be run again.
    pub fn recover(&mut self, margin: Count) -> Result<Recovered> {
        let (id, actor, mut recovered) = (self.world.random(), self.actor.clone(), Recovered::default());
        let unfinished = self.transact(&[], |transaction| {
            let Head { state, stamp, .. } = &mut transaction.head;
            state.gone_back.get_or_insert_with(|| "a recovery has begun, and has not ended".into());
            state.recovery = Some(id);
            // It may have been decided in the time that was lost, and drawn from.
            let staging = state.job.as_mut().filter(|job| job.phase == Phase::Staging);
            let unfinished = staging.map(|job| {
                job.decide(*stamp);
                format!("An unfinished {} was kept as far as it had got. Run it again.", job.action)
            });
            transaction.switch_autocreate_off(&[]).map(|()| unfinished)
        })?;
        self.wind_up_job(None)?;
        let (mut after, mut notes) = (String::new(), Notes::default());
        loop {
            let keys = self.ask(|records| records.keys_after(&after, records.page_records()))?;
            let keys: Vec<_> = keys.iter().map(String::as_str).collect();
            let Some(last) = keys.last() else { break };
            // Others may have taken a cell further than its record, and the margin is to count from there.
            self.catch_up_cells(&keys)?;
            for page in keys.chunks(self.records.page_records()) {
                let (moved, told) = self.transact_on(page, |transaction| {
                    transaction.check_recovery(id)?;
                    let (now_ms, mut moved, mut told) = (transaction.store.world.now_ms(), 0, Vec::new());
                    for key in page {
                        let Some(old) = transaction.stored(key)?.record.clone() else { continue };
                        let new = old.recovered(margin.get(), now_ms);
                        moved += u64::from(new.definition().is_some());
                        told.extend(margin_note(&old, None, &new, margin.get(), now_ms));
                        transaction.put(new, "recover", &actor)?;
                    }
                    Ok((moved, told))
                })?;
                recovered.moved += moved;
                notes.extend(told);
            }
            // So that those others skip the margin too.
            self.catch_up_cells(&keys)?;
            after = (*last).into();
        }
        self.transact(&[], |transaction| {
            transaction.check_recovery(id)?;
            transaction.head.state.recovery = None;
            transaction.head.state.gone_back = None;
            transaction.audit_store("recover", "margin", "", &margin.get().to_string());
            transaction.switch_autocreate_off(&[])
        })?;
        recovered.notes =
            LOST.map(String::from).into_iter().chain(unfinished).chain(Vec::from(notes)).collect();
        Ok(recovered)
    }

    fn catch_up_cells(&mut self, keys: &[&str]) -> Result<()> {
        let (_, found) = self.retrying(|store| store.ask(|records| records.read(keys, Hold::Nothing)))?;
        for record in found
            .into_iter()
            .filter_map(|found| found.ok()??.0.record)
            .filter(|record| record.counter().is_some())
        {
            // One that cannot be read is moved on from its record.
            let _ = self.catch_up(record.name());
        }
        Ok(())
    }

    /// Raises the store to the newest format, and says whether it was in an older one.
    pub fn upgrade(&mut self) -> Result<bool> {
        let is_raised = self.transact(&[], |transaction| {
            let old = std::mem::replace(&mut transaction.head.format, FORMAT);
            if old < FORMAT {
                transaction.audit_store("upgrade", "format", &old.to_string(), &FORMAT.to_string());
            }
            Ok(old < FORMAT)
        })?;
        self.retrying(|store| store.ask(Records::finish_upgrade)).map(|()| is_raised)
    }

    /// Declares whether a failover of the database loses nothing.
    pub fn set_synchronous(&mut self, synchronous: bool) -> Result<StoreStatus> {
        self.transact(&[], |transaction| {
            let head = &mut transaction.head;
            head.need_format_2("a declaration of replication")?;
            // Said after a failover, it would only be a way round the recovery.
            head.gone_back_error().filter(|_| synchronous).map_or(Ok(()), Err)?;
            head.state.lineage = head.evidence.lineage.clone().or(head.state.lineage.take());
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
