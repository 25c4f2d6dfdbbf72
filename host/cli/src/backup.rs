//! `seqmark backup` and `seqmark restore`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use seqmark_api::Restored;
use seqmark_core::{Code, refuse};
use seqmark_drivers::{CheckedBackup, IfMissing, Kinship, Place, Restoring};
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

/// A note beside a backup, which says that a store has been made from it.
fn mark_of(file: &Path) -> Option<PathBuf> {
    file.is_file().then(|| file.with_added_extension("restored"))
}

fn make_store(
    at: &Location,
    file: &Path,
    source: &mut File,
    margin: Option<u64>,
    kinship: Kinship,
) -> seqmark_core::Result<Restored> {
    let mark = mark_of(file).filter(|_| kinship != Kinship::Copy);
    let noted = mark.as_ref().and_then(|mark| std::fs::read_to_string(mark).ok()).unwrap_or_default();
    // A later backup can have the same name.
    let which =
        |backup: &CheckedBackup| format!("The store {}, as of epoch {},", backup.identity(), backup.epoch());
    let mut hear = |step: Restoring| match (step, &mark) {
        (Restoring::KnowsNoEarlierRestore(backup), Some(mark)) if noted.contains(&which(backup)) => refuse!(
            WouldReissue,
            "{} says that this backup has been restored before, and this machine does not know how far that store got. \
             Restore a later backup, or restore on a machine that drew from that store. Or delete that file, and give a \
             margin of more than the last one and all IDs used since",
            mark.display()
        ),
        (Restoring::KnowsNoEarlierRestore(_), _) => Ok(()),
        (Restoring::Made(backup, database), mark) => {
            announce(database);
            let margin = margin.map_or("no margin".into(), |margin| format!("a margin of {margin}"));
            let text = format!(
                "{noted}{} was restored to {} at {:.0}, with {margin}.\n",
                which(backup),
                database.place(),
                Timestamp::now()
            );
            if let Some(Err(error)) = mark.as_ref().map(|mark| std::fs::write(mark, text)) {
                say(format_args!(
                    "Warning: cannot note beside the backup that it has been restored: {error}. Never restore it again."
                ));
            }
            Ok(())
        }
    };
    let (_, restored) =
        Place::new(at.path_or_url()?)?.restore(source, margin, kinship, &actor(), &mut hear)?;
    Ok(restored)
}

pub fn restore(
    at: &Location,
    output: Output,
    file: &Path,
    margin: Option<u64>,
    new_backup: Option<PathBuf>,
    kinship: Kinship,
) -> Result<()> {
    let mut source = rereadable(file).with_context(|| format!("cannot read {}", file.display()))?;
    let restored = match at.existing() {
        Err(error) if error.code == Code::NotFound => make_store(at, file, &mut source, margin, kinship)?,
        Ok(_) if kinship == Kinship::Copy => {
            refuse!(AlreadyExists, "--as-copy makes a new store, and there is one here")
        }
        Ok(store) if kinship == Kinship::Successor && at.server_urls().is_none() => {
            at.database(IfMissing::Fail)?.store().claim(true, None)?;
            store.restore_from(&mut source, margin)?
        }
        store => store?.restore_from(&mut source, margin)?,
    };
    // A backup from before a margin would need a larger one.
    if margin.is_some_and(|margin| margin > 0)
        && kinship != Kinship::Copy
        && let Err(error) = backup(at, &new_backup.unwrap_or_else(|| successor(file)))
    {
        say(format_args!(
            "The store is restored, but has no new backup: {error:#}. Run `seqmark backup` before anyone draws."
        ));
    }
    output.either(&restored, || {
        lines([restored.summary()])?;
        restored.notes.iter().for_each(say);
        Ok(())
    })
}
