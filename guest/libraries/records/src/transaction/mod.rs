//! One write that holds the head: the records and settings that it touches, and its audit entries.
//!
//! So changes take turns. Each raises the head's *stamp*, and marks its records with it.
//!
//! Locks are taken in one order: a counter's cell, the head, and then records. A draw that finds that it needs
//! the head lets go of its record first. A change that waits for a record keeps the head meanwhile, for 4 seconds
//! at most.

mod sequences;

use std::cell::Cell;
use std::collections::BTreeMap;

use jiff::Timestamp;
use seqmark_core::{Advance, Name, Record, Result, check_room, invariant, refuse};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::differences::{self, Fields};
use crate::job::Phase;
use crate::stored::Staged;
use crate::witness::Made;
use crate::world::WAIT_MS_MAX;
use crate::{
    Attempt, AuditEntry, Commit, FORMAT_WITHOUT_ROLL, Found, Head, Hold, LedgerRow, Records, Setback, Store,
    Stored, World, Write, damaged, decode, encode,
};

/// A record that the transaction has read. However many requests touch it, it is written once.
struct Touched {
    write: Write,
    is_dirty: bool,
}

/// A write in progress. Nothing that it returns may be shown to anyone until it has committed.
pub struct Transaction<'a, R: Records, W: World> {
    pub(crate) store: &'a mut Store<R, W>,
    pub(crate) head: Head,
    /// The head as it would be if nothing were done.
    untouched: Head,
    must_commit: bool,
    /// The format that the store has until this commits.
    pub(crate) old_format: i64,
    pub(crate) now: Timestamp,
    wait_ms: Cell<u32>,
    /// In order of key, which is far the quickest way to write many.
    touched: BTreeMap<Box<str>, Result<Touched>>,
    /// As JSON, and whether each has been changed.
    settings: BTreeMap<String, (Option<String>, bool)>,
    audit: Vec<AuditEntry>,
    /// The change of many that its entries belong to.
    pub(crate) batch: Option<u64>,
    pub(crate) restored_rows: Vec<LedgerRow>,
    /// It is a step of the roll itself, which a machine takes before it has a seat.
    pub(crate) needs_no_seat: bool,
    /// The backend failed, so this must not commit, whatever became of that error.
    failure: Option<Setback>,
}

impl<R: Records, W: World> Drop for Transaction<'_, R, W> {
    fn drop(&mut self) {
        self.store.records.release();
    }
}

impl<'a, R: Records, W: World> Transaction<'a, R, W> {
    pub(crate) fn begin(store: &'a mut Store<R, W>, keys: &[&str]) -> Attempt<Self> {
        let (mut head, found) = store.read(keys, Hold::Head)?;
        let must_commit = head.has_news() && head.gone_back().is_some();
        let old_format = head.format;
        head.absorb_evidence(|| store.world.random());
        head.format = head.format.max(FORMAT_WITHOUT_ROLL);
        let mut transaction = Transaction {
            untouched: head.clone(),
            head,
            must_commit,
            old_format,
            now: store.now(),
            store,
            wait_ms: Cell::new(WAIT_MS_MAX),
            touched: BTreeMap::new(),
            settings: BTreeMap::new(),
            audit: Vec::new(),
            batch: None,
            restored_rows: Vec::new(),
            needs_no_seat: false,
            failure: None,
        };
        keys.iter().zip(found).try_for_each(|(key, found)| transaction.take_in(key, found))?;
        Ok(transaction)
    }

