//! Requests and replies about a whole store or server.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Period, Token, TokenStatus};

/// Options for a restore.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct RestoreQuery {
    /// How many IDs each sequence may have reserved since the backup. Needed for another store's, or if a witness is missing.
    pub margin: Option<u64>,
}

/// A server, as the caller's token may see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ServerInfo {
    /// Seqmark's version.
    pub version: String,
    /// The store's random identity.
    pub store: String,
    /// The caller's token.
    pub token: Token,
    /// How many sequences the caller can see.
    pub sequences: u64,
    /// How many of those have a warning.
    pub warned: u64,
    /// How many have a warning, or a column with a problem.
    #[serde(default)]
    pub troubled: u64,
    /// How many names that it can see are refusing to issue because the store was rewound, missing ones too.
    pub rewound: u64,
}

/// What an upgrade did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Upgraded {
    /// False if the store had the newest format already.
    pub raised: bool,
}

/// The operator's word on the database's replication.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Replication {
    /// No replica that can be promoted ever lacks a commit, so a failover needs no recovery.
    pub synchronous: bool,
}

/// A request to remove old history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct PruneRequest {
    /// Audit entries and usage from before this are removed.
    pub before: Timestamp,
}

/// Every token, with its limits and its last use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TokenStatuses {
    /// In order of name.
    pub tokens: Vec<TokenStatus>,
}

/// How far back to look for callers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct PeriodQuery {
    /// Default: `hour`.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub period: Option<Period>,
}

/// Which columns to check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct CheckQuery {
    /// Only those that this sequence feeds.
    pub sequence: Option<String>,
    /// How long a ledger's numbers may take to reach its columns. Default: 600.
    pub grace_seconds: Option<u32>,
}

/// Which supplies to list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct SuppliesQuery {
    /// Only this sequence's.
    pub sequence: Option<String>,
}
