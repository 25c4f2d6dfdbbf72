//! `seqmark backup` and `seqmark restore`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use seqmark_core::{Code, Count, refuse};
use seqmark_drivers::{Kinship, Place};
use seqmark_formats::backups::check_replaces;

use crate::interrupt;
use crate::output::{Output, lines, say};
use crate::store::{Location, actor, announce};

const SUCCESSOR_MARK: &str = ".restored-";

pub fn backup(at: &Location, file: &Path) -> Result<()> {
    let store = at.existing()?;
    if file == "-" {
        let mut out = io::stdout().lock();
        return store.backup_to(&mut out).map_err(Into::into).and_then(|()| Ok(out.flush()?));
    }
    // A symbolic link is written through, not replaced.
    let whole = std::fs::canonicalize(file).or_else(|_| std::path::absolute(file))?;
    let failure = || format!("cannot write {}", file.display());
    let mut draft = interrupt::draft(|| tempfile::NamedTempFile::new_in(whole.parent().unwrap_or(file)))
        .with_context(failure)?;
    store.backup_to(&mut draft)?;
    check_replaces(draft.path(), file, store.status()?.gone_back.is_some())?;
    draft.as_file().sync_all().and_then(|()| Ok(draft.persist(&whole)?)).with_context(failure)?;
    say(format_args!("Wrote {}.", file.display()));
    Ok(())
}

/// A pipe is kept in a temporary file.
fn rereadable(path: &Path) -> io::Result<File> {
    let mut source: Box<dyn io::Read> = match path == "-" {
        true => Box::new(io::stdin()),
        false if path.is_file() => return File::open(path),
        false => Box::new(File::open(path)?),
    };
    let mut kept = tempfile::tempfile()?;
    io::copy(&mut source, &mut kept).map(|_| kept)
}

/// Beside the old one, and named for when it was made.
fn successor(file: &Path) -> PathBuf {
    let file = if file == "-" { Path::new("seqmark.backup") } else { file };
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
    kinship: Kinship,
) -> Result<()> {
    let mut source = rereadable(file).with_context(|| format!("cannot read {}", file.display()))?;
    let margin = margin.map(Count::get);
    let restored = match at.existing() {
        Err(error) if error.code == Code::NotFound => {
            let made = Place::new(at.path_or_url()?)?.restore(&mut source, margin, kinship, &actor());
            made.map(|(database, restored)| {
                announce(&database);
                restored
            })
        }
        Ok(_) if kinship == Kinship::Copy => {
            refuse!(AlreadyExists, "--as-copy makes a new store, and there is one here")
        }
        store => store?.restore_from(&mut source, margin),
    };
    let restored = restored.map_err(|error| match error.code {
        Code::WouldReissue if margin.is_none() => error.code.error(format!("{error}, with --margin N")),
        _ => error,
    })?;
    // Nothing else would show, after a second loss, that this margin has been used.
    if margin.is_some()
        && kinship != Kinship::Copy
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
