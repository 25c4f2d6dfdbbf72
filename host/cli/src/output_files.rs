//! Output files that appear whole or not at all.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use same_file::Handle;
use seqmark_core::Code;
use tempfile::NamedTempFile;

use crate::input::Input;
use crate::interrupt;

/// A file that is written under another name. Dropping it leaves nothing.
pub struct Draft {
    path: PathBuf,
    file: NamedTempFile,
}

impl Draft {
    pub fn new(path: &Path, inputs: &[Input]) -> Result<Draft> {
        let refuse =
            |cause: &str| Err(Code::Invalid.error(format!("the output {} {cause}", path.display())).into());
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return refuse("is not a file");
        }
        // A store that is written over forgets what it has issued.
        if seqmark_formats::is_sqlite(path) {
            return refuse("is a database; write to another name");
        }
        if seqmark_formats::backups::is_backup(path) {
            return refuse("is a backup; write to another name");
        }
        if Handle::from_path(path).is_ok_and(|output| inputs.iter().any(|input| input.is(&output))) {
            return refuse("is an input too; write to another name");
        }
        let begin = || {
            // A symbolic link is written through, not replaced.
            let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
            let folder = path.parent().unwrap_or(&path);
            let file = interrupt::draft(|| {
                tempfile::Builder::new().prefix(".seqmark-").make_in(folder, |draft| File::create_new(draft))
            })?;
            old.map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
            std::io::Result::Ok(Draft { path, file })
        };
        begin().with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }
}

/// Puts drafts in their places, once all of them are on disk.
pub fn publish(drafts: Vec<Draft>) -> Result<()> {
    let failure = |path: &Path| format!("cannot write {}", path.display());
    drafts.iter().try_for_each(|draft| draft.file().sync_all().with_context(|| failure(&draft.path)))?;
    let _all_or_none = interrupt::hold_off();
    drafts
        .into_iter()
        .try_for_each(|Draft { path, file }| file.persist(&path).map(drop).with_context(|| failure(&path)))
}
