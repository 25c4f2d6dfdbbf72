//! Taking over sequences from another tool.

use std::marker::PhantomData;

use seqmark_core::{Code, Import, Name, Result, check_import_size};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::number::required;
use crate::{Settings, Wide};

/// Sequences to take over, all or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ImportRequest {
    /// The sequences: 1,000,000 at most.
    // Each is kept as its JSON, which takes a twentieth of the memory.
    #[serde(deserialize_with = "bounded")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<ImportJson>))]
    sequences: Vec<Box<RawValue>>,
    /// How many more IDs of each to skip.
    #[serde(default)]
    pub margin: u64,
    /// Say what would happen, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
}

/// Stops reading at the limit, so that a body of many more takes no more memory.
pub(crate) fn bounded<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    struct Bounded<T>(PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Bounded<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a list of sequences")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<T>, A::Error> {
            let mut all = Vec::new();
            while let Some(import) = list.next_element()? {
                check_import_size(all.len() + 1).map_err(serde::de::Error::custom)?;
                all.push(import);
            }
            Ok(all)
        }
    }

    deserializer.deserialize_seq(Bounded(PhantomData))
}

/// A sequence as another tool has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Import))]
#[serde(deny_unknown_fields)]
struct ImportJson {
    /// Its name.
    name: String,
    /// The first ID that the other tool cannot have issued. Null if it has none left.
    #[serde(deserialize_with = "required")]
    next: Option<Wide>,
    /// Its definition, used only if it is not here yet.
    #[serde(default)]
    settings: Settings,
}

impl ImportRequest {
    /// Adds a sequence.
    pub fn push(&mut self, Import { name, options, next }: Import) {
        let json = ImportJson { name: name.into(), next: next.map(Wide), settings: options.into() };
        self.sequences.push(to_raw_value(&json).expect("its keys are text"));
    }

    /// Takes the sequences out.
    pub fn drain(&mut self) -> impl Iterator<Item = Result<Import>> {
        self.sequences.drain(..).enumerate().map(|(place, json)| {
            let malformed = |error: serde_json::Error| {
                Code::Invalid.error(format!("sequences[{place}]: {:.1000}", error.to_string()))
            };
            let ImportJson { name, next, settings } = serde_json::from_str(json.get()).map_err(malformed)?;
            Ok(Import { name: Name::parse(&name)?, options: settings.options, next: next.map(|next| next.0) })
        })
    }
}
