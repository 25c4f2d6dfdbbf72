//! The pieces that screens are made of.

use egui::{
    Align, Button, Color32, Frame, Label, Layout, Margin, Rect, Response, RichText, Sense, Stroke,
    StrokeKind, Ui, vec2,
};
use seqmark_core::Warning;

use super::theme::{self, CONTROL_HEIGHT, LARGE, MEDIUM, RADIUS, SMALL, palette, tint};

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Accent,
    Good,
    Warn,
    Bad,
}

impl Tone {
    pub fn colour(self, ui: &Ui) -> Color32 {
        let colours = palette(ui);
        match self {
            Tone::Plain => colours.weak,
            Tone::Accent => colours.accent,
            // What is stale is faded, and must not say that all is well.
            Tone::Good if ui.opacity() < 1.0 => colours.weak,
            Tone::Good => colours.good,
            Tone::Warn => colours.warn,
            Tone::Bad => colours.bad,
        }
    }

    pub fn of(warning: Option<Warning>) -> Tone {
        match warning {
            None => Tone::Accent,
            Some(Warning::RunningOut) => Tone::Warn,
            Some(_) => Tone::Bad,
        }
    }
}

/// A button. With a `refusal` it is disabled, and says why.
pub fn button(ui: &mut Ui, text: &str, tone: Tone, refusal: Option<&str>) -> bool {
    let button = match tone {
        Tone::Plain => Button::new(text),
        _ => Button::new(RichText::new(text).font(theme::strong(13.5)).color(palette(ui).on_strong))
            .fill(tone.colour(ui))
            .stroke(Stroke::NONE),
    };
    let response = ui.add_enabled(
        refusal.is_none(),
        button.min_size(vec2(0.0, CONTROL_HEIGHT)).wrap_mode(egui::TextWrapMode::Extend),
    );
    focus_ring(ui, &response);
    response.on_disabled_hover_text(refusal.unwrap_or_default()).clicked()
}

/// A button among several with the same text, and so with a longer name for screen readers.
pub fn row_button(ui: &mut Ui, text: &str, subject: &str, enabled: bool) -> bool {
    ui.add_enabled(enabled, Button::new(text)).accessible_name(format!("{text} {subject}")).clicked()
}

pub fn focus_ring(ui: &Ui, response: &Response) {
    if response.has_focus() {
        ui.painter().rect_stroke(
            response.rect,
            RADIUS,
            Stroke::new(2.0, palette(ui).accent.gamma_multiply(0.6)),
            StrokeKind::Outside,
        );
    }
}

/// A checkbox, with an edge that shows on any background.
pub fn check(ui: &mut Ui, is_on: &mut bool, text: impl Into<egui::WidgetText>) -> Response {
    let (style, edge) = (ui.style().clone(), palette(ui).weak);
    let widgets = &mut ui.visuals_mut().widgets;
    (widgets.inactive.bg_stroke.color, widgets.inactive.corner_radius) = (edge, 4.into());
    let response = ui.checkbox(is_on, text.into());
    ui.set_style(style);
    response
}

/// One of a few choices, side by side.
pub fn choice<T: PartialEq + Copy>(ui: &mut Ui, value: &mut T, choices: &[(T, &str)]) {
    ui.horizontal_wrapped(|ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        ui.spacing_mut().item_spacing = vec2(SMALL, SMALL);
        for (each, text) in choices {
            let response = ui.selectable_value(value, *each, *text);
            focus_ring(ui, &response);
        }
    });
}

pub fn title(ui: &mut Ui, text: &str) {
    super::names::label(ui, text, theme::strong(20.0), palette(ui).text);
}

pub fn subtitle(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).font(theme::strong(14.0)));
}

pub fn note(ui: &mut Ui, text: impl Into<String>) -> Response {
    ui.add(Label::new(RichText::new(text).font(theme::caption()).weak()).wrap())
}

/// A row whose `right` side is laid out first, so that `left` gets what remains.
pub fn split<R>(ui: &mut Ui, left: impl FnOnce(&mut Ui), right: impl FnOnce(&mut Ui) -> R) -> R {
    egui::Sides::new().height(CONTROL_HEIGHT).shrink_left().truncate().show(ui, left, right).1
}

/// A title, with buttons at its right.
pub fn title_row<R>(ui: &mut Ui, text: &str, right: impl FnOnce(&mut Ui) -> R) -> R {
    split(ui, |ui| title(ui, text), right)
}

pub fn subtitle_row<R>(ui: &mut Ui, text: &str, right: impl FnOnce(&mut Ui) -> R) -> R {
    split(ui, |ui| subtitle(ui, text), right)
}

pub fn card<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let colours = palette(ui);
    let frame = Frame::new()
        .fill(colours.card)
        .stroke(Stroke::new(1.0, colours.border))
        .corner_radius(RADIUS + 2)
        .inner_margin(12);
    filled(ui, frame, contents)
}

fn filled<R>(ui: &mut Ui, frame: Frame, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let contents = |ui: &mut Ui| {
        ui.set_width(ui.available_width());
        ui.with_layout(Layout::top_down(Align::Min), contents).inner
    };
    frame.show(ui, contents).inner
}

