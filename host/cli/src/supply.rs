//! `seqmark supply` and `seqmark supplies`.

use anyhow::Result;
use clap::Args;
use seqmark_api::{Supplies, SupplyRequest, SupplyStatus};
use seqmark_core::Name;

use crate::output::{Output, cells, id, say, table};
use crate::store::Location;
use crate::stored_url::stored_url;

#[derive(Args)]
pub struct Supply {
    name: Name,
    /// The database, as postgres://... The store keeps the URL and its password, for the servers
    #[arg(long, value_name = "URL")]
    to: String,
    /// A column that is serial, an identity, or has DEFAULT nextval(...)
    #[arg(long, value_name = "[SCHEMA.]TABLE.COLUMN")]
    column: String,
    /// Stop supplying it. If it is the sequence's only user, it counts on by itself, and the sequence is paused
    #[arg(long)]
    stop: bool,
    /// Its database is gone for good, so stop without reaching it
    #[arg(long, requires = "stop")]
    gone: bool,
    /// How long INSERTs may be kept waiting at a time, for the transactions that are open to end [default: 50]
    #[arg(long, value_name = "MILLISECONDS")]
    lock_timeout: Option<u64>,
    /// Store the password that the environment has for the URL, unencrypted
    #[arg(long)]
    keep_password: bool,
}

impl Supply {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let url = stored_url(&self.to, self.keep_password)?;
        let request = SupplyRequest {
            url,
            column: self.column,
            stop: self.stop,
            gone: self.gone,
            lock_timeout_ms: self.lock_timeout,
        };
        show(output, &at.existing()?.supply(&self.name, &request)?)
    }
}

fn lasts(status: &SupplyStatus) -> String {
    match (status.runs_dry_at, status.rate) {
        (Some(at), _) => at.to_string(),
        (None, Some(_)) => "never, at this rate".into(),
        (None, None) => "not known yet".into(),
    }
}

/// A supply in one line.
pub fn line(status: &SupplyStatus) -> String {
    let SupplyStatus { column, url, state, left, .. } = status;
    format!("{column} in {url}: {state}, {} keys left, runs dry {}", id(*left), lasts(status))
}

pub fn list(at: &Location, output: Output, name: Option<&Name>) -> Result<()> {
    let store = at.existing()?;
    name.map(|name| store.describe(name)).transpose()?;
    show(output, &store.supplies(name)?)
}

fn show(output: Output, all: &Supplies) -> Result<()> {
    let Supplies { supplies, notes } = all;
    let row = |each: &SupplyStatus| {
        let rate = each.rate.map_or("-".into(), |rate| format!("{rate:.1}"));
        cells![each.sequence, each.column, each.state, id(each.left), rate, lasts(each), each.url]
    };
    output.either(all, || {
        notes.iter().for_each(say);
        table(
            ["SEQUENCE", "COLUMN", "STATE", ">LEFT", ">A SECOND", "RUNS DRY", "DATABASE"],
            supplies.iter().map(row),
        )?;
        supplies.iter().flat_map(SupplyStatus::warnings).for_each(say);
        Ok(())
    })
}
