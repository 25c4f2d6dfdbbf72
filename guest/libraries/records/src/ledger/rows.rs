//! A ledger's rows, and the keys under which a backend keeps them.

use std::ops::{Range, RangeInclusive};

use jiff::Timestamp;
use seqmark_core::{Date, Fate, LedgerLine, LedgerPlace, Name, Record, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{damaged, decode};

/// Every key starts with this, then 32 hexadecimal digits for its sequence, and a slash. The rest has
/// only digits, small letters and slashes.
pub const LEDGER_PREFIX: &str = "ledger/";

/// A key, and JSON.
pub type LedgerRow = (String, String);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Signature {
    pub at: Timestamp,
    pub actor: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Row {
    Issued {
        number: String,
        key: String,
        /// No row need come just before it, as with the first of a period. A gap there is no damage.
        is_first: bool,
        signed: Signature,
        /// The one that was given. With none, it is the day on which it was signed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        date: Option<Date>,
    },
    Voided {
        reason: String,
        signed: Signature,
    },
    /// It stands at the run's last counter, and accounts for those that no row before it does. So it does
    /// no harm if a restore brings back some of their entries.
    Passed {
        first: i64,
        fate: Fate,
        /// The format that its numbers had, or would have had. With a `tag` of 0 that is not known, and nor is `first`.
        format: String,
        is_first: bool,
        /// Tells it from another that ends there.
        tag: u64,
        signed: Signature,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
}

impl Signature {
    pub fn at_ms(&self) -> u64 {
        self.at.as_millisecond().unsigned_abs()
    }
}

impl Row {
    /// Whether it is a run that starts at a counter or before.
    pub fn reaches(&self, counter: i64) -> bool {
        matches!(self, Row::Passed { first, .. } if *first <= counter)
    }

    /// Adds what it says to the line of a number.
    pub fn show_in(&self, line: &mut LedgerLine, record: &Record, (period, _): LedgerPlace) {
        match self.clone() {
            Row::Issued { number, key, signed, date, .. } => {
                line.date = date.or_else(|| record.date_within(period, signed.at_ms()).ok());
                (line.number, line.count, line.key) = (number, "1".into(), Some(key));
                (line.at, line.actor) = (Some(signed.at), Some(signed.actor));
            }
            Row::Voided { reason, signed } => {
                (line.fate, line.reason) = (Fate::Voided, Some(reason));
                (line.voided_at, line.voided_by) = (Some(signed.at), Some(signed.actor));
            }
            Row::Passed { .. } => {}
        }
    }
}

/// Of runs that end at one place, the one with the highest rank says what became of a counter. The shorter knows more. A
/// recovery doubts all that it moves past, even where it brings back the run that has the reason.
pub(super) fn rank(first: i64, fate: Fate) -> impl Ord {
    (first, fate != Fate::InDoubt)
}

/// The number that a caller's key has.
#[derive(Serialize, Deserialize)]
pub(super) struct Keyed {
    pub place: LedgerPlace,
    pub number: String,
}

/// A row in a backup. Those of the keys are made again from these.
#[derive(Serialize, Deserialize)]
pub(crate) struct BackedUp(pub(super) Name, pub(super) LedgerPlace, pub(super) Row);

/// What the keys of one sequence's rows start with.
pub(crate) struct Keys(String);

impl Keys {
    pub fn of(name: &Name) -> Keys {
        Keys(format!("{LEDGER_PREFIX}{}/", hex::encode(&Sha256::digest(name.key())[..16])))
    }

    /// Those of the ledger that has a row.
    pub(super) fn with_row(key: &str) -> Keys {
        Keys(key.split_once("/n/").map(|(start, _)| format!("{start}/")).unwrap_or_default())
    }

    /// The place of a row, unless it is that of a key.
    pub fn place_of(row_key: &str) -> Option<LedgerPlace> {
        read_place(row_key.split_once("/n/")?.1)
    }

    /// Those of the rows from a place on.
    pub fn starting_at(&self, place: LedgerPlace) -> Range<String> {
        self.at(place, "")..self.after(None).end
    }

    /// Those of the rows of some periods.
    pub(super) fn of_periods(&self, periods: &RangeInclusive<u32>) -> Range<String> {
        self.at((*periods.start(), 0), "")..self.at((*periods.end(), i64::MAX), "z")
    }

    /// A hash, so that no database's rules on letter case or spaces can make two keys into one.
    pub(super) fn of_key(&self, key: &str) -> String {
        format!("{}k/{}", self.0, hex::encode(Sha256::digest(key)))
    }

    pub fn is_of_key(row_key: &str) -> bool {
        row_key.contains("/k/")
    }

    fn at(&self, place: LedgerPlace, mark: &str) -> String {
        format!("{}n/{}/{mark}", self.0, write_place(place))
    }

    pub(super) fn of_entry(&self, place: LedgerPlace) -> String {
        self.at(place, "e")
    }

    pub(super) fn of_void(&self, place: LedgerPlace) -> String {
        self.at(place, "f")
    }

    pub(super) fn of_row(&self, place: LedgerPlace, row: &Row) -> String {
        match row {
            Row::Issued { .. } => self.of_entry(place),
            Row::Voided { .. } => self.of_void(place),
            Row::Passed { tag, .. } => self.at(place, &format!("g{tag:x}")),
        }
    }

    /// Those of the rows after a place, or of all.
    pub(super) fn after(&self, place: Option<LedgerPlace>) -> Range<String> {
        place.map_or(format!("{}n/", self.0), |place| self.at(place, "z"))..format!("{}n/z", self.0)
    }
}

/// Places sort as their text does.
pub(super) fn write_place((period, counter): LedgerPlace) -> String {
    format!("{period:08}/{counter:019}")
}

pub(super) fn read_place(text: &str) -> Option<LedgerPlace> {
    let mut parts = text.split('/');
    Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok().filter(|counter| *counter >= 0)?))
}

pub(super) fn read((key, json): &LedgerRow) -> Result<(LedgerPlace, Row)> {
    let place = Keys::place_of(key);
    Ok((place.ok_or_else(|| damaged(&format!("the row {key:?} has no place in its ledger")))?, decode(json)?))
}
