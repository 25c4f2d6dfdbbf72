//! What each term has left on a record. No other term can raise its count, so their later draws hide no loss.

use std::collections::BTreeMap;

use seqmark_core::LedgerPlace;
use serde::{Deserialize, Serialize};

use super::Roll;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Mark {
    #[serde(rename = "n")]
    commits: u64,
    /// The first of the ledger's rows that the term has added or shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    from: Option<LedgerPlace>,
}

/// By each term's serial.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Marks(BTreeMap<u64, Mark>);

impl Marks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn commits(&self, serial: u64) -> u64 {
        self.0.get(&serial).map_or(0, |mark| mark.commits)
    }

    pub fn first_row(&self, serial: u64) -> Option<LedgerPlace> {
        self.0.get(&serial)?.from
    }

    /// Counts a commit, which has some rows of the ledger.
    pub fn add(&mut self, serial: u64, rows: impl Iterator<Item = LedgerPlace>) {
        let mark = self.0.entry(serial).or_default();
        *mark = Mark { commits: mark.commits + 1, from: rows.chain(mark.from).min() };
    }

    /// Drops those of the terms that have ended. The roll may be older than the record.
    pub fn tidy(&mut self, roll: &Roll) {
        self.0.retain(|serial, _| {
            *serial > roll.entries || roll.terms.iter().any(|term| term.serial == *serial)
        });
    }
}
