//! What a sequence is: its start, step, bounds and block size.

use std::fmt;

use crate::error::refuse;
use crate::{
    Count, Counter, DESCRIPTION_CHARS_MAX, Kind, Layout, REQUEST_IDS_MAX, Result, SETTINGS, Setting,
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
    pub kind: Option<Kind>,
    /// When a time-ordered sequence's timestamp is 0, in milliseconds since 1970.
    pub epoch_ms: Option<i64>,
    /// With `worker`, tells time-ordered sequences in separate stores apart. From 0 to 31.
    pub datacenter: Option<i64>,
    /// From 0 to 31.
    pub worker: Option<i64>,
    /// Allows a change that could repeat IDs: switching `cycle` off after a wrap, a format that could give an
    /// earlier number, or giving up a counter that cannot be read.
    pub allow_reuse: bool,
}

/// A sequence's settings, as they took effect. The fields are those of [`Options`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[expect(missing_docs, reason = "documented on Options")]
pub struct Definition {
    pub start: i64,
    pub step: i64,
    pub min: i64,
    pub max: i64,
    pub cycle: bool,
    pub block_size: BlockSize,
    pub description: String,
    pub warn_at: Option<i64>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub counter: Option<Box<Counter>>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub defined_by: Option<String>,
    /// `None` for a plain sequence.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub layout: Option<Layout>,
}

impl Default for Definition {
    fn default() -> Definition {
        Definition {
            start: 1,
            step: 1,
            min: 1,
            max: i64::MAX,
            cycle: false,
            block_size: BlockSize::Auto,
            description: String::new(),
            warn_at: None,
            counter: None,
            defined_by: None,
            layout: None,
        }
    }
}

impl Definition {
    /// A new definition, with PostgreSQL's defaults.
    pub fn new(options: &Options) -> Result<Definition> {
        Definition::new_in_bits(options, None)
    }

    pub(crate) fn new_in_bits(options: &Options, bits: Option<i64>) -> Result<Definition> {
        let mut base = Definition::default();
        if options.step.is_some_and(i64::is_negative) {
            (base.min, base.max) = (i64::MIN, -1);
            base.start = options.max.unwrap_or(base.max);
        } else {
            base.start = options.min.unwrap_or(base.min);
        }
        base.with_in_bits(options, bits)
    }

    /// This definition with some settings changed.
    pub fn with(&self, options: &Options) -> Result<Definition> {
        self.with_in_bits(options, None)
    }

    pub(crate) fn with_in_bits(&self, options: &Options, bits: Option<i64>) -> Result<Definition> {
        let layout = Layout::of(self.layout, options, bits)?;
        let start = options.start.unwrap_or(self.start);
        let step = options.step.unwrap_or(self.step);
        // A start widens a bound that is at its default, so that `--start 0` just works.
        let min = if step > 0 && self.min == 1 { start.min(1) } else { self.min };
        let max = if step < 0 && self.max == -1 { start.max(-1) } else { self.max };
        let max = layout.filter(|_| bits.is_some()).map_or(max, Layout::id_max);
        // A row should show exactly what was asked for.
        let gains_counter = self.counter.is_none() && matches!(options.counter, Some(Some(_)));
        let block_size = if gains_counter { BlockSize::Fixed(Count::ONE) } else { self.block_size };
        let mut new = Definition {
            start,
            step,
            min: options.min.unwrap_or(min),
            max: options.max.unwrap_or(max),
            cycle: options.cycle.unwrap_or(self.cycle),
            block_size: options.block_size.unwrap_or(block_size),
            description: options.description.as_ref().unwrap_or(&self.description).clone(),
            warn_at: options.warn_at.unwrap_or(self.warn_at),
            counter: options
                .counter
                .clone()
                .map_or_else(|| self.counter.clone(), |counter| counter.map(Box::new)),
            defined_by: options.defined_by.as_ref().unwrap_or(&self.defined_by).clone(),
            layout,
        };
        new.warn_at = new.warn_at.filter(|ceiling| *ceiling != new.end());
        new.check()?;
        Ok(new)
    }

    fn check(&self) -> Result<()> {
        let Definition { min, max, .. } = *self;
        self.layout.map_or(Ok(()), |layout| layout.check(self))?;
        if self.step == 0 {
            refuse!(
                Invalid,
                "the step cannot be 0; use a positive step to ascend, or a negative one to descend"
            );
        }
        if min >= max {
            refuse!(Invalid, "min ({min}) must be less than max ({max})");
        }
        self.check_within("the start", self.start.into())?;
        if let Some(ceiling) = self.warn_at {
            self.check_within("the ceiling to warn at", ceiling.into())?;
        }
        if self.description.chars().nth(DESCRIPTION_CHARS_MAX).is_some() {
            refuse!(Invalid, "a description cannot be longer than {DESCRIPTION_CHARS_MAX} characters");
        }
        self.counter.as_ref().map_or(Ok(()), |counter| counter.check(self))
    }

    /// The settings that would define the same IDs elsewhere. A counter stays behind.
    pub fn options(&self) -> Options {
        Options {
            start: Some(self.start),
            step: Some(self.step),
            min: Some(self.min),
            max: Some(self.max),
            cycle: Some(self.cycle),
            block_size: Some(self.block_size),
            description: Some(self.description.clone()),
            warn_at: Some(self.warn_at),
            kind: Some(self.kind()),
            epoch_ms: self.layout.map(Layout::epoch_ms),
            datacenter: self.layout.map(Layout::datacenter),
            worker: self.layout.map(Layout::worker),
            ..Options::default()
        }
    }

    /// Plain or time-ordered. Whether it is scattered is one of the [`Extras`](crate::Extras).
    pub fn kind(&self) -> Kind {
        self.layout.map_or(Kind::Plain, |_| Kind::Time)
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

    /// The settings by name, as text: what an audit trail or a review of an edit compares.
    pub fn fields(&self) -> [(&'static str, String); 14] {
        let options = Options { kind: self.layout.map(|_| Kind::Time), ..self.options() };
        let value = |setting: &Setting| Some((setting.key, (setting.field.as_ref()?.get)(&options)));
        let others = [
            ("counter", self.counter.as_ref().map(ToString::to_string)),
            ("defined_by", self.defined_by.clone()),
        ];
        let mut all = SETTINGS.iter().filter_map(value).chain(others);
        std::array::from_fn(|_| {
            all.next().map(|(key, value)| (key, value.unwrap_or_default())).unwrap_or_default()
        })
    }
}
