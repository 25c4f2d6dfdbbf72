//! Rules by which drawing from an unknown name creates it.

use std::collections::BTreeSet;

use crate::error::refuse;
use crate::{BlockSize, Name, Options, Pattern, Result, STORE_RULES_MAX};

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
        let rule = self.deciding(name).filter(|rule| rule.enabled)?;
        Some(Options { start: Some(rule.start), block_size: Some(rule.block_size), ..Options::default() })
    }
}
