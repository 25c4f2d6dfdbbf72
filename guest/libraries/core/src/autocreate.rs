//! Rules by which drawing from an unknown name creates it.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::refuse;
use crate::{BlockSize, Definition, Name, Options, Pattern, Record, Result, STORE_RULES_MAX};

/// Whether the names that match a pattern are created on first use, and how.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Rule {
    /// The names that the rule covers.
    pub pattern: Pattern,
    /// Off, the rule keeps less specific ones from creating these names.
    pub enabled: bool,
    /// The first ID of each new sequence.
    pub start: i64,
    /// The block size of each new sequence.
    pub block_size: BlockSize,
}

impl Rule {
    /// A rule with the default start and block size.
    pub fn new(pattern: Pattern, enabled: bool) -> Rule {
        Rule { pattern, enabled, start: 1, block_size: BlockSize::Auto }
    }

    /// This rule with the start and block size that are given.
    pub fn with(self, start: Option<i64>, block_size: Option<BlockSize>) -> Rule {
        Rule { start: start.unwrap_or(self.start), block_size: block_size.unwrap_or(self.block_size), ..self }
    }

    fn options(&self) -> Options {
        Options { start: Some(self.start), block_size: Some(self.block_size), ..Options::default() }
    }
}

/// A store's autocreate rules.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Rules {
    /// The rules, in the order given.
    pub list: Vec<Rule>,
    /// From a store, the version that it is at. To a store, the version that it must still be at,
    /// or `None` to replace whatever is there.
    pub version: Option<u64>,
}

impl Default for Rules {
    /// What a new store has: `*`, switched off.
    fn default() -> Rules {
        let list = Pattern::parse("*").map(|all| Rule::new(all, false)).into_iter().collect();
        Rules { list, version: Some(1) }
    }
}

impl Rules {
    /// What a store that has these rules keeps when it is given `new` ones.
    pub fn replace(&self, new: &Rules) -> Result<Rules> {
        let current = self.version.unwrap_or(1);
        if let Some(version) = new.version.filter(|version| *version != current) {
            refuse!(
                Conflict,
                "the autocreate rules were changed by someone else: they are at version {current}, not {version}; look at them again"
            );
        }
        if new.list.len() > STORE_RULES_MAX {
            refuse!(Invalid, "a store can have {STORE_RULES_MAX} autocreate rules, not {}", new.list.len());
        }
        let mut patterns = BTreeSet::new();
        if let Some(twin) = new.list.iter().find(|rule| !patterns.insert(rule.pattern.key())) {
            refuse!(Invalid, "two autocreate rules have the pattern \"{}\"; keep one", twin.pattern.as_str());
        }
        Ok(Rules { list: new.list.clone(), version: Some(current + u64::from(new.list != self.list)) })
    }

    /// The rule that decides about a name: the most specific. In a tie, off beats on, and then
    /// the earlier rule wins.
    pub fn deciding(&self, name: &Name) -> Option<&Rule> {
        let matching = self.list.iter().rev().filter(|rule| rule.pattern.matches(name));
        matching.max_by_key(|rule| (rule.pattern.specificity(), !rule.enabled))
    }

    /// What a draw would create a name with, if it would.
    pub fn options_for(&self, name: &Name) -> Option<Options> {
        self.deciding(name).filter(|rule| rule.enabled).map(Rule::options)
    }
}

/// [`Rules`], with the settings that release 1.0.0's have no field for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ExtendedRules {
    /// All that release 1.0.0 knows.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub base: Rules,
    /// By the key of a rule's pattern.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "BTreeMap::is_empty"))]
    maxima: BTreeMap<String, i64>,
}

impl From<Rules> for ExtendedRules {
    fn from(base: Rules) -> ExtendedRules {
        ExtendedRules { base, maxima: BTreeMap::new() }
    }
}

impl ExtendedRules {
    /// The highest ID of each sequence that a rule creates, if it names one.
    pub fn max_of(&self, pattern: &Pattern) -> Option<i64> {
        self.maxima.get(pattern.key()).copied()
    }

    /// Sets that.
    pub fn set_max(&mut self, pattern: &Pattern, max: Option<i64>) {
        self.maxima.remove(pattern.key());
        self.maxima.extend(max.filter(|max| *max < i64::MAX).map(|max| (pattern.key().into(), max)));
    }

    /// Whether release 1.0.0 would ignore any of it.
    pub fn has_extras(&self) -> bool {
        !self.maxima.is_empty()
    }

    /// A pattern's rule. One that is missing is added, switched off.
    pub fn rule(&mut self, pattern: &Pattern) -> &mut Rule {
        let list = &mut self.base.list;
        let place = list.iter().position(|rule| rule.pattern.key() == pattern.key()).unwrap_or_else(|| {
            list.push(Rule::new(pattern.clone(), false));
            list.len() - 1
        });
        &mut list[place]
    }

    /// What a store that has these rules keeps when it is given `new` ones.
    pub fn replace(&self, new: &ExtendedRules) -> Result<ExtendedRules> {
        let mut kept = ExtendedRules::from(self.base.replace(&new.base)?);
        for rule in &new.base.list {
            kept.set_max(&rule.pattern, new.max_of(&rule.pattern));
            if kept.max_of(&rule.pattern).is_some() {
                Definition::new(&kept.options_of(rule)).map_err(|error| {
                    error.code.error(format!("the autocreate rule \"{}\": {error}", rule.pattern.as_str()))
                })?;
            }
        }
        if kept.base.list == self.base.list && kept.maxima != self.maxima {
            kept.base.version = kept.base.version.map(|version| version + 1);
        }
        Ok(kept)
    }

    /// What a draw would create a name with, if it would.
    pub fn options_for(&self, name: &Name) -> Option<Options> {
        self.base.deciding(name).filter(|rule| rule.enabled).map(|rule| self.options_of(rule))
    }

    fn options_of(&self, rule: &Rule) -> Options {
        Options { max: self.max_of(&rule.pattern), ..rule.options() }
    }

    /// A sentence for whoever deletes a sequence that a draw would bring back.
    pub fn note_on_deleting(&self, record: &Record) -> Option<String> {
        self.note_on_name(record.name()).filter(|_| record.may_return_by_itself())
    }

    /// The same, for any sequence of a name.
    pub fn note_on_name(&self, name: &Name) -> Option<String> {
        let rule = self.base.deciding(name).filter(|rule| rule.enabled)?;
        Some(format!(
            "The autocreate rule \"{}\" is on, so the next draw can bring {name} back as it was. To stop draws, pause it instead.",
            rule.pattern.as_str()
        ))
    }
}
