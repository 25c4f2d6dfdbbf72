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
mod drawn;
mod error;
mod extras;
mod feed;
mod forecast;
mod format;
mod held;
mod holder;
mod id_set;
mod import;
mod integer;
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
mod reservation;
mod restore;
mod rewind;
mod scatter;
mod settings;
mod shape;
mod timed;
mod undelete;
mod wit;

pub use admin::{Admin, Outcome, Recovered, Sequence, creating_if_missing, upgrade_summary};
pub use autocreate::{ExtendedRules, Rule, Rules};
pub use block::{Block, Count, Cursor, parse_margin};
pub use change::{Change, HOLDERS_NOTE, Target};
pub use counter::{Counter, CounterKind};
pub use definition::{BlockSize, Definition, Options};
pub use drawn::Drawn;
pub use error::{Code, Error, Result};
pub use extras::{Extended, Extras};
pub use feed::{FEEDS, Feed, SEQUENCE_FEEDS_MAX};
pub use forecast::{Activity, Warning};
pub use format::FORMAT_CHARS_MAX;
pub use held::{Ask, Held, HeldBlock, is_fresh};
pub use holder::{Holder, Source};
pub use id_set::IdSet;
pub use import::Import;
pub use integer::parse_number;
pub use layout::{Kind, Layout, MILLISECOND_IDS, Parts};
pub use ledger::{
    Fate, KEY_CHARS_MAX, LedgerLine, LedgerPage, LedgerPlace, LedgerQuery, REASON_CHARS_MAX, check_key,
};
pub use limits::*;
pub use location::{check_path, is_server_url, scheme};
pub use name::Name;
pub use pattern::Pattern;
pub use preview::Preview;
pub use record::Record;
pub use reservation::{Position, Request, Reservation, Reserve, reserve, reserve_or_create};
pub use rewind::report_rewind;
pub use settings::{SETTINGS, Setting, Takes};
pub use shape::{Number, Purpose, Shaped};
pub use timed::{Clock, portions};
