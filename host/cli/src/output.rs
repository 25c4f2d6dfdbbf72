//! Results go to stdout, as text or JSON. Everything else goes to stderr.

use seqmark_api::Wide;
use std::fmt::Display;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::Result;
use seqmark_core::{Code, Error};
use serde::Serialize;
use tempfile::SpooledTempFile;
use unicode_width::UnicodeWidthStr;

/// More output than this is kept in a temporary file until it is printed.
const SPOOLED_BYTES_MAX: usize = 16 << 20;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` if JSON was asked for, and otherwise has `text` print.
    pub fn either(self, value: &impl Serialize, text: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.json { json(value) } else { text() }
    }
}

pub fn json(value: &impl Serialize) -> Result<()> {
    lines([serde_json::to_string(value)?])
}

/// Tells the user something that is not a result.
pub fn say(message: impl Display) {
    if crate::log::is_json() {
        return tracing::warn!("{message}");
    }
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{}", printable(&message.to_string()));
}

/// Text that cannot drive a terminal, or pass for another line.
fn printable(text: &str) -> String {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

pub fn lines(lines: impl IntoIterator<Item = impl Display>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    lines.into_iter().try_for_each(|line| writeln!(out, "{line}"))?;
    Ok(out.flush()?)
}

/// Prints aligned columns. A heading that starts with `>` is aligned to the right. With only empty
/// headings there is no header.
/// A row of a table, from values of any types.
macro_rules! cells {
    ($($cell:expr),+ $(,)?) => { [$($cell.to_string()),+] };
}
pub(crate) use cells;

pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let mut listing = Listing::new(Output { json: false }, headings)?;
    rows.into_iter().try_for_each(|row| listing.push(&(), || row))?;
    listing.print(false)
}

/// Results that are printed only once they are all there, and that may be too many to hold.
pub fn spool() -> BufWriter<SpooledTempFile> {
    BufWriter::new(SpooledTempFile::new(SPOOLED_BYTES_MAX))
}

pub fn reread(spool: BufWriter<SpooledTempFile>) -> io::Result<impl BufRead> {
    let mut file = spool.into_inner()?;
    file.rewind().map(|()| BufReader::new(file))
}

pub fn print_spool(spool: BufWriter<SpooledTempFile>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    Ok(io::copy(&mut reread(spool)?, &mut out).and_then(|_| out.flush())?)
}

/// The command that moves a sequence past an ID.
pub fn advance_past(name: &str, id: i64) -> String {
    format!("seqmark advance {} --past {id}", shlex::try_quote(name).unwrap_or_default())
}

pub fn spool_error(error: io::Error) -> Error {
    Code::Other.error(format!("cannot keep the output in a temporary file: {error}"))
}

/// Sequences as a [`table`], or as the API's JSON.
pub struct Listing<'a, const N: usize> {
    output: Output,
    headings: [&'a str; N],
    widths: [usize; N],
    count: u64,
    /// JSON, or lines with a tab between their cells.
    spool: BufWriter<SpooledTempFile>,
}

impl<'a, const N: usize> Listing<'a, N> {
    pub fn new(output: Output, headings: [&'a str; N]) -> Result<Self> {
        let mut listing = Listing { output, headings, widths: [0; N], count: 0, spool: spool() };
        if !output.json && headings.iter().any(|heading| !heading.is_empty()) {
            listing.push(&(), || headings.map(|heading| heading.trim_start_matches('>').into()))?;
        }
        Ok(listing)
    }

    pub fn push(&mut self, json: &impl Serialize, cells: impl FnOnce() -> [String; N]) -> Result<(), Error> {
        self.count += 1;
        if self.output.json {
            let comma = self.spool.write_all(if self.count > 1 { b"," } else { b"" });
            return comma
                .and_then(|()| Ok(serde_json::to_writer(&mut self.spool, json)?))
                .map_err(spool_error);
        }
        let cells = cells().map(|cell| printable(&cell));
        self.widths.iter_mut().zip(&cells).for_each(|(width, cell)| *width = cell.width().max(*width));
        writeln!(self.spool, "{}", cells.join("\t")).map_err(spool_error)
    }

    pub fn print(self, with_total: bool) -> Result<()> {
        let (mut kept, mut out) = (reread(self.spool)?, BufWriter::new(io::stdout().lock()));
        if self.output.json {
            let total = if with_total { format!(",\"total\":{}", self.count) } else { String::new() };
            write!(out, "{{\"sequences\":[")?;
            io::copy(&mut kept, &mut out)?;
            writeln!(out, "]{total}}}")?;
        }
        for row in kept.lines() {
            let mut line = String::new();
            for ((cell, width), heading) in row?.split('\t').zip(self.widths).zip(self.headings) {
                let padding = " ".repeat(width - cell.width());
                line.extend(if heading.starts_with('>') {
                    [&padding, cell, "  "]
                } else {
                    [cell, &padding, "  "]
                });
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(out.flush()?)
    }
}

/// An ID in a table.
pub fn id(id: Option<Wide>) -> String {
    id.map_or("-".into(), |Wide(id)| id.to_string())
}
