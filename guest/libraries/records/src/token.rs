//! Tokens, and what they allow.

use jiff::Timestamp;
use seqmark_core::{Result, refuse};
use serde::{Deserialize, Serialize};

const DAY_SECONDS: u64 = 86_400;

/// What a token allows.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::AsRefStr,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Everything.
    Admin,
    /// Reading sequences, rules, the audit trail and the metrics. No drawing.
    Viewer,
    /// Drawing from, and reading, the sequences that match its patterns.
    Issuer,
}

/// A token, without its secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Token {
    /// What the audit trail calls whoever uses it.
    pub name: String,
    /// What it allows.
    pub role: Role,
    /// For an issuer, the names that it may use. `*` matches anything.
    #[serde(default)]
    pub patterns: Vec<String>,
    /// When it was made. Ignored in a request.
    pub created_at: Option<Timestamp>,
}

impl Token {
    /// A token to be created.
    pub fn new(name: &str, role: Role, patterns: &[&str]) -> Token {
        let patterns = patterns.iter().map(|pattern| pattern.to_string()).collect();
        Token { name: name.into(), role, patterns, created_at: None }
    }
}

/// A new token. This is the only time that its secret is shown.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CreatedToken {
    /// The token's name.
    pub name: String,
    /// The secret, to send as `Authorization: Bearer`.
    pub token: String,
}

/// Every token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TokenList {
    /// In order of name.
    pub tokens: Vec<Token>,
}

/// How to give a token a new secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// For how long the old secret goes on working, up to a year. The default is a day.
    pub overlap_seconds: Option<u64>,
}

impl Rotation {
    /// When the old secret stops working.
    pub fn until(&self, now_ms: u64) -> Result<Timestamp> {
        let seconds = self.overlap_seconds.unwrap_or(DAY_SECONDS);
        if seconds > 366 * DAY_SECONDS {
            refuse!(Invalid, "an overlap can be a year at most");
        }
        Ok(Timestamp::from_second((now_ms / 1_000 + seconds).cast_signed()).unwrap_or_default())
    }
}
