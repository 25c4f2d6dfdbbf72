//! Taking over another machine's term, so that no recovery has to hear from it.

use std::collections::BTreeMap;
use std::time::Duration;

use seqmark_core::{Code, LedgerPlace, Name, Result, refuse};

use super::entering::Silence;
use super::entries::Remembered;
use super::keeping::Keeping;
use super::summary::{Summary, Urgency};
use super::testimony::KEPT_SETTINGS;
use crate::ledger::Keys;
use crate::roll::{IN_FLIGHT_MS, Seat, Stage, Term};
use crate::{Attempt, Head, Hold, Records, Scanned, Setback, Store, World};

/// From closing a term to reading its records. A draw that took longer than [`IN_FLIGHT_MS`] looks at its term again.
const SETTLE_MS: u64 = 2 * IN_FLIGHT_MS;
/// How long a server leaves a term alone. That doubles each time that its machine turns out to be busy.
const PATIENCE_MS: [u64; 2] = [1_000, 16_000];
/// The term of a server that has not beaten for this long is taken over too.
const SILENT_MS: u64 = 15_000;
/// A takeover that has failed may have read the whole store.
const RETRY_MS: u64 = 30_000;

impl Head {
    /// The seat under which terms can be taken over.
    fn taker_seat(&self) -> Attempt<Seat> {
        self.check_serving()?;
        let seat = self.check_seat()?.filter(|seat| seat.member.is_some());
        Ok(seat.ok_or_else(|| Code::Other.error("only a machine with a witness can answer for another"))?)
    }

    fn check_taker(&self, seat: Seat) -> Attempt<()> {
        if self.taker_seat()? != seat {
            refuse!(Unavailable, "this machine's place in the roll has changed; try again");
        }
        Ok(())
    }
}

/// Runs work on the witness, if that still has a seat.
pub(super) fn keep(
    world: &impl World,
    head: &Head,
    seat: Seat,
    urgency: Urgency,
    mut work: impl FnMut(&mut Keeping) -> Result<()>,
) -> Result<()> {
    let is_kept = Summary::update(world, &head.identity, urgency, |entries, summary| {
        let mut keeping = Keeping { entries, summary, head, now_ms: world.now_ms() };
        if keeping.is_of(seat) { work(&mut keeping).map(|()| true) } else { Ok(false) }
    });
    if is_kept != Some(true) {
        refuse!(Unavailable, "this machine's witness has failed, or the store is being recovered");
    }
    Ok(())
}

/// Copies a record, and gives the place from which the witness lacks the rows that some terms answer for.
fn copy_record(
    keeping: &mut Keeping,
    scanned: &Scanned,
    terms: &[Term],
) -> Result<Option<(Name, LedgerPlace)>> {
    let Scanned { stored, revision, .. } = scanned;
    let Some(record) = stored.record.as_ref().filter(|record| !record.is_only_reported()) else {
        return Ok(None);
    };
    record.check_known()?;
    let (identity, key) = (&keeping.head.identity, record.name().key());
    let kept = Remembered::find(keeping.entries, identity, key)?;
    // After a power cut, the witness can have a term's last commit and lack one that was written to it late.
    let is_whole =
        |term: &Term| keeping.summary.earlier.iter().any(|each| each.member == term.member && each.is_whole);
    let first_row = |term: &Term| match Some((term.id, stored.marks.commits(term.serial))) {
        _ if term.is_wide => Some((0, 0)),
        mark if is_whole(term) && kept.as_ref().is_some_and(|kept| kept.mark == mark) => None,
        _ => stored.marks.first_row(term.serial),
    };
    let from = terms.iter().filter_map(first_row).min().filter(|_| record.has_ledger());
    if !kept.as_ref().is_some_and(|kept| kept.has(Some(*revision))) {
        keeping.later_of(kept, record, Some(*revision))?.save(keeping.entries, identity, key)?;
    }
    Ok(from.map(|from| (record.name().clone(), from)))
}

impl<R: Records, W: World> Store<R, W> {
    /// Stops other machines' terms from committing, and gives them. One whose machine draws again opens again.
    fn close_terms(&mut self, is_meant: impl Fn(&Term) -> bool) -> Result<Vec<Term>> {
        self.transact(&[], |transaction| {
            let (seat, attempt) = (transaction.head.taker_seat()?, transaction.store.world.random());
            let terms = transaction.head.state.roll.terms.iter_mut();
            let close = |term: &mut Term| {
                if !matches!(term.stage, Stage::Closing(_)) {
                    term.stage = Stage::Closing(attempt);
                }
                term.clone()
            };
            Ok(terms.filter(|term| term.id != seat.term && is_meant(term)).map(close).collect())
        })
    }

