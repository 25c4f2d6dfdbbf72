//! What the servers have given and refused.

use egui::Ui;
use seqmark_api::{Bucket, Period, RefusedDraws, Traffic, TrafficWindow};

use super::Scene;
use super::plot::{self, Measure};
use crate::command::Command;
use crate::design::format::{NONE, counted, grouped, sentence, time_of_day};
use crate::design::theme::{MEDIUM, SMALL, palette};
use crate::design::widgets::{Tone, cell, figure, heading, note, pill, right_cell};

const ROWS_MAX: usize = 20;
const COUNT_WIDTH: f32 = 76.0;

pub fn ui(ui: &mut Ui, scene: &mut Scene, traffic: &Traffic, period: Period) {
    let buckets = |count: fn(&TrafficWindow) -> u64| {
        Vec::from_iter(traffic.windows.iter().map(|window| Bucket { at: window.at, count: count(window) }))
    };
    let (period, bar) =
        if period == Period::Hour { (plot::Period::Hour, "minute") } else { (plot::Period::Day, "hour") };
    ui.columns_const(|[given, refused]| {
        note(given, "IDs a second, through servers");
        plot::ui(given, Measure::Rate, &buckets(|window| window.ids), period);
        note(refused, format!("Draws refused in each {bar}"));
        plot::ui(refused, Measure::Refusals, &buckets(|window| window.refused), period);
    });
    if traffic.refused.is_empty() {
        return;
    }
    ui.spacing_mut().item_spacing.y = SMALL / 2.0;
    let width = ((ui.available_width() - 2.0 * COUNT_WIDTH) / 3.3).min(260.0);
    ui.horizontal(|ui| {
        for text in ["Refused from", "Token"] {
            cell(ui, width, |ui| heading(ui, text));
        }
        cell(ui, cause_width(ui), |ui| heading(ui, "Cause"));
        for text in ["Draws", "Last"] {
            right_cell(ui, COUNT_WIDTH, |ui| heading(ui, text));
        }
    });
    traffic.refused.iter().take(ROWS_MAX).for_each(|refused| row(ui, scene, refused, width));
    if let more @ 1.. = traffic.refused.len().saturating_sub(ROWS_MAX) {
        note(ui, format!("And {} of refusal.", counted(more as u64, "earlier kind")));
    }
}

fn cause_width(ui: &Ui) -> f32 {
    ui.available_width() - 2.0 * (COUNT_WIDTH + MEDIUM)
}

fn row(ui: &mut Ui, scene: &mut Scene, refused: &RefusedDraws, width: f32) {
    let colours = palette(ui);
    ui.separator();
    ui.horizontal(|ui| {
        cell(ui, width, |ui| match &refused.sequence {
            Some(name) => scene.link(ui, name, width, Command::Open),
            None => drop(ui.weak(NONE)),
        });
        cell(ui, width, |ui| match &refused.token {
            Some(name) => scene.link(ui, name, width, Command::OpenToken),
            None => drop(ui.weak("Unknown")),
        });
        cell(ui, cause_width(ui), |ui| pill(ui, Tone::Bad, &refused.code));
        figure(ui, COUNT_WIDTH, grouped(refused.count), colours.text);
        figure(ui, COUNT_WIDTH, time_of_day(refused.last_at), colours.weak);
    });
    note(ui, format!("{} From {}.", sentence(&refused.detail), refused.address));
}
