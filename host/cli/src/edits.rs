//! Changing one sequence or many, and keeping definitions in a file.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use seqmark_api::{Bulk, ChangePlan, Planned, Selection, Terms};
use seqmark_core::{Change, Code, Feed, Name, Options, Pattern, refuse};
use seqmark_formats::definitions;

use crate::input::read_file;
use crate::output::{Output, lines, say, table};
use crate::sequences;
use crate::store::Location;

#[derive(Args)]
struct Conditions {
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Refuse unless the plan is still the one that --dry-run gave this ID
    #[arg(long, value_name = "ID")]
    if_plan: Option<String>,
}

impl Conditions {
    fn terms(&self) -> Terms {
        Terms { dry_run: self.dry_run, if_plan: self.if_plan.clone() }
    }
}

fn show(output: Output, plan: &ChangePlan, dry_run: bool) -> Result<()> {
    let sequence =
        |each: &Planned| [each.name.clone(), each.action.clone(), crate::audit::changes(&each.changes)];
    let rules = plan.autocreate.iter().map(|change| [String::new(), "autocreate".into(), change.to_string()]);
    output.either(plan, || {
        if !plan.is_empty() {
            table(["NAME", "ACTION", "CHANGES"], plan.sequences.iter().map(sequence).chain(rules))?;
        }
        lines([plan.summary(dry_run)])?;
        plan.notes.iter().for_each(say);
        if dry_run && !plan.is_empty() {
            say(format_args!(
                "Nothing has changed. To carry out this plan and no other, give --if-plan {}.",
                plan.id
            ));
        }
        Ok(())
    })
}

#[derive(Args)]
pub struct Which {
    #[arg(required_unless_present = "pattern")]
    name: Option<Name>,
    /// Every sequence whose name matches, all or nothing. A * matches anything; quote it for the shell
    #[arg(long = "match", value_name = "PATTERN", value_parser = Pattern::parse, conflicts_with = "name")]
    pattern: Option<Pattern>,
    #[command(flatten)]
    conditions: Conditions,
}

impl Which {
    /// The name, if there is no need of a plan.
    fn alone(&self) -> Option<&Name> {
        self.name.as_ref().filter(|_| self.conditions.terms() == Terms::default())
    }

    pub fn change(self, at: &Location, output: Output, change: Change) -> Result<()> {
        if let Some(name) = self.alone() {
            return sequences::change(at, output, name, change);
        }
        let selection =
            self.pattern.map_or(Selection::Names(self.name.into_iter().collect()), Selection::Matching);
        let plan = at.existing()?.change_many(&Bulk { selection, change }, &self.conditions.terms())?;
        show(output, &plan, self.conditions.dry_run)
    }

    pub fn alter(
        self,
        at: &Location,
        output: Output,
        mut options: Options,
        mut version: Option<u64>,
        adds_feeds: bool,
    ) -> Result<()> {
        if adds_feeds {
            let refusal = || {
                Code::Invalid.error(
                    "columns are added to one sequence at a time; to replace those of many, add --no-feeds",
                )
            };
            let old = at.existing()?.describe(self.name.as_ref().ok_or_else(refusal)?)?;
            let added = options.feeds.take().unwrap_or_default();
            options.feeds = Some(Feed::distinct(old.definition.feeds.into_iter().chain(added))?);
            // A plan has its own check that nothing changed meanwhile.
            version = version.or(self.alone().map(|_| old.version));
        }
        self.change(at, output, Change::Alter { options, version })
    }
}

#[derive(Args)]
pub struct Apply {
    /// As `seqmark export --toml` writes, or - for stdin. What it leaves out is left alone
    file: PathBuf,
    #[command(flatten)]
    conditions: Conditions,
    /// Show the plan, change nothing, and exit with 1 if the plan would change something
    #[arg(long)]
    check: bool,
    /// Also delete the sequences that match this and are not in the file
    #[arg(long, value_name = "PATTERN", value_parser = Pattern::parse)]
    delete_others: Option<Pattern>,
}

impl Apply {
    pub fn run(mut self, at: &Location, output: Output) -> Result<()> {
        let mut definitions = read_file(&self.file, definitions::read)?;
        definitions.delete_others = self.delete_others;
        self.conditions.dry_run |= self.check;
        // It makes no store: after a loss, that would start every sequence again.
        let plan = at.existing()?.apply(&definitions, &self.conditions.terms())?;
        show(output, &plan, self.conditions.dry_run)?;
        if self.check && !plan.is_empty() {
            refuse!(Conflict, "the store differs from {}", self.file.display());
        }
        Ok(())
    }
}
