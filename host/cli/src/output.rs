//! Results go to stdout, as text or JSON. Everything else goes to stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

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
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{}", printable(&message.to_string()));
}

/// Text that cannot drive a terminal, or pass for another line.
fn printable(text: &str) -> String {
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
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
    if headings.iter().any(|heading| !heading.is_empty()) {
        table.set_header(headings.map(|heading| heading.trim_start_matches('>')));
    }
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    lines(table.lines().map(|line| line.trim_end().to_owned()))
}
