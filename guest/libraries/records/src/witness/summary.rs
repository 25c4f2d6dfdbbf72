//! What a witness knows of a store as a whole, and the one way in which it is written.

use seqmark_core::Result;
use serde::{Deserialize, Serialize};

use super::entries::read;
use super::trail::Trail;
use super::{Access, Entries, FileMark, Whereabouts, consult};
use crate::roll::{Epoch, NeededBackup};
use crate::{World, encode};

pub(super) const SUMMARIES: &str = "store/";
/// Writes that come closer together than this are not synced.
const BUSY_MS: u64 = 1_000;
const EARLIER_MAX: usize = 8;

/// How far a term had got, when the witness last saw it in the roll.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Progress {
    pub serial: u64,
    pub commits: u64,
    pub term: u64,
}

/// A member that this witness was in an earlier boot, or that it is a copy of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Earlier {
    pub member: u64,
    pub is_same_file: bool,
    /// All that it wrote was synced.
    pub is_whole: bool,
    pub progress: Option<Progress>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Summary {
    /// The paths or URLs by which the store has been used in this epoch.
    pub places: Vec<String>,
    pub is_temporary: bool,
    pub used_ms: u64,
    pub has_issued: bool,

    /// Who this is in the roll. That lasts for as long as the file and the boot do.
    pub member: u64,
    file: FileMark,
    pub boot: String,
    pub earlier: Vec<Earlier>,
    /// Writes since the last sync may be lost in a crash.
    is_loose: bool,
    /// About when one was last made that needed no sync.
    drawn_ms: u64,

    /// Commits in any other epoch are refused.
    pub epoch: Epoch,
    /// The store has had all the records in this epoch.
    pub is_merged: bool,
    /// In this epoch, the head has had this stamp.
    pub stamp: i64,
    pub progress: Option<Progress>,
    pub trail: Trail,
    /// Those of the last roll that was kept.
    pub entries: u64,
    pub backups: u64,
    pub needed_backup: Option<NeededBackup>,
}

/// Whether a write must outlast a crash.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Urgency {
    Always,
    /// Unless writes are coming quickly. The summary then says, with a sync, that some may be lost.
    WhenIdle,
}

impl Summary {
    pub fn find(entries: &mut dyn Entries, identity: &str) -> Result<Option<Summary>> {
        entries.get(&format!("{SUMMARIES}{identity}"))?.as_deref().map(read).transpose()
    }

    /// Whether it was written in this file and this boot.
    pub fn is_at_home(&self, file: &FileMark, here: &Whereabouts) -> bool {
        self.member != 0 && self.file.may_be(file) && self.boot == here.boot
    }

    /// Makes it a new member.
    pub fn move_home(&mut self, file: &FileMark, here: &Whereabouts, random: u64) {
        if self.member != 0 {
            let is_same_file = self.file.may_be(file);
            let is_whole = is_same_file && !self.is_loose;
            if !is_same_file {
                self.earlier.iter_mut().for_each(|each| (each.is_same_file, each.is_whole) = (false, false));
            }
            self.earlier
                .insert(0, Earlier { member: self.member, is_same_file, is_whole, progress: self.progress });
            self.earlier.truncate(EARLIER_MAX);
        }
        (self.member, self.file, self.boot) = (random | 1, file.clone(), here.boot.clone());
    }

    /// Takes a store's epoch, and says whether it could.
    pub fn seal(&mut self, epoch: Epoch) -> bool {
        if self.epoch != epoch && !self.epoch.is_lost_by(epoch) {
            (self.epoch, self.is_merged) = (epoch, self.epoch.number == 0 && self.stamp == 0);
            (self.stamp, self.progress, self.entries) = (0, None, 0);
            self.places.clear();
        }
        self.epoch == epoch
    }

    /// Runs `work` on a store's summary and the entries, perhaps more than once, and saves them together.
    /// `None`: there is no witness, or it cannot be used.
    pub fn update<T>(
        world: &impl World,
        identity: &str,
        urgency: Urgency,
        mut work: impl FnMut(&mut dyn Entries, &mut Summary) -> Result<T>,
    ) -> Option<T> {
        let (witness, now_ms) = (world.witness()?, world.now_ms());
        let here = witness.whereabouts();
        let mut attempt = |access| {
            consult(world, access, |entries| {
                let known = Summary::find(entries, identity)?;
                let mut summary = known.clone().unwrap_or_default();
                let (is_at_home, idle_ms) =
                    (summary.is_at_home(entries.file(), here), summary.drawn_ms.abs_diff(now_ms));
                // Where boots cannot be told apart, neither can a crash be noticed.
                let is_busy = urgency == Urgency::WhenIdle && idle_ms < BUSY_MS && !here.boot.is_empty();
                if access == Access::Write && !(is_busy && summary.is_loose && is_at_home) {
                    return Ok(None);
                } else if !is_at_home {
                    summary.move_home(entries.file(), here, world.random());
                }
                if access == Access::Sync || idle_ms > BUSY_MS / 4 {
                    summary.used_ms = now_ms;
                    summary.drawn_ms = if urgency == Urgency::WhenIdle { now_ms } else { summary.drawn_ms };
                }
                summary.is_loose = is_busy;
                if known.is_none() {
                    super::places::sweep(entries, now_ms)?;
                }
                let value = work(entries, &mut summary)?;
                if known.as_ref() != Some(&summary) {
                    entries.put(&format!("{SUMMARIES}{identity}"), &encode(&summary)?)?;
                }
                Ok(Some(value))
            })
        };
        let quick = if urgency == Urgency::WhenIdle { attempt(Access::Write)? } else { None };
        quick.or_else(|| attempt(Access::Sync)?)
    }
}
