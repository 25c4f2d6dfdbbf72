//! `seqmark stamp`.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{ArgGroup, Args, ValueEnum};
use seqmark_core::{Code, Name, Sequence, refuse};
use seqmark_formats::Ids;
use seqmark_formats::rows::{Format, KeyType, Numbers, Partitioning, Reading, Stamper, Stamping, Stamps};

use crate::draw::Drawer;
use crate::input::{Input, one_of};
use crate::output::say;
use crate::output_files::{Draft, publish};
use crate::present::Present;
use crate::store::Location;

/// Each is an open file, of which a process often gets only 1,024.
const PARTITIONS_MAX: usize = 500;
/// Shared between the outputs.
const BUFFER_BYTES: usize = 4 << 20;
/// More than any sequence will give.
const LIFETIME_IDS: i64 = 1 << 40;
const PLACEHOLDER: &str = "{partition}";

#[derive(Args)]
#[command(group = ArgGroup::new("job").args(["sequence", "partition_by"]).required(true).multiple(true))]
pub struct Stamp {
    /// Files with the same columns; - for stdin
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// Give each row an ID from this sequence, or a number if it has a format
    #[arg(long, value_name = "NAME")]
    sequence: Option<Name>,
    /// The ID's column. A new one comes first
    #[arg(long, default_value = "id", requires = "sequence", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    column: String,
    /// Fill only empty cells, and draw only for those
    #[arg(long, requires = "sequence")]
    only_missing: bool,
    /// Draw one ID for the whole run
    #[arg(long, requires = "sequence")]
    once: bool,
    /// For a ledger: the column that has each row's key. Run again, it gives the same numbers
    #[arg(long, value_name = "COLUMN", requires = "sequence", conflicts_with = "once")]
    key_column: Option<String>,
    /// In JSON, write IDs as strings [default: if they can pass 2^53, which JavaScript would round]
    #[arg(long, requires = "sequence")]
    as_text: bool,
    /// In JSON, write IDs as numbers, even if they can pass 2^53
    #[arg(long, requires = "sequence", conflicts_with = "as_text")]
    as_number: bool,
    /// Keep IDs that a running program could have reserved too. Give it if they came from this sequence
    #[arg(long, requires = "only_missing")]
    trust_ids: bool,
    /// Create the sequence, and the store, if they are missing
    #[arg(long, requires = "sequence")]
    create: bool,
    /// Write here and not to stdout. With partitions, a pattern such as 'part-{partition}.csv'
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Route rows by this column, as Kettle's "remainder of division" does
    #[arg(long, value_name = "COLUMN", requires_all = ["partitions", "output"])]
    partition_by: Option<String>,
    /// How many partitions, or their names with commas between
    #[arg(long, value_name = "N|NAMES", requires = "partition_by", value_parser = Partitions::parse)]
    partitions: Option<Partitions>,
    /// The key's type in Kettle [default: an integer wherever it reads as one]
    #[arg(long, value_name = "TYPE", requires = "partition_by", value_parser = one_of::<KeyType>())]
    key_type: Option<KeyType>,
    /// The files' format [default: worked out from their first rows]
    #[arg(long)]
    format: Option<FormatName>,
    /// What is between the cells [default: a comma, a semicolon, a tab or |]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Whether quotes around a cell let it hold delimiters and line breaks [default: yes; for TSV, where that is clear]
    #[arg(long, value_name = "yes|no", value_parser = clap::builder::BoolishValueParser::new())]
    quotes: Option<bool>,
    /// The first row is data. Columns are then numbers, from 1
    #[arg(long)]
    no_header: bool,
    /// The header is on this line, below a title [default: worked out from the first rows]
    #[arg(long, value_name = "N", conflicts_with = "no_header")]
    header_line: Option<u64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Csv,
    Tsv,
    Jsonl,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        [byte] if !byte.is_ascii_alphanumeric() && !b"\"\r\n -".contains(byte) => Ok(*byte),
        _ => Err("a delimiter is one punctuation mark, or `tab`"),
    }
}

#[derive(Clone)]
struct Partitions(Vec<String>);

