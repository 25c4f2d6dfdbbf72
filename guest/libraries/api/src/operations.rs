//! Requests and replies about a whole store or server.

use jiff::Timestamp;
use seqmark_core::Recovered;
use serde::{Deserialize, Serialize};

use crate::{Period, Token, TokenStatus};

/// Options for a restore.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct RestoreQuery {
    /// How many IDs each sequence may have reserved since the backup. Needed for another store's.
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
    /// How many names that it can see are refusing to issue because the store was rewound, missing ones too.
    pub rewound: u64,
}

/// A request to move every sequence on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RecoverRequest {
    /// More IDs than any one sequence can have reserved in the time that was lost, or 0 if nothing was.
    #[serde(deserialize_with = "crate::number::margin")]
    pub margin: u64,
}

/// What a recovery did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Recovered))]
#[non_exhaustive]
pub struct RecoveredJson {
    /// How many sequences were moved on.
    pub moved: u64,
    /// Sentences that the operator should read.
    pub notes: Vec<String>,
}

impl From<Recovered> for RecoveredJson {
    fn from(recovered: Recovered) -> RecoveredJson {
        RecoveredJson { moved: recovered.moved, notes: recovered.notes }
    }
}

impl From<RecoveredJson> for Recovered {
    fn from(json: RecoveredJson) -> Recovered {
        let mut recovered = Recovered::default();
        (recovered.moved, recovered.notes) = (json.moved, json.notes);
        recovered
    }
}

/// What an upgrade did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Upgraded {
    /// False if the store had the newest format already.
    pub raised: bool,
}

impl From<bool> for Upgraded {
    fn from(raised: bool) -> Upgraded {
        Upgraded { raised }
    }
}

/// The operator's word on the database's replication.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Replication {
    /// No replica that can be promoted ever lacks a commit, so a failover needs no recovery.
    pub synchronous: bool,
}

/// A request to remove old history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PruneRequest {
    /// Audit entries and usage from before this are removed.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub before: Timestamp,
}

/// Every token, with its limits and its last use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct TokenStatuses {
    /// In order of name.
    pub tokens: Vec<TokenStatus>,
}

impl From<Vec<TokenStatus>> for TokenStatuses {
    fn from(tokens: Vec<TokenStatus>) -> TokenStatuses {
        TokenStatuses { tokens }
    }
}

/// How far back to look for callers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PeriodQuery {
    /// Default: `hour`.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub period: Option<Period>,
}

/// Which columns to check.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CheckQuery {
    /// Only those that this sequence feeds.
    pub sequence: Option<String>,
}
