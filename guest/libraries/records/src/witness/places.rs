//! Which stores a witness knows of, and forgetting those that are long gone.

use seqmark_core::{Code, Error, Result};

use super::entries::{SUMMARIES, Summary, end_of, place_key, prefix_of, read};
use super::{Access, Entries, consult};
use crate::World;

const HOUR_MS: u64 = 3_600_000;
/// How long a store is remembered after this machine last wrote to it.
const KEPT_MS: u64 = 2 * 366 * 24 * HOUR_MS;
/// The same for one in the temporary folder.
const TEMPORARY_KEPT_MS: u64 = 24 * HOUR_MS;
/// Its text is when the stores were last looked through.
const SWEPT: &str = "swept";

/// A store that this machine has used.
pub struct Known {
    /// Its identity.
    pub identity: String,
    /// Where this machine last wrote to it.
    pub place: String,
    /// When it was made again from a backup, in milliseconds since 1970, and with what margin.
    pub restores: Vec<(u64, u64)>,
}

impl Known {
    /// Why no new store is made in its place.
    pub fn lost(&self) -> Error {
        Code::StoreRewound.error(format!(
            "this machine has drawn from a store at {}, which is gone, and a new one would repeat its IDs. Put it back, \
             restore a backup, or run `seqmark recover --margin N` to make it again from this machine's witness. \
             If its IDs no longer matter, run `seqmark init --allow-reuse`",
            self.place
        ))
    }
}

/// What the witness knows of the store with an identity, if IDs could have been issued from it.
pub fn known_by(world: &impl World, identity: &str) -> Option<Known> {
    let summary = consult(world, Access::Read, |entries| Summary::find(entries, identity))??;
    // A reboot empties the temporary folder, and the same paths are then used again.
    let boot = world.witness()?.whereabouts().boot.clone();
    let is_cleared = summary.temporary_in.is_some_and(|used_in| used_in != boot);
    let Summary { place, restores, has_issued, .. } = summary;
    (!is_cleared && (has_issued || !restores.is_empty())).then(|| Known {
        identity: identity.into(),
        place,
        restores,
    })
}

/// The same for the store that was last used where the host is looking for one.
pub fn known_at(world: &impl World) -> Option<Known> {
    let place = world.witness()?.whereabouts().place.clone();
    let identity = consult(world, Access::Read, |entries| entries.get(&place_key(&place)))??;
    known_by(world, &identity).filter(|known| known.place == place)
}

/// Lets a new store be made there. All else is kept, in case the old one comes back.
pub fn forget_place(world: &impl World) {
    let Some(witness) = world.witness() else { return };
    consult(world, Access::Sync, |entries| remove_one(entries, &place_key(&witness.whereabouts().place)));
}

fn remove_one(entries: &mut dyn Entries, key: &str) -> Result<()> {
    entries.remove(key..&format!("{key}\u{1}"))
}

/// Removes the entries of the stores that have not been used for long. It does so once an hour at most.
pub(super) fn sweep(entries: &mut dyn Entries, now_ms: u64) -> Result<()> {
    let swept_ms = entries.get(SWEPT)?.as_deref().map(read::<u64>).transpose()?;
    if swept_ms.is_some_and(|at_ms| at_ms.abs_diff(now_ms) < HOUR_MS) {
        return Ok(());
    }
    for (key, json) in entries.range(SUMMARIES..&end_of(SUMMARIES), usize::MAX)? {
        let (identity, summary) = (&key[SUMMARIES.len()..], read::<Summary>(&json)?);
        let kept_ms = if summary.temporary_in.is_some() { TEMPORARY_KEPT_MS } else { KEPT_MS };
        if now_ms.saturating_sub(summary.used_ms) > kept_ms {
            let (prefix, place) = (prefix_of(identity), place_key(&summary.place));
            entries.remove(&prefix..&end_of(&prefix))?;
            remove_one(entries, &key)?;
            if entries.get(&place)?.as_deref() == Some(identity) {
                remove_one(entries, &place)?;
            }
        }
    }
    entries.put(SWEPT, &now_ms.to_string())
}
