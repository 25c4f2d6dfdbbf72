//! `seqmark ledger` and `seqmark void`.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use seqmark_core::{Code, Dates, Each, LedgerLine, LedgerQuery, Name, Totals};
use seqmark_formats::csv::LedgerWriter;

use crate::output::{Listing, Output, lines, print_spool, say, spool, spool_error};
use crate::store::{Location, Store};

#[derive(Args)]
pub struct Ledger {
    name: Name,
    /// Only the number that this key was given
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    key: Option<String>,
    /// Only this number, whatever became of it
    #[arg(long, conflicts_with = "key")]
    number: Option<String>,
    /// Only a year, a month or a day, such as 2030 or 2030-12. A fiscal year goes by the year in which it starts
    #[arg(long, value_name = "DATES", value_parser = Dates::parse, conflicts_with_all = ["key", "number", "from", "to"])]
    period: Option<Dates>,
    /// Only documents that are dated then or later
    #[arg(long, value_name = "DATES", value_parser = Dates::parse, conflicts_with_all = ["key", "number"])]
    from: Option<Dates>,
    /// Only documents that are dated then or earlier
    #[arg(long, value_name = "DATES", value_parser = Dates::parse, conflicts_with_all = ["key", "number"])]
    to: Option<Dates>,
    /// Only the numbers that no document has: voided, skipped, earlier, in doubt or missing
    #[arg(long, conflicts_with_all = ["key", "number"])]
    gaps: bool,
    /// Print CSV for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Ledger {
    /// Gives the totals too.
    fn each(&self, store: &Store, each: Each<LedgerLine>) -> seqmark_core::Result<Totals> {
        let (Ledger { name, period, from, to, .. }, mut totals) = (self, Totals::default());
        let (key, number, gaps) = (self.key.clone(), self.number.clone(), self.gaps.then_some(true));
        let query = LedgerQuery {
            key,
            number,
            gaps,
            period: *period,
            from: *from,
            to: *to,
            ..LedgerQuery::default()
        };
        store.each_ledger_line(name, &query, &mut |line| {
            totals.add(&line);
            each(line)
        })?;
        match (query.key, query.number) {
            _ if totals != Totals::default() => Ok(totals),
            (Some(key), _) => Err(Code::NotFound.error(format!("the ledger of {name} has no key {key:?}"))),
            (_, Some(number)) => {
                Err(Code::NotFound.error(format!("the ledger of {name} has no number {number:?}")))
            }
            _ => Ok(totals),
        }
    }

    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        // Printed only once it is whole, since half a ledger would pass for all of it.
        let (store, mut kept) = (at.existing()?, spool());
        let totals = if self.csv {
            let mut writer = LedgerWriter::new(&mut kept, jiff::tz::TimeZone::UTC)?;
            self.each(&store, &mut |line| writer.write(&line).map_err(spool_error))?
        } else if output.json {
            let mut write = |line: &LedgerLine| {
                serde_json::to_writer(&mut kept, line).map_err(io::Error::from).and_then(|()| writeln!(kept))
            };
            return self
                .each(&store, &mut |line| write(&line).map_err(spool_error))
                .map_err(Into::into)
                .and_then(|_| print_spool(kept));
        } else {
            let mut listing = Listing::new(output, ["NUMBER", "FATE", "KEY", "DATE", "AT", "BY", "NOTE"])?;
            let totals = self.each(&store, &mut |line| listing.push(&(), || row(line)))?;
            listing.print(false).map(|()| totals)?
        };
        print_spool(kept)?;
        if self.key.is_none() && self.number.is_none() {
            say(format_args!("In all: {totals}."));
        }
        Ok(())
    }
}

fn row(line: LedgerLine) -> [String; 7] {
    let (numbers, remark) = (line.numbers(), line.remark());
    let at = line.at.map(|at| format!("{at:.3}")).unwrap_or_default();
    [
        numbers,
        line.fate.to_string(),
        line.key.unwrap_or_default(),
        line.date.map(String::from).unwrap_or_default(),
        at,
        line.actor.unwrap_or_default(),
        remark,
    ]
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
