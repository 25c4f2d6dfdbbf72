//! The kinds of sequence under test. A new kind is a row of [`KINDS`].

use fastrand::Rng;
use seqmark_core::KindName;
use seqmark_core::Setting;
use seqmark_core::{BlockSize, Count, Options};

use self::Trait::*;

/// What can be done with a kind, and so which operations and ways in choose it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trait {
    /// It is in the SQL store, and so behind the servers.
    Served,
    InFolder,
    Advanced,
    /// Its step and block size are altered.
    Reshaped,
    /// Its far bound is kept near, and moved.
    Bounded,
    /// It is deleted, created again and imported.
    Removed,
    Restarted,
    Cycles,
    Timed,
    /// Time-ordered, in 53 bits.
    Narrow,
    Scattered,
    /// It has a format, whose numbers read as its IDs.
    Padded,
    /// It resets each day. Its numbers read as integers, which have the date in front.
    Daily,
    /// It keeps a ledger.
    Keyed,
    /// It resets yearly at first, and its fiscal year ends at the run's midnight.
    Fiscal,
    Autocreated,
    /// Holders say falsely that the store has gone back, so its draws may be refused for that.
    Misreported,
    /// Its counter is attached, moved and given up.
    Roams,
    /// Another program draws from its cell too.
    SharesCell,
    /// Another program draws from its native sequence too.
    SharesNative,
    /// It supplies two shards.
    Supplied,
}

type Define = fn(&mut Rng) -> Options;

pub const KINDS: &[(&str, &[Trait], Define)] = &[
    ("auto", &[Served, Advanced, Removed], |_| far(1)),
    ("one", &[Served, Advanced, Removed], |_| sized(1, far(1))),
    ("reshaped", &[Served, Advanced, Removed, Reshaped], |rng| sized(rng.u64(..9), far(any_step(rng)))),
    ("bounded", &[Served, Advanced, Removed, Bounded], |rng| sized(rng.u64(..9), far(any_step(rng)))),
    ("restarted", &[Served, Advanced, Restarted], |rng| sized(rng.u64(..3), far(any_step(rng)))),
    ("cycle", &[Served, Cycles], |rng| cycling(3_000, rng.u64(..9), rng)),
    // Its blocks meet a bound all the time.
    ("short_cycle", &[Served, Cycles], |rng| cycling(40, rng.u64(3..9), rng)),
    ("time", &[Served, Timed, Removed], timed),
    ("time53", &[Served, Timed, Narrow, Removed], |_| Options {
        kind: Some(KindName::Time),
        ..Options::default()
    }),
    ("scattered", &[Served, Scattered, Removed], scattered),
    ("padded", &[Served, Padded, Advanced, Removed], |rng| sized(rng.u64(..9), Options::default())),
    ("daily", &[Served, Daily, Advanced, Removed], |rng| sized(rng.u64(..4).pow(3), Options::default())),
    ("daily_ledger", &[Served, Daily, Keyed, Advanced, Removed], |_| Options::default()),
    ("ledger", &[Served, Keyed, Advanced, Removed], |_| Options::default()),
    ("fiscal_ledger", &[Served, Daily, Fiscal, Keyed, Advanced], |_| Options::default()),
    ("made_ledger", &[Served, Daily, Keyed, Autocreated], |_| Options::default()),
    ("made", &[Served, Advanced, Removed, Autocreated], |_| Options::default()),
    ("misreported", &[Served, Advanced, Misreported], |rng| sized(rng.u64(..9), far(any_step(rng)))),
    ("roaming", &[Served, Advanced, Removed, Roams], |_| sized(0, far(1))),
    ("roaming_one", &[Served, Advanced, Removed, Roams], |rng| sized(1, far(any_step(rng)))),
    ("shared_cell", &[Served, Advanced, SharesCell], |rng| sized(rng.u64(..3), far(1))),
    ("shared_native", &[Served, SharesNative], |rng| sized(rng.u64(..3), far(any_step(rng)))),
    ("supplied", &[Served, Advanced, Supplied], |rng| sized(rng.u64(..3), far(1))),
    ("folder", &[InFolder, Advanced, Removed, Reshaped], |rng| sized(rng.u64(..3), far(any_step(rng)))),
    ("folder_time", &[InFolder, Timed, Removed], timed),
    ("folder_scattered", &[InFolder, Scattered, Removed], scattered),
    ("folder_ledger", &[InFolder, Daily, Keyed, Advanced, Removed], |_| Options::default()),
];

