//! Stamping and partitioning.

use seqmark_core::Name;
use seqmark_formats::rows::{Format, Partitioning, Reading, Stamper, Stamping};

use crate::drawn::{Drawn, MARK, has};

/// A column that no input is likely to have.
const NEW: &str = "the_new_column";

fn stamp(input: &[u8], reading: Reading, column: &str, key: Option<&str>) -> Option<(Vec<u8>, Drawn)> {
    let sequence = Name::parse("s").ok()?;
    let stamping = Stamping { sequence, column: column.into(), only_missing: column != NEW, as_text: false };
    let count = 3.try_into().ok()?;
    let partitioning = key.map(|key| Partitioning { column: key.into(), count, key_type: None });
    let mut stamper = Stamper::new(reading, Some(stamping), partitioning);
    let (mut outputs, mut drawn) = (vec![Vec::new(); key.map_or(1, |_| 3)], Drawn::default());
    stamper.survey(input, |_, _| ()).ok()?;
    stamper
        .copy(input, &mut outputs, &mut seqmark_formats::rows::Stamps::Ids(&mut |_, count| drawn.draw(count)))
        .ok()?;
    let output = outputs.concat();
    drawn.assert_each_is_once_in(&output);
    Some((output, drawn))
}

pub fn check(input: &[u8]) {
    if has(input, MARK) || has(&input.to_ascii_lowercase(), NEW) {
        return;
    }
    for (column, key) in [("id", None), ("id", Some("id")), (NEW, Some("a"))] {
        stamp(input, Reading::default(), column, key);
    }
    stamp(input, Reading { no_header: true, ..Reading::default() }, "2", Some("1"));
    let as_format = |format| stamp(input, Reading { format: Some(format), ..Reading::default() }, NEW, None);
    if let Some((output, drawn)) = as_format(Format::Delimited(b',')).filter(|(output, _)| !output.is_empty())
    {
        nothing_else_changes(input, &output, &drawn);
        // The `csv` crate does not take a quote after a space or a tab for the start of a cell.
        if !has(input, " \"") && !has(input, "\t\"") {
            another_reader_finds_the_ids(&output, &drawn);
        }
    }
    if let Some((output, drawn)) = as_format(Format::JsonLines) {
        let text = String::from_utf8_lossy(&output);
        let lines =
            text.trim_start_matches('\u{FEFF}').split(['\n', '\r']).filter(|line| !line.trim().is_empty());
        let mut ids = drawn.all();
        for line in lines {
            assert!(serde_json::from_str::<&serde_json::value::RawValue>(line).is_ok(), "{line}");
            assert!(line.trim_start().starts_with(&format!("{{\"{NEW}\":{}", ids.next().expect("an ID"))));
        }
    }
}

fn nothing_else_changes(input: &[u8], output: &[u8], drawn: &Drawn) {
    let (mut rest, mut kept) = (output, Vec::new());
    let header = has(output, NEW).then(|| NEW.to_owned());
    // A file with no rows gives no byte order mark, which is left for the next file to bring.
    let input = input.strip_prefix("\u{FEFF}".as_bytes()).filter(|_| header.is_none()).unwrap_or(input);
    for cell in header.into_iter().chain(drawn.all().map(|id| id.to_string())).map(|cell| cell + ",") {
        let at =
            rest.windows(cell.len()).position(|text| text == cell.as_bytes()).expect("they are in order");
        kept.extend_from_slice(&rest[..at]);
        rest = &rest[at + cell.len()..];
    }
    assert_eq!([&kept, rest].concat().escape_ascii().to_string(), input.escape_ascii().to_string());
}

fn another_reader_finds_the_ids(output: &[u8], drawn: &Drawn) {
    let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(output);
    let is_blank =
        |row: &csv::ByteRecord| row.as_slice().iter().all(|byte| byte.is_ascii_whitespace() || *byte == 0x1A);
    let rows = reader.into_byte_records().flatten().skip_while(|row| &row[0] != NEW.as_bytes()).skip(1);
    let firsts =
        rows.filter(|row| !is_blank(row) || has(&row[0], MARK)).map(|row| row[0].escape_ascii().to_string());
    if has(output, NEW) {
        assert!(firsts.eq(drawn.all().map(|id| id.to_string())), "{}", output.escape_ascii());
    }
}
