//! Autocreate rules.

use seqmark_core::{Error, Pattern, Result, Rule, Rules};
use serde::{Deserialize, Serialize};

use crate::{Size, Wide};

/// Whether the names that match a pattern are created on first use, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct AutocreateRule {
    /// A name in which `*` matches anything. The most specific pattern decides.
    pub pattern: String,
    /// Off, the rule keeps less specific ones from creating these names.
    pub enabled: bool,
    /// Default: 1.
    pub start: Option<Wide>,
    /// Default: `auto`.
    pub block_size: Option<Size>,
}

/// All of a store's autocreate rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct AutocreateRules {
    /// The rules.
    pub rules: Vec<AutocreateRule>,
    /// In a request: refuse with `conflict` unless the rules are still at this version.
    pub version: Option<u64>,
}

/// An autocreate rule with its `max` too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Rule))]
#[serde(deny_unknown_fields)]
struct RuleJson {
    /// A name in which `*` matches anything. The most specific pattern decides.
    pattern: String,
    /// Off, the rule keeps less specific ones from creating these names.
    enabled: bool,
    /// Default: 1.
    start: Option<Wide>,
    /// Default: `auto`.
    block_size: Option<Size>,
    /// The highest ID of each new sequence. Default: 2^63-1.
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<Wide>,
}

/// All of a store's autocreate rules, with all their settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Rules))]
#[serde(deny_unknown_fields)]
pub struct RulesJson {
    /// The rules.
    rules: Vec<RuleJson>,
    /// In a request: refuse with `conflict` unless the rules are still at this version.
    version: Option<u64>,
}

impl From<&Rules> for RulesJson {
    fn from(rules: &Rules) -> RulesJson {
        let json = |rule: &Rule| RuleJson {
            pattern: rule.pattern.as_str().into(),
            enabled: rule.enabled,
            start: Some(Wide(rule.start)),
            block_size: Some(Size(rule.block_size)),
            max: rule.max.map(Wide),
        };
        RulesJson { rules: rules.list.iter().map(json).collect(), version: rules.version }
    }
}

impl TryFrom<RulesJson> for Rules {
    type Error = Error;

    fn try_from(json: RulesJson) -> Result<Rules> {
        let rule = |RuleJson { pattern, enabled, start, block_size, max }| {
            let rule = Rule::new(Pattern::parse(&pattern)?, enabled);
            Ok(rule.with(start.map(|id| id.0), max.map(|id| id.0), block_size.map(|size| size.0)))
        };
        Ok(Rules { list: json.rules.into_iter().map(rule).collect::<Result<_>>()?, version: json.version })
    }
}

impl From<&Rules> for AutocreateRules {
    fn from(rules: &Rules) -> AutocreateRules {
        let RulesJson { rules, version } = rules.into();
        let without_max = |RuleJson { pattern, enabled, start, block_size, .. }| AutocreateRule {
            pattern,
            enabled,
            start,
            block_size,
        };
        AutocreateRules { rules: rules.into_iter().map(without_max).collect(), version }
    }
}

impl TryFrom<AutocreateRules> for Rules {
    type Error = Error;

    fn try_from(AutocreateRules { rules, version }: AutocreateRules) -> Result<Rules> {
        let whole = |AutocreateRule { pattern, enabled, start, block_size }| RuleJson {
            pattern,
            enabled,
            start,
            block_size,
            max: None,
        };
        RulesJson { rules: rules.into_iter().map(whole).collect(), version }.try_into()
    }
}
