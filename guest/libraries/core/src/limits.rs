//! The limits that docs/sequences.md states.

use crate::{Code, Result};

/// The longest name or pattern.
pub const NAME_CHARS_MAX: usize = 200;
/// The longest description.
pub const DESCRIPTION_CHARS_MAX: usize = 2_000;
/// The most IDs in one request, and the largest block size.
pub const REQUEST_IDS_MAX: u64 = 1 << 40;
/// The most names in one store. Deleted ones count, since their tidemarks are kept.
pub const STORE_SEQUENCES_MAX: u64 = 1_000_000;
/// The most autocreate rules in one store.
pub const STORE_RULES_MAX: usize = 1_000;
/// The most names in one store of which nothing is known but a holder's report of a rewind.
pub const STORE_REPORTED_NAMES_MAX: u64 = 1_000;

/// Refuses an import of more sequences than any store has room for.
pub fn check_import_size(sequences: usize) -> Result<()> {
    if sequences as u64 <= STORE_SEQUENCES_MAX {
        return Ok(());
    }
    Err(Code::Invalid.error(format!(
        "there are more sequences to import than the limit of {STORE_SEQUENCES_MAX} for a store; split them between stores"
    )))
}

/// Refuses one more name in a store that has `names` already.
pub fn check_room(names: u64) -> Result<()> {
    if names < STORE_SEQUENCES_MAX {
        return Ok(());
    }
    Err(Code::Invalid.error(format!(
        "the store is at its limit of {STORE_SEQUENCES_MAX} sequences, counting deleted ones; \
         use another store for new names"
    )))
}

/// Refuses a store or a backup whose format is later than the `known` one.
pub fn check_format(what: &str, format: i64, known: i64) -> Result<()> {
    if format <= known {
        return Ok(());
    }
    Err(Code::Other.error(format!(
        "the {what} is from a newer Seqmark: its format is {format}, and this version reads {known}; upgrade Seqmark"
    )))
}
