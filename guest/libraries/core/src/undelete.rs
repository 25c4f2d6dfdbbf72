//! Sequences that are deleted, and bringing them back.

use crate::error::refuse;
use crate::{Change, Extended, FEEDS, Name, Options, Outcome, Record, Result, Sequence};

impl Record {
    /// The sequence as it last stood, if it is deleted. A report of a rewind alone is no sequence.
    pub fn deleted(&self) -> Option<Extended<Sequence>> {
        (self.deleted && !self.is_only_reported()).then(|| Extended::new(self.view(), self.extras.clone()))
    }

    /// Whether a draw may bring it back once it is deleted. Whoever draws from a name that is missing is
    /// ready only for IDs that count up by 1.
    pub(crate) fn may_return_by_itself(&self) -> bool {
        let definition = &self.definition;
        definition.is_consecutive()
            && definition.layout.is_none()
            && definition.counter.is_none()
            && self.extras.keys().all(|key| key == FEEDS)
    }

    /// Makes the sequence that is missing from `slot`, for a draw. One that was deleted comes back as it
    /// was, whatever the `options` are, or not at all.
    pub fn autocreate(slot: &mut Option<Record>, name: &Name, options: Options, now_ms: u64) -> Result<()> {
        match slot.as_ref().filter(|record| !record.is_only_reported()) {
            None => Change::Create(options).apply(slot, name, now_ms).map(drop),
            Some(record) if record.may_return_by_itself() => Record::undelete(slot, name, now_ms).map(drop),
            Some(record) => refuse!(
                NotFound,
                "the sequence {} was deleted, and has settings that a draw does not bring back; undelete it",
                record.name
            ),
        }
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
