//! The audit trail.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// One change: who made it, when, and from what to what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditEntry {
    /// Rises from each entry to the next.
    pub id: u64,
    /// When it was made.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub at: Timestamp,
    /// A token's name, or `local:` and an account for a program that opened the store itself.
    pub actor: String,
    /// `create`, `autocreate`, `alter`, `advance`, `restart`, `delete`, `rewound`, `dismiss-rewind`, `restore`,
    /// `import`, `recover`, `set-autocreate`, `create-token`, `revoke-token`, `restore-token`, `upgrade`,
    /// `set-replication` or `prune`.
    pub action: String,
    /// The sequence, if the change was to one.
    pub sequence: Option<String>,
    /// What differed.
    pub changes: Vec<FieldChange>,
}

/// One value before and after a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FieldChange {
    /// A setting, a rule's pattern or a token's name.
    pub field: String,
    /// Null if it had no value.
    pub from: Option<String>,
    /// Null if it has none now.
    pub to: Option<String>,
}

impl std::fmt::Display for FieldChange {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (&self.from, &self.to) {
            (Some(from), Some(to)) => write!(f, "{}: {from} → {to}", self.field),
            (Some(from), None) => write!(f, "{}: {from} → none", self.field),
            (None, to) => write!(f, "{}: {}", self.field, to.as_deref().unwrap_or("none")),
        }
    }
}

/// Which entries to list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct AuditQuery {
    /// Only changes to this sequence.
    pub sequence: Option<String>,
    /// Only entries older than the one with this `id`.
    pub before: Option<u64>,
    /// How many entries to return: 100 unless given, and 1,000 at most.
    pub limit: Option<u64>,
}

/// One page of the audit trail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditPage {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
}
