//! `seqmark recover`.

use anyhow::Result;
use clap::Args;
use seqmark_core::{MarginFor, Recovery, Skip};

use crate::output::{Output, lines, say, table};
use crate::store::Location;

#[derive(Args)]
#[group(required = true, multiple = true)]
pub struct Recover {
    /// More IDs than any sequence can have reserved in the time that was lost, or 0 if nothing was
    #[arg(long, value_name = "N", value_parser = seqmark_core::parse_margin)]
    margin: Option<u64>,
    /// Another margin for the sequences that match, such as invoices=100. Can be repeated
    #[arg(long, value_name = "PATTERN=N", value_parser = MarginFor::parse)]
    margin_for: Vec<MarginFor>,
    /// Give each sequence that has been used the margin that its rate suggests
    #[arg(long)]
    suggested: bool,
    /// Change nothing, and show each sequence before and after. Alone, it suggests margins
    #[arg(long)]
    dry_run: bool,
    /// Go ahead although a margin leaves a sequence with no IDs
    #[arg(long)]
    allow_exhaustion: bool,
}

impl Recover {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let recovery = Recovery {
            margin: self.margin,
            margins_for: self.margin_for,
            is_suggested: self.suggested,
            is_dry_run: self.dry_run,
            allows_exhaustion: self.allow_exhaustion,
        };
        let recovered = at.existing()?.recover(&recovery)?;
        output.either(&recovered, || {
            match &recovered.sequences {
                Some(skips) => table(Skip::HEADINGS, skips.iter().map(Skip::cells))
                    .inspect(|()| say(recovered.summary()))?,
                None => lines([recovered.summary()])?,
            }
            recovered.notes.iter().for_each(say);
            Ok(())
        })
    }
}
