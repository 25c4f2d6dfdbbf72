//! Getting going again after the store was rewound, or was said to be.

use std::collections::BTreeMap;

use egui::{Label, Ui};
use seqmark_api::{Dismissal, Rewind, Rewinds};
use seqmark_core::{Name, Recovered, Recovery, Result, parse_margin};

use super::{Form, Submit};
use crate::command::Command;
use crate::design::field::Field;
use crate::design::format::{counted, grouped};
use crate::design::widgets::{Tone, check, note, notice, row_button, split, subtitle};
use crate::write::{Done, Write};

/// The reports that one button dismisses.
struct Reports {
    reporter: String,
    told: String,
    dismissal: Dismissal,
}

#[derive(Default)]
pub struct Recover {
    margin: String,
    allows_exhaustion: bool,
    has_moved: bool,
    reports: Vec<Reports>,
    /// It stays open, since the notes are work that is still to do.
    done: Option<Recovered>,
}

fn read_margin(text: &str) -> Result<Option<u64>> {
    (!text.trim().is_empty()).then(|| parse_margin(text)).transpose()
}

impl Recover {
    pub fn new(rewinds: Option<&Rewinds>) -> Recover {
        // By reporter. One whose reporter is not known can only be dismissed by its sequence.
        let mut groups: BTreeMap<_, Vec<&Rewind>> = BTreeMap::new();
        for rewind in rewinds.iter().flat_map(|page| &page.rewinds) {
            let sequence = rewind.reported_by.is_none().then_some(&rewind.name);
            groups.entry((sequence, rewind.reported_by.as_ref())).or_default().push(rewind);
        }
        let reports = groups.into_iter().map(|((sequence, reporter), rewinds)| {
            let Rewind { name, exists, tidemark, .. } = rewinds[0];
            let missing = if *exists { "" } else { ", which is missing," };
            let others = match rewinds.len() as u64 - 1 {
                0 => String::new(),
                others => format!(", and {}", counted(others, "other report")),
            };
            let [sequence, token] = [sequence, reporter].map(|text| Name::parse(text?).ok());
            Reports {
                reporter: reporter.map_or("An unknown holder".into(), Clone::clone),
                told: format!("\"{name}\"{missing} reached {}{others}", grouped(tidemark.0)),
                dismissal: Dismissal::new(sequence.as_ref(), token.as_ref()),
            }
        });
        Recover { reports: reports.collect(), ..Recover::default() }
    }

    fn reports_ui(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        ui.separator();
        subtitle(ui, "Who reported it");
        for Reports { reporter, told, dismissal } in &self.reports {
            let name = |ui: &mut Ui| drop(ui.add(Label::new(reporter).truncate()));
            if split(ui, name, |ui| row_button(ui, "Dismiss", &format!("the reports of {reporter}"), true)) {
                commands.push(Command::Send(Write::Dismiss(dismissal.clone())));
            }
            note(ui, told);
        }
        note(
            ui,
            "Dismiss only a report that is false, and revoke its token. If it was true, IDs will repeat.",
        );
    }
}

impl Form for Recover {
    fn title(&self) -> String {
        "Recover the store".into()
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, commands: &mut Vec<Command>) {
        if let Some(recovered) = &self.done {
            notice(ui, Tone::Good, &recovered.summary());
            return recovered.notes.iter().for_each(|text| drop(ui.label(text)));
        }
        ui.label("The witnesses bring back what the store has lost. First make sure that the old database cannot come back.");
        Field::number("Margin, in IDs").example("1,000,000").focus(is_new).show_checked(
            ui,
            &mut self.margin,
            read_margin,
        );
        note(
            ui,
            "Leave it empty first. If a witness is missing, give more IDs than any one sequence can have reserved in the time that was lost. Every sequence then skips that many, and autocreate is switched off.",
        );
        check(
            ui,
            &mut self.allows_exhaustion,
            "Allow exhaustion: go ahead if that leaves a sequence with no IDs",
        );
        check(ui, &mut self.has_moved, "Moved: this store has a new address, and is not a copy");
        if !self.reports.is_empty() {
            self.reports_ui(ui, commands);
        }
    }

    fn submit(&self) -> Option<Submit> {
        let Recover { allows_exhaustion, has_moved, .. } = *self;
        let recovery =
            |margin| Write::Recover(Recovery { margin, allows_exhaustion, has_moved, ..Recovery::default() });
        self.done.is_none().then_some(Submit::new("Recover now", read_margin(&self.margin).map(recovery)))
    }

    fn dismissal(&self) -> Option<&'static str> {
        Some(if self.done.is_some() { "Close" } else { "Cancel" })
    }

    fn succeeded(&mut self, done: Done) {
        if let Done::Recovered(recovered) = done {
            self.done = Some(recovered);
        }
    }
}
