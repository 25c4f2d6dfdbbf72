//! A snippet to copy, for each host.

use egui::{Label, RichText, ScrollArea, Ui};
use seqmark_core::Sequence;

use super::Form;
use crate::command::Command;
use crate::design::theme;
use crate::design::widgets::{Tone, button, card, choice, note};
use crate::snippets::{HOSTS, Host, snippet};

pub struct Connect {
    sequence: Sequence,
    urls: String,
    host: Host,
}

impl Connect {
    pub fn new(sequence: Sequence, urls: String) -> Connect {
        Connect { sequence, urls, host: Host::default() }
    }

    fn snippet(&self) -> String {
        snippet(self.host, &self.urls, &self.sequence)
    }
}

impl Form for Connect {
    fn title(&self) -> String {
        format!("Connect a program to {}", self.sequence.name)
    }

    fn width(&self) -> f32 {
        680.0
    }

    fn ui(&mut self, ui: &mut Ui, _: bool, _: &mut Vec<Command>) {
        choice(ui, &mut self.host, &HOSTS);
        card(ui, |ui| {
            // As tall as the longest, so that the buttons stay put.
            ui.set_min_height(156.0);
            let text = RichText::new(self.snippet()).font(theme::digits(12.5));
            ScrollArea::horizontal().show(ui, |ui| ui.add(Label::new(text).extend()));
        });
        note(
            ui,
            "It reads its token from SEQMARK_TOKEN. Give each program an issuer's token of its own, under Tokens.",
        );
    }

    fn footer(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        commands.extend(
            button(ui, "Copy the snippet", Tone::Accent, None).then(|| Command::Copy(self.snippet())),
        );
    }

    fn dismissal(&self) -> Option<&'static str> {
        Some("Close")
    }
}
