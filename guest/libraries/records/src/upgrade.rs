//! Changing what a store is: its format, its identity, and what a failover means to it.

use seqmark_core::{Code, Result};

use crate::roll::Roll;
use crate::{Records, Store, StoreStatus, World};

impl<R: Records, W: World> Store<R, W> {
    /// The store's format, whether it has gone back, and what keeps it from healing.
    pub fn status(&mut self) -> Result<StoreStatus> {
        let head = self.head()?;
        let mut waiting_for = head.awaited();
        if waiting_for.is_none() && head.gone_back().is_some() {
            let refusal = self.find_unsettled().err().filter(|error| error.code == Code::WouldReissue);
            waiting_for = refusal.map(|error| error.message);
        }
        let (format, gone_back, state) = (head.format, head.gone_back(), head.state);
        Ok(StoreStatus {
            format,
            gone_back,
            noticed_at: state.call.noticed_at,
            waiting_for,
            synchronous: state.synchronous,
            healed: state.healed,
        })
    }

    /// Raises the store to the newest format, and says whether it was in an older one.
    pub fn upgrade(&mut self) -> Result<bool> {
        let (newest, earlier) = (self.records.newest_format(), self.world.random());
        let is_raised = self.transact(&[], |transaction| {
            if transaction.old_format >= newest {
                return Ok(false);
            }
            transaction.touch();
            let (world, head) = (&transaction.store.world, &mut transaction.head);
            head.check_serving()?;
            head.format = newest;
            if head.has_roll() {
                head.state.roll = Roll { is_shared: !head.evidence.is_file, ..Roll::first(world.random()) };
                head.state.roll.enter(earlier, None, "programs from before the upgrade", 0);
            }
            Ok(true)
        })?;
        self.retrying(|store| store.ask(Records::finish_upgrade))?;
        if self.head()?.state.roll.term(earlier).is_some() {
            // So that a witness has all that they did. If that fails, a server does it.
            let _ = self.take_over(|term| term.id == earlier, |_| {});
        }
        Ok(is_raised)
    }

    /// Gives a copy of a store a new identity, and lets it go on from where it is.
    pub fn become_copy(&mut self, identity: &str) -> Result<()> {
        self.transact(&[], |transaction| {
            transaction.needs_no_seat = true;
            let head = &mut transaction.head;
            let original = std::mem::replace(&mut head.identity, identity.into());
            head.serve_again();
            (head.state.healed, head.state.allows_reuse, head.state.may_be_copy) = (None, true, false);
            if head.has_roll() {
                // With the serials that it has given, since its records still have their marks.
                head.state.roll = Roll {
                    entries: head.state.roll.entries,
                    ..Roll::first(transaction.store.world.random())
                };
            }
            transaction.audit_store("recover", "identity", &original, identity);
            Ok(())
        })
    }

    /// Declares whether a failover of the database loses nothing.
    pub fn set_synchronous(&mut self, synchronous: bool) -> Result<StoreStatus> {
        self.transact(&[], |transaction| {
            let head = &mut transaction.head;
            if synchronous {
                // Said after a failover, it would only be a way round the recovery.
                head.check_serving()?;
            }
            let was = std::mem::replace(&mut head.state.synchronous, synchronous);
            if was != synchronous {
                let [from, to] = [was, synchronous].map(|value| value.to_string());
                transaction.audit_store("set-replication", "synchronous", &from, &to);
            }
            Ok(())
        })?;
        self.status()
    }
}
