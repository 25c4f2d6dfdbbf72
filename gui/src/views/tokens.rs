//! The tokens, and what each draws.

use egui::{RichText, ScrollArea, Ui};
use jiff::Timestamp;
use seqmark_api::{Limits, Period, Role, Token, TokenStatus};
use seqmark_core::Name;

use super::Scene;
use super::callers::{self, By};
use crate::command::{Action, Command, Page};
use crate::design::format::{grouped, minute};
use crate::design::names;
use crate::design::theme::{self, CONTROL_HEIGHT, MEDIUM, SMALL, palette};
use crate::design::widgets::{Tone, card, cell, emptiness, heading, note, pill, title_row};
use crate::dialogs::{Question, Rotate};
use crate::link::Wants;

/// Room for two lines.
const ROW_HEIGHT: f32 = CONTROL_HEIGHT + 10.0;

#[derive(Default)]
pub struct TokensView {
    /// Shown in place of the list.
    pub open: Option<Name>,
    period: Period,
}

fn role_pill(ui: &mut Ui, role: Role) {
    let tone = match role {
        Role::Admin => Tone::Warn,
        Role::Viewer => Tone::Plain,
        Role::Issuer => Tone::Accent,
    };
    pill(ui, tone, role.as_ref());
}

fn reach(token: &Token) -> String {
    match token.role {
        Role::Admin => "Everything".into(),
        Role::Viewer => "Reads everything".into(),
        Role::Issuer => format!("Draws from {}", token.patterns.join(", ")),
    }
}

/// What holds a token back, and whether that stops it altogether.
fn held_back(limits: &Limits) -> (Tone, String) {
    let has_expired = limits.expires_at.is_some_and(|at| at <= Timestamp::now());
    let phrases = [
        limits.suspended.then(|| "Suspended".into()),
        limits.max_per_minute.map(|ids| format!("{} IDs a minute", grouped(ids))),
        limits.max_per_request.map(|ids| format!("{} a request", grouped(ids))),
        limits
            .expires_at
            .map(|at| format!("{} {}", if has_expired { "Expired" } else { "Expires" }, minute(at))),
    ];
    (
        if limits.suspended || has_expired { Tone::Bad } else { Tone::Warn },
        phrases.into_iter().flatten().collect::<Vec<String>>().join("  ·  "),
    )
}

fn buttons(ui: &mut Ui, scene: &mut Scene, token: &Token) {
    scene.row_action(ui, "Revoke", &token.name, |name| Command::show(Question::revoke(name)));
    scene.limit_button(ui, &token.name);
}

fn row(
    ui: &mut Ui,
    scene: &mut Scene,
    TokenStatus { token, limits, last_used_at, .. }: &TokenStatus,
    widths: [f32; 4],
) {
    cell(ui, widths[0], |ui| scene.link(ui, &token.name, widths[0], Command::OpenToken));
    cell(ui, widths[1], |ui| role_pill(ui, token.role));
    let (tone, held) = held_back(limits);
    if held.is_empty() {
        cell(ui, widths[2], |ui| names::label(ui, &reach(token), theme::body(), palette(ui).weak));
    } else {
        ui.vertical(|ui| {
            ui.set_width(widths[2]);
            ui.spacing_mut().item_spacing.y = 2.0;
            ui.add_space(2.0);
            names::label(ui, &reach(token), theme::body(), palette(ui).weak);
            names::label(ui, &held, theme::caption(), tone.colour(ui));
        });
    }
    cell(ui, widths[3], |ui| {
        ui.label(RichText::new(last_used_at.map_or("Never".into(), minute)).font(theme::digits(12.0)).weak())
    });
}

impl TokensView {
    pub fn wants(&self) -> Wants {
        Wants {
            tokens: true,
            token_usage: self.open.clone().map(|name| (name, self.period)),
            ..Wants::default()
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene) {
        match self.open.clone() {
            Some(name) => self.one(ui, scene, &name),
            None => list(ui, scene),
        }
    }

    fn one(&mut self, ui: &mut Ui, scene: &mut Scene, name: &Name) {
        let status =
            scene.data.tokens.iter().flatten().find(|each| Name::fold(&each.token.name) == name.key());
        ui.horizontal(|ui| {
            scene.back(ui, "← Tokens", Command::Do(Action::Go(Page::Tokens)));
            title_row(ui, name.as_str(), |ui| {
                let TokenStatus { token, .. } = status?;
                buttons(ui, scene, token);
                scene.row_action(ui, "Rotate", &token.name, |name| Command::show(Rotate::new(name)));
                Some(())
            });
        });
        ScrollArea::vertical().id_salt(name.key()).auto_shrink(false).show(ui, |ui| {
            super::scroll_by_keys(ui);
            if let Some(TokenStatus { token, limits, last_used_at, .. }) = status {
                card(ui, |ui| {
                    ui.horizontal_wrapped(|ui| {
                        role_pill(ui, token.role);
                        ui.label(reach(token));
                    });
                    let (tone, held) = held_back(limits);
                    (!held.is_empty()).then(|| ui.colored_label(tone.colour(ui), held));
                    let [made, used] =
                        [token.created_at, *last_used_at].map(|at| at.map_or("never".into(), minute));
                    note(ui, format!("Created: {made}. Last used: {used}."));
                });
            }
            card(ui, |ui| {
                callers::ui(
                    ui,
                    scene,
                    By::Sequence,
                    (name, &mut self.period),
                    scene.data.token_usage.as_ref(),
                )
            });
        });
    }
}

fn list(ui: &mut Ui, scene: &mut Scene) {
    title_row(ui, "Tokens", |ui| scene.button(ui, Action::NewToken, Tone::Accent));
    let Some(tokens) = &scene.data.tokens else { return scene.absent(ui, scene.is_admin(), "the tokens") };
    if tokens.is_empty() {
        return emptiness(
            ui,
            "No stored tokens",
            "Give each program and person a token of their own, so that it can be revoked alone.",
        );
    }
    let free = ui.available_width() - 60.0 - 118.0 - 150.0 - 4.0 * MEDIUM;
    let widths = [free * 0.34, 60.0, free * 0.66, 118.0];
    ui.spacing_mut().item_spacing.y = SMALL / 2.0;
    ui.horizontal(|ui| {
        ["Name", "Role", "Reach and limits", "Last use"]
            .into_iter()
            .zip(widths)
            .for_each(|(text, width)| cell(ui, width, |ui| heading(ui, text)))
    });
    ScrollArea::vertical().auto_shrink(false).show_rows(ui, ROW_HEIGHT, tokens.len(), |ui, shown| {
        super::scroll_by_keys(ui);
        for status in &tokens[shown] {
            ui.painter().hline(ui.max_rect().x_range(), ui.cursor().top() - 1.0, (1.0, palette(ui).border));
            ui.push_id(&status.token.name, |ui| {
                ui.allocate_ui_with_layout(
                    egui::vec2(ui.available_width(), ROW_HEIGHT),
                    egui::Layout::left_to_right(egui::Align::Center),
                    |ui| {
                        row(ui, scene, status, widths);
                        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                            buttons(ui, scene, &status.token)
                        });
                    },
                );
            });
        }
    });
}
