//! Entering the roll, which comes before a machine's first commit.

use std::collections::BTreeMap;
use std::time::Duration;

use seqmark_core::{Result, refuse};

use super::summary::{Summary, Urgency};
use super::testimony::Testimony;
use super::{Memory, places};
use crate::roll::{Epoch, Roll, Stage};
use crate::{Attempt, Head, Hold, Records, Setback, Store, Transaction, World};

/// A server that has not beaten for this long vouches no more.
const ABSENT_MS: u64 = 60_000;
/// How long a newcomer waits before it says so, and a server's caller waits at all.
const PATIENT_MS: u64 = 3_000;

/// For how long one observer has seen each server of the roll make no beat.
#[derive(Clone, Default)]
pub(super) struct Silence {
    epoch: Epoch,
    /// By server, its last beat and when that was first seen.
    seen: BTreeMap<u64, (u64, u64)>,
    now_ms: u64,
}

impl Silence {
    pub fn observe(&mut self, roll: &Roll, steady_ms: u64) {
        let is_same_epoch = std::mem::replace(&mut self.epoch, roll.epoch) == roll.epoch;
        let seen = |(id, beat): (&u64, u64)| {
            let known = self.seen.get(id).filter(|(known, _)| is_same_epoch && *known == beat);
            (*id, known.copied().unwrap_or((beat, steady_ms)))
        };
        self.seen = roll.servers.iter().map(|(id, server)| seen((id, server.beat))).collect();
        self.now_ms = steady_ms;
    }

    pub fn of(&self, server: u64) -> u64 {
        self.seen.get(&server).map_or(0, |(_, since_ms)| self.now_ms.saturating_sub(*since_ms))
    }

    pub fn is_absent(&self, server: u64) -> bool {
        self.of(server) >= ABSENT_MS
    }

