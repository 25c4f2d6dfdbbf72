//! The last question, over whatever dialog has asked for something.

use egui::{Key, Label, RichText, Ui};
use seqmark_core::Name;

use crate::command::{Caution, Command};
use crate::design::field::Field;
use crate::design::widgets::{Tone, button, split};
use crate::settings::Connection;

pub struct Confirmation {
    caution: Caution,
    pub command: Command,
    typed: String,
}

impl Confirmation {
    pub fn new(caution: Caution, command: Command) -> Confirmation {
        Confirmation { caution, command, typed: String::new() }
    }

    /// Returns the answer, once there is one. Enter alone is none, since it may be the one that has asked.
    pub fn ui(&mut self, ui: &Ui, connection: Option<&Connection>) -> Option<bool> {
        let production = connection.filter(|connection| connection.production);
        let title = production.map_or("Are you sure?".into(), |each| format!("{} is production", each.name));
        let shown = super::modal(ui, &title, 400.0, 90.0, |ui| {
            ui.label(&self.caution.question);
            let (mut is_typed, mut is_entered) = (true, false);
            if let Some(phrase) = &self.caution.phrase {
                ui.add(Label::new(RichText::new(phrase).monospace()).wrap());
                let is_free = ui.memory(|memory| memory.focused().is_none());
                let field = Field::text("Type this to confirm").focus(is_free).show(ui, &mut self.typed);
                is_typed = Name::fold(self.typed.trim()) == Name::fold(phrase);
                is_entered =
                    is_typed && field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
            }
            let refusal = (!is_typed).then_some("Type the words first.");
            let buttons = |ui: &mut Ui| {
                [button(ui, "Confirm", Tone::Bad, refusal), button(ui, "Go back", Tone::Plain, None)]
            };
            let [is_confirmed, is_declined] = split(ui, |_| (), buttons);
            (is_confirmed || is_entered || is_declined).then_some(!is_declined)
        });
        shown.inner.or(shown.should_close().then_some(false))
    }
}
