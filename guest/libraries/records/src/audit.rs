//! The audit trail.

use std::sync::LazyLock;

use jiff::Timestamp;
use seqmark_core::{Definition, Name, Result};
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
    /// `create`, `autocreate`, `alter`, `pause`, `resume`, `advance`, `restart`, `delete`, `undelete`, `void`, `rewound`,
    /// `dismiss-rewind`, `restore`, `import`, `recover`, `set-autocreate`, `create-token`, `alter-token`,
    /// `revoke-token`, `restore-token`, `upgrade`, `set-replication` or `prune`.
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

impl FieldChange {
    /// Whether it only gives a new sequence a setting that it would have had anyway.
    pub fn is_default(&self) -> bool {
        static USUAL: LazyLock<[(&str, String); 14]> = LazyLock::new(|| Definition::default().fields());
        self.from.is_none()
            && USUAL.iter().any(|(field, value)| *field == self.field && Some(value) == self.to.as_ref())
    }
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

/// Which entries to list, by who, what and when. Start from the default and set fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HistoryQuery {
    /// Only changes to this sequence.
    pub sequence: Option<String>,
    /// Only entries older than the one with this `id`.
    pub before: Option<u64>,
    /// How many entries to return: 100 unless given, and 1,000 at most.
    pub limit: Option<u64>,
    /// Only those whose actor contains this, in any letter case.
    pub actor: Option<String>,
    /// Only those with this action. `token` stands for all that end in `-token`.
    pub action: Option<String>,
    /// Only those from this time on.
    #[cfg_attr(feature = "openapi", param(value_type = Option<String>, format = DateTime))]
    pub since: Option<Timestamp>,
    /// Only those from before this time.
    #[cfg_attr(feature = "openapi", param(value_type = Option<String>, format = DateTime))]
    pub until: Option<Timestamp>,
}

impl HistoryQuery {
    /// Goes back through the trail until it has a page. A restore adds entries with their own times, so
    /// it cannot stop at the first that is too old.
    pub(crate) fn search(
        &self,
        page: impl Fn(&AuditQuery) -> Result<Vec<AuditEntry>>,
    ) -> Result<Vec<AuditEntry>> {
        let mut query =
            AuditQuery { sequence: self.sequence.clone(), before: self.before, limit: self.limit };
        let [actor, action] =
            [&self.actor, &self.action].map(|text| text.as_deref().map(|text| Name::fold(text.trim())));
        if actor.is_none() && action.is_none() && self.since.or(self.until).is_none() {
            return page(&query);
        }
        let is_wanted = |entry: &AuditEntry| {
            actor.as_ref().is_none_or(|actor| Name::fold(&entry.actor).contains(actor))
                && action.as_ref().is_none_or(|action| {
                    entry.action == *action || (action == "token" && entry.action.ends_with("-token"))
                })
                && self.since.is_none_or(|since| entry.at >= since)
                && self.until.is_none_or(|until| entry.at < until)
        };
        let (wanted, mut found) = (usize::try_from(crate::page_rows(self.limit)?).unwrap_or(0), Vec::new());
        query.limit = Some(crate::PAGE_ROWS_MAX);
        while found.len() < wanted {
            let entries = page(&query)?;
            let Some(oldest) = entries.last() else { break };
            query.before = Some(oldest.id);
            found.extend(entries.into_iter().filter(is_wanted));
        }
        found.truncate(wanted);
        Ok(found)
    }
}

/// One page of the audit trail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditPage {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
}
