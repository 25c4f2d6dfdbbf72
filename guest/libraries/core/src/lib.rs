//! Every rule of a Seqmark sequence, once. There is no I/O here, no clock and no thread: callers
//! bring the records, the blocks and the time.
//!
//! The *holder's* half is [`Held`] and [`Holder`]: they size blocks, issue from them, and check
//! what a store gives them. The *store's* half is [`reserve`] and [`Change::apply`]: they turn one
//! [`Record`] into the next, which a backend has only to save atomically.

mod admin;
mod autocreate;
mod block;
mod calendar;
mod change;
mod counter;
mod definition;
mod drawable;
mod drawn;
mod error;
mod feed;
mod forecast;
mod format;
mod held;
mod holder;
mod id_set;
mod import;
mod integer;
mod invariant;
mod kind;
mod layout;
mod layout_text;
mod ledger;
mod limits;
mod location;
mod name;
mod numbering;
mod password;
mod pattern;
mod periods;
mod preview;
mod record;
mod recovery;
mod reservation;
mod restore;
mod rewind;
mod scatter;
mod sequence;
mod settings;
mod shape;
#[cfg(feature = "serde")]
mod stored;
mod supply;
mod timed;
mod wit;
mod witnessed;

pub use admin::{Admin, Outcome, creating_if_missing, portions, upgrade_summary};
pub use autocreate::{Rule, Rules};
pub use block::{Block, Count, Cursor, parse_margin};
pub use calendar::{Reset, Zone};
pub use change::{Change, HOLDERS_NOTE, Target};
pub use counter::{Counter, CounterKind};
pub use definition::{BlockSize, Definition, Options};
pub use drawable::{Drawable, SURPLUS_DIVISOR, reserve};
pub use drawn::Drawn;
pub use error::{Code, Each, Error, Result, not_found};
pub use feed::{Feed, SEQUENCE_FEEDS_MAX};
pub use forecast::{Activity, Warning};
pub use format::{FORMAT_CHARS_MAX, Format};
pub use held::{Ask, Held, HeldBlock, is_fresh};
pub use holder::{Holder, Source};
pub use id_set::IdSet;
pub use import::Import;
pub use integer::parse_number;
pub use invariant::{check_not_halted, halt, is_halted};
pub use kind::{Kind, KindName};
pub use layout::{Layout, MILLISECOND_IDS, Parts};
pub use ledger::{
    Fate, KEY_CHARS_MAX, LedgerLine, LedgerPage, LedgerPlace, LedgerQuery, REASON_CHARS_MAX, check_key,
};
pub use limits::*;
pub use location::{check_path, is_server_url, scheme};
pub use name::Name;
pub use pattern::Pattern;
pub use preview::Preview;
pub use record::Record;
pub use recovery::{MarginFor, Recovered, Recovery, Skip};
pub use reservation::{Position, Request, Reservation, Reserve};
pub use rewind::report_rewind;
pub use sequence::Sequence;
pub use settings::{SETTINGS, Setting, Takes};
pub use shape::{Number, Purpose, Shape, Template};
pub use supply::{Bounds, Fence, Life, Supply};
pub use timed::Clock;
