//! Taking over a sequence from another tool.

use crate::location::check_database;
use crate::{
    Change, Feed, KindName, Layout, Name, Options, REQUEST_IDS_MAX, Record, Result, SEQUENCE_FEEDS_MAX,
    Sequence, refuse,
};

/// A sequence as another tool has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// Its name.
    pub name: Name,
    /// Its definition, used only if it is not here yet. The start defaults to `next`, or with a ceiling to
    /// where `next` was counted from, so that the share that is used comes out right.
    pub options: Options,
    /// The first ID that the other tool cannot have issued. `None`: it has none left.
    pub next: Option<i64>,
}

impl Import {
    /// A sequence that counts up by 1.
    pub fn counting_from(name: Name, next: Option<i64>) -> Import {
        Import { name, options: Options::default(), next }
    }

    /// What the sequence is created with, if it is not here yet.
    pub fn creation(&self) -> Options {
        let next = self.next.filter(|_| self.options.kind != Some(KindName::Time));
        let Options { start, step, min, max, warn_at, .. } = self.options;
        let step = step.unwrap_or(1);
        let (beginning, end) = if step > 0 { (min.unwrap_or(1), max) } else { (max.unwrap_or(-1), min) };
        let counted_from = |next: i64| {
            let behind = i128::from(next) - i128::from(beginning);
            let left_over =
                behind.checked_rem(step.into()).filter(|_| behind.signum() == i128::from(step.signum()));
            let first = left_over.and_then(|left_over| (i128::from(beginning) + left_over).try_into().ok());
            first.filter(|_| end.or(warn_at.flatten()).is_some()).unwrap_or(next)
        };
        Options { start: start.or(next.map(counted_from)), ..self.options.clone() }
    }

    /// Makes sure that the record in `slot` exists, and is `margin` IDs past the other tool. It
    /// always writes a tidemark, and only forward, so it can be done twice.
    pub fn apply(&self, slot: &mut Option<Record>, margin: u64, now_ms: u64) -> Result<()> {
        if margin > REQUEST_IDS_MAX {
            refuse!(Invalid, "a margin can be {REQUEST_IDS_MAX} (2^40) at most, not {margin}");
        }
        if self.options.kind == Some(KindName::Scattered)
            || slot.as_ref().is_some_and(|own| own.definition.kind.is_scattered())
        {
            refuse!(
                Invalid,
                "{} is scattered, and without its key no position keeps its IDs from coming again; move it with a backup",
                self.name
            );
        }
        let resets = self.options.reset.flatten().is_some();
        let mut draft = slot.clone();
        if draft.as_ref().is_none_or(|record| record.deleted) {
            // The next period of one that resets does not start where this one has got to.
            let options = if resets { self.options.clone() } else { self.creation() };
            Change::Create(options)
                .apply(&mut draft, &self.name, now_ms)
                .map_err(|error| error.about(&self.name))?;
        }
        let Some(mut record) = draft else { return Ok(()) };
        let entered = record.enter(now_ms)?;
        let (definition, step) = (record.definition.clone(), self.options.step.unwrap_or(1));
        if step.signum() != definition.step.signum() {
            refuse!(
                WouldReissue,
                "{} is here already, and runs in the other direction; use another name",
                self.name
            );
        }
        if self.options.kind == Some(KindName::Time)
            && Some(Layout::default().with(&self.options)?) != definition.kind.layout()
        {
            refuse!(
                Invalid,
                "{} is here already, with another kind, epoch, datacenter, worker or bits; alter it, or use another name",
                self.name
            );
        }
        record.add_feeds(self.options.feeds.as_deref().unwrap_or_default())?;
        if let Some(Some(format)) = &self.options.format {
            // In its other periods, or on its way down, it may have had any counter.
            record.import_format(
                &format.clone().with_year_from(self.options.year_starts.unwrap_or_default()).key(),
                self.next.filter(|_| step > 0 && !resets).unwrap_or(i64::MAX),
            )?;
        }
        // A time-ordered sequence's margin is the clock.
        let margin = if definition.kind.is_timed() { 0 } else { margin };
        // An exhausted source may have had a nearer bound than we have.
        let end = if step > 0 { self.options.max } else { self.options.min }.unwrap_or(definition.end());
        let next = self.next.map_or(i128::from(end) + i128::from(step.signum()), i128::from);
        let free = next + i128::from(step) * i128::from(margin);
        if record.first_free().is_none_or(|own| definition.distance(own, free) > 0) {
            record.move_to(definition.first_reaching(record.upcoming(), free));
        }
        record.outdate_supplies_through(free - 1);
        record.pull_up(now_ms);
        record.check_not_ahead(slot.as_ref(), now_ms, 0)?;
        if record.tidemark.is_none()
            && let Ok(previous) = (record.upcoming() - i128::from(definition.step)).try_into()
        {
            record.cover(previous);
        }
        record.leave(entered);
        definition.today(now_ms)?.into_iter().for_each(|today| record.carry_on_from(today));
        if slot
            .as_ref()
            .is_some_and(|old| old.version == record.version && (*old != record || old.may_be_held()))
        {
            record.version += 1;
        }
        *slot = Some(record);
        Ok(())
    }
}

impl From<Sequence> for Import {
    fn from(sequence: Sequence) -> Import {
        Import { options: sequence.definition.options(), next: sequence.first_free(), name: sequence.name }
    }
}

impl Record {
    /// Adds to the columns that it feeds, as far as there is room.
    fn add_feeds(&mut self, given: &[Feed]) -> Result<()> {
        let mut all = self.definition.feeds.clone();
        for feed in given {
            check_database(feed.url())?;
            feed.clone().add_to(&mut all);
        }
        all.truncate(SEQUENCE_FEEDS_MAX);
        self.definition.feeds = Feed::keeping_passwords(&all, &[]);
        Ok(())
    }
}
