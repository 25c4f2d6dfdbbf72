//! Moving a supplied sequence to a new block.
//!
//! 1. Read the record, then the last *sighting*, which is a memo, and then the sequence. In that order a sound sequence
//!    never seems to be behind. Stop unless a move is due.
//! 2. Take the sequence's lock and let it go, so that a transaction which stays open uses up no blocks.
//! 3. In one commit, reserve a block and note it as on *offer*. That fails if anyone else has changed the supply, and others
//!    leave an offer alone for 30 seconds. A sequence with no fence of ours has its record advanced first.
//! 4. In one round trip and one transaction, check the old `MINVALUE` under the lock, and move the sequence up into the block.
//! 5. Note the fence. If the sequence had none, raise the record's *floor* to where it had come. Any supply below the floor is
//!    due. An advance raises it too.
//!
//! A block is offered once. If a step fails, the next try takes another, since a shard that has gone back looks as if it never
//! had the first.

use std::cell::Cell;
use std::time::Duration;

use seqmark_core::{
    Code, Count, Feed, Fence, HOLDERS_NOTE, Name, Record, Result, Sequence, Supply, not_found, refuse,
};

use super::sighting::Sighting;
use super::sizing::is_nearly_dry;
use super::survey::{Cause, Survey, next_block_keys};
use super::{Effort, Native, OpenSupply, own_supplies};
use crate::world::BoundedClock;
use crate::{Records, Store, World};

/// For this long, others leave a move to whoever has begun it. If they did not, that would only cost a block.
const OFFER_MS: u64 = 30_000;
/// If another store supplies the same sequence, the two must not use up their IDs by taking it from each other.
const RETAKE_EVERY_MS: u64 = 3_600_000;
/// How long a move waits for the lock when keys would otherwise repeat or run out.
const URGENT_WAIT_MS: u64 = 2_000;
/// INSERTs catch up between two tries.
const BETWEEN_TRIES: Duration = Duration::from_millis(200);

impl<R: Records, W: World> Store<R, W> {
    /// Looks at a column's sequence, and moves it if that is due. Gives sentences on what was done.
    pub(super) fn stock(&mut self, name: &Name, feed: &Feed, effort: Effort) -> Result<Vec<String>> {
        let (record, identity) = (self.live_record(name)?, self.head()?.identity);
        let known = own_supplies(&record, &identity).find(|supply| supply.is_of(feed)).cloned();
        let is_offered = |known: &Supply| {
            known.offer.is_some_and(|(_, at_ms)| at_ms.abs_diff(self.world.now_ms()) < OFFER_MS)
        };
        if !effort.is_asked && known.as_ref().is_none_or(is_offered) {
            return Ok(Vec::new());
        }
        let (earlier, is_known) = (self.sighting(name, feed)?, known.is_some());
        let mut seen = earlier.clone();
        let stocked = self.world.open_supply(feed).and_then(|mut open| {
            let native = open.look()?;
            seen = earlier.then(&native, self.world.now_ms());
            let survey = Survey {
                record,
                feed: feed.clone(),
                known,
                earlier: earlier.clone(),
                native,
                seen: seen.clone(),
            };
            self.stock_surveyed(&mut *open, &survey, effort, &mut seen)
        });
        match &stocked {
            // Whoever was quicker has seen more.
            Err(error) if error.code == Code::Conflict => {
                return if effort.is_asked { stocked } else { Ok(Vec::new()) };
            }
            Err(_) if !is_known => return stocked,
            // The sign that it went back must last until it has been moved.
            Err(error) if seen.reached < earlier.reached => {
                seen = Sighting { problem: Some(error.message.clone()), ..earlier.clone() }
            }
            Err(error) => seen.problem = Some(error.message.clone()),
            Ok(_) => {}
        }
        self.keep_sighting(name, feed, [&earlier, &seen], effort.is_asked);
        stocked
    }

