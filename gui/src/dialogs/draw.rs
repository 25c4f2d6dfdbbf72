//! Drawing IDs by hand.

use egui::{RichText, Ui};
use seqmark_core::{Block, Count, Layout, Name, Sequence};

use super::{Form, Submit};
use crate::command::Command;
use crate::design::field::{Field, optional};
use crate::design::format::{counted, grouped, parts};
use crate::design::theme;
use crate::design::widgets::{Tone, button, card, note};
use crate::write::{Done, Write};

/// A longer list is no use on a clipboard.
const LISTED_IDS_MAX: u64 = 100_000;

pub struct Draw {
    name: Name,
    count: String,
    drawn: Option<Block>,
    layout: Option<Layout>,
}

impl Draw {
    pub fn new(sequence: &Sequence) -> Draw {
        Draw {
            name: sequence.name.clone(),
            count: String::new(),
            drawn: None,
            layout: sequence.definition.layout,
        }
    }
}

impl Form for Draw {
    fn title(&self) -> String {
        format!("Draw from {}", self.name)
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, commands: &mut Vec<Command>) {
        let checked = Count::parse(&self.count);
        Field::number("How many").by_default("1").problem(&checked).focus(is_new).show(ui, &mut self.count);
        let Some(block) = self.drawn else {
            note(ui, "The IDs are really issued, and nobody else will get them.");
            return;
        };
        card(ui, |ui| {
            let (first, last, is_one) = (block.first(), block.last(), block.count() == 1);
            note(
                ui,
                if is_one {
                    "Yours".into()
                } else {
                    format!("Yours: {}, in steps of {}", counted(block.count(), "ID"), grouped(block.step()))
                },
            );
            let text =
                if is_one { grouped(first) } else { format!("{} to {}", grouped(first), grouped(last)) };
            ui.label(RichText::new(text).font(theme::digits(18.0)));
            if let Some(Ok(first)) = self.layout.map(|layout| layout.decode(first)) {
                note(ui, parts(first));
            }
            ui.horizontal(|ui| {
                let too_many = (block.count() > LISTED_IDS_MAX).then_some("There are too many to list.");
                if button(ui, if is_one { "Copy ID" } else { "Copy IDs" }, Tone::Plain, too_many) {
                    commands.push(Command::Copy(
                        block.into_iter().map(|id| id.to_string()).collect::<Vec<_>>().join("\n"),
                    ));
                }
                if !is_one && button(ui, "Copy first and last", Tone::Plain, None) {
                    commands.push(Command::Copy(format!("{first}\t{last}")));
                }
            });
        });
    }

    fn submit(&self) -> Option<Submit> {
        let write = optional(&self.count, Count::parse)
            .map(|count| Write::Draw(self.name.clone(), count.unwrap_or(Count::ONE)));
        Some(Submit { label: "Draw", tone: Tone::Accent, write })
    }

    fn dismissal(&self) -> Option<&'static str> {
        Some("Close")
    }

    fn succeeded(&mut self, done: Done) {
        if let Done::Drew(block) = done {
            self.drawn = Some(block);
        }
    }
}
