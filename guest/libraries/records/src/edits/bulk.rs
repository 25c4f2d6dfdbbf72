//! The same change to each of many sequences.

use std::borrow::Cow;

use seqmark_core::{Change, Code, Extended, Name, Options, Pattern, Result};

use super::{ChangePlan, Terms};
use crate::{Records, Store, World};

/// Some sequences.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Selection {
    /// These, each of which must be there.
    Names(Vec<Name>),
    /// All whose names match.
    Matching(Pattern),
}

/// What to do to each.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum BulkChange {
    /// Change its settings. It can be paused or resumed, but not be given a counter.
    Alter(Box<Extended<Options>>),
    /// Remove it, keeping its tidemark.
    Delete,
    /// Bring it back.
    Undelete,
}

impl BulkChange {
    /// Pauses each, or resumes it.
    pub fn pausing(is_paused: bool) -> BulkChange {
        BulkChange::Alter(Box::new(Extended::pausing(is_paused).map(|_| Options::default())))
    }
}

/// A change, and the sequences to make it to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bulk {
    /// The sequences.
    pub selection: Selection,
    /// The change.
    pub change: BulkChange,
}

impl Bulk {
    /// One change to all the sequences that are selected.
    pub fn new(selection: Selection, change: BulkChange) -> Bulk {
        Bulk { selection, change }
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Makes a change to many sequences, all or nothing, while draws go on.
    pub fn change_many(&mut self, bulk: &Bulk, terms: &Terms) -> Result<ChangePlan> {
        let change: Option<Extended<Change>> = match &bulk.change {
            BulkChange::Alter(options) if options.counter.is_some() => {
                return Err(
                    Code::Invalid.error("a counter is given or taken away for one sequence at a time")
                );
            }
            BulkChange::Alter(options) => {
                Some(options.clone().map(|options| Change::Alter { options, version: None }))
            }
            BulkChange::Delete => Some(Change::Delete.into()),
            BulkChange::Undelete => None,
        };
        let (step, mut draft) = (|| change.as_ref().map(Cow::Borrowed), self.draft()?);
        match &bulk.selection {
            Selection::Matching(pattern) => self.each_record(|record| {
                let is_meant = pattern.matches(record.name())
                    && if change.is_some() {
                        record.definition().is_some()
                    } else {
                        record.deleted().is_some()
                    };
                if is_meant { draft.add(record.name(), Some(record), step()) } else { Ok(()) }
            })?,
            Selection::Names(names) => {
                let mut names: Vec<&Name> = names.iter().collect();
                names.sort_by_key(|name| name.key());
                names.dedup_by_key(|name| name.key());
                for page in names.chunks(self.records.page_records()) {
                    self.look_at_page(page, |name| name, |name, record| draft.add(name, record, step()))?;
                }
            }
        }
        if draft.edits.is_empty() && draft.plan.unchanged == 0 && terms.if_plan.is_none() {
            let which = if change.is_some() { "sequence" } else { "deleted sequence" };
            return Err(Code::NotFound.error(match &bulk.selection {
                Selection::Matching(pattern) => format!("no {which} matches \"{}\"", pattern.as_str()),
                Selection::Names(_) => "no sequence is named".into(),
            }));
        }
        self.carry_out(draft, terms)
    }
}
