//! The columns that a sequence feeds, and whether each is safe.

use egui::Ui;
use seqmark_api::{ColumnCheck, ColumnProblem, Reconciliation};
use seqmark_core::Sequence;

use super::Scene;
use crate::command::Command;
use crate::design::format::{counted, grouped, minute, sentence};
use crate::design::names;
use crate::design::theme::{self, SMALL, palette};
use crate::design::widgets::{Tone, button, cell, note, notice, pill, row_button, split, subtitle_row};
use crate::dialogs::Cure;
use crate::write::Write;

const SHOWN_NUMBERS_MAX: usize = 10;

pub fn state(problem: Option<ColumnProblem>) -> (Tone, &'static str) {
    match problem {
        None => (Tone::Good, "Safe"),
        Some(ColumnProblem::Ahead) => (Tone::Bad, "Ahead"),
        Some(ColumnProblem::Counting) => (Tone::Bad, "Counting"),
        Some(ColumnProblem::Mismatch) => (Tone::Bad, "Mismatch"),
        Some(ColumnProblem::Narrow) => (Tone::Warn, "Too narrow"),
        Some(ColumnProblem::Unreadable) => (Tone::Warn, "Unreadable"),
    }
}

/// The button that cures a column, if one step can.
fn fix_button(ui: &mut Ui, scene: &mut Scene, check: &ColumnCheck) -> Option<()> {
    let cure = Cure::of(check)?;
    scene
        .commands
        .extend(row_button(ui, "Fix", &check.column, scene.is_admin()).then(|| Command::show(cure)));
    Some(())
}

pub fn ui(ui: &mut Ui, scene: &mut Scene, sequence: &Sequence, checks: &[ColumnCheck]) {
    ui.spacing_mut().item_spacing.y = SMALL;
    let refusal = (!scene.data.has_overview())
        .then_some("An issuer token cannot check columns.")
        .or(scene.is_busy.then_some("Waiting for the server…"));
    if subtitle_row(ui, "Columns that it feeds", |ui| button(ui, "Check now", Tone::Plain, refusal)) {
        scene.commands.push(Command::Send(Write::CheckColumns(sequence.name.clone())));
    }
    for feed in &sequence.definition.feeds {
        let check = checks.iter().find(|check| (&*check.column, &*check.url) == (&feed.path(), feed.url()));
        let (tone, text) = check.map_or((Tone::Plain, "Not checked"), |check| state(check.problem));
        ui.separator();
        let left = |ui: &mut Ui| {
            cell(ui, 90.0, |ui| pill(ui, tone, text));
            names::label(ui, &feed.to_string(), theme::body(), palette(ui).text);
        };
        split(ui, left, |ui| check.and_then(|check| fix_button(ui, scene, check)));
        if let Some(ColumnCheck { type_name, furthest, detail, checked_at, ledger, .. }) = check {
            let holds = match (ledger, furthest) {
                (Some(ledger), _) => {
                    format!("has {} that the ledger issued", counted(ledger.matched, "number"))
                }
                (_, Some(id)) => format!("has reached {}", grouped(id.0)),
                _ => "has no ID that could still be issued".into(),
            };
            let found = type_name.as_ref().map(|kind| format!("It is of the type {kind}, and {holds}."));
            note(
                ui,
                format!(
                    "{} Read at {}.",
                    found.filter(|_| detail.is_empty()).as_ref().unwrap_or(detail),
                    minute(*checked_at)
                ),
            );
            for (findings, what, is_mismatch) in ledger.iter().flat_map(Reconciliation::findings) {
                let shown = &findings.numbers[..findings.numbers.len().min(SHOWN_NUMBERS_MAX)];
                let more = findings.count - shown.len() as u64;
                let more = if more > 0 { format!(", and {} more", grouped(more)) } else { String::new() };
                notice(
                    ui,
                    if is_mismatch { Tone::Bad } else { Tone::Warn },
                    &sentence(&format!("{what}: {}{more}", shown.join(", "))),
                );
            }
        }
    }
}
