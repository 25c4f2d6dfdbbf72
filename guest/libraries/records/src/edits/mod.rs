//! Changing many sequences at once, all or nothing: the same change to each, or each to its definition.
//!
//! The edits are first tried on one state of the store, which gives the plan. A job then makes them, on
//! condition that each sequence still has the version that was planned on.

mod apply;
mod bulk;

use std::borrow::Cow;

use seqmark_core::{Change, Code, Error, HOLDERS_NOTE, Name, Record, Result, Rules};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::apply::{Definitions, RuleSettings};
pub use self::bulk::{Bulk, Selection};
use crate::counters::check_may_leave_unread;
use crate::job::Plan;
use crate::notes::Notes;
use crate::{Attempt, FieldChange, Head, Records, Store, Transaction, World, differences};

/// Whether a change of many is made, and on what condition.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms {
    /// Say what would happen, and change nothing.
    pub dry_run: bool,
    /// Refuse with `Conflict` unless the plan is still the one with this [`id`](ChangePlan::id).
    pub if_plan: Option<String>,
}

impl Terms {
    /// Only to see the plan.
    pub const DRY_RUN: Terms = Terms { dry_run: true, if_plan: None };

    /// To carry out a plan, and no other.
    pub fn as_planned(plan: &ChangePlan) -> Terms {
        Terms { dry_run: false, if_plan: Some(plan.id.clone()) }
    }
}

/// What a change of many did, or would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ChangePlan {
    /// Send it back as `if_plan`. It differs once anyone has changed a sequence in the plan, but not after draws.
    pub id: String,
    /// The sequences that change.
    pub sequences: Vec<Planned>,
    /// How many were as they should be already.
    pub unchanged: u64,
    /// The autocreate rules that change.
    pub autocreate: Vec<FieldChange>,
    /// Sentences that the operator should read.
    pub notes: Vec<String>,
}

/// What a plan does to one sequence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Planned {
    /// As first spelled.
    pub name: String,
    /// `create`, `alter`, `pause`, `resume`, `delete` or `undelete`.
    pub action: String,
    /// The settings that differ, and the next ID if that moves.
    pub changes: Vec<FieldChange>,
}

impl ChangePlan {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.sequences.is_empty() && self.autocreate.is_empty()
    }

    /// A sentence that says what was done, or would be.
    pub fn summary(&self, dry_run: bool) -> String {
        let done = if dry_run { "to change" } else { "changed" };
        let rules = match self.autocreate.len() {
            0 => String::new(),
            count => format!(" Autocreate rules {done}: {count}."),
        };
        format!("Sequences {done}: {}. Unchanged: {}.{rules}", self.sequences.len(), self.unchanged)
    }
}

struct Edit<'a> {
    name: Name,
    /// What it was planned on.
    version: Option<u64>,
    change: Cow<'a, Change>,
    has_counter: bool,
    /// For a delete: the first free value of its native sequence.
    last_word: Option<Option<i64>>,
}

impl Edit<'_> {
    /// The record afterwards, and what the operator should be told.
    fn make(&self, before: Option<&Record>, now_ms: u64) -> Result<(Option<Record>, Vec<String>)> {
        let (name, mut slot) = (&self.name, before.cloned());
        slot.iter_mut().zip(self.last_word).for_each(|(record, next)| record.leave_native(next));
        let outcome = self.change.apply(&mut slot, name, now_ms).map_err(|error| about(name, error))?;
        let (old, new) = (before.and_then(Record::definition), &outcome.sequence.definition);
        let shape = |each: &seqmark_core::Definition| (each.start, each.step, each.min, each.max);
        let alone = match old {
            // Draws go on meanwhile, and it would then have IDs behind it.
            Some(old) if old.step.signum() != new.step.signum() => "changes its direction",
            Some(old) if old.kind.counter().is_some() && shape(old) != shape(new) => {
                "has a counter, which must agree with its start, step and bounds"
            }
            _ => return Ok((slot, outcome.notes)),
        };
        Err(Code::Invalid.error(format!("{name} {alone}; alter it on its own")))
    }
}

/// An error that names its sequence.
fn about(name: &Name, error: Error) -> Error {
    if Name::fold(&error.message).contains(&format!("\"{}\"", name.key())) {
        return error;
    }
    error.about(name)
}

/// A plan that is being drawn up.
struct Draft<'a> {
    head: Head,
    now_ms: u64,
    rules: Rules,
    /// The rules as they are to be, if they change.
    new_rules: Option<Rules>,
    edits: Vec<Edit<'a>>,
    plan: ChangePlan,
    digest: Sha256,
    notes: Notes,
    has_holders: bool,
}

