//! The screens. Each draws state and returns commands.

mod attention;
pub mod audit;
mod auditing;
pub mod autocreate;
mod callers;
pub mod chrome;
mod columns;
mod concerns;
pub mod connections;
pub mod detail;
mod ledger;
pub mod overview;
mod plot;
pub mod recovery;
mod rows;
mod supplies;
pub mod table;
pub mod tokens;
mod traffic;
mod tree;

use std::sync::Arc;

use egui::Ui;
use seqmark_api::Role;
use seqmark_client::Client;
use seqmark_core::{Name, Result};

use crate::command::{Action, Command, Situation};
use crate::design::format::{sentence, time_of_day};
use crate::design::names;
use crate::design::widgets::{Tone, button, emptiness, note, notice, row_button, scroll_by_page_keys};
use crate::dialogs::Limit;
use crate::link::{Answer, Latest, Link, Snapshot};
use crate::settings::Connection;

/// What a screen draws from, and where its commands go.
pub struct Scene<'a> {
    pub data: &'a Snapshot,
    pub situation: Situation,
    pub connection: &'a Connection,
    pub server: &'a Link,
    /// The server is not answering, so the data is old.
    pub is_stale: bool,
    /// A write is on its way.
    pub is_busy: bool,
    pub commands: &'a mut Vec<Command>,
}

impl Scene<'_> {
    fn button(&mut self, ui: &mut Ui, action: Action, tone: Tone) {
        action.button(ui, tone, self.situation, self.commands);
    }

    /// A button that leaves, as Escape does.
    fn back(&mut self, ui: &mut Ui, text: &str, to: Command) {
        self.commands.extend(goes_back(ui, text).then_some(to));
    }

    /// Has something fetched, for as long as this is called in each frame.
    fn fetch<Q, A>(
        &self,
        ui: &Ui,
        latest: &Latest<Q, A>,
        question: Q,
        fetch: fn(&Client, &Q) -> Result<A>,
    ) -> Option<Arc<Answer<Q, A>>>
    where
        Q: Clone + PartialEq + Send + Sync + 'static,
        A: PartialEq + Send + Sync + 'static,
    {
        let client = self.server.client.clone();
        latest.ask(ui.ctx(), (question, self.server.turn), move |question| fetch(&client, question))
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

fn goes_back(ui: &mut Ui, text: &str) -> bool {
    let escapes = has_keyboard(ui) && ui.input(|input| input.key_pressed(egui::Key::Escape));
    button(ui, text, Tone::Plain, None) || escapes
}

/// What was fetched, unless there is nothing yet or it has failed.
fn found<Q, A>(answer: &Option<Arc<Answer<Q, A>>>) -> Option<&A> {
    answer.as_ref()?.result.as_ref().ok()
}

/// What was fetched. If there is nothing yet, or it has failed, this says so.
fn fetched<'a, Q, A>(ui: &mut Ui, answer: &'a Option<Arc<Answer<Q, A>>>) -> Option<&'a A> {
    match answer.as_ref().map(|answer| &answer.result) {
        Some(Ok(found)) => return Some(found),
        Some(Err(error)) => notice(ui, Tone::Bad, &sentence(&error.message)),
        None => drop(note(ui, "Loading…")),
    }
    None
}

/// Says how old an answer is, if it is too costly to keep up to date.
fn as_of<Q, A>(ui: &mut Ui, answer: &Option<Arc<Answer<Q, A>>>) {
    if let Some(at) = answer.as_ref().and_then(|answer| answer.as_of) {
        note(ui, format!("As of {}", time_of_day(at))).on_hover_text("Refresh to read it again.");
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
