//! The one table of a sequence's settings. The command's flags, the API's JSON, the columns of an
//! export, the audit trail and the app's form all follow from it.
//!
//! A new setting is a row of [`SETTINGS`] with no `field`, and the rule that reads it.

use crate::error::refuse;
use crate::format::Format;
use crate::{
    BlockSize, DESCRIPTION_CHARS_MAX, FEEDS, FORMAT_CHARS_MAX, Feed, Kind, Options, Result, parse_number,
};

/// What a setting takes. Every value is given as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Takes {
    /// A 64-bit integer.
    Number,
    /// The same, or `none`.
    NumberOrNone,
    /// Milliseconds since 1970, which people may type as a date.
    Time,
    /// A count, or `auto`.
    BlockSize,
    /// `true` or `false`.
    Switch,
    /// Text of at most this many characters.
    Text(usize),
    /// One of some values, each with its label.
    Choice(&'static [(&'static str, &'static str)]),
    /// Columns, as [`Feed::read_all`] takes them.
    Feeds,
}

/// A row of [`SETTINGS`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Setting {
    /// Its name in JSON and CSV. With hyphens for underscores, it is the flag.
    pub key: &'static str,
    /// Its name in the app.
    pub label: &'static str,
    /// What it is for, with no full stop.
    pub help: &'static str,
    /// Its default, in words. Empty if it has no value by default.
    pub default: &'static str,
    /// What it takes.
    pub takes: Takes,
    /// The kinds of sequence that it is for. Empty: all.
    pub(crate) only_for: &'static [Kind],
    /// Where [`Options`] has it. With none it is one of the [`Extras`](crate::Extras).
    pub(crate) field: Option<Field>,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub get: fn(&Options) -> Option<String>,
    pub set: fn(&mut Options, &str) -> Result<()>,
}

macro_rules! field {
    ($name:ident, $parse:expr) => {
        field!($name, $parse, ToString::to_string)
    };
    ($name:ident, $parse:expr, $show:expr) => {
        Some(Field {
            get: |options| options.$name.as_ref().map($show),
            set: |options, text| $parse(text).map(|value| options.$name = Some(value)),
        })
    };
}

const fn row(key: &'static str, label: &'static str, takes: Takes, help: &'static str) -> Setting {
    Setting { key, label, help, default: "", takes, only_for: &[], field: None }
}

const KINDS: Takes =
    Takes::Choice(&[("plain", "Plain numbers"), ("time", "Time-ordered"), ("scattered", "Scattered")]);
const RESETS: Takes =
    Takes::Choice(&[("never", "Never"), ("yearly", "Yearly"), ("monthly", "Monthly"), ("daily", "Daily")]);
const BITS: Takes = Takes::Choice(&[("63", "63"), ("53", "53, for JavaScript")]);
const PLAIN: &[Kind] = &[Kind::Plain];
const TIME: &[Kind] = &[Kind::Time];
const RANGED: &[Kind] = &[Kind::Plain, Kind::Scattered];

