//! Writing many records, all or nothing, while draws go on.
//!
//! A small import, restore or change of many is one commit. A large one is a *job*, which holds the head for one page
//! of records at a time:
//!
//! 1. It *stages* each record: it writes what the record is to become beside what it is. Draws go on from the old
//!    one. Changes to it, and autocreating it, are refused as `unavailable`.
//! 2. One commit marks the job as decided in the head. From then on, whoever reads a staged record sees the new
//!    one, moved past any draws that came in between.
//! 3. It writes each record in its final form, with its audit entry.
//!
//! A job that fails before step 2 is undone in the same way. If its process dies, the next job or any server
//! finishes or undoes it, once it has been silent for ten seconds. One job runs at a time. A backup or a list
//! reads one snapshot, so it has all of a job or none. A restore reads its file through once before it writes
//! anything. A change of many is first tried on one snapshot, which gives its plan. The job then requires each
//! sequence to have the version that was planned on.

use std::time::Duration;

use seqmark_core::{Code, Each, Name, Record, Result, invariant, refuse};
use serde::{Deserialize, Serialize};

use crate::roll::Epoch;
use crate::{Attempt, Head, Records, Store, Transaction, World};

/// A job that has committed nothing for this long is taken to have died. If it has not, it fails.
const SILENT_MS: u64 = 10_000;
/// How often, and how many times, a job looks whether the one before it has ended.
const TURN_POLL: Duration = Duration::from_millis(100);
const TURN_POLLS_MAX: u32 = 150;
/// Between two pages. It is longer than a writer that is waiting for SQLite sleeps.
const GIVE_WAY: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Phase {
    Staging,
    Decided,
    Undoing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Job {
    pub id: u64,
    pub phase: Phase,
    /// For the audit trail.
    pub action: String,
    pub actor: String,
    /// The pages that are staged. A setting has the keys of each.
    pub pages: u64,
    /// The head's stamp once it was decided, at the least.
    pub decided_at: Option<i64>,
    pub beat_ms: u64,
}

impl Head {
    /// Decides a job that is staging, and says so. It may have been decided in commits that are lost, and
    /// drawn from, so it must not be undone.
    pub(crate) fn keep_unfinished_job(&mut self) -> Option<String> {
        let job = self.state.job.as_mut().filter(|job| job.phase == Phase::Staging)?;
        job.decide(self.stamp);
        Some(format!("an unfinished {} was kept as far as it had got", job.action))
    }

    /// Says whether the job that was staging is now being undone.
    pub(crate) fn undo_job_if_silent(&mut self, now_ms: u64) -> bool {
        let Some(job) = &mut self.state.job else { return false };
        if job.phase == Phase::Staging && job.is_silent(now_ms) {
            job.phase = Phase::Undoing;
        }
        job.phase == Phase::Undoing
    }
}

impl Job {
    /// What its audit entries share. It has no more bits than every reader of JSON keeps.
    pub fn batch(&self) -> u64 {
        self.id >> 12
    }

    fn is_silent(&self, now_ms: u64) -> bool {
        now_ms.abs_diff(self.beat_ms) > SILENT_MS
    }

    fn decide(&mut self, stamp: i64) {
        invariant!(self.phase == Phase::Staging, "a job that is being undone is never decided");
        (self.phase, self.decided_at) = (Phase::Decided, Some(stamp.saturating_add(1)));
    }
}

/// What a job does.
pub(crate) trait Plan {
    type Item;
    /// What is told of each item.
    type Told;
    /// For the audit trail.
    const ACTION: &str;
    /// Its caller relies on where each sequence then is, even on one that was there already.
    const PROMISES_POSITION: bool = false;

    fn name(item: &Self::Item) -> &Name;

    /// What an item makes of its record. This may be asked again.
    fn plan(
        &self,
        item: &Self::Item,
        live: Option<&Record>,
        now_ms: u64,
    ) -> Result<(Option<Record>, Self::Told)>;

    /// An item's verb, if it is a change. Otherwise it only moves its sequence on, or brings it back.
    fn verb(_: &Self::Item) -> Option<&'static str> {
        None
    }

    fn tell(&mut self, told: Self::Told) -> Result<()>;

    /// What else is written, in the commit that decides. This may be asked again.
    fn decide<R: Records, W: World>(&mut self, _: &mut Transaction<R, W>) -> Attempt<()> {
        Ok(())
    }
}

