//! The autocreate rules.

use egui::{ScrollArea, Ui};
use seqmark_core::{BlockSize, Code, Definition, Options, Pattern, Result, Rule, Rules, parse_number};

use super::Scene;
use crate::command::{Command, read_only};
use crate::design::field::{Field, optional};
use crate::design::format::{block_size, grouped, sentence};
use crate::design::names;
use crate::design::theme::{self, palette};
use crate::design::widgets::{
    Tone, banner, button, card, cell, check, note, notice, row_button, title, title_row,
};
use crate::dialogs::SettingsForm;
use crate::write::Write;

#[derive(Clone, Default, PartialEq)]
struct Row {
    settings: Options,
    pattern: String,
    enabled: bool,
    start: String,
    max: String,
    block_size: String,
}

impl Row {
    fn of(rule: &Rule) -> Row {
        Row {
            // The server has read them already.
            settings: rule.other_options().unwrap_or_default(),
            pattern: rule.pattern.as_str().into(),
            enabled: rule.enabled,
            start: grouped(rule.start),
            max: rule.max.map(grouped).unwrap_or_default(),
            block_size: block_size(rule.block_size),
        }
    }

    fn rule(&self) -> Result<Rule> {
        let rule = Rule::new(Pattern::parse(self.pattern.trim())?, self.enabled);
        Ok(rule.with_options(&self.settings)?.with(
            optional(&self.start, parse_number)?,
            optional(&self.max, parse_number)?,
            optional(&self.block_size, BlockSize::parse)?,
        ))
    }

    /// Its other settings, in words or as a form.
    fn settings_ui(&mut self, ui: &mut Ui, place: usize, open: &mut Open) {
        let form = open.as_mut().filter(|(own, _)| *own == place);
        let is_open = form.is_some();
        if let Some((_, form)) = form {
            ui.push_id(place, |ui| {
                form.kind_ui(ui);
                form.ui(ui, &Definition::default(), false);
            });
            self.settings = form.options(None).unwrap_or(self.settings.clone());
        }
        let words = self.rule().map(|rule| rule.settings_in_words()).unwrap_or_default();
        ui.horizontal(|ui| {
            if row_button(
                ui,
                if is_open { "Hide settings" } else { "More settings" },
                &format!("of rule {place}"),
                true,
            ) {
                *open = (!is_open).then(|| (place, SettingsForm::for_rule(&self.settings)));
            }
            names::label(ui, &words, theme::body(), palette(ui).weak);
        });
    }

    /// Returns whether it is to be removed.
    fn ui(&mut self, ui: &mut Ui, place: usize) -> bool {
        let names = ["Pattern", "Start", "Block size", "Max"].map(|name| format!("{name} of rule {place}"));
        let [a, b, c, e, d] = widths(ui);
        let row = ui.horizontal_top(|ui| {
            cell(ui, a, |ui| {
                check(ui, &mut self.enabled, "").accessible_name(format!("Autocreate for {}", self.pattern))
            });
            cell(ui, b, |ui| {
                Field::text(&names[0]).bare().example("tenant.*").show_checked(
                    ui,
                    &mut self.pattern,
                    Pattern::parse,
                )
            });
            cell(ui, c, |ui| {
                Field::number(&names[1]).bare().by_default("1").show_checked(
                    ui,
                    &mut self.start,
                    parse_number,
                )
            });
            cell(ui, e, |ui| {
                Field::number(&names[3]).bare().hint("No max").show_checked(ui, &mut self.max, parse_number)
            });
            cell(ui, d, |ui| {
                Field::number(&names[2]).bare().by_default("auto").show_checked(
                    ui,
                    &mut self.block_size,
                    BlockSize::parse,
                )
            });
            row_button(ui, "Remove", &format!("rule {place}"), true)
        });
        row.inner
    }
}

fn widths(ui: &Ui) -> [f32; 5] {
    let free = ui.available_width() - 158.0;
    [28.0, free * 0.27, free * 0.25, free * 0.28, free * 0.2]
}

/// The rule whose other settings are being edited, by its place.
type Open = Option<(usize, SettingsForm)>;

#[derive(Default)]
pub struct AutocreateView {
    open: Open,
    /// Unsaved edits, and the version of the rules that they began from.
    draft: Option<(Vec<Row>, Option<u64>)>,
}

impl AutocreateView {
    pub fn saved(&mut self) {
        *self = AutocreateView::default();
    }

    pub fn ui(&mut self, ui: &mut Ui, scene: &mut Scene) {
        let Some(live) = &scene.data.rules else {
            title(ui, "Autocreate");
            return scene.absent(ui, false, "the autocreate rules");
        };
        let live_rows: Vec<_> = live.list.iter().map(Row::of).collect();
        let (mut rows, mut version) = self.draft.take().unwrap_or_else(|| (live_rows.clone(), live.version));
        let checked = rows.iter().map(Row::rule).collect::<Result<_>>().and_then(|list| {
            let rules = Rules { list, version };
            live.replace(&rules).map(|_| rules)
        });
        let locked = scene.situation.role.and_then(read_only);
        let unchanged = (rows == live_rows).then_some("Nothing has changed.");
        let problem = checked.as_ref().err().map(|error| sentence(&error.message));
        title_row(ui, "Autocreate", |ui| {
            if button(
                ui,
                "Save rules",
                Tone::Accent,
                locked.or(unchanged).or(problem.as_deref()).or(scene.is_busy.then_some("Saving…")),
            ) {
                scene
                    .commands
                    .extend(checked.clone().ok().map(|rules| Command::Send(Write::SetRules(rules))));
            }
            if button(ui, "Discard changes", Tone::Plain, unchanged) {
                rows.clone_from(&live_rows);
                self.open = None;
            }
        });
        ui.weak("Drawing from an unknown name creates it, if the most specific pattern that matches is on. A * matches anything.");
        ui.scope(|ui| {
            if scene.connection.production && rows.iter().any(|row| row.enabled) {
                notice(ui, Tone::Warn, "This is production. With autocreate on, a misspelt name starts a new sequence, whose IDs repeat those of the right one.");
            }
            if checked.as_ref().is_err_and(|error| error.code == Code::Conflict) && !scene.is_busy {
                let theirs: Vec<_> = live_rows.iter().map(|row| format!("{} {}, from {}", row.pattern, if row.enabled { "on" } else { "off" }, row.start)).collect();
                if banner(ui, Tone::Bad, &format!("Someone else has changed the rules to: {}.", theirs.join("; ")), Some("Keep my rules")) {
                    version = live.version;
                }
            }
        });
        ScrollArea::vertical().show(ui, |ui| {
            ui.add_enabled_ui(locked.is_none(), |ui| card(ui, |ui| rows_ui(ui, &mut rows, &mut self.open)))
        });
        self.draft = (rows != live_rows).then_some((rows, version));
    }
}

fn rows_ui(ui: &mut Ui, rows: &mut Vec<Row>, open: &mut Open) {
    let headings = ["On", "Pattern", "Start", "Max", "Block size"].into_iter().zip(widths(ui));
    ui.horizontal(|ui| headings.for_each(|(heading, width)| drop(cell(ui, width, |ui| note(ui, heading)))));
    let mut place = 0;
    rows.retain_mut(|row| {
        place += 1;
        ui.separator();
        let is_removed = row.ui(ui, place);
        row.settings_ui(ui, place, open);
        open.take_if(|_| is_removed);
        !is_removed
    });
    if button(ui, "Add a rule", Tone::Plain, None) {
        rows.push(Row { enabled: true, ..Row::default() });
    }
}
