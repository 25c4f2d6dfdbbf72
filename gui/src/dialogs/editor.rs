//! Creating, duplicating and editing a sequence.

use egui::{Grid, RichText, Ui};
use seqmark_core::{
    BlockSize, Change, Code, Definition, Name, Options, Preview, Result, Sequence, parse_number,
};

use super::settings_form::{SettingsForm, flags};
use super::{Form, Submit};
use crate::command::{Caution, Command};
use crate::design::field::Field;
use crate::design::format::{NONE, counted, grouped, now_ms, rough, sentence};
use crate::design::theme::{self, LARGE, SMALL, palette};
use crate::design::widgets::{Tone, banner, button, card, check, note, notice};
use crate::link::{Snapshot, Wants};
use crate::write::{Failed, Write};

const PREVIEW_IDS: usize = 4;

#[derive(Default)]
pub struct Editor {
    name: String,
    form: SettingsForm,
    allow_reuse: bool,
    /// The sequence as it was when the edit began. `None` for a new one.
    base: Option<Sequence>,
    /// The sequence as someone else has left it meanwhile.
    theirs: Option<Sequence>,
    /// For a new one: the deleted sequence of its name, which it will carry on from.
    deleted: Option<Sequence>,
    url: String,
}

impl Editor {
    pub fn new(url: String) -> Editor {
        Editor { url, ..Editor::default() }
    }

    pub fn named(name: &str, url: String) -> Editor {
        Editor { name: name.into(), ..Editor::new(url) }
    }

    pub fn duplicating(original: &Sequence, url: String) -> Editor {
        Editor {
            name: format!("{} copy", original.name.as_str()),
            form: SettingsForm::of(original).unshared(),
            ..Editor::new(url)
        }
    }

    pub fn editing(sequence: Sequence, url: String) -> Editor {
        Editor {
            name: sequence.name.as_str().into(),
            form: SettingsForm::of(&sequence),
            base: Some(sequence),
            ..Editor::new(url)
        }
    }

    fn options(&self) -> Result<Options> {
        let mut options = self.form.options(self.base.as_ref())?;
        options.allow_reuse = self.allow_reuse && options.cycle == Some(false);
        Ok(options)
    }

    fn change(&self) -> Result<Change> {
        let options = self.options()?;
        Ok(match &self.base {
            Some(base) => Change::Alter { options, version: Some(base.version) },
            None => Change::Create(options),
        })
    }

    fn preview(&self) -> Result<Preview> {
        let name = Name::parse(self.name.trim()).or_else(|_| Name::parse("new"))?;
        self.change()?.preview(self.base.as_ref().or(self.deleted.as_ref()), &name, PREVIEW_IDS, now_ms())
    }

    fn command_line(&self) -> Result<String> {
        let mut words = vec!["seqmark".into(), self.change()?.verb().into(), format!("--store={}", self.url)];
        words.extend(flags(&self.options()?));
        words.extend(self.base.as_ref().map(|base| format!("--if-version={}", base.version)));
        words.extend(["--".into(), self.name.trim().into()]);
        // Only a flag's value needs quotes, and the line reads better that way.
        let quote = |word: &String| match word.split_once('=').filter(|_| word.starts_with("--")) {
            Some((flag, value)) => shlex::try_quote(value).map(|value| format!("{flag}={value}")),
            None => shlex::try_quote(word).map(Into::into),
        };
        let quoted: Result<Vec<_>, _> = words.iter().map(quote).collect();
        Ok(quoted.map_err(|error| Code::Invalid.error(error.to_string()))?.join(" "))
    }

    /// Puts this operator's changes on top of the other's.
    fn rebase(&mut self, theirs: Sequence) {
        if let Ok(definition) = self.options().and_then(|mine| theirs.definition.with(&mine)) {
            self.form = SettingsForm::of(&Sequence { definition, ..theirs.clone() });
        }
        self.base = Some(theirs);
    }

