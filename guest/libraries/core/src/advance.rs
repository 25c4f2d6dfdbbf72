//! Moving a sequence forward, to or past an ID or a number.

use crate::{Date, Fate, Meaning, REASON_CHARS_MAX, Read, Record, Result, parse_number, refuse};

/// Where to advance a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// The next ID is to be this or further on.
    To(i64),
    /// The next ID is to be further on than this, such as a table's `MAX(id)`.
    Past(i64),
}

/// An advance as someone has typed it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Advance {
    /// An ID, or a number in the sequence's format. A number moves the period that it belongs to.
    pub value: String,
    /// Whether the value itself is used up, as the last number of another system is.
    pub is_past: bool,
    /// Without this, a value that could be either is refused.
    pub meaning: Option<Meaning>,
    /// For a ledger, which lists it beside the numbers that are passed over.
    pub reason: Option<String>,
}

impl From<Target> for Advance {
    fn from(target: Target) -> Advance {
        let (Target::To(id) | Target::Past(id)) = target;
        Advance { value: id.to_string(), is_past: matches!(target, Target::Past(_)), ..Advance::default() }
    }
}

impl Advance {
    /// Past the last number that another system has given.
    pub fn past_number(number: &str) -> Advance {
        Advance { value: number.into(), is_past: true, meaning: Some(Meaning::Number), reason: None }
    }

    /// Its counter, and its date if it is a number.
    pub(crate) fn read(&self, record: &Record) -> Result<(Option<Date>, i64)> {
        let (name, value, reader) = (&record.name, self.value.trim(), record.reader());
        let number = || reader.number(value).map(|(date, counter)| (Some(date), counter));
        let found = match (self.meaning, reader.read(value)) {
            (Some(Meaning::Number), _) => number(),
            (None, Some(Read::Number(date, counter))) => Some((Some(date), counter)),
            (None, Some(Read::Either(counter, id))) => refuse!(
                Invalid,
                "{value} could be the ID {id}, or the number that {name} writes for {counter}; say which, with `--as id` or `--as number`"
            ),
            (None, None) if record.definition.kind.format().is_some() => None,
            _ => Some((None, parse_number(value)?)),
        };
        match found {
            Some((Some(_), _)) if record.definition.kind.is_scattered() => {
                refuse!(Invalid, "{name} is scattered, so its numbers have no order to go by")
            }
            Some(found) => Ok(found),
            None => {
                let (shown, format) =
                    (String::from_iter(value.chars().take(200)), record.definition.format().as_str());
                refuse!(
                    Invalid,
                    "{shown:?} is no number of {name}, whose format is {:?}",
                    if format.is_empty() { "{n}" } else { format }
                )
            }
        }
    }

    /// What becomes of the numbers that it passes over.
    pub fn fate(&self, record: &Record) -> Fate {
        let is_number =
            self.meaning != Some(Meaning::Id) && record.reader().number(self.value.trim()).is_some();
        if self.is_past && is_number { Fate::Earlier } else { Fate::Skipped }
    }

    /// Moves a record that has entered the period.
    pub(crate) fn apply(
        &self,
        record: &mut Record,
        (date, value): (Option<Date>, i64),
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let (name, definition) = (&record.name, &record.definition);
        if let Some(reason) = &self.reason {
            if !record.has_ledger() {
                refuse!(Invalid, "{name} keeps no ledger, and so no reasons; leave that out");
            } else if reason.trim().is_empty() || reason.chars().nth(REASON_CHARS_MAX).is_some() {
                refuse!(Invalid, "a reason has from 1 to {REASON_CHARS_MAX} characters");
            }
        }
        if let Some(closed) = definition
            .closed_through
            .filter(|_| date.is_some_and(|date| record.period_of(date) < record.open_from()))
        {
            refuse!(Invalid, "{name} is closed through {closed}, so that period cannot be moved");
        }
        let target = i128::from(value) + i128::from(self.is_past) * i128::from(definition.step.signum());
        definition.check_within(&format!("the value to advance {name} to"), target)?;
        let next = definition.first_reaching(record.upcoming(), target);
        record.outdate_supplies_through(target - 1);
        if let Some(seen) = record.rewound {
            if record.definition.distance(seen.tidemark, next) <= 0 {
                return Err(record.rewound_error(seen));
            }
            record.move_to(next);
            record.take_up_reports(record.tidemark);
            return Ok(());
        }
        if next == record.upcoming() {
            notes.push(format!("{} was there already, so its tidemark stays put.", record.name));
        }
        record.move_to(next);
        if let Some(Date(day)) = date.filter(|_| record.definition.format().is_dated()) {
            record.numbering_mut().latest = record.numbering().latest.max(day);
            if record.definition.kind.resets() {
                // So that the period is known, even if it has had no number.
                record.raise_tidemark(next - 1);
            }
        }
        Ok(())
    }
}
