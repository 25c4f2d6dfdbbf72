//! Draws from many sequences in one commit, from the records that were last written.
//!
//! A draw does not write the head. A server remembers what it wrote, so that next time it need not read first:
//!
//! | The sequence | Its draw | Round trips |
//! |---|---|---|
//! | Has been written only by this server lately | Joins the shared commit, from the remembered record | 1 |
//! | Is new to this server, or is sometimes written by others | Is read first, and then joins it | 2 |
//! | Has lost a race although it was read first | Goes to a thread of its own, which holds the record | 2, after its turn |
//! | Must be autocreated, has a counter, or gets a report of a rewind | Goes to such a thread too | More |
//!
//! The shared commit skips a row that is locked, and counts that as a lost race. So a sequence that is stuck
//! keeps no other waiting. The head is read in the same round trip. If it shows another store, one that has gone
//! back, or a job that has just been decided, the blocks are thrown away.
//!
//! Usage is counted in the record, by the same commits. SQLite has only one writer, so every write is kept short.

use std::collections::{BTreeMap, HashMap};

use seqmark_core::{Name, Record, Result};

use crate::admitted::{Admitted, Barred, Commitment};
use crate::draw::Trial;
use crate::{Attempt, Hold, Records, Setback, Store, Work, World};

/// More are forgotten, all at once.
const REMEMBERED_MAX: usize = 100_000;
/// A record that has been left alone for longer is likely to have been settled, and is read again.
const TRUSTED_MS: u64 = crate::follower::IDLE_MS;
/// How many turns a sequence has on its own, before it tries the shared commit again.
const SOLO_TURNS: u8 = 16;

/// What became of a piece of work.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It is durable, or has failed and must not be shown.
    Done(Result<()>),
    /// It is to be in the next batch.
    Again,
    /// It is to be given to [`Store::draw_solo`], somewhere that others do not wait for.
    Solo(Solo),
}

/// How to draw from a sequence on its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Solo {
    /// For [`Store::draw_solo`].
    pub hold: Hold,
    /// The URL of its counter, if it has one. Work that waits for the same database can queue together.
    pub counter: Option<String>,
}

const CONTENDED: Solo = Solo { hold: Hold::Records, counter: None };

#[derive(Default)]
struct Remembered {
    /// What was last written here, and when.
    written: Option<(Box<Admitted>, u64)>,
    /// Someone else has written it lately, so it is read first.
    is_shared: bool,
    /// The turns that it still has on its own.
    solo: Option<(Solo, u8)>,
}

/// What one process knows of the sequences that it draws from. Forgetting any of it is safe.
#[derive(Default)]
pub struct GroupCommit {
    remembered: HashMap<Box<str>, Remembered>,
}

/// The work on one sequence in a batch.
struct Share<'a> {
    name: Name,
    works: Vec<&'a mut dyn Work>,
    places: Vec<usize>,
    /// Its record has just been read.
    is_fresh: bool,
    verdict: Verdict,
}

impl GroupCommit {
    /// Says so if a sequence is not to join the next batch. `has_spare_thread` is whether one that
    /// only has rivals would get its turn at once.
    pub fn route(&mut self, name: &Name, has_spare_thread: impl FnOnce() -> bool) -> Option<Solo> {
        let slot = &mut self.remembered.get_mut(name.key())?.solo;
        let (solo, turns) = slot.take().filter(|(solo, _)| solo.counter.is_some() || has_spare_thread())?;
        *slot = (turns > 1).then(|| (solo.clone(), turns - 1));
        Some(solo)
    }

