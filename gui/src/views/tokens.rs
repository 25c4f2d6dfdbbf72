//! The tokens.

use egui::{ScrollArea, Ui};
use seqmark_api::Role;
use seqmark_core::Name;

use super::Scene;
use crate::command::{Action, Command};
use crate::design::format::moment;
use crate::design::widgets::{Tone, card, cell, note, pill, placeholder, row_button, split, subtitle, title};

pub fn ui(ui: &mut Ui, scene: &mut Scene) {
    split(ui, |ui| title(ui, "Tokens"), |ui| scene.button(ui, Action::NewToken, Tone::Accent));
    let Some(tokens) = &scene.data.tokens else {
        return scene.absent(ui, scene.situation.role == Some(Role::Admin), "the tokens");
    };
    if tokens.is_empty() {
        return placeholder(
            ui,
            "No stored tokens",
            "Give each program and person a token of their own, so that it can be revoked alone.",
            |_| (),
        );
    }
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        super::scroll_by_keys(ui);
        for token in tokens {
            let (tone, reach) = match token.role {
                Role::Admin => (Tone::Warn, "Everything".into()),
                Role::Viewer => (Tone::Plain, "Reads everything".into()),
                Role::Issuer => (Tone::Accent, format!("Draws from {}", token.patterns.join(", "))),
            };
            let left = |ui: &mut Ui| {
                cell(ui, 140.0, |ui| subtitle(ui, &token.name));
                cell(ui, 60.0, |ui| pill(ui, tone, token.role.as_str()));
                ui.weak(reach);
            };
            let right = |ui: &mut Ui| {
                let clicked = row_button(ui, "Revoke", &token.name, true);
                note(ui, token.created_at.map(moment).unwrap_or_default());
                clicked
            };
            if card(ui, |ui| split(ui, left, right)) {
                scene.commands.extend(Name::parse(&token.name).ok().map(Command::Revoke));
            }
        }
    });
}
