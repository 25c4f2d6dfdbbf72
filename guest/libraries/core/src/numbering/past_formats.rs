//! The formats in which a name has given numbers, here or in the source of an import or a restore.

use crate::format::Format;
use crate::shape::DIGITS_MAX;
use crate::{Record, Result, refuse};

impl Record {
    /// Its format, and the digits of the longest counter that may have been given in it.
    pub(super) fn current_format(&self) -> (String, usize) {
        let highest = match self.tidemark {
            _ if self.definition.kind.is_scattered() => self.definition.max,
            Some(tidemark) if self.definition.step > 0 && self.generation == 0 => tidemark,
            // Its max may have been higher.
            _ => i64::MAX,
        };
        (self.format(), highest.to_string().len().min(DIGITS_MAX))
    }

    /// Takes in the format in which another store has given this sequence's numbers, up to a counter.
    pub(crate) fn import_format(&mut self, format: &str, highest: i64) -> Result<()> {
        if format != self.format() {
            let theirs = (format.to_owned(), highest.to_string().len().min(DIGITS_MAX));
            if self.repeated([&theirs]).is_some() {
                refuse!(
                    WouldReissue,
                    "{} is here already, and could give the numbers of the format {format:?} again; use another name",
                    self.name
                );
            }
            self.remember_format(theirs);
        }
        Ok(())
    }

    pub(crate) fn pause_for_clash(&mut self) {
        self.numbering_mut().has_clashed = true;
        self.definition.paused = true;
    }

    /// Pauses it until a recovery can read its counter.
    pub fn pause_for_unread_counter(&mut self) {
        self.numbering_mut().lacks_margin = true;
        self.definition.paused = true;
    }

    /// Lets it be resumed, now that a recovery has read its counter.
    pub fn note_counter_read(&mut self) {
        self.numbering.iter_mut().for_each(|numbering| numbering.lacks_margin = false);
        self.tidy_numbering();
    }

    pub(super) fn remember_format(&mut self, (format, digits): (String, usize)) {
        let past = &mut self.numbering_mut().past;
        match past.iter_mut().find(|(known, _)| *known == format) {
            Some((_, known)) => *known = digits.max(*known),
            None => past.push((format, digits)),
        }
    }

    /// The first of some formats whose numbers its own could give again.
    pub(super) fn repeated<'a>(
        &self,
        formats: impl IntoIterator<Item = &'a (String, usize)>,
    ) -> Option<&'a str> {
        let could = |(earlier, digits): &&(String, usize)| match Format::from_key(earlier) {
            Ok(earlier) => self.definition.format().could_repeat(self.shortest_reset(), &earlier, *digits),
            Err(_) => true,
        };
        formats.into_iter().find(could).map(|(earlier, _)| &**earlier)
    }

    /// The formats in which another record of this name has given numbers, and of which this one knows less.
    fn unknown_formats(&self, other: &Record) -> Vec<(String, usize)> {
        let is_known = |(format, digits): &(String, usize)| {
            *format == self.format()
                || self.numbering().past.iter().any(|(known, most)| known == format && most >= digits)
        };
        let all = other.numbering().past.iter().cloned().chain([other.current_format()]);
        all.filter(|format| !is_known(format)).collect()
    }

    pub(crate) fn knows_formats_of(&self, other: &Record) -> bool {
        !other.is_used() || self.unknown_formats(other).is_empty()
    }

    /// Whether no position is enough to keep this from repeating what another record of its name has given.
    pub fn clashes_with(&self, other: &Record) -> bool {
        other.is_used()
            && (self.scatter() != other.scatter()
                || (other.has_ledger() && !(self.has_ledger() && self.has_had_schedule_of(other)))
                || self.repeated(&self.unknown_formats(other)).is_some())
    }

    /// Takes in the formats and the periods of another record of this name, as it was at a time.
    pub(crate) fn merge_numbering(&mut self, other: &Record, at_ms: u64) -> Result<()> {
        if other.is_used() {
            self.unknown_formats(other).into_iter().for_each(|format| self.remember_format(format));
        }
        let (theirs, before) = (other.numbering(), self.numbering().periods.clone());
        if theirs.latest > self.numbering().latest {
            self.numbering_mut().latest = theirs.latest;
        }
        match (self.definition.kind.resets(), other.definition.kind.resets()) {
            (false, _) => return Ok(()),
            (true, false) => self.cover_days(other, self.definition.time_zone.day_at(at_ms)?),
            (true, true) => self.numbering_mut().periods.merge(&theirs.periods),
        }
        let own = self.numbering_mut();
        own.is_dated |= theirs.is_dated;
        own.unknown_before = own.unknown_before.max(theirs.unknown_before);
        if own.periods != before && theirs.last_ms > 0 {
            own.last_ms = own.last_ms.min(theirs.last_ms);
        }
        self.sum_up_periods();
        Ok(())
    }
}
