//! What an operator can do to a sequence.

use crate::error::refuse;
use crate::reservation::not_found;
use crate::timed::ISSUED_AHEAD_MS_MAX;
use crate::{Definition, Name, Options, Outcome, Record, Result};

/// What a change means for the IDs that are in memory.
pub const HOLDERS_NOTE: &str =
    "Programs that are running keep the IDs that they already have. Servers drop theirs within two seconds.";

/// Where to advance a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The next ID is to be this or further on.
    To(i64),
    /// The next ID is to be further on than this, such as a table's `MAX(id)`.
    Past(i64),
}

/// A change to one sequence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Define it. A deleted name carries on from its tidemark.
    Create(Options),
    /// Change its definition.
    Alter {
        /// What to change.
        options: Options,
        /// Refuse with `Conflict` unless the sequence is still at this version.
        version: Option<u64>,
    },
    /// Move it forward.
    Advance(Target),
    /// Move it anywhere, and so repeat IDs.
    Restart {
        /// The next ID. `None`: the start.
        at: Option<i64>,
        /// Without this the restart is refused.
        allow_reuse: bool,
    },
    /// Remove it, keeping its tidemark.
    Delete,
}

impl Change {
    /// Makes the change to the record in `slot`. On an error, `slot` is as it was.
    pub fn apply(&self, slot: &mut Option<Record>, name: &Name, now_ms: u64) -> Result<Outcome> {
        slot.as_ref().map_or(Ok(()), Record::check_needs)?;
        let mut notes = Vec::new();
        let live = || slot.clone().filter(|record| !record.deleted).ok_or_else(|| not_found(name));
        let is_native =
            slot.as_ref().and_then(Record::counter).is_some_and(|counter| counter.kind.is_native());
        let mut record = match self {
            Change::Advance(_) | Change::Restart { .. } if is_native => {
                refuse!(
                    Invalid,
                    "{name} is a native sequence that others may be using, and Seqmark never sets one; move it in its database"
                )
            }
            Change::Create(options) => create(slot.clone(), name, options, &mut notes)?,
            Change::Alter { options, version } => alter(live()?, options, *version, &mut notes)?,
            Change::Advance(target) => advance(live()?, *target, &mut notes)?,
            Change::Restart { at, allow_reuse } => restart(live()?, *at, *allow_reuse)?,
            Change::Delete => Record { deleted: true, ..live()? },
        };
        if let Some(counter) = &mut record.definition.counter {
            counter.name_row(&record.name);
        }
        if matches!(self, Change::Create(_))
            || slot.as_ref().is_some_and(|old| old.definition.layout != record.definition.layout)
        {
            record.pull_up(now_ms);
        }
        let leeway_ms =
            if matches!(self, Change::Advance(Target::Past(_))) { ISSUED_AHEAD_MS_MAX } else { 0 };
        record.check_not_ahead(slot.as_ref(), now_ms, leeway_ms)?;
        if let Some(old) = slot {
            // An advance that moves nothing still counts: a server may hold IDs short of its target.
            if record != *old || matches!(self, Change::Advance(_)) {
                record.version += 1;
                if old.tidemark.is_some() && !old.deleted {
                    notes.push(HOLDERS_NOTE.into());
                }
            }
        }
        Ok(Outcome { sequence: slot.insert(record).view().at(now_ms), notes })
    }

    /// The verb, as the CLI and the audit trail spell it.
    pub fn verb(&self) -> &'static str {
        match self {
            Change::Create(_) => "create",
            Change::Alter { .. } => "alter",
            Change::Advance(_) => "advance",
            Change::Restart { .. } => "restart",
            Change::Delete => "delete",
        }
    }
}

fn create(old: Option<Record>, name: &Name, options: &Options, notes: &mut Vec<String>) -> Result<Record> {
    let definition = Definition::new(options)?;
    let Some(mut record) = old else { return Ok(Record::new(name.clone(), definition)) };
    if !record.deleted {
        refuse!(AlreadyExists, "the sequence {} exists already", record.name);
    }
    (record.name, record.deleted) = (name.clone(), false);
    (record.extras, record.needs, record.passwords) = Default::default();
    redefine(&mut record, definition, options.allow_reuse)?;
    if let Some(free) = record.first_free() {
        // On the new definition's own progression: a shard's stripe must stay its stripe.
        let start = record.definition.start.into();
        let next = record.definition.first_reaching(start, free);
        record.move_to(next);
        if next != start {
            notes.push(format!("{name} existed before, so it carries on from its old tidemark."));
        }
    }
    Ok(record)
}

