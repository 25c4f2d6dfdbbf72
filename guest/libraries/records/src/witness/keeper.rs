//! The part of a server that vouches for the roll, and heals a store that has gone back.

use seqmark_core::{Code, Recovered, Result};

use super::entering::Silence;
use super::summary::Urgency;
use super::takeover::keep;
use super::{Giver, Grounds};
use crate::roll::{Presence, Seat, Stage};
use crate::world::Moment;
use crate::{Head, Records, Store, World};

const BEAT_EVERY_MS: u64 = 5_000;
/// For this long after a beat began, no newcomer has drawn without this server's knowing. They wait for a minute.
const IN_TOUCH_MS: u64 = 50_000;

/// One server's place in the roll.
#[derive(Default)]
pub struct Keeper {
    /// Tells this run of the server from every other.
    id: Option<u64>,
    silence: Silence,
    /// When its last beat began.
    touched: Option<Moment>,
    /// The member that it was then. A witness that has been replaced since knows nothing of that roll.
    member: Option<u64>,
    /// The terms that its witness has.
    known: Vec<u64>,
    /// When it last failed to heal the store, which may have read every record.
    tried: Option<Moment>,
}

impl Keeper {
    /// Takes the steps that are due, and says so if it has healed the store. It is to be called several times a
    /// second, since newcomers wait for it. An error says what a healing is waiting for, or why the store cannot be used.
    pub fn tend<R: Records, W: World>(&mut self, store: &mut Store<R, W>) -> Result<Option<Recovered>> {
        store.world.witness().inspect(|witness| witness.notes().has_keeper = true);
        let mut head = store.head_with_news_told()?;
        if head.gone_back().is_some() {
            store.offer_witness()?;
            head = store.head()?;
        } else if head.has_roll() && head.seat().is_none_or(|seat| seat.member.is_none()) {
            // It cannot vouch for itself, nor for anyone while its witness has failed.
            self.leave(store)?;
            if head.standing().is_some() {
                store.retrying(|store| store.try_to_enter(&mut self.silence))?;
                head = store.head()?;
            }
        }
        let Some(seat) = head.seat().filter(|seat| seat.member.is_some()) else { return Ok(None) };
        if std::mem::replace(&mut self.member, seat.member) != seat.member {
            self.touched = None;
        }
        if self.is_due(&head, &store.world) {
            self.beat(store, &head, seat)?;
        }
        if head.gone_back().is_some() { self.heal(store) } else { Ok(None) }
    }

    fn is_in_touch(&self, world: &impl World) -> bool {
        self.touched.is_some_and(|touched| touched.elapsed_ms(world) < IN_TOUCH_MS)
    }

    fn is_due(&self, head: &Head, world: &impl World) -> bool {
        let (roll, call) = (&head.state.roll, &head.state.call);
        if head.gone_back().is_some() && !call.is_whole {
            return self.is_in_touch(world);
        }
        self.touched.is_none_or(|touched| touched.elapsed_ms(world) >= BEAT_EVERY_MS)
            || self.id.is_none_or(|id| !roll.servers.contains_key(&id))
            || roll.terms.iter().any(|term| term.stage == Stage::Waiting)
    }

    /// Shows that this server lives, and opens the terms that are waiting. Its witness has them all by then.
    fn beat<R: Records, W: World>(&mut self, store: &mut Store<R, W>, head: &Head, seat: Seat) -> Result<()> {
        let (began, id) = (Moment::now(&store.world), *self.id.get_or_insert_with(|| store.world.random()));
        let terms: Vec<_> = head.state.roll.terms.iter().map(|term| term.id).collect();
        if terms != self.known {
            keep(&store.world, head, seat, Urgency::Always, |keeping| keeping.roll())?;
            self.known = terms;
        }
        let has_beaten = store.transact(&[], |transaction| {
            let (world, head) = (&transaction.store.world, &mut transaction.head);
            let is_known = head.state.roll.terms.iter().all(|term| self.known.contains(&term.id));
            let Some(member) = seat.member.filter(|_| is_known && head.seat() == Some(seat)) else {
                return Ok(false);
            };
            let (roll, call) = (&mut head.state.roll, &mut head.state.call);
            if head.state.gone_back.is_some() {
                call.is_whole |= self.is_in_touch(world) && call.heard.contains(&member);
                if !call.is_whole {
                    return Ok(false);
                }
            }
            roll.terms
                .iter_mut()
                .filter(|term| term.stage == Stage::Waiting)
                .for_each(|term| term.stage = Stage::Open);
            roll.servers.insert(id, Presence { member, beat: world.random() });
            Ok(true)
        })?;
        self.touched = has_beaten.then_some(began).or(self.touched);
        Ok(())
    }

    fn heal<R: Records, W: World>(&mut self, store: &mut Store<R, W>) -> Result<Option<Recovered>> {
        let head = store.head()?;
        let is_resting = self.tried.is_some_and(|tried| tried.elapsed_ms(&store.world) < BEAT_EVERY_MS);
        if !head.state.call.is_whole
            || head.gone_back().is_none()
            || head.check_exact(false).is_err()
            || is_resting
        {
            return Ok(None);
        }
        let healed = store.conclude(Giver::bystander(&head), Grounds::Healing);
        // Only a refusal is likely to come again.
        self.tried = healed
            .as_ref()
            .err()
            .filter(|error| error.code != Code::Unavailable)
            .map(|_| Moment::now(&store.world));
        healed.map(Some)
    }

    /// Stops vouching, so that newcomers need not wait for this server.
    pub fn leave<R: Records, W: World>(&mut self, store: &mut Store<R, W>) -> Result<()> {
        self.touched = None;
        let Some(id) = self.id else { return Ok(()) };
        store.transact(&[], |transaction| Ok(transaction.head.state.roll.servers.remove(&id)))?;
        self.id = None;
        Ok(())
    }
}
