//! Users' files: read whole, or as streams that show how far the reading has got.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser, ValueParser};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use jiff::{Span, SpanRelativeTo};
use same_file::Handle;
use seqmark_core::refuse;
use seqmark_formats::StreamError;
use strum::{ParseError, VariantNames};

/// Room for a store's every sequence, at 256 bytes each.
const FILE_BYTES_MAX: u64 = 256 << 20;
/// A shorter run shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(500);

/// Reads a flag whose value is one of an enum's.
pub fn one_of<T: VariantNames + FromStr<Err = ParseError> + Clone + Send + Sync + 'static>() -> ValueParser {
    PossibleValuesParser::new(T::VARIANTS).try_map(|text| text.parse::<T>()).into()
}

/// Reads a flag whose value is a length of time.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let read = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let duration = read.ok().and_then(|duration| Duration::try_from(duration).ok());
    duration.ok_or("give a length of time with its unit, such as 15m, 6h or 1d")
}

/// Reads a whole file, and names it in any error.
pub fn read_file<T>(path: &Path, parse: impl FnOnce(&[u8]) -> seqmark_core::Result<T>) -> Result<T> {
    let read = || -> Result<T> {
        let file: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = Vec::new();
        if file.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes)? as u64 > FILE_BYTES_MAX {
            refuse!(Invalid, "it is larger than the limit of {} MiB", FILE_BYTES_MAX >> 20);
        }
        Ok(parse(&bytes)?)
    };
    read().with_context(|| path.display().to_string())
}

pub struct Input {
    name: String,
    file: File,
}

impl Input {
    /// Opens a file, or stdin for `-`.
    pub fn open(path: &Path) -> Result<Input> {
        let name = if path == "-" { "stdin".into() } else { path.display().to_string() };
        let opened = if path == "-" {
            Handle::stdin().and_then(|stdin| stdin.as_file().try_clone())
        } else {
            File::open(path)
        };
        let input = Input { file: opened.with_context(|| name.clone())?, name };
        if Handle::stdout().is_ok_and(|stdout| input.is(&stdout)) {
            refuse!(Invalid, "{} is both an input and stdout; write to another file", input.name);
        }
        Ok(input)
    }

    /// How long it is, if it is a file on a disk.
    fn length(&self) -> Option<u64> {
        self.file.metadata().ok().filter(|metadata| metadata.is_file()).map(|metadata| metadata.len())
    }

    pub fn is(&self, other: &Handle) -> bool {
        self.length().is_some()
            && self.file.try_clone().and_then(Handle::from_file).is_ok_and(|own| own == *other)
    }

    /// Has `work` read it, and names it in any error that is its own.
    pub fn read<T>(
        &self,
        doing: &'static str,
        work: impl FnOnce(&mut dyn Read) -> Result<T, StreamError>,
    ) -> Result<T> {
        let template = match self.length() {
            Some(_) => "{msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            None => "{msg} {decimal_bytes}, {decimal_bytes_per_sec}",
        };
        let bar = ProgressBar::with_draw_target(self.length(), ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template)?);
        let mut watched = ProgressReader {
            file: &self.file,
            bar: bar.with_message(doing).with_finish(ProgressFinish::AndClear),
        };
        work(&mut watched).map_err(|error| match error {
            StreamError::Read(error) => anyhow::Error::new(error).context(self.name.clone()),
            StreamError::Input(error) => anyhow::Error::new(error).context(self.name.clone()),
            StreamError::Draw(error) => error.into(),
            StreamError::Write(error) => anyhow::Error::new(error).context("cannot write the output"),
        })
    }

    /// Gives `work` the input and its name, so that it can be read again. A pipe is kept in a temporary file.
    pub fn preread(
        &mut self,
        work: impl FnOnce(&mut dyn Read, &str) -> Result<(), StreamError>,
    ) -> Result<()> {
        if self.length().is_none() {
            let mut kept = tempfile::tempfile()?;
            self.read("Reading", |input| Ok(io::copy(input, &mut kept)?))
                .context("cannot keep the input in a temporary file")?;
            kept.rewind()?;
            self.file = kept;
        }
        let start = self.file.stream_position()?;
        self.read("Checking", |file| work(file, &self.name))?;
        Ok(self.file.seek(io::SeekFrom::Start(start)).map(drop)?)
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

struct ProgressReader<'a> {
    file: &'a File,
    bar: ProgressBar,
}

impl Read for ProgressReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read(buffer)?;
        if self.bar.is_hidden() && self.bar.elapsed() > QUIET_TIME && io::stderr().is_terminal() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(read as u64);
        Ok(read)
    }
}
