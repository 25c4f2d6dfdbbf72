//! One change to the rows that are selected, or to all names that match a pattern.

use std::collections::BTreeMap;

use egui::Ui;
use seqmark_api::{Bulk, Selection, parse_setting};
use seqmark_core::{Change, Code, KindName, Name, Options, Pattern, Result, SETTINGS, Setting, Takes};

use super::Form;
use super::batch::{BatchForm, Previewed};
use crate::design::field::Field;
use crate::design::format::counted;
use crate::design::widgets::{choice, note};
use crate::link::Filter;
use crate::write::Batch;

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Alter,
    Pause,
    Resume,
    Delete,
    Undelete,
}

pub struct ChangeMany {
    selected: Vec<Name>,
    by_pattern: bool,
    pattern: String,
    verb: Verb,
    /// By key.
    texts: BTreeMap<&'static str, String>,
}

/// Those that make sense for many at once, with the commonest first.
fn offered() -> Vec<&'static Setting> {
    let is_typed =
        |takes| matches!(takes, Takes::BlockSize | Takes::Number | Takes::NumberOrNone | Takes::Text(_));
    let mut all: Vec<_> = SETTINGS
        .iter()
        .filter(|each| {
            is_typed(each.takes)
                && each.suits(KindName::Plain)
                && !["start", "format", "time_zone"].contains(&each.key)
        })
        .collect();
    all.sort_by_key(|each| (each.takes != Takes::BlockSize, each.takes != Takes::NumberOrNone));
    all
}

impl ChangeMany {
    /// With nothing selected, it begins with the pattern that the table's search amounts to.
    pub fn form(selected: Vec<Name>, filter: &Filter) -> impl Form + use<> {
        let pattern = Some(filter.search.trim())
            .filter(|search| !search.is_empty())
            .map(|search| if search.contains('*') { search.into() } else { format!("*{search}*") });
        Previewed::new(ChangeMany {
            by_pattern: selected.is_empty(),
            selected,
            pattern: pattern.unwrap_or_default(),
            verb: if filter.deleted { Verb::Undelete } else { Verb::Alter },
            texts: BTreeMap::new(),
        })
    }

    fn options(&self) -> Result<Options> {
        let mut options = Options::default();
        for setting in offered() {
            let typed = self.texts.get(setting.key).filter(|text| !text.trim().is_empty());
            typed.map_or(Ok(()), |text| options.set(setting, text))?;
        }
        if options == Options::default() {
            Err(Code::Invalid.error("give a setting to change"))
        } else {
            Ok(options)
        }
    }
}

impl BatchForm for ChangeMany {
    const TITLE: &str = "Change many sequences";

    fn ui(&mut self, ui: &mut Ui, is_new: bool) {
        if !self.selected.is_empty() {
            let rows = counted(self.selected.len() as u64, "selected sequence");
            choice(ui, &mut self.by_pattern, &[(false, &rows), (true, "All that match a pattern")]);
        }
        if self.by_pattern {
            Field::text("Names that match").example("tenant.*").focus(is_new).show_checked(
                ui,
                &mut self.pattern,
                Pattern::parse,
            );
        }
        let verbs = [
            (Verb::Alter, "Alter"),
            (Verb::Pause, "Pause"),
            (Verb::Resume, "Resume"),
            (Verb::Delete, "Delete"),
            (Verb::Undelete, "Undelete"),
        ];
        choice(ui, &mut self.verb, &verbs);
        for row in offered().chunks(3).filter(|_| self.verb == Verb::Alter) {
            ui.columns(3, |columns| {
                for (ui, setting) in columns.iter_mut().zip(row) {
                    let text = self.texts.entry(setting.key).or_default();
                    let (checked, focus) = (
                        parse_setting(setting, text),
                        is_new && !self.by_pattern && setting.takes == Takes::BlockSize,
                    );
                    let field =
                        if matches!(setting.takes, Takes::Text(_)) { Field::text } else { Field::number };
                    field(setting.label)
                        .hint("Unchanged")
                        .problem(&checked)
                        .focus(focus)
                        .show(ui, text)
                        .on_hover_text(setting.help);
                }
            });
        }
        note(ui, "All of them change, or none does. Draws go on meanwhile.");
    }

    fn batch(&self) -> Result<Batch> {
        let selection = match self.by_pattern {
            true => Selection::Matching(Pattern::parse(self.pattern.trim())?),
            false => Selection::Names(self.selected.clone()),
        };
        let change = match self.verb {
            Verb::Alter => Change::alter(self.options()?),
            Verb::Pause | Verb::Resume => Change::pausing(self.verb == Verb::Pause),
            Verb::Delete => Change::Delete,
            Verb::Undelete => Change::Undelete,
        };
        Ok(Batch::Bulk(Bulk { selection, change }))
    }
}
