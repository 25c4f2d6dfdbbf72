//! The latest lines of a sequence's ledger, or that of one key.

use egui::Ui;
use seqmark_core::{Dates, Fate, LedgerLine, LedgerQuery, Name, check_key};

use super::Scene;
use crate::command::{Command, read_only};
use crate::design::field::Field;
use crate::design::format::minute;
use crate::design::names;
use crate::design::theme::{self, SMALL, palette};
use crate::design::widgets::{Tone, button, cell, note, pill, row_button, split, subtitle_row};
use crate::dialogs::{Export, Void};
use crate::export::Contents;

const LATEST_LINES: u8 = 12;

/// What has been typed above the lines.
#[derive(Default)]
pub struct Choice {
    key: String,
    from: String,
    to: String,
}

impl Choice {
    pub fn query(&self) -> LedgerQuery {
        let (from, to) = (Dates::parse(&self.from).ok(), Dates::parse(&self.to).ok());
        let key = check_key(self.key.trim()).ok().map(|()| self.key.trim().into());
        let totals = (key.is_none() && from.or(to).is_some()).then_some(true);
        LedgerQuery {
            limit: Some(LATEST_LINES.into()),
            latest: Some(true),
            key,
            from,
            to,
            totals,
            ..LedgerQuery::default()
        }
    }
}

pub fn ui(ui: &mut Ui, scene: &mut Scene, name: &Name, choice: &mut Choice) {
    ui.spacing_mut().item_spacing.y = SMALL;
    if !scene.data.has_overview() {
        return drop(note(ui, "An issuer token cannot read the ledger."));
    }
    subtitle_row(ui, "Ledger", |ui| {
        if button(ui, "Export the ledger", Tone::Plain, None) {
            scene.commands.push(Command::show(Export::new(
                Contents::Ledger(name.clone(), LedgerQuery { key: None, ..choice.query() }),
                Default::default(),
            )));
        }
        if button(ui, "Void a number", Tone::Plain, scene.situation.role.and_then(read_only)) {
            scene.commands.push(Command::show(Void::new(name, "")));
        }
    });
    ui.columns(3, |columns| {
        Field::text("Find a key").bare().hint("Find a key").show(&mut columns[0], &mut choice.key);
        Field::text("From").bare().hint("From 2030, 2030-12 or a day").show_checked(
            &mut columns[1],
            &mut choice.from,
            Dates::parse,
        );
        Field::text("To").bare().hint("To").show_checked(&mut columns[2], &mut choice.to, Dates::parse);
    });
    let wanted = (name.clone(), choice.query());
    match scene.data.ledger.as_ref().filter(|(asked, _)| *asked == wanted) {
        None => {}
        Some((_, page)) if page.lines.is_empty() => {
            note(
                ui,
                if wanted.1.key.is_some() {
                    "No number has this key."
                } else if wanted.1.totals.is_some() {
                    "No number has those dates."
                } else {
                    "No number has been issued yet."
                },
            );
        }
        Some((_, page)) => {
            page.totals.iter().for_each(|totals| drop(note(ui, format!("In all: {totals}."))));
            page.lines.iter().rev().take(LATEST_LINES.into()).for_each(|line| line_ui(ui, scene, name, line));
        }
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
    let facts = [
        line.key.clone(),
        line.date.map(|date| format!("dated {date}")),
        Some(line.remark()),
        line.actor.clone(),
        line.at.map(minute),
    ];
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
