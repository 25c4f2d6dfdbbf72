//! `seqmark backup` and `seqmark restore`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use seqmark_core::{Code, Count};
use seqmark_store::{Database, backend_at};

use crate::interrupt;
use crate::output::{Output, lines, say};
use crate::store::{Location, actor, announce};

/// How every backup begins.
const BACKUP_START: &[u8] = b"{\"seqmark_backup\":";
const SUCCESSOR_MARK: &str = ".restored-";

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
    let (store, whole) = (at.existing()?, std::path::absolute(file)?);
    let failure = || format!("cannot write {}", file.display());
    let mut draft = interrupt::draft(|| tempfile::NamedTempFile::new_in(whole.parent().unwrap_or(file)))
        .with_context(failure)?;
    store.backup_to(&mut draft)?;
    draft.as_file().sync_all().and_then(|()| Ok(draft.persist(file)?)).with_context(failure)?;
    say(format_args!("Wrote {}.", file.display()));
    Ok(())
}

/// A pipe is kept in a temporary file.
fn rereadable(path: &Path) -> io::Result<File> {
    let mut file = File::open(path)?;
    if file.metadata()?.is_file() {
        return Ok(file);
    }
    let mut kept = tempfile::tempfile()?;
    io::copy(&mut file, &mut kept).map(|_| kept)
}

/// Beside the old one, and named for when it was made.
fn successor(file: &Path) -> PathBuf {
    let old = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = old.split_once(SUCCESSOR_MARK).map_or(&*old, |(stem, _)| stem);
    file.with_file_name(format!("{stem}{SUCCESSOR_MARK}{}", Timestamp::now().strftime("%Y%m%dT%H%M%SZ")))
}

pub fn restore(
    at: &Location,
    output: Output,
    file: &Path,
    margin: Option<Count>,
    new_backup: Option<PathBuf>,
) -> Result<()> {
    let mut source = rereadable(file).with_context(|| format!("cannot read {}", file.display()))?;
    let margin = margin.map(Count::get);
    let restored = match at.existing() {
        Err(error) if error.code == Code::NotFound => {
            let made =
                Database::from_backup_file(backend_at(at.path_or_url()?)?, &mut source, margin, &actor());
            made.map(|(database, restored)| {
                announce(&database);
                restored
            })
        }
        store => store?.restore_from(&mut source, margin),
    };
    let restored = restored.map_err(|error| match error.code {
        Code::WouldReissue => error.code.error(format!("{error}, with --margin N")),
        _ => error,
    })?;
    // Nothing else would show, after a second loss, that this margin has been used.
    if margin.is_some()
        && let Err(error) = backup(at, &new_backup.unwrap_or_else(|| successor(file)))
    {
        say(format_args!(
            "The store is restored, but has no new backup: {error:#}. Run `seqmark backup` before anyone draws."
        ));
    }
    output.either(&restored, || {
        lines([format!(
            "Sequences added: {}. Advanced: {}. As far on already: {}.",
            restored.added, restored.advanced, restored.unchanged
        )])?;
        restored.notes.iter().for_each(say);
        Ok(())
    })
}
