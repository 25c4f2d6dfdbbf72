//! What a recovery, a restore or a change of many has to tell.

use seqmark_core::{Feed, Record};

const NOTES_MAX: usize = 100;
const NAMED_MAX: usize = 5;

/// Names for a sentence: the first few, and a count of the rest.
#[derive(Default)]
pub(crate) struct Named(Vec<String>, u64);

impl Named {
    pub fn push(&mut self, name: impl ToString) {
        if self.0.len() < NAMED_MAX { self.0.push(name.to_string()) } else { self.1 += 1 }
    }

    /// `None` if there are none.
    pub fn listed(&self) -> Option<String> {
        let more = (self.1 > 0).then(|| format!(" and {} more", self.1));
        (!self.0.is_empty()).then(|| self.0.join(", ") + &more.unwrap_or_default())
    }
}

/// Sentences on single sequences, of which only so many are worth reading.
#[derive(Default)]
pub(crate) struct Notes(Vec<String>, u64);

impl Notes {
    pub fn extend(&mut self, notes: impl IntoIterator<Item = String>) {
        for note in notes {
            if self.0.len() < NOTES_MAX { self.0.push(note) } else { self.1 += 1 }
        }
    }
}

impl From<Notes> for Vec<String> {
    fn from(Notes(mut notes, more): Notes) -> Vec<String> {
        notes.extend((more > 0).then(|| format!("There are {more} more notes like these.")));
        notes
    }
}

/// Which password is to be given again, now that a record has come from a witness or a backup.
pub(crate) fn on_passwords(live: Option<&Record>, merged: &Record) -> Option<String> {
    let (name, has_login) = (merged.name(), |feed: &Feed| feed.url().contains('@'));
    let step = if merged.counter().is_some() && merged.counter() != live.and_then(Record::counter) {
        format!("set the counter of {name}")
    } else if live.and_then(Record::definition).is_none() && merged.definition()?.feeds.iter().any(has_login)
    {
        format!("give those of the columns that {name} feeds")
    } else {
        return None;
    };
    Some(format!("Witnesses and backups have no passwords, so {step} again."))
}
