//! Holders' reports that the store has gone back.

use seqmark_core::{Name, Record};
use serde::{Deserialize, Serialize};

use crate::{PAGE_ROWS_MAX, Wide};

/// A holder's report that it has had more of a sequence than the store knows of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Rewind {
    /// The sequence, which refuses to issue while the report stands.
    pub name: String,
    /// False if the store has no such sequence.
    pub exists: bool,
    /// The last ID that the holder says was reserved.
    pub tidemark: Wide,
    /// Its token, `server` for a server's own blocks, or `local` for a program that opened the store.
    pub reported_by: Option<String>,
}

impl Rewind {
    /// The reports that stand against a record, the furthest first.
    pub fn all_of(record: &Record) -> impl Iterator<Item = Rewind> {
        record.rewinds().map(|(reported_by, tidemark)| Rewind {
            name: record.name().as_str().into(),
            exists: record.definition().is_some(),
            tidemark: Wide(tidemark),
            reported_by,
        })
    }
}

/// Some reports, in order of name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Rewinds {
    /// The first 1,000.
    pub rewinds: Vec<Rewind>,
    /// How many there are.
    pub total: u64,
}

impl FromIterator<Rewind> for Rewinds {
    fn from_iter<I: IntoIterator<Item = Rewind>>(all: I) -> Rewinds {
        let mut page = Rewinds::default();
        for rewind in all {
            page.total += 1;
            page.rewinds.extend((page.total <= PAGE_ROWS_MAX).then_some(rewind));
        }
        page
    }
}

/// Which reports are false. Give one of the two, or both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Dismissal {
    /// Only this sequence's. With no `reported_by`, its furthest.
    pub sequence: Option<String>,
    /// Only those of this token.
    pub reported_by: Option<String>,
}

impl Dismissal {
    /// Of a sequence's reports, a token's reports, or a token's report on a sequence.
    pub fn new(sequence: Option<&Name>, reported_by: Option<&Name>) -> Dismissal {
        Dismissal {
            sequence: sequence.cloned().map(Into::into),
            reported_by: reported_by.cloned().map(Into::into),
        }
    }
}

/// What a dismissal did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Dismissed {
    /// How many reports were taken back.
    pub dismissed: u64,
    /// How many others stand on the same sequences, which therefore still refuse.
    pub standing: u64,
}

impl Dismissed {
    /// A sentence that says so.
    pub fn summary(&self) -> String {
        let done = format!("Reports dismissed: {}.", self.dismissed);
        match self.standing {
            0 => done,
            standing => {
                format!("{done} Others that stand on the same sequences, which still refuse: {standing}.")
            }
        }
    }
}
