//! The one table of a sequence's settings. The command's flags, the API's JSON, the columns of an
//! export, the audit trail and the app's form all follow from it.
//!
//! It only turns text into [`Options`] and back. Rules read the typed [`Definition`].

use crate::{
    BlockSize, DESCRIPTION_CHARS_MAX, Dates, Definition, FORMAT_CHARS_MAX, Feed, Format, KindName, Options,
    Reset, Result, YearStart, Zone, parse_number, refuse,
};

/// What a setting takes. Every value is given as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    only_for: &'static [KindName],
    /// Records and replies leave it out while it has its default. Any new setting must be sparse, since
    /// earlier releases look only among those for one that they do not know.
    pub is_sparse: bool,
    field: Field,
}

/// Where [`Options`] has a setting.
#[derive(Debug)]
struct Field {
    get: fn(&Options) -> Option<String>,
    set: fn(&mut Options, &str) -> Result<()>,
}

macro_rules! field {
    ($name:ident, $parse:expr) => {
        field!($name, $parse, ToString::to_string)
    };
    ($name:ident, $parse:expr, $show:expr) => {
        Field {
            get: |options| options.$name.as_ref().map($show),
            set: |options, text| $parse(text).map(|value| options.$name = Some(value)),
        }
    };
}

impl Setting {
    const fn new(key: &'static str, label: &'static str, takes: Takes, field: Field) -> Setting {
        Setting { key, label, help: "", default: "", takes, only_for: &[], is_sparse: false, field }
    }

    const fn help(self, help: &'static str) -> Setting {
        Setting { help, ..self }
    }

    const fn by_default(self, default: &'static str) -> Setting {
        Setting { default, ..self }
    }

    const fn only_for(self, only_for: &'static [KindName]) -> Setting {
        Setting { only_for, ..self }
    }

    const fn sparse(self) -> Setting {
        Setting { is_sparse: true, ..self }
    }
}

const KINDS: Takes =
    Takes::Choice(&[("plain", "Plain numbers"), ("time", "Time-ordered"), ("scattered", "Scattered")]);
const RESETS: Takes =
    Takes::Choice(&[("never", "Never"), ("yearly", "Yearly"), ("monthly", "Monthly"), ("daily", "Daily")]);
const BITS: Takes = Takes::Choice(&[("63", "63"), ("53", "53, for JavaScript")]);
const PLAIN: &[KindName] = &[KindName::Plain];
const TIME: &[KindName] = &[KindName::Time];
const RANGED: &[KindName] = &[KindName::Plain, KindName::Scattered];

