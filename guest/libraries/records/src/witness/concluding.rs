//! Ending a recovery with no margin, once the witnesses have been given.

use seqmark_core::{Code, Error, Name, Record, Recovered, Result};

use super::Giver;
use crate::notes::{Named, Notes};
use crate::roll::Healing;
use crate::{Attempt, Head, Records, Store, Transaction, World};

/// On whose authority a recovery has no margin.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Grounds {
    /// The witnesses', and a server ends it.
    Healing,
    /// The witnesses', and an operator ends it.
    Witnesses,
    /// The operator's too, who has given a margin of 0.
    Word,
}

impl Grounds {
    fn check(self, giver: Giver, head: &Head) -> Result<()> {
        giver.check(head).and_then(|()| head.check_exact(self == Grounds::Word))
    }
}

/// Whether a holder says that it has had more of a record than the store knows of.
pub(crate) fn is_behind_report(record: &Record, now_ms: u64) -> bool {
    record.rewinds().next().is_some() && record.recovered(0, now_ms).rewinds().next().is_some()
}

pub(crate) fn reported_error(reported: &Named) -> Option<Error> {
    Some(Code::WouldReissue.error(format!(
        "a holder has reported more IDs of {} than any witness knows of. Give --margin N, which counts from the report. \
         If the report is false, dismiss it: see `seqmark rewinds`",
        reported.listed()?
    )))
}

impl<R: Records, W: World> Transaction<'_, R, W> {
    /// Lets the store reserve again, and gives the head as it was.
    pub(crate) fn serve_again(&mut self) -> Attempt<Head> {
        // Here, since a store that serves again gives no seat to a term that is waiting.
        self.head.check_seat()?;
        self.needs_no_seat = true;
        let stopped = self.head.clone();
        self.head.serve_again();
        Ok(stopped)
    }

    /// Ends the reports that the witnesses have borne out, and pauses a sequence that other programs may draw from.
    fn settle_without_margin(&mut self, name: &Name) -> Attempt<Option<String>> {
        let now_ms = self.store.world.now_ms();
        let Some(mut record) = self.record(name)?.map(|record| record.recovered(0, now_ms)) else {
            return Ok(None);
        };
        let note = record.counter().is_some().then(|| {
            record.pause_for_unread_counter();
            format!(
                "{name} is paused, since no witness knows what other programs have drawn from its counter. Run \
                 `seqmark recover --margin 0 --margin-for {}=N`, and then `resume` it.",
                name.as_str()
            )
        });
        self.put(record, "recover", &self.store.actor.clone()).map(|()| note)
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Lets the store go on from where the witnesses have brought it.
    pub(crate) fn conclude(&mut self, giver: Giver, grounds: Grounds) -> Result<Recovered> {
        let (head, mut notes) = (self.head()?, Notes::default());
        grounds.check(giver, &head)?;
        let has_lost_nothing = grounds == Grounds::Word && !head.has_lost_for_certain();
        let unsettled = if has_lost_nothing { Vec::new() } else { self.find_unsettled()? };
        for page in unsettled.chunks(self.records.page_records()) {
            let names: Vec<_> = page.iter().collect();
            let told = self.transact(&names, |transaction| {
                grounds.check(giver, &transaction.head)?;
                page.iter().map(|name| transaction.settle_without_margin(name)).collect::<Attempt<Vec<_>>>()
            })?;
            notes.extend(told.into_iter().flatten());
        }
        self.transact(&[], |transaction| {
            grounds.check(giver, &transaction.head)?;
            if transaction.head.has_lost_for_certain() && has_lost_nothing {
                return Err(Code::Unavailable.error("a witness has just shown a loss; recover again").into());
            }
            let stopped = transaction.serve_again()?;
            if grounds == Grounds::Healing {
                let (machines, noticed_at) = (stopped.machine_names(), stopped.state.call.noticed_at);
                let cause = stopped.state.gone_back.unwrap_or_default();
                transaction.audit_store("heal", "gone back", &cause, "");
                transaction.head.state.healed =
                    Some(Healing { at: transaction.now, cause, noticed_at, machines });
            } else {
                let margin = if grounds == Grounds::Word { "0" } else { "none" };
                transaction.audit_store("recover", "margin", "", margin);
            }
            Ok(())
        })?;
        Ok(Recovered { notes: notes.into(), ..Recovered::default() })
    }

    /// The names that have a counter or a report. It refuses if a report is past the witnesses.
    pub(crate) fn find_unsettled(&mut self) -> Result<Vec<Name>> {
        let (mut names, mut reported, now_ms) = (Vec::new(), Named::default(), self.world.now_ms());
        self.in_snapshot(|store, head| {
            store.records.scan(None, &mut |scanned| {
                // One that is damaged, or is from a newer release, refuses every draw anyway.
                let record = scanned.as_ref().ok().and_then(|scanned| scanned.stored.current(head));
                let Some(record) = record.filter(|record| record.check_known().is_ok()) else {
                    return Ok(());
                };
                if is_behind_report(&record, now_ms) {
                    reported.push(record.name());
                } else if record.counter().is_some() || record.rewinds().next().is_some() {
                    names.push(record.name().clone());
                }
                Ok(())
            })
        })?;
        reported_error(&reported).map_or(Ok(names), Err)
    }
}
