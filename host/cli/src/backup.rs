//! `seqmark backup` and `seqmark restore`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use seqmark_core::{Code, Count};
use seqmark_store::{Database, backend_at};

use crate::output::{Output, lines, say};
use crate::store::{Location, actor};

/// How every backup begins.
const BACKUP_START: &[u8] = b"{\"seqmark_backup\":";

pub fn backup(at: &Location, file: &Path) -> Result<()> {
    // A slip of the fingers must not overwrite the store itself, or anything else.
    let mut start = Vec::new();
    let is_there =
        File::open(file).and_then(|old| old.take(BACKUP_START.len() as u64).read_to_end(&mut start)).is_ok();
    if is_there && !BACKUP_START.starts_with(&start) {
        return Err(Code::AlreadyExists
            .error(format!("{} is not a backup, so it is not overwritten", file.display()))
            .into());
    }
    let backup = at.existing()?.backup()?;
    let write = || -> std::io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(std::path::absolute(file)?.parent().unwrap_or(file))?;
        draft.write_all(&backup)?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(file).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", file.display()))?;
    say(format_args!("Wrote {}.", file.display()));
    Ok(())
}

pub fn restore(at: &Location, output: Output, file: &Path, margin: Option<Count>) -> Result<()> {
    let backup = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let margin = margin.map(Count::get);
    let restored = match at.existing() {
        Err(error) if error.code == Code::NotFound => {
            let made = Database::from_backup(backend_at(at.path_or_url()?)?, &backup, margin, &actor());
            made.map(|(database, restored)| {
                say(format_args!("Made a new store at {}.", database.place()));
                restored
            })
        }
        store => store?.restore(&backup, margin),
    };
    let restored = restored.map_err(|error| match error.code {
        Code::WouldReissue => error.code.error(format!("{error}, with --margin N")),
        _ => error,
    })?;
    output.either(&restored, || {
        lines([format!(
            "Sequences added: {}. Advanced: {}. As far on already: {}.",
            restored.added, restored.advanced, restored.unchanged
        )])?;
        restored.notes.iter().for_each(say);
        Ok(())
    })
}
