//! A sequence's settings as they are typed, and as a command line. Both follow from the table of settings.

use std::collections::BTreeMap;

use egui::Ui;
use seqmark_api::parse_setting;
use seqmark_core::{Definition, KindName, Options, Result, SETTINGS, Sequence, Setting, Takes};

use super::counter_form::{self, CounterForm};
use super::feeds_form::{self, FeedsForm};
use crate::design::field::Field;
use crate::design::format::setting_value;
use crate::design::widgets::{check, choice, note};

/// It is chosen first, and decides which others are offered.
const KIND: &str = "kind";
const FORMAT: &str = "format";
/// These mean nothing without a format, and are shown only with one.
const DATED: [&str; 3] = ["reset", "time_zone", "year_starts"];
/// A rule has columns of its own for these.
const IN_A_RULES_ROW: [&str; 3] = ["start", "max", "block_size"];

#[derive(Clone, Default)]
pub struct SettingsForm {
    /// By key.
    texts: BTreeMap<&'static str, String>,
    counter: CounterForm,
    feeds: FeedsForm,
    is_for_rule: bool,
}

/// What a setting comes to with nothing typed, where that is not left to the store.
fn blank(setting: &Setting) -> Option<&'static str> {
    match setting.takes {
        Takes::Switch => Some("false"),
        Takes::Text(_) | Takes::NumberOrNone | Takes::Feeds => Some(setting.default),
        Takes::Choice(choices) => choices.first().map(|(value, _)| *value),
        _ => None,
    }
}

impl SettingsForm {
    pub fn of(sequence: &Sequence) -> SettingsForm {
        SettingsForm {
            counter: CounterForm::of(sequence.kind().counter()),
            ..SettingsForm::with(&sequence.definition.options())
        }
    }

    /// For an autocreate rule.
    pub fn for_rule(options: &Options) -> SettingsForm {
        SettingsForm { is_for_rule: true, ..SettingsForm::with(options) }
    }

    fn with(options: &Options) -> SettingsForm {
        let text =
            |setting: &'static Setting| Some((setting.key, setting_value(setting, &options.get(setting)?)));
        let feeds = FeedsForm::of(options.feeds.as_deref().unwrap_or_default());
        SettingsForm { texts: SETTINGS.iter().filter_map(text).collect(), feeds, ..SettingsForm::default() }
    }

    /// For a copy. Two sequences on one counter would be one sequence, and in one column would collide.
    pub fn unshared(self) -> SettingsForm {
        SettingsForm { texts: self.texts, ..SettingsForm::default() }
    }

    fn kind(&self) -> KindName {
        self.texts.get(KIND).and_then(|text| KindName::parse(text).ok()).unwrap_or_default()
    }

