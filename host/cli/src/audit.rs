//! `seqmark audit`.

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use seqmark_api::{AuditEntry, AuditPage, AuditQuery, FieldChange, PAGE_ROWS_MAX, parse_time};
use seqmark_core::Name;

use crate::output::{Output, cells, table};
use crate::store::Location;

#[derive(Args)]
pub struct Audit {
    /// Only this sequence
    name: Option<Name>,
    /// Only by those whose name contains this
    #[arg(long, value_name = "TEXT")]
    actor: Option<String>,
    /// Only this action, such as delete. `token` stands for all that concern tokens
    #[arg(long)]
    action: Option<String>,
    /// Only from this date or time on
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Only before this date or time
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// How many entries
    #[arg(long, value_name = "N", default_value_t = 100)]
    limit: usize,
}

/// Changes on one line, but for a new sequence's defaults.
pub fn changes(changes: &[FieldChange]) -> String {
    changes
        .iter()
        .filter(|change| !change.is_default())
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join("; ")
}

impl Audit {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let (store, mut query, mut entries) =
            (at.existing()?, AuditQuery::default(), Vec::<AuditEntry>::new());
        (query.sequence, query.actor, query.action) = (self.name.map(Into::into), self.actor, self.action);
        (query.since, query.until) = (self.since, self.until);
        while entries.len() < self.limit {
            let rows = ((self.limit - entries.len()) as u64).min(PAGE_ROWS_MAX);
            (query.before, query.limit) = (entries.last().map(|entry| entry.id), Some(rows));
            let page = store.audit(&query)?;
            let is_last = (page.len() as u64) < rows;
            entries.extend(page);
            if is_last {
                break;
            }
        }
        let row = |entry: &AuditEntry| {
            let sequence = entry.sequence.clone().unwrap_or_default();
            cells![format!("{:.0}", entry.at), entry.actor, entry.action, sequence, changes(&entry.changes)]
        };
        let page = AuditPage { entries };
        output.either(&page, || {
            table(["WHEN", "WHO", "ACTION", "SEQUENCE", "CHANGES"], page.entries.iter().map(row))
        })
    }
}
