//! The screens. Each draws state and returns commands.

pub mod audit;
pub mod autocreate;
pub mod chrome;
pub mod connections;
pub mod detail;
mod plot;
mod rows;
pub mod table;
pub mod tokens;

use egui::{Key, Ui, vec2};

use crate::command::{Action, Command, Situation};
use crate::design::widgets::{Tone, placeholder};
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

    /// Stands in for data that is not here: it is on its way if the token `may_see` it.
    fn absent(&self, ui: &mut Ui, may_see: bool, what: &str) {
        if may_see {
            placeholder(ui, "Loading…", "", |_| ());
        } else {
            let role = self.data.server.token.role.as_str();
            placeholder(
                ui,
                "Not for this token",
                &format!("The role of your token, {role}, cannot see {what}."),
                |_| (),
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
    let presses = |key| ui.input(|input| input.num_presses(key)) as f32;
    if has_keyboard(ui) {
        ui.scroll_with_delta(vec2(
            0.0,
            (presses(Key::PageUp) - presses(Key::PageDown)) * ui.clip_rect().height() * 0.8,
        ));
    }
}
