//! `seqmark recover`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use seqmark_core::{Code, MarginFor, Recovered, Recovery, Skip, refuse};
use seqmark_drivers::{IfMissing, Kinship, Place};

use crate::input::read_file;
use crate::output::{Output, lines, say, table};
use crate::store::Location;

#[derive(Args)]
#[group(multiple = false)]
pub struct KinshipFlags {
    /// This store takes the place, for good, of the one that this machine knows elsewhere
    #[arg(long)]
    moved: bool,
    /// This is a copy that is used beside the original, as for staging. It takes an identity of its own
    #[arg(long)]
    as_copy: bool,
}

impl KinshipFlags {
    pub fn read(&self) -> Kinship {
        match self {
            KinshipFlags { moved: true, .. } => Kinship::Successor,
            KinshipFlags { as_copy: true, .. } => Kinship::Copy,
            KinshipFlags { .. } => Kinship::Unknown,
        }
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("moves").args(["margin", "margin_for", "suggested", "dry_run", "witness"]).multiple(true).conflicts_with("as_copy"))]
pub struct Recover {
    /// A file from `seqmark witness export` on another machine. Can be repeated
    #[arg(long, value_name = "FILE")]
    witness: Vec<PathBuf>,
    /// If a witness is missing: more IDs than any sequence can have reserved there in the time that was lost
    #[arg(long, value_name = "N", value_parser = seqmark_core::parse_margin)]
    margin: Option<u64>,
    /// Another margin for the sequences that match, such as invoices=100. Can be repeated
    #[arg(long, value_name = "PATTERN=N", value_parser = MarginFor::parse)]
    margin_for: Vec<MarginFor>,
    /// Give each sequence that has been used the margin that its rate suggests
    #[arg(long)]
    suggested: bool,
    /// Change nothing, and show each sequence before and after. Alone, it suggests margins if any are needed
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run: show what restoring this backup would do
    #[arg(long, value_name = "FILE", requires = "dry_run")]
    backup: Option<PathBuf>,
    /// Go ahead although a margin leaves a sequence with no IDs
    #[arg(long)]
    allow_exhaustion: bool,
    #[command(flatten)]
    kinship: KinshipFlags,
}

impl Recover {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let kinship = self.kinship.read();
        if at.server_urls().is_some() && kinship == Kinship::Copy {
            refuse!(Invalid, "--as-copy needs the store itself, and not a server; check --store");
        } else if kinship == Kinship::Copy {
            at.database(IfMissing::Fail)?.become_copy()?;
            let notes = vec!["It is now a store of its own, and issues the IDs that the original does. Restart any server that has it open.".into()];
            return show(output, &Recovered { notes, ..Recovered::default() });
        }
        let read = |path: &PathBuf| read_file(path, |bytes| Ok(seqmark_formats::text(bytes)?.into()));
        let recovery = Recovery {
            margin: self.margin,
            margins_for: self.margin_for,
            is_suggested: self.suggested,
            is_dry_run: self.dry_run,
            allows_exhaustion: self.allow_exhaustion,
            has_moved: kinship == Kinship::Successor,
            witnesses: self.witness.iter().map(read).collect::<Result<_>>()?,
            backup: self.backup.as_ref().map(read).transpose()?,
        };
        let recovered = match at.open(if recovery.is_dry_run { IfMissing::Fail } else { IfMissing::Remake }) {
            Err(lost) if lost.code == Code::NotFound && recovery.is_dry_run => {
                Place::new(at.path_or_url()?)?.rehearse_remaking(&recovery)?.ok_or(lost)?
            }
            store => store?.recover(&recovery)?,
        };
        show(output, &recovered)
    }
}

fn show(output: Output, recovered: &Recovered) -> Result<()> {
    output.either(recovered, || {
        match &recovered.sequences {
            Some(skips) => {
                table(Skip::HEADINGS, skips.iter().map(Skip::cells)).inspect(|()| say(recovered.summary()))?
            }
            None => lines([recovered.summary()])?,
        }
        recovered.notes.iter().for_each(say);
        Ok(())
    })
}
