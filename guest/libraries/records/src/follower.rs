//! Keeping up with what others write to a store.
//!
//! A change marks its records with the head's new stamp, and a draw marks its record as *unsettled*. Twice a second
//! a server reads the records that are unsettled, or have a later stamp than it last saw. It updates its catalog
//! from them, and drops its blocks of sequences that have changed. When an unsettled record has been idle for three
//! seconds, a server gives it a stamp, so that it is not read again.

use std::collections::HashMap;

use seqmark_core::{Error, Record, Result};

use crate::{Head, Meter, Records, Revision, Scanned, Store, World};

/// How long an unsettled record must have been left alone. Settling one that is busy would race its draws.
pub(crate) const IDLE_MS: u64 = 3_000;

/// Something that a follower has yet to hear of.
pub enum News {
    /// What follows is all that there is: the store went back, or nothing had been read before.
    Everything,
    /// A record, deleted or not, and how fast it is being used.
    Written(Box<Record>, Option<Box<Meter>>),
    /// Why a record could not be read.
    Damaged(Error),
}

/// How far someone has read a store's writes.
#[derive(Default)]
pub struct Follower {
    stamp: Option<i64>,
    /// By key, each unsettled record's revision, and when that was first seen.
    unsettled: HashMap<Box<str>, (Revision, u64)>,
}

impl Follower {
    /// Tells `hear` of what was written since the last call, and gives the head.
    pub fn catch_up<R: Records, W: World>(
        &mut self,
        store: &mut Store<R, W>,
        mut hear: impl FnMut(News),
    ) -> Result<Head> {
        let now_ms = store.world.now_ms();
        store.in_snapshot(|store, head| {
            // Deciding a job changes what its records mean, and writes none of them.
            let decided = head.state.job.as_ref().and_then(|job| job.decided_at).unwrap_or(i64::MIN);
            let since = self.stamp.take().filter(|since| (decided..=head.stamp).contains(since));
            if since.is_none() {
                self.unsettled.clear();
                hear(News::Everything);
            }
            let mut unsettled = HashMap::new();
            let scanned = store.records.scan(since, &mut |scanned| {
                let Scanned { stored, revision, is_unsettled } = match scanned {
                    Ok(scanned) => scanned,
                    Err(error) => {
                        hear(News::Damaged(error));
                        return Ok(());
                    }
                };
                let Some(key) = stored.name().map(|name| name.key()) else { return Ok(()) };
                let known = self.unsettled.get(key).filter(|(known, _)| *known == revision);
                unsettled
                    .extend(is_unsettled.then(|| (key.into(), known.copied().unwrap_or((revision, now_ms)))));
                if let Some(record) = stored.current(head).filter(|_| known.is_none()) {
                    hear(News::Written(Box::new(record.into_owned()), stored.meter));
                }
                Ok(())
            });
            self.stamp = if scanned.is_ok() { Some(head.stamp) } else { since };
            scanned?;
            self.unsettled = unsettled;
            Ok(head.clone())
        })
    }

    /// The unsettled records that have been left alone, for [`Store::settle`].
    pub fn idle(&self, now_ms: u64) -> Vec<(Box<str>, Revision)> {
        let idle = self.unsettled.iter().filter(|(_, (_, seen_ms))| seen_ms.abs_diff(now_ms) > IDLE_MS);
        let mut idle: Vec<_> = idle.map(|(key, (revision, _))| (key.clone(), *revision)).collect();
        idle.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        idle
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Gives a stamp to each of these records that still has its revision, so that followers stop reading it.
    pub fn settle(&mut self, idle: &[(Box<str>, Revision)]) -> Result<()> {
        idle.chunks(self.records.page_records()).try_for_each(|page| {
            self.transact_on(&page.iter().map(|(key, _)| &**key).collect::<Vec<_>>(), |transaction| {
                for (key, revision) in page {
                    let record = transaction.stored(key).ok().and_then(|stored| stored.record.as_ref());
                    if record.is_some_and(|record| record.check_known().is_ok()) {
                        transaction.settle(key, *revision);
                    }
                }
                Ok(())
            })?;
            self.give_way();
            Ok(())
        })
    }
}
