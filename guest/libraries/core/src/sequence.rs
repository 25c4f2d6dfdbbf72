//! A sequence as users see it, and which IDs and numbers it could still give.

use crate::date::Day;
use crate::error::not_found;
use crate::timed::REACH_BACK_MS;
use crate::{Activity, Definition, IdSet, Kind, Name, Record, Result};

/// A sequence as users see it.
#[derive(Clone, Debug, PartialEq)]
pub struct Sequence {
    /// As first spelled.
    pub name: Name,
    /// Its settings.
    pub definition: Definition,
    /// Rises with every change but a reservation.
    pub version: u64,
    /// The last ID reserved. `None` before the first block, and after a restart.
    pub tidemark: Option<i64>,
    /// The first ID of the next block. `None` if the sequence is exhausted.
    pub next: Option<i64>,
    /// How many IDs can be reserved before the end of the range, or `u64::MAX` if there are more.
    pub left: u64,
    /// If the store was rewound, the furthest ID known to be reserved.
    pub rewound: Option<i64>,
    /// The lowest and the highest ID that a holder has reserved to issue later. It may still have any of them.
    pub lent: Option<[i64; 2]>,
    /// How it is being used, where the store keeps track.
    pub activity: Option<Activity>,
}

impl Sequence {
    /// The sequence in a record that a store may not have.
    pub fn of(record: Option<&Record>, name: &Name) -> Result<Sequence> {
        record.and_then(Record::sequence).ok_or_else(|| not_found(name))
    }

    /// What its IDs are.
    pub fn kind(&self) -> &Kind {
        &self.definition.kind
    }

    /// Every setting and the position by name, as text. What has no value is empty.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        self.definition.fields(&[("tidemark", self.tidemark), ("next", self.next), ("rewound", self.rewound)])
    }

    /// An ID as the number that it would be at a time, if the sequence has a format.
    pub fn number(&self, id: i64, now_ms: u64) -> Option<String> {
        Some(self.kind().format()?.number_on(self.today(now_ms)?, id))
    }

    /// The number that comes next, if it has a format and IDs left, and is not scattered.
    pub fn next_number(&self, now_ms: u64) -> Option<String> {
        self.number(self.next.filter(|_| !self.kind().is_scattered())?, now_ms)
    }

    fn today(&self, now_ms: u64) -> Option<Day> {
        self.definition.time_zone.day_at(now_ms).ok()
    }

    /// Whether an ID lies ahead on its path, short of a wrap or a restart. If it is scattered, any in its range may.
    pub fn could_issue(&self, id: i64) -> bool {
        let definition = &self.definition;
        match (self.kind(), self.next) {
            (Kind::Scattered { .. }, _) => (definition.min..=definition.max).contains(&id),
            (_, None) => false,
            (Kind::Time(layout), Some(next)) => {
                self.tidemark.is_none_or(|tidemark| id > tidemark)
                    && layout.id(layout.counter_reaching(id.into())) == id
                    && layout.time_of(id.into()) + REACH_BACK_MS >= layout.time_of(next.into())
            }
            (_, Some(next)) => IdSet::stepping(next, definition.step, definition.end()).contains(id),
        }
    }

    /// A set that has every ID which it [could issue](Self::could_issue), unless it is exhausted or scattered.
    pub fn ids_ahead(&self) -> Option<IdSet> {
        let next = self.next?;
        match self.kind() {
            Kind::Scattered { .. } => None,
            Kind::Time(layout) => {
                Some(layout.ids_from(self.tidemark.map_or(0, |tidemark| tidemark.saturating_add(1))))
            }
            _ => Some(IdSet::stepping(next, self.definition.step, self.definition.end())),
        }
    }

    /// Whether a running program may have reserved an ID, and have yet to issue it.
    pub fn may_be_held(&self, id: i64) -> bool {
        self.lent.is_some_and(|[lowest, highest]| (lowest..=highest).contains(&id))
    }

    /// The counter in a number, if that has this sequence's format and [may be held](Self::may_be_held).
    pub fn may_hold(&self, number: &str, now_ms: u64) -> Option<i64> {
        let (day, counter) = self.definition.format().read(number)?;
        let today = self.today(now_ms)?;
        // A block ends with its period.
        let is_current = self.kind().schedule().around(today).contains(&day);
        (is_current && self.may_be_held(counter)).then_some(counter)
    }

    /// The counter in a number, if that has this sequence's format and could still be issued.
    pub fn could_give(&self, number: &str, now_ms: u64) -> Option<i64> {
        let (day, counter) = self.definition.format().read(number)?;
        let today = self.today(now_ms)?;
        let is_ahead = match self.kind().schedule().around(today).contains(&day) {
            true => self.could_issue(counter),
            false => day > today,
        };
        is_ahead.then_some(counter)
    }

    /// The ID from which another store could go on. It is past any that a holder has reported.
    pub fn first_free(&self) -> Option<i64> {
        let (next, definition) = (self.next?, &self.definition);
        let Some(seen) = self.rewound else { return Some(next) };
        let free = seen.checked_add(definition.step)?;
        Some(if definition.distance(next, free) > 0 { free } else { next })
    }
}