/// Gives its argument each item in turn.
pub(crate) type Source<'a, T> = &'a mut dyn FnMut(Each<T>) -> Result<()>;

/// How the pages of a plan are written, once there is more than one.
#[derive(Clone, Copy)]
enum Way {
    /// In one commit that the backend makes of them, which is this job's to end or not.
    Whole {
        is_own: bool,
    },
    Staged(u64),
}

fn page_setting(page: u64) -> String {
    format!("job-{page}")
}

/// Gives `each` the items of a source a page at a time, but for the last page, which it returns.
pub(crate) fn paged<T>(
    size: usize,
    source: Source<T>,
    mut each: impl FnMut(&[T]) -> Result<()>,
) -> Result<Vec<T>> {
    let mut page = Vec::new();
    source(&mut |item| {
        if page.len() == size {
            each(&page)?;
            page.clear();
        }
        page.push(item);
        Ok(())
    })?;
    Ok(page)
}

/// The same, with the last page too.
pub(crate) fn each_page<T>(
    size: usize,
    source: Source<T>,
    mut each: impl FnMut(&[T]) -> Result<()>,
) -> Result<()> {
    let last = paged(size, source, &mut each)?;
    each(&last)
}

impl<R: Records, W: World> Store<R, W> {
    pub(crate) fn give_way(&self) {
        if !self.records.is_whole() {
            self.world.pause(GIVE_WAY);
        }
    }

    /// Carries out a plan, all or nothing.
    pub(crate) fn run_job<P: Plan>(&mut self, plan: &mut P, source: Source<P::Item>) -> Result<()> {
        let (mut way, batch) = (None, self.now().as_microsecond().unsigned_abs());
        let last = paged(self.records.page_records(), source, |page| {
            if way.is_none() {
                way = Some(self.choose_way(P::ACTION)?);
            }
            self.write_page(plan, page, (way, batch), false).map(drop)
        });
        let written = last.and_then(|last| self.write_page(plan, &last, (way, batch), true));
        match way {
            Some(Way::Whole { is_own: true }) => {
                self.ask_once(|records| records.end_whole(written.is_ok())).and(written.map(drop))
            }
            Some(Way::Staged(id)) => {
                // Whoever comes next does what is left. If it is decided, every reader sees that already.
                let after = self.wind_up_job(Some(id)).and_then(|()| self.head());
                match written? {
                    // But no witness has a record until it has its final form.
                    Some(epoch)
                        if !after.is_ok_and(|head| head.state.roll.epoch == epoch && !head.has_news()) =>
                    {
                        refuse!(Unavailable, "the {} may not have been finished; run it again", P::ACTION)
                    }
                    _ => Ok(()),
                }
            }
            _ => written.map(drop),
        }
    }

    /// Gives `each` the records of some items, holding nothing.
    pub(crate) fn look_at_page<T>(
        &mut self,
        page: &[T],
        name: fn(&T) -> &Name,
        mut each: impl FnMut(&T, Option<&Record>) -> Result<()>,
    ) -> Result<()> {
        let keys: Vec<_> = page.iter().map(|item| name(item).key()).collect();
        let (head, found) = self.look_at_keys(&keys)?;
        page.iter().zip(found).try_for_each(|(item, found)| {
            each(item, found?.as_ref().and_then(|(stored, _)| stored.current(&head)).as_deref())
        })
    }

    fn choose_way(&mut self, action: &str) -> Result<Way> {
        if self.records.is_whole() {
            return Ok(Way::Whole { is_own: false });
        }
        // Staging needs commits of several to be atomic.
        if self.records.page_records() == 1 {
            return self.ask_once(Records::begin_whole).map(|()| Way::Whole { is_own: true });
        }
        let (id, actor) = (self.world.random(), self.actor.to_string());
        for _ in 0..TURN_POLLS_MAX {
            self.tend_job()?;
            let beat_ms = self.world.now_ms();
            let job = Job {
                id,
                phase: Phase::Staging,
                action: action.into(),
                actor: actor.clone(),
                pages: 0,
                decided_at: None,
                beat_ms,
            };
            if self.transact(&[], |transaction| {
                Ok(transaction.head.state.job.get_or_insert_with(|| job.clone()).id == id)
            })? {
                return Ok(Way::Staged(id));
            }
            self.world.pause(TURN_POLL);
        }
        Err(Code::Unavailable
            .error("another import, restore or change of many is under way; try again when it has ended"))
    }

