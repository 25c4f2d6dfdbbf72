//! `seqmark ledger` and `seqmark void`.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use seqmark_core::{Code, Each, LedgerLine, LedgerQuery, Name};
use seqmark_formats::csv::LedgerWriter;

use crate::output::{Listing, Output, lines, print_spool, spool, spool_error};
use crate::store::{Location, Store};

#[derive(Args)]
pub struct Ledger {
    name: Name,
    /// Only the number that this key was given
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    key: Option<String>,
    /// Print CSV for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Ledger {
    fn each(&self, store: &Store, each: Each<LedgerLine>) -> seqmark_core::Result<()> {
        let Some(key) = &self.key else { return store.each_ledger_line(&self.name, each) };
        let query = LedgerQuery { key: Some(key.clone()), ..LedgerQuery::default() };
        let unknown = || Code::NotFound.error(format!("the ledger of {} has no key {key:?}", self.name));
        each(store.ledger(&self.name, &query)?.lines.pop().ok_or_else(unknown)?)
    }

    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        // Printed only once it is whole, since half a ledger would pass for all of it.
        let (store, mut kept) = (at.existing()?, spool());
        if self.csv {
            let mut writer = LedgerWriter::new(&mut kept)?;
            self.each(&store, &mut |line| writer.write(&line).map_err(spool_error))?;
        } else if output.json {
            let mut write = |line: &LedgerLine| {
                serde_json::to_writer(&mut kept, line).map_err(io::Error::from).and_then(|()| writeln!(kept))
            };
            self.each(&store, &mut |line| write(&line).map_err(spool_error))?;
        } else {
            let mut listing = Listing::new(output, ["NUMBER", "FATE", "KEY", "AT", "BY", "NOTE"])?;
            self.each(&store, &mut |line| listing.push(&(), || row(line)))?;
            return listing.print(false);
        }
        print_spool(kept)
    }
}

fn row(line: LedgerLine) -> [String; 6] {
    let (numbers, remark) = (line.numbers(), line.remark());
    let at = line.at.map(|at| format!("{at:.3}")).unwrap_or_default();
    [numbers, line.fate.to_string(), line.key.unwrap_or_default(), at, line.actor.unwrap_or_default(), remark]
}

#[derive(Args)]
pub struct Void {
    name: Name,
    /// As it was issued
    number: String,
    /// Why, for whoever reads the ledger
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
}

impl Void {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let line = at.existing()?.void(&self.name, &self.number, &self.reason)?;
        output.either(&line, || lines([line.voiding_summary()]))
    }
}
