//! All that a store keeps for one name.

use std::borrow::Cow;

use seqmark_core::{Activity, Name, Record, Sequence};
use serde::{Deserialize, Serialize};

use crate::callers::Direct;
use crate::job::Phase;
use crate::roll::Marks;
use crate::{Closed, Head, Meter};

/// All that a store keeps for one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    /// The definition and position. `None` while a job is about to create it.
    pub record: Option<Record>,
    /// How fast it is being used. `None` until it first is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meter: Option<Box<Meter>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) direct: Option<Box<Direct>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) staged: Option<Box<Staged>>,
    #[serde(default, skip_serializing_if = "Marks::is_empty")]
    pub(crate) marks: Marks,
}

/// What a run of work adds to its sequence's usage.
#[derive(Clone, Copy, Default)]
pub(crate) struct Used {
    pub ids: u64,
    /// The part that went to direct holders, and their requests.
    pub direct: [u64; 2],
}

/// What a job is to make of a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Staged {
    pub job: u64,
    pub record: Record,
    /// For a change, which replaces the definition: its verb. An import or a restore keeps the definition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verb: Option<String>,
}

impl Staged {
    /// Its final form, given what draws have made of the record meanwhile.
    pub fn over(&self, live: Option<&Record>) -> Record {
        let planned = self.record.clone();
        if self.verb.is_some() { planned.edited_over(live) } else { planned.planned_over(live) }
    }
}

impl From<Record> for Stored {
    fn from(record: Record) -> Stored {
        Stored { record: Some(record), ..Stored::default() }
    }
}

impl Stored {
    /// Its name, unless it is empty.
    pub fn name(&self) -> Option<&Name> {
        self.record.as_ref().or(self.staged.as_ref().map(|staged| &staged.record)).map(Record::name)
    }

    /// Whether there is nothing to keep.
    pub fn is_empty(&self) -> bool {
        self.name().is_none()
    }

    /// How far the job that has staged this has got. One that the head does not know was undone.
    pub(crate) fn phase(&self, head: &Head) -> Option<Phase> {
        let staged = self.staged.as_ref()?;
        Some(
            head.state
                .job
                .as_ref()
                .filter(|job| job.id == staged.job)
                .map_or(Phase::Undoing, |job| job.phase),
        )
    }

    /// Whether a job that has staged this is decided or undone.
    pub(crate) fn is_stale(&self, head: &Head) -> bool {
        self.phase(head).is_some_and(|phase| phase != Phase::Staging)
    }

    /// Whether a job is to change what its counters become.
    pub(crate) fn is_renumbering(&self) -> bool {
        let both = self.staged.as_ref().zip(self.record.as_ref());
        both.is_some_and(|(staged, record)| !staged.record.numbers_like(record))
    }

    /// The record as users are to see it.
    pub(crate) fn current(&self, head: &Head) -> Option<Cow<'_, Record>> {
        match &self.staged {
            Some(staged) if self.phase(head) == Some(Phase::Decided) => {
                Some(Cow::Owned(staged.over(self.record.as_ref())))
            }
            _ => self.record.as_ref().map(Cow::Borrowed),
        }
    }

    /// The sequence as it stands at a time, unless it is deleted.
    pub(crate) fn sequence(&self, head: &Head, now_ms: u64) -> Option<Sequence> {
        Some(Sequence { activity: Some(self.activity(now_ms)), ..self.current(head)?.sequence_at(now_ms)? })
    }

    pub(crate) fn activity(&self, now_ms: u64) -> Activity {
        self.meter.as_ref().map(|meter| meter.activity(now_ms.cast_signed())).unwrap_or_default()
    }

    /// Counts IDs that were given out, and returns the windows of usage that this closes.
    pub(crate) fn count(&mut self, used: Used, now_ms: u64) -> Vec<Closed> {
        if used.ids == 0 || self.record.is_none() {
            return Vec::new();
        }
        let now_ms = now_ms.cast_signed();
        let mut closed = self.meter.get_or_insert_with(|| Box::new(Meter::new(now_ms))).add(used.ids, now_ms);
        if used.direct[1] > 0 {
            closed.extend(self.direct.get_or_insert_default().add(used.direct, now_ms));
        }
        closed
    }
}
