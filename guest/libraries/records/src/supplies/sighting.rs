//! What was last seen of a supplied sequence. It is a memo, since the fence alone keeps keys from repeating.

use seqmark_core::{Feed, Name, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Native;
use crate::memos::under;
use crate::{Memos, Records, Store, World};

/// It is written this often, unless there is news.
const KEPT_EVERY_MS: u64 = 10_000;
/// A rate is not measured over less.
const SAMPLE_MS_MIN: u64 = 1_000;
/// A rate that rises counts at once. One that falls fades over about this long.
const FADES_MS: f64 = 3_600_000.0;
/// More values a second are a `setval`, and no rate.
const VALUES_A_SECOND_MAX: f64 = 2e6;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Sighting {
    /// The sequence's `MAXVALUE`.
    pub last: i64,
    pub reached: i64,
    pub increment: i64,
    /// It is 0 if the sequence has never been read.
    pub at_ms: u64,
    /// Keys a second, once that has been measured.
    pub rate: Option<f64>,
    /// Why it could not be read or moved at the last try.
    pub problem: Option<String>,
}

impl Sighting {
    /// The keys that it has yet to give. They are 0 once it has no value left.
    pub fn left(&self) -> u64 {
        let left = self.last.saturating_sub(self.reached);
        if left < self.increment { 0 } else { left.unsigned_abs() }
    }

    /// What a new look makes of this.
    pub fn then(&self, native: &Native, now_ms: u64) -> Sighting {
        let Native { reached, increment, .. } = *native;
        let mut next = Sighting {
            last: native.bounds.max,
            reached,
            increment,
            at_ms: now_ms,
            rate: self.rate,
            problem: None,
        };
        let elapsed_ms = now_ms.saturating_sub(self.at_ms);
        let sample = reached.saturating_sub(self.reached) as f64 * 1e3 / elapsed_ms as f64;
        // A `RESTART` puts it at its very end.
        let is_counting = next.left() > next.increment.unsigned_abs()
            && (0.0..VALUES_A_SECOND_MAX * increment as f64).contains(&sample);
        if self.last == next.last && elapsed_ms >= SAMPLE_MS_MIN && is_counting {
            let kept = self.rate.unwrap_or_default() * (-(elapsed_ms as f64) / FADES_MS).exp();
            next.rate = Some(sample.max(kept));
        }
        next
    }

    fn is_news_after(&self, earlier: &Sighting) -> bool {
        let state =
            |each: &Sighting| (each.last, each.rate.is_some(), each.left() == 0, each.problem.clone());
        state(self) != state(earlier) || self.at_ms.abs_diff(earlier.at_ms) >= KEPT_EVERY_MS
    }
}

fn key_of(name: &Name, feed: &Feed) -> String {
    format!("supply/{}", hex::encode(&Sha256::digest(format!("{}\n{feed}", name.key()))[..16]))
}

impl<R: Records, W: World> Store<R, W> {
    pub(super) fn sighting(&mut self, name: &Name, feed: &Feed) -> Result<Sighting> {
        Ok(self.memos(under(&key_of(name, feed)))?.pop().map(|(_, sighting)| sighting).unwrap_or_default())
    }

    /// Keeps the later of two sightings if it is news, or if that is insisted on. A failure only makes the figures older.
    pub(super) fn keep_sighting(
        &mut self,
        name: &Name,
        feed: &Feed,
        [earlier, later]: [&Sighting; 2],
        insists: bool,
    ) {
        let mut memos = Memos::default();
        if insists || later.is_news_after(earlier) {
            let _ = memos.write(key_of(name, feed), later).and_then(|()| self.write_memos(&memos));
        }
    }

    pub(super) fn forget_sighting(&mut self, name: &Name, feed: &Feed) {
        let _ = self.write_memos(&Memos { removed: vec![under(&key_of(name, feed))], written: Vec::new() });
    }
}
