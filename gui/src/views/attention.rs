//! The list of what needs an operator.

use egui::{Label, RichText, Ui};

use super::Scene;
use super::concerns::{Concern, FAILING_FOR};
use crate::command::Command;
use crate::design::theme::{self, SMALL};
use crate::design::widgets::{Tone, button, card, cell, pill, right_cell, row_button, subtitle_row};

/// So many are shown until the operator asks for all.
const FIRST_ROWS: usize = 6;

pub fn ui(ui: &mut Ui, scene: &mut Scene, concerns: Vec<Concern>, shows_all: &mut bool) {
    if concerns.is_empty() {
        return;
    }
    if concerns.iter().any(|concern| concern.kind == "Refused") {
        ui.ctx().request_repaint_after(FAILING_FOR.unsigned_abs());
    }
    card(ui, |ui| {
        ui.spacing_mut().item_spacing.y = SMALL / 2.0;
        let toggle =
            if *shows_all { "Show the worst".into() } else { format!("Show all {}", concerns.len()) };
        *shows_all ^= subtitle_row(ui, "Needs attention", |ui| {
            concerns.len() > FIRST_ROWS && button(ui, &toggle, Tone::Plain, None)
        });
        let shown = if *shows_all { concerns.len() } else { FIRST_ROWS };
        concerns.into_iter().take(shown).for_each(|concern| row(ui, scene, concern));
    });
}

fn row(ui: &mut Ui, scene: &mut Scene, Concern { rank, kind, sequence, text, remedy }: Concern) {
    ui.separator();
    ui.horizontal_top(|ui| {
        cell(ui, 92.0, |ui| pill(ui, rank.tone(), kind));
        let width = (ui.available_width() * 0.2).min(200.0);
        cell(ui, width, |ui| match &sequence {
            Some(name) => scene.link(ui, name, width, Command::Open),
            None => drop(ui.weak(if matches!(kind, "Refused" | "Was refused") {
                "Any sequence"
            } else {
                "The store"
            })),
        });
        let width = ui.available_width() - 112.0;
        ui.vertical(|ui| {
            ui.set_width(width);
            ui.add_space(6.0);
            ui.add(Label::new(RichText::new(text).font(theme::caption())).wrap());
        });
        let Some(remedy) = remedy else { return };
        let is_enabled = remedy.only_shows() || (scene.is_admin() && !scene.is_busy);
        if right_cell(ui, ui.available_width(), |ui| row_button(ui, remedy.verb, &remedy.object, is_enabled))
        {
            scene.commands.push(remedy.command);
        }
    });
}
