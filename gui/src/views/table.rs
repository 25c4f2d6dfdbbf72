//! All the sequences: searching, sorting, scrolling and the keyboard's cursor.

use std::collections::BTreeMap;

use egui::{EventFilter, Id, Key, Modifiers, Rect, Role, ScrollArea, Sense, Ui, WidgetInfo, vec2};
use seqmark_core::{Name, Sequence};

use super::Scene;
use super::rows::{self, Columns, ROW_HEIGHT};
use super::tree::Tree;
use crate::command::{Action, Command};
use crate::design::field::Field;
use crate::design::format::{counted, grouped};
use crate::design::theme::{MEDIUM, palette};
use crate::design::widgets::{Tone, button, cell, check, emptiness, note, split, title_row};
use crate::link::{Filter, Rows, Wants};

#[derive(Default)]
pub struct TableView {
    pub filter: Filter,
    /// The one row that Tab stops at, and that the arrow keys move.
    cursor: Option<u64>,
    /// The name there. Rows move when they are sorted by something live, and an action must not
    /// land on a neighbour.
    chosen: Option<Name>,
    /// By key, the rows that are ticked for a change of many.
    pub picked: BTreeMap<String, Name>,
    /// Where a Shift-click's range begins.
    last_picked: Option<u64>,
    in_view: std::ops::Range<u64>,
    /// How many whole rows fit. `in_view` has one or two more, depending on the scrolling.
    rows_that_fit: i64,
    focus_search: bool,
    focus_cursor: bool,
    scroll_to_top: bool,
    tree: Tree,
}

fn row_id(place: u64) -> Id {
    Id::unique(("row", place))
}

pub fn no_sequences(ui: &mut Ui) {
    let explanation =
        "A sequence is a named source of unique IDs. Create one, and programs can draw from it at once.";
    emptiness(ui, "No sequences yet", explanation);
}

impl TableView {
    pub fn wants(&self) -> Wants {
        Wants::rows_around(&self.filter, self.in_view.start)
    }

