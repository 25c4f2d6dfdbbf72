//! Merging what a witness or a backup has into a store that has lost it. Nothing moves back.

use seqmark_core::{Record, Result, refuse};

use super::Export;
use super::entries::ROWS;
use super::lost::Lost;
use crate::ledger::Keys;
use crate::notes::{Notes, on_passwords};
use crate::roll::Epoch;
use crate::{Attempt, Head, Hold, Records, Store, Transaction, World, differences};

/// Whose witness is given.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Own,
    File(&'a Export),
}

/// What each commit of a recovery requires of the head.
#[derive(Clone, Copy)]
pub(crate) struct Giver {
    pub epoch: Epoch,
    /// The recovery with a margin, or the restore, that is under way. What others gave meanwhile could miss the margin.
    pub recovery: Option<u64>,
}

impl Giver {
    /// One who has met a store that has gone back.
    pub fn bystander(head: &Head) -> Giver {
        Giver { epoch: head.state.roll.epoch, recovery: None }
    }

    pub fn check(self, head: &Head) -> Result<()> {
        let state = &head.state;
        if state.gone_back.is_none()
            || head.has_news()
            || (state.roll.epoch, state.recovery) != (self.epoch, self.recovery)
        {
            refuse!(
                Unavailable,
                "the store went back again, or someone else is recovering it or has; look at `seqmark status`"
            );
        }
        Ok(())
    }
}

/// What a store has taken from witnesses or a backup.
#[derive(Default)]
pub(crate) struct Given {
    /// The sequences that it lacked.
    pub added: u64,
    /// The other records that changed.
    pub advanced: u64,
    pub ledger_rows: u64,
    pub settings: u64,
    pub disagreements: u64,
    pub on_sequences: Notes,
}

impl Given {
    fn count(&self) -> u64 {
        self.added + self.advanced + self.ledger_rows + self.settings
    }

    /// Sentences for the operator, on what came from the witnesses.
    pub fn notes(self) -> Vec<String> {
        let Given { added, advanced, ledger_rows, settings, .. } = self;
        let summary = (self.count() > 0).then(|| {
            format!(
                "The witnesses brought back what they had. Sequences: {}. Ledger entries: {ledger_rows}. Tokens and rules: {settings}.",
                added + advanced
            )
        });
        summary.into_iter().chain(self.warnings()).collect()
    }

    /// Those that say what is left to do.
    pub fn warnings(self) -> Vec<String> {
        let twice = (self.disagreements > 0).then(|| {
            format!(
                "The store disagrees on {} entries of the ledgers, so numbers or keys were given twice. Its own entries are kept.",
                self.disagreements
            )
        });
        twice.into_iter().chain(Vec::from(self.on_sequences)).collect()
    }
}

