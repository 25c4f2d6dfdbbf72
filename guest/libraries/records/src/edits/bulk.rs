//! The same change to each of many sequences.

use std::borrow::Cow;

use seqmark_core::{Change, Code, Name, Pattern, Result, refuse};

use super::{ChangePlan, Terms};
use crate::{Records, Store, World};

/// Some sequences.
#[derive(Clone, Debug, PartialEq)]
pub enum Selection {
    /// These, each of which must be there.
    Names(Vec<Name>),
    /// All whose names match.
    Matching(Pattern),
}

/// A change, and the sequences to make it to.
#[derive(Clone, Debug, PartialEq)]
pub struct Bulk {
    /// The sequences.
    pub selection: Selection,
    /// An alter that names no version and no counter, a delete, or an undelete.
    pub change: Change,
}

impl<R: Records, W: World> Store<R, W> {
    /// Makes a change to many sequences, all or nothing, while draws go on.
    pub fn change_many(&mut self, bulk: &Bulk, terms: &Terms) -> Result<ChangePlan> {
        match &bulk.change {
            Change::Alter { options, .. } if options.counter.is_some() => {
                refuse!(Invalid, "a counter is given or taken away for one sequence at a time");
            }
            Change::Alter { version: None, .. } | Change::Delete | Change::Undelete => {}
            other => {
                refuse!(Invalid, "`{}` is for one sequence at a time", other.verb());
            }
        }
        let (change, mut draft) = (Cow::Borrowed(&bulk.change), self.draft()?);
        let undeletes = bulk.change == Change::Undelete;
        match &bulk.selection {
            Selection::Matching(pattern) => self.each_record(|record| {
                let is_fit =
                    if undeletes { record.deleted().is_some() } else { record.definition().is_some() };
                if is_fit && pattern.matches(record.name()) {
                    draft.add(record.name(), Some(record), change.clone())?;
                }
                Ok(())
            })?,
            Selection::Names(names) => {
                let mut names: Vec<&Name> = names.iter().collect();
                names.sort_by_key(|name| name.key());
                names.dedup_by_key(|name| name.key());
                for page in names.chunks(self.records.page_records()) {
                    self.look_at_page(
                        page,
                        |name| name,
                        |name, record| draft.add(name, record, change.clone()),
                    )?;
                }
            }
        }
        if draft.edits.is_empty() && draft.plan.unchanged == 0 && terms.if_plan.is_none() {
            let which = if undeletes { "deleted sequence" } else { "sequence" };
            return Err(Code::NotFound.error(match &bulk.selection {
                Selection::Matching(pattern) => format!("no {which} matches \"{}\"", pattern.as_str()),
                Selection::Names(_) => "no sequence is named".into(),
            }));
        }
        self.carry_out(draft, terms)
    }
}
