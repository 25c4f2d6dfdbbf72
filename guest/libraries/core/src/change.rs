//! What an operator can do to a sequence.

use crate::timed::ISSUED_AHEAD_MS_MAX;
use crate::{
    Advance, Date, Definition, Kind, Meaning, Name, Options, Outcome, Record, Result, Target, not_found,
    refuse,
};

/// What a change means for the IDs that are in memory.
pub const HOLDERS_NOTE: &str =
    "Programs that are running keep the IDs that they already have. Servers drop theirs within two seconds.";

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
    /// The same, by a number or with a reason.
    AdvanceBy(Advance),
    /// Move it anywhere, and so repeat IDs.
    Restart {
        /// The next ID. `None`: the start.
        at: Option<i64>,
        /// Without this the restart is refused.
        allow_reuse: bool,
    },
    /// Remove it, keeping its tidemark.
    Delete,
    /// Bring a deleted sequence back as it last stood. It goes on from its tidemark.
    Undelete,
}

impl Change {
    /// The change that pauses a sequence, or resumes it.
    pub fn pausing(paused: bool) -> Change {
        Change::alter(Options { paused: Some(paused), ..Options::default() })
    }

    /// The change that alters a sequence, whichever version it is at.
    pub fn alter(options: Options) -> Change {
        Change::Alter { options, version: None }
    }

    /// The change that moves a sequence past an ID, even one that looks like a number in its format.
    pub fn past_id(id: i64) -> Change {
        Change::AdvanceBy(Advance { meaning: Some(Meaning::Id), ..Target::Past(id).into() })
    }

    /// The advance that it is, if it is one.
    pub fn advance(&self) -> Option<Advance> {
        match self {
            Change::Advance(target) => Some((*target).into()),
            Change::AdvanceBy(advance) => Some(advance.clone()),
            _ => None,
        }
    }

    /// Makes the change to the record in `slot`. On an error, `slot` is as it was.
    pub fn apply(&self, slot: &mut Option<Record>, name: &Name, now_ms: u64) -> Result<Outcome> {
        let (old, mut notes) = (slot.as_ref(), Vec::new());
        old.map_or(Ok(()), Record::check_known)?;
        let mut record = self.begin(old, name)?;
        if *self == Change::Undelete {
            record.pull_up(now_ms);
            notes.extend(record.definition.paused.then(|| "It was paused, and still is.".into()));
        } else {
            self.edit(&mut record, now_ms, &mut notes)?;
            self.finish(&mut record, old, now_ms, &mut notes)?;
        }
        // An advance that moves nothing still counts: a server may hold IDs short of its target.
        let is_advance = self.advance().is_some();
        if let Some(old) = old.filter(|old| record != **old || is_advance) {
            let is_held = old.tidemark.is_some() && !old.deleted && !old.has_ledger();
            if is_held && (is_advance || concerns_holders(old, &record)) {
                notes.push(HOLDERS_NOTE.into());
            }
            record.version += 1;
        }
        let sequence = record.view_at(now_ms);
        if let Some(number) = sequence.next_number(now_ms).filter(|_| !record.deleted) {
            notes.insert(0, format!("Its next number is {number}."));
        }
        *slot = Some(record);
        Ok(Outcome { sequence, notes })
    }

    /// Changes the definition and the position.
    fn edit(&self, record: &mut Record, now_ms: u64, notes: &mut Vec<String>) -> Result<()> {
        let definition = match self {
            Change::Create(options) => Definition::new(options)?,
            // A scattered sequence starts at its min.
            Change::Alter { options, .. } if record.definition.kind.is_scattered() => record
                .definition
                .with(&Options { start: options.start.or(options.min), ..options.clone() })?,
            Change::Alter { options, .. } => record.definition.with(options)?,
            _ => record.definition.clone(),
        };
        if let Some(advance) = self.advance() {
            return advance_period(record, &advance, now_ms, notes);
        }
        if let Some(begins) = record.end_era(&definition, now_ms)? {
            notes.push(format!(
                "Its counter carries on until the new reset's first period, which begins on {begins}."
            ));
        }
        // It is the new definition that says which period is meant.
        record.carry_position(&definition, now_ms)?;
        let entered = definition.today(now_ms)?.map(|today| {
            record.enter_day(record.numbering().period(definition.kind.schedule(), today), today, now_ms)
        });
        match self {
            Change::Create(options) => create(record, definition, options, notes)?,
            Change::Alter { options, .. } => alter(record, definition, options, notes)?,
            Change::Restart { at, allow_reuse } => restart(record, *at, *allow_reuse, now_ms)?,
            _ => record.deleted = *self == Change::Delete,
        }
        record.leave(entered);
        Ok(())
    }

