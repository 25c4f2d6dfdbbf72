//! `seqmark autocreate`.

use anyhow::Result;
use clap::{Args, Subcommand};
use seqmark_api::RulesJson;
use seqmark_core::{BlockSize, Code, Pattern, Rule, Rules, parse_number};

use crate::output::{Output, cells, table};
use crate::store::Location;

#[derive(Default, Subcommand)]
pub enum Action {
    /// List the rules. For each name, the most specific pattern decides
    #[default]
    List,
    /// Create the names that match a pattern when they are first drawn from
    On(Setting),
    /// Do not create the names that match a pattern
    Off(Setting),
    /// Remove a pattern's rule
    Remove {
        #[arg(value_parser = Pattern::parse)]
        pattern: Pattern,
    },
}

#[derive(Args)]
pub struct Setting {
    /// A name in which * matches anything. Quote it for the shell
    #[arg(value_parser = Pattern::parse)]
    pattern: Pattern,
    /// The first ID of each new sequence [default: as it was, or 1]
    #[arg(long, value_name = "N", value_parser = parse_number, allow_hyphen_values = true)]
    start: Option<i64>,
    /// The highest ID of each new sequence [default: as it was, or 2^63-1]
    #[arg(long, value_name = "N", value_parser = parse_number, allow_hyphen_values = true)]
    max: Option<i64>,
    /// The block size of each new sequence [default: as it was, or auto]
    #[arg(long, value_name = "N|auto", value_parser = BlockSize::parse)]
    block_size: Option<BlockSize>,
}

impl Action {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let store = at.existing()?;
        // They carry their version back, so that another operator's edit is not overwritten.
        let mut rules = store.rules()?;
        let rules = match self {
            Action::List => rules,
            Action::On(setting) => store.set_rules(setting.apply(&mut rules, true))?,
            Action::Off(setting) => store.set_rules(setting.apply(&mut rules, false))?,
            Action::Remove { pattern } => {
                let missing =
                    || Code::NotFound.error(format!("there is no autocreate rule \"{}\"", pattern.as_str()));
                let place = rules.list.iter().position(|rule| rule.pattern.key() == pattern.key());
                rules.list.remove(place.ok_or_else(missing)?);
                store.set_rules(&rules)?
            }
        };
        let row = |rule: &Rule| {
            let state = if rule.enabled { "on" } else { "off" };
            let max = rule.max.map_or("-".into(), |max| max.to_string());
            cells![rule.pattern.as_str(), state, rule.start, rule.block_size, max]
        };
        output.either(&RulesJson::from(&rules), || {
            table(["PATTERN", "AUTOCREATE", ">START", ">BLOCK SIZE", ">MAX"], rules.list.iter().map(row))
        })
    }
}

impl Setting {
    fn apply(self, rules: &mut Rules, enabled: bool) -> &Rules {
        let rule = rules.rule(&self.pattern);
        *rule = Rule { enabled, ..rule.clone() }.with(self.start, self.max, self.block_size);
        rules
    }
}