    fn offered(&self) -> impl Iterator<Item = &'static Setting> + use<> {
        let (kind, is_for_rule) = (self.kind(), self.is_for_rule);
        SETTINGS.iter().filter(move |setting| {
            setting.suits(kind) && !(is_for_rule && IN_A_RULES_ROW.contains(&setting.key))
        })
    }

    fn is_shown(&self, setting: &Setting) -> bool {
        match setting.key {
            "closed_through" => self.texts.get("ledger").is_some_and(|ledger| ledger == "true"),
            key if DATED.contains(&key) => {
                self.texts.get(FORMAT).is_some_and(|format| !format.trim().is_empty())
            }
            _ => true,
        }
    }

    /// The settings that are given, and that differ from `base` if there is one.
    pub fn options(&self, base: Option<&Sequence>) -> Result<Options> {
        let (was, mut options) =
            (base.map(|base| base.definition.options()).unwrap_or_default(), Options::default());
        for setting in self.offered() {
            let feeds = (setting.takes == Takes::Feeds).then(|| self.feeds.text()).transpose()?;
            let typed = feeds.as_ref().or(self.texts.get(setting.key));
            let typed = typed.filter(|text| !text.trim().is_empty() && self.is_shown(setting));
            let new = typed.map(|text| parse_setting(setting, text)).transpose()?;
            let [new, old] = [new, was.get(setting)].map(|value| value.or(blank(setting).map(Into::into)));
            new.filter(|new| Some(new) != old.as_ref()).map_or(Ok(()), |new| options.set(setting, &new))?;
        }
        let counter = self.counter.counter().filter(|_| self.kind() == KindName::Plain);
        let old = base.and_then(|base| base.definition.kind.counter());
        options.counter = (counter.as_ref() != old).then_some(counter);
        Ok(options)
    }

    pub fn kind_ui(&mut self, ui: &mut Ui) {
        Setting::named(KIND).inspect(|kind| self.setting_ui(ui, kind, "", false));
    }

    /// `defaults` is what the empty fields come to.
    pub fn ui(&mut self, ui: &mut Ui, defaults: &Definition, focus: bool) {
        let defaults = defaults.options();
        let hint = |setting: &Setting| match defaults.get(setting).filter(|_| blank(setting).is_none()) {
            Some(value) => format!("Default: {}", setting_value(setting, &value)),
            None if setting.takes == Takes::NumberOrNone => "e.g. 2,147,483,647 for an INT column".into(),
            None if setting.key == FORMAT => "e.g. INV-{year}-{n:6}".into(),
            None if setting.key == "closed_through" => "e.g. 2030-12".into(),
            None if setting.default.is_empty() => "Optional".into(),
            None => format!("Default: {}", setting_value(setting, setting.default)),
        };
        let is_wide = |setting: &&Setting| setting.takes == Takes::Switch;
        let is_here = |setting: &&Setting| {
            setting.key != KIND && setting.takes != Takes::Feeds && self.is_shown(setting)
        };
        let (wide, narrow): (Vec<_>, Vec<_>) = self.offered().filter(is_here).partition(is_wide);
        for pair in narrow.chunks(2) {
            ui.columns(2, |columns| {
                for (ui, setting) in columns.iter_mut().zip(pair) {
                    self.setting_ui(ui, setting, &hint(setting), focus && setting.key == narrow[0].key);
                }
            });
        }
        wide.into_iter().for_each(|setting| self.setting_ui(ui, setting, &hint(setting), false));
        if self.kind() == KindName::Plain && !self.is_for_rule {
            self.counter.ui(ui);
        }
        if self.kind() != KindName::Scattered {
            self.feeds.ui(ui);
        }
    }

    fn setting_ui(&mut self, ui: &mut Ui, setting: &'static Setting, hint: &str, focus: bool) {
        let text = self.texts.entry(setting.key).or_default();
        match setting.takes {
            Takes::Switch => {
                let (mut is_on, (first, rest)) = (text == "true", setting.help.split_at(1));
                check(ui, &mut is_on, format!("{}: {}{rest}", setting.label, first.to_lowercase()));
                *text = is_on.to_string();
            }
            Takes::Choice(choices) => {
                let mut chosen = choices.iter().find(|(value, _)| value == text).unwrap_or(&choices[0]).0;
                if setting.key != KIND {
                    note(ui, setting.label).on_hover_text(setting.help);
                }
                choice(ui, &mut chosen, choices);
                *text = chosen.into();
            }
            takes => {
                let field = if matches!(takes, Takes::Text(_)) { Field::text } else { Field::number };
                let checked = parse_setting(setting, text);
                field(setting.label)
                    .hint(hint)
                    .problem(&checked)
                    .focus(focus)
                    .show(ui, text)
                    .on_hover_text(setting.help);
            }
        }
    }
}

/// The `seqmark` options that say the same.
pub fn flags(options: &Options) -> Vec<String> {
    let flag = |setting: &Setting| {
        Some(match (setting.flag(), setting.takes, &*options.get(setting)?) {
            (flag, Takes::Switch, "true") => format!("--{flag}"),
            (flag, Takes::Switch, _) => format!("--no-{flag}"),
            (flag, Takes::NumberOrNone, "") => format!("--{flag}=none"),
            (flag, _, value) => format!("--{flag}={value}"),
        })
    };
    let counter = options.counter.iter().flat_map(|counter| counter_form::flags(counter.as_ref()));
    SETTINGS
        .iter()
        .filter(|setting| setting.takes != Takes::Feeds)
        .filter_map(flag)
        .chain(options.feeds.iter().flat_map(|feeds| feeds_form::flags(feeds)))
        .chain(counter)
        .chain(options.allow_reuse.then(|| "--allow-reuse".into()))
        .collect()
}
