//! Requests to list and move sequences.

use seqmark_core::{Advance, Change, Code, Error, Meaning, Result};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Wide;

/// Where to advance a sequence. Give `to` or `past`: an ID, or a number in its format, which moves its own period.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct AdvanceRequest {
    /// The next is to be this or further on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(schema_with = id_or_number))]
    to: Option<IdOrNumber>,
    /// The next is to be further on than this, such as a table's `MAX(id)` or another system's last number.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(schema_with = id_or_number))]
    past: Option<IdOrNumber>,
    /// Needed if the value could be either.
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    meaning: Option<Meaning>,
    /// For a ledger, which lists it beside the numbers that are passed over.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

/// An integer, or text.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct IdOrNumber(String);

#[cfg(feature = "openapi")]
fn id_or_number() -> utoipa::openapi::Schema {
    let number = serde_json::json!({"type": "string", "pattern": "[^0-9-]|.-", "description": "A number in the sequence's format."});
    let schema =
        serde_json::json!({"oneOf": [{"$ref": "#/components/schemas/Wide"}, number, {"type": "null"}]});
    serde_json::from_value(schema).expect("a valid schema")
}

impl<'de> Deserialize<'de> for IdOrNumber {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<IdOrNumber, D::Error> {
        seqmark_records::number::digits(from, |text| Ok(IdOrNumber(text.into())))
    }
}

impl From<Advance> for AdvanceRequest {
    fn from(Advance { value, is_past, meaning, reason }: Advance) -> AdvanceRequest {
        let value = Some(IdOrNumber(value));
        let (to, past) = if is_past { (None, value) } else { (value, None) };
        AdvanceRequest { to, past, meaning, reason }
    }
}

impl TryFrom<AdvanceRequest> for Change {
    type Error = Error;

    fn try_from(AdvanceRequest { to, past, meaning, reason }: AdvanceRequest) -> Result<Change> {
        let is_past = past.is_some();
        let IdOrNumber(value) =
            to.xor(past).ok_or_else(|| Code::Invalid.error("give one of `to` and `past`"))?;
        Ok(Change::AdvanceBy(Advance { value, is_past, meaning, reason }))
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
    /// Only names that contain this, or that match it as a pattern with `*`, in any letter case.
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
    /// Only those that have a warning, or a column with a problem.
    pub troubled: Option<bool>,
}
