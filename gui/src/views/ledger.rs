//! A ledger's lines, and its latest few on its sequence's page.

use egui::{RichText, Ui};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use seqmark_client::Admin;
use seqmark_core::{Fate, LedgerLine, LedgerPage, LedgerQuery, Name, Sequence};

use super::Scene;
use crate::command::{Action, Command};
use crate::design::theme::{self, MEDIUM, SMALL, palette};
use crate::design::widgets::{Tone, cell, heading, note, pill, row_button, subtitle_row};
use crate::dialogs::Void;
use crate::link::Latest;

const LATEST_LINES: u8 = 5;
const BUTTON_WIDTH: f32 = 60.0;

pub fn fate(fate: Fate) -> (Tone, &'static str) {
    match fate {
        Fate::Issued => (Tone::Good, "Issued"),
        Fate::Voided => (Tone::Accent, "Voided"),
        Fate::Skipped => (Tone::Plain, "Skipped"),
        Fate::Earlier => (Tone::Plain, "Earlier"),
        Fate::InDoubt => (Tone::Warn, "In doubt"),
        Fate::Missing => (Tone::Bad, "Missing"),
    }
}

pub fn zone_of(sequence: &Sequence) -> TimeZone {
    sequence.definition.time_zone.rules().unwrap_or(TimeZone::UTC)
}

pub fn moment_in(zone: &TimeZone, at: Timestamp) -> String {
    zone.to_datetime(at).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// The columns of some lines. In a narrow window, the last of them have no width and are left out.
pub struct Table<'a> {
    sequence: &'a Sequence,
    zone: TimeZone,
    columns: [(&'static str, f32); 6],
}

impl Table<'_> {
    pub fn fit<'a>(ui: &Ui, sequence: &'a Sequence, lines: &[LedgerLine]) -> Table<'a> {
        let room = ui.available_width() - BUTTON_WIDTH;
        let letters =
            |line: &LedgerLine| line.number.len() + line.last.as_ref().map_or(0, |last| last.len() + 4);
        let number = (lines.iter().map(letters).max().unwrap_or(0) as f32 * 7.8).clamp(100.0, room * 0.45);
        let [at, by] =
            [(148.0, 700.0), (110.0, 900.0)].map(|(width, needs)| if room > needs { width } else { 0.0 });
        let rest = room - 72.0 - number - 80.0 - at - by - 6.0 * MEDIUM;
        let columns = [
            ("Fate", 72.0),
            ("Number", number),
            ("Key and reason", rest),
            ("Date", 80.0),
            ("Recorded", at),
            ("By", by),
        ];
        Table { sequence, zone: zone_of(sequence), columns }
    }

    pub fn header(&self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            for (text, width) in self.columns.into_iter().filter(|(_, width)| *width > 0.0) {
                cell(ui, width, |ui| heading(ui, text));
            }
        });
    }

    pub fn row(&self, ui: &mut Ui, scene: &mut Scene, line: &LedgerLine) {
        let (colours, (tone, fate)) = (palette(ui), fate(line.fate));
        let told: Vec<_> =
            line.key.clone().into_iter().chain([line.remark()]).filter(|text| !text.is_empty()).collect();
        let cells = [
            (line.numbers(), theme::digits(12.5), colours.text),
            (told.join(" · "), theme::body(), colours.text),
            (line.date.map(String::from).unwrap_or_default(), theme::digits(12.0), colours.weak),
            (
                line.at.map(|at| moment_in(&self.zone, at)).unwrap_or_default(),
                theme::digits(12.0),
                colours.weak,
            ),
            (line.actor.clone().unwrap_or_default(), theme::caption(), colours.weak),
        ];
        let row = ui.horizontal(|ui| {
            cell(ui, self.columns[0].1, |ui| pill(ui, tone, fate));
            for ((text, font, colour), (_, width)) in cells.into_iter().zip(&self.columns[1..]) {
                (*width > 0.0)
                    .then(|| cell(ui, *width, |ui| ui.label(RichText::new(text).font(font).color(colour))));
            }
            if line.fate == Fate::Issued && scene.is_admin() && row_button(ui, "Void", &line.number, true) {
                scene.commands.push(Command::show(Void::new(&self.sequence.name, &line.number)));
            }
        });
        let (rect, edge) = (row.response.rect, colours.border.gamma_multiply(0.45));
        ui.painter().hline(ui.max_rect().x_range(), rect.top() - SMALL / 2.0, (1.0, edge));
    }
}

pub fn card(ui: &mut Ui, scene: &mut Scene, sequence: &Sequence, latest: &Latest<Name, LedgerPage>) {
    ui.spacing_mut().item_spacing.y = SMALL;
    if !scene.data.has_overview() {
        return drop(note(ui, "An issuer token cannot read the ledger."));
    }
    subtitle_row(ui, &format!("Latest in the ledger, in {} time", sequence.definition.time_zone), |ui| {
        scene.button(ui, Action::Ledger, Tone::Accent)
    });
    let answer = scene.fetch(ui, latest, sequence.name.clone(), |client, name| {
        client.ledger(
            name,
            &LedgerQuery { limit: Some(LATEST_LINES.into()), latest: Some(true), ..Default::default() },
        )
    });
    match super::fetched(ui, &answer) {
        Some(page) if page.lines.is_empty() => drop(note(ui, "No number has been issued yet.")),
        Some(LedgerPage { lines, .. }) => {
            let table = Table::fit(ui, sequence, lines);
            lines.iter().rev().take(LATEST_LINES.into()).for_each(|line| table.row(ui, scene, line));
        }
        None => {}
    }
}
