//! Autocreate rules.

use seqmark_core::{Error, Pattern, Result, Rule, Rules};
use serde::{Deserialize, Serialize};

use crate::{Size, Wide};

/// Whether the names that match a pattern are created on first use, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
struct AutocreateRule {
    /// A name in which `*` matches anything. The most specific pattern decides.
    pattern: String,
    /// Off, the rule keeps less specific ones from creating these names.
    enabled: bool,
    /// Default: 1.
    start: Option<Wide>,
    /// Default: `auto`.
    block_size: Option<Size>,
    /// The highest ID of each new sequence. Default: 2^63-1. Only `/v1/autocreate/rules` has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<Wide>,
}

/// All of a store's autocreate rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct AutocreateRules {
    /// The rules.
    rules: Vec<AutocreateRule>,
    /// In a request: refuse with `conflict` unless the rules are still at this version.
    version: Option<u64>,
}

impl From<&Rules> for AutocreateRules {
    fn from(rules: &Rules) -> AutocreateRules {
        let json = |rule: &Rule| AutocreateRule {
            pattern: rule.pattern.as_str().into(),
            enabled: rule.enabled,
            start: Some(Wide(rule.start)),
            block_size: Some(Size(rule.block_size)),
            max: rule.max.map(Wide),
        };
        AutocreateRules { rules: rules.list.iter().map(json).collect(), version: rules.version }
    }
}

impl TryFrom<AutocreateRules> for Rules {
    type Error = Error;

    fn try_from(json: AutocreateRules) -> Result<Rules> {
        let rule = |AutocreateRule { pattern, enabled, start, block_size, max }| {
            let rule = Rule::new(Pattern::parse(&pattern)?, enabled);
            Ok(rule.with(start.map(|id| id.0), max.map(|id| id.0), block_size.map(|size| size.0)))
        };
        Ok(Rules { list: json.rules.into_iter().map(rule).collect::<Result<_>>()?, version: json.version })
    }
}

impl AutocreateRules {
    /// The same, as `/v1/autocreate` shows them.
    pub fn without_maxima(mut self) -> AutocreateRules {
        self.rules.iter_mut().for_each(|rule| rule.max = None);
        self
    }
}
