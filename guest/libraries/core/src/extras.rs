//! Settings that release 1.0.0's types have no field for, and so travel beside them.

use std::collections::BTreeMap;
use std::ops::Deref;

use crate::calendar::Zone;
use crate::error::refuse;
use crate::{Change, Import, Kind, Name, Options, Outcome, Record, Result, Sequence, Setting, Takes};

/// Values of the [`Setting::extras`], by key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Extras(BTreeMap<String, String>);

impl Extras {
    /// A setting's value.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Checks a value, and sets it. A setting that [`Options`] has a field for is refused.
    pub fn set(&mut self, setting: &Setting, text: &str) -> Result<()> {
        if setting.field.is_some() {
            refuse!(Invalid, "`{}` belongs in the options, and not in their extras", setting.key);
        }
        self.0.insert(setting.key.into(), setting.check(text)?);
        Ok(())
    }

    /// Whether the sequence is paused.
    pub fn is_paused(&self) -> bool {
        self.get("paused") == Some("true")
    }

    /// Only a record's own extras have the kind, and only if its definition cannot tell.
    pub(crate) fn set_kind(&mut self, kind: Kind) {
        self.0.remove("kind");
        self.0.extend((kind == Kind::Scattered).then(|| ("kind".into(), kind.as_str().into())));
    }

    /// Puts in a member that a reply has beside the settings, unchecked, or with `None` takes it out.
    #[doc(hidden)]
    pub fn swap(&mut self, key: &str, value: Option<String>) -> Option<String> {
        let old = self.0.remove(key);
        self.0.extend(value.map(|value| (key.into(), value)));
        old
    }

    /// The keys of those that have a value.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn bits(&self) -> i64 {
        if self.get("bits") == Some("53") { 53 } else { 63 }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Refuses a setting from a later version, for something that has no place for it.
    pub fn check_known(&self, name: &Name) -> Result<()> {
        check_features(name, self.0.keys())
    }

    /// Refuses, for something that would otherwise drop them in silence.
    pub fn check_empty(&self, what: &str) -> Result<()> {
        match self.0.keys().next() {
            Some(key) => refuse!(Invalid, "{what} cannot carry the setting `{key}`"),
            None => Ok(()),
        }
    }
}

fn check_features<'a>(name: &Name, features: impl IntoIterator<Item = &'a String>) -> Result<()> {
    match features.into_iter().find(|feature| Setting::named(feature).is_none()) {
        Some(feature) => {
            refuse!(Other, "{name} needs the feature `{feature}` of a newer Seqmark; upgrade Seqmark")
        }
        None => Ok(()),
    }
}

/// Options, a change, an import, a sequence or an outcome, with the [`Extras`] that go with it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extended<T> {
    /// All that release 1.0.0 knows.
    pub base: T,
    /// The rest.
    pub extras: Extras,
}

impl<T> From<T> for Extended<T> {
    fn from(base: T) -> Extended<T> {
        Extended { base, extras: Extras::default() }
    }
}

impl<T> Deref for Extended<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.base
    }
}

impl<T> Extended<T> {
    /// A value with its extras.
    pub fn new(base: T, extras: Extras) -> Extended<T> {
        Extended { base, extras }
    }

    /// The same extras, with something made from the base.
    pub fn map<U>(self, make: impl FnOnce(T) -> U) -> Extended<U> {
        Extended { base: make(self.base), extras: self.extras }
    }

    /// Like [`map`](Self::map), where that can fail.
    pub fn try_map<U>(self, make: impl FnOnce(T) -> Result<U>) -> Result<Extended<U>> {
        Ok(Extended { base: make(self.base)?, extras: self.extras })
    }
}

impl Extended<Options> {
    /// Reads settings by key, and `allow_reuse`, from text.
    pub fn read(settings: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Extended<Options>> {
        let mut options = Extended::from(Options::default());
        for (key, value) in settings.iter().map(|(key, value)| (key.as_ref(), value.as_ref())) {
            match Setting::named(key) {
                Some(setting) => options
                    .set(setting, value)
                    .map_err(|error| error.code.error(format!("{key}: {error}")))?,
                None if key == "allow_reuse" => options.base.allow_reuse = value == "true",
                None => {
                    let keys: Vec<_> = crate::SETTINGS.iter().map(|setting| setting.key).collect();
                    refuse!(Invalid, "{key:?} is not a setting; they are {}", keys.join(", "));
                }
            }
        }
        Ok(options)
    }

    /// Checks a value of any setting, and sets it.
    pub fn set(&mut self, setting: &Setting, text: &str) -> Result<()> {
        match &setting.field {
            Some(field) => (field.set)(&mut self.base, &setting.check(text)?),
            None => self.extras.set(setting, text),
        }
    }

    /// The value that is given for a setting.
    pub fn get(&self, setting: &Setting) -> Option<String> {
        match &setting.field {
            Some(field) => (field.get)(&self.base),
            None => self.extras.get(setting.key).map(Into::into),
        }
    }
}

impl Extended<Sequence> {
    /// The settings that would define the same IDs elsewhere.
    pub fn options(&self) -> Extended<Options> {
        let mut extras = self.extras.clone();
        extras.set_kind(Kind::Plain);
        Extended::new(Options { kind: Some(self.kind()), ..self.definition.options() }, extras)
    }

