//! Judging a supplied sequence: whether it is due to be moved, and how far.

use seqmark_core::{Bounds, Feed, Record, Sequence, Supply};

use super::sighting::Sighting;
use super::sizing::{block_keys, is_low};
use super::{Native, own_supplies};

/// Why a supply is moved.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// It is not inside a fence of this store's, so it may have counted through anyone's IDs.
    Unfenced,
    /// It may be giving keys a second time.
    WentBack,
    /// Its database has restarted, an advance has passed it, or a move did not end.
    InDoubt,
    Low,
}

/// A supply, and all that has been read of it. What the store has was read first, or it could seem to be ahead.
pub(super) struct Survey {
    pub record: Record,
    pub feed: Feed,
    /// `None` if it is yet to be started by this store.
    pub known: Option<Supply>,
    pub earlier: Sighting,
    pub native: Native,
    pub seen: Sighting,
}

impl Survey {
    pub fn is_fenced_by_us(&self) -> bool {
        let Some(Supply { fence: Some(fence), offer, .. }) = &self.known else { return false };
        [Some(*fence), offer.map(|(offered, _)| offered)]
            .into_iter()
            .flatten()
            .any(|own| own.bounds() == self.native.bounds)
    }

    fn has_gone_back(&self) -> bool {
        let (Some(Supply { fence: Some(fence), life, .. }), native) = (&self.known, &self.native) else {
            return false;
        };
        native.life.history != life.history
            || native.reached.saturating_add(native.increment) < fence.first
            || (self.earlier.last == native.bounds.max && native.reached < self.earlier.reached)
    }

    pub fn cause(&self, block_keys: u64) -> Option<Cause> {
        let is_in_doubt = |known: &Supply| {
            known.life != self.native.life
                || known.offer.is_some()
                || self.record.has_passed_supply_at(self.native.reached)
        };
        Some(match () {
            () if self.has_gone_back() => Cause::WentBack,
            () if !self.is_fenced_by_us() => Cause::Unfenced,
            () if self.known.as_ref().is_some_and(is_in_doubt) => Cause::InDoubt,
            () if is_low(self.seen.left(), block_keys) => Cause::Low,
            () => return None,
        })
    }

    /// Another of the record's supplies that is this very sequence, by another column or URL.
    pub fn twin<'a>(&'a self, identity: &'a str) -> Option<&'a Supply> {
        let is_same =
            |other: &&Supply| other.life == self.native.life && other.fence == self.native.bounds.fence();
        own_supplies(&self.record, identity).filter(|other| !other.is_of(&self.feed)).find(is_same)
    }

    /// The supply as it is to be kept.
    pub fn supply(&self, identity: String) -> Supply {
        let Native { bounds, type_end, life, .. } = &self.native;
        let copied = self.record.supplies().first().map(|other| other.original);
        let original = match bounds.fence() {
            Some(_) => copied.unwrap_or(Bounds { min: 1, start: 1, max: i64::MAX }),
            None => Bounds { max: if bounds.max == *type_end { i64::MAX } else { bounds.max }, ..*bounds },
        };
        self.known.clone().unwrap_or(Supply {
            url: self.feed.url().into(),
            column: self.feed.path(),
            store: identity,
            original,
            fence: None,
            life: life.clone(),
            offer: None,
            retaken_ms: 0,
            doubted: None,
        })
    }
}

/// The keys of the block that would be given after some others, if none may pass `end`.
pub(super) fn next_block_keys(sequence: &Sequence, survey: &Survey, past: Option<i64>, end: i64) -> u64 {
    let before = sequence.next.map_or(i64::MAX, |next| next.saturating_sub(1)).max(past.unwrap_or(i64::MIN));
    let room = end.min(sequence.definition.max).saturating_sub(before).max(0).unsigned_abs();
    block_keys(room, survey.seen.rate.unwrap_or_default(), survey.native.increment.unsigned_abs())
}
