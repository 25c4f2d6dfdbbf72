//! What a recovery, a restore or a change of many has to tell.

const NOTES_MAX: usize = 100;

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