    /// Every setting and the position by name, as text. What has no value is empty.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let extra =
            |setting: &Setting| (setting.key, self.extras.get(setting.key).unwrap_or_default().into());
        let true_value = |(key, value)| (key, self.extras.get(key).map_or(value, Into::into));
        self.base.fields().into_iter().map(true_value).chain(Setting::extras().map(extra)).collect()
    }
}

impl Extended<Change> {
    /// The change that pauses a sequence, or resumes it.
    pub fn pausing(is_paused: bool) -> Extended<Change> {
        let extras = Extras([("paused".into(), is_paused.to_string())].into());
        Extended::new(Change::Alter { options: Options::default(), version: None }, extras)
    }

    /// The verb, as the command and the audit trail spell it.
    pub fn verb(&self) -> &'static str {
        match (*self == Extended::pausing(true), *self == Extended::pausing(false)) {
            (true, _) => "pause",
            (_, true) => "resume",
            _ => self.base.verb(),
        }
    }

    /// [`Change::apply`], with the extras.
    pub fn apply(&self, slot: &mut Option<Record>, name: &Name, now_ms: u64) -> Result<Extended<Outcome>> {
        self.base.apply_with(&self.extras, slot, name, now_ms)
    }
}

impl Extended<Outcome> {
    /// A sentence that says what was done, and which ID really comes next.
    pub fn summary(&self, change: &Extended<Change>) -> String {
        match change.verb() {
            "pause" => format!("Paused {}. It reserves nothing until it is resumed.", self.sequence.name),
            "resume" => self.summary_for("Resumed"),
            "delete" => self.base.summary(change),
            _ => self.summary_for(change.done()),
        }
    }

    /// Like [`summary`](Self::summary), for anything else that was done. The notes have the next number of a sequence with a format.
    pub fn summary_for(&self, done: &str) -> String {
        let Sequence { name, left, .. } = &self.sequence;
        match left {
            0 => self.base.summary_for(done),
            _ if self.extras.is_scattered() => format!("{done} {name}. Scattered IDs left: {left}."),
            _ if self.extras.format().is_some() => format!("{done} {name}."),
            _ => self.base.summary_for(done),
        }
    }
}

impl Extended<Import> {
    /// [`Import::apply`]. The extras are used only if that creates the sequence.
    pub fn apply(&self, slot: &mut Option<Record>, margin: u64, now_ms: u64) -> Result<()> {
        self.base.apply_with(&self.extras, slot, margin, now_ms)
    }
}

impl Record {
    /// The sequence with all its settings, unless it is deleted.
    pub fn extended(&self) -> Option<Extended<Sequence>> {
        Some(Extended::new(self.sequence()?, self.extras.clone()))
    }

    /// Like [`extended`](Self::extended), as it stands at a time: in that period, or as far on as the clock has taken it.
    pub fn extended_at(&self, now_ms: u64) -> Option<Extended<Sequence>> {
        (!self.deleted).then(|| Extended::new(self.view_at(now_ms), self.extras.clone()))
    }

    /// What a change has made of it.
    pub(crate) fn outcome(&self, mut notes: Vec<String>, now_ms: u64) -> Extended<Outcome> {
        let sequence = Extended::new(self.view_at(now_ms), self.extras.clone());
        let next = self.extras.format().filter(|_| !self.deleted).and_then(|_| sequence.next_number(now_ms));
        notes.splice(..0, next.map(|number| format!("Its next number is {number}.")));
        sequence.map(|sequence| Outcome { sequence, notes })
    }

    /// The features that a program must have to write this record. Each extra setting is one.
    pub fn needs(&self) -> &[String] {
        &self.needs
    }

    /// Refuses a record that needs a feature which this version lacks. It would ignore or erase that.
    pub fn check_needs(&self) -> Result<()> {
        check_features(&self.name, &self.needs)
    }

    /// Sets those that are given, for a sequence of this kind.
    pub(crate) fn set_extras(&mut self, given: &Extras, kind: Kind) -> Result<()> {
        if let Some(key) = given.0.keys().find(|key| Setting::named(key).is_none()) {
            refuse!(Invalid, "`{key}` is not a setting");
        }
        self.extras.set_kind(kind);
        for (setting, value) in
            Setting::extras().filter_map(|setting| Some((setting, given.get(setting.key)?)))
        {
            let value = &match setting.takes {
                Takes::Feeds => self.keep_passwords(value)?,
                _ if setting.key == "time_zone" && !value.is_empty() => Zone::named(value)?.name().into(),
                _ => value.into(),
            };
            if setting.is_unset(value) {
                self.extras.0.remove(setting.key);
            } else if !setting.suits(kind) {
                refuse!(Invalid, "a sequence of the kind \"{}\" has no `{}`", kind.as_str(), setting.key);
            } else {
                self.extras.set(setting, value)?;
            }
        }
        self.needs = self.extras.0.keys().cloned().collect();
        Ok(())
    }
}
