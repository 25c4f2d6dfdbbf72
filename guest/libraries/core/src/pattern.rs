//! Name patterns, for autocreate rules, tokens and plugins.

use crate::{Name, Result};

/// A name in which `*` matches anything. Letter case is ignored.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Pattern(Name);

impl Pattern {
    /// Checks a pattern.
    pub fn parse(text: &str) -> Result<Pattern> {
        Name::parse_as("pattern", text).map(Pattern)
    }

    /// The pattern as spelled.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Equal for patterns that differ only in case.
    pub fn key(&self) -> &str {
        self.0.key()
    }

    /// Whether the pattern covers a name.
    pub fn matches(&self, name: &Name) -> bool {
        let Some((head, rest)) = self.key().split_once('*') else {
            return self.key() == name.key();
        };
        let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
        let inner = name.key().strip_prefix(head).and_then(|text| text.strip_suffix(tail));
        let after = |text, part| str::split_once(text, part).map(|(_, after)| after);
        inner.and_then(|text| middle.split('*').try_fold(text, after)).is_some()
    }

    /// Larger for a more specific pattern: more fixed characters, then none that are wild.
    pub(crate) fn specificity(&self) -> (usize, bool) {
        (self.key().chars().filter(|c| *c != '*').count(), !self.key().contains('*'))
    }
}

/// What someone has typed to find sequences: any part of a name, or a pattern.
pub struct Search {
    part: String,
    pattern: Option<Pattern>,
}

impl Search {
    /// Any text will do. An empty one finds every name.
    pub fn new(text: &str) -> Search {
        let text = text.trim();
        Search { part: Name::fold(text), pattern: Pattern::parse(text).ok().filter(|_| text.contains('*')) }
    }

    /// Whether it finds a name.
    pub fn finds(&self, name: &Name) -> bool {
        name.key().contains(&self.part) || self.pattern.as_ref().is_some_and(|pattern| pattern.matches(name))
    }
}
