//! Merging what the witness has into a store that has lost it. Nothing moves back.

use std::collections::BTreeMap;

use seqmark_core::{Record, Result, refuse};

use super::entries::{RECORDS, REVOKED, Remembered, Summary, end_of, prefix_of};
use super::{Access, consult};
use crate::notes::Notes;
use crate::{Attempt, Head, LEDGER_PREFIX, Records, Store, Transaction, World};

/// Who gives a witness, which decides when the store may take it.
#[derive(Clone, Copy)]
pub(crate) enum Giver {
    /// A program that has met a store which has gone back. What it gave after a recovery had begun could miss
    /// the margin.
    Bystander,
    /// The recovery with this ID.
    Recovery(u64),
    /// A restore that is making the store. It skips this margin past each record.
    Restore(u64),
}

impl Giver {
    fn check(self, head: &Head) -> Result<()> {
        match self {
            Giver::Bystander if head.state.gone_back.is_none() || head.state.recovery.is_some() => {
                refuse!(Unavailable, "the store is being recovered, or has been")
            }
            Giver::Recovery(id) => head.check_recovery(id),
            Giver::Bystander | Giver::Restore(_) => Ok(()),
        }
    }

    fn margin(self) -> u64 {
        if let Giver::Restore(margin) = self { margin } else { 0 }
    }
}

/// What a store has taken from a witness.
#[derive(Default)]
pub(crate) struct Given {
    sequences: u64,
    ledger_rows: u64,
    revocations: u64,
    disagreements: u64,
    on_sequences: Notes,
}

impl Given {
    /// Sentences for the operator.
    pub fn notes(self) -> Vec<String> {
        let Given { sequences, ledger_rows, revocations, disagreements, on_sequences } = self;
        let summary = (sequences + ledger_rows + revocations > 0).then(|| {
            format!("This machine's witness brought back what it had committed. Sequences: {sequences}. Ledger entries: {ledger_rows}. Revocations: {revocations}.")
        });
        let twice = (disagreements > 0).then(|| {
            format!("The witness and the store disagree on {disagreements} entries of their ledgers, so numbers or keys were given twice. The store's entries are kept.")
        });
        summary.into_iter().chain(twice).chain(Vec::from(on_sequences)).collect()
    }
}

