//! The kinds of sequence under test. A new kind is a row of [`KINDS`].

use fastrand::Rng;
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
    Autocreated,
    /// Holders say falsely that the store has gone back, so its draws may be refused for that.
    Misreported,
    /// Its counter is attached, moved and given up.
    Roams,
    /// Another program draws from its cell too.
    SharesCell,
    /// Another program draws from its native sequence too.
    SharesNative,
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
    ("made", &[Served, Advanced, Removed, Autocreated], |_| Options::default()),
    ("misreported", &[Served, Advanced, Misreported], |rng| sized(rng.u64(..9), far(any_step(rng)))),
    ("roaming", &[Served, Advanced, Removed, Roams], |_| sized(0, far(1))),
    ("roaming_one", &[Served, Advanced, Removed, Roams], |rng| sized(1, far(any_step(rng)))),
    ("shared_cell", &[Served, Advanced, SharesCell], |rng| sized(rng.u64(..3), far(1))),
    ("shared_native", &[Served, SharesNative], |rng| sized(rng.u64(..3), far(any_step(rng)))),
    ("folder", &[InFolder, Advanced, Removed, Reshaped], |rng| sized(rng.u64(..3), far(any_step(rng)))),
    ("folder_time", &[InFolder, Timed, Removed], timed),
];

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
    Options { kind: Some(seqmark_core::Kind::Time), ..options }
}

/// One sequence under test. It is named after its kind.
pub struct Subject {
    pub name: &'static str,
    pub traits: &'static [Trait],
    /// What it is created with, each time.
    pub options: Options,
}

impl Subject {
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