fn alter(
    mut record: Record,
    options: &Options,
    version: Option<u64>,
    notes: &mut Vec<String>,
) -> Result<Record> {
    let name = record.name.clone();
    if let Some(version) = version.filter(|version| *version != record.version) {
        let current = record.version;
        refuse!(
            Conflict,
            "{name} was changed by someone else: it is at version {current}, not {version}; look at it again"
        );
    }
    if options.kind.is_some_and(|kind| kind != record.definition.kind()) {
        refuse!(
            Invalid,
            "the kind of {name} cannot be altered; delete it and create it again, which keeps its tidemark"
        );
    }
    let old_start = record.definition.start;
    let definition = record.definition.with(options)?;
    redefine(&mut record, definition, options.allow_reuse)?;
    let start = record.definition.start;
    if let Some(free) = record.first_free().filter(|_| start != old_start) {
        if record.definition.distance(free, start) >= 0 {
            record.move_to(start.into());
        } else {
            notes.push(format!(
                "{name} is past {start} already, so the new start moves nothing. Only a restart goes back."
            ));
        }
    }
    let next = record.upcoming();
    if record.definition.distance(record.definition.beginning(), next) < 0 {
        refuse!(Invalid, "the next ID of {name}, {next}, would be outside the new bounds; advance it first");
    }
    Ok(record)
}

/// Swaps the definition under a position, unless that could repeat an ID.
fn redefine(record: &mut Record, new: Definition, allow_reuse: bool) -> Result<()> {
    let name = &record.name;
    if record.first_free().is_some() && new.step.signum() != record.definition.step.signum() {
        refuse!(
            WouldReissue,
            "{name} has reserved IDs, and a step of {} would turn back over them; keep its direction, or use another name",
            new.step
        );
    }
    if record.wrapped && record.definition.cycle && !new.cycle {
        if !allow_reuse {
            refuse!(
                WouldReissue,
                "{name} has wrapped, so the IDs ahead were issued before; allow reuse to switch cycle off"
            );
        }
        record.wrapped = false;
    }
    let end = new.end();
    if let Some(tidemark) = record.tidemark.filter(|tidemark| new.distance(*tidemark, end) < 0) {
        refuse!(Invalid, "{name} is reserved through {tidemark}, which is past the new bound, {end}");
    }
    if record.tidemark.is_none()
        && record.definition.layout.is_some()
        && record.definition.layout != new.layout
    {
        // It only marked the time, in a layout that issued nothing.
        record.resume_at = None;
    }
    record.definition = new;
    Ok(())
}

fn advance(mut record: Record, target: Target, notes: &mut Vec<String>) -> Result<Record> {
    let definition = &record.definition;
    let target = match target {
        Target::To(value) => i128::from(value),
        Target::Past(value) => i128::from(value) + i128::from(definition.step.signum()),
    };
    definition.check_within(&format!("the value to advance {} to", record.name), target)?;
    let next = definition.first_reaching(record.upcoming(), target);
    if let Some(seen) = record.rewound {
        if definition.distance(seen.tidemark, next) <= 0 {
            return Err(record.rewound_error(seen));
        }
        record.move_to(next);
        record.take_up_reports();
        return Ok(record);
    }
    if next == record.upcoming() {
        notes.push(format!("{} was there already, so its tidemark stays put.", record.name));
    }
    record.move_to(next);
    Ok(record)
}

fn restart(record: Record, at: Option<i64>, allow_reuse: bool) -> Result<Record> {
    let name = &record.name;
    if let Some(at) = at {
        record.definition.check_within(&format!("the value to restart {name} at"), at.into())?;
    }
    if !allow_reuse {
        refuse!(
            WouldReissue,
            "restarting {name} can issue its IDs again; allow reuse if you mean that, or advance it instead"
        );
    }
    let generation = record.generation.max(record.rewound.map_or(0, |seen| seen.generation));
    Ok(Record {
        version: record.version,
        generation: generation.saturating_add(1),
        resume_at: at,
        extras: record.extras,
        needs: record.needs,
        passwords: record.passwords,
        ..Record::new(record.name, record.definition)
    })
}
