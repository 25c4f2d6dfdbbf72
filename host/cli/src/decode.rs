//! `seqmark decode`.

use anyhow::Result;
use clap::Args;
use seqmark_api::{Wide, parse_epoch, show_time};
use seqmark_core::{Code, Layout, Name, Options, parse_number};
use serde::Serialize;

use crate::output::{Output, cells, json, table};
use crate::store::Location;

#[derive(Args)]
pub struct Decode {
    #[arg(value_name = "ID", required = true, value_parser = parse_number, allow_negative_numbers = true)]
    ids: Vec<i64>,
    /// The epoch that they count from, as a date or in milliseconds [default: 1288834974657]
    #[arg(long, value_name = "WHEN", value_parser = parse_epoch)]
    epoch: Option<i64>,
    /// How many bits they have
    #[arg(long, value_name = "63|53", default_value = "63")]
    bits: i64,
    /// Take the epoch and the bits from this sequence
    #[arg(long, value_name = "NAME", conflicts_with_all = ["epoch", "bits"])]
    sequence: Option<Name>,
}

#[derive(Serialize)]
struct Decoded {
    id: Wide,
    time: String,
    datacenter: u64,
    worker: u64,
    counter: u64,
}

impl Decode {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let layout = match &self.sequence {
            Some(name) => at.existing()?.describe(name)?.definition.kind.layout().ok_or_else(|| {
                Code::Invalid.error(format!("{name} is not time-ordered, so its IDs have no parts"))
            })?,
            None => Layout::default().with(&Options {
                epoch_ms: self.epoch,
                bits: Some(self.bits),
                ..Options::default()
            })?,
        };
        let decode = |&id: &i64| {
            let parts = layout.decode(id)?;
            Ok(Decoded {
                id: Wide(id),
                time: show_time(parts.at_ms),
                datacenter: parts.datacenter,
                worker: parts.worker,
                counter: parts.counter,
            })
        };
        let decoded: Vec<_> = self.ids.iter().map(decode).collect::<Result<_>>()?;
        if output.json {
            return decoded.iter().try_for_each(json);
        }
        let row = |each: Decoded| cells![each.id.0, each.time, each.datacenter, each.worker, each.counter];
        table([">ID", "TIME", ">DATACENTER", ">WORKER", ">COUNTER"], decoded.into_iter().map(row))
    }
}
