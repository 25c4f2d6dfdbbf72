//! An import keeps the definition of a sequence that is here already. This says where that is not the source's.

use std::collections::{HashMap, HashSet};

use seqmark_api::Imported;
use seqmark_core::{Each, Import, Name, Options, Result, SETTINGS};

use crate::output::say;
use crate::store::Store;

/// So that memory does not grow with the import.
const COMPARED_MAX: usize = 10_000;

#[derive(Default)]
pub struct Differences {
    /// The keys of the first that were here, and how many were in all.
    existing: HashSet<String>,
    count: usize,
}

impl Differences {
    pub fn note(&mut self, imported: &Imported) {
        if imported.action != "created" {
            self.existing.extend((self.count < COMPARED_MAX).then(|| Name::fold(&imported.name)));
            self.count += 1;
        }
    }

    /// `imports` goes through the source again.
    pub fn tell(self, store: &Store, imports: impl FnOnce(Each<Import>) -> Result<()>) -> Result<()> {
        let mut theirs = HashMap::new();
        if self.count > 0 {
            imports(&mut |import| {
                let key = import.name.key().to_owned();
                let options = import.options;
                let is_wanted = self.existing.contains(&key) && options != Options::default();
                theirs.extend(is_wanted.then_some((key, options)));
                Ok(())
            })?;
        }
        if theirs.is_empty() {
            return Ok(());
        }
        store.each_sequence(&mut |sequence| {
            let Some(theirs) = theirs.get(sequence.name.key()) else { return Ok(()) };
            let own = sequence.definition.options();
            // The start matters no more, and the columns are added.
            for setting in SETTINGS.iter().filter(|setting| !["start", "feeds"].contains(&setting.key)) {
                let own = own.get(setting).unwrap_or(setting.default.into());
                if let Some(value) = theirs.get(setting).filter(|value| *value != own) {
                    let (name, key) = (&sequence.name, setting.key);
                    say(format_args!("{name} keeps its {key} of {own:?}, where the source has {value:?}; `alter` changes it."));
                }
            }
            Ok(())
        })?;
        if self.count > COMPARED_MAX {
            say(format_args!(
                "Only the first {COMPARED_MAX} that were here already were compared with the source."
            ));
        }
        Ok(())
    }
}
