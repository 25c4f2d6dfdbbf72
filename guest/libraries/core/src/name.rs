//! Names, and the keys by which they are matched.

use std::fmt;

use unicase::UniCase;

use crate::{Error, NAME_CHARS_MAX, Result, refuse};

/// A valid name. It displays in double quotes, as messages show it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "String", into = "String"))]
pub struct Name {
    spelled: Box<str>,
    key: Box<str>,
}

impl Name {
    /// Checks a name.
    pub fn parse(text: &str) -> Result<Name> {
        Name::parse_as("name", text)
    }

    pub(crate) fn parse_as(what: &str, text: &str) -> Result<Name> {
        if text.is_empty() {
            refuse!(Invalid, "a {what} cannot be empty");
        }
        if text.chars().nth(NAME_CHARS_MAX).is_some() {
            refuse!(Invalid, "a {what} cannot be longer than {NAME_CHARS_MAX} characters");
        }
        if let Some(hidden) = text.chars().find(|c| is_hidden(*c)) {
            let code = u32::from(hidden);
            refuse!(Invalid, "a {what} cannot hold the control character U+{code:04X}");
        }
        if text.starts_with(char::is_whitespace) || text.ends_with(char::is_whitespace) {
            refuse!(Invalid, "the {what} \"{text}\" starts or ends with a space; remove it");
        }
        if text == "." || text == ".." {
            refuse!(Invalid, "a {what} cannot be \"{text}\", which a URL cannot carry");
        }
        Ok(Name { spelled: text.into(), key: Name::fold(text).into() })
    }

    /// Text with letter case taken out. Unicode promises never to change how an assigned character
    /// folds, which it does not promise of lower-casing, and stored keys depend on that.
    pub fn fold(text: &str) -> String {
        UniCase::new(text).to_folded_case()
    }

    /// The name as spelled.
    pub fn as_str(&self) -> &str {
        &self.spelled
    }

    /// What stores match on: equal for names that differ only in case.
    pub fn key(&self) -> &str {
        &self.key
    }
}

/// Controls, and the invisible marks that come along when text is pasted. Two names that look the
/// same would be two sequences, each starting at 1. The joiners that some scripts need are allowed.
pub(crate) fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}')
        || matches!(c, '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\"{}\"", self.spelled)
    }
}

impl std::str::FromStr for Name {
    type Err = Error;
    fn from_str(text: &str) -> Result<Name> {
        Name::parse(text)
    }
}

impl TryFrom<String> for Name {
    type Error = Error;
    fn try_from(text: String) -> Result<Name> {
        Name::parse(&text)
    }
}

impl From<Name> for String {
    fn from(name: Name) -> String {
        name.spelled.into()
    }
}
