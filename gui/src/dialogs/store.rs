//! Recovering the whole store.

use egui::Ui;
use seqmark_core::{Recovered, parse_margin};

use super::{Form, Submit};
use crate::command::Command;
use crate::design::field::Field;
use crate::design::widgets::{Tone, check, note, notice};
use crate::write::{Done, Write};

#[derive(Default)]
pub struct RecoverStore {
    margin: String,
    allows_exhaustion: bool,
    /// It stays open, since the notes are work that is still to do.
    done: Option<Recovered>,
}

impl Form for RecoverStore {
    fn title(&self) -> String {
        "Recover the store".into()
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, _: &mut Vec<Command>) {
        if let Some(recovered) = &self.done {
            notice(ui, Tone::Good, &recovered.summary());
            return recovered.notes.iter().for_each(|text| drop(ui.label(text)));
        }
        ui.label("Every sequence moves on by a margin, and autocreate is switched off. First make sure that the old database cannot come back, and repeat any create, advance, import or alter that was lost.");
        Field::number("Margin, in IDs").example("1,000,000").focus(is_new).show_checked(
            ui,
            &mut self.margin,
            parse_margin,
        );
        note(
            ui,
            "Give more IDs than any one sequence can have reserved in the time that was lost. A gap is harmless, so be generous. Give 0 only if you know that nothing was lost.",
        );
        check(
            ui,
            &mut self.allows_exhaustion,
            "Allow exhaustion: go ahead if that leaves a sequence with no IDs",
        );
    }

    fn submit(&self) -> Option<Submit> {
        let allows_exhaustion = self.allows_exhaustion;
        let write =
            parse_margin(&self.margin).map(|margin| Write::RecoverStore { margin, allows_exhaustion });
        self.done.is_none().then_some(Submit::new("Move every sequence on", write))
    }

    fn dismissal(&self) -> Option<&'static str> {
        Some(if self.done.is_some() { "Close" } else { "Cancel" })
    }

    fn succeeded(&mut self, done: Done) {
        if let Done::Recovered(recovered) = done {
            self.done = Some(recovered);
        }
    }
}