/// What is left to do about a record that has been merged.
fn note_on(live: Option<&Record>, merged: &Record) -> Option<String> {
    if merged.has_clashed() && !live.is_some_and(Record::has_clashed) {
        return Some(format!(
            "{} is paused, because it was made again in another way after the store went back, and both have been used. No margin keeps it from repeating: use another name.",
            merged.name()
        ));
    }
    on_passwords(live, merged)
}

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Gives the store's record as it was and as it is, if it lacked anything of this one.
    fn take_record(&mut self, record: &Record, action: &str) -> Attempt<Option<(Option<Record>, Record)>> {
        let live = self.record(record.name())?.cloned();
        let Some(merged) = record.clone().caught_up(live.as_ref(), self.store.world.now_ms()) else {
            return Ok(None);
        };
        let actor = self.store.actor.clone();
        if live.as_ref().map(Record::version) == Some(merged.version()) {
            // A put would take this for a draw, which is not audited and may pass under a job.
            self.check_not_staged(merged.name())?;
            let [before, after] = [live.as_ref(), Some(&merged)].map(differences::of_record);
            self.audit(&actor, action, Some(merged.name()), &before, &after);
        }
        self.put(merged.clone(), action, &actor).map(|()| Some((live, merged)))
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Merges some records of a backup.
    pub(crate) fn give_records(
        &mut self,
        records: Vec<Record>,
        giver: Giver,
        given: &mut Given,
    ) -> Result<()> {
        records.iter().try_for_each(Record::check_known)?;
        let (lost, _) = self.find_lost(records)?;
        self.take_lost(&lost, "restore", giver, given)
    }

    fn take_lost(&mut self, page: &[Lost], action: &str, giver: Giver, given: &mut Given) -> Result<()> {
        if page.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = page.iter().map(|lost| lost.record.name()).collect();
        let taken = self.transact(&names, |transaction| {
            giver.check(&transaction.head)?;
            transaction.head.state.is_behind = true;
            transaction.head.note_loss(action != "restore");
            page.iter().map(|lost| transaction.take_record(&lost.record, action)).collect::<Attempt<Vec<_>>>()
        })?;
        for (live, merged) in taken.into_iter().flatten() {
            let is_added =
                merged.definition().is_some() && live.as_ref().and_then(Record::definition).is_none();
            *if is_added { &mut given.added } else { &mut given.advanced } += 1;
            given.on_sequences.extend(note_on(live.as_ref(), &merged));
        }
        Ok(())
    }

    fn take_rows(&mut self, texts: &[String], giver: Giver, given: &mut Given) -> Result<()> {
        let lines: Vec<_> =
            texts.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once(' ')).collect();
        for page in lines.chunks(self.records.page_records()) {
            let rows = Keys::with_those_of_keys(page)?;
            let (added, disagreements) = self.transact(&[], |transaction| {
                giver.check(&transaction.head)?;
                let (added, disagreements) = transaction.add_lacking_rows(&rows)?;
                transaction.head.note_loss(added > 0);
                transaction.doubt_gaps_before_restored_rows(&rows).map(|()| (added, disagreements))
            })?;
            given.ledger_rows += added;
            given.disagreements += disagreements;
        }
        Ok(())
    }

    /// Merges all that a witness has, and notes that its machine has been heard. It can be done again.
    pub(crate) fn give_witness(&mut self, source: Source, giver: Giver, given: &mut Given) -> Result<()> {
        if let (Source::Own, Some(witness)) = (source, self.world.witness()) {
            witness.notes().given_in = Some(giver.epoch);
        }
        // To have a seat is to have sealed the witness, so nothing that it lacks now is ever issued.
        let (head, seat) = self.retrying(|store| {
            let (head, _) = store.read(&[], Hold::Nothing)?;
            giver.check(&head)?;
            head.check_seat().map(|seat| (head, seat))
        })?;
        let is_own = matches!(source, Source::Own);
        let is_sealed = !is_own || seat.is_none_or(|seat| seat.member.is_some());
        let Some(testimony) = self.testimony_of(source, &head.identity).filter(|_| is_sealed) else {
            return Ok(());
        };
        // The rows come before the tidemarks, or a key that the witness knows could be given a second number in between.
        let has_rows =
            self.each_witnessed_page(source, ROWS, |store, page| store.take_rows(&page, giver, given))?;
        let has_records =
            self.each_page_of_lost(source, |store, page| store.take_lost(&page, "recover", giver, given))?;
        let is_whole = has_rows && has_records;
        given.settings += self.transact(&[], |transaction| {
            giver.check(&transaction.head)?;
            let changes = transaction.recall(&testimony.memory)?;
            transaction.head.note_loss(changes > 0);
            if is_whole && seat.is_some() && transaction.head.seat() == seat {
                testimony.answer(&mut transaction.head);
            }
            Ok(changes)
        })?;
        if is_own && is_whole && seat.is_some() {
            self.note_merged(&head);
        }
        Ok(())
    }

    /// Gives this machine's witness to a store that has gone back, once, so that a recovery from anywhere has it.
    pub(crate) fn offer_witness(&mut self) -> Result<()> {
        let (head, Some(witness)) = (self.head()?, self.world.witness()) else { return Ok(()) };
        let giver = Giver::bystander(&head);
        let is_heard =
            head.seat().and_then(|seat| seat.member).is_some_and(|own| head.state.call.heard.contains(&own));
        let is_due = head.standing().is_some() && giver.check(&head).is_ok() && !is_heard;
        if !is_due || witness.notes().given_in.replace(giver.epoch) == Some(giver.epoch) {
            return Ok(());
        }
        let mut given = Given::default();
        let result = self.wind_up_job(None).and_then(|()| self.give_witness(Source::Own, giver, &mut given));
        given.warnings().iter().for_each(|warning| self.world.warn(warning));
        result.inspect_err(|_| witness.notes().given_in = None)
    }
}
