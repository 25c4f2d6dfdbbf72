//! The files that a recovery is given: witnesses, and a backup.

use std::path::Path;

use egui::{Key, Ui};
use seqmark_core::Recovery;

use crate::command::{Action, Command};
use crate::design::field::Field;
use crate::design::format::{ago, moment};
use crate::design::names;
use crate::design::theme::{self, palette};
use crate::design::widgets::{Tone, button, cell, note, notice, pill, row_button, split, subtitle_row};
use crate::link::Snapshot;
use crate::recovery::{Plan, Rehearsed};

#[derive(Default)]
pub struct Sources {
    typed: String,
    problem: Option<String>,
    witnesses: Vec<String>,
    pub backup: Option<String>,
    pub takes_focus: bool,
}

fn file_ui(ui: &mut Ui, kind: &str, path: &str) -> bool {
    let left = |ui: &mut Ui| {
        cell(ui, 68.0, |ui| pill(ui, Tone::Accent, kind));
        names::label(ui, path, theme::body(), palette(ui).text);
    };
    split(ui, left, |ui| row_button(ui, "Remove", path, true))
}

impl Sources {
    pub fn plan(&self, recovery: Recovery) -> Plan {
        Plan { recovery, witnesses: self.witnesses.clone(), backup: self.backup.clone() }
    }

    /// What is no backup is taken for a witness's file, and the rehearsal says if it is neither.
    pub fn add(&mut self, path: &str) {
        if !Path::new(path).is_file() {
            return self.problem = Some(format!("There is no file at {path}."));
        } else if seqmark_formats::backups::is_backup(path.as_ref()) {
            self.backup = Some(path.into());
        } else if !self.witnesses.iter().any(|known| known == path) {
            self.witnesses.push(path.into());
        }
        (self.typed, self.problem) = Default::default();
    }

    pub fn ui(
        &mut self,
        ui: &mut Ui,
        data: Option<&Snapshot>,
        rehearsed: Option<&Rehearsed>,
        is_admin: bool,
        commands: &mut Vec<Command>,
    ) {
        let can_back_up = is_admin && data.is_some_and(|data| data.store.gone_back.is_none());
        if subtitle_row(ui, "Backups and witnesses", |ui| {
            can_back_up && button(ui, "Back up", Tone::Plain, None)
        }) {
            commands.push(Command::Do(Action::BackUp));
        }
        if let Some(overview) = data.and_then(|data| data.overview.as_ref()) {
            note(
                ui,
                match &overview.last_backup {
                    Some(last) => format!(
                        "The last backup was made {}, at {} by {}.",
                        ago(last.at),
                        moment(last.at),
                        last.actor
                    ),
                    None => "The store knows of no backup.".into(),
                },
            );
        }
        if !is_admin {
            return;
        } else if self.backup.is_none() && rehearsed.is_some_and(|found| found.rehearsal.missing_at.is_some())
        {
            notice(
                ui,
                Tone::Warn,
                "Add your latest backup, if you have one. Without it, the audit trail is lost.",
            );
        }
        ui.push_id("field", |ui| {
            let field = Field::text("Add a backup to restore, or a witness's file")
                .example("/backups/seqmark.backup");
            let field = field.focus(std::mem::take(&mut self.takes_focus)).show(ui, &mut self.typed);
            let (path, is_entered) = (
                self.typed.trim().to_owned(),
                field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)),
            );
            ui.horizontal(|ui| {
                let refusal = path.is_empty().then_some("Type the file's path first.");
                if button(ui, "Add the file", Tone::Plain, refusal) || (is_entered && refusal.is_none()) {
                    self.add(&path);
                }
                commands
                    .extend(button(ui, "Choose a file", Tone::Plain, None).then_some(Command::ChooseFile));
            });
        });
        self.problem.iter().for_each(|problem| notice(ui, Tone::Bad, problem));
        self.witnesses.retain(|path| !file_ui(ui, "Witness", path));
        self.backup.take_if(|path| file_ui(ui, "Backup", path));
        if let Some(at) = self.backup.as_ref().and(rehearsed).and_then(|found| found.rehearsal.backup_made_at)
        {
            note(
                ui,
                format!(
                    "This one was made {}, at {}. Restoring it moves no sequence back.",
                    ago(at),
                    moment(at)
                ),
            );
        }
    }
}
