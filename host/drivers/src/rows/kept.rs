//! Rows that are kept in a file, for a target that they did not reach. A line of JSON has their columns.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

use seqmark_core::{Code, Error, Result};

use super::{Batches, Column, EachBatch, Reader, cells};

/// How the name of such a file ends.
pub const KEPT_SUFFIX: &str = ".seqmark-rows";

/// Begins such a file. The rows follow as they are.
pub fn write_kept_header(columns: &[Column], mut file: impl Write) -> io::Result<()> {
    writeln!(file, "{}", seqmark_records::encode(&columns).map_err(io::Error::other)?)
}

struct Kept(String);

impl Kept {
    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Code::Invalid.error(format!("{}: {cause}", self.0))
    }

    fn open(&self) -> Result<(Vec<Column>, BufReader<File>)> {
        let (mut file, mut header) =
            (BufReader::new(File::open(&self.0).map_err(|error| self.failed(error))?), String::new());
        file.read_line(&mut header).map_err(|error| self.failed(error))?;
        Ok((
            seqmark_records::decode(&header)
                .map_err(|_| self.failed("it is not a file that `copy` has kept"))?,
            file,
        ))
    }
}

pub(super) fn reader(path: &str) -> Result<(Vec<Column>, Box<dyn Reader>)> {
    let kept = Kept(path.into());
    Ok((kept.open()?.0, Box::new(kept)))
}

impl Reader for Kept {
    fn read(&mut self, each: EachBatch) -> Result<()> {
        let ((columns, mut file), mut batches) = (self.open()?, Batches::new(each));
        loop {
            let start = batches.rows.len();
            if file.read_until(b'\n', &mut batches.rows).map_err(|error| self.failed(error))? == 0 {
                return batches.flush();
            } else if !batches.rows.ends_with(b"\n")
                || cells::split(&batches.rows[start..]).count() != columns.len()
            {
                return Err(self.failed("a row is cut short"));
            }
            batches.end_row()?;
        }
    }
}
