//! The ways in which programs and people write that a cell has no value.

/// What databases and data frames write. No ID or number is one of these.
const OF_PROGRAMS: [&str; 8] = ["NULL", "\\N", "(null)", "<null>", "NA", "#N/A", "NaN", "None"];
/// These could be someone's note, so they are not written over.
const OF_OTHERS: [&str; 21] = [
    "",
    "N/A",
    "N.A.",
    "<NA>",
    "NaT",
    "nil",
    "<nil>",
    "[NULL]",
    "undefined",
    "(none)",
    "(blank)",
    "(empty)",
    "unknown",
    "-",
    "--",
    "–",
    "—",
    "?",
    ".",
    "#NULL!",
    "missing",
];
/// A spreadsheet's formula has failed.
const OF_FORMULAS: [&str; 6] = ["#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#ERROR!"];

fn is_among(cell: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| cell.trim_ascii().eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a cell is as good as empty.
pub(super) fn is_null(cell: &[u8]) -> bool {
    is_among(cell, &OF_PROGRAMS)
}

/// Whether it is that, or says in any other way that there is no value.
pub(super) fn is_nothing(cell: &str) -> bool {
    is_null(cell.as_bytes())
        || is_among(cell.as_bytes(), &OF_OTHERS)
        || is_among(cell.as_bytes(), &OF_FORMULAS)
}