impl Partitions {
    fn parse(text: &str) -> Result<Partitions, String> {
        let names: Vec<String> = match text.trim().parse::<i128>() {
            Ok(count) => (0..count).take(PARTITIONS_MAX + 1).map(|number| number.to_string()).collect(),
            Err(_) => text.split(',').map(|name| name.trim().into()).collect(),
        };
        if !(1..=PARTITIONS_MAX).contains(&names.len()) {
            return Err(format!("there can be from 1 to {PARTITIONS_MAX} partitions"));
        }
        // Some file systems ignore case, and one partition would replace another.
        let mut seen = HashSet::new();
        match names.iter().find(|name| {
            name.contains(['/', '\\'])
                || !Name::parse(name).is_ok_and(|name| seen.insert(name.key().to_owned()))
        }) {
            Some(name) => Err(format!("{name:?} cannot be part of a file's name, or is there twice")),
            None => Ok(Partitions(names)),
        }
    }
}

impl Stamp {
    fn stamper(&self, is_wide: bool) -> Stamper {
        let format = match (self.format, self.delimiter) {
            (Some(FormatName::Jsonl), _) => Some(Format::JsonLines),
            (_, Some(delimiter)) => Some(Format::Delimited(delimiter)),
            (Some(FormatName::Tsv), _) => Some(Format::Delimited(b'\t')),
            (Some(FormatName::Csv), _) => Some(Format::Delimited(b',')),
            (None, None) => None,
        };
        let stamping = self.sequence.clone().map(|sequence| Stamping {
            sequence,
            column: self.column.clone(),
            only_missing: self.only_missing,
            as_text: self.as_text || is_wide && !self.as_number,
        });
        let count =
            self.partitions.as_ref().and_then(|names| NonZeroU16::new(names.0.len().try_into().ok()?));
        let key_type = self.key_type;
        let partitioning = self.partition_by.clone().zip(count).map(|(column, count)| Partitioning {
            column,
            count,
            key_type,
        });
        Stamper::new(
            Reading { format, quotes: self.quotes, no_header: self.no_header, header_line: self.header_line },
            stamping,
            partitioning,
        )
    }

    fn output_paths(&self) -> seqmark_core::Result<Vec<PathBuf>> {
        let Some(output) = self.output.as_ref().filter(|output| self.partitions.is_some() || *output != "-")
        else {
            return Ok(Vec::new());
        };
        match (&self.partitions, output.to_str().filter(|pattern| pattern.contains(PLACEHOLDER))) {
            (None, None) => Ok(vec![output.clone()]),
            (Some(names), Some(pattern)) => {
                Ok(names.0.iter().map(|name| pattern.replace(PLACEHOLDER, name).into()).collect())
            }
            _ => Err(Code::Invalid
                .error(format!("--partition-by and an --output with {PLACEHOLDER} in it go together"))),
        }
    }

    /// The file of the partition after the last, if there is one.
    fn left_over(&self) -> Option<String> {
        let next = self.partitions.as_ref().filter(|names| names.0[0] == "0")?.0.len().to_string();
        Some(self.output.as_ref()?.to_str()?.replace(PLACEHOLDER, &next))
            .filter(|path| Path::new(path).exists())
    }

