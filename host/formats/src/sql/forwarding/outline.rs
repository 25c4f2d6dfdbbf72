//! What can be told of any statement at a glance, without reading it.

use memchr::{memchr, memchr2_iter, memmem};

/// A longer statement does more than ask how the last one went.
const LOOKING_BACK_BYTES_MAX: usize = 200;

/// Each field errs on the side of more work.
#[derive(Clone, Copy)]
pub struct Outline {
    /// It leaves the connection's settings as they are.
    pub keeps_settings: bool,
    /// It may make, change or drop a table, a routine or the like.
    pub changes_schema: bool,
    /// It asks for the last statement's warnings, which one of ours in between could clear.
    pub looks_back: bool,
    /// It does that, and asks for the last generated key too.
    pub reads_last_id: bool,
    /// Whether the connection has `LOCK TABLES` afterwards, if it says.
    pub locks_tables: Option<bool>,
}

/// Whether some text has one of some words, which are in lower case, in any letter case.
pub fn mentions(text: &[u8], words: &[&str]) -> bool {
    words.iter().map(|word| word.as_bytes()).any(|word| {
        let is_at =
            |at: usize| text[at..].get(..word.len()).is_some_and(|found| found.eq_ignore_ascii_case(word));
        memchr2_iter(word[0], word[0].to_ascii_uppercase(), text).any(is_at)
    })
}

fn first_word(text: &[u8]) -> &[u8] {
    let mut text = text.trim_ascii_start();
    while let [b'/', b'*', first, ..] = text
        && !b"!M".contains(first)
        && let Some(end) = memmem::find(&text[2..], b"*/")
    {
        text = text[end + 4..].trim_ascii_start();
    }
    text.split(|byte| !byte.is_ascii_alphabetic()).next().unwrap_or_default()
}

impl Outline {
    /// That of one statement, or of a batch.
    pub fn of(text: &[u8]) -> Outline {
        let word = first_word(text);
        let starts_with =
            |verbs: &[&str]| verbs.iter().any(|verb| word.eq_ignore_ascii_case(verb.as_bytes()));
        let keeps_settings = starts_with(&[
            "select", "insert", "replace", "update", "delete", "begin", "start", "commit", "rollback", "show",
        ]);
        let may_be_batch = memchr(b';', text).is_some_and(|at| !text[at + 1..].trim_ascii().is_empty());
        let looks_back = text.len() <= LOOKING_BACK_BYTES_MAX
            && !may_be_batch
            && match starts_with(&["select"]) {
                true => mentions(text, &["warning_count", "error_count"]),
                false => starts_with(&["show", "get"]),
            };
        Outline {
            keeps_settings,
            changes_schema: (!keeps_settings || may_be_batch)
                && mentions(text, &["create", "alter", "rename", "drop"]),
            looks_back,
            reads_last_id: looks_back && mentions(text, &["last_insert_id", "identity"]),
            locks_tables: starts_with(&["lock", "unlock"]).then(|| starts_with(&["lock"])),
        }
    }
}
