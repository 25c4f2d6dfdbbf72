//! Drawing IDs by hand.

use egui::{RichText, Ui};
use seqmark_core::{Block, Code, Count, Date, Kind, Name, Sequence, check_key};

use super::{Form, Submit};
use crate::command::{Caution, Command};
use crate::design::field::{Field, optional};
use crate::design::format::{counted, grouped, parts};
use crate::design::theme;
use crate::design::widgets::{Tone, button, card, note, notice};
use crate::write::{Done, Write};

/// A longer list is no use on a clipboard.
const LISTED_IDS_MAX: u64 = 100_000;
const UNASKED_IDS_MAX: u64 = 10_000;
const SHOWN_NUMBERS_MAX: usize = 5;

pub struct Draw {
    name: Name,
    count: String,
    drawn: Option<Block>,
    kind: Kind,
    /// The IDs that it had left.
    left: u64,
    /// For a ledger.
    key: String,
    date: String,
    /// What the ledger said of the date.
    remark: Option<String>,
    /// What came in the place of a block.
    numbers: Vec<String>,
}

impl Draw {
    pub fn new(sequence: &Sequence) -> Draw {
        Draw {
            name: sequence.name.clone(),
            count: String::new(),
            drawn: None,
            kind: sequence.kind().clone(),
            left: sequence.left,
            key: String::new(),
            date: String::new(),
            remark: None,
            numbers: Vec::new(),
        }
    }

    fn numbers_ui(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        note(ui, "Yours");
        self.numbers
            .iter()
            .take(SHOWN_NUMBERS_MAX)
            .for_each(|number| drop(ui.label(RichText::new(number).font(theme::digits(18.0)))));
        self.remark.iter().for_each(|remark| notice(ui, Tone::Warn, remark));
        if let Some(more @ 1..) = self.numbers.len().checked_sub(SHOWN_NUMBERS_MAX) {
            note(ui, format!("and {} more", grouped(more as u64)));
        }
        if button(ui, if self.numbers.len() == 1 { "Copy" } else { "Copy all" }, Tone::Plain, None) {
            commands.push(Command::Copy(self.numbers.join("\n")));
        }
    }

    fn write(&self) -> seqmark_core::Result<Write> {
        let name = self.name.clone();
        if self.kind.has_ledger() {
            check_key(self.key.trim())?;
            return Ok(Write::DrawKeyed(name, self.key.trim().into(), optional(&self.date, Date::parse)?));
        }
        match optional(&self.count, Count::parse)?.unwrap_or(Count::ONE) {
            count if self.kind.format().is_none() && !self.kind.is_scattered() => {
                Ok(Write::Draw(name, count))
            }
            count if count.get() <= LISTED_IDS_MAX => Ok(Write::DrawNumbers(name, count)),
            _ => Err(Code::Invalid.error(format!(
                "the app lists {} at most; `seqmark next -n` prints more",
                grouped(LISTED_IDS_MAX)
            ))),
        }
    }
}

impl Form for Draw {
    fn title(&self) -> String {
        format!("Draw from {}", self.name)
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, commands: &mut Vec<Command>) {
        let checked = self.write();
        if self.kind.has_ledger() {
            Field::text("Key")
                .example("order-1042")
                .problem(&check_key(self.key.trim()))
                .focus(is_new)
                .show(ui, &mut self.key);
            Field::text("Date of the document").hint("Today, or a date such as 2030-12-31").show_checked(
                ui,
                &mut self.date,
                Date::parse,
            );
            note(ui, "A new key gets the next number, and an old one gets its number again.");
        } else {
            Field::number("How many")
                .by_default("1")
                .problem(&checked)
                .focus(is_new)
                .show(ui, &mut self.count);
        }
        if !self.numbers.is_empty() {
            return card(ui, |ui| self.numbers_ui(ui, commands));
        }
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
            if let Some(Ok(first)) = self.kind.layout().map(|layout| layout.decode(first)) {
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
        Some(Submit::new("Draw", self.write()))
    }

    fn caution(&self) -> Option<Caution> {
        let (Write::Draw(name, count) | Write::DrawNumbers(name, count)) = self.write().ok()? else {
            return None;
        };
        let (count, left) = (count.get(), self.left);
        let question = format!(
            "This uses up {} of {name} for good, and it has {}.",
            counted(count, "ID"),
            grouped(left)
        );
        match count {
            ..=UNASKED_IDS_MAX => None,
            _ if count >= left / 4 => Some(Caution::typed(question, name.as_str())),
            _ => Some(Caution::plain(question)),
        }
    }

    fn dismissal(&self) -> Option<&'static str> {
        Some("Close")
    }

    fn succeeded(&mut self, done: Done) {
        match done {
            Done::Drew(block) => self.drawn = Some(block),
            Done::DrewNumbers(numbers) => self.numbers = numbers,
            Done::Issued(entry) => (self.numbers, self.remark) = (vec![entry.number.text], entry.note),
            _ => {}
        }
    }
}
