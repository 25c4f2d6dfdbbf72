//! The databases that a sequence supplies, and how long each will last.

use egui::Ui;
use seqmark_api::{SupplyState, SupplyStatus};
use seqmark_core::Name;

use super::Scene;
use crate::command::Command;
use crate::design::format::{grouped, minute, per_second};
use crate::design::names;
use crate::design::theme::{self, SMALL, palette};
use crate::design::widgets::{Tone, button, cell, note, notice, pill, row_button, split, subtitle_row};
use crate::dialogs::Supply;

fn state(status: &SupplyStatus) -> (Tone, &'static str) {
    match status.state {
        SupplyState::Dry => (Tone::Bad, "Dry"),
        SupplyState::Failing => (Tone::Bad, "Failing"),
        SupplyState::Low => (Tone::Warn, "Low"),
        SupplyState::Stocked => (Tone::Good, "Stocked"),
    }
}

fn lasts(status: &SupplyStatus) -> String {
    let Some(left) = status.left else { return "It has not been read yet.".into() };
    let until = match status.rate.zip(status.runs_dry_at) {
        Some((rate, at)) => {
            format!("At {} a second, they would last until {} without Seqmark.", per_second(rate), minute(at))
        }
        None => "It is idle.".into(),
    };
    format!("It has {} keys left. {until}", grouped(left.0))
}

pub fn ui(ui: &mut Ui, scene: &mut Scene, name: &Name, supplies: &[SupplyStatus]) {
    ui.spacing_mut().item_spacing.y = SMALL;
    let refusal = scene.situation.role.and_then(crate::command::read_only);
    if subtitle_row(ui, "Databases that it supplies", |ui| {
        button(ui, "Supply a column", Tone::Plain, refusal)
    }) {
        scene.commands.push(Command::show(Supply::start(name)));
    }
    if supplies.is_empty() {
        note(
            ui,
            "A PostgreSQL column's own sequence can count through its blocks, with no change to the application.",
        );
    }
    for status in supplies {
        let ((tone, text), shown) = (state(status), format!("{} in {}", status.column, status.url));
        ui.separator();
        let left = |ui: &mut Ui| {
            cell(ui, 90.0, |ui| pill(ui, tone, text));
            names::label(ui, &shown, theme::body(), palette(ui).text);
        };
        let is_stopped = split(ui, left, |ui| row_button(ui, "Stop", &shown, scene.is_admin()));
        scene.commands.extend(is_stopped.then(|| Command::show(Supply::stop(name, status))));
        note(ui, lasts(status));
        status.warnings().iter().for_each(|warning| notice(ui, Tone::Bad, warning));
    }
}
