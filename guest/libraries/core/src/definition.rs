//! What a sequence is, and the settings that make or change one.

use std::fmt;

use crate::{
    Count, Counter, DESCRIPTION_CHARS_MAX, Date, Dates, Feed, Format, Kind, KindName, Layout, Name,
    REQUEST_IDS_MAX, Reset, Result, YearStart, Zone, refuse,
};

/// How many IDs a holder reserves at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum BlockSize {
    /// As many as last about ten seconds.
    #[default]
    Auto,
    /// Exactly this many, with nothing fetched ahead.
    Fixed(Count),
}

impl BlockSize {
    /// Reads `auto` or a number.
    pub fn parse(text: &str) -> Result<BlockSize> {
        if text.trim().eq_ignore_ascii_case("auto") {
            return Ok(BlockSize::Auto);
        }
        match Count::parse(text) {
            Ok(count) => Ok(BlockSize::Fixed(count)),
            Err(_) => refuse!(Invalid, "a block size must be \"auto\" or from 1 to {REQUEST_IDS_MAX} (2^40)"),
        }
    }
}

impl fmt::Display for BlockSize {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            BlockSize::Auto => f.write_str("auto"),
            BlockSize::Fixed(count) => count.get().fmt(f),
        }
    }
}

/// Settings to create or alter a sequence with. What is `None` takes its default, or stays as it
/// is. Start from `Options::default()` and set fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The first ID.
    pub start: Option<i64>,
    /// Not 0. Negative descends.
    pub step: Option<i64>,
    /// The lowest ID.
    pub min: Option<i64>,
    /// The highest ID.
    pub max: Option<i64>,
    /// Whether to go round again at the end of the range.
    pub cycle: Option<bool>,
    /// How many IDs a holder reserves at a time.
    pub block_size: Option<BlockSize>,
    /// Free text.
    pub description: Option<String>,
    /// A ceiling to warn about. `Some(None)` removes it.
    pub warn_at: Option<Option<i64>>,
    /// A counter in the user's own database. `Some(None)` brings it back to the store.
    pub counter: Option<Option<Counter>>,
    /// The configuration file that defines it, and wins at each start of the server.
    pub defined_by: Option<Option<String>>,
    /// Plain, time-ordered or scattered. It cannot be altered.
    pub kind: Option<KindName>,
    /// When a time-ordered sequence's timestamp is 0, in milliseconds since 1970.
    pub epoch_ms: Option<i64>,
    /// With `worker`, tells time-ordered sequences in separate stores apart. From 0 to 31.
    pub datacenter: Option<i64>,
    /// From 0 to 31.
    pub worker: Option<i64>,
    /// How many bits time-ordered IDs have: 63 or 53.
    pub bits: Option<i64>,
    /// How numbers are written. `Some(None)` removes it.
    pub format: Option<Option<Format>>,
    /// How often the counter starts again. `Some(None)`: never.
    pub reset: Option<Option<Reset>>,
    /// Whose date the format and the reset go by.
    pub time_zone: Option<Zone>,
    /// When the year of the format and of a yearly reset starts.
    pub year_starts: Option<YearStart>,
    /// A ledger issues nothing that is dated in this year, month or day, or earlier. `Some(None)` opens them again.
    pub closed_through: Option<Option<Dates>>,
    /// Whether to record each number with its caller's key.
    pub ledger: Option<bool>,
    /// Whether to reserve nothing for now.
    pub paused: Option<bool>,
    /// The columns that get its IDs. A URL with no password keeps the one that it had.
    pub feeds: Option<Vec<Feed>>,
    /// Allows a change that could repeat IDs: switching `cycle` off after a wrap, a format that could give an
    /// earlier number, or giving up a counter that cannot be read.
    pub allow_reuse: bool,
}

/// A sequence's settings, as they took effect.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "documented on Options")]
pub struct Definition {
    pub kind: Kind,
    pub start: i64,
    pub step: i64,
    pub min: i64,
    pub max: i64,
    pub block_size: BlockSize,
    pub description: String,
    pub warn_at: Option<i64>,
    pub defined_by: Option<String>,
    pub time_zone: Zone,
    pub closed_through: Option<Date>,
    pub paused: bool,
    pub feeds: Vec<Feed>,
    /// The keys of settings that a newer release has given it. With any, it can only be looked at.
    pub unknown: Vec<String>,
}