    fn stock_surveyed(
        &mut self,
        open: &mut dyn OpenSupply,
        survey: &Survey,
        mut effort: Effort,
        seen: &mut Sighting,
    ) -> Result<Vec<String>> {
        let (Survey { record, feed, native, .. }, identity) = (survey, self.head()?.identity);
        let (name, sequence) = (record.name(), Sequence::of(Some(record), record.name())?);
        if let Some(twin) = survey.twin(&identity) {
            self.edit_supply(survey, "supply", |record| {
                record.remove_supply(feed);
                record.add_feed(feed)
            })?;
            return Ok(vec![format!(
                "{feed} is filled by the sequence that is supplied as {} in {}.",
                twin.column, twin.url
            )]);
        } else if survey.known.is_some() && !sequence_has(record, feed) {
            self.edit_supply(survey, "alter", |record| record.add_feed(feed))?;
        }
        let step = sequence.definition.step;
        if step != 1 && step != native.increment {
            refuse!(
                Invalid,
                "{name} has a step of {step}, and {} an INCREMENT of {}; make the step 1, or the same",
                native.name,
                native.increment
            );
        }
        let supply = survey.supply(identity);
        let end = supply.original.max.min(native.type_end).min(open.columns_end()?);
        let usual_keys = next_block_keys(&sequence, survey, None, end);
        let Some(cause) = survey.cause(usual_keys) else { return Ok(Vec::new()) };
        if cause == Cause::WentBack
            || (supply.fence.is_some() && is_nearly_dry(survey.seen.left(), usual_keys))
        {
            effort.wait_ms = effort.wait_ms.max(URGENT_WAIT_MS);
        }
        let past =
            if survey.is_fenced_by_us() { None } else { Some(self.find_used(open, survey, cause, effort)?) };
        let keys = next_block_keys(&sequence, survey, past, end);
        // What is left of a block is not given up for less.
        let least =
            if cause == Cause::Low { survey.seen.left() } else { 0 }.max(3 * native.spread().unsigned_abs());
        if keys <= least || keys < 2 * step.unsigned_abs() {
            let end = end.min(sequence.definition.max);
            refuse!(
                Exhausted,
                "{name} has no room for another block below {end}, where {feed} or {name} ends; widen that"
            );
        }
        // So that a transaction which stays open for hours uses up no blocks.
        self.with_lock(open, native, effort, |open| open.try_lock(native, effort.wait_ms))?;
        let offered = self.offer(survey, supply, past, keys)?;
        self.give(open, survey, offered, cause, effort, seen)
    }

    /// The highest ID that a sequence outside this store's fences, or its columns, may have.
    fn find_used(
        &mut self,
        open: &mut dyn OpenSupply,
        survey: &Survey,
        cause: Cause,
        effort: Effort,
    ) -> Result<i64> {
        let (Survey { record, known, native, .. }, now_ms) = (survey, self.world.now_ms());
        if let Some(fence) = native.bounds.fence().filter(|_| cause == Cause::Unfenced) {
            if !effort.is_asked
                && known.as_ref().is_some_and(|known| known.retaken_ms.abs_diff(now_ms) < RETAKE_EVERY_MS)
            {
                refuse!(
                    WouldReissue,
                    "{} has been fenced by someone else again; if another store supplies it, stop that",
                    native.name
                );
            }
            let is_its =
                |supply: &Supply| supply.fence == Some(fence) && supply.life.history == native.life.history;
            self.each_record(|other| {
                if other.name().key() != record.name().key() && other.supplies().iter().any(is_its) {
                    refuse!(
                        AlreadyExists,
                        "{} is supplied from {} already; stop that first",
                        native.name,
                        other.name()
                    );
                }
                Ok(())
            })?;
        }
        // An unknown fence may be from commits that this store has lost.
        let is_unknown = Sequence::of(Some(record), record.name())?.tidemark < Some(native.bounds.max);
        let own =
            if is_unknown { native.furthest_key() } else { native.reached.saturating_add(native.spread()) };
        Ok(own.max(open.columns_furthest()?.unwrap_or(i64::MIN)).saturating_add(native.spread()))
    }

    /// Changes a record, unless someone else has changed the supply since it was surveyed.
    fn edit_supply(
        &mut self,
        survey: &Survey,
        action: &str,
        edit: impl Fn(&mut Record) -> Result<()>,
    ) -> Result<()> {
        self.edit_supplied(
            &survey.record,
            &survey.feed,
            survey.record.supply_of(&survey.feed),
            action,
            |record, _| edit(record),
        )
    }

    /// The same, unless the column's supply is no longer this one.
    pub(super) fn edit_supplied<T>(
        &mut self,
        record: &Record,
        feed: &Feed,
        expected: Option<&Supply>,
        action: &str,
        edit: impl Fn(&mut Record, &W) -> Result<T>,
    ) -> Result<T> {
        let name = record.name();
        self.transact(&[name], |transaction| {
            transaction.head.check_serving()?;
            let live = transaction.record(name)?.filter(|record| record.definition().is_some());
            let mut record = live.cloned().ok_or_else(|| not_found(name))?;
            if record.supply_of(feed) != expected {
                refuse!(Conflict, "someone else has just changed the supply of {feed}; look at it again");
            }
            let value = edit(&mut record, &transaction.store.world)?;
            transaction.put(record, action, &transaction.store.actor.clone()).map(|()| value)
        })
    }

    /// Reserves a block, and notes that it is on offer. A crash from here on leaves it a gap.
    fn offer(&mut self, survey: &Survey, supply: Supply, past: Option<i64>, keys: u64) -> Result<Supply> {
        let Survey { record, feed, native, .. } = survey;
        let step = Sequence::of(Some(record), record.name())?.definition.step;
        let count = Count::new(keys / step.unsigned_abs())?;
        self.edit_supplied(record, feed, record.supply_of(feed), "supply", |record, world| {
            record.add_feed(feed)?;
            let block = record.reserve_supply(feed, past, count, &BoundedClock::new(world, &Cell::new(0)))?;
            if block.step() != step {
                refuse!(Conflict, "the step of {} has just been changed; try again", record.name());
            }
            // With the sequence's own step, each ID stands for the keys between it and the next.
            let spread = if step == 1 { native.spread() } else { 0 };
            let fence =
                Fence { first: block.first() + spread, last: (block.last() - spread).min(native.type_end) };
            let offered = Supply { offer: Some((fence, world.now_ms())), ..supply.clone() };
            record.set_supply(feed, offered.clone());
            Ok(offered)
        })
    }

