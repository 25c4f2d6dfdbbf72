//! Values as rows: JSON with a checksum. Databases do not all notice a flipped bit, and one in a
//! tidemark would repeat IDs.

use std::collections::HashMap;

use seqmark_core::{Result, check_format};
use seqmark_records::{
    Evidence, FORMAT, Found, Head, Lineage, Revision, Scanned, State, Stored, damaged, decode,
};

use crate::{Row, UNSETTLED};

const CRC_BITS: i64 = 0xFFFF_FFFF;

pub(crate) fn crc(key: &str, json: &str) -> i64 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key.as_bytes());
    hasher.update(json.as_bytes());
    hasher.finalize().into()
}

/// A record's `checksum`. Its upper half differs from the last, so that it is the revision.
pub(crate) fn checksum(key: &str, json: &str, last: Option<Revision>, random: u64) -> i64 {
    let turn = last.map_or(0, |last| last.0 >> 32) + 1 + (random >> 34).cast_signed();
    crc(key, json) | (turn & 0x7FFF_FFFF) << 32
}

/// In format 1 the checksum could come again, but every write changes the stamp.
pub(crate) fn revision(format: i64, checksum: i64, stamp: i64) -> Revision {
    Revision(checksum, if format > 1 { 0 } else { stamp })
}

/// The JSON in a row of a tag, a key, JSON and a checksum.
pub(crate) fn unseal(row: &dyn Row) -> Result<&str> {
    let (key, json) = (row.text(1)?, row.text(2)?);
    if crc(key, json) != row.int(3)? & CRC_BITS {
        return Err(damaged(&format!("the row of {key:?} fails its checksum")));
    }
    Ok(json)
}

/// The key and the JSON of such a row.
pub(crate) fn keyed(row: &dyn Row) -> Result<(String, String)> {
    Ok((row.text(1)?.into(), unseal(row)?.into()))
}

fn stored(key: &str, json: &str) -> Result<Stored> {
    let stored: Stored = decode(json)?;
    let is_own = stored.name().is_some_and(|name| name.key() == key);
    if is_own { Ok(stored) } else { Err(damaged(&format!("the index of \"{key}\" is wrong"))) }
}

pub(crate) fn scanned(format: i64, row: &dyn Row) -> Result<Scanned> {
    let stamp = row.int(4)?;
    let stored = stored(row.text(1)?, unseal(row)?)?;
    Ok(Scanned { stored, revision: revision(format, row.int(3)?, stamp), is_unsettled: stamp == UNSETTLED })
}

/// A record's row, as it was read.
pub(crate) struct Seen {
    pub checksum: i64,
    pub stamp: i64,
    /// `None` if only the revision was wanted.
    stored: Option<Result<Stored>>,
}

/// The rows of a look-up.
#[derive(Default)]
pub(crate) struct Gathered {
    head: Option<Head>,
    state: Option<State>,
    evidence: Evidence,
    /// `None` for a name whose record is gone.
    pub records: HashMap<Box<str>, Option<Seen>>,
}

impl Gathered {
    pub fn take(&mut self, row: &dyn Row, decodes: bool) -> Result<()> {
        match row.text(0)? {
            "head" => self.head = Some(head(row)?),
            "state" => self.state = Some(decode(unseal(row)?)?),
            "lineage" => self.evidence = evidence(row)?,
            "name" => drop(self.records.entry(row.text(1)?.into()).or_default()),
            _ => {
                let key = row.text(1)?;
                let stored = decodes.then(|| stored(key, unseal(row)?));
                self.records
                    .insert(key.into(), Some(Seen { checksum: row.int(3)?, stamp: row.int(4)?, stored }));
            }
        }
        Ok(())
    }

    pub fn head(&mut self) -> Result<Head> {
        let mut head = self.head.take().ok_or_else(|| damaged("its identity is gone"))?;
        // Without it, a store that has gone back would pass for a sound one.
        head.state = self
            .state
            .take()
            .or((head.format == 1).then(State::default))
            .ok_or_else(|| damaged("its state is gone"))?;
        head.evidence = std::mem::take(&mut self.evidence);
        Ok(head)
    }

    pub fn found(&mut self, format: i64, key: &str) -> Result<Found> {
        match self.records.get_mut(key) {
            None => Ok(None),
            // A name that is missing would start again at 1, so a second table's word is taken too.
            Some(None) => Err(damaged(&format!("the row of \"{key}\" is gone"))),
            Some(Some(Seen { checksum, stamp, stored })) => {
                let stored = stored.clone().unwrap_or_else(|| Ok(Stored::default()))?;
                Ok(Some((stored, revision(format, *checksum, *stamp))))
            }
        }
    }
}

fn evidence(row: &dyn Row) -> Result<Evidence> {
    let mut evidence = Evidence::default();
    let lineage = Lineage::new(row.text(1)?, row.text(2)?);
    evidence.lineage = (lineage != Lineage::default()).then_some(lineage);
    evidence.is_from_a_dump = row.int(3)? != 0;
    let mut column = 4;
    while !row.text(column)?.is_empty() {
        evidence.signs.set(row.text(column)?, row.text(column + 1)?);
        column += 2;
    }
    Ok(evidence)
}

fn head(row: &dyn Row) -> Result<Head> {
    let format = row.int(2)?;
    check_format("store", format, FORMAT)?;
    if format < 1 {
        return Err(damaged(&format!("its format is {format}")));
    }
    let mut head = Head::new(row.text(3)?);
    (head.format, head.stamp) = (format, row.int(4)?);
    (head.name_count, head.audit_count) = (row.int(5)?.cast_unsigned(), row.int(6)?.cast_unsigned());
    // Release 1.0.0 changes rules and tokens without raising the stamp.
    head.revision = Revision(head.stamp, row.int(6)?);
    Ok(head)
}
