//! Requests to change many sequences at once.

use std::fmt;
use std::marker::PhantomData;

use seqmark_core::{Change, Name, Pattern, Result, check_import_size, refuse};
use seqmark_records::{Bulk, Definitions, Selection, Terms};
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[cfg(feature = "openapi")]
use crate::Settings;
use crate::autocreate::RuleSettingsJson;
use crate::import::bounded;
use crate::settings::Wanted;

/// One change to many sequences, all or nothing. Give `match` or `names`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct BulkRequest {
    /// `alter`, `pause`, `resume`, `delete` or `undelete`.
    action: String,
    /// A name in which `*` matches anything.
    #[serde(rename = "match")]
    pattern: Option<String>,
    /// Sequences, each of which must be there.
    #[serde(default, deserialize_with = "bounded")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    names: Vec<Name>,
    /// For `alter`. They cannot include a counter.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Settings>))]
    settings: Option<Wanted>,
    /// Give the plan, and change nothing.
    #[serde(default)]
    dry_run: bool,
    /// Refuse with `conflict` unless the plan still has this `id`.
    if_plan: Option<String>,
}

impl BulkRequest {
    pub(crate) fn new(bulk: &Bulk, terms: &Terms) -> BulkRequest {
        let (pattern, names) = match &bulk.selection {
            Selection::Matching(pattern) => (Some(pattern.as_str().into()), Vec::new()),
            Selection::Names(names) => (None, names.clone()),
        };
        let (action, settings) = match &bulk.change {
            Change::Alter { options, .. } => ("alter", Some(Wanted(options.clone()))),
            other => (other.verb(), None),
        };
        let Terms { dry_run, if_plan } = terms.clone();
        BulkRequest { action: action.into(), pattern, names, settings, dry_run, if_plan }
    }

    /// What it asks for.
    pub fn into_parts(self) -> Result<(Bulk, Terms)> {
        let selection = match (self.pattern, self.names.is_empty()) {
            (Some(pattern), true) => Selection::Matching(Pattern::parse(&pattern)?),
            (None, false) => Selection::Names(self.names),
            _ => refuse!(Invalid, "give one of `match` and `names`"),
        };
        let change = match (&*self.action, self.settings) {
            ("alter", Some(Wanted(options))) => Change::alter(options),
            (action @ ("pause" | "resume"), None) => Change::pausing(action == "pause"),
            ("delete", None) => Change::Delete,
            ("undelete", None) => Change::Undelete,
            _ => {
                refuse!(
                    Invalid,
                    "the action is `alter`, with `settings`; or `pause`, `resume`, `delete` or `undelete`, without"
                );
            }
        };
        Ok((Bulk { selection, change }, Terms { dry_run: self.dry_run, if_plan: self.if_plan }))
    }
}

/// An object's members. Unlike a map, it keeps a key that is given twice.
#[derive(Clone, Debug, PartialEq)]
struct Members<K, V>(Vec<(K, V)>);

impl<K, V> Default for Members<K, V> {
    fn default() -> Self {
        Members(Vec::new())
    }
}

impl<K: Serialize, V: Serialize> Serialize for Members<K, V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for Members<K, V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Object<T>(PhantomData<T>);

        impl<'de, K: Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Object<(K, V)> {
            type Value = Members<K, V>;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("names, each with its settings")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Members<K, V>, A::Error> {
                let mut all = Vec::new();
                while let Some(member) = map.next_entry()? {
                    check_import_size(all.len() + 1).map_err(A::Error::custom)?;
                    all.push(member);
                }
                Ok(Members(all))
            }
        }

        from.deserialize_map(Object(PhantomData))
    }
}

/// What some sequences and rules are to be, as in a file for `seqmark apply`. What it leaves out is left alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Definitions))]
#[serde(default, deny_unknown_fields)]
pub struct DefinitionsJson {
    /// By name.
    #[cfg_attr(feature = "openapi", schema(value_type = std::collections::BTreeMap<String, Settings>))]
    sequences: Members<Name, Wanted>,
    /// By pattern.
    #[cfg_attr(feature = "openapi", schema(value_type = std::collections::BTreeMap<String, RuleSettingsJson>))]
    autocreate: Members<Pattern, RuleSettingsJson>,
}

impl From<DefinitionsJson> for Definitions {
    fn from(json: DefinitionsJson) -> Definitions {
        Definitions {
            sequences: json.sequences.0.into_iter().map(|(name, wanted)| (name, wanted.0)).collect(),
            rules: json.autocreate.0.into_iter().map(|(pattern, rule)| (pattern, rule.into())).collect(),
            delete_others: None,
        }
    }
}

/// A request to make the store agree with some definitions, all or nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ApplyRequest {
    /// The sequences and rules.
    definitions: DefinitionsJson,
    /// Delete the sequences that match this pattern and are not among them.
    delete_others: Option<String>,
    /// Give the plan, and change nothing.
    #[serde(default)]
    dry_run: bool,
    /// Refuse with `conflict` unless the plan still has this `id`.
    if_plan: Option<String>,
}

impl ApplyRequest {
    pub(crate) fn new(definitions: &Definitions, terms: &Terms) -> ApplyRequest {
        let sequences =
            definitions.sequences.iter().map(|(name, options)| (name.clone(), Wanted(options.clone())));
        ApplyRequest {
            definitions: DefinitionsJson {
                sequences: Members(sequences.collect()),
                autocreate: Members(
                    definitions.rules.iter().map(|(pattern, rule)| (pattern.clone(), rule.into())).collect(),
                ),
            },
            delete_others: definitions.delete_others.as_ref().map(|pattern| pattern.as_str().into()),
            dry_run: terms.dry_run,
            if_plan: terms.if_plan.clone(),
        }
    }

    /// What it asks for.
    pub fn into_parts(self) -> Result<(Definitions, Terms)> {
        let mut definitions = Definitions::from(self.definitions);
        definitions.delete_others = self.delete_others.as_deref().map(Pattern::parse).transpose()?;
        Ok((definitions, Terms { dry_run: self.dry_run, if_plan: self.if_plan }))
    }
}
