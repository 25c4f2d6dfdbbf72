//! Requests to list and move sequences.

use seqmark_core::{Change, Code, Error, Result, Target};
use serde::{Deserialize, Serialize};

use crate::Wide;

/// Where to advance a sequence. Give one of the two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct AdvanceRequest {
    /// The next ID is to be this or further on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Wide>,
    /// The next ID is to be further on than this, such as a table's `MAX(id)`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub past: Option<Wide>,
}

impl From<Target> for AdvanceRequest {
    fn from(target: Target) -> AdvanceRequest {
        match target {
            Target::To(to) => AdvanceRequest { to: Some(Wide(to)), past: None },
            Target::Past(past) => AdvanceRequest { to: None, past: Some(Wide(past)) },
        }
    }
}

impl TryFrom<AdvanceRequest> for Target {
    type Error = Error;

    fn try_from(request: AdvanceRequest) -> Result<Target> {
        match (request.to, request.past) {
            (Some(Wide(to)), None) => Ok(Target::To(to)),
            (None, Some(Wide(past))) => Ok(Target::Past(past)),
            _ => Err(Code::Invalid.error("give one of `to` and `past`")),
        }
    }
}

/// A request to go back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct RestartRequest {
    /// The next ID. Default: the start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Wide>,
    /// Must be true: a restart can issue IDs again.
    #[serde(default)]
    pub allow_reuse: bool,
}

impl From<RestartRequest> for Change {
    fn from(request: RestartRequest) -> Change {
        Change::Restart { at: request.at.map(|at| at.0), allow_reuse: request.allow_reuse }
    }
}

/// What to order a list by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is a field of SequenceJson")]
pub enum Sort {
    #[default]
    Name,
    Tidemark,
    Start,
    BlockSize,
    Rate,
    Used,
    Warning,
}

/// Which sequences to list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct ListQuery {
    /// Only names that contain this, in any letter case.
    pub search: Option<String>,
    /// Only sequences that have a warning.
    pub warned: Option<bool>,
    /// Default: `name`.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub sort: Option<Sort>,
    /// Largest first.
    pub descending: Option<bool>,
    /// Only names after this one. Unlike `offset`, it misses nothing while others create and delete.
    pub after: Option<String>,
    /// How many rows to skip.
    pub offset: Option<u64>,
    /// How many rows to return: 100 unless given, and 1,000 at most.
    pub limit: Option<u64>,
}
