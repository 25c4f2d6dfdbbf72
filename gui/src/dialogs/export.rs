//! Choosing where to export the table.

use egui::Ui;

use super::{Form, Submit};
use crate::command::Command;
use crate::design::field::Field;
use crate::design::widgets::{Tone, button, note};
use crate::link::Filter;
use crate::write::Write;

pub struct Export {
    filter: Filter,
    path: String,
    replace: bool,
}

impl Export {
    pub fn new(filter: Filter) -> Export {
        let folder = dirs::download_dir().or_else(dirs::home_dir).unwrap_or_default();
        let name = jiff::ZonedDateTime::now().strftime("sequences-%Y-%m-%d.csv").to_string();
        Export { filter, path: folder.join(name).display().to_string(), replace: false }
    }
}

impl Form for Export {
    fn title(&self) -> String {
        "Export the table".into()
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, _: &mut Vec<Command>) {
        Field::text("File").focus(is_new).show(ui, &mut self.path);
        ui.checkbox(&mut self.replace, "Replace the file if it exists");
        note(
            ui,
            "Every row that matches the table's search is written. A cell that a spreadsheet would run as a formula, or round, starts with an apostrophe.",
        );
    }

    fn submit(&self) -> Option<Submit> {
        let write = Write::Export {
            path: self.path.trim().into(),
            filter: self.filter.clone(),
            replace: self.replace,
        };
        Some(Submit { label: "Export", tone: Tone::Accent, write: Ok(write) })
    }

    fn footer(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        commands.extend(button(ui, "Choose a file", Tone::Plain, None).then_some(Command::ChooseFile));
    }

    fn file_chosen(&mut self, path: String) {
        // The system's dialog has asked about replacing it.
        (self.path, self.replace) = (path, true);
    }
}
