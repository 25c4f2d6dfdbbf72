//! Who draws from a sequence, or what a token draws from.

use egui::{Rect, Sense, Ui, pos2, vec2};
use jiff::Timestamp;
use seqmark_api::{CallerGroup, Callers, DrawTotals, Period};
use seqmark_core::Name;

use super::Scene;
use crate::command::Command;
use crate::design::format::{NONE, grouped, rough, time_of_day};
use crate::design::names;
use crate::design::theme::{self, LARGE, MEDIUM, SMALL, palette};
use crate::design::widgets::{cell, choice, figure, heading, note, right_cell, subtitle};

/// The headings of the columns of figures, and their widths.
const FIGURES: [(&str, f32); 4] = [("IDs", 104.0), ("Requests", 68.0), ("Refused", 56.0), ("Last use", 66.0)];
const BARS_WIDTH: f32 = 180.0;
const BUTTON_WIDTH: f32 = 62.0;
const ADDRESSES_SHOWN: usize = 5;

/// What the rows are.
#[derive(Clone, Copy, PartialEq)]
pub enum By {
    Token,
    Sequence,
}

struct Layout {
    name_width: f32,
    /// The period, and the IDs of the tallest bar. `None` if there is no room for bars.
    bars: Option<(Period, u64)>,
}

impl Layout {
    fn figures(&self, ui: &mut Ui, drawn: &DrawTotals, is_group: bool) {
        if let Some((period, most)) = self.bars {
            let (rect, _) = ui.allocate_exact_size(vec2(BARS_WIDTH, 20.0), Sense::hover());
            is_group.then(|| paint_bars(ui, rect, drawn, period, most));
        }
        let colours = palette(ui);
        let count =
            |count: u64, exact_below| if count < exact_below { grouped(count) } else { rough(count as f64) };
        let refused = if drawn.refused == 0 { NONE.into() } else { count(drawn.refused, 100_000) };
        let cells = [
            (count(drawn.ids, 10_000_000_000), if is_group { colours.text } else { colours.weak }),
            (count(drawn.requests, 1_000_000), colours.weak),
            (refused, if drawn.refused > 0 { colours.warn } else { colours.weak }),
            (time_of_day(drawn.last_at), colours.weak),
        ];
        cells
            .into_iter()
            .zip(FIGURES)
            .for_each(|((text, colour), (_, width))| figure(ui, width, text, colour));
    }

    fn group(&self, ui: &mut Ui, scene: &mut Scene, group: &CallerGroup, by: By) {
        ui.separator();
        ui.horizontal(|ui| {
            cell(ui, self.name_width, |ui| match &group.name {
                Some(name) if by == By::Sequence => scene.link(ui, name, self.name_width, Command::Open),
                Some(name) => scene.link(ui, name, self.name_width, Command::OpenToken),
                None if group.direct => drop(
                    ui.label("Direct holders")
                        .on_hover_text("Programs that open the store itself, with no server or token"),
                ),
                None => drop(ui.weak("All others")),
            });
            self.figures(ui, &group.drawn, true);
            group.name.iter().filter(|_| by == By::Token).for_each(|token| scene.limit_button(ui, token));
        });
        ui.scope(|ui| {
            ui.spacing_mut().interact_size.y = 18.0;
            for each in group.addresses.iter().take(ADDRESSES_SHOWN) {
                ui.horizontal(|ui| {
                    cell(ui, self.name_width, |ui| {
                        ui.add_space(LARGE);
                        names::label(
                            ui,
                            each.address.as_deref().unwrap_or("other addresses"),
                            theme::digits(12.0),
                            palette(ui).weak,
                        )
                    });
                    (group.addresses.len() > 1).then(|| self.figures(ui, &each.drawn, false));
                });
            }
            if group.addresses.len() > ADDRESSES_SHOWN {
                note(ui, "`seqmark usage` lists more addresses.");
            }
        });
    }
}

fn paint_bars(ui: &Ui, rect: Rect, drawn: &DrawTotals, period: Period, most: u64) {
    let (width, now) =
        (rect.width() / period.windows() as f32, Timestamp::now().as_millisecond() / period.window_ms());
    ui.painter().hline(rect.x_range(), rect.bottom(), (1.0, palette(ui).border));
    for window in drawn.windows.iter().filter(|window| window.ids > 0) {
        let ago = (now - window.at.as_millisecond() / period.window_ms()).clamp(0, period.windows() - 1);
        let (right, height) =
            (rect.right() - ago as f32 * width, (window.ids as f32 / most as f32 * rect.height()).max(1.5));
        let bar =
            Rect::from_min_max(pos2(right - width * 0.8, rect.bottom() - height), pos2(right, rect.bottom()));
        ui.painter().rect_filled(bar, 0, palette(ui).accent);
    }
}

/// `fetched` may still be for another name or period.
pub fn ui(
    ui: &mut Ui,
    scene: &mut Scene,
    by: By,
    (name, period): (&Name, &mut Period),
    fetched: Option<&((Name, Period), Callers)>,
) {
    ui.horizontal(|ui| {
        subtitle(ui, if by == By::Token { "Who draws" } else { "What it draws" });
        choice(ui, period, &[(Period::Hour, "Last hour"), (Period::Day, "Last day")]);
    });
    let groups = match fetched.filter(|((asked, asked_period), _)| (asked, asked_period) == (name, period)) {
        Some((_, callers)) if !callers.groups.is_empty() => &callers.groups,
        found => {
            return drop(note(
                ui,
                if found.is_some() { "Nothing was drawn in this time." } else { "Loading…" },
            ));
        }
    };
    let fixed: f32 = FIGURES.iter().map(|(_, width)| width + MEDIUM).sum();
    let free = ui.available_width() - fixed - if by == By::Token { BUTTON_WIDTH + MEDIUM } else { 0.0 };
    let most = groups.iter().flat_map(|group| &group.drawn.windows).map(|window| window.ids).max();
    let bars = most.filter(|_| free > 2.0 * BARS_WIDTH).map(|most| (*period, most));
    let layout = Layout { name_width: free - bars.map_or(0.0, |_| BARS_WIDTH + MEDIUM), bars };
    ui.spacing_mut().item_spacing.y = SMALL / 2.0;
    ui.horizontal(|ui| {
        cell(ui, layout.name_width, |ui| {
            heading(ui, if by == By::Token { "Token and address" } else { "Sequence and address" })
        });
        if bars.is_some() {
            cell(ui, BARS_WIDTH, |ui| heading(ui, "Over time"));
        }
        FIGURES.into_iter().for_each(|(text, width)| right_cell(ui, width, |ui| heading(ui, text)));
    });
    groups.iter().for_each(|group| layout.group(ui, scene, group, by));
}
