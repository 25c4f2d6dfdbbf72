//! Refused draws by sequence, caller and cause, in bounded space.

use std::collections::BTreeMap;

use jiff::Timestamp;
use seqmark_core::{Error, Name};
use serde::{Deserialize, Serialize};

/// Past either of these, a new kind of refusal is counted without its sequence. So one caller that tries endless
/// names hides no other's failures.
const TOKEN_KINDS_MAX: usize = 20;
const KINDS_MAX: usize = 200;
const DETAIL_CHARS_MAX: usize = 400;

/// The draws that one caller was refused from one sequence, for one cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RefusedDraws {
    /// As the caller spelled it. Null if it named none, as at a login, and for all that are too many to list.
    pub sequence: Option<String>,
    /// The token's name. Null if the caller had none that the server knows.
    pub token: Option<String>,
    /// The error's code.
    pub code: String,
    /// How many there were.
    pub count: u64,
    /// When the last one was.
    pub last_at: Timestamp,
    /// Where that came from.
    pub address: String,
    /// What it was told.
    pub detail: String,
}

impl RefusedDraws {
    /// A single one.
    pub fn one(
        name: Option<&Name>,
        token: Option<&str>,
        address: String,
        error: &Error,
        at: Timestamp,
    ) -> Self {
        RefusedDraws {
            sequence: name.map(|name| name.as_str().into()),
            token: token.map(Into::into),
            code: error.code.as_str().into(),
            count: 1,
            last_at: at,
            address,
            detail: error.message.chars().take(DETAIL_CHARS_MAX).collect(),
        }
    }
}

/// Some refusals, added up. They are kept by token, and then by code and the sequence's key.
#[derive(Clone, Default)]
pub struct Refusals {
    by_token: BTreeMap<Option<String>, Kinds>,
    kinds: usize,
}

type Kinds = BTreeMap<(String, Option<String>), RefusedDraws>;

impl Refusals {
    /// Counts some more.
    pub fn add(&mut self, mut more: RefusedDraws) {
        let kinds = self.by_token.entry(more.token.clone()).or_default();
        let mut kind = (more.code.clone(), more.sequence.as_deref().map(Name::fold));
        let named = || kinds.keys().filter(|(_, sequence)| sequence.is_some()).count();
        if !kinds.contains_key(&kind) && (named() >= TOKEN_KINDS_MAX || self.kinds >= KINDS_MAX) {
            (kind.1, more.sequence) = (None, None);
        }
        self.kinds += usize::from(!kinds.contains_key(&kind));
        let known = kinds.entry(kind).or_default();
        let count = known.count.saturating_add(more.count);
        if known.count == 0 {
            *known = more;
        } else if more.last_at >= known.last_at {
            // The first spelling stays, since a metric is known by it.
            *known = RefusedDraws { sequence: known.sequence.take(), ..more };
        }
        known.count = count;
    }

    /// Each kind.
    pub fn iter(&self) -> impl Iterator<Item = &RefusedDraws> {
        self.by_token.values().flat_map(BTreeMap::values)
    }
}
