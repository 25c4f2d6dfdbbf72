//! Settings that release 1.0.0's types have no field for, and so travel beside them.

use std::collections::BTreeMap;
use std::ops::Deref;

use crate::error::refuse;
use crate::{Change, HOLDERS_NOTE, Import, Name, Options, Outcome, Record, Result, Sequence, Setting, Takes};

/// Values of the [`Setting::extras`], by key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Extras(BTreeMap<String, String>);

impl Extras {
    /// A setting's value.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// Checks a value, and sets it.
    pub fn set(&mut self, setting: &Setting, text: &str) -> Result<()> {
        self.0.insert(setting.key.into(), setting.check(text)?);
        Ok(())
    }

    /// Whether the sequence is paused.
    pub fn is_paused(&self) -> bool {
        self.get("paused") == Some("true")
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
    /// The two together.
    pub fn new(base: T, extras: Extras) -> Extended<T> {
        Extended { base, extras }
    }

    /// The same extras, with something made from the base.
    pub fn map<U>(self, make: impl FnOnce(T) -> U) -> Extended<U> {
        Extended { base: make(self.base), extras: self.extras }
    }

    /// The same, where that can fail.
    pub fn try_map<U>(self, make: impl FnOnce(T) -> Result<U>) -> Result<Extended<U>> {
        Ok(Extended { base: make(self.base)?, extras: self.extras })
    }
}

impl Extended<Options> {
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
        Extended::new(self.definition.options(), self.extras.clone())
    }

    /// Every setting and the position by name, as text. What has no value is empty.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let extra =
            |setting: &Setting| (setting.key, self.extras.get(setting.key).unwrap_or_default().into());
        self.base.fields().into_iter().chain(Setting::extras().map(extra)).collect()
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

    /// [`Change::apply`], and then the extras.
    pub fn apply(&self, slot: &mut Option<Record>, name: &Name, now_ms: u64) -> Result<Extended<Outcome>> {
        let mut draft = slot.clone();
        let mut outcome = self.base.apply(&mut draft, name, now_ms)?;
        let Some(mut record) = draft else { return Ok(outcome.into()) };
        if record.set_extras(&self.extras)? && slot.as_ref().is_some_and(|old| old.version == record.version)
        {
            record.version += 1;
            outcome.sequence.version = record.version;
            outcome.notes.extend(
                (record.tidemark.is_some() && record.extras.is_paused()).then(|| HOLDERS_NOTE.into()),
            );
        }
        Ok(Extended::new(outcome, slot.insert(record).extras.clone()))
    }
}

impl Extended<Outcome> {
    /// A sentence that says what was done, and which ID really comes next.
    pub fn summary(&self, change: &Extended<Change>) -> String {
        match change.verb() {
            "pause" => format!("Paused {}. It reserves nothing until it is resumed.", self.sequence.name),
            "resume" => self.base.told("Resumed"),
            _ => self.base.summary(change),
        }
    }
}

impl Extended<Import> {
    /// [`Import::apply`], and then the extras, if that has created the sequence.
    pub fn apply(&self, slot: &mut Option<Record>, margin: u64, now_ms: u64) -> Result<()> {
        let mut draft = slot.clone();
        self.base.apply(&mut draft, margin, now_ms)?;
        if let Some(record) = draft.as_mut().filter(|_| slot.as_ref().is_none_or(|old| old.deleted)) {
            record.set_extras(&self.extras)?;
        }
        *slot = draft;
        Ok(())
    }
}

impl Record {
    /// The sequence with all its settings, unless it is deleted.
    pub fn extended(&self) -> Option<Extended<Sequence>> {
        Some(Extended::new(self.sequence()?, self.extras.clone()))
    }

    /// The features that a program must have to write this record. Each extra setting is one.
    pub fn needs(&self) -> &[String] {
        &self.needs
    }

    /// Refuses a record that needs a feature which this version lacks. It would ignore or erase that.
    pub fn check_needs(&self) -> Result<()> {
        check_features(&self.name, &self.needs)
    }

    /// Says whether that changed anything.
    pub(crate) fn set_extras(&mut self, given: &Extras) -> Result<bool> {
        let before = (self.extras.clone(), self.passwords.clone());
        for (setting, value) in
            Setting::extras().filter_map(|setting| Some((setting, given.get(setting.key)?)))
        {
            let value =
                &if setting.takes == Takes::Feeds { self.keep_passwords(value)? } else { value.into() };
            if setting.is_unset(value) {
                self.extras.0.remove(setting.key);
            } else if let Some(kind) = setting.only_for.filter(|kind| *kind != self.definition.kind()) {
                refuse!(Invalid, "`{}` is only for sequences of the kind {}", setting.key, kind.as_str());
            } else {
                self.extras.set(setting, value)?;
            }
        }
        self.needs = self.extras.0.keys().cloned().collect();
        Ok((&self.extras, &self.passwords) != (&before.0, &before.1))
    }
}
