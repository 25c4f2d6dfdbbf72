//! Making a store's definitions what a file says.

use std::borrow::Cow;
use std::collections::HashSet;

use seqmark_core::{Change, Code, Counter, Name, Options, Pattern, Record, Result, refuse};

use super::{ChangePlan, Terms};
use crate::{Records, Store, World};

/// What some sequences and rules are to be.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definitions {
    /// Each is created or altered. A setting that is not given is left alone.
    pub sequences: Vec<(Name, Options)>,
    /// The same for autocreate rules.
    pub rules: Vec<(Pattern, RuleSettings)>,
    /// Delete the sequences that match this, and are not among those above.
    pub delete_others: Option<Pattern>,
}

/// What an autocreate rule is to be.
#[derive(Clone, Debug, PartialEq)]
pub struct RuleSettings {
    /// A new rule needs this.
    pub enabled: Option<bool>,
    /// The settings of each new sequence.
    pub options: Options,
}

/// The change that gives a sequence these settings.
fn change_for(name: &Name, options: &Options, record: Option<&Record>) -> Result<Change> {
    // Attaching one takes a look at its database, which cannot be part of a job.
    let has = record.and_then(Record::counter).map(Counter::to_string);
    if options.counter.as_ref().is_some_and(|wanted| wanted.as_ref().map(Counter::to_string) != has) {
        refuse!(
            Invalid,
            "{name} does not have the counter that its definition names; set that with `seqmark create` or `alter`, and apply again"
        );
    }
    let options = Options { counter: None, ..options.clone() };
    Ok(if record.and_then(Record::definition).is_some() {
        Change::alter(options)
    } else {
        Change::Create(options)
    })
}

impl<R: Records, W: World> Store<R, W> {
    /// Makes the store agree with some definitions, all or nothing. No tidemark moves back.
    pub fn apply(&mut self, definitions: &Definitions, terms: &Terms) -> Result<ChangePlan> {
        let (mut draft, mut keys, mut patterns) = (self.draft()?, HashSet::new(), HashSet::new());
        let twice = |text: &str| {
            Code::Invalid
                .error(format!("\"{text}\" is defined twice, since letter case is ignored; keep one"))
        };
        if let Some((twin, _)) = definitions.sequences.iter().find(|(name, _)| !keys.insert(name.key())) {
            return Err(twice(twin.as_str()));
        }
        let mut rules = draft.rules.clone();
        for (pattern, RuleSettings { enabled, options }) in &definitions.rules {
            let is_new = rules.find(pattern).is_none();
            if !patterns.insert(pattern.key()) {
                return Err(twice(pattern.as_str()));
            } else if is_new && enabled.is_none() {
                refuse!(Invalid, "the new autocreate rule \"{}\" needs `enabled`", pattern.as_str());
            }
            let rule = rules.rule(pattern);
            rule.enabled = enabled.unwrap_or(rule.enabled);
            *rule = rule.clone().with_options(options)?;
        }
        draft.set_rules(rules)?;
        for page in definitions.sequences.chunks(self.records.page_records()) {
            self.look_at_page(
                page,
                |(name, _)| name,
                |(name, options), record| {
                    draft.add(name, record, Cow::Owned(change_for(name, options, record)?))
                },
            )?;
        }
        if let Some(pattern) = &definitions.delete_others {
            self.each_record(|record| {
                let name = record.name();
                let is_other =
                    record.definition().is_some() && pattern.matches(name) && !keys.contains(name.key());
                if is_other { draft.add(name, Some(record), Cow::Borrowed(&Change::Delete)) } else { Ok(()) }
            })?;
        }
        self.carry_out(draft, terms)
    }
}
