//! `seqmark overview`.

use anyhow::Result;
use seqmark_api::{Overview, OverviewRow, ServerHealth};

use crate::output::{Output, table};
use crate::sequences::percent;
use crate::store::Location;

fn running_out(each: &OverviewRow) -> String {
    let when = each.runs_out_at.map(|at| format!("runs out at {at}"));
    [Some(format!("{} used", percent(each.used))), when, each.warning.clone()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(", ")
}

fn busy(each: &OverviewRow) -> String {
    let caller = each.top_token.as_deref().unwrap_or("direct holders");
    let share = each.top_share.map(|share| format!(", {} by {caller}", percent(share)));
    format!("{:.1} IDs a second{}", each.rate, share.unwrap_or_default())
}

fn health(server: &ServerHealth) -> String {
    match &server.problem {
        _ if server.silent => format!("silent since {:.0}", server.seen_at),
        Some(problem) => format!("not ready: {problem}"),
        None => format!("ready, version {}, {:.1} IDs a second", server.version, server.rate),
    }
}

fn rows(overview: &Overview) -> Vec<[String; 3]> {
    let row = |what: &str, name: &str, detail| [what.into(), name.into(), detail];
    let totals = format!(
        "{}, of which {} paused; {:.1} IDs a second",
        overview.sequences, overview.paused_count, overview.rate
    );
    let mut rows = vec![row("sequences", "", totals)];
    rows.extend(
        overview.rewound.iter().map(|each| row("rewound", &each.name, "see `seqmark rewinds`".into())),
    );
    rows.extend(
        overview.columns.iter().map(|check| row("column", &check.sequence, crate::columns::advice(check))),
    );
    rows.extend(overview.paused.iter().map(|each| row("paused", &each.name, String::new())));
    rows.extend(overview.running_out.iter().map(|each| row("runs out", &each.name, running_out(each))));
    rows.extend(overview.busiest.iter().map(|each| row("busiest", &each.name, busy(each))));
    rows.extend(overview.servers.iter().map(|server| row("server", &server.name, health(server))));
    let backup = overview.last_backup.as_ref().map(|backup| format!("{:.0} by {}", backup.at, backup.actor));
    rows.push(row("last backup", "", backup.unwrap_or("none is known".into())));
    rows
}

pub fn show(at: &Location, output: Output) -> Result<()> {
    let overview = at.existing()?.overview()?;
    output.either(&overview, || table(["", "", ""], rows(&overview)))
}
