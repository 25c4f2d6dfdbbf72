//! Voiding a number of a ledger.

use egui::Ui;
use seqmark_core::{Code, Name};

use super::{Form, Submit};
use crate::command::Command;
use crate::design::field::Field;
use crate::design::widgets::{Tone, note};
use crate::write::Write;

pub struct Void {
    name: Name,
    number: String,
    reason: String,
}

impl Void {
    /// With an empty number, it asks for one.
    pub fn new(name: &Name, number: &str) -> Void {
        Void { name: name.clone(), number: number.into(), reason: String::new() }
    }
}

impl Form for Void {
    fn title(&self) -> String {
        format!("Void a number of {}", self.name)
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, _: &mut Vec<Command>) {
        let has_number = !self.number.is_empty();
        Field::text("Number").focus(is_new && !has_number).show(ui, &mut self.number);
        Field::text("Reason")
            .example("The order was cancelled")
            .focus(is_new && has_number)
            .show(ui, &mut self.reason);
        note(
            ui,
            "It stays in the ledger with this reason, and is never issued again. Its key is refused from now on. This cannot be undone.",
        );
    }

    fn submit(&self) -> Option<Submit> {
        let write = match [&self.number, &self.reason].map(|text| text.trim().to_owned()) {
            [number, reason] if !number.is_empty() && !reason.is_empty() => {
                Ok(Write::Void { name: self.name.clone(), number, reason })
            }
            _ => Err(Code::Invalid.error("give the number, and a reason")),
        };
        Some(Submit { label: "Void number", tone: Tone::Bad, write })
    }
}