    /// Gives the epoch in which it was written, if the store has a roll.
    fn write_page<P: Plan>(
        &mut self,
        plan: &mut P,
        page: &[P::Item],
        (way, batch): (Option<Way>, u64),
        is_last: bool,
    ) -> Result<Option<Epoch>> {
        let (names, actor): (Vec<_>, _) = (page.iter().map(P::name).collect(), self.actor.clone());
        let staged_by = if let Some(Way::Staged(id)) = way { Some(id) } else { None };
        let (told, epoch) = self.transact(&names, |transaction| {
            let (now_ms, mut staged, mut all_told) =
                (transaction.store.world.now_ms(), Vec::new(), Vec::new());
            transaction.batch = (way.is_some() || page.len() > 1).then_some(batch);
            for item in page {
                let (record, told) = plan.plan(item, transaction.record(P::name(item))?, now_ms)?;
                if P::PROMISES_POSITION && record.is_some() {
                    transaction.have_witnessed(P::name(item))?;
                }
                match (record, staged_by) {
                    (Some(record), Some(id)) => {
                        staged.extend(transaction.stage(record, id, P::verb(item))?.then(|| P::name(item).key()))
                    }
                    (Some(record), None) => transaction.put(record, P::verb(item).unwrap_or(P::ACTION), &actor)?,
                    (None, _) => {}
                }
                all_told.push(told);
            }
            if let Some(id) = staged_by {
                let stamp = transaction.head.stamp;
                let own = transaction.head.state.job.as_mut().filter(|job| job.id == id && job.phase == Phase::Staging);
                let job = own.ok_or_else(|| {
                    Code::Unavailable.error(format!(
                        "the {} was ended by someone else, since it stalled or the store went back; run it again",
                        P::ACTION
                    ))
                })?;
                (job.pages, job.beat_ms) = (job.pages + 1, now_ms);
                let setting = page_setting(job.pages);
                if is_last {
                    job.decide(stamp);
                }
                transaction.set_setting(&setting, &staged)?;
            }
            if is_last {
                plan.decide(transaction)?;
            }
            Ok((all_told, transaction.head.has_roll().then_some(transaction.head.state.roll.epoch)))
        })?;
        if !is_last {
            self.give_way();
        }
        told.into_iter().try_for_each(|told| plan.tell(told)).map(|()| epoch)
    }

    /// Finishes or undoes a job whose process has died, if there is one.
    pub fn tend_job(&mut self) -> Result<()> {
        let (head, now_ms) = (self.head()?, self.world.now_ms());
        match &head.state.job {
            Some(job) if job.is_silent(now_ms) || job.phase == Phase::Undoing => self.wind_up_job(None),
            _ => Ok(()),
        }
    }

    /// Gives each staged record its final form. A job that is still staging is undone if it is `own`, or silent.
    pub(crate) fn wind_up_job(&mut self, own: Option<u64>) -> Result<()> {
        while self.transact(&[], |transaction| {
            let now_ms = transaction.store.world.now_ms();
            transaction.head.undo_job_if_silent(now_ms);
            let is_meant = |job: &&mut Job| own.map_or(job.phase != Phase::Staging, |own| own == job.id);
            let Some(job) = transaction.head.state.job.as_mut().filter(is_meant) else { return Ok(false) };
            if job.phase == Phase::Staging {
                job.phase = Phase::Undoing;
            }
            if job.pages == 0 {
                transaction.head.state.job = None;
                return Ok(false);
            }
            let setting = page_setting(job.pages);
            (job.pages, job.beat_ms) = (job.pages - 1, now_ms);
            let keys: Vec<String> = transaction.setting(&setting)?;
            transaction.remove_setting(&setting);
            transaction.load(&keys.iter().map(String::as_str).collect::<Vec<_>>()).map(|()| true)
        })? {
            self.give_way();
        }
        Ok(())
    }
}
