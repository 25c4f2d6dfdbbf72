//! IDs that an input has already, and that a new one must not repeat.

use std::collections::BTreeMap;

use anyhow::Result;
use seqmark_core::{Code, Extended, Name, Sequence};

use crate::draw::Drawer;
use crate::output::advance_past;

struct FurthestId {
    sequence: seqmark_core::Result<Extended<Sequence>>,
    /// The furthest ID that it could still issue, and where that is.
    furthest: Option<(i64, u64, String)>,
}

pub struct Present<'a> {
    drawer: &'a Drawer,
    /// What an input is counted in.
    unit: &'static str,
    /// By key.
    sequences: BTreeMap<String, FurthestId>,
}

impl Present<'_> {
    pub fn new(drawer: &Drawer) -> Present<'_> {
        Present { drawer, unit: "line", sequences: BTreeMap::new() }
    }

    pub fn counting(self, unit: &'static str) -> Self {
        Present { unit, ..self }
    }

    pub fn note(&mut self, name: &Name, id: i64, line: u64, input: &str) {
        self.note_if(name, line, input, |sequence| sequence.could_give_id(id).then_some(id));
    }

    pub fn note_number(&mut self, name: &Name, number: &str, line: u64, input: &str) {
        // An apostrophe keeps a spreadsheet from taking it for something else.
        let spellings = [number.trim(), number.trim().trim_start_matches('\'')];
        self.note_if(name, line, input, |sequence| {
            spellings.iter().find_map(|number| sequence.could_give(number, seqmark_store::now_ms()))
        });
    }

    fn note_if(
        &mut self,
        name: &Name,
        line: u64,
        input: &str,
        ahead: impl Fn(&Extended<Sequence>) -> Option<i64>,
    ) {
        let Some(FurthestId { sequence, furthest }) = self.sequences.get_mut(name.key()) else {
            let sequence = self.drawer.with_sequence(name, || self.drawer.store.describe_extended(name));
            self.sequences.insert(name.key().into(), FurthestId { sequence, furthest: None });
            return self.note_if(name, line, input, ahead);
        };
        if let Ok(sequence) = sequence
            && let Some(id) = ahead(sequence)
            && furthest.as_ref().is_none_or(|(known, ..)| id.cmp(known) == sequence.definition.step.cmp(&0))
        {
            *furthest = Some((id, line, input.into()));
        }
    }

    /// Refuses if a sequence could still issue one of them.
    pub fn check(self) -> Result<()> {
        for FurthestId { sequence, furthest } in self.sequences.into_values() {
            let Extended { base: Sequence { name, .. }, extras, .. } = match sequence {
                // Only a draw makes autocreate act.
                Err(error) if error.code == Code::NotFound => {
                    Err(Code::NotFound.error(format!("{error}, or use --create")))
                }
                described => described,
            }?;
            let Some((id, line, input)) = furthest else { continue };

            let advice = match extras.is_scattered() {
                true => "it is scattered, so it cannot be moved past that; stamp the rows that have no ID by themselves".into(),
                false => format!("first run: {}", advance_past(name.as_str(), id)),
            };
            let cause = format!(
                "{input}: {} {line} has the ID {id}, which {name} could still issue; {advice}",
                self.unit
            );
            return Err(Code::WouldReissue.error(cause).into());
        }
        Ok(())
    }
}