    pub fn selected<'a>(&self, rows: &'a Rows) -> Option<&'a Sequence> {
        rows.sequences
            .iter()
            .find(|sequence| !rows.filter.deleted && Some(&sequence.name) == self.chosen.as_ref())
    }

    /// Ticks a row or unticks it, and with Shift all since the last.
    fn pick(&mut self, ui: &Ui, rows: &Rows, place: u64, name: &Name) {
        let is_on = !self.picked.contains_key(name.key());
        let from = self
            .last_picked
            .replace(place)
            .filter(|_| ui.input(|input| input.modifiers.shift))
            .unwrap_or(place);
        for Sequence { name, .. } in (from.min(place)..=from.max(place)).filter_map(|place| rows.get(place)) {
            self.picked.remove(name.key());
            self.picked.extend(is_on.then(|| (name.key().into(), name.clone())));
        }
        ui.ctx().request_repaint();
    }

    pub fn take_focus(&mut self, search: bool) {
        (self.focus_search, self.focus_cursor) = (search, !search);
    }

    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene) {
        let before = self.filter.clone();
        title_row(ui, "Sequences", |ui| {
            scene.button(ui, Action::New, Tone::Accent);
            for action in [Action::ChangeMany, Action::Export, Action::Apply, Action::Import] {
                scene.button(ui, action, Tone::Plain);
            }
        });
        let rows = scene.data.rows.as_ref();
        let search = ui.horizontal(|ui| self.filters_ui(ui, scene)).inner;
        if self.tree.is_shown(ui, scene) && !self.filter.deleted {
            self.tree.ui(ui, scene, &mut self.filter.search);
        }
        match rows {
            None => scene.absent(ui, true, ""),
            Some(rows)
                if rows.filter.deleted
                    && rows.total == 0
                    && rows.filter.search.is_empty()
                    && !rows.filter.warned =>
            {
                emptiness(
                    ui,
                    "Nothing is deleted",
                    "A sequence that is deleted is listed here, and can be undeleted.",
                )
            }
            Some(rows) if scene.data.server.sequences == 0 && !rows.filter.deleted => no_sequences(ui),
            Some(rows) if rows.total == 0 => emptiness(
                ui,
                "No sequence matches",
                "Search finds any part of a name, in any letter case. With a *, it is a pattern for the whole name.",
            ),
            Some(rows) => {
                self.follow_keys(ui, rows, &search, scene);
                let columns = Columns::fit(ui, rows);
                columns.header(ui, &mut self.filter);
                self.body(ui, rows, &columns, scene);
            }
        }
        if self.filter.deleted != before.deleted {
            self.picked.clear();
        }
        if self.filter != before {
            self.last_picked = None;
            (self.cursor, self.chosen, self.in_view, self.scroll_to_top) = (None, None, 0..0, true);
            ui.ctx().request_repaint();
        }
    }

    fn filters_ui(&mut self, ui: &mut Ui, scene: &Scene) -> egui::Response {
        let field = Field::text("Search")
            .bare()
            .hint("A name, or tenant.*")
            .focus(std::mem::take(&mut self.focus_search));
        let search =
            cell(ui, (ui.available_width() * 0.26).min(240.0), |ui| field.show(ui, &mut self.filter.search));
        let server = &scene.data.server;
        check(ui, &mut self.filter.warned, format!("Only warnings ({})", grouped(server.troubled)));
        if scene.data.has_overview() {
            check(ui, &mut self.filter.deleted, "Deleted");
        }
        self.tree.switch(ui, scene);
        if !self.picked.is_empty() {
            let text = format!("{} selected", grouped(self.picked.len() as u64));
            split(
                ui,
                |_| (),
                |ui| (button(ui, "Clear", Tone::Plain, None).then(|| self.picked.clear()), note(ui, text)),
            );
            return search;
        }
        let shown =
            scene.data.rows.as_ref().map(|rows| rows.total).filter(|shown| *shown != server.sequences);
        let all = counted(server.sequences, "sequence");
        let deleted = scene
            .data
            .rows
            .as_ref()
            .filter(|rows| rows.filter.deleted)
            .map(|rows| format!("{} deleted", grouped(rows.total)));
        split(
            ui,
            |_| (),
            |ui| {
                note(
                    ui,
                    deleted
                        .or(shown.map(|shown| format!("{} of {all}", grouped(shown))))
                        .unwrap_or(all.clone()),
                )
            },
        );
        search
    }

    fn follow_keys(&mut self, ui: &Ui, rows: &Rows, search: &egui::Response, scene: &mut Scene) {
        let focused = ui.memory(|memory| memory.focused());
        let in_rows = self.in_view.clone().find(|place| focused == Some(row_id(*place)));
        if let Some(moved) = (rows.offset..)
            .zip(&rows.sequences)
            .find(|(_, sequence)| Some(&sequence.name) == self.chosen.as_ref())
        {
            self.cursor = Some(moved.0);
        } else if in_rows.is_some() {
            self.cursor = self.cursor.or(in_rows);
        }
        if search.lost_focus()
            && ui.input(|input| input.key_pressed(Key::Enter))
            && rows.filter == self.filter
        {
            scene.commands.extend(rows.get(0).map(|first| Command::Open(first.name.clone())));
        }
        let is_free = focused.is_none() || in_rows.is_some();
        if !super::has_keyboard(ui) || !(is_free || search.has_focus()) {
            return;
        }
        if let Some((place, sequence)) = in_rows.and_then(|place| Some((place, rows.get(place)?)))
            && ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::Space))
        {
            self.pick(ui, rows, place, &sequence.name);
        }
        let page = (self.rows_that_fit - 1).max(1);
        let moves = [
            (Key::ArrowDown, 1),
            (Key::ArrowUp, -1),
            (Key::PageDown, page),
            (Key::PageUp, -page),
            (Key::End, i64::MAX),
            (Key::Home, i64::MIN),
        ];
        for (key, by) in &moves[..if is_free { moves.len() } else { 1 }] {
            if ui.input_mut(|input| input.consume_key(Modifiers::NONE, *key)) {
                let to = if self.cursor.is_none() && *by == 1 {
                    self.in_view.start
                } else {
                    self.cursor.unwrap_or(0).saturating_add_signed(*by)
                };
                (self.cursor, self.chosen, self.focus_cursor) = (Some(to.min(rows.total - 1)), None, true);
                ui.memory_mut(|memory| memory.move_focus(egui::FocusDirection::None));
            }
        }
    }

    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "rows from pixels")]
    fn body(&mut self, ui: &mut Ui, rows: &Rows, columns: &Columns, scene: &mut Scene) {
        ui.add_space(-MEDIUM);
        let mut area = ScrollArea::vertical().id_salt("rows").auto_shrink(false).animated(false);
        if std::mem::take(&mut self.scroll_to_top) {
            area = area.vertical_scroll_offset(0.0);
        }
        area.show_viewport(ui, |ui, viewport| {
            ui.set_height(rows.total as f32 * ROW_HEIGHT);
            let (corner, width) = (ui.max_rect().min, ui.available_width());
            let rect_of = |place: u64| {
                Rect::from_min_size(corner + vec2(0.0, place as f32 * ROW_HEIGHT), vec2(width, ROW_HEIGHT))
            };
            let in_view = ((viewport.min.y / ROW_HEIGHT) as u64).min(rows.total)
                ..((viewport.max.y / ROW_HEIGHT) as u64 + 1).min(rows.total);
            self.rows_that_fit = (viewport.height() / ROW_HEIGHT) as i64;
            if in_view != std::mem::replace(&mut self.in_view, in_view.clone()) {
                // So that the rows which have come into view are asked for.
                ui.ctx().request_repaint();
            }
            let cursor = self.cursor.map(|cursor| cursor.min(rows.total - 1));
            if let Some(cursor) = cursor.filter(|_| self.focus_cursor) {
                ui.scroll_to_rect_animation(rect_of(cursor), None, egui::style::ScrollAnimation::none());
            }
            self.focus_cursor &= cursor.is_some();
            let tab_stop = cursor.filter(|cursor| in_view.contains(cursor)).unwrap_or(in_view.start);
            for place in in_view {
                let (rect, is_cursor) = (rect_of(place), cursor == Some(place));
                let response = ui.interact(
                    rect,
                    row_id(place),
                    if place == tab_stop { Sense::click() } else { Sense::CLICK },
                );
                if is_cursor && std::mem::take(&mut self.focus_cursor) {
                    response.request_focus();
                }
                ui.memory_mut(|memory| {
                    memory.set_focus_lock_filter(
                        response.id,
                        EventFilter { vertical_arrows: true, ..EventFilter::default() },
                    )
                });
                if is_cursor || response.hovered() {
                    ui.painter().rect_filled(
                        rect,
                        4,
                        if is_cursor { ui.visuals().selection.bg_fill } else { palette(ui).side },
                    );
                }
                let sequence = rows.get(place);
                let is_shortened = columns.paint(ui, rect, sequence, rows);
                response.widget_info(|| {
                    WidgetInfo::labeled(
                        Role::Button,
                        true,
                        sequence.map_or("Loading".into(), |each| rows::spoken(each, rows)),
                    )
                });
                let Some(sequence) = sequence else { continue };
                let response = if is_shortened {
                    response.on_hover_text_at_pointer(sequence.name.as_str())
                } else {
                    response
                };
                let is_adding =
                    response.clicked() && ui.input(|input| input.modifiers.command || input.modifiers.shift);
                if rows::pick_box(
                    ui,
                    rect,
                    sequence.name.as_str(),
                    self.picked.contains_key(sequence.name.key()),
                ) || is_adding
                {
                    self.pick(ui, rows, place, &sequence.name);
                    continue;
                }
                if is_cursor && self.chosen.is_none() || response.clicked() {
                    (self.cursor, self.chosen) = (Some(place), Some(sequence.name.clone()));
                }
                if response.clicked() {
                    scene.commands.push(Command::Open(sequence.name.clone()));
                }
            }
        });
    }
}