/// Every setting but the counter, which has several parts.
pub const SETTINGS: &[Setting] = &[
    Setting {
        default: "plain",
        field: field!(kind, Kind::parse, |kind| kind.as_str().into()),
        ..row(
            "kind",
            "Kind",
            KINDS,
            "`time` gives IDs that tell when they were issued, and `scattered` ones that look random",
        )
    },
    Setting {
        default: "1288834974657",
        only_for: TIME,
        field: field!(epoch_ms, parse_number),
        ..row(
            "epoch",
            "Epoch",
            Takes::Time,
            "For time: when the timestamp is 0, as a date or in milliseconds",
        )
    },
    Setting {
        default: "0",
        only_for: TIME,
        field: field!(datacenter, parse_number),
        ..row("datacenter", "Datacenter", Takes::Number, "For time: tells separate stores apart; 0 to 31")
    },
    Setting {
        default: "0",
        only_for: TIME,
        field: field!(worker, parse_number),
        ..row("worker", "Worker", Takes::Number, "For time: also tells separate stores apart; 0 to 31")
    },
    Setting {
        default: "min, or max if descending",
        only_for: PLAIN,
        field: field!(start, parse_number),
        ..row("start", "Start", Takes::Number, "The first ID")
    },
    Setting {
        default: "1",
        only_for: RANGED,
        field: field!(step, parse_number),
        ..row("step", "Step", Takes::Number, "The distance between IDs; negative descends")
    },
    Setting {
        default: "1, or -2^63 if descending",
        only_for: RANGED,
        field: field!(min, parse_number),
        ..row("min", "Min", Takes::Number, "The lowest ID")
    },
    Setting {
        default: "2^63-1, or -1 if descending",
        only_for: RANGED,
        field: field!(max, parse_number),
        ..row("max", "Max", Takes::Number, "The highest ID")
    },
    Setting {
        only_for: PLAIN,
        field: field!(cycle, parse_switch),
        ..row("cycle", "Cycle", Takes::Switch, "Go round again at the end, repeating IDs")
    },
    Setting {
        default: "auto",
        field: field!(block_size, BlockSize::parse),
        ..row(
            "block_size",
            "Block size",
            Takes::BlockSize,
            "How many IDs a holder reserves at a time; 1 leaves no gaps",
        )
    },
    Setting {
        only_for: PLAIN,
        field: field!(warn_at, parse_number_or_none, |id| id.map(|id| id.to_string()).unwrap_or_default()),
        ..row(
            "warn_at",
            "Warn at",
            Takes::NumberOrNone,
            "A ceiling to warn about, such as 2147483647 for an INT column",
        )
    },
    Setting {
        field: field!(description, |text: &str| Ok(text.to_owned())),
        ..row("description", "Description", Takes::Text(DESCRIPTION_CHARS_MAX), "Free text")
    },
    Setting {
        default: "63",
        only_for: TIME,
        ..row(
            "bits",
            "Bits",
            BITS,
            "For time: 53 gives IDs that JavaScript can hold, with no datacenter or worker",
        )
    },
    Setting {
        only_for: RANGED,
        ..row(
            "format",
            "Format",
            Takes::Text(FORMAT_CHARS_MAX),
            "Numbers such as INV-{year}-{n:6}, from the counter {n:WIDTH}, {year}, {yy}, {month}, {day} and {luhn}",
        )
    },
    Setting {
        default: "never",
        only_for: PLAIN,
        ..row("reset", "Reset", RESETS, "Start the counter again in each period, which the format must show")
    },
    Setting {
        default: "UTC",
        only_for: RANGED,
        ..row(
            "time_zone",
            "Time zone",
            Takes::Text(64),
            "Whose date the format and the reset go by, such as Europe/Berlin",
        )
    },
    Setting {
        only_for: PLAIN,
        ..row(
            "ledger",
            "Ledger",
            Takes::Switch,
            "Record each number with its caller's key, and leave no gaps",
        )
    },
    row(
        "paused",
        "Paused",
        Takes::Switch,
        "Reserve no IDs; running programs keep those that they already have",
    ),
    Setting {
        only_for: &[Kind::Plain, Kind::Time],
        ..row(
            FEEDS,
            "Feeds",
            Takes::Feeds,
            "The columns that get its IDs, to be checked for IDs that it could still issue",
        )
    },
];

fn parse_switch(text: &str) -> Result<bool> {
    match &*text.trim().to_lowercase() {
        "true" | "t" | "yes" | "y" | "1" => Ok(true),
        "false" | "f" | "no" | "n" | "0" | "" => Ok(false),
        _ => refuse!(Invalid, "{text:?} is neither true nor false"),
    }
}

fn parse_number_or_none(text: &str) -> Result<Option<i64>> {
    let is_none = text.trim().is_empty() || text.trim().eq_ignore_ascii_case("none");
    (!is_none).then(|| parse_number(text)).transpose()
}

impl Setting {
    /// The row with this key.
    pub fn named(key: &str) -> Option<&'static Setting> {
        SETTINGS.iter().find(|setting| setting.key == key)
    }

    /// Those that are kept in [`Extras`](crate::Extras).
    pub fn extras() -> impl Iterator<Item = &'static Setting> {
        SETTINGS.iter().filter(|setting| setting.field.is_none())
    }

    /// Whether a kind of sequence has it.
    pub fn suits(&self, kind: Kind) -> bool {
        self.only_for.is_empty() || self.only_for.contains(&kind)
    }

    /// Its flag, without the two hyphens.
    pub fn flag(&self) -> String {
        self.key.replace('_', "-")
    }

    /// Checks a value, and gives it in its one spelling. No value is empty.
    pub fn check(&self, text: &str) -> Result<String> {
        Ok(match self.takes {
            Takes::Number | Takes::Time => parse_number(text)?.to_string(),
            Takes::NumberOrNone => parse_number_or_none(text)?.map(|id| id.to_string()).unwrap_or_default(),
            Takes::BlockSize => BlockSize::parse(text)?.to_string(),
            Takes::Switch => parse_switch(text)?.to_string(),
            Takes::Text(chars_max) if text.chars().nth(chars_max).is_some() => {
                refuse!(
                    Invalid,
                    "a {} cannot be longer than {chars_max} characters",
                    self.label.to_lowercase()
                )
            }
            Takes::Text(_) if self.key == "format" => Format::parse(text).map(|_| text.into())?,
            Takes::Text(_) => text.into(),
            Takes::Feeds => Feed::write_all(&Feed::read_all(text)?),
            Takes::Choice(choices) => {
                let values: Vec<_> = choices.iter().map(|(value, _)| *value).collect();
                match values.iter().find(|value| value.eq_ignore_ascii_case(text.trim())) {
                    Some(value) => (*value).into(),
                    None => {
                        refuse!(Invalid, "the {} must be {}", self.label.to_lowercase(), values.join(" or "))
                    }
                }
            }
        })
    }

    /// Whether a value in its one spelling is the same as giving none.
    pub(crate) fn is_unset(&self, value: &str) -> bool {
        value.is_empty() || value == self.default || (self.takes == Takes::Switch && value == "false")
    }
}
