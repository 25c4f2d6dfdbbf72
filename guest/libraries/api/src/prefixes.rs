//! Sequences as a tree, by what their names begin with.

use serde::{Deserialize, Serialize};

/// A prefix ends with one of these.
pub const SEPARATORS: [char; 5] = ['.', '/', ':', '_', '-'];

/// Which branch of the tree to list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct PrefixQuery {
    /// A prefix, such as `tenant.`. Without it, the top of the tree.
    pub under: Option<String>,
}

/// The prefixes that are one part longer than another, and that several names have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Prefixes {
    /// In order, and 100 at most. Those with trouble are the last to be left out.
    pub prefixes: Vec<Prefix>,
    /// How many were left out.
    pub more: u64,
}

/// The sequences whose names begin alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Prefix {
    /// It ends with `.`, `/`, `:`, `_` or `-`.
    pub prefix: String,
    /// How many they are.
    pub sequences: u64,
    /// How many have a warning, or a column with a problem.
    pub troubled: u64,
}
