//! Removing old history. No record is touched.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use seqmark_core::Result;

use crate::{Memos, Pruned, Pruning, Records, Store, World};

impl<R: Records, W: World> Store<R, W> {
    /// Removes the audit entries and the usage from before a time, a page at a time.
    pub fn prune(&mut self, before: Timestamp) -> Result<Pruned> {
        let mut pruned = Pruned::default();
        // A restore adds entries with their own times, so the old ones are not all at one end.
        self.each_audit_page(|store, page| {
            let runs = page.chunk_by(|a, b| a.id == b.id + 1 && (a.at < before) == (b.at < before));
            let old: Vec<RangeInclusive<u64>> =
                runs.filter(|run| run[0].at < before).map(|run| run[run.len() - 1].id..=run[0].id).collect();
            if !old.is_empty() {
                pruned.audit += store.remove(Pruning::Audit(&old))?;
            }
            Ok(())
        })?;
        self.each_page_of_keys(|store, keys| {
            let usage = Pruning::Usage(keys[0]..=keys[keys.len() - 1], before.as_millisecond());
            store.remove(usage).map(|removed| pruned.usage += removed)
        })?;
        let mut memos = Memos::default();
        memos.remove_callers(|period| before.as_millisecond() - period.window_ms() + 1);
        self.write_memos(&memos)?;
        self.transact(&[], |transaction| {
            transaction.audit_store("prune", "before", "", &before.to_string());
            Ok(())
        })?;
        Ok(pruned)
    }

    fn remove(&mut self, pruning: Pruning) -> Result<u64> {
        self.give_way();
        self.retrying(|store| store.ask(|records| records.prune(pruning.clone())))
    }
}