    /// Copies to the witness all that some terms answer for, and ends those that have stayed closed. Says how many did.
    fn end_terms(&mut self, closed: &[Term]) -> Result<usize> {
        let (head, seat, ledgers) = self.in_snapshot(|store, head| {
            let seat = head.taker_seat().map_err(Setback::give_up)?;
            let ledgers = store.copy_records(head, seat, closed)?;
            let settings = KEPT_SETTINGS.map(|name| store.ask_once(|records| records.setting(name)));
            let settings = settings.into_iter().collect::<Result<Vec<_>>>()?;
            let settings =
                KEPT_SETTINGS.iter().zip(&settings).filter_map(|(name, json)| Some((name, json.as_ref()?)));
            keep(&store.world, head, seat, Urgency::Always, |keeping| {
                keeping.roll()?;
                settings.clone().try_for_each(|(name, json)| keeping.setting(name, json))
            })?;
            Ok((head.clone(), seat, ledgers))
        })?;
        for (name, from) in ledgers {
            self.each_page_of_rows(Keys::of(&name).starting_at(from), |store, page| {
                let rows = |keeping: &mut Keeping| page.chunks(200).try_for_each(|rows| keeping.rows(rows));
                keep(&store.world, &head, seat, Urgency::WhenIdle, rows)
            })?;
        }
        self.transact(&[], |transaction| {
            transaction.head.check_taker(seat)?;
            let is_meant =
                |term: &Term| closed.iter().any(|each| (each.id, each.stage) == (term.id, term.stage));
            transaction.edit_roll(|roll, ended| {
                let count = roll.end(ended, is_meant).len();
                roll.term_mut(seat.term).into_iter().for_each(|own| own.is_wide |= count > 0);
                count
            })
        })
    }

    /// Gives the ledgers whose rows are needed too.
    fn copy_records(&mut self, head: &Head, seat: Seat, terms: &[Term]) -> Result<Vec<(Name, LedgerPlace)>> {
        let since = terms.iter().map(|term| (!term.is_wide).then_some(term.since)).min().flatten();
        let (size, world) = (self.records.page_records(), &self.world);
        let (mut page, mut ledgers) = (Vec::new(), Vec::new());
        let mut copy = |page: &mut Vec<Scanned>| {
            keep(world, head, seat, Urgency::WhenIdle, |keeping| {
                page.iter().try_for_each(|scanned| {
                    copy_record(keeping, scanned, terms).map(|rows| ledgers.extend(rows))
                })
            })
            .map(|()| page.clear())
        };
        self.records.scan(since, &mut |scanned| {
            page.push(scanned?);
            if page.len() == size { copy(&mut page) } else { Ok(()) }
        })?;
        copy(&mut page).map(|()| ledgers)
    }

    /// Takes over some terms at once. `narrow` may say of each that less has to be copied.
    pub(crate) fn take_over(
        &mut self,
        is_meant: impl Fn(&Term) -> bool,
        narrow: impl Fn(&mut Term),
    ) -> Result<usize> {
        let mut closed = self.close_terms(is_meant)?;
        if closed.is_empty() {
            return Ok(0);
        } else if !self.head()?.evidence.is_file {
            self.world.pause(Duration::from_millis(SETTLE_MS));
        }
        closed.iter_mut().for_each(narrow);
        self.end_terms(&closed)
    }

    /// Takes over the terms that this witness had in earlier boots, unless a server is there to do that.
    pub(crate) fn take_over_earlier_boots(&mut self) -> Result<()> {
        let head = self.head()?;
        let earlier = self.summary(&head.identity).map(|(summary, _)| summary.earlier).unwrap_or_default();
        let was_own = |term: &Term| earlier.iter().any(|each| each.member == term.member);
        if !head.state.roll.servers.is_empty() || !head.state.roll.terms.iter().any(was_own) {
            return Ok(());
        }
        // A witness that has seen the term's last change has all that the term had taken over.
        let narrow = |term: &mut Term| {
            let mut seen = earlier.iter().filter_map(|each| each.progress);
            term.is_wide &=
                term.is_stale || !seen.any(|seen| (seen.term, seen.commits) == (term.id, term.commits));
        };
        self.take_over(was_own, narrow).map(drop)
    }

