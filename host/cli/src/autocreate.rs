//! `seqmark autocreate`.

use anyhow::Result;
use clap::{Args, Subcommand};
use seqmark_api::AutocreateRules;
use seqmark_core::{BlockSize, Code, Pattern, Rule, Rules, parse_number};

use crate::output::{Output, table};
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
                rules.list.remove(place_of(&pattern, &rules).ok_or_else(missing)?);
                store.set_rules(&rules)?
            }
        };
        let row = |rule: &Rule| {
            let state = if rule.enabled { "on" } else { "off" };
            [rule.pattern.as_str().into(), state.into(), rule.start.to_string(), rule.block_size.to_string()]
        };
        output.either(&AutocreateRules::from(&rules), || {
            table(["PATTERN", "AUTOCREATE", ">START", ">BLOCK SIZE"], rules.list.iter().map(row))
        })
    }
}

fn place_of(pattern: &Pattern, rules: &Rules) -> Option<usize> {
    rules.list.iter().position(|rule| rule.pattern.key() == pattern.key())
}

impl Setting {
    fn apply(self, rules: &mut Rules, enabled: bool) -> &Rules {
        let place = place_of(&self.pattern, rules).unwrap_or_else(|| {
            rules.list.push(Rule::new(self.pattern, enabled));
            rules.list.len() - 1
        });
        rules.list[place] = Rule { enabled, ..rules.list[place].clone() }.with(self.start, self.block_size);
        rules
    }
}