    fn ask<T>(&mut self, call: impl FnOnce(&mut R) -> Result<T>) -> Attempt<T> {
        self.failure.clone().map_or(Ok(()), Err)?;
        self.store.ask(call).inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// Reads those of these records that it has not, all at once.
    pub(crate) fn load(&mut self, keys: &[&str]) -> Attempt<()> {
        let keys: Vec<_> = keys.iter().copied().filter(|key| !self.touched.contains_key(*key)).collect();
        if keys.is_empty() {
            return Ok(());
        }
        self.failure.clone().map_or(Ok(()), Err)?;
        let (head, found) =
            self.store.read(&keys, Hold::Head).inspect_err(|error| self.failure = Some(error.clone()))?;
        if head.evidence.lost_name.is_some() && self.head.heeds_records() {
            // The next try reads that record first, and so has the evidence in its head.
            return Err(self.failure.insert(Setback::head_changed()).clone());
        }
        keys.iter().zip(found).try_for_each(|(key, found)| self.take_in(key, found))
    }

    fn take_in(&mut self, key: &str, found: Result<Found>) -> Attempt<()> {
        if self.touched.contains_key(key) {
            return Ok(());
        }
        let touched = found.map(|found| Touched { write: Write::over(key, found), is_dirty: false });
        self.touched.insert(key.into(), touched);
        self.unstage(key)
    }

    /// Gives a staged record its final form, if its job is decided or undone.
    fn unstage(&mut self, key: &str) -> Attempt<()> {
        let Some(Ok(Touched { write, is_dirty })) = self.touched.get_mut(key) else { return Ok(()) };
        let Some(phase) = write.stored.phase(&self.head).filter(|phase| *phase != Phase::Staging) else {
            return Ok(());
        };
        *is_dirty = true;
        match (write.stored.staged.take(), self.head.state.job.clone()) {
            (Some(staged), Some(job)) if phase == Phase::Decided => {
                let record = staged.over(write.stored.record.as_ref());
                let own = self.batch.replace(job.batch());
                let put = self.put(record, staged.verb.as_ref().unwrap_or(&job.action), &job.actor);
                self.batch = own;
                put
            }
            _ => Ok(()),
        }
    }

    fn touched(&mut self, key: &str) -> Attempt<&mut Touched> {
        self.load(&[key])?;
        self.touched.get_mut(key).expect("loaded above").as_mut().map_err(|error| error.clone().into())
    }

    pub(crate) fn stored(&mut self, key: &str) -> Attempt<&Stored> {
        Ok(&self.touched(key)?.write.stored)
    }

    /// A name's record, deleted or not.
    pub fn record(&mut self, name: &Name) -> Attempt<Option<&Record>> {
        Ok(self.stored(name.key())?.record.as_ref())
    }

    /// Has the head written, though nothing else is.
    pub(crate) fn touch(&mut self) {
        self.must_commit = true;
    }

    /// Has a record written as it is, which gives it the head's stamp.
    pub(crate) fn settle(&mut self, key: &str, revision: crate::Revision) {
        if let Ok(touched) = self.touched(key) {
            touched.is_dirty |= touched.write.expected == Some(revision);
        }
    }

    /// Has a record written even if it does not change, so that this machine's witness has it. Whoever wrote it last
    /// may have died before telling its own.
    pub(crate) fn have_witnessed(&mut self, name: &Name) -> Attempt<()> {
        let has_roll = self.head.has_roll();
        let touched = self.touched(name.key())?;
        touched.is_dirty |= has_roll && touched.write.stored.record.is_some();
        Ok(())
    }

    /// Refuses to go on with a name that a job is staging, unless that job has died.
    pub(crate) fn check_not_staged(&mut self, name: &Name) -> Attempt<()> {
        if self.stored(name.key())?.staged.is_none() {
            return Ok(());
        }
        let now_ms = self.store.world.now_ms();
        if self.head.undo_job_if_silent(now_ms) {
            return self.unstage(name.key());
        }
        let action = self.head.state.job.as_ref().map_or("import", |job| &job.action);
        refuse!(Unavailable, "{name} is part of an unfinished {action}; try again when that has ended")
    }

    /// Has rows added to a name's ledger, and so its record written.
    pub(crate) fn add_to_ledger(&mut self, name: &Name, rows: Vec<LedgerRow>) -> Attempt<()> {
        let touched = self.touched(name.key())?;
        touched.write.ledger.extend(rows);
        touched.is_dirty = true;
        Ok(())
    }

    /// Counts a name that the store has no record of, and checks what its record is to need.
    fn admit(&mut self, record: &Record) -> Attempt<()> {
        record.check_known()?;
        let Write { expected, stored, .. } = &self.touched(record.name().key())?.write;
        if expected.is_none() && stored.is_empty() {
            check_room(self.head.name_count)?;
            self.head.name_count += 1;
        }
        Ok(())
    }

    /// Replaces a name's record. One with a new version goes in the audit trail, as `action`.
    pub(crate) fn put(&mut self, record: Record, action: &str, actor: &str) -> Attempt<()> {
        self.put_advanced(record, action, actor, None)
    }

    /// The same, with the advance that has made the record, if one has. Its ledger lists the reason.
    fn put_advanced(
        &mut self,
        mut record: Record,
        action: &str,
        actor: &str,
        advance: Option<Advance>,
    ) -> Attempt<()> {
        record.give_key(|| self.store.world.random());
        let name = record.name().clone();
        let before = self.record(&name)?;
        if before == Some(&record) {
            return Ok(());
        }
        before.map_or(Ok(()), Record::check_known)?;
        if before.map(Record::version) != Some(record.version()) {
            let (was_only_reported, before) =
                (before.is_some_and(Record::is_only_reported), differences::of_record(before));
            self.check_not_staged(&name)?;
            self.admit(&record)?;
            let reported = &mut self.head.state.reported_names;
            *reported =
                (*reported + u64::from(record.is_only_reported())).saturating_sub(was_only_reported.into());
            self.audit(actor, action, Some(&name), &before, &differences::of_record(Some(&record)));
        }
        self.record_gaps(&record, action, actor, advance)?;
        let touched = self.touched(name.key())?;
        touched.write.replace_record(record);
        touched.is_dirty = true;
        Ok(())
    }

    /// Notes what a job is to make of a record, and says whether that differs from what it is.
    pub(crate) fn stage(&mut self, mut record: Record, job: u64, verb: Option<&str>) -> Attempt<bool> {
        record.give_key(|| self.store.world.random());
        let before = self.record(record.name())?;
        if before == Some(&record) {
            return Ok(false);
        }
        before.map_or(Ok(()), Record::check_known)?;
        self.admit(&record)?;
        let touched = self.touched(record.name().key())?;
        let staged = Staged { job, record, verb: verb.map(Into::into) };
        (touched.write.stored.staged, touched.is_dirty) = (Some(Box::new(staged)), true);
        Ok(true)
    }

    fn setting_json(&mut self, name: &str) -> Attempt<Option<&str>> {
        if !self.settings.contains_key(name) {
            let json = self.ask(|records| records.setting(name))?;
            self.settings.insert(name.into(), (json, false));
        }
        Ok(self.settings[name].0.as_deref())
    }

    pub(crate) fn setting<T: DeserializeOwned>(&mut self, name: &str) -> Attempt<T> {
        if let Some(json) = self.setting_json(name)? {
            return Ok(decode(json)?);
        }
        // Where nothing is really held, a rival may have removed it since the head was read, and the store may even
        // have gone back to that head since.
        let has_moved = self.ask(|records| records.read(&[], Hold::Head))?.0.revision != self.head.revision;
        if has_moved || self.ask(|records| records.setting(name))?.is_some() {
            return Err(self.failure.insert(Setback::head_changed()).clone());
        }
        Err(damaged(&format!("its {name} are gone")).into())
    }

    /// One that is written only once it has something in it.
    pub(crate) fn setting_or_default<T: DeserializeOwned + Default>(&mut self, name: &str) -> Attempt<T> {
        Ok(self.setting_json(name)?.map_or(Ok(T::default()), decode)?)
    }

    pub(crate) fn set_setting(&mut self, name: &str, value: &impl Serialize) -> Attempt<()> {
        self.settings.insert(name.into(), (Some(encode(value)?), true));
        Ok(())
    }

    pub(crate) fn remove_setting(&mut self, name: &str) {
        self.settings.insert(name.into(), (None, true));
    }

    pub(crate) fn audit(
        &mut self,
        actor: &str,
        action: &str,
        name: Option<&Name>,
        before: &Fields,
        after: &Fields,
    ) {
        self.head.audit_count += 1;
        let noticed_at = self.head.state.call.noticed_at.filter(|_| ["recover", "restore"].contains(&action));
        let recovery = noticed_at.map(|at| at.as_microsecond().unsigned_abs());
        self.audit.push(AuditEntry {
            id: self.head.audit_count,
            at: self.now,
            actor: actor.into(),
            action: action.into(),
            sequence: name.map(|name| name.as_str().into()),
            changes: differences::between(before, after),
            batch: name.and(self.batch.or(recovery)),
            folded: None,
        });
    }

    /// Audits something that was done to the whole store, as its actor's.
    pub(crate) fn audit_store(&mut self, action: &str, field: &str, from: &str, to: &str) {
        let [before, after] = [from, to].map(|value| vec![(field.to_owned().into(), value.to_owned())]);
        self.audit(&self.store.actor.clone(), action, None, &before, &after);
    }

    /// Adds entries whose IDs were set aside earlier.
    pub(crate) fn append_audit(&mut self, entries: &[AuditEntry]) {
        self.audit.extend_from_slice(entries);
    }

    /// Makes what has changed durable.
    pub(crate) fn commit(mut self) -> Attempt<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        let touched = std::mem::take(&mut self.touched).into_values().flatten();
        let mut writes: Vec<_> =
            touched.filter(|touched| touched.is_dirty).map(|touched| touched.write).collect();
        let settings = std::mem::take(&mut self.settings).into_iter();
        let settings: Vec<_> =
            settings.filter_map(|(name, (json, is_dirty))| is_dirty.then_some((name, json))).collect();
        let is_idle = writes.is_empty()
            && settings.is_empty()
            && self.audit.is_empty()
            && self.restored_rows.is_empty();
        if is_idle && self.head == self.untouched && !self.must_commit {
            return Ok(());
        }
        if !is_idle && !self.needs_no_seat && !self.store.records.is_whole() {
            self.head.check_seat()?;
        }
        let is_raised = self.old_format < self.head.format;
        if is_raised {
            let [from, to] = [self.old_format, self.head.format].map(|format| format.to_string());
            self.audit_store("upgrade", "format", &from, &to);
        }
        let mut head = std::mem::take(&mut self.head);
        if head.state.gone_back.is_some() {
            head.state.call.noticed_at.get_or_insert(self.now);
        }
        let seat = head.count_commit(!self.restored_rows.is_empty());
        for write in &mut writes {
            write.stored.marks.tidy(&head.state.roll);
            write.sign(seat);
        }
        head.name_count -= writes.iter().filter(|write| write.stored.is_empty()).count() as u64;
        // From the clock where that is later, so that stamps still rise after a rewind.
        head.stamp = head.stamp.saturating_add(1).max(self.now.as_microsecond());
        let (audit, ledger) = (std::mem::take(&mut self.audit), std::mem::take(&mut self.restored_rows));
        invariant!(head.stamp > self.untouched.stamp, "the head's stamp rises");
        invariant!(
            audit.iter().all(|entry| entry.id <= head.audit_count),
            "the head counts every audit entry"
        );
        let commit = Commit { head, writes, settings, audit, ledger };
        self.store.ask(|records| records.commit(&commit))?;
        let made: Vec<_> = commit.writes.iter().map(|write| Made { write, revision: None }).collect();
        self.store.witness_commit(&commit.head, seat, &made, Some(&commit))?;
        if is_raised { self.store.ask(Records::finish_upgrade) } else { Ok(()) }
    }
}