/// Every setting but the counter, which has several parts.
pub const SETTINGS: &[Setting] = &[
    Setting::new("kind", "Kind", KINDS, field!(kind, KindName::parse, KindName::to_string))
        .help("`time` gives IDs that tell when they were issued, and `scattered` ones that look random")
        .by_default("plain"),
    Setting::new("epoch", "Epoch", Takes::Time, field!(epoch_ms, parse_number))
        .help("For time: when the timestamp is 0, as a date or in milliseconds")
        .by_default("1288834974657").only_for(TIME),
    Setting::new("datacenter", "Datacenter", Takes::Number, field!(datacenter, parse_number))
        .help("For time: tells separate stores apart; 0 to 31").by_default("0").only_for(TIME),
    Setting::new("worker", "Worker", Takes::Number, field!(worker, parse_number))
        .help("For time: also tells separate stores apart; 0 to 31").by_default("0").only_for(TIME),
    Setting::new("start", "Start", Takes::Number, field!(start, parse_number))
        .help("The first ID").by_default("min, or max if descending").only_for(PLAIN),
    Setting::new("step", "Step", Takes::Number, field!(step, parse_number))
        .help("The distance between IDs; negative descends").by_default("1").only_for(RANGED),
    Setting::new("min", "Min", Takes::Number, field!(min, parse_number))
        .help("The lowest ID").by_default("1, or -2^63 if descending").only_for(RANGED),
    Setting::new("max", "Max", Takes::Number, field!(max, parse_number))
        .help("The highest ID").by_default("2^63-1, or -1 if descending").only_for(RANGED),
    Setting::new("cycle", "Cycle", Takes::Switch, field!(cycle, parse_switch))
        .help("Go round again at the end, repeating IDs").only_for(PLAIN),
    Setting::new("block_size", "Block size", Takes::BlockSize, field!(block_size, BlockSize::parse))
        .help("How many IDs a holder reserves at a time; 1 leaves no gaps").by_default("auto"),
    Setting::new("warn_at", "Warn at", Takes::NumberOrNone, field!(warn_at, parse_number_or_none, or_empty))
        .help("A ceiling to warn about, such as 2147483647 for an INT column").only_for(PLAIN),
    Setting::new("description", "Description", Takes::Text(DESCRIPTION_CHARS_MAX), field!(description, keep))
        .help("Free text"),
    Setting::new("bits", "Bits", BITS, field!(bits, parse_number))
        .help("For time: 53 gives IDs that JavaScript can hold, with no datacenter or worker")
        .by_default("63").only_for(TIME).sparse(),
    Setting::new("format", "Format", Takes::Text(FORMAT_CHARS_MAX), field!(format, parse_format, or_empty))
        .help("Numbers such as INV-{year}-{n:6}, from the counter {n:WIDTH}, {year}, {yy}, {month}, {day}, {end-year}, {end-yy} and {luhn}")
        .only_for(RANGED).sparse(),
    Setting::new("reset", "Reset", RESETS, field!(reset, Reset::parse, |reset| Reset::spell(*reset).into()))
        .help("Start the counter again in each period, which the format must show")
        .by_default("never").only_for(PLAIN).sparse(),
    Setting::new("time_zone", "Time zone", Takes::Text(64), field!(time_zone, |name| Ok(Zone::named(name))))
        .help("Whose date the format and the reset go by, such as Europe/Berlin")
        .by_default("UTC").only_for(RANGED).sparse(),
    Setting::new("ledger", "Ledger", Takes::Switch, field!(ledger, parse_switch))
        .help("Record each number with its caller's key, and leave no gaps").only_for(PLAIN).sparse(),
    Setting::new("paused", "Paused", Takes::Switch, field!(paused, parse_switch))
        .help("Reserve no IDs; running programs keep those that they already have").sparse(),
    Setting::new("feeds", "Feeds", Takes::Feeds, field!(feeds, Feed::read_all, |all| Feed::write_all(all)))
        .help("The columns that get its IDs, to be checked for IDs that it could still issue")
        .only_for(&[KindName::Plain, KindName::Time]).sparse(),
    Setting::new("year_starts", "Year starts", Takes::Text(40), field!(year_starts, YearStart::parse))
        .help("The month and day on which a fiscal year starts, such as 04-01")
        .by_default("01-01").only_for(RANGED).sparse(),
    Setting::new("closed_through", "Closed through", Takes::Text(40), field!(closed_through, parse_dates, or_empty))
        .help("For a ledger: refuse dates up to the end of a year, month or day, such as 2030-12; `none` opens them")
        .only_for(PLAIN).sparse(),
];

fn or_empty(value: &Option<impl ToString>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

fn keep(text: &str) -> Result<String> {
    Ok(text.into())
}

fn parse_format(text: &str) -> Result<Option<Format>> {
    (!text.is_empty()).then(|| Format::parse(text)).transpose()
}

fn parse_switch(text: &str) -> Result<bool> {
    match &*text.trim().to_lowercase() {
        "true" | "t" | "yes" | "y" | "1" => Ok(true),
        "false" | "f" | "no" | "n" | "0" | "" => Ok(false),
        _ => refuse!(Invalid, "{text:?} is neither true nor false"),
    }
}

fn is_none(text: &str) -> bool {
    text.trim().is_empty() || text.trim().eq_ignore_ascii_case("none")
}

fn parse_number_or_none(text: &str) -> Result<Option<i64>> {
    (!is_none(text)).then(|| parse_number(text)).transpose()
}

fn parse_dates(text: &str) -> Result<Option<Dates>> {
    (!is_none(text)).then(|| Dates::parse(text)).transpose()
}

impl Setting {
    /// The row with this key.
    pub fn named(key: &str) -> Option<&'static Setting> {
        SETTINGS.iter().find(|setting| setting.key == key)
    }

    /// Those that [are sparse](Self::is_sparse).
    pub fn all_sparse() -> impl Iterator<Item = &'static Setting> {
        SETTINGS.iter().filter(|setting| setting.is_sparse)
    }

    /// Whether a kind of sequence has it.
    pub fn suits(&self, kind: KindName) -> bool {
        self.only_for.is_empty() || self.only_for.contains(&kind)
    }

    /// Its flag, without the two hyphens.
    pub fn flag(&self) -> String {
        self.key.replace('_', "-")
    }

    /// Checks a value, and gives it in its one spelling. No value is empty.
    pub fn check(&self, text: &str) -> Result<String> {
        let mut options = Options::default();
        options.set(self, text)?;
        Ok(options.get(self).unwrap_or_default())
    }

    /// Whether a value in its one spelling is the same as giving none.
    pub(crate) fn is_unset(&self, value: &str) -> bool {
        value.is_empty() || value == self.default || (self.takes == Takes::Switch && value == "false")
    }
}

