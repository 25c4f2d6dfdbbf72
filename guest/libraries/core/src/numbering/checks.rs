//! The settings that do not go together, and the changes that would give a number again.

use crate::error::refuse;
use crate::periods::GENERATION_BITS;
use crate::{FEEDS, Record, Result};

/// The most formats that one name has had, besides the one that it has.
const PAST_FORMATS_MAX: usize = 32;

impl Record {
    /// Refuses settings that do not go together.
    fn check_settings(&self) -> Result<()> {
        let (definition, extras) = (&self.definition, &self.extras);
        let is_strict = extras.resets() || extras.has_ledger();
        let is_special = is_strict || extras.is_scattered();
        let what = match () {
            () if extras.is_scattered() => "is scattered",
            () if extras.resets() => "resets",
            () if extras.has_ledger() => "keeps a ledger",
            () if extras.format().is_some() => "has a format",
            () => return Ok(()),
        };
        let lacking = extras.reset().map(|reset| extras.parsed_format().map(|format| format.lacks(reset)));
        if let Some(part) = lacking.transpose()?.flatten() {
            refuse!(
                Invalid,
                "a sequence that resets needs a format that tells its periods apart; add {{{part}}} to it"
            );
        }
        let problem = match () {
            () if definition.counter.is_some() => "cannot have a counter",
            () if is_special && definition.cycle => "cannot cycle",
            () if is_strict && definition.step != 1 => "must have a step of 1",
            () if (is_strict || extras.format().is_some()) && definition.min < 0 => {
                "cannot have a min below 0"
            }
            () if extras.resets() && self.generation >> (GENERATION_BITS - 1) > 0 => {
                "cannot have wrapped so often"
            }
            () if (extras.resets() || extras.is_scattered()) && extras.get(FEEDS).is_some() => {
                "cannot have its columns checked"
            }
            () if !extras.is_scattered() => return Ok(()),
            () if definition.step < 0 => "must have a positive step",
            () if definition.start != definition.min => "has no start; give it a min",
            () if definition.warn_at.is_some() => "has no ceiling to warn at; give it a max",
            () => return Ok(()),
        };
        refuse!(Invalid, "a sequence that {what} {problem}")
    }

    /// Checks what a change has made of `old`, and remembers a format that it has given up.
    pub(crate) fn check_numbering(&mut self, old: Option<&Record>, allow_reuse: bool) -> Result<()> {
        self.check_settings()?;
        if !self.extras.is_scattered() {
            self.numbering.iter_mut().for_each(|numbering| numbering.key = None);
        }
        let name = self.name.clone();
        if self.numbering().has_clashed && !self.extras.is_paused() {
            if !allow_reuse || old.is_some_and(|old| old.deleted) {
                refuse!(
                    WouldReissue,
                    "{name} would repeat what a restored backup's {name} has given; use another name, or resume it with --allow-reuse"
                );
            }
            self.numbering_mut().has_clashed = false;
        }
        if self.numbering().lacks_margin && !self.extras.is_paused() {
            if !allow_reuse {
                refuse!(
                    WouldReissue,
                    "a recovery could not read the counter of {name}, so no margin covers it; recover again, or resume it with --allow-reuse"
                );
            }
            self.numbering_mut().lacks_margin = false;
        }
        // Only a report is left of one that the store has lost, and so its key is gone.
        let used = old.filter(|old| old.is_used() || (old.rewound.is_some() && self.extras.is_scattered()));
        let Some(old) = used else { return Ok(()) };
        match (old.extras.is_scattered(), self.extras.is_scattered()) {
            (false, true) => refuse!(
                WouldReissue,
                "{name} has been used, and scattered it would give its IDs again; use another name"
            ),
            (true, false) => refuse!(
                WouldReissue,
                "{name} was scattered, and as another kind it would give its IDs again; undelete it, or use another name"
            ),
            _ if old.scatter() != self.scatter() => {
                let was = &old.definition;
                refuse!(
                    WouldReissue,
                    "{name} has reserved scattered IDs, and in another range it would give them again; keep its min {}, max {} and step {}, or use another name",
                    was.min,
                    was.max,
                    was.step
                );
            }
            _ => {}
        }
        // A new min would make a gap in every period, and only one period's could be recorded.
        let terms = |record: &Record| record.extras.reset().map(|reset| (reset, record.definition.min));
        if old.extras.has_ledger() && (!self.extras.has_ledger() || terms(old) != terms(self)) {
            refuse!(
                Invalid,
                "{name} has a ledger with entries, so it must keep that, its reset and, if it resets, its min; or use another name"
            );
        }
        if old.extras.format() != self.extras.format() {
            self.remember_format(old.current_format());
        } else if old.extras.reset() == self.extras.reset() {
            return Ok(());
        }
        if let Some(earlier) = self.repeated(&self.numbering().past).filter(|_| !allow_reuse) {
            let shown = |format: Option<&str>| {
                format!("{:?}", format.filter(|text| !text.is_empty()).unwrap_or("{n}"))
            };
            refuse!(
                WouldReissue,
                "the format {} could give a number that {name} has given as {}; make their fixed text differ",
                shown(self.extras.format()),
                shown(Some(earlier))
            );
        }
        if self.numbering().past.len() > PAST_FORMATS_MAX {
            refuse!(
                Invalid,
                "{name} has had {PAST_FORMATS_MAX} other formats, which is the most; use another name"
            );
        }
        Ok(())
    }
}
