//! Exporting the table.

use std::io;
use std::path::Path;

use seqmark_client::{Admin, Client};
use seqmark_core::{Code, Name, Result};

use crate::design::format::counted;
use crate::link::Filter;

pub fn export(client: &Client, filter: &Filter, path: &Path, replace: bool) -> Result<String> {
    let search = Name::fold(filter.search.trim());
    let mut sequences = Vec::new();
    client.each_sequence(&mut |sequence| {
        let is_shown =
            sequence.name.key().contains(&search) && (!filter.warned || sequence.warning().is_some());
        sequences.extend(is_shown.then_some(sequence));
        Ok(())
    })?;
    let write = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
        let mut rows = seqmark_formats::csv::Writer::new(&mut draft)?;
        sequences.iter().try_for_each(|sequence| rows.write(sequence))?;
        Ok(if replace { draft.persist(path) } else { draft.persist_noclobber(path) }.map(drop)?)
    };
    write()
        .map_err(|error| Code::Other.error(format!("cannot write {}: {}", path.display(), error.kind())))?;
    Ok(format!("Exported {} to {}.", counted(sequences.len() as u64, "sequence"), path.display()))
}
