//! IDs that an input has already, and that a new one must not repeat.

use std::collections::BTreeMap;

use anyhow::Result;
use seqmark_core::{Code, Name, Sequence};

use crate::draw::Drawer;
use crate::output::advance_past;

struct FurthestId {
    sequence: seqmark_core::Result<Sequence>,
    /// The furthest ID that it could still issue, and where that is.
    furthest: Option<(i64, u64, String)>,
    /// The first that a running program may hold.
    held: Option<(i64, u64, String)>,
}

/// What stands between an ID that an input has and a repeat.
enum Danger {
    Ahead(i64),
    Held(i64),
}

pub struct Present<'a> {
    drawer: &'a Drawer,
    /// What an input is counted in.
    unit: &'static str,
    /// The option by which the user vouches for IDs that are reserved already, unless that has been given.
    distrust: Option<&'static str>,
    /// By key.
    sequences: BTreeMap<String, FurthestId>,
}

impl Present<'_> {
    pub fn new<'a>(drawer: &'a Drawer, option: &'static str, is_given: bool) -> Present<'a> {
        Present { drawer, unit: "line", distrust: (!is_given).then_some(option), sequences: BTreeMap::new() }
    }

    pub fn counting(self, unit: &'static str) -> Self {
        Present { unit, ..self }
    }

    pub fn note(&mut self, name: &Name, id: i64, line: u64, input: &str) {
        self.note_if(name, line, input, |sequence| match sequence.could_issue(id) {
            true => Some(Danger::Ahead(id)),
            false => sequence.may_be_held(id).then_some(Danger::Held(id)),
        });
    }

    pub fn note_number(&mut self, name: &Name, number: &str, line: u64, input: &str) {
        // An apostrophe keeps a spreadsheet from taking it for something else.
        let spellings = [number.trim(), number.trim().trim_start_matches('\'')];
        self.note_if(name, line, input, |sequence| {
            let now_ms = seqmark_drivers::now_ms();
            let ahead =
                spellings.iter().find_map(|number| sequence.could_give(number, now_ms)).map(Danger::Ahead);
            ahead.or_else(|| {
                spellings.iter().find_map(|number| sequence.may_hold(number, now_ms)).map(Danger::Held)
            })
        });
    }

    fn note_if(&mut self, name: &Name, line: u64, input: &str, danger: impl Fn(&Sequence) -> Option<Danger>) {
        let Some(FurthestId { sequence, furthest, held }) = self.sequences.get_mut(name.key()) else {
            let sequence = self.drawer.with_sequence(name, || self.drawer.store.describe(name));
            self.sequences.insert(name.key().into(), FurthestId { sequence, furthest: None, held: None });
            return self.note_if(name, line, input, danger);
        };
        let Ok(sequence) = sequence else { return };
        let is_further = |id: i64, known: &i64| id.cmp(known) == sequence.definition.step.cmp(&0);
        match danger(sequence) {
            Some(Danger::Ahead(id)) if furthest.as_ref().is_none_or(|(known, ..)| is_further(id, known)) => {
                *furthest = Some((id, line, input.into()));
            }
            Some(Danger::Held(id)) if held.is_none() => *held = Some((id, line, input.into())),
            _ => {}
        }
    }

    /// Refuses if a sequence could still issue one of them.
    pub fn check(self) -> Result<()> {
        for FurthestId { sequence, furthest, held } in self.sequences.into_values() {
            let Sequence { name, definition, .. } = match sequence {
                // Only a draw makes autocreate act.
                Err(error) if error.code == Code::NotFound => {
                    Err(Code::NotFound.error(format!("{error}, or use --create")))
                }
                described => described,
            }?;
            if let Some(((id, line, input), option)) = held.zip(self.distrust).filter(|_| furthest.is_none())
            {
                let cause = format!(
                    "{input}: {} {line} has the ID {id}, which a running server or program may have reserved from {name}, and may yet issue; \
                     if {name} gave it that ID, or once they have all been restarted, add {option}",
                    self.unit
                );
                return Err(Code::WouldReissue.error(cause).into());
            }
            let Some((id, line, input)) = furthest else { continue };
            let advice = match definition.kind.is_scattered() {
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
