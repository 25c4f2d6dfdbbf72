//! The request that recovers a store.

use std::collections::BTreeMap;
use std::ops::Not;

use seqmark_core::{Error, MarginFor, Pattern, Recovery, Result};
use serde::{Deserialize, Serialize};

/// More IDs than a sequence can have reserved in the time that was lost, or 0 if it lost nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Margin(#[serde(deserialize_with = "crate::number::margin")] u64);

/// A request to recover the store. With no margin, all is left to the witnesses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RecoverRequest {
    /// The margin of the sequences that have no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = u64, required = false))]
    margin: Option<Margin>,
    /// Margins by name or pattern, which come before any other.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    margin_for: BTreeMap<String, Margin>,
    /// A sequence that has been used takes the margin that its rate suggests.
    #[serde(skip_serializing_if = "Not::not")]
    suggested: bool,
    /// Change nothing, and list what would happen.
    #[serde(skip_serializing_if = "Not::not")]
    dry_run: bool,
    /// Go ahead although a margin leaves a sequence with no IDs.
    #[serde(skip_serializing_if = "Not::not")]
    allow_exhaustion: bool,
    /// The store takes the place, for good, of the one that the server's machine knows elsewhere.
    #[serde(skip_serializing_if = "Not::not")]
    moved: bool,
    /// The texts of files from `seqmark witness export`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    witnesses: Vec<String>,
    /// For a dry run: the text of a backup, to see what restoring it would do.
    #[serde(skip_serializing_if = "Option::is_none")]
    backup: Option<String>,
}

impl From<&Recovery> for RecoverRequest {
    fn from(recovery: &Recovery) -> RecoverRequest {
        let mut margin_for = BTreeMap::new();
        for MarginFor { pattern, margin } in &recovery.margins_for {
            let Margin(kept) = margin_for.entry(pattern.as_str().into()).or_insert(Margin(0));
            *kept = *margin.max(kept);
        }
        RecoverRequest {
            margin: recovery.margin.map(Margin),
            margin_for,
            suggested: recovery.is_suggested,
            dry_run: recovery.is_dry_run,
            allow_exhaustion: recovery.allows_exhaustion,
            moved: recovery.has_moved,
            witnesses: recovery.witnesses.clone(),
            backup: recovery.backup.clone(),
        }
    }
}

impl TryFrom<RecoverRequest> for Recovery {
    type Error = Error;

    fn try_from(request: RecoverRequest) -> Result<Recovery> {
        let read = |(pattern, Margin(margin)): (String, _)| {
            Ok(MarginFor { pattern: Pattern::parse(&pattern)?, margin })
        };
        Ok(Recovery {
            margin: request.margin.map(|Margin(margin)| margin),
            margins_for: request.margin_for.into_iter().map(read).collect::<Result<_>>()?,
            is_suggested: request.suggested,
            is_dry_run: request.dry_run,
            allows_exhaustion: request.allow_exhaustion,
            has_moved: request.moved,
            witnesses: request.witnesses,
            backup: request.backup,
        })
    }
}

/// A machine to take off the roll.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct ForgetRequest {
    /// As the list of machines has it. Without its four digits, it means all of that account and host.
    pub name: String,
}
