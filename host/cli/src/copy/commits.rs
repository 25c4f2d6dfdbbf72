//! Committing to several databases, which cannot be done as one.
//!
//! Another run would draw other IDs, and so route rows differently. So each target's rows are kept in
//! files until it has committed.

use std::io::Write;

use anyhow::{Context, Result};
use seqmark_core::Code;
use seqmark_drivers::rows::{Column, KEPT_SUFFIX, Target, cells, write_kept_header};
use tempfile::NamedTempFile;

use crate::interrupt;
use crate::output::say;

const UNKEPT: &str = "cannot keep the rows in a temporary file; set TMPDIR to a folder with room";

pub struct Destination {
    target: Target,
    count: u64,
    /// One for each source. A target that is alone needs none.
    kept: Option<Vec<NamedTempFile>>,
}

impl Destination {
    pub fn new(target: Target, has_others: bool) -> Destination {
        Destination { target, count: 0, kept: has_others.then(Vec::new) }
    }

    pub fn expect(&mut self, columns: &[Column]) -> Result<()> {
        if let Some(kept) = &mut self.kept {
            let file = interrupt::draft(|| NamedTempFile::with_suffix(KEPT_SUFFIX)).context(UNKEPT)?;
            write_kept_header(columns, &file).context(UNKEPT)?;
            kept.push(file);
        }
        Ok(self.target.expect(columns)?)
    }

    /// Says how many rows that was.
    pub fn write(&mut self, rows: Vec<u8>) -> Result<u64> {
        let count = cells::rows(&rows).count() as u64;
        if count > 0 {
            self.kept
                .iter_mut()
                .flat_map(|kept| kept.last_mut())
                .try_for_each(|file| file.write_all(&rows))
                .context(UNKEPT)?;
            self.target.write(rows)?;
        }
        self.count += count;
        Ok(count)
    }
}

pub fn commit(mut all: Vec<Destination>, options: &str) -> Result<()> {
    all.iter_mut().try_for_each(|destination| destination.target.finish())?;
    // Held to the end, so that no interrupt comes between the commits, or before the advice.
    let (mut drafts, mut unfinished, mut has_committed) = (interrupt::hold_off(), 0, false);
    for Destination { target, count, kept } in all {
        let place = target.shown.clone();
        let Err(error) = target.commit() else {
            say(format_args!("Committed {count} row{} to {place}.", if count == 1 { "" } else { "s" }));
            has_committed = true;
            continue;
        };
        let is_in_doubt = error.code == Code::Unavailable;
        if !has_committed && !is_in_doubt && unfinished == 0 {
            return Err(error).context("no target has committed");
        }
        let mut advice = match is_in_doubt {
            true => {
                format!("{error}. It may have committed its {count} rows, so look first. If it has not, run")
            }
            false => format!("{error}. It has none of its {count} rows. When that is put right, run"),
        };
        match kept {
            None => advice += " this again.",
            Some(files) => {
                advice += ": seqmark copy";
                for file in files {
                    let path = file.keep()?.1;
                    drafts.retain(|draft| *draft != path);
                    advice += &format!(" --from {}", shlex::try_quote(&path.to_string_lossy())?);
                }
                advice += &format!(" --to {} {options}", shlex::try_quote(&place)?);
            }
        }
        say(advice);
        unfinished += 1;
    }
    match unfinished {
        0 => Ok(()),
        _ => Err(Code::Unavailable
            .error(format!("{unfinished} of the targets have yet to be finished"))
            .into()),
    }
}
