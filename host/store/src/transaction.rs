//! One write to a store: the rules of `core`, applied to rows and audited.

use std::collections::BTreeMap;

use jiff::Timestamp;
use seqmark_api::AuditEntry;
use seqmark_core::{
    Change, Code, Counter, Name, Outcome, Record, Request, Reservation, Result, Rules,
    STORE_REPORTED_NAMES_MAX, check_room, report_rewind,
};

use crate::audit::{self, Fields};
use crate::clock::{Impatient, now_ms};
use crate::meter::Meter;
use crate::tables::{Entry, Head, Tables, damaged};

/// A row that the transaction has looked at. However many requests touch it, it is written once.
struct Touched {
    entry: Option<Entry>,
    stored: bool,
    dirty: bool,
}

/// A write in progress. Nothing that it returns may be shown to anyone until it has committed.
pub struct Transaction<'a> {
    pub(crate) tables: Tables<'a>,
    pub(crate) head: Head,
    head_before: Head,
    pub(crate) now: Timestamp,
    clock: Impatient,
    /// In order of key, which is far the quickest way to write many.
    touched: BTreeMap<Box<str>, Touched>,
}

impl<'a> Transaction<'a> {
    pub(crate) fn new(tables: Tables<'a>, head: Head) -> Transaction<'a> {
        Transaction {
            tables,
            head_before: head.clone(),
            head,
            now: Timestamp::now(),
            clock: Impatient::default(),
            touched: BTreeMap::new(),
        }
    }

    fn row(&mut self, name: &Name) -> Result<&mut Touched> {
        if !self.touched.contains_key(name.key()) {
            let entry = self.tables.entry(name.key())?;
            self.touched.insert(name.key().into(), Touched { stored: entry.is_some(), entry, dirty: false });
        }
        Ok(self.touched.get_mut(name.key()).expect("inserted above"))
    }

    /// A name's record, deleted or not.
    pub fn record(&mut self, name: &Name) -> Result<Option<&Record>> {
        Ok(self.row(name)?.entry.as_ref().map(|entry| &entry.record))
    }

    /// Where a sequence's counter is, if that is in the user's own database.
    pub(crate) fn counter(&mut self, name: &Name) -> Result<Option<Counter>> {
        Ok(self.record(name)?.and_then(Record::counter).cloned())
    }

    /// Replaces a name's record. One with a new version goes in the audit trail, as `action`.
    pub(crate) fn put(&mut self, record: Record, action: &str, actor: &str) -> Result<()> {
        let name = record.name().clone();
        let before = self.record(&name)?;
        if before == Some(&record) {
            return Ok(());
        }
        if before.map(Record::version) != Some(record.version()) {
            let was_only_reported = before.is_some_and(Record::is_only_reported);
            let (is_new, before) = (before.is_none(), audit::of_record(before));
            if is_new {
                self.admit_name()?;
            }
            if record.is_only_reported() != was_only_reported {
                let count = self.tables.reported_names()?;
                self.tables.set_reported_names(if was_only_reported {
                    count.saturating_sub(1)
                } else {
                    count + 1
                })?;
            }
            self.audit(actor, action, Some(&name), &before, &audit::of_record(Some(&record)))?;
        }
        let row = self.row(&name)?;
        row.entry = Some(Entry { record, meter: row.entry.take().and_then(|entry| entry.meter) });
        row.dirty = true;
        Ok(())
    }

    fn admit_name(&mut self) -> Result<()> {
        check_room(self.head.name_count)?;
        // With both of its tables emptied, every name would pass for a new one.
        if self.head.name_count == self.head_before.name_count
            && self.head.name_count > 0
            && !self.tables.has_names()?
        {
            return Err(damaged(&format!("it has none of its {} names", self.head.name_count)));
        }
        self.head.name_count += 1;
        Ok(())
    }

    /// Reserves a block. An error may still have something to commit: the record of a rewind.
    pub fn reserve(&mut self, request: &Request, actor: &str) -> Result<Reservation> {
        let mut slot = self.record(&request.name)?.cloned();
        let is_unknown = slot.is_none();
        if slot.as_ref().and_then(Record::counter).is_none() {
            report_rewind(&mut slot, request, actor)?;
        }
        // A name that autocreate would start again is always recorded. Its caller could make it anyway.
        if is_unknown
            && slot.is_some()
            && self.tables.reported_names()? >= STORE_REPORTED_NAMES_MAX
            && self.rules()?.options_for(&request.name).is_none()
        {
            return Err(Code::StoreRewound.error(format!(
                "the store does not know {}, and is at its limit of {STORE_REPORTED_NAMES_MAX} such reports; see `seqmark rewinds`",
                request.name
            )));
        }
        let result = seqmark_core::reserve(&mut slot, request, &self.clock, || self.tables.rules());
        if let Some(record) = slot {
            self.put(record, if result.is_ok() { "autocreate" } else { "rewound" }, actor)?;
        }
        result
    }

    /// Creates a sequence that is missing, if a draw would.
    pub fn autocreate(&mut self, name: &Name, actor: &str) -> Result<()> {
        let mut slot = self.record(name)?.cloned();
        if slot.as_ref().and_then(Record::definition).is_none()
            && let Some(options) = self.rules()?.options_for(name)
        {
            Change::Create(options).apply(&mut slot, name, now_ms())?;
        }
        slot.map_or(Ok(()), |record| self.put(record, "autocreate", actor))
    }

    /// Makes a change to a sequence. A counter in the user's database is not looked at, and
    /// catches up at the next draw.
    pub fn change(&mut self, name: &Name, change: &Change, actor: &str) -> Result<Outcome> {
        let mut slot = self.record(name)?.cloned();
        let mut outcome = change.apply(&mut slot, name, now_ms())?;
        if let Some(record) = slot {
            self.put(record, change.verb(), actor)?;
        }
        let now_ms = self.now.as_millisecond();
        outcome.sequence.activity = self.row(name)?.entry.as_ref().map(|entry| entry.activity(now_ms));
        Ok(outcome)
    }

    /// Counts IDs that were given out, towards a sequence's rate and history.
    pub fn count(&mut self, name: &Name, ids: u64) -> Result<()> {
        let now_ms = self.now.as_millisecond();
        let row = self.row(name)?;
        let Some(entry) = &mut row.entry else { return Ok(()) };
        row.dirty = true;
        let closed = entry.meter.get_or_insert_with(|| Box::new(Meter::new(now_ms))).add(ids, now_ms);
        closed.into_iter().try_for_each(|closed| self.tables.append_usage(name.key(), closed))
    }

    /// The autocreate rules.
    pub fn rules(&mut self) -> Result<Rules> {
        self.tables.rules()
    }

    /// Replaces the autocreate rules.
    pub fn set_rules(&mut self, rules: &Rules, actor: &str) -> Result<Rules> {
        let old = self.tables.rules()?;
        let new = old.replace(rules)?;
        if new != old {
            self.tables.set_rules(&new)?;
            self.audit(actor, "set-autocreate", None, &audit::of_rules(&old), &audit::of_rules(&new))?;
        }
        Ok(new)
    }

    pub(crate) fn audit(
        &mut self,
        actor: &str,
        action: &str,
        name: Option<&Name>,
        before: &Fields,
        after: &Fields,
    ) -> Result<()> {
        self.append_audit(AuditEntry {
            id: 0,
            at: Timestamp::from_millisecond(self.now.as_millisecond()).unwrap_or(self.now),
            actor: actor.into(),
            action: action.into(),
            sequence: name.map(|name| name.as_str().into()),
            changes: audit::differences(before, after),
        })
    }

    pub(crate) fn append_audit(&mut self, mut entry: AuditEntry) -> Result<()> {
        self.head.audit_count += 1;
        entry.id = self.head.audit_count;
        self.tables.append_audit(&entry.sequence.as_deref().map(Name::fold).unwrap_or_default(), &entry)
    }

    /// Writes what has changed. The caller commits.
    pub(crate) fn finish(mut self) -> Result<()> {
        // From the clock where that is later, so that stamps still rise after a rewind.
        let stamp = self.head.stamp.saturating_add(1).max(self.now.as_microsecond());
        for row in self.touched.values().filter(|row| row.dirty) {
            if let Some(entry) = &row.entry {
                self.tables.save_entry(entry, stamp, !row.stored)?;
                self.head.stamp = stamp;
            }
        }
        if self.head != self.head_before {
            self.tables.update_head(&self.head)?;
        }
        self.tables.failure.map_or(Ok(()), Err)
    }
}