/// What is left to do about a record that the witness has changed.
fn note_on(live: Option<&Record>, merged: &Record) -> Option<String> {
    let name = merged.name();
    if merged.has_clashed() && !live.is_some_and(Record::has_clashed) {
        return Some(format!(
            "{name} is paused, because it was made again in another way after the store went back, and both have been used. No margin keeps it from repeating: use another name."
        ));
    }
    let lacks_password = merged.counter().is_some() && merged.counter() != live.and_then(Record::counter);
    lacks_password.then(|| format!("A witness has no passwords, so set the counter of {name} again."))
}

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Says whether the store lacked anything of a record, and what is left to do about it.
    fn take_witnessed(&mut self, record: &Record, giver: Giver) -> Attempt<Option<Option<String>>> {
        let now_ms = self.store.world.now_ms();
        // A record that is damaged, or is from a newer release, refuses every draw anyway.
        let Ok(live) = self.record(record.name()).map(Option::<&Record>::cloned) else { return Ok(None) };
        let merged = record.clone().caught_up(live.as_ref(), giver.margin(), now_ms);
        let Some(merged) = merged.filter(|_| live.iter().all(|live| live.check_known().is_ok())) else {
            return Ok(None);
        };
        let note = note_on(live.as_ref(), &merged);
        self.put(merged, "recover", &self.store.actor.clone()).map(|()| Some(note))
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Gives `each` one kind of a store's entries, a page at a time. Each key is without the store's prefix.
    fn each_witnessed_page(
        &mut self,
        kind: &str,
        mut each: impl FnMut(&mut Self, Vec<(String, String)>) -> Result<()>,
    ) -> Result<()> {
        if self.world.witness().is_none() {
            return Ok(());
        }
        let (prefix, size) = (prefix_of(&self.head()?.identity), self.records.page_records());
        let mut from = format!("{prefix}{kind}");
        let end = end_of(&from);
        loop {
            let page = consult(&self.world, Access::Read, |entries| entries.range(&from..&end, size));
            let mut page = page.unwrap_or_default();
            let Some((last, _)) = page.last() else { return Ok(()) };
            // No key has a control character.
            from = format!("{last}\u{1}");
            page.iter_mut().for_each(|(key, _)| drop(key.drain(..prefix.len())));
            each(self, page)?;
        }
    }

    /// Gives `each` those of the witness's records that would change the store's, with the store's.
    fn each_page_of_lost(
        &mut self,
        margin: u64,
        mut each: impl FnMut(&mut Self, Vec<(Record, Option<Record>)>) -> Result<()>,
    ) -> Result<()> {
        self.each_witnessed_page(RECORDS, |store, page| {
            let records = page.into_iter().filter_map(|(_, text)| Remembered(text).record().ok());
            let records: Vec<_> = records.filter(|record| record.check_known().is_ok()).collect();
            let keys: Vec<_> = records.iter().map(|record| record.name().key()).collect();
            let ((head, found), now_ms) = (store.look_at_keys(&keys)?, store.world.now_ms());
            let lost = records.into_iter().zip(found).filter_map(|(record, found)| {
                let live = found.ok()?.and_then(|(stored, _)| Some(stored.current(&head)?.into_owned()));
                record.clone().caught_up(live.as_ref(), margin, now_ms).map(|_| (record, live))
            });
            let lost: Vec<_> = lost.collect();
            if lost.is_empty() { Ok(()) } else { each(store, lost) }
        })
    }

    /// By key, what the witness would make of the records that it would change. With them is the name of one
    /// that shows the store to have gone back.
    pub(crate) fn foresee_witness(&mut self) -> Result<(BTreeMap<String, Record>, Option<String>)> {
        let (mut merged, mut lost_name, now_ms) = (BTreeMap::new(), None, self.world.now_ms());
        self.each_page_of_lost(0, |_, page| {
            for (record, live) in page {
                if record.is_ahead_of(live.as_ref()) {
                    lost_name.get_or_insert_with(|| record.name().to_string());
                }
                let key = record.name().key().to_owned();
                merged.extend(record.caught_up(live.as_ref(), 0, now_ms).map(|record| (key, record)));
            }
            Ok(())
        })?;
        Ok((merged, lost_name))
    }

    /// Merges all that the witness has. It can be done again.
    pub(crate) fn give_witness(&mut self, giver: Giver) -> Result<Given> {
        let mut given = Given::default();
        // Before the tidemarks, or a key that the witness knows could be given a second number in between.
        self.each_witnessed_page(LEDGER_PREFIX, |store, page| {
            let rows = BTreeMap::from_iter(page);
            let (added, disagreements) = store.transact(&[], |transaction| {
                giver.check(&transaction.head)?;
                transaction.add_lacking_rows(&rows)
            })?;
            (given.ledger_rows, given.disagreements) =
                (given.ledger_rows + added, given.disagreements + disagreements);
            Ok(())
        })?;
        self.each_page_of_lost(giver.margin(), |store, page| {
            let names: Vec<_> = page.iter().map(|(record, _)| record.name()).collect();
            let taken = store.transact(&names, |transaction| {
                giver.check(&transaction.head)?;
                page.iter()
                    .map(|(record, _)| transaction.take_witnessed(record, giver))
                    .collect::<Attempt<Vec<_>>>()
            })?;
            given.sequences += taken.iter().flatten().count() as u64;
            given.on_sequences.extend(taken.into_iter().flatten().flatten());
            Ok(())
        })?;
        self.each_witnessed_page(REVOKED, |store, page| {
            let revoked = BTreeMap::from_iter(page);
            let is_revoked = |hash: &_| revoked.contains_key(&format!("{REVOKED}{}", hex::encode(hash)));
            given.revocations += store.transact(&[], |transaction| transaction.revoke_each(is_revoked))?;
            Ok(())
        })?;
        Ok(given)
    }

    /// Gives the witness to a store that is being made from a backup.
    pub(crate) fn give_witness_to_new(&mut self, margin: u64) -> Result<Given> {
        let identity = self.head()?.identity;
        // A clock that ran ahead has left a later stamp than the new head has, which would stop the store.
        let summary = consult(&self.world, Access::Read, |entries| Summary::find(entries, &identity));
        let stamp = summary.flatten().map_or(0, |summary| summary.stamp);
        self.transact(&[], |transaction| {
            transaction.head.stamp = transaction.head.stamp.max(stamp);
            Ok(())
        })?;
        self.give_witness(Giver::Restore(margin))
    }

    /// Gives the witness to a store that has gone back, once, so that a recovery from anywhere has it.
    pub fn offer_witness(&mut self) -> Result<()> {
        let Some(witness) = self.world.witness() else { return Ok(()) };
        if std::mem::replace(&mut witness.notes().is_given, true) {
            return Ok(());
        }
        let given = self.head().and_then(|head| Giver::Bystander.check(&head));
        let given =
            given.and_then(|()| self.wind_up_job(None)).and_then(|()| self.give_witness(Giver::Bystander));
        given.map(drop).inspect_err(|_| witness.notes().is_given = false)
    }

    /// Takes the store to be one that was deleted, and has been made again with nothing in it.
    pub fn mark_as_lost(&mut self) -> Result<()> {
        self.transact(&[], |transaction| {
            let state = &mut transaction.head.state;
            (state.gone_back, state.is_behind) = (Some("it was gone, and has been made again".into()), true);
            Ok(())
        })
    }
}