    fn are_all_absent(&self) -> bool {
        self.seen.keys().all(|server| self.is_absent(*server))
    }
}

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Gives this process a new term, in the place of those that its member had in earlier epochs.
    fn add_own_term(&mut self, member: Option<u64>) -> Attempt<()> {
        let name = self.store.world.witness().map(|witness| witness.whereabouts().machine.clone());
        let name = name.filter(|name| !name.is_empty()).unwrap_or("a program".into());
        let (ids, since) = ([(); 2].map(|()| self.store.world.random()), self.head.stamp);
        let is_serving = self.head.state.gone_back.is_none();
        self.head.state.roll.is_shared |= !self.head.evidence.is_file;
        let member = self.edit_roll(|roll, ended| {
            // What programs with no witness have lost, a recovery must still be told of.
            let replaced = roll.end(ended, |term| term.is_of(member) && (is_serving || member.is_some()));
            if is_serving && member.is_some() {
                roll.make_room(ended, ids[1]);
            }
            let term = roll.enter(ids[0], member, &name, since);
            term.is_wide |= !is_serving || !replaced.is_empty();
            if member.is_some() && replaced.iter().any(|term| term.stage == Stage::Open) {
                term.stage = Stage::Open;
            }
            term.lacks_witness.then_some(term.member)
        })?;
        // All that it commits, it commits after the store went back.
        self.head.state.call.heard.extend(member.filter(|_| !is_serving));
        Ok(())
    }

    /// Enters, or opens a term that no server is left to vouch for.
    fn take_term(&mut self, own: Option<(&Summary, &Memory)>, silence: &mut Silence) -> Attempt<()> {
        self.needs_no_seat = true;
        let is_serving = self.head.state.gone_back.is_none();
        if self.head.own_term().is_none() {
            match own {
                Some((Summary { progress: Some(last), .. }, _))
                    if self.head.state.roll.term(last.term).is_none()
                        && !self.edit_roll(|_, ended| ended.explains(last.serial, last.term))? =>
                {
                    self.head.evidence.lacks_commits = true;
                    self.head.absorb_evidence(|| self.store.world.random());
                    return Ok(());
                }
                Some((_, memory)) if !is_serving => {
                    self.head.state.call.is_claimed = true;
                    self.recall_roll(memory)?;
                }
                _ => {}
            }
            self.add_own_term(own.map(|(summary, _)| summary.member))?;
        }
        let Some(id) = self.head.own_term().filter(|term| is_serving && !term.is_open()).map(|term| term.id)
        else {
            return Ok(());
        };
        let roll = &mut self.head.state.roll;
        if let Some((summary, _)) = own.filter(|_| self.head.evidence.is_file) {
            // They ran in an earlier boot of the only machine that can reach the store.
            let is_dead =
                |member| summary.earlier.iter().any(|each| each.member == member && each.is_same_file);
            roll.servers.retain(|_, server| !is_dead(server.member));
        }
        silence.observe(roll, self.store.world.steady_ms());
        let stage = if silence.are_all_absent() { Stage::Open } else { Stage::Waiting };
        roll.servers.retain(|_, _| stage == Stage::Waiting);
        roll.term_mut(id).into_iter().for_each(|term| term.stage = stage);
        Ok(())
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Returns once this process has a seat.
    pub(crate) fn enter(&mut self) -> Result<()> {
        let (began_ms, witness, mut has_warned) = (self.world.steady_ms(), self.world.witness(), false);
        let mut silence = witness.as_ref().map(|witness| witness.notes().silence.clone()).unwrap_or_default();
        while !self.retrying(|store| store.try_to_enter(&mut silence))? {
            let waited_ms = self.world.steady_ms().saturating_sub(began_ms);
            let waiting = "this machine is new to the store, and is waiting for a server to vouch for it. If the \
                           store's servers have died, it goes ahead after a minute";
            if let Some(witness) =
                witness.as_ref().filter(|witness| waited_ms > PATIENT_MS && witness.notes().has_keeper)
            {
                witness.notes().silence = silence;

                refuse!(Unavailable, "{waiting}");
            } else if waited_ms > PATIENT_MS && !std::mem::replace(&mut has_warned, true) {
                self.world.warn(waiting);
            }
            self.world.pause(Duration::from_millis((waited_ms / 8).clamp(10, 250)));
        }
        Ok(())
    }

    /// Takes a step towards a seat. Says whether it has one, or is waiting for a server.
    pub(super) fn try_to_enter(&mut self, silence: &mut Silence) -> Attempt<bool> {
        self.probe_next_time();
        let (head, _) = self.read(&[], Hold::Nothing)?;
        if head.has_news() {
            return Err(self.touch().map_or_else(Setback::Failed, |()| Setback::head_changed()));
        } else if head.check_seat().is_ok() {
            return Ok(true);
        }
        silence.observe(&head.state.roll, self.world.steady_ms());
        let is_waiting = head.own_term().is_some_and(|term| term.stage == Stage::Waiting);
        if is_waiting && !silence.are_all_absent() {
            return Ok(false);
        }
        let own = head.standing().map(|_| self.seal(&head)).transpose()?;
        let mut transaction = self.begin(&[])?;
        let member = transaction.head.standing().map(|own| own.member);
        if transaction.head.state.roll.epoch != head.state.roll.epoch
            || member != own.as_ref().map(|(summary, _)| Some(summary.member))
        {
            return Err(Setback::head_changed());
        }
        transaction
            .take_term(own.as_ref().map(|(summary, testimony)| (summary, &testimony.memory)), silence)?;
        transaction.head.state.call.is_rightful |= head.gone_back().is_some()
            && head.standing().is_some_and(|own| own.knows_place && own.epoch != head.state.roll.epoch);
        let head = transaction.head.clone();
        transaction.commit()?;
        // Neither is needed for the commit that is waiting, and each is tried again later.
        if head.state.gone_back.is_some() {
            let _ = self.offer_witness();
        } else if head.seat().is_some() {
            let _ = self.take_over_earlier_boots();
        }
        Ok(head.seat().is_some())
    }

    /// Makes the witness refuse commits in any epoch but this head's.
    fn seal(&mut self, head: &Head) -> Attempt<(Summary, Testimony)> {
        let (identity, epoch, is_serving) =
            (&head.identity, head.state.roll.epoch, head.state.gone_back.is_none());
        if is_serving {
            self.check_not_replaced(head)?;
            self.check_not_taken_for_original(head)?;
        }
        let witness = self.world.witness().ok_or_else(Setback::head_changed)?;
        let sealed = Summary::update(&self.world, identity, Urgency::Always, |entries, summary| {
            if !summary.seal(epoch) {
                return Ok(None);
            }
            places::note(entries, summary, identity, witness.whereabouts())?;
            Ok(Some(summary.clone()))
        });
        let (summary, testimony) =
            sealed.flatten().zip(self.testimony(identity)).ok_or_else(Setback::head_changed)?;
        if is_serving && !summary.is_merged {
            self.check_recovered(head, &testimony.memory)?;
        }
        Ok((summary, testimony))
    }

    /// Compares the whole witness with a store that was recovered without it, and stops the store if that was not enough.
    fn check_recovered(&mut self, head: &Head, memory: &Memory) -> Attempt<()> {
        if self.notice_any_loss()? {
            return Err(Setback::head_changed());
        }
        self.transact(&[], |transaction| {
            transaction.needs_no_seat = true;
            transaction.revoke_all(&memory.revoked)
        })?;
        self.note_merged(head);
        Ok(())
    }

    pub(super) fn note_merged(&self, head: &Head) {
        Summary::update(&self.world, &head.identity, Urgency::Always, |_, summary| {
            summary.is_merged |= summary.epoch == head.state.roll.epoch;
            Ok(())
        });
    }
}
