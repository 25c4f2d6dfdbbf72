//! What has happened to the store, and who says so.

use std::collections::BTreeMap;

use egui::{Label, Ui};
use seqmark_api::{Dismissal, Healing, Rewind};
use seqmark_core::{Code, Name, Need, Result};

use crate::command::{Caution, Command};
use crate::design::format::{counted, grouped, moment, sentence, span};
use crate::design::widgets::{Tone, card, note, notice, row_button, split, subtitle};
use crate::link::Snapshot;
use crate::recovery::Rehearsed;
use crate::write::Write;

pub fn ui(ui: &mut Ui, data: Option<&Snapshot>, rehearsed: Option<&Result<Rehearsed>>) {
    subtitle(ui, "What happened");
    let rehearsal = rehearsed.and_then(|found| found.as_ref().ok()).map(|found| &found.rehearsal);
    let cause = data
        .and_then(|data| data.store.gone_back.as_ref())
        .or(rehearsal.and_then(|each| each.gone_back.as_ref()));
    let is_reported = data.is_some_and(|data| data.server.rewound > 0)
        || rehearsal.is_some_and(|each| each.need == Some(Need::Report));
    let (tone, text) = match (rehearsal.and_then(|each| each.missing_at.as_ref()), cause) {
        (Some(place), _) => (Tone::Bad, format!("The store is lost: there is none at {place}. It can be made again.")),
        (_, Some(cause)) => (Tone::Bad, format!("The store may have lost commits: {cause}.")),
        _ if is_reported => (Tone::Bad, "A program has shown IDs that the store does not know of. Either the store has lost them, or that program is faulty.".into()),
        _ if data.is_some() || rehearsal.is_some() => (Tone::Good, "The store is sound. Nothing shows that it has lost anything.".into()),
        _ => (Tone::Plain, "Looking at the store…".into()),
    };
    let failure = rehearsed.and_then(|found| found.as_ref().err());
    ui.push_id("state", |ui| {
        if data.is_some() || failure.is_none() {
            notice(ui, tone, &text);
        }
        match failure {
            Some(error) if error.code == Code::NotFound => {
                let missing =
                    error.message.split_once("; check").map_or(&*error.message, |(missing, _)| missing);
                notice(ui, Tone::Bad, &format!("{} Add a backup, to make it again.", sentence(missing)))
            }
            Some(error) => notice(ui, Tone::Bad, &sentence(&error.message)),
            None => {}
        }
        if let Some(at) = data.and_then(|data| data.store.noticed_at) {
            ui.label(format!(
                "That was noticed at {}. Since then it has reserved nothing, so that no ID is repeated.",
                moment(at)
            ));
        }
        if cause.is_some() {
            note(ui, "If another database or file had this store before, first stop it, so that it gives no more IDs.");
        }
        data.and_then(|data| data.store.healed.as_ref())
            .into_iter()
            .for_each(|healing| healing_ui(ui, healing));
    });
}

fn healing_ui(ui: &mut Ui, Healing { at, cause, noticed_at, machines }: &Healing) {
    ui.separator();
    subtitle(ui, "The servers last healed it by themselves");
    let stop = noticed_at
        .map(|began| format!(", after it had stopped for {}", span(at.duration_since(began).as_secs_f64())));
    ui.label(format!("That was at {}{}. It had gone back: {cause}.", moment(*at), stop.unwrap_or_default()));
    note(
        ui,
        format!(
            "The witnesses of {machines} brought back all that was lost, and no IDs were skipped. The audit trail lists it."
        ),
    );
}

/// The reports of a rewind, by reporter. One whose reporter is not known can only be dismissed by its sequence.
pub fn reports_ui(ui: &mut Ui, data: &Snapshot, is_admin: bool, commands: &mut Vec<Command>) {
    let mut groups: BTreeMap<_, Vec<&Rewind>> = BTreeMap::new();
    for rewind in &data.rewinds.rewinds {
        let sequence = rewind.reported_by.is_none().then_some(&rewind.name);
        groups.entry((sequence, rewind.reported_by.as_ref())).or_default().push(rewind);
    }
    if groups.is_empty() {
        return;
    }
    card(ui, |ui| {
        subtitle(ui, "Who reported it");
        for ((sequence, token), rewinds) in groups {
            let reporter = token.map_or("An unknown holder", String::as_str);
            let name = |ui: &mut Ui| drop(ui.add(Label::new(reporter).truncate()));
            if split(ui, name, |ui| {
                row_button(ui, "Dismiss", &format!("the reports of {reporter}"), is_admin)
            }) {
                let [sequence, token] = [sequence, token].map(|text| Name::parse(text?).ok());
                let write = Write::Dismiss(Dismissal::new(sequence.as_ref(), token.as_ref()));
                let caution = Caution::plain(write.question().unwrap_or_default());
                commands.push(Command::SendUnasked(write).after(caution));
            }
            let Rewind { name, exists, tidemark, .. } = rewinds[0];
            let missing = if *exists { "" } else { ", which is missing," };
            let others = (rewinds.len() > 1)
                .then(|| format!(", and {}", counted(rewinds.len() as u64 - 1, "other report")));
            note(
                ui,
                format!("\"{name}\"{missing} reached {}{}", grouped(tidemark.0), others.unwrap_or_default()),
            );
        }
        note(
            ui,
            "Dismiss only a report that is false, and revoke its token. If it was true, IDs will repeat.",
        );
    });
}
