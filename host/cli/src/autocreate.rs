//! `seqmark autocreate`.

use anyhow::Result;
use clap::{Args, Subcommand};
use seqmark_api::RulesJson;
use seqmark_core::{Code, Pattern, Rule, Rules};

use crate::output::{Output, cells, table};
use crate::store::Location;

#[derive(Default, Subcommand)]
pub enum Action {
    /// List the rules. For each name, the most specific pattern decides
    #[default]
    List,
    /// Create the names that match a pattern when they are first drawn from, with any settings of `create`. Those that are not given stay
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
    #[command(flatten)]
    settings: Box<crate::settings::Settings>,
}

impl Action {
    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let store = at.existing()?;
        // They carry their version back, so that another operator's edit is not overwritten.
        let mut rules = store.rules()?;
        let rules = match self {
            Action::List => rules,
            Action::On(setting) => store.set_rules(setting.apply(&mut rules, true)?)?,
            Action::Off(setting) => store.set_rules(setting.apply(&mut rules, false)?)?,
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
            cells![rule.pattern.as_str(), state, rule.start, rule.block_size, max, rule.settings_in_words()]
        };
        output.either(&RulesJson::try_from(&rules)?, || {
            table(
                ["PATTERN", "AUTOCREATE", ">START", ">BLOCK SIZE", ">MAX", "SETTINGS"],
                rules.list.iter().map(row),
            )
        })
    }
}

impl Setting {
    fn apply(self, rules: &mut Rules, enabled: bool) -> Result<&Rules> {
        let rule = rules.rule(&self.pattern);
        *rule = Rule { enabled, ..rule.clone() }.with_options(&self.settings.options()?)?;
        Ok(rules)
    }
}