    /// Runs a batch of work, and commits what it can in one or two round trips.
    pub fn commit<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        works: Vec<&mut dyn Work>,
    ) -> Vec<Verdict> {
        let mut verdicts = vec![Verdict::Again; works.len()];
        let mut shares: BTreeMap<Box<str>, Share> = BTreeMap::new();
        for (place, work) in works.into_iter().enumerate() {
            let share = shares.entry(work.name().key().into()).or_insert_with(|| Share {
                name: work.name().clone(),
                works: Vec::new(),
                places: Vec::new(),
                is_fresh: false,
                verdict: Verdict::Again,
            });
            share.works.push(work);
            share.places.push(place);
        }
        let mut shares: Vec<_> = shares.into_values().collect();
        if self.remembered.len() > REMEMBERED_MAX {
            self.remembered.clear();
        }
        let result = self.attempt(store, &mut shares);
        store.records.release();
        let failed = result.err().map(|setback| match setback {
            // Galera refuses a whole commit for one record, and does not say which.
            Setback::LostRace(_) => Verdict::Solo(CONTENDED),
            Setback::Unseated => Verdict::Solo(Solo { hold: Hold::Nothing, counter: None }),
            Setback::Failed(error) => Verdict::Done(Err(error)),
        });
        for share in shares {
            if failed.is_some() {
                self.remembered.remove(share.name.key());
            }
            for place in share.places {
                verdicts[place] = failed.as_ref().unwrap_or(&share.verdict).clone();
            }
        }
        verdicts
    }

    fn attempt<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        shares: &mut [Share],
    ) -> Attempt<()> {
        let now_ms = store.world.now_ms();
        let gathered = self.gather(store, shares, now_ms)?;
        let (mut draws, mut drawers) = (Vec::new(), Vec::new());
        for (share, admitted) in shares.iter_mut().zip(gathered) {
            let Some(admitted) = admitted else { continue };
            match store.try_on(admitted, None, 0, &mut share.works) {
                Trial::Moved(drawn) => {
                    draws.push(*drawn);
                    drawers.push(share);
                }
                // A refusal is given only from a record that is current.
                Trial::Unchanged if share.is_fresh => share.verdict = Verdict::Done(Ok(())),
                Trial::Unchanged => share.verdict = Verdict::Again,
                Trial::NeedsHead | Trial::NeedsTime => share.verdict = Verdict::Solo(CONTENDED),
            }
        }
        if draws.is_empty() {
            return Ok(());
        }
        for (share, commitment) in drawers.into_iter().zip(store.commit_draws(draws)?) {
            let remembered = self.remembered.entry(share.name.key().into()).or_default();
            match commitment {
                Commitment::Committed(admitted) => {
                    // What a staged record means depends on the head too.
                    remembered.written =
                        admitted.write().stored.staged.is_none().then_some((admitted, now_ms));
                    share.verdict = Verdict::Done(Ok(()));
                }
                Commitment::LostRace if share.is_fresh => {
                    (remembered.is_shared, remembered.solo) = (true, Some((CONTENDED, SOLO_TURNS)));
                    share.verdict = Verdict::Solo(CONTENDED);
                }
                Commitment::LostRace => remembered.is_shared = true,
            }
        }
        Ok(())
    }

    /// The record of each share that can join the commit. The others are given their verdicts.
    fn gather<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        shares: &mut [Share],
        now_ms: u64,
    ) -> Attempt<Vec<Option<Admitted>>> {
        let mut records = Vec::new();
        for share in shares.iter_mut() {
            let known = self.remembered.get_mut(share.name.key());
            let (written, is_shared) =
                known.map_or((None, false), |known| (known.written.take(), known.is_shared));
            let is_current = |(admitted, at_ms): &(Box<Admitted>, u64)| {
                at_ms.abs_diff(now_ms) <= TRUSTED_MS
                    && store.may_skip_reading(
                        share.name.key(),
                        admitted.write().expected,
                        admitted.leaves_mark(),
                    )
            };
            share.is_fresh = is_shared || !written.as_ref().is_some_and(is_current);
            records.push(written.map(|(admitted, _)| *admitted));
        }
        let keys: Vec<_> =
            shares.iter().filter(|share| share.is_fresh).map(|share| share.name.key()).collect();
        if keys.is_empty() {
            return Ok(records);
        }
        // Where the commit would wait for the one lock anyway, taking it now means that no race is lost.
        let hold = if store.records.has_one_lock() { Hold::Records } else { Hold::Nothing };
        let (head, found) = store.read(&keys, hold)?;
        let fresh = shares.iter_mut().zip(&mut records).filter(|(share, _)| share.is_fresh);
        for ((share, slot), found) in fresh.zip(found) {
            let ours = slot.take().and_then(|admitted| admitted.write().expected);
            match found.map(|found| Admitted::check(&head, share.name.key(), found)) {
                Err(error) => share.verdict = Verdict::Done(Err(error)),
                Ok(Err(Barred::ByHead)) => return Err(store.stopped_by(&head)),
                Ok(Ok(admitted)) if admitted.record().and_then(Record::definition).is_some() => {
                    let remembered = self.remembered.entry(share.name.key().into()).or_default();
                    if let Some(counter) = admitted.record().and_then(Record::counter) {
                        let solo = Solo { hold: Hold::Nothing, counter: Some(counter.url().into()) };
                        (remembered.solo, share.verdict) =
                            (Some((solo.clone(), SOLO_TURNS)), Verdict::Solo(solo));
                    } else {
                        if ours == admitted.write().expected {
                            // Nobody else has written it since we did.
                            remembered.is_shared = false;
                        }
                        *slot = Some(admitted);
                    }
                }
                Ok(_) => share.verdict = Verdict::Solo(Solo { hold: Hold::Nothing, counter: None }),
            }
        }
        Ok(records)
    }
}
