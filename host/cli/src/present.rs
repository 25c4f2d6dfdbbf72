//! IDs that an input has already, and that a new one must not repeat.

use std::collections::BTreeMap;

use anyhow::Result;
use seqmark_core::{Code, Name, Sequence};

use crate::draw::Drawer;

struct Watched {
    sequence: seqmark_core::Result<Sequence>,
    /// The furthest ID that it could still issue, and where that is.
    furthest: Option<(i64, u64, String)>,
}

pub struct Present<'a> {
    drawer: &'a Drawer,
    /// By key.
    sequences: BTreeMap<String, Watched>,
}

impl Present<'_> {
    pub fn new(drawer: &Drawer) -> Present<'_> {
        Present { drawer, sequences: BTreeMap::new() }
    }

    pub fn note(&mut self, name: &Name, id: i64, line: u64, input: &str) {
        let Some(Watched { sequence, furthest }) = self.sequences.get_mut(name.key()) else {
            let sequence = self.drawer.with_sequence(name, || self.drawer.store.describe(name));
            self.sequences.insert(name.key().into(), Watched { sequence, furthest: None });
            return self.note(name, id, line, input);
        };
        if let Ok(sequence) = sequence
            && sequence.could_issue(id)
            && furthest.as_ref().is_none_or(|(known, ..)| id.cmp(known) == sequence.definition.step.cmp(&0))
        {
            *furthest = Some((id, line, input.into()));
        }
    }

    /// Refuses if a sequence could still issue one of them.
    pub fn check(self) -> Result<()> {
        for Watched { sequence, furthest } in self.sequences.into_values() {
            let name = match sequence {
                // Only a draw makes autocreate act.
                Err(error) if error.code == Code::NotFound => {
                    Err(Code::NotFound.error(format!("{error}, or use --create")))
                }
                described => described.map(|sequence| sequence.name),
            }?;
            let Some((id, line, input)) = furthest else { continue };
            let word = shlex::try_quote(name.as_str())?;
            let advice = format!("first run: seqmark advance {word} --past {id}");
            let cause =
                format!("{input}: line {line} has the ID {id}, which {name} could still issue; {advice}");
            return Err(Code::WouldReissue.error(cause).into());
        }
        Ok(())
    }
}
