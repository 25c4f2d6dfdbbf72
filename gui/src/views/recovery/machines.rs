//! The machines that a recovery must hear from.

use egui::{Label, RichText, Ui};
use seqmark_api::Machines;
use seqmark_core::Machine;

use crate::command::Command;
use crate::design::names;
use crate::design::theme::{self, SMALL, palette};
use crate::design::widgets::{Tone, button, card, cell, note, pill, split, subtitle};
use crate::recovery::Rehearsed;

/// A rehearsal knows better than the roll, since it counts the files that have been added.
pub fn ui(ui: &mut Ui, rehearsed: Option<&Rehearsed>, roll: Option<&Machines>, commands: &mut Vec<Command>) {
    let foreseen = rehearsed.map(|found| (&found.rehearsal.machines, &found.rehearsal.call));
    let all = foreseen.into_iter().chain(roll.map(|roll| (&roll.machines, &roll.call)));
    let Some((machines, call)) = all.into_iter().find(|(machines, _)| !machines.is_empty()) else { return };
    card(ui, |ui| {
        subtitle(ui, "Machines");
        note(
            ui,
            "Each keeps a witness: its own copy of what it has written. Together they bring back what the store has lost.",
        );
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = SMALL / 2.0;
            machines.iter().for_each(|machine| row(ui, machine));
        });
        let is_awaited = |machine: &Machine| machine.has_witness && machine.heard == Some(false);
        if let Some(code) = call.as_ref().filter(|_| machines.iter().any(is_awaited)) {
            ui.label(
                "On a machine that is awaited, run this as the account that drew. Then add its file here.",
            );
            let line = format!("seqmark witness export witness.json --for {code}");
            ui.add(Label::new(RichText::new(&line).font(theme::digits(12.0))).wrap());
            commands.extend(button(ui, "Copy the command", Tone::Plain, None).then_some(Command::Copy(line)));
        }
    });
}

fn row(ui: &mut Ui, Machine { name, server, has_witness, heard }: &Machine) {
    let (tone, text) = match (has_witness, heard) {
        (false, _) => (Tone::Bad, "No witness"),
        (_, Some(false)) => (Tone::Warn, "Awaited"),
        (_, Some(true)) => (Tone::Good, "Witness is in"),
        (_, None) => (Tone::Good, "Has a witness"),
    };
    ui.separator();
    let left = |ui: &mut Ui| {
        cell(ui, 100.0, |ui| pill(ui, tone, text));
        names::label(ui, name, theme::body(), palette(ui).text);
    };
    split(ui, left, |ui| server.then(|| note(ui, "server")));
}
