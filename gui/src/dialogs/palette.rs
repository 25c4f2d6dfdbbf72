//! Every action, by name, with its shortcut.

use egui::{Button, Key, Modifiers, RichText, Ui, vec2};

use super::Form;
use crate::command::{Action, Command, Situation};
use crate::design::field::Field;
use crate::design::theme::CONTROL_HEIGHT;
use crate::design::widgets::note;

pub struct Palette {
    situation: Situation,
    search: String,
    /// Nothing is chosen until something is typed, or an arrow is pressed.
    cursor: Option<usize>,
}

impl Palette {
    pub fn new(situation: Situation) -> Palette {
        Palette { situation, search: String::new(), cursor: None }
    }
}

impl Form for Palette {
    fn title(&self) -> String {
        "Commands".into()
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, commands: &mut Vec<Command>) {
        let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
        let (down, up) = (presses(Key::ArrowDown), presses(Key::ArrowUp));
        let field =
            Field::text("Command").bare().hint("Type a command").focus(is_new).show(ui, &mut self.search);
        let search = self.search.trim().to_lowercase();
        let mut actions: Vec<_> = Action::all().collect();
        actions.retain(|action| {
            *action != Action::Palette
                && action.refusal(self.situation).is_none()
                && action.label().to_lowercase().contains(&search)
        });
        actions.sort_by_key(|action| !action.label().to_lowercase().starts_with(&search));
        self.cursor = match self.cursor {
            _ if field.changed() => (!search.is_empty()).then_some(0),
            Some(cursor) => Some((cursor + down).saturating_sub(up).min(actions.len().saturating_sub(1))),
            None => (down > 0).then_some(0),
        };
        let entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        if entered && self.cursor.is_none() {
            field.request_focus();
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        for (place, action) in actions.iter().enumerate() {
            let keys = action.shortcut().map(|keys| ui.ctx().format_shortcut(&keys)).unwrap_or_default();
            let button = Button::selectable(Some(place) == self.cursor, action.label())
                .right_text(RichText::new(keys).small().weak());
            let response = ui.add(button.min_size(vec2(ui.available_width(), CONTROL_HEIGHT)));
            if Some(place) == self.cursor && down + up > 0 {
                response.scroll_to_me(None);
            }
            if response.clicked() || (entered && Some(place) == self.cursor) {
                commands.extend([Command::CloseDialog, Command::Do(*action)]);
            }
        }
        if actions.is_empty() {
            note(ui, "No command matches.");
        }
    }

    fn dismissal(&self) -> Option<&'static str> {
        None
    }
}
