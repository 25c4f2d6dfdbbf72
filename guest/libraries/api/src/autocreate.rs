//! Autocreate rules.

use seqmark_core::{Error, Options, Pattern, Result, Rule, Rules};
use serde::{Deserialize, Serialize};

use crate::settings::Wanted;
use crate::{RuleSettings, Size, Wide};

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

/// An autocreate rule with its `max` and its other settings too.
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
    /// Any other settings of each new sequence, as for creating one, but no counter.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    settings: Option<Wanted>,
}

/// What an autocreate rule is to be. What is left out stays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = RuleSettings))]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleSettingsJson {
    /// A new rule needs this.
    enabled: Option<bool>,
    /// The first ID of each new sequence.
    start: Option<Wide>,
    /// The highest ID of each new sequence.
    max: Option<Wide>,
    /// The block size of each new sequence.
    block_size: Option<Size>,
    /// Any other settings of each new sequence, as for creating one, but no counter.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    settings: Option<Wanted>,
}

impl From<RuleSettingsJson> for RuleSettings {
    fn from(
        RuleSettingsJson { enabled, start, max, block_size, settings }: RuleSettingsJson,
    ) -> RuleSettings {
        let others = settings.map(|Wanted(options)| options).unwrap_or_default();
        let options = Options {
            start: others.start.or(start.map(|id| id.0)),
            max: others.max.or(max.map(|id| id.0)),
            block_size: others.block_size.or(block_size.map(|size| size.0)),
            ..others
        };
        RuleSettings { enabled, options }
    }
}

impl From<&RuleSettings> for RuleSettingsJson {
    fn from(RuleSettings { enabled, options }: &RuleSettings) -> RuleSettingsJson {
        let others = Options { start: None, max: None, block_size: None, ..options.clone() };
        RuleSettingsJson {
            enabled: *enabled,
            start: options.start.map(Wide),
            max: options.max.map(Wide),
            block_size: options.block_size.map(Size),
            settings: (others != Options::default()).then_some(Wanted(others)),
        }
    }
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

impl TryFrom<&Rules> for RulesJson {
    type Error = Error;

    fn try_from(rules: &Rules) -> Result<RulesJson> {
        let json = |rule: &Rule| {
            Ok(RuleJson {
                pattern: rule.pattern.as_str().into(),
                enabled: rule.enabled,
                start: Some(Wide(rule.start)),
                block_size: Some(Size(rule.block_size)),
                max: rule.max.map(Wide),
                settings: (!rule.settings.is_empty())
                    .then(|| rule.other_options().map(Wanted))
                    .transpose()?,
            })
        };
        Ok(RulesJson { rules: rules.list.iter().map(json).collect::<Result<_>>()?, version: rules.version })
    }
}

impl TryFrom<RulesJson> for Rules {
    type Error = Error;

    fn try_from(json: RulesJson) -> Result<Rules> {
        let rule = |RuleJson { pattern, enabled, start, block_size, max, settings }| {
            let given =
                RuleSettings::from(RuleSettingsJson { enabled: None, start, max, block_size, settings });
            Rule::new(Pattern::parse(&pattern)?, enabled).with_options(&given.options)
        };
        Ok(Rules { list: json.rules.into_iter().map(rule).collect::<Result<_>>()?, version: json.version })
    }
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

    fn try_from(AutocreateRules { rules, version }: AutocreateRules) -> Result<Rules> {
        let whole = |AutocreateRule { pattern, enabled, start, block_size }| RuleJson {
            pattern,
            enabled,
            start,
            block_size,
            max: None,
            settings: None,
        };
        RulesJson { rules: rules.into_iter().map(whole).collect(), version }.try_into()
    }
}
