//! The audit trail.

use egui::{Label, RichText, ScrollArea, Ui};
use seqmark_api::{AuditEntry, AuditQuery, FieldChange, PAGE_ROWS_DEFAULT, Role};
use seqmark_core::Name;

use super::Scene;
use crate::design::field::{Field, optional};
use crate::design::format::{grouped, moment};
use crate::design::theme::{self, SMALL};
use crate::design::widgets::{Tone, button, cell, note, pill, placeholder, split, title};
use crate::link::Wants;

#[derive(Default)]
pub struct AuditView {
    sequence: String,
    /// Where each page after the first begins, up to the one shown.
    pages: Vec<u64>,
}

impl AuditView {
    fn query(&self) -> AuditQuery {
        let sequence = Name::parse(self.sequence.trim()).ok().map(Into::into);
        AuditQuery { sequence, before: self.pages.last().copied(), limit: None }
    }

    pub fn wants(&self) -> Wants {
        Wants { audit: Some(self.query()), ..Wants::default() }
    }

    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene) {
        let query = self.query();
        let entries =
            scene.data.audit.as_ref().filter(|(asked, _)| *asked == query).map(|(_, entries)| entries);
        let oldest = entries
            .filter(|entries| entries.len() as u64 == PAGE_ROWS_DEFAULT)
            .and_then(|entries| entries.last());
        split(
            ui,
            |ui| title(ui, "Audit trail"),
            |ui| {
                if button(ui, "Older", Tone::Plain, oldest.is_none().then_some("There is nothing older.")) {
                    self.pages.extend(oldest.map(|entry| entry.id));
                }
                if button(
                    ui,
                    "Newer",
                    Tone::Plain,
                    self.pages.is_empty().then_some("There is nothing newer."),
                ) {
                    self.pages.pop();
                }
            },
        );
        let checked = optional(self.sequence.trim(), Name::parse);
        let field = Field::text("Only this sequence").bare().hint("Only this sequence").problem(&checked);
        if cell(ui, 240.0, |ui| field.show(ui, &mut self.sequence)).changed() {
            self.pages.clear();
        }
        match entries {
            None => scene.absent(ui, scene.situation.role != Some(Role::Issuer), "the audit trail"),
            Some(entries) if entries.is_empty() => placeholder(
                ui,
                "No changes",
                "Every change to a sequence, a rule or a token is recorded here.",
                |_| (),
            ),
            Some(entries) => {
                ScrollArea::vertical().id_salt(query.before).auto_shrink(false).show(ui, |ui| {
                    super::scroll_by_keys(ui);
                    entries.iter().for_each(|entry| entry_ui(ui, entry, true));
                });
            }
        }
        if self.query() != query {
            ui.ctx().request_repaint();
        }
    }
}

/// A change, with its IDs grouped.
fn readable(change: &FieldChange) -> String {
    let value = |text: &Option<String>| {
        let number =
            text.as_ref().filter(|_| change.field != "description").and_then(|text| text.parse::<i64>().ok());
        number.map(grouped).or_else(|| text.clone())
    };
    FieldChange { field: change.field.clone(), from: value(&change.from), to: value(&change.to) }.to_string()
}

pub fn entry_ui(ui: &mut Ui, entry: &AuditEntry, with_name: bool) {
    let tone = match entry.action.as_str() {
        "create" | "create-token" => Tone::Good,
        "restart" | "delete" | "rewound" | "revoke-token" => Tone::Bad,
        "autocreate" | "set-autocreate" | "restore" | "restore-token" | "dismiss-rewind" => Tone::Warn,
        _ => Tone::Accent,
    };
    ui.scope(|ui| {
        (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (SMALL, 20.0);
        ui.separator();
        ui.horizontal_top(|ui| {
            cell(ui, 142.0, |ui| ui.label(RichText::new(moment(entry.at)).font(theme::digits(12.0)).weak()));
            cell(ui, 104.0, |ui| ui.label(&entry.actor));
            cell(ui, 108.0, |ui| pill(ui, tone, &entry.action));
            ui.vertical(|ui| {
                ui.add_space(2.0);
                if let Some(name) = entry.sequence.as_ref().filter(|_| with_name) {
                    ui.add(Label::new(name).truncate());
                }
                note(ui, entry.changes.iter().map(readable).collect::<Vec<_>>().join("  ·  "));
            });
        });
    });
}
