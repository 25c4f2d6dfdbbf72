//! A form, which a command can show, and which can give commands.

use egui::Ui;
use seqmark_core::Result;

use super::{Caution, Command};
use crate::design::widgets::Tone;
use crate::link::{Snapshot, Wants};
use crate::write::{Done, Failed, Write};

/// A dialog's main button.
pub struct Submit {
    pub label: &'static str,
    pub tone: Tone,
    /// What it sends, or why it cannot yet.
    pub write: Result<Write>,
}

impl Submit {
    /// For what is not dangerous.
    pub fn new(label: &'static str, write: Result<Write>) -> Submit {
        Submit { label, tone: Tone::Accent, write }
    }
}

/// What a dialog has in its frame.
pub trait Form {
    fn title(&self) -> String;

    fn width(&self) -> f32 {
        440.0
    }

    /// `is_new` is true when a field should take the keyboard.
    fn ui(&mut self, ui: &mut Ui, is_new: bool, commands: &mut Vec<Command>);

    fn submit(&self) -> Option<Submit> {
        None
    }

    /// What to ask before that is sent.
    fn caution(&self) -> Option<Caution> {
        None
    }

    /// What goes at the left of the buttons.
    fn footer(&self, _: &mut Ui, _: &mut Vec<Command>) {}

    /// The label of the button that closes it, if it has one.
    fn dismissal(&self) -> Option<&'static str> {
        Some("Cancel")
    }

    /// Takes a result that is to be shown here, with the dialog still open.
    fn succeeded(&mut self, _: Done) {}

    /// Returns what is left for the frame to say.
    fn failed(&mut self, failed: Failed) -> Option<String> {
        Some(failed.error.message)
    }

    /// The name to suggest, if its file is one to write.
    fn saves_as(&self) -> Option<String> {
        None
    }

    fn file_chosen(&mut self, _: String) {}

    /// Adds what it needs fetched.
    fn want(&self, _: &mut Wants) {}

    /// Takes what it needs from what has been fetched.
    fn see(&mut self, _: &Snapshot) {}
}
