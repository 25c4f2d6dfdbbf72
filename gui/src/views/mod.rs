//! The screens. Each draws state and returns commands.

pub mod audit;
pub mod autocreate;
mod callers;
pub mod chrome;
mod columns;
pub mod connections;
pub mod detail;
mod ledger;
pub mod overview;
mod plot;
mod rows;
mod supplies;
pub mod table;
pub mod tokens;

use egui::Ui;
use seqmark_api::Role;
use seqmark_core::Name;

use crate::command::{Action, Command, Page, Situation};
use crate::design::names;
use crate::design::widgets::{Tone, button, emptiness, row_button, scroll_by_page_keys};
use crate::dialogs::Limit;
use crate::link::Snapshot;

/// What a screen draws from, and where its commands go.
pub struct Scene<'a> {
    pub data: &'a Snapshot,
    pub situation: Situation,
    pub production: bool,
    /// A write is on its way.
    pub is_busy: bool,
    pub commands: &'a mut Vec<Command>,
}

impl Scene<'_> {
    fn button(&mut self, ui: &mut Ui, action: Action, tone: Tone) {
        action.button(ui, tone, self.situation, self.commands);
    }

    /// A button that leaves for a page, as Escape does.
    fn back(&mut self, ui: &mut Ui, text: &str, page: Page) {
        let escapes = has_keyboard(ui) && ui.input(|input| input.key_pressed(egui::Key::Escape));
        self.commands.extend(
            (button(ui, text, Tone::Plain, None) || escapes).then_some(Command::Do(Action::Go(page))),
        );
    }

    fn is_admin(&self) -> bool {
        self.situation.role == Some(Role::Admin)
    }

    /// A row's button for admins, which gives the command that `make` does for the row's name.
    fn row_action(&mut self, ui: &mut Ui, text: &str, name: &str, make: impl FnOnce(Name) -> Command) {
        if row_button(ui, text, name, self.is_admin() && !self.is_busy) {
            self.commands.extend(Name::parse(name).map(make));
        }
    }

    /// Only a token that is in the store can be limited, and those have no colon.
    fn limit_button(&mut self, ui: &mut Ui, token: &str) {
        if !token.contains(':') {
            self.row_action(ui, "Limit", token, |name| Command::show(Limit::new(name)));
        }
    }

    fn link(&mut self, ui: &mut Ui, name: &str, width: f32, open: fn(Name) -> Command) {
        if names::link(ui, name, width) {
            self.commands.extend(Name::parse(name).map(open));
        }
    }

    /// Stands in for data that is not here: it is on its way if the token `may_see` it.
    fn absent(&self, ui: &mut Ui, may_see: bool, what: &str) {
        if may_see {
            emptiness(ui, "Waiting for the server…", "");
        } else {
            let role = self.data.server.token.role;
            emptiness(
                ui,
                "Not for this token",
                &format!("The role of your token, {role}, cannot see {what}."),
            );
        }
    }
}

/// Whether the page, and not a dialog over it, has the keyboard.
fn has_keyboard(ui: &Ui) -> bool {
    ui.memory(|memory| memory.top_modal_layer().is_none())
}

/// Lets the keyboard scroll a page that has nothing further down to Tab to.
fn scroll_by_keys(ui: &Ui) {
    if has_keyboard(ui) {
        scroll_by_page_keys(ui);
    }
}
