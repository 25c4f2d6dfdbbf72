//! Choosing what to write to a file, and where.

use egui::Ui;
use seqmark_api::Role;

use super::{Form, Submit};
use crate::command::Command;
use crate::design::field::Field;
use crate::design::widgets::{Tone, button, check, choice, note};
use crate::export::Contents;
use crate::link::{Filter, Snapshot};
use crate::write::Write;

const CHOICES: [(&Contents, &str); 3] = [
    (&Contents::Table, "The table"),
    (&Contents::Definitions, "Definitions"),
    (&Contents::Backup, "A backup"),
];

pub struct Export {
    contents: Contents,
    /// How many of the choices the token may use.
    allowed: usize,
    filter: Filter,
    path: String,
    replace: bool,
}

fn file_name(contents: &Contents) -> String {
    let pattern = match contents {
        Contents::Table => "sequences-%Y-%m-%d.csv",
        Contents::Definitions => "sequences.toml",
        Contents::Backup => "seqmark-%Y-%m-%d-%H%M.backup",
        Contents::Ledger(..) => "ledger-%Y-%m-%d.csv",
    };
    jiff::ZonedDateTime::now().strftime(pattern).to_string()
}

impl Export {
    pub fn new(contents: Contents, filter: Filter) -> Export {
        let folder = dirs::download_dir().or_else(dirs::home_dir).unwrap_or_default();
        Export {
            path: folder.join(file_name(&contents)).display().to_string(),
            contents,
            allowed: 1,
            filter,
            replace: false,
        }
    }
}

impl Form for Export {
    fn title(&self) -> String {
        "Export to a file".into()
    }

    fn see(&mut self, data: &Snapshot) {
        self.allowed = match data.server.token.role {
            Role::Admin => 3,
            Role::Viewer => 2,
            Role::Issuer => 1,
        };
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, _: &mut Vec<Command>) {
        let mut chosen = &self.contents;
        if !matches!(chosen, Contents::Ledger(..)) {
            choice(ui, &mut chosen, &CHOICES[..self.allowed]);
        }
        if *chosen != self.contents {
            self.contents = chosen.clone();
            let path = std::path::Path::new(self.path.trim()).with_file_name(file_name(&self.contents));
            (self.path, self.replace) = (path.display().to_string(), false);
        }
        Field::text("File").focus(is_new).show(ui, &mut self.path);
        check(ui, &mut self.replace, "Replace the file if it exists");
        note(
            ui,
            match self.contents {
                Contents::Table => {
                    "CSV of every sequence that matches the table's search. A cell that a spreadsheet would run as a formula, or round, starts with an apostrophe."
                }
                Contents::Definitions => {
                    "The settings of every sequence that matches the table's search, and the autocreate rules, to keep in git and apply. It does not say how far each has got, so it is no backup."
                }
                Contents::Ledger(..) => {
                    "CSV of what the ledger shows, on all its pages, with the times in the sequence's zone. A cell that a spreadsheet would run as a formula, or take for a date or a number, starts with an apostrophe."
                }
                Contents::Backup => {
                    "The whole store, as it is now. Draws go on meanwhile. Restore it under Recovery."
                }
            },
        );
    }

    fn submit(&self) -> Option<Submit> {
        let write = Write::Export {
            contents: self.contents.clone(),
            path: self.path.trim().into(),
            filter: self.filter.clone(),
            replace: self.replace,
        };
        Some(Submit::new("Write the file", Ok(write)))
    }

    fn footer(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        commands.extend(button(ui, "Choose a file", Tone::Plain, None).then_some(Command::ChooseFile));
    }

    fn saves_as(&self) -> Option<String> {
        Some(file_name(&self.contents))
    }

    fn file_chosen(&mut self, path: String) {
        // The system's dialog has asked about replacing it.
        (self.path, self.replace) = (path, true);
    }
}
