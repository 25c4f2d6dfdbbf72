//! Dialogs. Each is a [`Form`] in the same frame, which keeps what was typed through any failure.

mod batch;
mod confirmation;
mod connect;
mod counter_form;
mod cure;
mod draw;
mod editor;
mod export;
mod feeds_form;
mod files;
mod limits;
mod many;
mod moves;
mod palette;
mod question;
mod quit;
mod settings_form;
mod supply;
mod tokens;
mod void;

use egui::{Align2, Frame, Id, Key, Modal, ScrollArea, Ui};

pub use self::confirmation::Confirmation;
pub use self::connect::Connect;
pub use self::cure::Cure;
pub use self::draw::Draw;
pub use self::editor::Editor;
pub use self::export::Export;
pub use self::files::{Apply, Importing};
pub use self::limits::Limit;
pub use self::many::ChangeMany;
pub use self::moves::{Advance, Destroy};
pub use self::palette::Palette;
pub use self::question::Question;
pub use self::quit::Quit;
pub use self::settings_form::SettingsForm;
pub use self::supply::Supply;
pub use self::tokens::{NewToken, Rotate};
pub use self::void::Void;
use crate::command::{Command, Form, Submit};
use crate::design::format::sentence;
use crate::design::names;
use crate::design::theme::{self, SMALL, palette};
use crate::design::widgets::{Tone, button, notice, split};
use crate::write::{Done, Failed};

pub struct Dialog {
    pub form: Box<dyn Form>,
    problem: Option<String>,
    is_new: bool,
}

/// The room above a dialog.
fn top(ui: &Ui) -> f32 {
    ((ui.ctx().content_rect().height() - 520.0) / 5.0).clamp(16.0, 120.0)
}

/// It hangs from its top edge, `lower` than usual, so that no field moves when it grows.
fn modal<R>(
    ui: &Ui,
    title: &str,
    width: f32,
    lower: f32,
    contents: impl FnOnce(&mut Ui) -> R,
) -> egui::ModalResponse<R> {
    let id = Id::unique(("dialog", title));
    let area = Modal::default_area(id).anchor(Align2::CENTER_TOP, [0.0, top(ui) + lower]);
    Modal::new(id).area(area).frame(Frame::popup(ui.style()).inner_margin(20)).show(ui.ctx(), |ui| {
        ui.set_width(width);
        names::label(ui, title, theme::strong(17.0), palette(ui).text);
        ui.add_space(SMALL);
        contents(ui)
    })
}

impl Dialog {
    pub fn new(form: Box<dyn Form>) -> Dialog {
        Dialog { form, problem: None, is_new: true }
    }

    pub fn succeeded(&mut self, done: Done) {
        self.problem = None;
        self.form.succeeded(done);
    }

    pub fn failed(&mut self, failed: Failed) {
        // A field takes the keyboard, so that Enter tries again.
        (self.problem, self.is_new) = (self.form.failed(failed), true);
    }

    /// The server answers again. Only a change that is in doubt is still worth telling of.
    pub fn reconnected(&mut self) {
        self.problem.take_if(|problem| !problem.contains("may have been made"));
    }

    pub fn ui(&mut self, ui: &Ui, is_sending: bool, commands: &mut Vec<Command>) {
        let was_typing = ui.ctx().text_edit_focused();
        let height =
            ui.ctx().content_rect().height() - top(ui) - if self.problem.is_some() { 210.0 } else { 140.0 };
        let shown = modal(ui, &self.form.title(), self.form.width(), 0.0, |ui| {
            // The first pass only measures, and nothing in it can take the keyboard.
            let is_new = !ui.is_sizing_pass() && std::mem::take(&mut self.is_new);
            ScrollArea::vertical()
                .max_height(height)
                .min_scrolled_height(height)
                .show(ui, |ui| self.form.ui(ui, is_new, commands));
            ui.scope(|ui| self.problem.as_ref().map(|problem| notice(ui, Tone::Bad, &sentence(problem))));
            let is_on_top = ui.memory(|memory| memory.top_modal_layer()) == Some(ui.layer_id());
            let entered = was_typing && is_on_top && ui.input(|input| input.key_pressed(Key::Enter));
            self.buttons(ui, is_sending, entered, commands);
        });
        // Not on a click outside: that would throw away what was typed.
        if shown.is_top_modal && !is_sending && ui.input(|input| input.key_pressed(Key::Escape)) {
            commands.push(Command::CloseDialog);
        }
    }

    fn buttons(&mut self, ui: &mut Ui, is_sending: bool, entered: bool, commands: &mut Vec<Command>) {
        let Some(dismissal) = self.form.dismissal() else { return };
        let waiting = is_sending.then_some("Waiting for the server…");
        let left = |ui: &mut Ui| match waiting {
            Some(waiting) => drop(ui.weak(waiting)),
            None => self.form.footer(ui, commands),
        };
        let command = split(ui, left, |ui| {
            let sent = self.form.submit().and_then(|Submit { label, tone, write }| {
                let problem = write.as_ref().err().map(|error| sentence(&error.message));
                let clicked = button(ui, label, tone, waiting.or(problem.as_deref()));
                write.ok().filter(|_| clicked || entered).map(|write| match self.form.caution() {
                    Some(caution) => Command::SendUnasked(write).after(caution),
                    None => Command::Send(write),
                })
            });
            button(ui, dismissal, Tone::Plain, waiting).then_some(Command::CloseDialog).or(sent)
        });
        if matches!(command, Some(Command::Send(_) | Command::Ask(..))) {
            self.problem = None;
        }
        // Enter takes the keyboard out of a field. Give it back, in case the dialog stays.
        self.is_new |= entered && command.is_none();
        commands.extend(command);
    }
}