    /// Checks an edited record against the old one, and completes it.
    fn finish(
        &self,
        record: &mut Record,
        old: Option<&Record>,
        now_ms: u64,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let allow_reuse = self.options().is_some_and(|options| options.allow_reuse);
        record.check_supplies(old, allow_reuse)?;
        record.check_numbering(old, allow_reuse)?;
        if let Some(start) = self.options().and_then(|options| options.year_starts) {
            notes.push(format!("Its years start on {}.", start.in_words()));
        }
        if self.options().is_some() && record.has_ledger() {
            let today = record.date_at(now_ms)?;
            record.check_era_of(today.0)?;
            let closed = record.definition.closed_through.filter(|closed| *closed >= today);
            notes.extend(closed.map(|closed| {
                format!("It is closed through {closed}, so until then it refuses today's date too.")
            }));
        }
        record.check_databases(old)?;
        record.tidy_numbering();
        let scattered_range = |record: &Record| {
            let Definition { min, max, step, .. } = record.definition;
            record.definition.kind.is_scattered().then_some((min, max, step))
        };
        if scattered_range(record).is_some() && old.and_then(scattered_range) != scattered_range(record) {
            notes.push("Back the store up now: no earlier backup can carry this scattered sequence on. Its IDs are no secrets.".into());
        }
        if let Kind::Counted(counter) = &mut record.definition.kind {
            counter.name_row(&record.name);
        }
        let has_new_layout =
            old.is_some_and(|old| old.definition.kind.layout() != record.definition.kind.layout());
        if matches!(self, Change::Create(_)) || has_new_layout {
            record.pull_up(now_ms);
        }
        let leeway_ms = if self.is_past() { ISSUED_AHEAD_MS_MAX } else { 0 };
        record.check_not_ahead(old, now_ms, leeway_ms)
    }

    /// The record to work on, unless this cannot be done to it.
    fn begin(&self, old: Option<&Record>, name: &Name) -> Result<Record> {
        let live = old.filter(|record| !record.deleted);
        let record = match (self, live) {
            (Change::Create(_), Some(live)) => {
                refuse!(AlreadyExists, "the sequence {} exists already", live.name)
            }
            (Change::Create(_), None) => {
                let last = old.cloned().unwrap_or_else(|| Record::new(name.clone(), Definition::default()));
                return Ok(Record { name: name.clone(), deleted: false, ..last });
            }
            (Change::Undelete, Some(live)) => {
                refuse!(AlreadyExists, "the sequence {} is not deleted", live.name)
            }
            (Change::Undelete, None) => match old.filter(|record| !record.is_only_reported()) {
                Some(last) => return Ok(Record { deleted: false, ..last.clone() }),
                None => refuse!(
                    NotFound,
                    "there is no deleted sequence {name}; `seqmark list --deleted` lists them"
                ),
            },
            (_, live) => live.ok_or_else(|| not_found(name))?,
        };
        let (name, current) = (&record.name, record.version);
        match self {
            Change::Advance(_) | Change::AdvanceBy(_) | Change::Restart { .. }
                if record.counter().is_some_and(|counter| counter.kind.is_native()) =>
            {
                refuse!(
                    Invalid,
                    "{name} is a native sequence that others may be using, and Seqmark never sets one; move it in its database"
                )
            }
            _ if record.definition.kind.is_scattered()
                && (self.is_past() || matches!(self, Change::Restart { at: Some(_), .. })) =>
            {
                refuse!(
                    Invalid,
                    "{name} is scattered, so its IDs have no order to go by; `advance --to` moves its position, and skips as many IDs"
                )
            }
            Change::Restart { .. } if record.has_ledger() => {
                refuse!(Invalid, "{name} keeps a ledger, in which no number comes twice; use another name")
            }
            Change::Alter { version: Some(version), .. } if *version != current => refuse!(
                Conflict,
                "{name} was changed by someone else: it is at version {current}, not {version}; look at it again"
            ),
            Change::Alter { options, .. }
                if options.kind.is_some_and(|kind| kind != record.definition.kind.name()) =>
            {
                refuse!(
                    Invalid,
                    "the kind of {name} cannot be altered; delete it and create it again, which keeps its tidemark"
                )
            }
            _ => Ok(record.clone()),
        }
    }

    fn is_past(&self) -> bool {
        self.advance().is_some_and(|advance| advance.is_past)
    }

    /// The settings of a create or an alter.
    pub fn options(&self) -> Option<&Options> {
        if let Change::Create(options) | Change::Alter { options, .. } = self { Some(options) } else { None }
    }