    /// Takes a machine off the roll, by its name there. This machine's witness answers for it from then on.
    pub fn forget_machine(&mut self, name: &str) -> Result<()> {
        let is_named = |term: &Term| {
            [&term.name, &term.shown()].iter().any(|each| each.eq_ignore_ascii_case(name.trim()))
        };
        let head = self.retrying(|store| store.read(&[], Hold::Nothing))?.0;
        let own = head.standing().and_then(|own| own.member);
        if head.gone_back().is_some() {
            refuse!(
                WouldReissue,
                "the store has gone back, and that machine may have drawn; recover with a margin first"
            );
        } else if !head.state.roll.terms.iter().any(is_named) {
            refuse!(
                NotFound,
                "the roll has no machine {name:?}; `seqmark witness list` shows those that it has"
            );
        } else if head.state.roll.terms.iter().all(|term| !is_named(term) || Some(term.member) == own) {
            refuse!(
                Invalid,
                "{name:?} is the machine that would have to answer for it; forget it from another"
            );
        }
        self.take_over(is_named, |_| {})?;
        let head = self.head()?;
        if head.state.roll.terms.iter().any(|term| is_named(term) && head.own_term() != Some(term)) {
            refuse!(Unavailable, "{name:?} is still drawing, and so stays in the roll");
        }
        Ok(())
    }
}

/// What a server has seen of another machine's term.
struct Watched {
    stage: Stage,
    /// When its next step is due.
    due_ms: u64,
    patience_ms: u64,
}

/// The part of a server that takes over the terms of idle machines and dead servers.
#[derive(Default)]
pub struct Taker {
    silence: Silence,
    watched: BTreeMap<u64, Watched>,
}

impl Taker {
    /// Takes the steps that are due. It is to be called about twice a second, and can take long.
    pub fn tend<R: Records, W: World>(&mut self, store: &mut Store<R, W>) -> Result<()> {
        let head = store.head()?;
        let (roll, now_ms) = (&head.state.roll, store.world.steady_ms());
        let Ok(seat) = head.taker_seat() else { return Ok(()) };
        self.silence.observe(roll, now_ms);
        let has_server = |member| {
            roll.servers
                .iter()
                .any(|(id, server)| server.member == member && self.silence.of(*id) < SILENT_MS)
        };
        let idle: Vec<_> =
            roll.terms.iter().filter(|term| term.id != seat.term && !has_server(term.member)).collect();
        self.watched.retain(|id, _| idle.iter().any(|term| term.id == *id));
        let due: Vec<_> = idle.into_iter().filter(|term| self.is_due(term, now_ms)).cloned().collect();
        let (closed, open): (Vec<_>, Vec<_>) =
            due.into_iter().partition(|term| matches!(term.stage, Stage::Closing(_)));
        if !open.is_empty() {
            let closing = store.close_terms(|term| open.iter().any(|each| each.id == term.id))?;
            closing.iter().for_each(|term| _ = self.is_due(term, store.world.steady_ms()));
        }
        if !closed.is_empty() {
            closed.iter().for_each(|term| {
                _ = self.watched.entry(term.id).and_modify(|each| each.due_ms = now_ms + RETRY_MS)
            });
            store.end_terms(&closed)?;
        }
        if !roll.servers.keys().any(|id| self.silence.is_absent(*id)) {
            return Ok(());
        }
        store.transact(&[], |transaction| {
            transaction.head.check_taker(seat)?;
            let roll = &mut transaction.head.state.roll;
            self.silence.observe(roll, now_ms);
            roll.servers.retain(|id, _| !self.silence.is_absent(*id));
            Ok(())
        })
    }

    fn is_due(&mut self, term: &Term, now_ms: u64) -> bool {
        let [least_ms, most_ms] = PATIENCE_MS;
        let known = self.watched.remove(&term.id);
        let patience_ms = known.as_ref().map_or(least_ms, |known| known.patience_ms);
        let watched = known.filter(|known| known.stage == term.stage).unwrap_or(match term.stage {
            stage @ Stage::Closing(_) => {
                Watched { stage, due_ms: now_ms + SETTLE_MS, patience_ms: (2 * patience_ms).min(most_ms) }
            }
            stage => Watched { stage, due_ms: now_ms + patience_ms, patience_ms },
        });
        self.watched.entry(term.id).or_insert(watched).due_ms <= now_ms
    }
}