/// A message across the page, with a button if there is something to do. Returns its click.
pub fn banner(ui: &mut Ui, tone: Tone, text: &str, action: Option<&str>) -> bool {
    let colour = tone.colour(ui);
    let frame = Frame::new().fill(tint(colour)).corner_radius(RADIUS).inner_margin(Margin::symmetric(12, 8));
    filled(ui, frame, |ui| {
        let message = |ui: &mut Ui| {
            let label = ui.add(Label::new(RichText::new(text).color(colour)).wrap());
            ui.ctx().accesskit_node_builder(label.id, |node| node.set_live(egui::accesskit::Live::Polite));
        };
        let Some(action) = action else {
            message(ui);
            return false;
        };
        egui::Sides::new()
            .height(CONTROL_HEIGHT)
            .shrink_left()
            .wrap()
            .show(ui, message, |ui| button(ui, action, Tone::Plain, None))
            .1
    })
}

/// The same with nothing to do.
pub fn notice(ui: &mut Ui, tone: Tone, text: &str) {
    banner(ui, tone, text, None);
}

pub fn pill(ui: &mut Ui, tone: Tone, text: &str) {
    let colour = tone.colour(ui);
    let galley = ui.painter().layout_no_wrap(text.into(), theme::caption(), colour);
    let (rect, response) = ui.allocate_exact_size(vec2(galley.size().x + LARGE, 20.0), Sense::hover());
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, text));
    ui.painter().rect_filled(rect, 10, tint(colour));
    ui.painter().galley(rect.center() - galley.size() / 2.0, galley, colour);
}

pub fn dot(ui: &mut Ui, colour: Color32) {
    let (rect, _) = ui.allocate_exact_size(vec2(10.0, 10.0), Sense::hover());
    ui.painter().circle_filled(rect.center(), 4.5, colour);
}

/// A share, as a bar. Any use at all shows.
pub fn paint_meter(ui: &Ui, rect: Rect, share: f64, tone: Tone) {
    let radius = rect.height() / 2.0;
    ui.painter().rect_filled(rect, radius, palette(ui).border);
    if share > 0.0 {
        #[expect(clippy::cast_possible_truncation, reason = "a share of some pixels")]
        let width = (rect.width() * share as f32).max(rect.height());
        ui.painter().rect_filled(
            Rect::from_min_size(rect.min, vec2(width, rect.height())),
            radius,
            tone.colour(ui),
        );
    }
}

/// What stands in for content that is empty, loading or failed.
pub fn placeholder<R>(
    ui: &mut Ui,
    headline: &str,
    explanation: &str,
    actions: impl FnOnce(&mut Ui) -> R,
) -> R {
    let contents = |ui: &mut Ui| {
        ui.add_space((ui.available_height() * 0.22).clamp(LARGE, 140.0));
        ui.set_max_width(420.0);
        ui.label(RichText::new(headline).font(theme::strong(16.0)));
        ui.label(RichText::new(explanation).weak());
        ui.add_space(MEDIUM);
        actions(ui)
    };
    ui.vertical_centered(contents).inner
}

/// The same with nothing to do.
pub fn emptiness(ui: &mut Ui, headline: &str, explanation: &str) {
    placeholder(ui, headline, explanation, |_| ());
}

/// A figure with its name above and a remark below.
pub fn stat(ui: &mut Ui, name: &str, value: RichText, remark: &str) {
    card(ui, |ui| {
        ui.spacing_mut().item_spacing.y = SMALL;
        let name = note(ui, name);
        ui.allocate_ui_with_layout(
            vec2(ui.available_width(), 22.0),
            Layout::left_to_right(Align::Center),
            |ui| {
                ui.add(Label::new(value).truncate()).labelled_by(name.id);
            },
        );
        ui.add(Label::new(RichText::new(remark).font(theme::caption()).weak()).truncate());
    });
}

/// A cell of a fixed width, in a horizontal row.
pub fn cell<R>(ui: &mut Ui, width: f32, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let contents = |ui: &mut Ui| {
        ui.set_width(width);
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        contents(ui)
    };
    let height = ui.spacing().interact_size.y;
    ui.allocate_ui_with_layout(vec2(width, height), Layout::left_to_right(Align::Center), contents).inner
}

/// The same with its contents at the right, as for a number.
pub fn right_cell<R>(ui: &mut Ui, width: f32, contents: impl FnOnce(&mut Ui) -> R) -> R {
    cell(ui, width, |ui| ui.with_layout(Layout::right_to_left(Align::Center), contents).inner)
}

/// A number in a column.
pub fn figure(ui: &mut Ui, width: f32, text: String, colour: Color32) {
    right_cell(ui, width, |ui| ui.label(RichText::new(text).font(theme::digits(12.5)).color(colour)));
}

/// A column's heading.
pub fn heading(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).font(theme::strong(12.0)).weak());
}

/// Names with their values at the right.
pub fn facts<'a>(ui: &mut Ui, facts: impl IntoIterator<Item = (&'a str, String)>) {
    for (name, value) in facts {
        split(ui, |ui| drop(ui.weak(name)), |ui| ui.label(RichText::new(value).monospace()));
        ui.add_space(-MEDIUM);
    }
    ui.add_space(MEDIUM);
}

pub fn scroll_by_page_keys(ui: &Ui) {
    let presses = |key| ui.input(|input| input.num_presses(key)) as f32;
    ui.scroll_with_delta(egui::vec2(
        0.0,
        (presses(egui::Key::PageUp) - presses(egui::Key::PageDown)) * ui.clip_rect().height() * 0.8,
    ));
}

/// Two parts of a page: side by side if it is wide enough, and otherwise one above the other.
pub fn halves(ui: &mut Ui, mut half: impl FnMut(&mut Ui, bool)) {
    if ui.available_width() < 900.0 {
        for is_first in [true, false] {
            ui.push_id(is_first, |ui| half(ui, is_first));
        }
    } else {
        ui.columns_const(|[left, right]| (half(left, true), half(right, false)));
    }
}
