//! Holders' reports that the store has gone back.

use seqmark_core::{Name, Record, Result, refuse};
use serde::{Deserialize, Serialize};

use crate::number::Wide;
use crate::{PAGE_ROWS_MAX, Records, Store, World};

/// A holder's report that it has had more of a sequence than the store knows of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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

impl<R: Records, W: World> Store<R, W> {
    /// The records that have a report, in order of key.
    fn reported(&mut self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        self.each_record(|record| {
            records.extend(record.rewinds().next().map(|_| record.clone()));
            Ok(())
        })?;
        Ok(records)
    }

    /// The reports that stand, on missing sequences too.
    pub fn rewinds(&mut self) -> Result<Rewinds> {
        Ok(self.reported()?.iter().flat_map(Rewind::all_of).collect())
    }

    /// Takes back reports that are false.
    pub fn dismiss_rewinds(&mut self, dismissal: &Dismissal) -> Result<Dismissed> {
        let parse = |text: &Option<String>| text.as_deref().map(Name::parse).transpose();
        let (reporter, actor) = (parse(&dismissal.reported_by)?, self.actor.clone());
        let names = match parse(&dismissal.sequence)? {
            Some(name) => vec![name],
            None if reporter.is_some() => {
                self.reported()?.iter().map(|record| record.name().clone()).collect()
            }
            None => refuse!(Invalid, "name the sequence or the token whose reports are false"),
        };
        self.transact(&names.iter().collect::<Vec<_>>(), |transaction| {
            let mut result = Dismissed::default();
            for name in &names {
                let Some(mut record) = transaction.record(name)?.cloned() else { continue };
                let before = record.rewinds().count() as u64;
                if record.dismiss_rewind(reporter.as_ref()) {
                    let standing = record.rewinds().count() as u64;
                    result.dismissed += before - standing;
                    result.standing += standing;
                    transaction.put(record, "dismiss-rewind", &actor)?;
                }
            }
            if result.dismissed == 0 {
                refuse!(NotFound, "there is no such report of a rewind; `seqmark rewinds` lists them");
            }
            Ok(result)
        })
    }
}
