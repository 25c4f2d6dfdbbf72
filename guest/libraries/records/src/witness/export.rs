//! A witness as a file, for a machine that cannot reach its store.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use seqmark_core::{Code, Result, check_format, refuse};
use serde::{Deserialize, Serialize};

use super::entries::{SETTINGS, prefix_of};
use super::summary::{SUMMARIES, Summary, Urgency};
use super::testimony::Testimony;
use super::{Access, consult};
use crate::roll::Epoch;
use crate::{FORMAT, Head, World, encode};

#[derive(Serialize, Deserialize)]
struct File {
    seqmark_witness: i64,
    content: Export,
    crc32: u32,
}

/// One store's part of a witness, which has been sealed for one epoch.
#[derive(Serialize, Deserialize)]
pub(crate) struct Export {
    identity: String,
    pub epoch: Epoch,
    testimony: Testimony,
    entries: BTreeMap<String, String>,
}

impl Export {
    fn sum(&self) -> Result<u32> {
        Ok(crc32fast::hash(encode(self)?.as_bytes()))
    }

    /// Refuses a file that is damaged, or is of another store.
    pub fn read(text: &str, head: &Head) -> Result<Export> {
        let damaged = |cause: &dyn std::fmt::Display| {
            Code::Invalid.error(format!("this is not a whole file from `seqmark witness export`: {cause}"))
        };
        let File { seqmark_witness, content, crc32 } =
            serde_json::from_str(text).map_err(|error| damaged(&error))?;
        check_format("witness's file", seqmark_witness, FORMAT)?;
        if content.sum()? != crc32 {
            return Err(damaged(&"it fails its checksum"));
        } else if content.identity != head.identity {
            refuse!(Invalid, "that witness's file is of another store");
        }
        Ok(content)
    }

    /// Refuses one that was made before the store last went back, since its machine may have drawn since.
    pub fn check_epoch(&self, head: &Head) -> Result<()> {
        match head.gone_back() {
            Some(_) if self.epoch == head.state.roll.epoch => Ok(()),
            Some(_) => refuse!(
                Invalid,
                "that witness's file was made for another recovery; run `seqmark witness export FILE --for {}` on its machine",
                head.call_code()
            ),
            None => refuse!(
                Invalid,
                "that witness's file was made for another recovery, since the store is serving"
            ),
        }
    }

    pub(super) fn testimony(&self) -> &Testimony {
        &self.testimony
    }

    pub(super) fn range(&self, keys: Range<&str>, limit: usize) -> Vec<(String, String)> {
        let found = self.entries.range::<str, _>((Bound::Included(keys.start), Bound::Excluded(keys.end)));
        found.take(limit).map(|(key, text)| (key.clone(), text.clone())).collect()
    }
}

fn read_code(code: &str) -> Option<(&str, Epoch)> {
    let [start, number, random] = code.split('-').collect::<Vec<_>>().try_into().ok()?;
    let number = number.parse::<u32>().ok()?.into();
    (start.len() == 8).then_some((start, Epoch { number, random: u64::from_str_radix(random, 16).ok()? }))
}

/// Seals this machine's witness for the recovery that has a code, and gives the text of its file. From then on the
/// machine draws only from the store that has been through that recovery.
pub fn export_witness(world: &impl World, code: &str) -> Result<String> {
    let code = code.trim().to_ascii_lowercase();
    let Some((start, epoch)) = read_code(&code) else {
        refuse!(Invalid, "{code:?} is not a code that `seqmark recover` or `seqmark witness list` has shown");
    };
    let unusable = || Code::Other.error("this machine's witness cannot be used");
    let (witness, from) = (world.witness().ok_or_else(unusable)?, format!("{SUMMARIES}{start}"));
    let found = consult(world, Access::Read, |entries| entries.range(&from..&format!("{from}~"), 1));
    let Some((key, _)) = found.ok_or_else(unusable)?.pop() else {
        refuse!(
            NotFound,
            "this machine's witness does not know that store; is this the account that drew from it?"
        );
    };
    let identity = &key[SUMMARIES.len()..];
    // One that knows of a later recovery is not sealed, and its file shows the store what it has missed.
    let sealed = Summary::update(world, identity, Urgency::Always, |_, summary| {
        let places = summary.places.clone();
        summary.seal(epoch);
        summary.places = places;
        Ok(summary.epoch)
    });
    let epoch = sealed.ok_or_else(unusable)?;
    let content = consult(world, Access::Read, |entries| {
        let (testimony, prefix) =
            (Testimony::find(entries, identity, witness.whereabouts())?, prefix_of(identity));
        let entries =
            entries.range(&prefix..&format!("{prefix}{SETTINGS}"), usize::MAX)?.into_iter().collect();
        Ok(Export { identity: identity.into(), epoch, testimony, entries })
    });
    let content = content.ok_or_else(unusable)?;
    encode(&File { seqmark_witness: FORMAT, crc32: content.sum()?, content })
}
