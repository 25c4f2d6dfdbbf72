//! The frame of a change to many sequences: first its preview, and then that and nothing else.

use egui::{ScrollArea, Ui};
use seqmark_api::Terms;
use seqmark_core::{Code, Result};

use super::{Form, Submit};
use crate::command::{Caution, Command};
use crate::design::format::{self, counted};
use crate::design::names;
use crate::design::theme::{self, SMALL, palette};
use crate::design::widgets::{Tone, button, card, cell, note, pill, subtitle};
use crate::write::{Batch, Done, Failed, Foreseen, Write};

const LINE_HEIGHT: f32 = 22.0;
const NOTES_MAX: usize = 3;

/// The fields that say what a batch is.
pub trait BatchForm {
    const TITLE: &str;

    fn ui(&mut self, ui: &mut Ui, is_new: bool);

    fn batch(&self) -> Result<Batch>;

    /// Where a chosen file's path goes, if it takes one.
    fn file(&mut self) -> Option<&mut String> {
        None
    }
}

pub struct Previewed<F> {
    form: F,
    has_file: bool,
    /// It counts only while the form still says this batch.
    preview: Option<(Batch, Preview)>,
}

struct Preview {
    summary: String,
    notes: Vec<String>,
    /// A name, an action and what it changes.
    lines: Vec<[String; 3]>,
    terms: Terms,
}

impl From<Foreseen> for Preview {
    fn from(foreseen: Foreseen) -> Preview {
        match foreseen {
            Foreseen::Plan(plan) => {
                let (summary, terms) = (plan.summary(true), Terms::as_planned(&plan));
                let rules =
                    plan.autocreate.iter().map(|rule| ["Autocreate".into(), "rule".into(), rule.to_string()]);
                let sequences = plan.sequences.into_iter().map(|each| {
                    [
                        each.name,
                        each.action,
                        each.changes.iter().map(format::change).collect::<Vec<_>>().join("  ·  "),
                    ]
                });
                Preview { summary, lines: rules.chain(sequences).collect(), notes: plan.notes, terms }
            }
            Foreseen::Imports(all, notes) => {
                let line = |each: seqmark_api::Imported| {
                    [
                        each.name,
                        each.action,
                        each.next
                            .map_or("exhausted".into(), |next| format!("next: {}", format::grouped(next.0))),
                    ]
                };
                let summary = format!("{} found.", counted(all.len() as u64, "sequence"));
                Preview {
                    summary,
                    lines: all.into_iter().map(line).collect(),
                    notes,
                    terms: Terms::default(),
                }
            }
        }
    }
}

impl Preview {
    fn ui(&self, ui: &mut Ui) {
        (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (SMALL, LINE_HEIGHT);
        subtitle(ui, &self.summary);
        let area = ScrollArea::vertical().id_salt("preview").max_height(6.5 * (LINE_HEIGHT + SMALL));
        area.min_scrolled_height(6.5 * (LINE_HEIGHT + SMALL)).auto_shrink([false, true]).show_rows(
            ui,
            LINE_HEIGHT,
            self.lines.len(),
            |ui, shown| {
                crate::design::widgets::scroll_by_page_keys(ui);
                for [name, action, changes] in &self.lines[shown] {
                    ui.horizontal(|ui| {
                        cell(ui, 170.0, |ui| names::label(ui, name, theme::body(), palette(ui).text));
                        cell(ui, 84.0, |ui| {
                            pill(ui, if action == "delete" { Tone::Bad } else { Tone::Accent }, action)
                        });
                        names::label(ui, changes, theme::caption(), palette(ui).weak);
                    });
                }
            },
        );
        self.notes.iter().take(NOTES_MAX).for_each(|text| drop(note(ui, text)));
        if self.notes.len() > NOTES_MAX {
            egui::CollapsingHeader::new(counted((self.notes.len() - NOTES_MAX) as u64, "more note"))
                .show(ui, |ui| self.notes[NOTES_MAX..].iter().for_each(|text| drop(note(ui, text))));
        }
    }
}

impl<F: BatchForm> Previewed<F> {
    pub fn new(mut form: F) -> Previewed<F> {
        Previewed { has_file: form.file().is_some(), form, preview: None }
    }

    fn preview(&self) -> Option<&Preview> {
        self.preview
            .as_ref()
            .filter(|(batch, _)| self.form.batch().as_ref() == Ok(batch))
            .map(|(_, preview)| preview)
    }
}

impl<F: BatchForm> Form for Previewed<F> {
    fn title(&self) -> String {
        F::TITLE.into()
    }

    fn width(&self) -> f32 {
        640.0
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, _: &mut Vec<Command>) {
        self.form.ui(ui, is_new);
        if let Some(preview) = self.preview() {
            let id = ui.scope_id().with("was shown");
            card(ui, |ui| preview.ui(ui));
            // In a small window it would appear below the edge.
            let pass = ui.ctx().cumulative_pass_nr();
            if ui.data_mut(|data| std::mem::replace(data.get_temp_mut_or(id, 0), pass)) + 1 < pass {
                ui.scroll_to_cursor_animation(None, egui::style::ScrollAnimation::none());
            }
        }
    }

    fn submit(&self) -> Option<Submit> {
        let write = |terms: &Terms| self.form.batch().map(|batch| Write::Batch(batch, terms.clone()));
        let Some(Preview { lines, terms, .. }) = self.preview() else {
            return Some(Submit::new("Preview", write(&Terms::DRY_RUN)));
        };
        let tone =
            if lines.iter().any(|[_, action, _]| action == "delete") { Tone::Bad } else { Tone::Accent };
        let write = if lines.is_empty() {
            Err(Code::Invalid.error("there is nothing to change"))
        } else {
            write(terms)
        };
        Some(Submit { label: "Make these changes", tone, write })
    }

    fn caution(&self) -> Option<Caution> {
        let lines = &self.preview()?.lines;
        let stopping = |verb| {
            Caution::on_stopping(verb, lines.iter().filter(|[_, action, _]| action == verb).count() as u64)
        };
        stopping("delete").or_else(|| stopping("pause"))
    }

    fn footer(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        commands.extend(
            (self.has_file && button(ui, "Choose a file", Tone::Plain, None)).then_some(Command::ChooseFile),
        );
        if self.preview().is_some() && button(ui, "Preview again", Tone::Plain, None) {
            commands
                .extend(self.form.batch().map(|batch| Command::Send(Write::Batch(batch, Terms::DRY_RUN))));
        }
    }

    fn succeeded(&mut self, done: Done) {
        if let Done::Foresaw(batch, foreseen) = done {
            self.preview = Some((batch, foreseen.into()));
        }
    }

    fn failed(&mut self, failed: Failed) -> Option<String> {
        self.preview = None;
        Some(failed.error.message)
    }

    fn file_chosen(&mut self, path: String) {
        if let Some(file) = self.form.file() {
            *file = path;
        }
    }
}
