//! Advancing, restarting and deleting.

use egui::{RichText, Ui};
use seqmark_core::{Change, Code, Kind, Meaning, Name, Outcome, Result, Sequence, parse_number};

use super::{Form, Submit};
use crate::command::{Caution, Command};
use crate::design::field::{Field, optional};
use crate::design::format::{self, grouped};
use crate::design::widgets::{Tone, choice, facts, note, notice};
use crate::link::Snapshot;
use crate::write::Write;

/// Checks a change by the server's own rules, and gives what it would do.
fn try_out(sequence: &Sequence, change: Result<Change>) -> Result<(Write, Outcome)> {
    let change = change?;
    let outcome = change.preview(Some(sequence), &sequence.name, 0, format::now_ms())?.outcome;
    Ok((Write::Change(sequence.name.clone(), change), outcome))
}

fn positions(ui: &mut Ui, sequence: &Sequence, tried: &Result<(Write, Outcome)>) {
    let after = tried.as_ref().ok().map(|(_, outcome)| &outcome.sequence);
    let next =
        after.map_or(format::NONE.into(), |after| after.next.map_or("none: exhausted".into(), grouped));
    let next = match after.and_then(|after| after.next_number(format::now_ms())) {
        Some(number) => ("Next number today", number),
        None => ("Next ID afterwards", next),
    };
    facts(ui, [("Current value", format::id(sequence.tidemark)), next]);
}

pub struct Advance {
    sequence: Sequence,
    advance: seqmark_core::Advance,
    reason: String,
}

impl Advance {
    pub fn new(sequence: Sequence) -> Advance {
        Advance { sequence, advance: Default::default(), reason: String::new() }
    }

    fn tried(&self) -> Result<(Write, Outcome)> {
        let reason = Some(self.reason.trim().to_owned()).filter(|reason| !reason.is_empty());
        let advance =
            seqmark_core::Advance { value: self.advance.value.trim().into(), reason, ..self.advance.clone() };
        try_out(&self.sequence, Ok(Change::AdvanceBy(advance)))
    }
}

impl Form for Advance {
    fn title(&self) -> String {
        format!("Advance {}", self.sequence.name)
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, _: &mut Vec<Command>) {
        let (tried, format) = (self.tried(), self.sequence.kind().format());
        let past = if format.is_some() { "Past the last one used" } else { "Past a table's MAX(id)" };
        choice(ui, &mut self.advance.is_past, &[(false, "To a value"), (true, past)]);
        let field = if format.is_some() {
            Field::text("Value").hint("A number or an ID")
        } else {
            Field::number("Value")
        };
        field.problem(&tried).focus(is_new).show(ui, &mut self.advance.value);
        if format.is_some_and(|format| format.passes_for_ids()) {
            let meanings = [
                (None, "Whichever it is"),
                (Some(Meaning::Number), "It is a number"),
                (Some(Meaning::Id), "It is an ID"),
            ];
            choice(ui, &mut self.advance.meaning, &meanings);
        }
        if self.sequence.kind().has_ledger() {
            Field::text("Reason").hint("Optional, for whoever reads the ledger").show(ui, &mut self.reason);
        }
        positions(ui, &self.sequence, &tried);
        note(
            ui,
            match self.sequence.kind() {
                Kind::Ledger { .. } => {
                    "A number moves its own period. The ledger lists those in between for good: as earlier if you go past a number, and otherwise as skipped."
                }
                Kind::Scattered { .. } => {
                    "The value is a position in its range, and not an ID. As many IDs are skipped, for good."
                }
                _ => {
                    "The IDs in between become a gap, for good. Programs that are running keep the IDs that they already have."
                }
            },
        );
    }

    fn submit(&self) -> Option<Submit> {
        Some(Submit::new("Advance sequence", self.tried().map(|(write, _)| write)))
    }

    fn caution(&self) -> Option<Caution> {
        Caution::on_large_move(&self.sequence, &self.tried().ok()?.1.sequence)
    }
}

/// A restart or a delete, for which the name must be typed.
pub struct Destroy {
    sequence: Sequence,
    /// Where to restart. `None` for a delete.
    at: Option<String>,
    typed: String,
    /// What an autocreate rule will do after a delete.
    rule_note: Option<String>,
}

impl Destroy {
    pub fn restart(sequence: Sequence) -> Destroy {
        Destroy { at: Some(String::new()), ..Destroy::delete(sequence) }
    }

    pub fn delete(sequence: Sequence) -> Destroy {
        Destroy { sequence, at: None, typed: String::new(), rule_note: None }
    }

    fn tried(&self) -> Result<(Write, Outcome)> {
        let restart =
            |at: &String| optional(at, parse_number).map(|at| Change::Restart { at, allow_reuse: true });
        try_out(&self.sequence, self.at.as_ref().map_or(Ok(Change::Delete), restart))
    }
}

impl Form for Destroy {
    fn title(&self) -> String {
        format!("{} {}", if self.at.is_some() { "Restart" } else { "Delete" }, self.sequence.name)
    }

    fn see(&mut self, data: &Snapshot) {
        self.rule_note = data
            .rules
            .as_ref()
            .and_then(|rules| rules.note_on_deleting(&self.sequence.name, &self.sequence.definition));
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, _: &mut Vec<Command>) {
        let tried = self.tried();
        if let Some(at) = &mut self.at {
            notice(
                ui,
                Tone::Bad,
                "A restart can issue IDs a second time, which corrupts any data that still has them.",
            );
            Field::number("Restart at")
                .by_default(&grouped(self.sequence.definition.start))
                .problem(&tried)
                .show(ui, at);
            positions(ui, &self.sequence, &tried);
        } else {
            match &self.rule_note {
                Some(text) => notice(ui, Tone::Warn, text),
                None => drop(ui.label("Programs that draw from it will fail.")),
            }
            note(
                ui,
                "Its tidemark is kept. If it is undeleted, or its name is created again, it carries on from there.",
            );
        }
        ui.add(egui::Label::new(RichText::new(self.sequence.name.as_str()).monospace()).wrap());
        Field::text("Type its name to confirm").focus(is_new).show(ui, &mut self.typed);
    }

    fn submit(&self) -> Option<Submit> {
        let is_typed = Name::fold(self.typed.trim()) == self.sequence.name.key();
        let write = if is_typed {
            self.tried().map(|(write, _)| write)
        } else {
            Err(Code::Invalid.error("type the sequence's name first"))
        };
        Some(Submit {
            label: if self.at.is_some() { "Restart and allow reuse" } else { "Delete sequence" },
            tone: Tone::Bad,
            write,
        })
    }
}
