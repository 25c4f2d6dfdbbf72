//! Rules by which drawing from an unknown name creates it.

use std::collections::{BTreeMap, BTreeSet};

use crate::location::check_database;
use crate::{
    BlockSize, Change, Definition, Kind, Name, Options, Pattern, Record, Result, SETTINGS, STORE_RULES_MAX,
    Zone, refuse,
};

/// Whether the names that match a pattern are created on first use, and how.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// The names that the rule covers.
    pub pattern: Pattern,
    /// Off, the rule keeps less specific ones from creating these names.
    pub enabled: bool,
    /// The first ID of each new sequence.
    pub start: i64,
    /// The highest ID of each new sequence, if that is not 2^63-1.
    pub max: Option<i64>,
    /// The block size of each new sequence.
    pub block_size: BlockSize,
    /// Its other settings by key, as text, so that those of a newer release are kept. They are read when a name is created.
    pub settings: BTreeMap<String, String>,
}

impl Rule {
    /// A rule with the default start and block size.
    pub fn new(pattern: Pattern, enabled: bool) -> Rule {
        Rule { pattern, enabled, start: 1, max: None, block_size: BlockSize::Auto, settings: BTreeMap::new() }
    }

    /// This rule with those of the settings that are given.
    pub fn with(self, start: Option<i64>, max: Option<i64>, block_size: Option<BlockSize>) -> Rule {
        Rule {
            start: start.unwrap_or(self.start),
            max: max.or(self.max).filter(|max| *max < i64::MAX),
            block_size: block_size.unwrap_or(self.block_size),
            ..self
        }
    }

    /// This rule with any settings that are given. One that is given its default is taken off.
    pub fn with_options(self, options: &Options) -> Result<Rule> {
        if options.counter.iter().flatten().next().is_some() {
            refuse!(
                Invalid,
                "an autocreate rule cannot give a counter, since all its sequences would share that"
            );
        } else if options.feeds.iter().flatten().any(|feed| feed.password.is_some()) {
            refuse!(
                Invalid,
                "an autocreate rule keeps no password, since every viewer can read it; leave that out of the URL"
            );
        }
        let mut rule = self.with(options.start, options.max, options.block_size);
        for setting in
            SETTINGS.iter().filter(|setting| !["start", "max", "block_size"].contains(&setting.key))
        {
            match options.get(setting) {
                Some(value) if setting.is_unset(&value) => drop(rule.settings.remove(setting.key)),
                Some(value) => drop(rule.settings.insert(setting.key.into(), value)),
                None => {}
            }
        }
        Ok(rule)
    }

    /// Its other settings, such as a format.
    pub fn other_options(&self) -> Result<Options> {
        Options::read(&Vec::from_iter(&self.settings)).map_err(|error| error.about(self.subject()))
    }

    /// The same as one line, for people.
    pub fn settings_in_words(&self) -> String {
        let words = |(key, value): (&String, &String)| {
            format!("{} {}", key.replace('_', " "), value.replace('\n', "; "))
        };
        Vec::from_iter(self.settings.iter().map(words)).join(", ")
    }

    fn subject(&self) -> String {
        format!("the autocreate rule \"{}\"", self.pattern.as_str())
    }

    fn options(&self) -> Result<Options> {
        let start = Some(self.start).filter(|start| *start != 1);
        Ok(Options { start, max: self.max, block_size: Some(self.block_size), ..self.other_options()? })
    }
}

/// A store's autocreate rules.
#[derive(Clone, Debug, PartialEq, Eq)]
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
        let is_new = |rule: &&Rule| {
            self.find(&rule.pattern).is_none_or(|old| **rule != Rule { enabled: rule.enabled, ..old.clone() })
        };
        for rule in
            new.list.iter().filter(is_new).filter(|rule| rule.max.is_some() || !rule.settings.is_empty())
        {
            let definition = Definition::new(&rule.options()?);
            let feeds =
                definition.and_then(|made| made.feeds.iter().try_for_each(|feed| check_database(feed.url())));
            feeds.map_err(|error| error.about(rule.subject()))?;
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
    pub fn options_for(&self, name: &Name) -> Result<Option<Options>> {
        self.deciding(name).filter(|rule| rule.enabled).map(Rule::options).transpose()
    }

    /// A pattern's rule.
    pub fn find(&self, pattern: &Pattern) -> Option<&Rule> {
        self.list.iter().find(|rule| rule.pattern.key() == pattern.key())
    }

    /// The same, to be changed. One that is missing is added, switched off.
    pub fn rule(&mut self, pattern: &Pattern) -> &mut Rule {
        match self.list.iter().position(|rule| rule.pattern.key() == pattern.key()) {
            Some(place) => &mut self.list[place],
            None => self.list.push_mut(Rule::new(pattern.clone(), false)),
        }
    }

    /// A sentence for whoever deletes a sequence, if a draw would bring it back.
    pub fn note_on_deleting(&self, name: &Name, definition: &Definition) -> Option<String> {
        let rule = self.deciding(name).filter(|rule| rule.enabled && definition.may_return_by_itself())?;
        Some(format!(
            "The autocreate rule \"{}\" is on, so the next draw can bring {name} back as it was. To stop draws, pause it instead.",
            rule.pattern.as_str()
        ))
    }
}

impl Definition {
    /// Whether a draw may bring it back once it is deleted. Whoever draws from a name that is missing is
    /// ready only for IDs that count up by 1.
    fn may_return_by_itself(&self) -> bool {
        let is_bare =
            matches!(self.kind, Kind::Plain { format: None, .. }) && self.time_zone == Zone::default();
        is_bare && self.is_consecutive() && !self.paused && self.unknown.is_empty()
    }
}

impl Record {
    /// Makes the sequence that is missing from `slot`, for a draw, if the rules say so. One that was deleted
    /// comes back as it was, whatever its rule has, or not at all.
    pub fn autocreate(slot: &mut Option<Record>, name: &Name, rules: &Rules, now_ms: u64) -> Result<()> {
        let Some(options) = rules.options_for(name)? else { return Ok(()) };
        let change = match slot.as_ref().filter(|record| !record.is_only_reported()) {
            None => Change::Create(options),
            Some(record) if !record.deleted => return Ok(()),
            Some(record) if record.definition.may_return_by_itself() => Change::Undelete,
            Some(record) => refuse!(
                NotFound,
                "the sequence {} was deleted, and has settings that a draw does not bring back; undelete it",
                record.name
            ),
        };
        change.apply(slot, name, now_ms).map(drop)
    }
}
