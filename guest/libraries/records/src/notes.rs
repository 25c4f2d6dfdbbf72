//! What a recovery, a restore or a change of many has to tell.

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
