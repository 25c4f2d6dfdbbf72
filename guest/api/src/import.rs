//! Taking over sequences from another tool.

use seqmark_core::{Error, Import, Name, Result, check_import_size};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::number::required;
use crate::{Settings, Wide};

/// Sequences to take over, all or none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ImportRequest {
    /// The sequences: 1,000,000 at most.
    #[serde(deserialize_with = "bounded")]
    pub sequences: Vec<ImportJson>,
    /// How many more IDs of each to skip.
    #[serde(default)]
    pub margin: u64,
    /// Say what would happen, and change nothing.
    #[serde(default)]
    pub dry_run: bool,
}

/// Stops reading at the limit, so that a body of many more takes no more memory.
fn bounded<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<ImportJson>, D::Error> {
    struct Bounded;

    impl<'de> Visitor<'de> for Bounded {
        type Value = Vec<ImportJson>;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a list of sequences")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<ImportJson>, A::Error> {
            let mut all = Vec::new();
            while let Some(import) = list.next_element()? {
                check_import_size(all.len() + 1).map_err(serde::de::Error::custom)?;
                all.push(import);
            }
            Ok(all)
        }
    }

    deserializer.deserialize_seq(Bounded)
}

/// A sequence as another tool has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Import))]
#[serde(deny_unknown_fields)]
pub struct ImportJson {
    /// Its name.
    pub name: String,
    /// The first ID that the other tool cannot have issued. Null if it has none left.
    #[serde(deserialize_with = "required")]
    pub next: Option<Wide>,
    /// Its definition, used only if it is not here yet.
    #[serde(default)]
    pub settings: Settings,
}

impl From<&Import> for ImportJson {
    fn from(import: &Import) -> ImportJson {
        ImportJson {
            name: import.name.as_str().into(),
            next: import.next.map(Wide),
            settings: (&import.options).into(),
        }
    }
}

impl TryFrom<ImportJson> for Import {
    type Error = Error;

    fn try_from(json: ImportJson) -> Result<Import> {
        Ok(Import {
            name: Name::parse(&json.name)?,
            options: json.settings.options()?,
            next: json.next.map(|next| next.0),
        })
    }
}

/// What an import did, or would do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ImportReport {
    /// In the order of the request.
    pub sequences: Vec<Imported>,
}

/// What an import did to one sequence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Imported {
    /// As first spelled.
    pub name: String,
    /// `created`, `advanced` or `unchanged`.
    pub action: String,
    /// The ID that comes next. Null if it is exhausted.
    pub next: Option<Wide>,
}