    fn conflict_ui(&mut self, ui: &mut Ui, theirs: Sequence) {
        let text = "Someone else changed this sequence first, so your edit was not saved.";
        let keep = banner(ui, Tone::Bad, text, Some("Apply mine to theirs"));
        if let (Some(base), Ok(preview)) = (&self.base, self.preview()) {
            compare(
                ui,
                &[("When you began", base), ("Theirs", &theirs), ("Yours", &preview.outcome.sequence)],
            );
        }
        if keep {
            self.rebase(theirs);
        } else {
            self.theirs = Some(theirs);
        }
    }

    fn preview_ui(&self, ui: &mut Ui, preview: &Preview) {
        let after = &preview.outcome.sequence;
        ui.spacing_mut().item_spacing.y = SMALL;
        let label = note(
            ui,
            match (after.definition.kind.format(), after.definition.kind.is_scattered()) {
                (_, true) => "Examples: the real order depends on a key that only the store has",
                (Some(_), _) => "Next numbers",
                (None, _) => "Next IDs",
            },
        );
        let mut ids: Vec<_> = preview
            .ids
            .iter()
            .map(|id| after.number(*id, now_ms()).unwrap_or_else(|| grouped(*id)))
            .collect();
        // Four long ones would not fit.
        let shown = if ids.iter().any(|id| id.chars().count() > 15) { 2 } else { PREVIEW_IDS };
        ids.truncate(shown);
        ids.push(if ids.len() < shown { "then exhausted" } else { "…" }.into());
        ui.label(RichText::new(ids.join("   ")).monospace()).labelled_by(label.id);
        if after.definition.kind.counter().is_some() {
            note(ui, "If the counter already has a value, that decides instead.");
        }
        note(ui, crash_cost(after));
        if self.deleted.is_some() {
            let text = "A sequence of this name was deleted, and this one carries on from it. To have its settings back too, undelete it instead.";
            ui.label(RichText::new(text).font(theme::caption()).color(palette(ui).warn));
        }
        if let Some(base) =
            self.base.as_ref().filter(|base| base.definition != after.definition && self.theirs.is_none())
        {
            ui.separator();
            compare(ui, &[("Before", base), ("After", after)]);
            preview.outcome.notes.iter().for_each(|text| drop(note(ui, text)));
        }
    }
}

fn crash_cost(sequence: &Sequence) -> String {
    match sequence.definition.block_size {
        _ if sequence.kind().has_ledger() => {
            "A crash skips nothing. Every number needs a key, and waits for the disk.".into()
        }
        _ if sequence.kind().is_timed() => "They follow the clock, so they always have gaps.".into(),
        BlockSize::Fixed(size) if size.get() == 1 => {
            "A crash skips no IDs but those being drawn at that moment. Every draw waits for the disk.".into()
        }
        BlockSize::Fixed(size) => {
            format!("A crash skips at most {} for each holder.", counted(size.get(), "ID"))
        }
        BlockSize::Auto => {
            let rate = sequence.activity.unwrap_or_default().rate;
            let now = if rate > 0.0 {
                format!(": about {} now", rough((rate * 20.0).ceil()))
            } else {
                String::new()
            };
            format!("A crash skips at most about 20 seconds' worth of IDs{now}.")
        }
    }
}

/// The fields that differ between some versions, side by side.
fn compare(ui: &mut Ui, versions: &[(&str, &Sequence)]) {
    let fields: Vec<_> = versions.iter().map(|(_, sequence)| sequence.fields()).collect();
    let width = (ui.available_width() - 80.0) / versions.len() as f32 - LARGE;
    Grid::new(versions.len())
        .spacing([LARGE, SMALL])
        .min_row_height(LARGE)
        .min_col_width(64.0)
        .max_col_width(width)
        .show(ui, |ui| {
            [""].into_iter()
                .chain(versions.iter().map(|(heading, _)| *heading))
                .for_each(|heading| drop(note(ui, heading)));
            ui.end_row();
            for (place, (field, first)) in fields[0].iter().enumerate() {
                if *field == "tidemark"
                    || (*field == "next" && versions[0].1.definition.kind.is_timed())
                    || fields.iter().all(|version| version[place].1 == *first)
                {
                    continue;
                }
                note(ui, field.replace('_', " "));
                for value in fields.iter().map(|version| &version[place].1) {
                    let number = parse_number(value).ok().filter(|_| *field != "description");
                    let text = number
                        .map_or_else(|| if value.is_empty() { NONE.into() } else { value.clone() }, grouped);
                    let colour = if value == first { palette(ui).weak } else { palette(ui).accent };
                    ui.label(RichText::new(text).font(theme::digits(12.0)).color(colour));
                }
                ui.end_row();
            }
        });
}