impl Options {
    /// Reads settings by key, and `allow_reuse`, from text.
    pub fn read(settings: &[(impl AsRef<str>, impl AsRef<str>)]) -> Result<Options> {
        let mut options = Options::default();
        for (key, value) in settings {
            let (key, value) = (key.as_ref(), value.as_ref());
            if let Some(setting) = Setting::named(key) {
                options.set(setting, value).map_err(|error| error.about(key))?;
            } else if key == "allow_reuse" {
                options.allow_reuse = value == "true";
            } else {
                let keys: Vec<_> = SETTINGS.iter().map(|setting| setting.key).collect();
                refuse!(Invalid, "{key:?} is not a setting; they are {}", keys.join(", "));
            }
        }
        Ok(options)
    }

    /// Checks a setting's value, and sets it.
    pub fn set(&mut self, setting: &Setting, text: &str) -> Result<()> {
        let label = || setting.label.to_lowercase();
        match setting.takes {
            Takes::Text(chars_max) if text.chars().nth(chars_max).is_some() => {
                refuse!(Invalid, "a {} cannot be longer than {chars_max} characters", label())
            }
            Takes::Choice(choices)
                if !choices.iter().any(|(value, _)| value.eq_ignore_ascii_case(text.trim())) =>
            {
                let values: Vec<_> = choices.iter().map(|(value, _)| *value).collect();
                refuse!(Invalid, "the {} must be {}", label(), values.join(" or "))
            }
            _ => (setting.field.set)(self, text),
        }
    }

    /// The value that is given for a setting.
    pub fn get(&self, setting: &Setting) -> Option<String> {
        (setting.field.get)(self)
    }

    /// Refuses a sparse setting that is given a value, and is not for this kind.
    pub(crate) fn check_suit(&self, kind: KindName) -> Result<()> {
        for setting in Setting::all_sparse().filter(|setting| !setting.suits(kind)) {
            if self.get(setting).is_some_and(|value| !setting.is_unset(&value)) {
                refuse!(Invalid, "a sequence of the kind \"{kind}\" has no `{}`", setting.key);
            }
        }
        Ok(())
    }
}

impl Definition {
    /// The sparse settings that do not have their default, as text.
    pub fn sparse_values(&self) -> Vec<(&'static Setting, String)> {
        let options = self.options();
        Setting::all_sparse().filter_map(|setting| Some((setting, options.get(setting)?))).collect()
    }

    /// Takes in the sparse settings of a record or a reply, by key. One that this release would not write
    /// back as it is, whether for its key or for its value, becomes [`unknown`](Self::unknown).
    pub fn take_in_sparse(&mut self, values: &[(String, String)]) {
        if values.is_empty() {
            return;
        }
        let mut options = Options::default();
        for (key, value) in values {
            // What cannot be set is found missing below.
            let _ = Setting::named(key).map(|setting| options.set(setting, value));
        }
        if let Ok(whole) = self.with_exactly(&options) {
            *self = whole;
        }
        let understood = self.options();
        for (key, value) in values {
            if Setting::named(key).and_then(|setting| understood.get(setting)).as_ref() != Some(value) {
                self.unknown.push(key.clone());
            }
        }
    }

    /// The settings by name, as text, with `position` before the sparse ones. What has no value is empty.
    /// It is what the audit trail and a review of an edit compare.
    pub fn fields(&self, position: &[(&'static str, Option<i64>)]) -> Vec<(&'static str, String)> {
        let mut options = self.options();
        options.kind.take_if(|kind| *kind == KindName::Plain);
        let field = |setting: &Setting| (setting.key, options.get(setting).unwrap_or_default());
        let mut fields: Vec<_> = SETTINGS.iter().filter(|setting| !setting.is_sparse).map(field).collect();
        fields.push(("counter", or_empty(&self.kind.counter())));
        fields.push(("defined_by", or_empty(&self.defined_by)));
        fields.extend(position.iter().map(|(name, id)| (*name, or_empty(id))));
        fields.extend(Setting::all_sparse().map(field));
        fields
    }
}