    /// The verb, as the CLI and the audit trail spell it.
    pub fn verb(&self) -> &'static str {
        self.words().0
    }

    /// The verb, and the same once it is done.
    pub(crate) fn words(&self) -> (&'static str, &'static str) {
        match self {
            Change::Create(_) => ("create", "Created"),
            Change::Alter { .. } if *self == Change::pausing(true) => ("pause", "Paused"),
            Change::Alter { .. } if *self == Change::pausing(false) => ("resume", "Resumed"),
            Change::Alter { .. } => ("alter", "Altered"),
            Change::Advance(_) | Change::AdvanceBy(_) => ("advance", "Advanced"),
            Change::Restart { .. } => ("restart", "Restarted"),
            Change::Delete => ("delete", "Deleted"),
            Change::Undelete => ("undelete", "Undeleted"),
        }
    }
}

/// Whether it matters that IDs from before a change are still in memory.
fn concerns_holders(old: &Record, new: &Record) -> bool {
    let Definition { paused, feeds, time_zone, .. } = old.definition.clone();
    let definition = Definition { paused, feeds, time_zone, ..new.definition.clone() };
    new.definition.paused || Record { definition, ..new.clone() } != *old
}

fn create(
    record: &mut Record,
    definition: Definition,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<()> {
    let old_step = record.definition.step;
    if old_step > 1 && options.step.is_none() && !record.definition.kind.is_timed() {
        refuse!(
            WouldReissue,
            "{} had a step of {old_step} before it was deleted, and the IDs in between may be another shard's; undelete it, or give a step",
            record.name
        );
    }
    redefine(record, definition, options.allow_reuse)?;
    if let Some(free) = record.first_free() {
        // On the new definition's own progression: a shard's stripe must stay its stripe.
        let start = record.definition.start.into();
        let next = record.definition.first_reaching(start, free);
        record.move_to(next);
        if next != start {
            notes.push(format!("{} existed before, so it carries on from its old tidemark.", record.name));
        }
    }
    Ok(())
}

fn alter(
    record: &mut Record,
    definition: Definition,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<()> {
    let (name, old_start) = (record.name.clone(), record.definition.start);
    redefine(record, definition, options.allow_reuse)?;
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
    Ok(())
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
    if record.wrapped && record.definition.kind.cycles() && !new.kind.cycles() {
        if !allow_reuse {
            refuse!(
                WouldReissue,
                "{name} has wrapped, so the IDs ahead were issued before; allow reuse to switch cycle off"
            );
        }
        record.wrapped = false;
    }
    let end = new.end();
    // A scattered sequence's tidemark is a position. Its range is checked as a whole.
    if let Some(tidemark) =
        record.tidemark.filter(|tidemark| new.distance(*tidemark, end) < 0 && !new.kind.is_scattered())
    {
        refuse!(Invalid, "{name} is reserved through {tidemark}, which is past the new bound, {end}");
    }
    if record.tidemark.is_none()
        && record.definition.kind.is_timed()
        && record.definition.kind.layout() != new.kind.layout()
    {
        // It only marked the time, in a layout that issued nothing.
        record.resume_at = None;
    }
    record.definition = new;
    Ok(())
}

/// Advances the period that a number belongs to, or else the current one.
fn advance_period(
    record: &mut Record,
    advance: &Advance,
    now_ms: u64,
    notes: &mut Vec<String>,
) -> Result<()> {
    let found @ (date, _) = advance.read(record)?;
    let Some(today) = record.definition.today(now_ms)? else { return advance.apply(record, found, notes) };
    let period = record.period(date.map_or(today, |Date(day)| day));
    let day = date.map_or(today, |Date(day)| if period.contains(&today) { day.max(today) } else { day });
    let entered = record.enter_day(period.clone(), day, now_ms);
    advance.apply(record, found, notes)?;
    if !period.contains(&today) {
        let next = record.upcoming().try_into().map(|next| record.definition.format().number_on(day, next));
        notes.extend(next.map(|next| format!("In that number's period, the next is {next}.")));
    }
    record.leave(Some(entered));
    if date.is_some() && advance.is_past {
        record.carry_on_from(day.min(today));
    }
    Ok(())
}

fn restart(record: &mut Record, at: Option<i64>, allow_reuse: bool, now_ms: u64) -> Result<()> {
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
    let generation = record.generation.max(record.rewound.map_or(0, |seen| seen.split().1.generation));
    (record.generation, record.wrapped) = (generation.saturating_add(1), false);
    (record.tidemark, record.resume_at, record.rewound, record.reporters) = (None, at, None, Vec::new());
    if record.definition.kind.resets() {
        // Only this period starts at another value.
        let today = record.definition.time_zone.day_at(now_ms)?;
        let periods = &mut record.numbering_mut().periods;
        *periods = Default::default();
        at.into_iter().for_each(|at| periods.raise(today..=today, at - 1));
    }
    Ok(())
}