impl Default for Definition {
    fn default() -> Definition {
        Definition {
            kind: Kind::Plain { format: None, cycle: false },
            start: 1,
            step: 1,
            min: 1,
            max: i64::MAX,
            block_size: BlockSize::Auto,
            description: String::new(),
            warn_at: None,
            defined_by: None,
            time_zone: Zone::default(),
            closed_through: None,
            paused: false,
            feeds: Vec::new(),
            unknown: Vec::new(),
        }
    }
}

impl Definition {
    /// A new definition, with PostgreSQL's defaults.
    pub fn new(options: &Options) -> Result<Definition> {
        let mut base = Definition::default();
        if options.step.is_some_and(i64::is_negative) {
            (base.min, base.max) = (i64::MIN, -1);
            base.start = options.max.unwrap_or(base.max);
        } else {
            base.start = options.min.unwrap_or(base.min);
        }
        base.with(options)
    }

    /// This definition with some settings changed, and with the defaults that follow from those.
    pub fn with(&self, options: &Options) -> Result<Definition> {
        options.check_suit(options.kind.unwrap_or(self.kind.name()))?;
        let mut new = self.with_exactly(options)?;
        // A start widens a bound that is at its default, so that `--start 0` just works.
        if options.min.is_none() && new.step > 0 && new.min == 1 {
            new.min = new.start.min(1);
        }
        if options.max.is_none() && new.step < 0 && new.max == -1 {
            new.max = new.start.max(-1);
        }
        if let Some(layout) = new.kind.layout() {
            new.max = options.max.unwrap_or(layout.id_max());
        }
        // A row should show exactly what was asked for.
        if self.kind.counter().is_none() && new.kind.counter().is_some() {
            new.block_size = options.block_size.unwrap_or(BlockSize::Fixed(Count::ONE));
        }
        if let Some(zone) = &options.time_zone {
            new.time_zone = zone.in_its_one_spelling()?;
        }
        new.warn_at = new.warn_at.filter(|ceiling| *ceiling != new.end());
        new.check()?;
        Ok(new)
    }

    /// Like [`with`](Self::with), for settings that a store has completed and checked already.
    pub fn with_exactly(&self, options: &Options) -> Result<Definition> {
        let feeds = options.feeds.as_ref().map(|feeds| Feed::keeping_passwords(feeds, &self.feeds));
        let kind = self.kind.with(options)?;
        let last_day = |dates: Dates| *dates.days(kind.year_starts()).end();
        Ok(Definition {
            closed_through: options.closed_through.map_or(self.closed_through, |dates| dates.map(last_day)),
            kind,
            start: options.start.unwrap_or(self.start),
            step: options.step.unwrap_or(self.step),
            min: options.min.unwrap_or(self.min),
            max: options.max.unwrap_or(self.max),
            block_size: options.block_size.unwrap_or(self.block_size),
            description: options.description.as_ref().unwrap_or(&self.description).clone(),
            warn_at: options.warn_at.unwrap_or(self.warn_at),
            defined_by: options.defined_by.as_ref().unwrap_or(&self.defined_by).clone(),
            time_zone: options.time_zone.as_ref().unwrap_or(&self.time_zone).clone(),
            paused: options.paused.unwrap_or(self.paused),
            feeds: feeds.unwrap_or_else(|| self.feeds.clone()),
            unknown: self.unknown.clone(),
        })
    }

    /// The settings that would define the same IDs elsewhere. A counter stays behind, and so does each
    /// [sparse](crate::Setting::is_sparse) setting that has its default.
    pub fn options(&self) -> Options {
        let layout = self.kind.layout();
        Options {
            kind: Some(self.kind.name()),
            start: Some(self.start),
            step: Some(self.step),
            min: Some(self.min),
            max: Some(self.max),
            cycle: Some(self.kind.cycles()),
            block_size: Some(self.block_size),
            description: Some(self.description.clone()),
            warn_at: Some(self.warn_at),
            epoch_ms: layout.map(Layout::epoch_ms),
            datacenter: layout.map(Layout::datacenter),
            worker: layout.map(Layout::worker),
            bits: layout.map(Layout::bits).filter(|bits| *bits != Layout::default().bits()),
            format: self
                .kind
                .format()
                .map(|format| Some(format.clone().with_year_from(YearStart::default()))),
            year_starts: Some(self.kind.year_starts()).filter(|start| *start != YearStart::default()),
            closed_through: self.closed_through.map(|date| Some(Dates::Day(date))),
            reset: self.kind.reset().map(Some),
            time_zone: Some(self.time_zone.clone()).filter(|zone| *zone != Zone::default()),
            ledger: self.kind.has_ledger().then_some(true),
            paused: self.paused.then_some(true),
            feeds: Some(self.feeds.clone()).filter(|feeds| !feeds.is_empty()),
            counter: None,
            defined_by: None,
            allow_reuse: false,
        }
    }

