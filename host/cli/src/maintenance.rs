//! Commands about the store as a whole.

use anyhow::Result;
use clap::ValueEnum;
use jiff::Timestamp;
use seqmark_api::{StoreStatus, Upgraded};
use seqmark_core::{refuse, upgrade_summary};
use seqmark_drivers::IfMissing;

use crate::output::{Output, lines, say, table};
use crate::store::Location;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Replication {
    /// No replica that can be promoted ever lacks a commit, so servers carry on after a failover
    Synchronous,
    /// A failover may lose commits, which the witnesses bring back. This is the default
    Asynchronous,
}

pub fn init(at: &Location, allow_reuse: bool) -> Result<()> {
    if at.server_urls().is_some() {
        refuse!(Invalid, "a server has its store already; check --store and SEQMARK_STORE");
    }
    let database =
        at.database(if allow_reuse { IfMissing::CreateAllowingReuse } else { IfMissing::Create })?;
    if !database.is_new() {
        say(format_args!("There is a store at {} already.", database.place()));
    }
    Ok(())
}

pub fn upgrade(at: &Location, output: Output) -> Result<()> {
    let raised = at.existing()?.upgrade()?;
    output.either(&Upgraded { raised }, || lines([upgrade_summary(raised)]))
}

fn show(output: Output, status: &StoreStatus) -> Result<()> {
    let rows = [
        ("format", status.format.to_string()),
        (
            "replication",
            if status.synchronous { "declared synchronous" } else { "not declared synchronous" }.into(),
        ),
        ("gone back", status.gone_back.clone().unwrap_or("no".into())),
        (
            "healed",
            status
                .healed
                .as_ref()
                .map_or("never".into(), |last| format!("{:.0}, since {}", last.at, last.cause)),
        ),
    ];
    output.either(status, || {
        table(["", ""], rows.map(|(field, value)| [field.into(), value]))?;
        status.waiting_for.iter().for_each(|cause| say(format_args!("It cannot heal by itself: {cause}.")));
        Ok(())
    })
}

pub fn status(at: &Location, output: Output) -> Result<()> {
    show(output, &at.existing()?.status()?)
}

pub fn declare(at: &Location, output: Output, kind: Replication) -> Result<()> {
    let status = at.existing()?.set_synchronous(kind == Replication::Synchronous)?;
    if status.synchronous {
        say("A failover now needs no recovery. Nothing is reserved while no replica confirms it.");
    }
    show(output, &status)
}

pub fn prune(at: &Location, output: Output, before: Timestamp) -> Result<()> {
    let pruned = at.existing()?.prune(before)?;
    output.either(&pruned, || {
        lines([format!(
            "Audit entries removed: {}. Minutes and hours of usage: {}.",
            pruned.audit, pruned.usage
        )])
    })
}
