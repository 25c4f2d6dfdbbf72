//! The kinds of sequence. Each has the settings that only it can have, so those that clash cannot be put together.

use crate::calendar::Schedule;
use crate::{Code, Counter, Format, Layout, Options, Reset, Result, YearStart, refuse};

/// What a sequence's IDs are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// They count from a start, in steps.
    Plain {
        /// How its numbers are written.
        format: Option<Format>,
        /// Whether it goes round again at the end of its range.
        cycle: bool,
    },
    /// A row or a sequence in the user's own database counts them.
    Counted(Box<Counter>),
    /// They count from the start again in each period, so only its numbers are unique.
    Resetting {
        /// It tells the periods apart.
        format: Format,
        /// How long a period is.
        reset: Reset,
    },
    /// Each number is recorded with its caller's key, and none is left out.
    Ledger {
        /// How its numbers are written.
        format: Option<Format>,
        /// How long a period is, if it has periods. The format then tells them apart.
        reset: Option<Reset>,
    },
    /// Each value of a range comes once, in an order that looks random.
    Scattered {
        /// How its numbers are written.
        format: Option<Format>,
    },
    /// They tell the time at which they were issued.
    Time(Layout),
}

/// The value of the setting `kind`. Other settings choose among the [`Kind`]s that users know as plain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "documented on Kind")]
pub enum KindName {
    #[default]
    Plain,
    Time,
    Scattered,
}

impl KindName {
    /// Reads `plain`, `time` or `scattered`.
    pub fn parse(text: &str) -> Result<KindName> {
        let unknown = |_| Code::Invalid.error("a sequence's kind is \"plain\", \"time\" or \"scattered\"");
        text.trim().to_ascii_lowercase().parse().map_err(unknown)
    }
}

impl Kind {
    /// This kind with some settings changed. It refuses those that no kind has together.
    pub(crate) fn with(&self, options: &Options) -> Result<Kind> {
        let name = options.kind.unwrap_or(self.name());
        let format = options.format.clone().unwrap_or_else(|| self.format().cloned());
        let year_starts = options.year_starts.unwrap_or(self.year_starts());
        let format = format.map(|format| format.with_year_from(year_starts));
        let kept = format.as_ref().map(|format| format.year_starts).unwrap_or_default();
        if options.year_starts.is_some_and(|given| given != kept) {
            refuse!(
                Invalid,
                "a year that starts on {year_starts} needs a format with {{year}} or {{end-year}} in it"
            );
        }
        let counter = options.counter.clone().unwrap_or_else(|| self.counter().cloned());
        let reset = options.reset.unwrap_or(self.reset());
        let cycle = options.cycle.unwrap_or(self.cycles());
        if name != KindName::Time && options.epoch_ms.or(options.datacenter).or(options.worker).is_some() {
            refuse!(Invalid, "only a sequence of the kind \"time\" has an epoch, a datacenter or a worker");
        }
        if let Some(reset) = reset {
            format.as_ref().unwrap_or(Format::bare()).check_tells_apart(reset)?;
        }
        let kind = match (name, format, reset) {
            (KindName::Time, ..) => Kind::Time(self.layout().unwrap_or_default().with(options)?),
            (KindName::Scattered, format, _) => Kind::Scattered { format },
            (_, format, reset) if options.ledger.unwrap_or(self.has_ledger()) => {
                Kind::Ledger { format, reset }
            }
            (_, Some(format), Some(reset)) => Kind::Resetting { format, reset },
            (_, None, _) if let Some(counter) = &counter => Kind::Counted(Box::new(counter.clone())),
            (_, format, _) => Kind::Plain { format, cycle },
        };
        let clash = match (counter.is_some() && kind.counter().is_none(), cycle && !kind.cycles()) {
            (false, false) => return Ok(kind),
            (true, _) => "have a counter",
            (_, true) => "cycle",
        };
        match kind {
            Kind::Time(_) => Err(Layout::takes_no_range()),
            Kind::Counted(_) => refuse!(Invalid, "a counter cannot {clash}"),
            _ => refuse!(Invalid, "a sequence that {} cannot {clash}", kind.trait_in_words()),
        }
    }

    /// What sets it apart, for a message on a setting that it cannot have.
    pub(crate) fn trait_in_words(&self) -> &'static str {
        match self {
            Kind::Scattered { .. } => "is scattered",
            Kind::Resetting { .. } | Kind::Ledger { reset: Some(_), .. } => "resets",
            Kind::Ledger { .. } => "keeps a ledger",
            Kind::Plain { .. } => "has a format",
            Kind::Counted(_) => "has a counter",
            Kind::Time(_) => "is time-ordered",
        }
    }

    /// What users call it.
    pub fn name(&self) -> KindName {
        match self {
            Kind::Time(_) => KindName::Time,
            Kind::Scattered { .. } => KindName::Scattered,
            _ => KindName::Plain,
        }
    }

    /// Its name and its own settings, as WIT's `layout` has them. `None` for a plain sequence.
    pub fn layout_text(&self) -> Option<String> {
        match self {
            Kind::Time(layout) => Some(layout.to_string()),
            Kind::Scattered { .. } => Some(KindName::Scattered.to_string()),
            _ => None,
        }
    }

    /// How its numbers are written, unless they are just its IDs.
    pub fn format(&self) -> Option<&Format> {
        match self {
            Kind::Plain { format, .. } | Kind::Ledger { format, .. } | Kind::Scattered { format } => {
                format.as_ref()
            }
            Kind::Resetting { format, .. } => Some(format),
            Kind::Counted(_) | Kind::Time(_) => None,
        }
    }

    /// How often it starts again, if it does.
    pub fn reset(&self) -> Option<Reset> {
        match self {
            Kind::Resetting { reset, .. } => Some(*reset),
            Kind::Ledger { reset, .. } => *reset,
            _ => None,
        }
    }

    /// When its years start.
    pub fn year_starts(&self) -> YearStart {
        self.format().map(|format| format.year_starts).unwrap_or_default()
    }

    pub(crate) fn schedule(&self) -> Schedule {
        self.reset().map_or(Schedule::default(), |reset| Schedule {
            reset: Some(reset),
            year_starts: self.year_starts(),
        })
    }

    /// Its counter, if that is in the user's database.
    pub fn counter(&self) -> Option<&Counter> {
        if let Kind::Counted(counter) = self { Some(counter) } else { None }
    }

    /// How its IDs are put together, if they are time-ordered.
    pub fn layout(&self) -> Option<Layout> {
        if let Kind::Time(layout) = self { Some(*layout) } else { None }
    }

    /// Whether it starts again in each period.
    pub fn resets(&self) -> bool {
        self.reset().is_some()
    }

    /// Whether it goes round again at the end of its range.
    pub fn cycles(&self) -> bool {
        matches!(self, Kind::Plain { cycle: true, .. })
    }

    /// Whether it keeps a ledger.
    pub fn has_ledger(&self) -> bool {
        matches!(self, Kind::Ledger { .. })
    }

    /// Whether it is scattered.
    pub fn is_scattered(&self) -> bool {
        matches!(self, Kind::Scattered { .. })
    }

    /// Whether it is time-ordered.
    pub fn is_timed(&self) -> bool {
        matches!(self, Kind::Time(_))
    }
}
