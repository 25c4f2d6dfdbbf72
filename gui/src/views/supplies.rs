//! The databases that a sequence supplies, and how long each will last.

use egui::Ui;
use seqmark_api::{SupplyState, SupplyStatus};
use seqmark_core::Name;

use super::Scene;
use crate::command::Command;
use crate::design::format::{NONE, counted, grouped, per_second, span};
use crate::design::names;
use crate::design::theme::{self, MEDIUM, SMALL, palette};
use crate::design::widgets::{
    Tone, button, cell, figure, heading, note, notice, pill, right_cell, row_button, split, subtitle,
    subtitle_row,
};
use crate::dialogs::Supply;

const ROWS_MAX: usize = 12;
const FIGURES: [(&str, f32); 3] = [("Keys left", 110.0), ("Rate", 60.0), ("Would last", 90.0)];

fn state(status: &SupplyStatus) -> (Tone, &'static str) {
    match status.state {
        SupplyState::Dry => (Tone::Bad, "Dry"),
        SupplyState::Failing => (Tone::Bad, "Failing"),
        SupplyState::Low => (Tone::Warn, "Low"),
        SupplyState::Stocked => (Tone::Good, "Stocked"),
    }
}

fn time_left(at: jiff::Timestamp) -> String {
    span(at.duration_since(jiff::Timestamp::now()).as_secs_f64())
}

pub fn lasts(status: &SupplyStatus) -> String {
    let Some(left) = status.left else { return "It has not been read yet.".into() };
    let until = match status.rate.zip(status.runs_dry_at) {
        Some((rate, at)) => {
            format!("At {}, they would last {} without Seqmark.", per_second(rate), time_left(at))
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

/// Those of all sequences, which are in the order in which they would run dry.
pub fn list(ui: &mut Ui, scene: &mut Scene, supplies: &[SupplyStatus]) {
    subtitle(ui, "Supplies");
    ui.spacing_mut().item_spacing.y = SMALL / 2.0;
    let free = ui.available_width()
        - 72.0
        - FIGURES.iter().map(|(_, width)| width + MEDIUM).sum::<f32>()
        - 2.0 * MEDIUM;
    let (name_width, column_width) = (free * 0.3, free * 0.7);
    ui.horizontal(|ui| {
        for (text, width) in [("State", 72.0), ("Sequence", name_width), ("Column", column_width)] {
            cell(ui, width, |ui| heading(ui, text));
        }
        FIGURES.into_iter().for_each(|(text, width)| right_cell(ui, width, |ui| heading(ui, text)));
    });
    for status in supplies.iter().take(ROWS_MAX) {
        ui.separator();
        ui.horizontal(|ui| {
            let ((tone, text), column) = (state(status), format!("{} in {}", status.column, status.url));
            cell(ui, 72.0, |ui| pill(ui, tone, text));
            cell(ui, name_width, |ui| scene.link(ui, &status.sequence, name_width, Command::Open));
            cell(ui, column_width, |ui| names::label(ui, &column, theme::caption(), palette(ui).weak));
            let figures = [
                status.left.map_or(NONE.into(), |left| grouped(left.0)),
                per_second(status.rate.unwrap_or_default()),
                status.runs_dry_at.map_or("idle".into(), time_left),
            ];
            figures
                .into_iter()
                .zip(FIGURES)
                .for_each(|(text, (_, width))| figure(ui, width, text, palette(ui).text));
        });
    }
    if let more @ 1.. = supplies.len().saturating_sub(ROWS_MAX) {
        note(ui, format!("And {} that would last longer.", counted(more as u64, "more column")));
    }
}
