//! Whole numbers as people type and paste them.

use crate::name::is_hidden;
use crate::{Result, refuse};

const SEPARATORS: [char; 6] = [',', '_', ' ', '\u{A0}', '\u{2009}', '\u{202F}'];

/// Reads a 64-bit integer, whose digits may be grouped with commas, spaces or underscores.
///
/// The last group must have three digits, so that a decimal comma, as in `1,5`, is refused.
pub fn parse_number(text: &str) -> Result<i64> {
    let text = text.trim();
    let (sign, digits) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(digits) => ("-", digits),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let is_digits = |group: &str| !group.is_empty() && group.bytes().all(|b| b.is_ascii_digit());
    let grouped_well = digits.rsplit_once(SEPARATORS).is_none_or(|(_, last)| last.len() == 3);
    if !digits.split(SEPARATORS).all(is_digits) || !grouped_well {
        refuse!(Invalid, "\"{}\" is not a whole number", shown(text));
    }
    match format!("{sign}{}", digits.replace(SEPARATORS, "")).parse() {
        Ok(number) => Ok(number),
        Err(_) => {
            refuse!(Invalid, "{} is outside the 64-bit range, {} to {}", shown(text), i64::MIN, i64::MAX)
        }
    }
}

/// The start of a text, for a message. `escape_debug` would add 3 kB of tables to `seqmark.wasm`.
fn shown(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars().take(40) {
        if c.is_ascii() || is_hidden(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
