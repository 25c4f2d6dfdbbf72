//! The audit trail.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use seqmark_core::{Definition, Name, Result};
use serde::{Deserialize, Serialize};

use crate::{PAGE_ROWS_MAX, Records, Store, World, page_rows};

/// One change: who made it, when, and from what to what.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditEntry {
    /// Rises from each entry to the next.
    pub id: u64,
    /// When it was made.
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
    /// The same for all the entries of one import, restore, recovery or change of many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<u64>,
    /// Only with `fold`, if this is the newest of several in its batch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folded: Option<Folded>,
}

/// All the entries of a batch.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Folded {
    /// How many have each action.
    pub actions: BTreeMap<String, u64>,
    /// The `id` of the oldest.
    pub oldest: u64,
}

impl AuditEntry {
    /// The `id` of the oldest entry that it stands for.
    pub fn oldest(&self) -> u64 {
        self.folded.as_ref().map_or(self.id, |folded| folded.oldest)
    }

    fn fold_in(&mut self, older: AuditEntry) {
        let alone = || Folded { actions: [(self.action.clone(), 1)].into(), oldest: self.id };
        let folded = self.folded.get_or_insert_with(alone);
        folded.oldest = older.id;
        *folded.actions.entry(older.action).or_default() += 1;
    }
}

/// One value before and after a change.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
        static USUAL: LazyLock<Vec<(&str, String)>> = LazyLock::new(|| Definition::default().fields(&[]));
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

/// Which entries to list, by who, what and when.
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
    /// Only those of this batch.
    pub batch: Option<u64>,
    /// List only the newest entry of each batch, and count the others in it.
    pub fold: Option<bool>,
}

impl<R: Records, W: World> Store<R, W> {
    /// A page of the audit trail, newest first. A restore adds entries with their own times, so the search cannot
    /// stop at the first that is too old.
    pub fn audit(&mut self, query: &AuditQuery) -> Result<Vec<AuditEntry>> {
        let name = query.sequence.as_deref().map(Name::parse).transpose()?;
        let (limit, mut before) = (page_rows(query.limit)?, query.before.unwrap_or(u64::MAX));
        let mut page = |before, limit| {
            self.ask_once(|records| records.audit(name.as_ref().map(Name::key), before, limit))
        };
        let [actor, action] =
            [&query.actor, &query.action].map(|text| text.as_deref().map(|text| Name::fold(text.trim())));
        let (folds, is_timed) = (query.fold == Some(true), query.since.or(query.until).is_some());
        if actor.is_none() && action.is_none() && query.batch.is_none() && !is_timed && !folds {
            return page(before, limit);
        }
        let is_wanted = |entry: &AuditEntry| {
            actor.as_ref().is_none_or(|actor| Name::fold(&entry.actor).contains(actor))
                && action.as_ref().is_none_or(|action| {
                    entry.action == *action || (action == "token" && entry.action.ends_with("-token"))
                })
                && query.since.is_none_or(|since| entry.at >= since)
                && query.until.is_none_or(|until| entry.at < until)
                && query.batch.is_none_or(|batch| entry.batch == Some(batch))
        };
        let (wanted, mut found) = (usize::try_from(limit).unwrap_or(0), Vec::<AuditEntry>::new());
        // The last row's batch may go on.
        while found.len() < wanted || folds {
            let entries = page(before, PAGE_ROWS_MAX)?;
            let Some(oldest) = entries.last() else { break };
            before = oldest.id;
            for entry in entries.into_iter().filter(is_wanted) {
                let (batch, is_full) = (entry.batch.filter(|_| folds), found.len() == wanted);
                match batch.and_then(|_| found.iter_mut().rfind(|row| row.batch == batch)) {
                    Some(row) => row.fold_in(entry),
                    None if is_full => return Ok(found),
                    None => found.push(entry),
                }
            }
        }
        Ok(found)
    }

    /// Gives `each` the whole audit trail, a page at a time, newest first.
    pub(crate) fn each_audit_page(
        &mut self,
        mut each: impl FnMut(&mut Self, Vec<AuditEntry>) -> Result<()>,
    ) -> Result<()> {
        let mut before = u64::MAX;
        loop {
            let page = self.ask_once(|records| records.audit(None, before, PAGE_ROWS_MAX))?;
            let Some(oldest) = page.last() else { return Ok(()) };
            before = oldest.id;
            each(self, page)?;
        }
    }
}

/// One page of the audit trail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct AuditPage {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
}
