//! Getting a store going again after it has gone back: gathering the witnesses, and choosing how to end.

mod margins;
mod rehearsal;

use std::time::Duration;

use seqmark_core::{Recovered, Recovery, Result, refuse};

pub(crate) use self::margins::{AUTOCREATE_OFF, margin_note, uncovered_note};
pub(crate) use self::rehearsal::next_of;
use crate::witness::{Export, Given, Giver, Grounds, Source};
use crate::{Head, Records, Store, World, known_by};

/// How long a recovery waits for the witnesses of servers, which give them unasked.
const SERVER_POLL: Duration = Duration::from_millis(100);
const SERVER_POLLS_MAX: u32 = 20;

impl<R: Records, W: World> Store<R, W> {
    /// Merges the witnesses, and moves each record on by its margin if it is given one. Nothing is reserved meanwhile, nor
    /// after a failure, so it can be run again. A margin of 0 is the operator's word that the witnesses lack nothing.
    pub fn recover(&mut self, recovery: &Recovery) -> Result<Recovered> {
        let exports = self.read_exports(recovery)?;
        if recovery.backup.is_some() {
            refuse!(Invalid, "only the command and a server can rehearse a restore");
        } else if recovery.is_dry_run {
            return self.rehearse(recovery, &exports, None);
        }
        let (mut given, is_exact) = (Given::default(), recovery.has_no_margin() || recovery.moves_nothing());
        let has_gone_back = self.gather(recovery, &exports, &mut given)?;
        let head = if is_exact { self.wait_for_servers()? } else { self.head()? };
        let grounds = if recovery.margin.is_some() { Grounds::Word } else { Grounds::Witnesses };
        if !is_exact || !recovery.margins_for.is_empty() {
            self.rehearse(recovery, &[], None)?;
        }
        let mut recovered = if !is_exact {
            self.skip_margins(recovery, &exports, &mut given)?
        } else if has_gone_back {
            head.gone_back().map_or(Ok(()), |_| head.check_exact(grounds == Grounds::Word))?;
            match self.conclude(Giver::bystander(&head), grounds) {
                // The servers have been quicker.
                Err(_) if self.head()?.gone_back().is_none() => Recovered::default(),
                concluded => concluded?,
            }
        } else {
            head.check_exact(grounds == Grounds::Word || recovery.has_moved).map(|()| Recovered::default())?
        };
        let _ = self.take_over_earlier_boots();
        recovered.notes.splice(..0, given.notes());
        Ok(recovered)
    }

    /// Checks a recovery, and reads its witnesses' files.
    pub(crate) fn read_exports(&mut self, recovery: &Recovery) -> Result<Vec<Export>> {
        recovery.check()?;
        let head = self.head()?;
        let exports =
            recovery.witnesses.iter().map(|text| Export::read(text, &head)).collect::<Result<Vec<_>>>()?;
        exports.iter().filter(|_| recovery.is_dry_run).try_for_each(|export| export.check_epoch(&head))?;
        Ok(exports)
    }

    /// If the store has gone back, gives it this machine's witness and some files, and says so.
    fn gather(&mut self, recovery: &Recovery, exports: &[Export], given: &mut Given) -> Result<bool> {
        if self.head()?.gone_back().is_none() {
            self.notice_any_loss()?;
        }
        let head = self.head()?;
        if !recovery.has_moved {
            self.check_not_a_copy(&head)?;
        }
        let later =
            exports.iter().map(|export| export.epoch).filter(|epoch| epoch.is_lost_by(head.state.roll.epoch));
        let head = self.claim(recovery.has_moved, later.map(|epoch| epoch.number).max())?;
        exports.iter().try_for_each(|export| export.check_epoch(&head))?;
        if head.gone_back().is_some() && head.state.recovery.is_none() {
            self.give_all(Giver::bystander(&head), exports, given)?;
        }
        Ok(head.gone_back().is_some())
    }

    /// Says of a store that has gone back that it is the store itself, and no copy. With the number of an epoch that it
    /// has missed, this calls for the witnesses afresh.
    pub fn claim(&mut self, has_moved: bool, missed_epoch: Option<u64>) -> Result<Head> {
        let identity = self.head()?.identity;
        let is_rightful = has_moved || known_by(&self.world, &identity).is_some();
        self.transact(&[], |transaction| {
            let head = &mut transaction.head;
            if let Some(number) = missed_epoch.filter(|_| head.has_roll() && head.state.gone_back.is_some()) {
                head.mark_gone_back(
                    "it is older than a witness's file",
                    number,
                    transaction.store.world.random(),
                );
            }
            head.state.may_be_copy &= !has_moved;
            if head.state.gone_back.is_some() {
                (head.state.call.is_claimed, head.state.call.is_rightful) =
                    (true, head.state.call.is_rightful || is_rightful);
            }
            Ok(head.clone())
        })
    }

    fn give_all(&mut self, giver: Giver, exports: &[Export], given: &mut Given) -> Result<()> {
        self.wind_up_job(None)?;
        let mut sources = [Source::Own].into_iter().chain(exports.iter().map(Source::File));
        match sources.try_for_each(|source| self.give_witness(source, giver, given)) {
            // The servers have healed it meanwhile.
            Err(_) if giver.recovery.is_none() && self.head()?.gone_back().is_none() => Ok(()),
            result => result,
        }
    }

    fn wait_for_servers(&mut self) -> Result<Head> {
        for _ in 0..SERVER_POLLS_MAX {
            let head = self.head()?;
            let (roll, call) = (&head.state.roll, &head.state.call);
            let is_due = |member: &u64| {
                !call.heard.contains(member) && roll.terms.iter().any(|term| term.member == *member)
            };
            if head.gone_back().is_none() || !roll.servers.values().any(|server| is_due(&server.member)) {
                return Ok(head);
            }
            self.world.pause(SERVER_POLL);
        }
        self.head()
    }

    /// Stops the store for a recovery or a restore, which no other can end. `check` may refuse the head as it was.
    pub(crate) fn begin_recovery(
        &mut self,
        check: impl Fn(&mut Head) -> Result<()>,
    ) -> Result<(Giver, Option<String>)> {
        let id = self.world.random();
        self.transact(&[], |transaction| {
            let head = &mut transaction.head;
            check(head)?;
            let unfinished = head.keep_unfinished_job().map(|kept| format!("Note that {kept}."));
            if head.state.gone_back.is_none() {
                head.mark_gone_back(
                    "a recovery has begun, and has not ended",
                    0,
                    transaction.store.world.random(),
                );
                // A copy would have shown a sign.
                head.state.call.is_rightful = true;
            }
            (head.state.recovery, head.state.call.is_claimed) = (Some(id), true);
            Ok((Giver { epoch: head.state.roll.epoch, recovery: Some(id) }, unfinished))
        })
    }
}