impl<'a> Draft<'a> {
    fn add(&mut self, name: &Name, before: Option<&Record>, change: Cow<'a, Change>) -> Result<()> {
        let (version, has_counter) =
            (before.map(Record::version), before.and_then(Record::counter).is_some());
        let edit = Edit { name: name.clone(), version, change, has_counter, last_word: None };
        let (after, mut notes) = edit.make(before, self.now_ms)?;
        self.digest.update(format!("{:?} {version:?}", name.key()));
        let Some(after) = after.filter(|after| Some(after) != before) else {
            self.plan.unchanged += 1;
            return Ok(());
        };
        after.check_known()?;
        if before.is_none() {
            seqmark_core::check_room(self.head.name_count)?;
            self.head.name_count += 1;
        }
        let mut changes =
            differences::between(&differences::of_record(before), &differences::of_record(Some(&after)));
        changes.retain(|change| {
            change.field != "tidemark" && after.definition().is_some() && !change.is_default()
        });
        // Draws move the next ID, and are no conflict.
        let settings: Vec<_> = changes.iter().filter(|change| change.field != "next").collect();
        self.digest.update(format!("{} {settings:?}", edit.change.verb()));
        if let Some(deleted) = after.deleted() {
            notes.extend(
                self.new_rules
                    .as_ref()
                    .unwrap_or(&self.rules)
                    .note_on_deleting(&deleted.name, &deleted.definition),
            );
        }
        self.has_holders |= notes.iter().any(|note| note == HOLDERS_NOTE);
        self.notes.extend(notes.into_iter().filter(|note| note != HOLDERS_NOTE));
        self.plan.sequences.push(Planned {
            name: after.name().as_str().into(),
            action: edit.change.verb().into(),
            changes,
        });
        self.edits.push(edit);
        Ok(())
    }

    fn set_rules(&mut self, rules: Rules) -> Result<()> {
        let new = self.rules.replace(&rules)?;
        self.plan.autocreate =
            differences::between(&differences::of_rules(&self.rules), &differences::of_rules(&new));
        self.digest.update(format!("{:?}", self.plan.autocreate));
        self.new_rules = (new != self.rules).then_some(rules);
        Ok(())
    }
}

/// It has the new rules, if they change.
struct Editing<'a>(Option<&'a Rules>);

impl<'a> Plan for Editing<'a> {
    type Item = Edit<'a>;
    type Told = ();
    const ACTION: &'static str = "change of many";

    fn name<'b>(edit: &'b Edit<'a>) -> &'b Name {
        &edit.name
    }

    fn verb(edit: &Edit) -> Option<&'static str> {
        Some(edit.change.verb())
    }

    fn plan(&self, edit: &Edit, live: Option<&Record>, now_ms: u64) -> Result<(Option<Record>, ())> {
        if live.map(Record::version) != edit.version {
            return Err(conflict(&edit.name.to_string()));
        }
        Ok((edit.make(live, now_ms)?.0, ()))
    }

    fn tell(&mut self, (): ()) -> Result<()> {
        Ok(())
    }

    fn decide<R: Records, W: World>(&mut self, transaction: &mut Transaction<R, W>) -> Attempt<()> {
        self.0.iter().try_for_each(|rules| transaction.set_rules(rules).map(drop))
    }
}

fn conflict(what: &str) -> Error {
    Code::Conflict.error(format!(
        "{what} was changed by someone else meanwhile, so nothing was done; look at the plan again"
    ))
}

impl<R: Records, W: World> Store<R, W> {
    fn draft<'a>(&mut self) -> Result<Draft<'a>> {
        Ok(Draft {
            head: self.head()?,
            now_ms: self.world.now_ms(),
            rules: self.rules()?,
            new_rules: None,
            edits: Vec::new(),
            plan: ChangePlan::default(),
            digest: Sha256::new(),
            notes: Notes::default(),
            has_holders: false,
        })
    }

    fn carry_out(&mut self, mut draft: Draft, terms: &Terms) -> Result<ChangePlan> {
        let notes = draft.has_holders.then(|| HOLDERS_NOTE.into()).into_iter().chain(Vec::from(draft.notes));
        let plan = ChangePlan {
            id: hex::encode(&draft.digest.finalize()[..8]),
            notes: notes.collect(),
            ..draft.plan
        };
        if terms.if_plan.as_ref().is_some_and(|id| *id != plan.id) {
            return Err(conflict("something in the plan"));
        }
        if terms.dry_run || plan.is_empty() {
            return Ok(plan);
        }
        // A counter that is being given up has the last word on how far it got.
        for edit in draft.edits.iter_mut().filter(|edit| edit.has_counter && *edit.change == Change::Delete) {
            match self.hear_counter(&edit.name) {
                Ok(last_word) => edit.last_word = last_word,
                Err(error) => check_may_leave_unread(&edit.name, &Change::Delete, &error)?,
            }
        }
        let mut editing = Editing(draft.new_rules.as_ref());
        self.run_job(&mut editing, &mut |take| draft.edits.drain(..).try_for_each(take)).map(|()| plan)
    }
}
