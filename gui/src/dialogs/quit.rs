//! What to do about the server that the app started.

use egui::Ui;

use super::Form;
use crate::command::Command;
use crate::design::widgets::{Tone, button};

pub struct Quit;

impl Form for Quit {
    fn title(&self) -> String {
        "Stop the server too?".into()
    }

    fn ui(&mut self, ui: &mut Ui, _: bool, _: &mut Vec<Command>) {
        ui.label("This app started the local server. If it stops, programs can draw no IDs from it until it is started again.");
    }

    fn footer(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        for (label, tone, stop_server) in
            [("Stop it and quit", Tone::Accent, true), ("Leave it running", Tone::Plain, false)]
        {
            commands.extend(button(ui, label, tone, None).then_some(Command::Quit { stop_server }));
        }
    }
}
