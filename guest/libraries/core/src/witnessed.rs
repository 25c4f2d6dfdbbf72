//! Merging the record that a machine remembers committing with the store's.

use crate::{Feed, Kind, Record};

impl Record {
    /// This record as a witness keeps it: with no password, and none of the holders' reports, which may be false.
    pub fn witnessed(&self) -> Record {
        Record { rewound: None, reporters: Vec::new(), ..self.clone().without_passwords() }
    }

    /// Whether this is from a later commit than another record of its name.
    pub fn comes_after(&self, other: &Record) -> bool {
        let is_later = (self.generation, self.version) > (other.generation, other.version);
        self.is_ahead_of(Some(other)) || (is_later && !other.is_ahead_of(Some(self)))
    }

    /// Whether it is paused because another history of its name has given other IDs for the same counters.
    pub fn has_clashed(&self) -> bool {
        self.numbering().has_clashed
    }

    /// What a witness's record makes of the store's, or `None` if the store lacks nothing of it.
    ///
    /// The result has the later definition, and is past both positions. If each has a history that the other lacks,
    /// and no position is past both, it is paused.
    pub fn caught_up(self, live: Option<&Record>, now_ms: u64) -> Option<Record> {
        let Some(live) = live else { return Some(self) };
        let is_newer = self.version > live.version;
        let (later, earlier) = if is_newer { (&self, live) } else { (live, &self) };
        let has_its_numbers =
            live.has_clashed() || (live.knows_formats_of(&self) && !live.clashes_with(&self));
        if !is_newer && !self.is_ahead_of(Some(live)) && has_its_numbers {
            return None;
        }
        let mut merged = if self.is_descendant_of(live) { self.clone() } else { later.past(earlier, now_ms) };
        merged.keep_passwords_of(live);
        merged.lend(live.lent);
        (merged.rewound, merged.reporters) = (live.rewound, live.reporters.clone());
        // A merge is no change. If it raised the version, it would hide a change that the next witness has.
        let is_newly_paused = merged.definition.paused && !later.definition.paused;
        Some(Record { version: later.version + u64::from(is_newly_paused), ..merged })
    }

    /// Whether draws and changes can have made this of an earlier record.
    fn is_descendant_of(&self, earlier: &Record) -> bool {
        let has_its_changes = self.version > earlier.version
            || (&self.definition, self.deleted)
                == (&earlier.definition.clone().without_passwords(), earlier.deleted);
        let only_marks_time = earlier.definition.kind.is_timed() && earlier.tidemark.is_none();
        let keeps_floor = self.generation > earlier.generation
            || only_marks_time
            || earlier.first_free().is_none_or(|theirs| {
                self.first_free().is_some_and(|own| self.definition.distance(theirs, own) >= 0)
            });
        has_its_changes
            && keeps_floor
            && !self.undercuts(earlier)
            && self.knows_formats_of(earlier)
            && !self.clashes_with(earlier)
    }

    /// This definition, with a position that is past another record's too.
    fn past(&self, other: &Record, now_ms: u64) -> Record {
        let [own, theirs] = [self, other].map(|record| Record { deleted: false, ..record.clone() });
        let merged = theirs.restored_from(now_ms, Some(&own), 0, now_ms);
        let is_past_both = |merged: &Record| [self, other].iter().all(|each| !each.is_ahead_of(Some(merged)));
        let merged = merged.filter(is_past_both).unwrap_or_else(|| {
            // A new generation, so that neither shows the store to be behind again.
            let mut paused = Record { generation: self.generation.max(other.generation) + 1, ..own };
            paused.pause_for_clash();
            paused
        });
        Record { deleted: self.deleted, ..merged }
    }

    fn keep_passwords_of(&mut self, live: &Record) {
        let definition = &mut self.definition;
        definition.feeds = Feed::keeping_passwords(&definition.feeds, &live.definition.feeds);
        if let (Kind::Counted(own), Some(theirs)) = (&mut definition.kind, live.definition.kind.counter())
            && own.url() == theirs.url()
        {
            own.password.clone_from(&theirs.password);
        }
    }
}
