//! Where a witness has met its stores, and forgetting those that are long gone.

use seqmark_core::{Code, Error, Result, refuse};

use super::entries::{after, end_of, prefix_of, read};
use super::summary::{SUMMARIES, Summary, Urgency};
use super::{Access, Entries, Whereabouts, consult};
use crate::roll::NeededBackup;
use crate::{Head, Records, Store, World};

const HOUR_MS: u64 = 3_600_000;
/// How long a store is remembered after this machine last wrote to it.
const KEPT_MS: u64 = 2 * 366 * 24 * HOUR_MS;
/// The same for one in the temporary folder.
const TEMPORARY_KEPT_MS: u64 = 24 * HOUR_MS;
/// Its text is when the stores were last looked through.
const SWEPT: &str = "swept";
/// Each one's text is the identity of the store that was last used there.
const PLACES: &str = "place/";
const PLACES_MAX: usize = 8;

/// A store that this machine has used.
pub struct Known {
    /// Its identity.
    pub identity: String,
    /// How often it had been recovered, and one more. It is 0 before format 3.
    pub epoch: u64,
    /// Where this machine has used it since.
    places: Vec<String>,
}

impl Known {
    /// One that a backup tells of.
    pub(crate) fn new(identity: &str, epoch: u64) -> Known {
        Known { identity: identity.into(), epoch, places: Vec::new() }
    }

    /// Why no new store is made in its place.
    pub fn lost(place: &str) -> Error {
        Code::StoreRewound.error(format!(
            "this machine has drawn from a store at {place}, which is gone, and a new one would repeat its IDs. Put it back, \
             restore a backup, or run `seqmark recover` to make it again from the witnesses. If its IDs no longer matter, \
             run `seqmark init --allow-reuse`"
        ))
    }

    /// Whether this machine uses the store at a place.
    pub fn is_at(&self, place: &str) -> bool {
        self.places.iter().any(|known| known == place)
    }

    /// Refuses to take a store in another place for this one. If it is a copy, each would look like the other gone back.
    pub fn check_is_here(&self, world: &impl World) -> Result<()> {
        let here = world.witness().map(|witness| witness.whereabouts().place.clone()).unwrap_or_default();
        match self.places.iter().find(|place| !world.is_gone(place)).filter(|_| !self.is_at(&here)) {
            Some(place) => refuse!(
                Invalid,
                "this machine knows this store at {place}. If this one takes its place for good, add --moved. If this is a \
                 copy that is used beside it, as for staging, add --as-copy"
            ),
            None => Ok(()),
        }
    }
}

/// Remembers that a store is used here.
pub(super) fn note(
    entries: &mut dyn Entries,
    summary: &mut Summary,
    identity: &str,
    here: &Whereabouts,
) -> Result<()> {
    summary.is_temporary = here.is_temporary;
    if summary.places.contains(&here.place) {
        return Ok(());
    }
    summary.places.insert(0, here.place.clone());
    summary.places.truncate(PLACES_MAX);
    entries.put(&format!("{PLACES}{}", here.place), identity)
}

/// What the witness knows of the store with an identity, if IDs could have been issued from it.
pub fn known_by(world: &impl World, identity: &str) -> Option<Known> {
    let summary = consult(world, Access::Read, |entries| Summary::find(entries, identity))??;
    // A reboot empties the temporary folder, and the same paths are then used again.
    let is_cleared = summary.is_temporary && summary.boot != world.witness()?.whereabouts().boot;
    let known = Known { identity: identity.into(), epoch: summary.epoch.number, places: summary.places };
    (!is_cleared && summary.has_issued).then_some(known)
}

/// The same for the store that was last used where the host is looking for one.
pub fn known_at(world: &impl World) -> Option<Known> {
    let key = format!("{PLACES}{}", world.witness()?.whereabouts().place);
    known_by(world, &consult(world, Access::Read, |entries| entries.get(&key))??)
}

