//! Saved connections, the form for one, and starting a local server.

use egui::{Key, RichText, ScrollArea, Sense, Stroke, Ui, WidgetInfo, vec2};
use seqmark_core::Code;

use crate::command::{Action, Caution, Command};
use crate::design::field::Field;
use crate::design::theme::{MARKS, MEDIUM, palette};
use crate::design::widgets::{
    Tone, button, card, check, dot, focus_ring, note, notice, pill, row_button, split, subtitle,
    subtitle_row, title,
};
use crate::settings::Connection;

#[derive(Default)]
pub struct ConnectView {
    form: Connection,
    token: String,
    pub ca_file: String,
    /// The saved connection that the form is about.
    replaces: Option<Connection>,
    pub busy: Option<&'static str>,
    pub problem: Option<String>,
    /// Where the local server found no store.
    pub missing_store: Option<String>,
}

impl ConnectView {
    pub fn edit(&mut self, connection: &Connection) {
        let ca_file = connection.ca_file.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
        *self = ConnectView {
            form: connection.clone(),
            ca_file,
            replaces: Some(connection.clone()),
            ..ConnectView::default()
        };
    }

    /// `can_start` is `None` if the app's own server is running, and else whether `seqmark` was found.
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        saved: &[Connection],
        can_start: Option<bool>,
        commands: &mut Vec<Command>,
    ) {
        title(ui, "Connections");
        ui.scope(|ui| match (self.busy, &self.problem) {
            (Some(doing), _) => notice(ui, Tone::Accent, doing),
            (_, Some(problem)) => notice(ui, Tone::Bad, problem),
            _ => {}
        });
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.set_max_width(ui.available_width().min(680.0));
            ui.scope(|ui| saved.iter().for_each(|connection| self.saved_ui(ui, connection, commands)));
            card(ui, |ui| self.form_ui(ui, saved, commands));
            if let Some(place) = self.missing_store.clone() {
                card(ui, |ui| self.new_store_ui(ui, &place, commands));
            } else if let Some(is_found) = can_start {
                card(ui, |ui| {
                    let missing = "The program seqmark is neither beside this one nor on the PATH.";
                    let refusal = self.busy.or((!is_found).then_some(missing));
                    if subtitle_row(ui, "No server yet?", |ui| {
                        button(ui, "Start a local server", Tone::Plain, refusal)
                    }) {
                        commands.push(Command::StartServer { makes_store: false });
                    }
                    note(
                        ui,
                        if is_found {
                            "Runs seqmark serve on this account's own store, for this computer alone."
                        } else {
                            missing
                        },
                    );
                });
            }
        });
    }

    fn new_store_ui(&mut self, ui: &mut Ui, place: &str, commands: &mut Vec<Command>) {
        subtitle(ui, "Make a new store?");
        ui.label(format!("There is no store at {place}."));
        note(
            ui,
            "A new one starts every sequence from the beginning. If there was one before, put it back or restore a backup instead.",
        );
        ui.horizontal(|ui| {
            if button(ui, "Make the store", Tone::Accent, self.busy) {
                commands.push(Command::StartServer { makes_store: true });
            }
            if button(ui, Action::Restore.label(), Tone::Plain, self.busy) {
                commands.push(Command::Do(Action::Restore));
            }
            if button(ui, "Do not make it", Tone::Plain, self.busy) {
                self.missing_store = None;
            }
        });
    }

    fn saved_ui(&mut self, ui: &mut Ui, connection: &Connection, commands: &mut Vec<Command>) {
        let left = |ui: &mut Ui| {
            dot(ui, connection.mark());
            subtitle(ui, &format!("{:.28}", connection.name));
            if connection.production {
                pill(ui, Tone::Bad, "Production");
            }
            ui.weak(&connection.url);
        };
        let right = |ui: &mut Ui| {
            ["Forget", "Edit", "Open"].map(|text| row_button(ui, text, &connection.name, self.busy.is_none()))
        };
        match card(ui, |ui| split(ui, left, right)) {
            [true, ..] => {
                let question =
                    format!("Forget {}, and its token? A server cannot show a token again.", connection.name);
                commands.push(Command::Forget(connection.clone()).after(Caution::plain(question)))
            }
            [_, true, _] => self.edit(connection),
            [.., true] => commands.push(Command::Connect(connection.clone())),
            _ => {}
        }
    }

    fn form_ui(&mut self, ui: &mut Ui, saved: &[Connection], commands: &mut Vec<Command>) {
        subtitle(ui, if self.replaces.is_some() { "Edit connection" } else { "New connection" });
        let url = self.form.url.trim().to_owned();
        let name = Some(self.form.name.trim())
            .filter(|name| !name.is_empty())
            .unwrap_or(url.rsplit("://").next().unwrap_or_default())
            .to_owned();
        let is_taken = saved.iter().any(|other| other.name == name && Some(other) != self.replaces.as_ref());
        let unique =
            if is_taken { Err(Code::Invalid.error("another connection has this name")) } else { Ok(()) };
        let is_idle =
            self.busy.is_none() && super::has_keyboard(ui) && ui.memory(|memory| memory.focused().is_none());
        let example = format!("http://{}", seqmark_api::DEFAULT_ADDRESS);
        let mut fields = vec![
            Field::text("Server URL")
                .example(&example)
                .focus(is_idle && url.is_empty())
                .show(ui, &mut self.form.url),
        ];
        let kept = if self.replaces.is_some() {
            "Leave empty to keep the token"
        } else {
            "Kept in the system's keyring"
        };
        fields.push(Field::secret("Token").hint(kept).show(ui, &mut self.token));
        ui.columns_const(|[left, right]| {
            fields.push(
                Field::text("Connection name")
                    .hint("Optional")
                    .problem(&unique)
                    .show(left, &mut self.form.name),
            );
            fields.push(
                Field::text("Private CA certificate")
                    .hint("Optional: the path of a PEM file")
                    .show(right, &mut self.ca_file),
            );
        });
        let marks = |ui: &mut Ui| {
            MARKS.into_iter().for_each(|mark| swatch(ui, mark, &mut self.form));
            ui.add_space(MEDIUM);
            check(ui, &mut self.form.production, "Production: confirm every write");
        };
        if split(ui, marks, |ui| button(ui, "Choose a CA file", Tone::Plain, None)) {
            commands.push(Command::ChooseFile);
        }
        let refusal = self
            .busy
            .or(url.is_empty().then_some("Enter the server's URL."))
            .or(is_taken.then_some("Choose another name."));
        let entered =
            fields.iter().any(egui::Response::lost_focus) && ui.input(|input| input.key_pressed(Key::Enter));
        ui.horizontal(|ui| {
            if button(ui, "Save and connect", Tone::Accent, refusal) || (entered && refusal.is_none()) {
                let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
                let connection = Connection {
                    name,
                    url,
                    ca_file: given(&self.ca_file).map(Into::into),
                    ..self.form.clone()
                };
                commands.push(Command::SaveConnection {
                    connection,
                    token: given(&self.token),
                    replaces: self.replaces.clone(),
                });
            }
            if self.replaces.is_some() && button(ui, "Cancel", Tone::Plain, self.busy) {
                *self = ConnectView::default();
            }
            ui.label(RichText::new("Separate the URLs of several servers with commas.").small().weak());
        });
    }
}

fn swatch(ui: &mut Ui, (name, colour): (&str, egui::Color32), form: &mut Connection) {
    let (rect, response) = ui.allocate_exact_size(vec2(20.0, 20.0), Sense::click());
    if response.clicked() {
        form.colour = name.into();
    }
    let is_chosen = form.mark() == colour;
    response.widget_info(|| WidgetInfo::selected(egui::Role::RadioButton, true, is_chosen, name));
    ui.painter().circle_filled(rect.center(), 7.0, colour);
    if is_chosen {
        ui.painter().circle_stroke(rect.center(), 9.5, Stroke::new(1.5, palette(ui).text));
    }
    focus_ring(ui, &response);
}