pub const HOUR_MS: u64 = 3_600_000;

/// The whole hour that is nearest to a time. It is midnight for the sequences of a run that begins then.
pub fn midnight_ms(origin_ms: u64) -> u64 {
    (origin_ms + HOUR_MS / 2) / HOUR_MS * HOUR_MS
}

/// A bound that no run reaches, and that every database's own sequences allow.
pub const FAR: i64 = 1_000_000_000_000_000;

fn any_step(rng: &mut Rng) -> i64 {
    rng.i64(1..6) * if rng.bool() { 1 } else { -1 }
}

fn cycling(bound: i64, size: u64, rng: &mut Rng) -> Options {
    Options { min: Some(-bound), max: Some(bound), cycle: Some(true), ..sized(size, far(any_step(rng))) }
}

fn far(step: i64) -> Options {
    Options { start: Some(7), step: Some(step), min: Some(-FAR), max: Some(FAR), ..Options::default() }
}

/// 0 stands for `auto`.
pub fn sized(size: u64, options: Options) -> Options {
    Options { block_size: Some(Count::new(size).map_or(BlockSize::Auto, BlockSize::Fixed)), ..options }
}

fn timed(rng: &mut Rng) -> Options {
    let options = Options { worker: Some(rng.i64(0..32)), ..Options::default() };
    Options { kind: Some(KindName::Time), ..options }
}

fn scattered(rng: &mut Rng) -> Options {
    let range = Options { min: Some(1), max: Some(FAR), step: Some(rng.i64(1..6)), ..Options::default() };
    sized(rng.u64(..9), Options { kind: Some(KindName::Scattered), ..range })
}

/// One sequence under test. It is named after its kind.
pub struct Subject {
    pub name: &'static str,
    pub traits: &'static [Trait],
    /// What it is created with, each time.
    pub options: Options,
}

impl Subject {
    pub fn new(
        name: &'static str,
        traits: &'static [Trait],
        mut options: Options,
        origin_ms: u64,
    ) -> Subject {
        let hour = midnight_ms(origin_ms) / HOUR_MS % 24;
        let zone = if hour > 12 { format!("Etc/GMT-{}", 24 - hour) } else { format!("Etc/GMT+{hour}") };
        let after = jiff::Timestamp::from_millisecond((midnight_ms(origin_ms) + 12 * HOUR_MS).cast_signed());
        let year_starts = after.expect("a time").strftime("%m-%d").to_string().replace("02-29", "03-01");
        let all = [
            (Narrow, "bits", "53"),
            (Padded, "format", "{n:12}"),
            (Daily, "format", "{yy}{month}{day}{n:12}"),
            (Daily, "reset", "daily"),
            (Daily, "time_zone", &zone),
            (Keyed, "ledger", "true"),
            (Fiscal, "reset", "yearly"),
            (Fiscal, "year_starts", &year_starts),
        ];
        for (_, key, value) in all.into_iter().filter(|row| traits.contains(&row.0)) {
            options.set(Setting::named(key).expect("a setting"), value).expect("a valid value");
        }
        Subject { name, traits, options }
    }

    /// Whether a later ID is always further on.
    pub fn is_ordered(&self) -> bool {
        !(self.is(Cycles) || self.is(Scattered) || self.is(Daily))
    }

    pub fn is(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    pub fn has_counter(&self) -> bool {
        self.is(Roams) || self.is(SharesCell) || self.is(SharesNative)
    }

    /// Its first step. Every later one is a multiple of this, and every start is on its
    /// progression, so all its IDs are too.
    pub fn stride(&self) -> i64 {
        self.options.step.unwrap_or(1)
    }

    pub fn start(&self) -> i64 {
        self.options.start.unwrap_or(1)
    }

    /// A number that rises as the sequence goes on, whichever way it counts.
    pub fn progress(&self, id: i64) -> i128 {
        i128::from(id) * i128::from(self.stride().signum())
    }
}
