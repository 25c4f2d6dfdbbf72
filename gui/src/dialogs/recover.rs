//! Getting going again after the store was rewound, or was said to be.

use std::collections::BTreeMap;

use egui::{Label, Ui};
use seqmark_api::{Dismissal, Rewind, Rewinds};
use seqmark_core::{Count, Name};

use super::{Form, Submit};
use crate::command::Command;
use crate::design::field::Field;
use crate::design::format::{counted, grouped};
use crate::design::widgets::{check, note, row_button, split, subtitle};
use crate::write::Write;

/// The reports that one button dismisses.
struct Reports {
    reporter: String,
    told: String,
    dismissal: Dismissal,
}

#[derive(Default)]
pub struct Recover {
    margin: String,
    all: bool,
    reports: Vec<Reports>,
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
        "Recover from a rewind".into()
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, commands: &mut Vec<Command>) {
        ui.label("Each affected sequence moves past the furthest ID known to be reserved, and then on by a margin, for blocks that other holders may have.");
        Field::number("Margin, in IDs").example("1,000,000").focus(is_new).show_checked(
            ui,
            &mut self.margin,
            Count::parse,
        );
        check(ui, &mut self.all, "Advance every other sequence too");
        note(
            ui,
            "A rewind shows only where a running holder noticed it. Other sequences may have gone back as well. A gap is harmless, so be generous.",
        );
        if !self.reports.is_empty() {
            self.reports_ui(ui, commands);
        }
    }

    fn submit(&self) -> Option<Submit> {
        let write = Count::parse(&self.margin).map(|margin| Write::Recover { margin, all: self.all });
        Some(Submit::new("Advance sequences", write))
    }
}