    fn check(&self) -> Result<()> {
        let Definition { start, step, min, max, .. } = *self;
        if self.kind.layout().is_some_and(|layout| (start, step, min, max) != (1, 1, 1, layout.id_max())) {
            return Err(Layout::takes_no_range());
        }
        if step == 0 {
            refuse!(
                Invalid,
                "the step cannot be 0; use a positive step to ascend, or a negative one to descend"
            );
        }
        if min >= max {
            refuse!(Invalid, "min ({min}) must be less than max ({max})");
        }
        self.check_within("the start", start.into())?;
        if let Some(ceiling) = self.warn_at {
            self.check_within("the ceiling to warn at", ceiling.into())?;
        }
        if self.description.chars().nth(DESCRIPTION_CHARS_MAX).is_some() {
            refuse!(Invalid, "a description cannot be longer than {DESCRIPTION_CHARS_MAX} characters");
        }
        if self.closed_through.is_some() && !self.kind.has_ledger() {
            refuse!(Invalid, "only a ledger has dates to close");
        }
        if let Some(problem) = self.problem_for_its_kind() {
            refuse!(Invalid, "a sequence that {} {problem}", self.kind.trait_in_words());
        }
        self.kind.counter().map_or(Ok(()), Counter::check)
    }

    fn problem_for_its_kind(&self) -> Option<&'static str> {
        let has_no_gaps = self.kind.resets() || self.kind.has_ledger();
        Some(match self.kind {
            _ if has_no_gaps && self.step != 1 => "must have a step of 1",
            _ if (has_no_gaps || self.kind.format().is_some()) && self.min < 0 => "cannot have a min below 0",
            Kind::Scattered { .. } if self.step < 0 => "must have a positive step",
            Kind::Scattered { .. } if self.start != self.min => "has no start; give it a min",
            Kind::Scattered { .. } if self.warn_at.is_some() => "has no ceiling to warn at; give it a max",
            _ => return None,
        })
    }

    /// Refuses if it has a setting of a newer release, which this one would ignore or erase.
    pub fn check_known(&self, name: &Name) -> Result<()> {
        match self.unknown.first() {
            Some(key) => {
                refuse!(Other, "{name} needs the feature `{key}` of a newer Seqmark; upgrade Seqmark")
            }
            None => Ok(()),
        }
    }

    /// The same, without the passwords of its counter and of the columns that it feeds.
    pub(crate) fn without_passwords(mut self) -> Definition {
        if let Kind::Counted(counter) = &mut self.kind {
            counter.password = None;
        }
        self.feeds.iter_mut().for_each(|feed| feed.password = None);
        self
    }

    pub(crate) fn check_within(&self, what: &str, value: i128) -> Result<()> {
        let Definition { min, max, .. } = *self;
        if !(min.into()..=max.into()).contains(&value) {
            refuse!(Invalid, "{what} ({value}) is outside the bounds, min {min} to max {max}");
        }
        Ok(())
    }

    /// Whether each ID of a block is the one before plus 1, as Kettle and Mycat assume.
    pub fn is_consecutive(&self) -> bool {
        self.step == 1
    }

    /// The bound at which a cycle begins.
    pub fn beginning(&self) -> i64 {
        if self.step < 0 { self.max } else { self.min }
    }

    /// The bound that the sequence moves towards.
    pub fn end(&self) -> i64 {
        if self.step < 0 { self.min } else { self.max }
    }

    /// How far `to` lies past `from` in this sequence's direction. Negative if it is behind.
    pub(crate) fn distance(&self, from: impl Into<i128>, to: impl Into<i128>) -> i128 {
        (to.into() - from.into()) * i128::from(self.step.signum())
    }

    /// How many IDs there are from `first` through `last`.
    pub(crate) fn ids_between(&self, first: i128, last: i64) -> i128 {
        match self.distance(first, last) {
            ..0 => 0,
            distance => distance / i128::from(self.step).abs() + 1,
        }
    }

    /// The first value at or past `target` in the progression that starts at `first`.
    pub(crate) fn first_reaching(&self, first: i128, target: i128) -> i128 {
        let stride = i128::from(self.step).abs();
        let steps = (self.distance(first, target).max(0) + stride - 1) / stride;
        first + steps * i128::from(self.step)
    }
}
