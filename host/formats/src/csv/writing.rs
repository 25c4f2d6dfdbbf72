//! Writing sequences and ledgers, so that a spreadsheet will neither run a cell nor round it.

use super::{EXHAUSTED, HEADER, guarded};
use jiff::tz::TimeZone;
use seqmark_core::{Layout, LedgerLine, Sequence, Setting};
use std::io;

/// A spreadsheet keeps 15 digits of a number.
const EXACT_BELOW: u64 = 1_000_000_000_000_000;

fn exact(id: Option<i64>) -> String {
    id.map(|id| if id.unsigned_abs() < EXACT_BELOW { id.to_string() } else { format!("'{id}") })
        .unwrap_or_default()
}

/// Writes sequences, one at a time.
pub struct Writer<W>(W);

impl<W: io::Write> Writer<W> {
    /// Writes the header.
    pub fn new(out: W) -> io::Result<Writer<W>> {
        Writer::headed(out, HEADER.into_iter().chain(Setting::all_sparse().map(|setting| setting.key)))
    }

    fn headed(mut out: W, header: impl Iterator<Item = &'static str>) -> io::Result<Writer<W>> {
        // Without the mark, Excel does not take the file for UTF-8.
        out.write_all("\u{FEFF}".as_bytes())?;
        let mut writer = Writer(out);
        writer.row(header).map(|()| writer)
    }

    fn row(&mut self, cells: impl Iterator<Item = impl AsRef<[u8]>>) -> io::Result<()> {
        // Always quoted, as some spreadsheets also split at semicolons.
        let mut row = csv::WriterBuilder::new()
            .quote_style(csv::QuoteStyle::Always)
            .buffer_capacity(512)
            .from_writer(Vec::new());
        row.write_record(cells)?;
        self.0.write_all(&row.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }

    /// Writes a sequence.
    pub fn write(&mut self, sequence: &Sequence) -> io::Result<()> {
        let definition = &sequence.definition;
        let row: [String; HEADER.len()] = [
            guarded(sequence.name.as_str()),
            sequence.first_free().map_or(EXHAUSTED.into(), |next| exact(Some(next))),
            exact(sequence.tidemark),
            exact(Some(definition.start)),
            exact(Some(definition.step)),
            exact(Some(definition.min)),
            exact(Some(definition.max)),
            definition.kind.cycles().to_string(),
            definition.block_size.to_string(),
            exact(definition.warn_at),
            format!("{:.2}", sequence.activity.unwrap_or_default().rate),
            format!("{:.6}", sequence.used()),
            sequence.warning().map(|warning| warning.to_string()).unwrap_or_default(),
            guarded(&definition.description),
            sequence.kind().name().to_string(),
            // Guarded, or a spreadsheet would show and save it as 1.28883E+12.
            definition
                .kind
                .layout()
                .map(|layout| guarded(&layout.epoch_ms().to_string()))
                .unwrap_or_default(),
            exact(definition.kind.layout().map(Layout::datacenter)),
            exact(definition.kind.layout().map(Layout::worker)),
        ];
        let options = definition.options();
        let sparse = |setting: &Setting| guarded(&options.get(setting).unwrap_or_default());
        self.row(row.into_iter().chain(Setting::all_sparse().map(sparse)))
    }
}

/// Writes a ledger in the same way.
pub struct LedgerWriter<W>(Writer<W>, TimeZone);

impl<W: io::Write> LedgerWriter<W> {
    /// Writes the header. Times will be as a zone has them.
    pub fn new(out: W, zone: TimeZone) -> io::Result<LedgerWriter<W>> {
        Ok(LedgerWriter(Writer::headed(out, LedgerLine::COLUMNS.iter().copied())?, zone))
    }

    /// Writes a line.
    pub fn write(&mut self, line: &LedgerLine) -> io::Result<()> {
        let cell = |(column, text): (&str, String)| match column {
            "count" => text.parse().map_or(guarded(&text), |count| exact(Some(count))),
            "at" | "voided_at" | "date" => text,
            _ => guarded(&text),
        };
        self.0.row(LedgerLine::COLUMNS.iter().copied().zip(line.cells_in(&self.1)).map(cell))
    }
}
