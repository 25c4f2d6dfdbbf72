//! Text fields. Numbers are text too: egui's own number widgets hold a float, which rounds IDs.

use egui::{Label, Margin, Response, RichText, TextBuffer, TextEdit, TextStyle, Ui};

use super::format::sentence;
use super::theme::{self, SMALL, palette};
use super::widgets::note;

#[derive(Default)]
pub struct Field<'a> {
    name: &'a str,
    hint: &'a str,
    /// What goes before the hint, so that it cannot be taken for a value.
    lead: &'static str,
    digits: bool,
    secret: bool,
    /// A password in it is hidden.
    is_url: bool,
    /// Only a screen reader gets the name.
    bare: bool,
    focus: bool,
    problem: Option<&'a str>,
}

impl<'a> Field<'a> {
    pub fn text(name: &'a str) -> Field<'a> {
        Field { name, ..Field::default() }
    }

    pub fn number(name: &'a str) -> Field<'a> {
        Field { digits: true, ..Field::text(name) }
    }

    pub fn secret(name: &'a str) -> Field<'a> {
        Field { secret: true, ..Field::text(name) }
    }

    pub fn url(name: &'a str) -> Field<'a> {
        Field { is_url: true, ..Field::text(name) }
    }

    pub fn hint(self, hint: &'a str) -> Field<'a> {
        Field { hint, ..self }
    }

    pub fn example(self, hint: &'a str) -> Field<'a> {
        Field { hint, lead: "e.g. ", ..self }
    }

    /// What it comes to if it is left empty.
    pub fn by_default(self, hint: &'a str) -> Field<'a> {
        Field { hint, lead: "Default: ", ..self }
    }

    pub fn bare(self) -> Field<'a> {
        Field { bare: true, ..self }
    }

    /// Takes the keyboard now, if `focus`.
    pub fn focus(self, focus: bool) -> Field<'a> {
        Field { focus, ..self }
    }

    pub fn problem<T>(self, checked: &'a seqmark_core::Result<T>) -> Field<'a> {
        Field { problem: checked.as_ref().err().map(|error| error.message.as_str()), ..self }
    }

    /// Shows it with any problem that `parse` has with its text.
    pub fn show_checked<T>(
        self,
        ui: &mut Ui,
        text: &mut String,
        parse: impl Fn(&str) -> seqmark_core::Result<T>,
    ) -> Response {
        let checked = parse(text.trim());
        self.problem(&checked).show(ui, text)
    }

    pub fn show(self, ui: &mut Ui, text: &mut String) -> Response {
        let contents = |ui: &mut Ui| {
            ui.spacing_mut().item_spacing.y = SMALL;
            if !self.bare {
                note(ui, self.name);
            }
            // An empty field is unfinished, not wrong.
            let problem = self.problem.filter(|_| !text.is_empty());
            if problem.is_some() {
                let bad = palette(ui).bad;
                let visuals = ui.visuals_mut();
                (visuals.widgets.inactive.bg_stroke.color, visuals.selection.stroke.color) = (bad, bad);
            }
            let mut hide = |ui: &Ui, text: &dyn TextBuffer, _| {
                ui.painter().layout_no_wrap(without_password(text.as_str()), theme::body(), palette(ui).text)
            };
            let edit = TextEdit::singleline(text)
                .id_salt(self.name)
                .font(if self.digits { TextStyle::Monospace } else { TextStyle::Body })
                .hint_text(
                    RichText::new([self.lead, self.hint].concat())
                        .font(theme::body())
                        .italics()
                        .color(palette(ui).weak.gamma_multiply(0.8)),
                )
                .password(self.secret)
                .margin(Margin::symmetric(8, 6))
                .desired_width(f32::INFINITY);
            let edit = if self.is_url { edit.layouter(&mut hide) } else { edit };
            let response = ui.add(edit).accessible_name(self.name);
            if self.is_url {
                ui.ctx().accesskit_node_builder(response.id, |node| node.set_value(without_password(text)));
            }
            if self.focus {
                response.request_focus();
            }
            if response.gained_focus() {
                response.scroll_to_me(None);
            }
            if let Some(problem) = problem {
                ui.add(
                    Label::new(
                        RichText::new(sentence(problem)).font(theme::caption()).color(palette(ui).bad),
                    )
                    .wrap(),
                );
            }
            response
        };
        ui.vertical(contents).inner
    }
}

/// A URL with a dot for each character of its password, even while that is being typed.
fn without_password(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let (login, host) = rest.split_at(rest.rfind('@').unwrap_or(rest.len()));
    let has_port = |text: &str| text.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    match login.split_once(':').filter(|(_, after)| !host.is_empty() || !has_port(after)) {
        Some((user, password)) => format!("{scheme}://{user}:{}{host}", "•".repeat(password.chars().count())),
        None => url.into(),
    }
}

/// Reads a field that may be left empty.
pub fn optional<T>(
    text: &str,
    parse: fn(&str) -> seqmark_core::Result<T>,
) -> seqmark_core::Result<Option<T>> {
    (!text.trim().is_empty()).then(|| parse(text)).transpose()
}
