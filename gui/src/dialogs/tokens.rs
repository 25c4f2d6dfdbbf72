//! Creating a token, and giving one a new secret.

use egui::{RichText, Ui};
use seqmark_api::{Role, Rotation, Token};
use seqmark_core::{Name, Pattern, Result, refuse};

use super::{Form, Submit};
use crate::command::Command;
use crate::design::field::Field;
use crate::design::widgets::{Tone, button, card, choice, note, notice};
use crate::write::{Done, Write};

pub struct NewToken {
    name: String,
    role: Role,
    patterns: String,
    secret: Option<String>,
}

impl Default for NewToken {
    fn default() -> NewToken {
        NewToken { name: String::new(), role: Role::Issuer, patterns: String::new(), secret: None }
    }
}

/// An issuer's patterns, from between commas.
pub fn patterns(text: &str) -> Result<Vec<&str>> {
    let patterns: Vec<_> = text.split(',').map(str::trim).filter(|pattern| !pattern.is_empty()).collect();
    if patterns.is_empty() {
        refuse!(Invalid, "an issuer needs a pattern");
    }
    patterns.iter().try_for_each(|pattern| Pattern::parse(pattern).map(drop)).map(|()| patterns)
}

fn show_secret(ui: &mut Ui, secret: &str, commands: &mut Vec<Command>) {
    notice(ui, Tone::Warn, "Copy it now. The server keeps only a hash, so it cannot be shown again.");
    card(ui, |ui| ui.label(RichText::new(secret).monospace()));
    commands.extend(button(ui, "Copy token", Tone::Accent, None).then(|| Command::Copy(secret.into())));
}

impl NewToken {
    fn patterns(&self) -> Result<Vec<&str>> {
        if self.role == Role::Issuer { patterns(&self.patterns) } else { Ok(Vec::new()) }
    }
}

impl Form for NewToken {
    fn title(&self) -> String {
        "New token".into()
    }

    fn width(&self) -> f32 {
        470.0
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, commands: &mut Vec<Command>) {
        if let Some(secret) = &self.secret {
            return show_secret(ui, secret, commands);
        }
        Field::text("Token name").example("billing-service").focus(is_new).show_checked(
            ui,
            &mut self.name,
            Name::parse,
        );
        choice(
            ui,
            &mut self.role,
            &[(Role::Issuer, "Issuer"), (Role::Viewer, "Viewer"), (Role::Admin, "Admin")],
        );
        note(
            ui,
            match self.role {
                Role::Issuer => "Draws from the sequences that match its patterns, and sees no others.",
                Role::Viewer => "Reads sequences, rules, the audit trail and the metrics. It cannot draw.",
                Role::Admin => "Can do everything, including restart sequences and make tokens.",
            },
        );
        if self.role == Role::Issuer {
            let checked = self.patterns().map(drop);
            Field::text("Patterns")
                .example("billing.*, invoices")
                .problem(&checked)
                .show(ui, &mut self.patterns);
        }
    }

    fn submit(&self) -> Option<Submit> {
        let write = || {
            Ok(Write::CreateToken(Token::new(
                Name::parse(self.name.trim())?.as_str(),
                self.role,
                &self.patterns()?,
            )))
        };
        self.secret.is_none().then(|| Submit::new("Create token", write()))
    }

    fn dismissal(&self) -> Option<&'static str> {
        Some(if self.secret.is_some() { "Close" } else { "Cancel" })
    }

    fn succeeded(&mut self, done: Done) {
        if let Done::Token(created) = done {
            self.secret = Some(created.token);
        }
    }
}

pub struct Rotate {
    name: Name,
    overlap_seconds: u64,
    secret: Option<String>,
}

impl Rotate {
    pub fn new(name: Name) -> Rotate {
        Rotate { name, overlap_seconds: 86_400, secret: None }
    }
}

impl Form for Rotate {
    fn title(&self) -> String {
        format!("A new secret for {}", self.name)
    }

    fn width(&self) -> f32 {
        470.0
    }

    fn ui(&mut self, ui: &mut Ui, _: bool, commands: &mut Vec<Command>) {
        if let Some(secret) = &self.secret {
            return show_secret(ui, secret, commands);
        }
        note(
            ui,
            "Its name, role and limits stay. So that no caller fails, the old secret goes on working for:",
        );
        choice(
            ui,
            &mut self.overlap_seconds,
            &[(0, "No time"), (3_600, "An hour"), (86_400, "A day"), (604_800, "A week")],
        );
    }

    fn submit(&self) -> Option<Submit> {
        let write =
            Write::RotateToken(self.name.clone(), Rotation { overlap_seconds: Some(self.overlap_seconds) });
        self.secret.is_none().then(|| Submit::new("Rotate token", Ok(write)))
    }

    fn dismissal(&self) -> Option<&'static str> {
        Some(if self.secret.is_some() { "Close" } else { "Cancel" })
    }

    fn succeeded(&mut self, done: Done) {
        if let Done::Token(rotated) = done {
            self.secret = Some(rotated.token);
        }
    }
}
