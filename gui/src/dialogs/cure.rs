//! The one step that makes a column safe again, or has its sequence warn in time.

use egui::Ui;
use seqmark_api::ColumnCheck;
use seqmark_core::{Advance, Change, Code, Name, Options, Result, Sequence};

use super::{Form, Submit};
use crate::command::Command;
use crate::design::format::{self, grouped, percent, sentence};
use crate::design::widgets::{Tone, facts, note, notice};
use crate::link::{Snapshot, Wants};
use crate::write::Write;

pub struct Cure {
    name: Name,
    check: ColumnCheck,
    change: Change,
    sequence: Option<Sequence>,
}

impl Cure {
    /// `None` if the column's problem has no such step.
    pub fn of(check: &ColumnCheck) -> Option<Cure> {
        let warn_at = |limit| Change::alter(Options { warn_at: Some(Some(limit)), ..Options::default() });
        let change = check
            .ahead
            .map(|id| Change::past_id(id.0))
            .or(check.ahead_number.as_deref().map(Advance::past_number).map(Change::AdvanceBy))
            .or(check.limit.map(|id| warn_at(id.0)))?;
        Some(Cure { name: Name::parse(&check.sequence).ok()?, check: check.clone(), change, sequence: None })
    }

    fn tried(&self) -> Result<(&Sequence, Sequence)> {
        let before = self
            .sequence
            .as_ref()
            .ok_or_else(|| Code::Unavailable.error("the sequence has not been fetched"))?;
        Ok((before, self.change.preview(Some(before), &self.name, 0, format::now_ms())?.outcome.sequence))
    }
}

impl Form for Cure {
    fn title(&self) -> String {
        format!("Fix {}", self.name)
    }

    fn width(&self) -> f32 {
        480.0
    }

    fn want(&self, wants: &mut Wants) {
        wants.detail = Some(self.name.clone());
    }

    fn see(&mut self, data: &Snapshot) {
        self.sequence = data.sequence(&self.name).cloned();
    }

    fn ui(&mut self, ui: &mut Ui, _: bool, _: &mut Vec<Command>) {
        ui.label(&self.check.detail);
        note(ui, format!("It is in {}.", self.check.url));
        match (self.tried(), self.check.ahead.map(|id| grouped(id.0)).or(self.check.ahead_number.clone())) {
            (Err(_), _) if self.sequence.is_none() => drop(ui.weak("Loading…")),
            (Err(error), _) => notice(ui, Tone::Bad, &sentence(&error.message)),
            (Ok((before, after)), Some(held)) => {
                facts(
                    ui,
                    [
                        ("The column holds", held),
                        ("First unreserved ID", format::id(before.next)),
                        ("Next ID afterwards", format::id(after.next)),
                    ],
                );
                note(
                    ui,
                    "The IDs in between become a gap. Servers drop their blocks within two seconds. Programs that hold blocks of their own keep them, so restart those.",
                );
            }
            (Ok((before, after)), None) => {
                facts(
                    ui,
                    [
                        ("Ceiling now", grouped(before.ceiling())),
                        ("Ceiling afterwards", grouped(after.ceiling())),
                        ("Used afterwards", percent(after.used())),
                    ],
                );
                note(
                    ui,
                    "No ID changes. The forecast and the warnings go by the ceiling, so that you can widen the column in time.",
                );
            }
        }
    }

    fn submit(&self) -> Option<Submit> {
        let label = if self.change.advance().is_some() { "Advance past it" } else { "Warn at its limit" };
        let write = self.tried().map(|_| Write::Change(self.name.clone(), self.change.clone()));
        Some(Submit::new(label, write))
    }
}
