//! Writing a commit to the witness, after the store has it and before anyone is told of it.

use seqmark_core::Result;

use super::entries::{REVOKED, Remembered, Summary, place_key, prefix_of, record_key};
use super::{Access, Entries, consult, places};
use crate::{Head, Records, Revision, Store, TokenHash, World, Write};

fn keep_write(
    entries: &mut dyn Entries,
    identity: &str,
    write: &Write,
    made: Option<Revision>,
) -> Result<()> {
    let Some(record) = &write.stored.record else { return Ok(()) };
    // Processes come here in any order, so the entry may be of a later commit than this.
    let is_outdated = match Remembered::find(entries, identity, &write.key)? {
        Some(kept) if !kept.has(write.expected) => kept.record()?.comes_after(record),
        _ => false,
    };
    if !is_outdated {
        entries.put(&record_key(identity, &write.key), &Remembered::new(record, made)?.0)?;
    }
    write.ledger.iter().try_for_each(|(key, json)| entries.put(&(prefix_of(identity) + key), json))
}

impl<R: Records, W: World> Store<R, W> {
    /// Remembers the writes that a commit has made, with their new revisions where those are known.
    pub(crate) fn witness_commit(
        &self,
        head: &Head,
        writes: &[(&Write, Option<Revision>)],
        revoked: &[TokenHash],
        access: Access,
    ) {
        // Until an operator recovers it, such a store may be a copy, whose commits the original never has.
        let is_in_doubt = head.state.gone_back.is_some() && head.state.recovery.is_none();
        if is_in_doubt || self.records.is_whole() || self.world.witness().is_none() {
            return;
        }
        let is_sequence = |(write, _): &&(&Write, _)| {
            write.stored.record.as_ref().is_some_and(|record| !record.is_only_reported())
        };
        let identity = &head.identity;
        self.update_summary(identity, access, |entries, summary| {
            summary.stamp = summary.stamp.max(head.stamp);
            for (write, made) in writes.iter().filter(is_sequence) {
                keep_write(entries, identity, write, *made)?;
                summary.has_issued |= write.stored.record.as_ref().is_some_and(|record| record.is_used());
                summary.latest = Some(write.key.to_string());
            }
            let key = |hash| format!("{}{REVOKED}{}", prefix_of(identity), hex::encode(hash));
            revoked.iter().try_for_each(|hash| entries.put(&key(hash), ""))
        });
    }

    /// Remembers that this store has just been made from a backup, with a margin that must not be used again.
    pub fn witness_restore(&self, identity: &str, margin: u64) {
        self.update_summary(identity, Access::Sync, |_, summary| {
            summary.restores.push((self.world.now_ms(), margin));
            Ok(())
        });
    }

    fn update_summary(
        &self,
        identity: &str,
        access: Access,
        mut update: impl FnMut(&mut dyn Entries, &mut Summary) -> Result<()>,
    ) {
        let Some(witness) = self.world.witness() else { return };
        let (here, now_ms) = (witness.whereabouts(), self.world.now_ms());
        consult(&self.world, access, |entries| {
            let known = Summary::find(entries, identity)?;
            if known.is_none() {
                places::sweep(entries, now_ms)?;
            }
            let mut summary = known.unwrap_or_default();
            if summary.place != here.place {
                entries.put(&place_key(&here.place), identity)?;
            }
            (summary.place, summary.used_ms) = (here.place.clone(), now_ms);
            summary.temporary_in = here.is_temporary.then(|| here.boot.clone());
            update(entries, &mut summary)?;
            summary.save(entries, identity)
        });
    }
}
