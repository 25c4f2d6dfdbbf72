//! Counting sequences by what their names begin with.

use std::cmp::Reverse;

use seqmark_api::{Prefix, Prefixes, SEPARATORS};
use seqmark_core::Name;

const PREFIXES_MAX: usize = 100;

/// A text as far as its separator at some place, if it has one there.
fn through(text: &str, place: usize) -> Option<&str> {
    text.match_indices(SEPARATORS).nth(place).map(|(at, _)| &text[..=at])
}

/// The branch under a prefix. The names all have it and are in order of key, and each says whether it has trouble.
pub(crate) fn branch<'a>(under: &str, names: impl Iterator<Item = (&'a Name, bool)>) -> Prefixes {
    let (depth, mut found) = (under.matches(SEPARATORS).count(), Vec::<(&str, &Name, u64, u64)>::new());
    for (name, is_troubled) in names {
        let Some(key) = through(name.key(), depth) else { continue };
        match found.last_mut().filter(|(last, ..)| *last == key) {
            Some((.., all, troubled)) => (*all, *troubled) = (*all + 1, *troubled + u64::from(is_troubled)),
            None => found.push((key, name, 1, is_troubled.into())),
        }
    }
    found.retain(|(.., all, _)| *all > 1);
    found.sort_by_key(|(.., troubled)| Reverse(*troubled));
    let more = found.drain(PREFIXES_MAX.min(found.len())..).count() as u64;
    found.sort_by_key(|(key, ..)| *key);
    let shown = |(key, first, sequences, troubled): (&str, &Name, _, _)| Prefix {
        prefix: through(first.as_str(), depth).unwrap_or(key).into(),
        sequences,
        troubled,
    };
    Prefixes { prefixes: found.into_iter().map(shown).collect(), more }
}
