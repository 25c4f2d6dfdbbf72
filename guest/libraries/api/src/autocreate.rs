//! Autocreate rules.

use seqmark_core::{Error, ExtendedRules, Pattern, Result, Rule, Rules};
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

impl From<&Rules> for AutocreateRules {
    fn from(rules: &Rules) -> AutocreateRules {
        let json = |rule: &Rule| AutocreateRule {
            pattern: rule.pattern.as_str().into(),
            enabled: rule.enabled,
            start: Some(Wide(rule.start)),
            block_size: Some(Size(rule.block_size)),
        };
        AutocreateRules { rules: rules.list.iter().map(json).collect(), version: rules.version }
    }
}

impl TryFrom<AutocreateRules> for Rules {
    type Error = Error;

    fn try_from(json: AutocreateRules) -> Result<Rules> {
        let rule = |json: AutocreateRule| {
            let rule = Rule::new(Pattern::parse(&json.pattern)?, json.enabled);
            Ok(rule.with(json.start.map(|n| n.0), json.block_size.map(|size| size.0)))
        };
        Ok(Rules { list: json.rules.into_iter().map(rule).collect::<Result<_>>()?, version: json.version })
    }
}

/// An autocreate rule with all its settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = ExtendedRule))]
#[serde(deny_unknown_fields)]
struct ExtendedRuleJson {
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
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = ExtendedRules))]
#[serde(deny_unknown_fields)]
pub struct ExtendedRulesJson {
    /// The rules.
    rules: Vec<ExtendedRuleJson>,
    /// In a request: refuse with `conflict` unless the rules are still at this version.
    version: Option<u64>,
}

impl From<&ExtendedRules> for ExtendedRulesJson {
    fn from(all: &ExtendedRules) -> ExtendedRulesJson {
        let AutocreateRules { rules, version } = (&all.base).into();
        let extend = |(AutocreateRule { pattern, enabled, start, block_size }, rule): (_, &Rule)| {
            ExtendedRuleJson { pattern, enabled, start, block_size, max: all.max_of(&rule.pattern).map(Wide) }
        };
        ExtendedRulesJson { rules: rules.into_iter().zip(&all.base.list).map(extend).collect(), version }
    }
}

impl TryFrom<ExtendedRulesJson> for ExtendedRules {
    type Error = Error;

    fn try_from(ExtendedRulesJson { rules, version }: ExtendedRulesJson) -> Result<ExtendedRules> {
        let split = |ExtendedRuleJson { pattern, enabled, start, block_size, max }| {
            (AutocreateRule { pattern, enabled, start, block_size }, max)
        };
        let (rules, maxima): (_, Vec<_>) = rules.into_iter().map(split).unzip();
        let base = Rules::try_from(AutocreateRules { rules, version })?;
        let mut all = ExtendedRules::from(base.clone());
        base.list.iter().zip(maxima).for_each(|(rule, max)| all.set_max(&rule.pattern, max.map(|max| max.0)));
        Ok(all)
    }
}
