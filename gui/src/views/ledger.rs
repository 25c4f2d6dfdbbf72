//! The latest lines of a sequence's ledger, or that of one key.

use egui::Ui;
use seqmark_core::{Fate, LedgerLine, LedgerQuery, Name, check_key};

use super::Scene;
use crate::command::{Command, read_only};
use crate::design::field::Field;
use crate::design::format::minute;
use crate::design::names;
use crate::design::theme::{self, SMALL, palette};
use crate::design::widgets::{Tone, button, cell, note, pill, row_button, split, subtitle_row};
use crate::dialogs::{Export, Void};
use crate::export::Contents;

const LATEST_LINES: u64 = 12;

/// What to show, given the key that has been typed.
pub fn query(key: &str) -> LedgerQuery {
    let mut query = LedgerQuery::default();
    (query.limit, query.latest) = (Some(LATEST_LINES), Some(true));
    query.key = check_key(key.trim()).ok().map(|()| key.trim().into());
    query
}

pub fn ui(ui: &mut Ui, scene: &mut Scene, name: &Name, key: &mut String) {
    ui.spacing_mut().item_spacing.y = SMALL;
    if !scene.data.has_overview() {
        return drop(note(ui, "An issuer token cannot read the ledger."));
    }
    subtitle_row(ui, "Ledger", |ui| {
        if button(ui, "Export the ledger", Tone::Plain, None) {
            scene
                .commands
                .push(Command::show(Export::new(Contents::Ledger(name.clone()), Default::default())));
        }
        if button(ui, "Void a number", Tone::Plain, scene.situation.role.and_then(read_only)) {
            scene.commands.push(Command::show(Void::new(name, "")));
        }
    });
    Field::text("Find a key").bare().hint("Find a key").show(ui, key);
    let wanted = (name.clone(), query(key));
    match scene.data.ledger.as_ref().filter(|(asked, _)| *asked == wanted) {
        None => {}
        Some((_, page)) if page.lines.is_empty() => {
            note(
                ui,
                if wanted.1.key.is_some() {
                    "No number has this key."
                } else {
                    "No number has been issued yet."
                },
            );
        }
        Some((_, page)) => page.lines.iter().rev().for_each(|line| line_ui(ui, scene, name, line)),
    }
}

fn line_ui(ui: &mut Ui, scene: &mut Scene, name: &Name, line: &LedgerLine) {
    let (tone, fate) = match line.fate {
        Fate::Issued => (Tone::Good, "Issued"),
        Fate::Voided => (Tone::Plain, "Voided"),
        Fate::Skipped => (Tone::Plain, "Skipped"),
        Fate::Earlier => (Tone::Plain, "Earlier"),
        Fate::InDoubt => (Tone::Warn, "In doubt"),
        _ => (Tone::Bad, "Missing"),
    };
    let facts = [line.key.clone(), Some(line.remark()), line.actor.clone(), line.at.map(minute)];
    let facts: Vec<_> = facts.into_iter().flatten().filter(|fact| !fact.is_empty()).collect();
    ui.separator();
    let numbers_width = ui.available_width() * 0.35;
    let left = |ui: &mut Ui| {
        cell(ui, 80.0, |ui| pill(ui, tone, fate));
        cell(ui, numbers_width, |ui| {
            names::label(ui, &line.numbers(), theme::digits(13.0), palette(ui).text)
        });
        cell(ui, ui.available_width(), |ui| {
            names::label(ui, &facts.join(" · "), theme::body(), palette(ui).weak)
        });
    };
    if split(ui, left, |ui| {
        line.fate == Fate::Issued && row_button(ui, "Void", &line.number, scene.is_admin())
    }) {
        scene.commands.push(Command::show(Void::new(name, &line.number)));
    }
}
