//! Tokens, and what they allow.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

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
