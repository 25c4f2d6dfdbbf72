//! Dialogs that only ask whether to go ahead.

use egui::Ui;
use seqmark_core::{Change, Name};

use super::{Form, Submit};
use crate::command::Command;
use crate::design::widgets::{Tone, note};
use crate::write::Write;

pub struct Question {
    title: String,
    /// What will happen, and a remark.
    text: [&'static str; 2],
    label: &'static str,
    tone: Tone,
    write: Write,
}

impl Question {
    pub fn pause(name: Name) -> Question {
        Question {
            title: format!("Pause {name}"),
            text: [
                "Within two seconds every server refuses to issue from it, until it is resumed.",
                "Programs that hold blocks of their own keep issuing the IDs that they already have, and are refused when they ask for more.",
            ],
            label: "Pause sequence",
            tone: Tone::Bad,
            write: Write::Change(name, Change::pausing(true)),
        }
    }

    pub fn revoke(name: Name) -> Question {
        Question {
            title: format!("Revoke {name}"),
            text: [
                "Whoever uses this token will be refused within two seconds. It cannot be brought back.",
                "To stop it only for a while, limit it instead.",
            ],
            label: "Revoke token",
            tone: Tone::Bad,
            write: Write::RevokeToken(name),
        }
    }

    pub fn upgrade() -> Question {
        Question {
            title: "Upgrade the store".into(),
            text: [
                "In format 3, a store that has gone back is recovered with no margin, and servers do that by themselves.",
                "Servers and programs of releases 1.0.0 and 1.1.0 that open the store will refuse it from then on, so replace those first. Their HTTP clients keep working. This cannot be undone.",
            ],
            label: "Upgrade",
            tone: Tone::Accent,
            write: Write::Upgrade,
        }
    }
}

impl Form for Question {
    fn title(&self) -> String {
        self.title.clone()
    }

    fn ui(&mut self, ui: &mut Ui, _: bool, _: &mut Vec<Command>) {
        ui.label(self.text[0]);
        note(ui, self.text[1]);
    }

    fn submit(&self) -> Option<Submit> {
        Some(Submit { label: self.label, tone: self.tone, write: Ok(self.write.clone()) })
    }
}
