//! Every sequence, before and after a recovery.

use egui::{Color32, Rect, Ui, UiBuilder, vec2};
use seqmark_core::Skip;

use crate::design::format::{NONE, grouped};
use crate::design::names;
use crate::design::theme::{self, MEDIUM, SMALL, palette};
use crate::design::widgets::{cell, heading, note, right_cell, subtitle_row};
use crate::recovery::Rehearsed;

const ROW_HEIGHT: f32 = 20.0;
const NAME_WIDTH_MIN: f32 = 90.0;
const DIGIT_WIDTH: f32 = 7.3;
const HEADINGS: [&str; 3] = ["Margin", "Next now", "Next after"];

/// An ID is grouped, and a number is left as it is written.
fn shown(text: &str) -> String {
    text.parse::<i64>().ok().filter(|id| id.to_string() == text).map_or(text.into(), grouped)
}

fn cells(ui: &Ui, skip @ Skip { margin, before, after, .. }: &Skip) -> [(String, Color32); 3] {
    let colours = palette(ui);
    let next = |next: &Option<String>| next.as_deref().map_or("exhausted".into(), shown);
    let Some(margin) = margin else {
        return [
            ("give one".into(), colours.warn),
            (next(before), colours.weak),
            (NONE.into(), colours.weak),
        ];
    };
    let changed = if before == after { colours.weak } else { colours.accent };
    let colour = if skip.is_exhausted() { colours.bad } else { changed };
    [(shown(margin), colours.weak), (next(before), colours.weak), (next(after), colour)]
}

/// The page scrolls it, and only the rows in view are drawn.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "rows from pixels")]
pub fn ui(ui: &mut Ui, Rehearsed { skips, .. }: &Rehearsed, is_partial: bool) {
    let count = format!(
        "{}{}",
        grouped(skips.len() as u64),
        if is_partial { ", as far as is known yet" } else { "" }
    );
    subtitle_row(ui, "Each sequence", |ui| note(ui, count));
    (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (SMALL, ROW_HEIGHT);
    let (step, width) = (ROW_HEIGHT + SMALL, ui.available_width());
    let (_, table) = ui.allocate_space(vec2(width, (skips.len() + 1) as f32 * step));
    let row_at = |y: f32| (((y - table.top()) / step) as usize).min(skips.len());
    let (first, end) = (row_at(ui.clip_rect().top() - step), row_at(ui.clip_rect().bottom()));
    let rows: Vec<_> = skips[first..end].iter().map(|skip| (&skip.name, cells(ui, skip))).collect();
    let longest =
        |column: usize| rows.iter().map(|(_, cells)| cells[column].0.chars().count()).max().unwrap_or(0);
    let mut widths = [0, 1, 2].map(|column| longest(column).max(10) as f32 * DIGIT_WIDTH + MEDIUM);
    let spare = |widths: [f32; 3]| width - widths.iter().sum::<f32>() - 3.0 * MEDIUM;
    // An ID is never cut short. The lesser columns go instead.
    for lesser in [0, 1] {
        if spare(widths) < NAME_WIDTH_MIN {
            widths[lesser] = 0.0;
        }
    }
    let line = |ui: &mut Ui, place: usize| {
        let rect = Rect::from_min_size(table.min + vec2(0.0, place as f32 * step), vec2(width, ROW_HEIGHT));
        ui.new_child(UiBuilder::new().max_rect(rect).layout(egui::Layout::left_to_right(egui::Align::Center)))
    };
    let header = &mut line(ui, 0);
    cell(header, spare(widths), |ui| heading(ui, "Name"));
    for (text, width) in HEADINGS.into_iter().zip(widths).filter(|(_, width)| *width > 0.0) {
        right_cell(header, width, |ui| heading(ui, text));
    }
    for (place, (name, cells)) in (first + 1..).zip(rows) {
        let row = &mut line(ui, place);
        cell(row, spare(widths), |ui| names::label(ui, name, theme::body(), palette(ui).text));
        for ((text, colour), width) in cells.into_iter().zip(widths).filter(|(_, width)| *width > 0.0) {
            right_cell(row, width, |ui| names::label(ui, &text, theme::digits(12.0), colour));
        }
    }
}