    /// Fences the sequence to the block that is on offer, and notes that.
    fn give(
        &mut self,
        open: &mut dyn OpenSupply,
        survey: &Survey,
        offered: Supply,
        cause: Cause,
        effort: Effort,
        seen: &mut Sighting,
    ) -> Result<Vec<String>> {
        let Survey { record, feed, native, .. } = survey;
        let (fence, _) = offered.offer.expect("it has just been offered");
        let reached = match self.with_lock(open, native, effort, |open| {
            open.bound(native, fence.bounds(), fence.first, effort.wait_ms)
        }) {
            Ok(reached) => reached,
            Err(error) => return self.withdraw(open, survey, &offered).and(Err(error)),
        };
        let now_ms = self.world.now_ms();
        let first_value = reached.max(fence.first - native.increment);
        *seen = Sighting { last: fence.last, reached: first_value, at_ms: now_ms, ..seen.clone() };
        let twice = Fence {
            first: native.bounds.min.saturating_sub(native.spread()),
            last: reached.saturating_add(native.spread()),
        };
        let doubted = (cause == Cause::WentBack && reached >= native.bounds.min).then_some((twice, now_ms));
        let is_retaken =
            cause == Cause::Unfenced && offered.fence.is_some() && native.bounds.fence().is_some();
        let given = Supply {
            fence: Some(fence),
            life: native.life.clone(),
            offer: None,
            retaken_ms: if is_retaken { now_ms } else { offered.retaken_ms },
            doubted: doubted.or(offered.doubted),
            ..offered.clone()
        };
        self.edit_supplied(record, feed, Some(&offered), "supply", |record, _| {
            record.set_supply(feed, given.clone());
            if !survey.is_fenced_by_us() {
                // It went on counting until it was fenced.
                record.outdate_supplies_through(twice.last.min(fence.first - native.increment).into());
            }
            if record.is_handed_back_to(feed) {
                record.hand_back_to(None);
            }
            Ok(())
        })?;
        let mut notes = vec![format!("{feed} now has the keys from {} to {}.", fence.first, fence.last)];
        notes.extend(doubted.map(|(keys, _)| {
            format!(
                "Its database may have gone back, and so may have given keys from {} to {} twice.",
                keys.first, keys.last
            )
        }));
        let is_lent =
            Sequence::of(Some(record), record.name())?.lent.is_some_and(|[lowest, _]| lowest <= reached);
        notes.extend(
            (is_lent && !survey.is_fenced_by_us())
                .then(|| format!("It has counted through IDs that were given to others. {HOLDERS_NOTE}")),
        );
        Ok(notes)
    }

    /// Takes an offer back, if the sequence is seen not to have taken it. Otherwise it is moved again later.
    fn withdraw(&mut self, open: &mut dyn OpenSupply, survey: &Survey, offered: &Supply) -> Result<()> {
        let Survey { record: before, feed, native, .. } = survey;
        if !open.look().is_ok_and(|now| (now.bounds, &now.life) == (native.bounds, &native.life)) {
            return Ok(());
        }
        self.edit_supplied(before, feed, Some(offered), "supply", |record, _| {
            match before.supply_of(feed) {
                Some(supply) => record.set_supply(feed, supply.clone()),
                None => record.remove_supply(feed),
            }
            Ok(())
        })
    }

    /// Runs work that needs the sequence's lock, again and again while the lock is all that it lacks.
    pub(super) fn with_lock<T>(
        &self,
        open: &mut dyn OpenSupply,
        native: &Native,
        effort: Effort,
        work: impl Fn(&mut dyn OpenSupply) -> Result<T>,
    ) -> Result<T> {
        let began_ms = self.world.steady_ms();
        loop {
            let error = match work(open) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            // On the same connection, so that this shows whether the work was done after all.
            match open.look() {
                Ok(now) if (now.bounds, &now.life) != (native.bounds, &native.life) => {
                    refuse!(Conflict, "{} has just been changed by someone else; try again", native.name)
                }
                Ok(_) if error.code == Code::Unavailable => {}
                _ => return Err(error),
            }
            if self.world.steady_ms().saturating_sub(began_ms) >= effort.patience_ms {
                refuse!(
                    Unavailable,
                    "{} cannot be moved while a transaction that has drawn from it is open, and one always was; end it, or let INSERTs wait longer with --lock-timeout ({error})",
                    native.name
                );
            }
            self.world.pause(BETWEEN_TRIES);
        }
    }
}

/// Whether a record has a column with this very password.
fn sequence_has(record: &Record, feed: &Feed) -> bool {
    record.definition().is_some_and(|definition| definition.feeds.contains(feed))
}
