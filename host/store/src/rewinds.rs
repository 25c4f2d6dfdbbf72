//! Listing and dismissing holders' reports that the store has gone back.

use seqmark_api::{Dismissal, Dismissed};
use seqmark_core::{Code, Name, Record, Result};

use crate::Database;

impl Database {
    /// The records that have a report, in order of key.
    pub(crate) fn reported(&self) -> Result<Vec<Record>> {
        let mut records: Vec<Record> = Vec::new();
        self.read(|tables, head| {
            tables.every_entry(head, |entry| {
                records.extend(entry.record.rewinds().next().map(|_| entry.record))
            })
        })?;
        records.sort_unstable_by(|a, b| a.name().key().cmp(b.name().key()));
        Ok(records)
    }

    pub(crate) fn dismiss(&self, dismissal: &Dismissal) -> Result<Dismissed> {
        let parse = |text: &Option<String>| text.as_deref().map(Name::parse).transpose();
        let reporter = parse(&dismissal.reported_by)?;
        let names = match parse(&dismissal.sequence)? {
            Some(name) => vec![name],
            None if reporter.is_some() => {
                self.reported()?.iter().map(|record| record.name().clone()).collect()
            }
            None => return Err(Code::Invalid.error("name the sequence or the token whose reports are false")),
        };
        self.write(|transaction| {
            let mut result = Dismissed::default();
            for name in &names {
                let Some(mut record) = transaction.record(name)?.cloned() else { continue };
                let before = record.rewinds().count() as u64;
                if record.dismiss_rewind(reporter.as_ref()) {
                    let standing = record.rewinds().count() as u64;
                    result.dismissed += before - standing;
                    result.standing += standing;
                    transaction.put(record, "dismiss-rewind", &self.actor)?;
                }
            }
            if result.dismissed == 0 {
                return Err(
                    Code::NotFound.error("there is no such report of a rewind; `seqmark rewinds` lists them")
                );
            }
            Ok(result)
        })
    }
}
