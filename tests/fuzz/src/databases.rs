//! What comes from databases and their clients: URLs, values, parameters and backups.

use std::io::Cursor;

use seqmark_drivers::rows::{cells, convert_value};
use seqmark_records::Backup;

use crate::drawn::has;
use crate::parameters;

/// A password that no input is likely to have.
const PASSWORD: &str = "Zq7hidden";

/// Nothing connects here. A URL that is read is shown without its password.
pub fn url(input: &[u8]) {
    for scheme in ["postgres", "mysql"].iter().filter(|_| !has(input, PASSWORD)) {
        let url = format!("{scheme}://user:{PASSWORD}@{}", String::from_utf8_lossy(input));
        let shown =
            seqmark_drivers::Place::new(url).map_or_else(|error| error.message, |found| found.shown());
        assert!(!shown.contains(PASSWORD), "{shown}");
    }
}

/// The first two lines are types, and the rest is a value. Text that goes to a column of text stays as it is.
pub fn values(input: &[u8]) {
    let mut parts = input.splitn(3, |byte| *byte == b'\n');
    let (Some(from), Some(to), Some(value)) = (parts.next(), parts.next(), parts.next()) else { return };
    let ([from, to], mut cell) = ([from, to].map(String::from_utf8_lossy), Vec::new());
    cells::write(value, &mut cell);
    assert_eq!(cells::read(&cell).as_deref(), Some(value));
    assert!(!cell.contains(&b'\t') && !cell.contains(&b'\n'));
    for pair in 0..9 {
        drop(convert_value(&cell, (pair / 3, &from), (pair % 3, &to)));
    }
    for database in 0..3 {
        if let Ok(converted) = convert_value(&cell, (0, "text"), (database, "text")) {
            assert_eq!(converted, format!("Text({:?})", String::from_utf8_lossy(value)));
        }
    }
}

/// The first byte is the count of parameters. Those that are passed on are read the same by the database.
pub fn parameters(input: &[u8]) {
    let [count, body @ ..] = input else { return };
    let (are_long, mut written) = (vec![false; usize::from(count % 20)], Vec::new());
    let Some(read) = parameters::read(body, &mut Vec::new(), &are_long) else { return };
    parameters::write(&read, &mut written);
    let again = parameters::read(&written, &mut Vec::new(), &are_long).expect("what is written is read");
    let summary = |each: &parameters::Parameter| (each.is_null(), each.value(), each.whole());
    assert!(read.iter().map(summary).eq(again.iter().map(summary)));
}

/// A backup that is sound is so only when it is whole.
pub fn backup(input: &[u8]) {
    let is_sound = |bytes: &[u8]| Backup::verify(&mut Cursor::new(bytes)).is_ok();
    if is_sound(input) {
        assert!(!is_sound(&input[..input.trim_ascii_end().len() - 1]));
    }
}
