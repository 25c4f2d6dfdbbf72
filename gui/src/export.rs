//! The table as CSV that a spreadsheet will neither run nor round.

use std::io::{self, Write};
use std::path::Path;

use seqmark_client::{Admin, Client};
use seqmark_core::{Code, Name, Result, Sequence};

use crate::design::format::counted;
use crate::link::Filter;

/// A spreadsheet keeps 15 digits of a number.
const EXACT_BELOW: u64 = 1_000_000_000_000_000;

const HEADER: [&str; 13] = [
    "name",
    "tidemark",
    "next",
    "start",
    "step",
    "min",
    "max",
    "cycle",
    "block_size",
    "rate",
    "used",
    "warning",
    "description",
];

/// What does not start with a letter could be taken for a formula, a number or a date.
fn text(text: &str) -> String {
    if text.is_empty() || text.starts_with(char::is_alphabetic) { text.into() } else { format!("'{text}") }
}

fn number(id: Option<i64>) -> String {
    id.map(|id| if id.unsigned_abs() < EXACT_BELOW { id.to_string() } else { format!("'{id}") })
        .unwrap_or_default()
}

fn row(sequence: &Sequence) -> [String; HEADER.len()] {
    let definition = &sequence.definition;
    [
        text(sequence.name.as_str()),
        number(sequence.tidemark),
        number(sequence.next),
        number(Some(definition.start)),
        number(Some(definition.step)),
        number(Some(definition.min)),
        number(Some(definition.max)),
        definition.cycle.to_string(),
        definition.block_size.to_string(),
        format!("{:.2}", sequence.activity.unwrap_or_default().rate),
        format!("{:.6}", sequence.used()),
        sequence.warning().map_or("", |warning| warning.as_str()).into(),
        text(&definition.description),
    ]
}

pub fn export(client: &Client, filter: &Filter, path: &Path, replace: bool) -> Result<String> {
    let search = Name::fold(filter.search.trim());
    let mut sequences = client.list()?;
    sequences.retain(|sequence| {
        sequence.name.key().contains(&search) && (!filter.warned || sequence.warning().is_some())
    });
    let write = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
        // Without the mark, Excel does not take the file for UTF-8.
        draft.write_all("\u{FEFF}".as_bytes())?;
        // Always quoted, as some spreadsheets also split at semicolons.
        let mut writer =
            csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(&mut draft);
        writer.write_record(HEADER)?;
        sequences.iter().try_for_each(|sequence| writer.write_record(row(sequence)))?;
        writer.flush()?;
        drop(writer);
        Ok(if replace { draft.persist(path) } else { draft.persist_noclobber(path) }.map(drop)?)
    };
    write()
        .map_err(|error| Code::Other.error(format!("cannot write {}: {}", path.display(), error.kind())))?;
    Ok(format!("Exported {} to {}.", counted(sequences.len() as u64, "sequence"), path.display()))
}
