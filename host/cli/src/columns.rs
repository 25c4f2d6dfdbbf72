//! The columns that sequences feed: naming them, and `seqmark check`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;
use seqmark_api::{ColumnCheck, ColumnProblem};
use seqmark_core::{Code, Feed, Name, refuse};

use crate::output::{Output, cells, id, lines, say, table};
use crate::store::{Location, Store};
use crate::stored_url::stored_url;

#[derive(Args)]
#[command(next_help_heading = "Columns that get its IDs, for `seqmark check`")]
pub struct FeedOptions {
    /// Add columns in this database: postgres://..., mysql://... or a SQLite file. Give it once, or once for each
    #[arg(long, value_name = "URL", requires = "feeds_column")]
    feeds: Vec<String>,
    /// A column to add. Can be repeated
    #[arg(long, value_name = "[SCHEMA.]TABLE.COLUMN", requires = "feeds")]
    feeds_column: Vec<String>,
    /// Forget the columns that it has
    #[arg(long)]
    no_feeds: bool,
}

impl FeedOptions {
    /// Whether the columns are to join those that the sequence has.
    pub fn adds(&self) -> bool {
        !self.feeds.is_empty() && !self.no_feeds
    }

    pub fn setting(&self, keep_password: bool) -> seqmark_core::Result<Option<Vec<Feed>>> {
        if self.feeds.len() > 1 && self.feeds.len() != self.feeds_column.len() {
            refuse!(Invalid, "give --feeds once, or once for each --feeds-column");
        }
        let feed = |(url, column): (&String, &String)| Feed::new(&stored_url(url, keep_password)?, column);
        let feeds: Vec<_> =
            self.feeds.iter().cycle().zip(&self.feeds_column).map(feed).collect::<Result<_, _>>()?;
        (self.no_feeds || !feeds.is_empty()).then(|| Feed::distinct(feeds)).transpose()
    }
}

/// What is wrong with a column, and the commands that cure it.
pub fn advice(check: &ColumnCheck) -> String {
    let name = shlex::try_quote(&check.sequence).unwrap_or_default();
    let advance =
        check.ahead.map(|id| format!(" Run: {}", crate::output::advance_past(&check.sequence, id.0)));
    let advance = advance.or(check.ahead_number.as_ref().map(|number| {
        let meaning = if seqmark_core::parse_number(number).is_ok() { " --as number" } else { "" };
        format!(
            " Run: seqmark advance {name} --past {}{meaning}",
            shlex::try_quote(number).unwrap_or_default()
        )
    }));
    let warn = || {
        check.limit.map(|id| {
            format!(" Widen it, or be warned in time with: seqmark alter {name} --warn-at {}", id.0)
        })
    };
    check.detail.clone() + &advance.or_else(warn).unwrap_or_default()
}

fn advise(checks: &[ColumnCheck]) {
    checks.iter().filter(|check| check.problem.is_some()).map(advice).for_each(say);
}

/// Tells of any problem with columns that have just been named.
pub fn warn(store: &Store, name: &Name) {
    match store.check_columns(Some(name)) {
        Ok(checks) => advise(&checks.columns),
        Err(error) => say(format_args!("Its columns have not been checked: {error}.")),
    }
}

/// The numbers on which ledgers and their columns differ.
fn list_findings(checks: &[ColumnCheck]) -> Result<()> {
    let mut rows = Vec::new();
    for (check, ledger) in checks.iter().filter_map(|check| Some((check, check.ledger.as_ref()?))) {
        for (findings, what, _) in ledger.findings() {
            let more = findings.count - findings.numbers.len() as u64;
            let numbers =
                findings.numbers.iter().cloned().chain((more > 0).then(|| format!("and {more} more")));
            rows.extend(numbers.map(|number| cells![number, what, check.sequence, check.column]));
        }
        if ledger.pending > 0 {
            say(format_args!(
                "Numbers of {:?} that are too new to expect in the table: {}.",
                check.sequence, ledger.pending
            ));
        }
    }
    if rows.is_empty() {
        Ok(())
    } else {
        lines([""]).and_then(|()| table(["NUMBER", "IS", "SEQUENCE", "COLUMN"], rows))
    }
}

pub fn check(at: &Location, output: Output, name: Option<&Name>, grace: Option<Duration>) -> Result<()> {
    let grace_seconds = grace.map(|grace| grace.as_secs().try_into().unwrap_or(u32::MAX));
    let checks = at.existing()?.check_columns_allowing(name, grace_seconds)?;
    let row = |check: &ColumnCheck| {
        let (kind, state) = (
            check.type_name.as_deref().unwrap_or("-"),
            check.problem.map_or("safe".into(), |problem| problem.to_string()),
        );
        cells![check.sequence, check.column, kind, id(check.furthest), state, check.url]
    };
    output.either(&checks, || {
        table(["SEQUENCE", "COLUMN", "TYPE", ">FURTHEST", "STATE", "DATABASE"], checks.columns.iter().map(row))?;
        list_findings(&checks.columns)?;
        advise(&checks.columns);
        if checks.columns.is_empty() {
            say("No column is named, so nothing was checked. Name one with `seqmark alter NAME --feeds URL --feeds-column TABLE.COLUMN`.");
        }
        Ok(())
    })?;
    match checks.columns.iter().filter_map(|check| check.problem).min() {
        Some(ColumnProblem::Ahead) => {
            Err(Code::WouldReissue.error("a column holds an ID that could still be issued").into())
        }
        Some(ColumnProblem::Counting) => {
            Err(Code::WouldReissue.error("a column is still filled from elsewhere").into())
        }
        Some(ColumnProblem::Unreadable) => {
            Err(Code::Other.error("a column cannot be read, so it may not be safe").into())
        }
        Some(ColumnProblem::Mismatch) => {
            Err(Code::Other.error("a column does not agree with its ledger").into())
        }
        _ => Ok(()),
    }
}
