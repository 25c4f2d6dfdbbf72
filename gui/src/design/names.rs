//! Names that may be too long for their place. They lose their middle, since many differ only at the end.

use egui::{Button, Color32, FontId, Label, Response, RichText, TextWrapMode, Ui};

use super::theme::{self, palette};
use super::widgets::focus_ring;

/// As much of the start and the end as fits, or `None` if all of it does.
pub fn shortened(ui: &Ui, text: &str, font: &FontId, width: f32) -> Option<String> {
    let measure = |letter| (letter, ui.fonts_mut(|fonts| fonts.glyph_width(font, letter)));
    let letters: Vec<_> = text.chars().map(measure).collect();
    if letters.iter().map(|(_, width)| width).sum::<f32>() <= width {
        return None;
    }
    let half = (width - measure('…').1) / 2.0;
    let fitting = |used: &mut f32, (_, width): &(char, f32)| {
        *used += width;
        (*used <= half).then_some(())
    };
    let (head, tail) =
        (letters.iter().scan(0.0, fitting).count(), letters.iter().rev().scan(0.0, fitting).count());
    Some(text.chars().take(head).chain(['…']).chain(text.chars().skip(letters.len() - tail)).collect())
}

/// A label that fills the rest of its row at most, with the whole text as its tooltip.
pub fn label(ui: &mut Ui, text: &str, font: FontId, colour: Color32) -> Response {
    let short = shortened(ui, text, &font, ui.available_width());
    let shown = RichText::new(short.as_deref().unwrap_or(text)).font(font).color(colour);
    let response = ui.add(Label::new(shown).extend());
    if short.is_some() { response.on_hover_text(text) } else { response }
}

/// A name that leads to its own page, within `width`.
pub fn link(ui: &mut Ui, name: &str, width: f32) -> bool {
    let short = shortened(ui, name, &theme::body(), width);
    let text = RichText::new(short.as_deref().unwrap_or(name)).color(palette(ui).accent);
    let response = ui.add(Button::new(text).frame(false).wrap_mode(TextWrapMode::Extend));
    focus_ring(ui, &response);
    let response =
        response.accessible_name(format!("Open {name}")).on_hover_cursor(egui::CursorIcon::PointingHand);
    if short.is_some() { response.on_hover_text(name) } else { response }.clicked()
}
