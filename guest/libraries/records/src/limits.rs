//! Holding a token back, short of revoking it.

use jiff::Timestamp;
use seqmark_core::{Count, Result};
use serde::{Deserialize, Serialize};

use crate::Token;
use crate::number::present;

/// What holds a token back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Limits {
    /// Every request is refused until it is resumed.
    pub suspended: bool,
    /// Every request is refused from then on.
    pub expires_at: Option<Timestamp>,
    /// The most IDs that one request gets.
    pub max_per_request: Option<u64>,
    /// The most IDs that it gets in a minute, from all sequences and servers.
    pub max_per_minute: Option<u64>,
}

/// A change to a token. What is left out stays as it is, and null removes a limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct TokenChange {
    /// Refuse every request, or stop doing so.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspended: Option<bool>,
    /// For an issuer, the names that it may use, in place of those that it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patterns: Option<Vec<String>>,
    /// Refuse every request from then on.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub expires_at: Option<Option<Timestamp>>,
    /// The most IDs that one request gets, from 1 to 2^40.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub max_per_request: Option<Option<u64>>,
    /// The most IDs that it gets in a minute, from 1 to 2^40.
    #[serde(deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub max_per_minute: Option<Option<u64>>,
}

/// A token, with its limits and its last use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TokenStatus {
    /// Its name and what it allows.
    pub token: Token,
    /// What holds it back.
    pub limits: Limits,
    /// When a server last saw it, to within a few seconds. Null if none has.
    pub last_used_at: Option<Timestamp>,
}

impl Limits {
    /// Whether nothing holds it back.
    pub fn is_empty(&self) -> bool {
        *self == Limits::default()
    }

    /// These limits after a change.
    pub fn with(self, change: &TokenChange) -> Result<Limits> {
        let cap = |new: Option<Option<u64>>, old| {
            new.unwrap_or(old).map(|ids| Count::new(ids).map(Count::get)).transpose()
        };
        Ok(Limits {
            suspended: change.suspended.unwrap_or(self.suspended),
            expires_at: change.expires_at.unwrap_or(self.expires_at),
            max_per_request: cap(change.max_per_request, self.max_per_request)?,
            max_per_minute: cap(change.max_per_minute, self.max_per_minute)?,
        })
    }

    /// Each limit in a few words.
    pub fn phrases(&self) -> impl Iterator<Item = String> + use<> {
        let phrases = [
            self.suspended.then(|| "suspended".into()),
            self.expires_at.map(|at| format!("expires {at}")),
            self.max_per_request.map(|ids| format!("{ids} IDs a request")),
            self.max_per_minute.map(|ids| format!("{ids} IDs a minute")),
        ];
        phrases.into_iter().flatten()
    }
}
