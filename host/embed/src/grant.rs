//! What one plugin may draw.

use std::collections::HashMap;

use seqmark_core::{Code, HeldBlock, Name, Pattern, Result};

use crate::Seqmark;

/// One plugin's access to the host's [`Seqmark`]. Keep it in the plugin's store data.
///
/// It holds no IDs, so a plugin that lives for one call leaves no gap.
pub struct Grant {
    pub(crate) seqmark: Seqmark,
    patterns: Vec<Pattern>,
    /// By key, so that a plugin's `current-value` is its own.
    last_issued: HashMap<String, i64>,
}

impl Seqmark {
    /// Access to the names that match any of `patterns`, in which `*` matches anything. Other
    /// names are `denied`, whether or not they exist.
    pub fn grant(&self, patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Grant> {
        let patterns =
            patterns.into_iter().map(|pattern| Pattern::parse(pattern.as_ref())).collect::<Result<_>>()?;
        Ok(Grant { seqmark: self.clone(), patterns, last_issued: HashMap::new() })
    }

    pub(crate) fn number(&self, name: &str, key: Option<&str>) -> Result<String> {
        key.map_or_else(|| self.next_number(name), |key| self.keyed_number(name, key))
    }
}

impl Grant {
    pub(crate) fn admit(&self, name: &str) -> Result<Name> {
        let name = Name::parse(name)?;
        if self.patterns.iter().any(|pattern| pattern.matches(&name)) {
            return Ok(name);
        }
        Err(Code::Denied.error(format!("this plugin may not use {name}")))
    }

    pub(crate) fn issued(&mut self, name: &Name, held: HeldBlock) -> HeldBlock {
        self.last_issued.insert(name.key().into(), held.block.last());
        held
    }

    pub(crate) fn last_issued(&self, name: &str) -> Option<i64> {
        self.last_issued.get(Name::parse(name).ok()?.key()).copied()
    }
}