impl Form for Editor {
    fn title(&self) -> String {
        self.base.as_ref().map_or("New sequence".into(), |base| format!("Edit {}", base.name))
    }

    fn want(&self, wants: &mut Wants) {
        if self.base.is_none() {
            wants.deleted = Name::parse(self.name.trim()).ok();
        }
    }

    fn see(&mut self, data: &Snapshot) {
        let name = Name::parse(self.name.trim()).ok().filter(|_| self.base.is_none());
        self.deleted = name.and_then(|name| data.deleted(&name).cloned());
    }

    fn width(&self) -> f32 {
        600.0
    }

    fn ui(&mut self, ui: &mut Ui, is_new: bool, _: &mut Vec<Command>) {
        ui.scope(|ui| self.theirs.take().map(|theirs| self.conflict_ui(ui, theirs)));
        if let Some(file) = self.base.as_ref().and_then(|base| base.definition.defined_by.as_ref()) {
            notice(
                ui,
                Tone::Warn,
                &format!("{file} sets the start, step, min and counter again each time the server starts."),
            );
        }
        if self.base.is_none() {
            self.form.kind_ui(ui);
            Field::text("Name").example("orders").focus(is_new).show_checked(ui, &mut self.name, Name::parse);
        }
        let defaults = self.preview().map(|preview| preview.outcome.sequence.definition);
        self.form.ui(ui, &defaults.unwrap_or_else(|_| Definition::default()), is_new && self.base.is_some());
        let options = self.options();
        if options.as_ref().is_ok_and(|options| options.cycle == Some(false)) {
            check(
                ui,
                &mut self.allow_reuse,
                "Allow reuse: if it has wrapped, the IDs ahead were issued before",
            );
        }
        match self.preview() {
            Ok(preview) => card(ui, |ui| self.preview_ui(ui, &preview)),
            // A field that cannot be read has said so itself.
            Err(_) if options.is_err() => {}
            Err(error) => notice(ui, Tone::Bad, &sentence(&error.message)),
        }
    }

    fn submit(&self) -> Option<Submit> {
        let write = || {
            self.preview()?;
            if self.theirs.is_some() || (self.base.is_some() && self.options()? == Options::default()) {
                return Err(Code::Invalid.error(if self.theirs.is_some() {
                    "look at their change first"
                } else {
                    "nothing has changed"
                }));
            }
            Ok(Write::Change(Name::parse(self.name.trim())?, self.change()?))
        };
        Some(Submit::new(if self.base.is_some() { "Save" } else { "Create" }, write()))
    }

    fn caution(&self) -> Option<Caution> {
        let after = self.preview().ok()?.outcome.sequence;
        Caution::on_edit(self.base.as_ref()?, &after, self.options().ok()?.allow_reuse)
    }

    fn footer(&self, ui: &mut Ui, commands: &mut Vec<Command>) {
        let line = self.submit().and_then(|submit| submit.write.and_then(|_| self.command_line()).ok());
        if button(
            ui,
            "Copy as a command",
            Tone::Plain,
            line.is_none().then_some("There is nothing to save yet."),
        ) {
            commands.extend(line.map(Command::Copy));
        }
    }

    fn failed(&mut self, failed: Failed) -> Option<String> {
        self.theirs = failed.theirs;
        self.theirs.is_none().then_some(failed.error.message)
    }
}
