//! `seqmark usage` and `seqmark token usage`.

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use seqmark_api::{CallerGroup, Callers, DrawTotals, Period};
use seqmark_core::Name;

use crate::output::{Output, cells, say, table};
use crate::store::Location;

#[derive(Args)]
pub struct Usage {
    name: Name,
    /// How far back to look
    #[arg(long, default_value = "hour",
        value_parser = PossibleValuesParser::new(["hour", "day"]).map(|word| if word == "day" { Period::Day } else { Period::Hour }))]
    period: Period,
}

impl Usage {
    pub fn of_sequence(&self, at: &Location, output: Output) -> Result<()> {
        show(output, "TOKEN", &at.existing()?.callers(&self.name, self.period)?)
    }

    pub fn of_token(&self, at: &Location, output: Output) -> Result<()> {
        show(output, "SEQUENCE", &at.existing()?.token_usage(&self.name, self.period)?)
    }
}

fn show(output: Output, heading: &str, callers: &Callers) -> Result<()> {
    let rows = |group: &CallerGroup| {
        let name =
            group.name.as_deref().unwrap_or(if group.direct { "(direct holders)" } else { "(others)" });
        let row = |address: &str, DrawTotals { ids, requests, refused, last_at, .. }: &DrawTotals| {
            cells![name, address, ids, requests, refused, last_at]
        };
        let addresses = group
            .addresses
            .iter()
            .map(|each| row(each.address.as_deref().unwrap_or("(others)"), &each.drawn));
        addresses.chain(group.addresses.is_empty().then(|| row("-", &group.drawn))).collect::<Vec<_>>()
    };
    output.either(callers, || {
        if callers.groups.is_empty() {
            say("Nothing was drawn in this time. Servers report their callers every two seconds.");
        }
        table(
            [heading, "ADDRESS", ">IDS", ">REQUESTS", ">REFUSED", "LAST USE"],
            callers.groups.iter().flat_map(rows),
        )
    })
}
