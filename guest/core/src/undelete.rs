//! Sequences that are deleted, and bringing them back.

use crate::error::refuse;
use crate::{Extended, Name, Outcome, Record, Result, Sequence};

impl Record {
    /// The sequence as it last stood, if it is deleted. A report of a rewind alone is no sequence.
    pub fn deleted(&self) -> Option<Extended<Sequence>> {
        (self.deleted && !self.is_only_reported()).then(|| Extended::new(self.view(), self.extras.clone()))
    }

    /// Brings back the deleted sequence in `slot`, with all its settings. It goes on from its tidemark.
    pub fn undelete(slot: &mut Option<Record>, name: &Name, now_ms: u64) -> Result<Extended<Outcome>> {
        let record = match slot {
            Some(record) if !record.deleted => {
                refuse!(AlreadyExists, "the sequence {} is not deleted", record.name)
            }
            Some(record) if !record.is_only_reported() => record,
            _ => {
                refuse!(NotFound, "there is no deleted sequence {name}; `seqmark list --deleted` lists them")
            }
        };
        record.check_needs()?;
        (record.deleted, record.version) = (false, record.version + 1);
        record.pull_up(now_ms);
        let notes =
            record.extras.is_paused().then(|| "It was paused, and still is.".into()).into_iter().collect();
        Ok(record.outcome(notes, now_ms))
    }
}