    pub fn run(self, at: &Location) -> Result<()> {
        if let Some(path) = self.left_over() {
            let cause = format!(
                "{path} is left from a run with more partitions, and would have some of these rows too; move it away first"
            );
            return Err(Code::AlreadyExists.error(cause).into());
        }
        let mut inputs: Vec<_> = self.files.iter().map(|path| Input::open(path)).collect::<Result<_>>()?;
        let drafts: Vec<_> =
            self.output_paths()?.iter().map(|path| Draft::new(path, &inputs)).collect::<Result<_>>()?;
        let drawer = self.sequence.as_ref().map(|_| Drawer::open(at, self.create)).transpose()?;
        let both = drawer.as_ref().zip(self.sequence.as_ref());
        let describe = |(drawer, name): (&Drawer, &Name)| {
            drawer.undelete(name).and_then(|()| drawer.store.describe(name))
        };
        let described = match both.map(describe).transpose() {
            // The first draw will create a plain one, or say that it is missing.
            Err(error) if error.code == Code::NotFound => None,
            found => found?,
        };
        let mut stamper = self.stamper(described.as_ref().is_some_and(can_pass_2_to_the_53));
        if let Some(column) = &self.key_column {
            stamper = stamper.keyed_by(column)?;
        }
        let kind = described.map(|found| found.definition).unwrap_or_default().kind;
        if kind.has_ledger() && self.key_column.is_none() {
            refuse!(Invalid, "a ledger needs a key for each row; name their column with --key-column");
        }
        if let Some((drawer, name)) = both.filter(|_| self.only_missing) {
            let mut present = Present::new(drawer, "--trust-ids", self.trust_ids);
            for input in &mut inputs {
                input.preread(|file, input| match kind.format() {
                    None => stamper.survey(file, |id, line| present.note(name, id, line, input)),
                    Some(_) => stamper.survey_text(file, |number, line| {
                        present.note_number(name, number, line, input);
                        Ok(())
                    }),
                })?;
            }
            present.check()?;
        }
        let (drawer, mut the_id, mut the_number) =
            (|| drawer.as_ref().expect("only a sequence is drawn from"), None, None);
        let mut ids = |name: &Name, count| -> seqmark_core::Result<Ids> {
            if self.once {
                repeated(&mut the_id, || drawer().ids(name, 1))
            } else {
                drawer().ids(name, count)
            }
        };
        let mut numbers = |name: &Name, count| -> seqmark_core::Result<Numbers> {
            if self.once {
                repeated(&mut the_number, || drawer().numbers(name, 1))
            } else {
                drawer().numbers(name, count)
            }
        };
        let mut keyed = |name: &Name, key: &str| Ok(drawer().store.keyed_number(name, key)?.text);
        let mut stamps = match (&self.key_column, kind.format()) {
            (Some(_), _) => Stamps::Keyed(&mut keyed),
            (None, Some(_)) => Stamps::Numbers(&mut numbers),
            (None, None) => Stamps::Ids(&mut ids),
        };
        let mut files: Vec<Box<dyn Write>> = drafts.iter().map(|draft| Box::new(draft.file()) as _).collect();
        files.extend(drafts.is_empty().then(|| Box::new(io::stdout().lock()) as _));
        let buffer_bytes = (BUFFER_BYTES / files.len()).min(1 << 17);
        let mut outputs: Vec<_> =
            files.into_iter().map(|file| BufWriter::with_capacity(buffer_bytes, file)).collect();
        for input in &inputs {
            let notes = input.read("Copying", |file| stamper.copy(file, &mut outputs, &mut stamps))?;
            notes.iter().for_each(|note| say(format_args!("{}: {note}", input.name())));
        }
        outputs.into_iter().try_for_each(|mut output| output.flush()).context("cannot write the output")?;
        publish(drafts)?;
        Ok(())
    }
}

/// In practice, that is: a sequence that counts from 1 never gets there.
fn can_pass_2_to_the_53(sequence: &Sequence) -> bool {
    let definition = &sequence.definition;
    let next = sequence.next.unwrap_or(definition.end());
    let reach = match definition.kind.is_timed() || sequence.kind().is_scattered() {
        true => [definition.min, definition.max],
        false => [
            next,
            next.saturating_add(definition.step.saturating_mul(LIFETIME_IDS))
                .clamp(definition.min, definition.max),
        ],
    };
    reach.iter().any(|id| id.unsigned_abs() >= 1 << 53)
}

/// The first that `draw` gives, for ever. It is drawn only once.
fn repeated<T: Clone + 'static>(
    first: &mut Option<T>,
    draw: impl FnOnce() -> seqmark_core::Result<Box<dyn Iterator<Item = T>>>,
) -> seqmark_core::Result<Box<dyn Iterator<Item = T>>> {
    if first.is_none() {
        *first = draw()?.next();
    }
    Ok(Box::new(first.clone().into_iter().cycle()))
}