/// Lets another store be used there. All else is kept, in case the old one comes back.
pub fn forget_place(world: &impl World) {
    let Some(witness) = world.witness() else { return };
    let key = format!("{PLACES}{}", witness.whereabouts().place);
    consult(world, Access::Sync, |entries| entries.remove(&key..&after(&key)));
}

/// Removes the entries of the stores that have not been used for long. It does so once an hour at most.
pub(super) fn sweep(entries: &mut dyn Entries, now_ms: u64) -> Result<()> {
    let swept_ms = entries.get(SWEPT)?.as_deref().map(read::<u64>).transpose()?;
    if swept_ms.is_some_and(|at_ms| at_ms.abs_diff(now_ms) < HOUR_MS) {
        return Ok(());
    }
    for (key, json) in entries.range(SUMMARIES..&end_of(SUMMARIES), usize::MAX)? {
        let (prefix, summary) = (prefix_of(&key[SUMMARIES.len()..]), read::<Summary>(&json)?);
        if now_ms.saturating_sub(summary.used_ms)
            > if summary.is_temporary { TEMPORARY_KEPT_MS } else { KEPT_MS }
        {
            entries.remove(&prefix..&end_of(&prefix))?;
            entries.remove(&key..&after(&key))?;
        }
    }
    for (key, identity) in entries.range(PLACES..&end_of(PLACES), usize::MAX)? {
        if Summary::find(entries, &identity)?.is_none() {
            entries.remove(&key..&after(&key))?;
        }
    }
    entries.put(SWEPT, &now_ms.to_string())
}

impl<R: Records, W: World> Store<R, W> {
    /// Refuses a store that someone has made where this machine drew from another, unless they meant to.
    pub(super) fn check_not_replaced(&self, head: &Head) -> Result<()> {
        let is_new = || !head.state.allows_reuse && known_by(&self.world, &head.identity).is_none();
        let replaced = known_at(&self.world).filter(|known| known.identity != head.identity && is_new());
        match replaced.and(self.world.witness()) {
            Some(witness) => refuse!(
                StoreRewound,
                "this machine has drawn from another store at {}, and this one would repeat its IDs. Put that one back, or \
                 remove this one and run `seqmark recover`. If the old IDs do not matter here, run `seqmark init --allow-reuse`",
                witness.whereabouts().place
            ),
            None => Ok(()),
        }
    }

    /// Refuses to follow such a copy into its epoch, which would stop the original.
    pub(super) fn check_not_taken_for_original(&self, head: &Head) -> Result<()> {
        let is_in_doubt =
            |known: &Known| head.state.may_be_copy && known.epoch < head.state.roll.epoch.number;
        let checked = known_by(&self.world, &head.identity)
            .filter(is_in_doubt)
            .map(|known| known.check_is_here(&self.world));
        checked
            .unwrap_or(Ok(()))
            .map_err(|error| error.about("run `seqmark recover` to say which store this is"))
    }

    /// Refuses to recover a store that may be a copy of one which this machine uses elsewhere.
    pub(crate) fn check_not_a_copy(&self, head: &Head) -> Result<()> {
        let is_in_doubt = head.gone_back().is_some() && (head.has_news() || !head.state.call.is_claimed);
        let known = known_by(&self.world, &head.identity).filter(|_| is_in_doubt);
        known.map_or(Ok(()), |known| known.check_is_here(&self.world))
    }

    /// Remembers that the store has rows of its ledgers from a backup, which no witness may have.
    pub(crate) fn note_needed_backup(&self, identity: &str, needed: NeededBackup) {
        Summary::update(&self.world, identity, Urgency::Always, |_, summary| {
            summary.needed_backup = summary.needed_backup.max(Some(needed));
            Ok(())
        });
    }

    /// Says that this store was made on purpose in the place of another, so that other machines use it too.
    pub fn allow_reuse(&mut self) -> Result<()> {
        self.transact(&[], |transaction| {
            transaction.head.state.allows_reuse = true;
            Ok(())
        })
    }
}
