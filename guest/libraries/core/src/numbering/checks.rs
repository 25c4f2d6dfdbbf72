//! The changes that would give a number again.

use crate::periods::GENERATION_BITS;
use crate::{Record, Result, refuse};

/// The most formats that one name has had, besides the one that it has.
const PAST_FORMATS_MAX: usize = 32;

impl Record {
    /// Checks what a change has made of `old`, and remembers a format that it has given up.
    pub(crate) fn check_numbering(&mut self, old: Option<&Record>, allow_reuse: bool) -> Result<()> {
        if self.definition.kind.resets() && self.generation >> (GENERATION_BITS - 1) > 0 {
            refuse!(Invalid, "a sequence that resets cannot have wrapped so often");
        }
        if !self.definition.kind.is_scattered() {
            self.numbering.iter_mut().for_each(|numbering| numbering.key = None);
        }
        let name = self.name.clone();
        if self.numbering().has_clashed && !self.definition.paused {
            if !allow_reuse || old.is_some_and(|old| old.deleted) {
                refuse!(
                    WouldReissue,
                    "{name} would repeat what a restored backup's {name} has given; use another name, or resume it with --allow-reuse"
                );
            }
            self.numbering_mut().has_clashed = false;
        }
        if self.numbering().lacks_margin && !self.definition.paused {
            if !allow_reuse {
                refuse!(
                    WouldReissue,
                    "a recovery could not read the counter or a supply of {name}, so no margin covers it; recover again, or resume it with --allow-reuse"
                );
            }
            self.numbering_mut().lacks_margin = false;
        }
        // Only a report is left of one that the store has lost, and so its key is gone.
        let used =
            old.filter(|old| old.is_used() || (old.rewound.is_some() && self.definition.kind.is_scattered()));
        let Some(old) = used else { return Ok(()) };
        match (old.definition.kind.is_scattered(), self.definition.kind.is_scattered()) {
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
        let (was, is) = (&old.definition, &self.definition);
        let keeps_terms = if is.kind.resets() { is.min == was.min } else { !was.kind.resets() };
        if was.kind.has_ledger() && !(is.kind.has_ledger() && keeps_terms) {
            refuse!(
                Invalid,
                "{name} has a ledger with entries, so it must keep that and, if it resets, a reset and its min; or use another name"
            );
        }
        if old.definition.kind.format() != self.definition.kind.format() {
            self.remember_format(old.current_format());
        } else if old.definition.kind.reset() == self.definition.kind.reset() {
            return Ok(());
        }
        if let Some(earlier) = self.repeated(&self.numbering().past).filter(|_| !allow_reuse) {
            let shown = |key: &str| match key.split_once('\t') {
                Some((format, start)) => format!("{format:?} with years from {start}"),
                None => format!("{:?}", if key.is_empty() { "{n}" } else { key }),
            };
            refuse!(
                WouldReissue,
                "the format {} could give a number that {name} has given as {}; make their fixed text differ",
                shown(&self.format()),
                shown(earlier)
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
