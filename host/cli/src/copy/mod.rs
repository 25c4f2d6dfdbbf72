//! `seqmark copy`.

mod commits;
mod ids;

use std::io::IsTerminal;
use std::num::NonZeroU16;
use std::sync::mpsc;
use std::thread;

use anyhow::Result;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::tz::{TimeZone, TimeZoneDatabase};
use seqmark_core::{Code, Name};
use seqmark_drivers::rows::{Column, Landing, Selection, Source, Target, cells, find_column, locate};
use seqmark_formats::rows::{KeyType, Partitioning};

use self::commits::Destination;
use self::ids::Stamping;
use crate::input::one_of;
use crate::store::Location;

/// How many batches may be read ahead of those that are being written.
const BATCHES_AHEAD: usize = 4;

#[derive(Args)]
pub struct Copy {
    /// A postgres:// or mysql:// URL, or a SQLite file. Give it once for each source
    #[arg(long, value_name = "URL", required = true, num_args = 1..)]
    from: Vec<String>,
    /// Copy this table of each source
    #[arg(long, value_name = "[SCHEMA.]TABLE")]
    table: Option<String>,
    /// Copy the rows that this SELECT gives in each source
    #[arg(long, value_name = "SQL", conflicts_with = "table")]
    query: Option<String>,
    /// The same for each target, in the order of the partitions
    #[arg(long, value_name = "URL", required = true, num_args = 1..)]
    to: Vec<String>,
    /// The table in each target. Columns are matched by name
    #[arg(long, value_name = "[SCHEMA.]TABLE")]
    to_table: String,
    /// Give each row an ID from this sequence, or a number if it has a format
    #[arg(long, value_name = "NAME")]
    sequence: Option<Name>,
    /// The ID's column. If the rows have it, it must be NULL
    #[arg(long, default_value = "id", requires = "sequence")]
    column: String,
    /// Keep the IDs that rows have, and draw only for the others
    #[arg(long, requires = "sequence")]
    only_missing: bool,
    /// Give new IDs even to rows that have one
    #[arg(long, requires = "sequence", conflicts_with = "only_missing")]
    replace: bool,
    /// Draw one ID for the whole run
    #[arg(long, requires = "sequence")]
    once: bool,
    /// Go on although IDs that are kept, or that a target has, cannot be checked. Give it if they came from this sequence
    #[arg(long, requires = "sequence")]
    trust_ids: bool,
    /// Create the sequence, and the store, if they are missing
    #[arg(long, requires = "sequence")]
    create: bool,
    /// The zone of times that have none, for a column that is a moment on one side only
    #[arg(long, value_name = "ZONE", value_parser = zone)]
    time_zone: Option<TimeZone>,
    /// Go on although a target has a trigger that could change or drop rows
    #[arg(long)]
    allow_triggers: bool,
    /// Route rows to the targets by this column, as `stamp` does
    #[arg(long, value_name = "COLUMN")]
    partition_by: Option<String>,
    /// The key's type in Kettle [default: an integer wherever it reads as one]
    #[arg(long, value_name = "TYPE", requires = "partition_by", value_parser = one_of::<KeyType>())]
    key_type: Option<KeyType>,
}

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Code::Invalid.error(cause.into()).into())
}

fn zone(name: &str) -> Result<TimeZone, &'static str> {
    let found = TimeZoneDatabase::bundled().get(name.trim()).ok().filter(|zone| zone.iana_name().is_some());
    found.ok_or("give a name such as Europe/Berlin, or UTC")
}

fn place_of(columns: &[Column], name: &str) -> Option<usize> {
    find_column(columns.iter().map(|column| &*column.name), name)
}

/// Gives `each` a source's rows, while a thread reads on.
fn each_batch(source: &mut Source, mut each: impl FnMut(Vec<u8>) -> Result<()>) -> Result<()> {
    let (sender, batches) = mpsc::sync_channel(BATCHES_AHEAD);
    thread::scope(|scope| {
        let reader = scope.spawn(move || {
            source.read(&mut |rows| sender.send(rows).map_err(|_| Code::Other.error("stopped")))
        });
        let written = batches.into_iter().try_for_each(&mut each);
        let read = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        written.and(read.map_err(Into::into))
    })
}

/// Sends rows to their targets.
struct Router {
    partitioning: Partitioning,
    key_type: Option<KeyType>,
}

impl Router {
    fn key_in(&self, columns: &[Column]) -> Result<usize> {
        let name = &self.partitioning.column;
        place_of(columns, name)
            .map_or_else(|| refuse(format!("the rows have no column {name:?} to partition by")), Ok)
    }

    fn part(&mut self, rows: &[u8], columns: &[Column]) -> Result<Vec<Vec<u8>>> {
        let key = self.key_in(columns)?;
        let keys = cells::rows(rows).map(|row| columns[key].text_of(cells::split(row).nth(key)?));
        let mut parts = vec![Vec::new(); self.partitioning.count.get().into()];
        for (row, place) in cells::rows(rows).zip(self.partitioning.route(keys, &mut self.key_type)?) {
            parts[place].extend_from_slice(row);
            parts[place].push(b'\n');
        }
        Ok(parts)
    }
}

impl Copy {
    fn router(&self) -> Result<Option<Router>> {
        let count = u16::try_from(self.to.len()).ok().and_then(NonZeroU16::new);
        match (self.partition_by.clone(), count) {
            (Some(column), Some(count)) => {
                let partitioning = Partitioning { column, count, key_type: self.key_type };
                Ok(Some(Router { partitioning, key_type: None }))
            }
            _ if self.to.len() == 1 => Ok(None),
            _ => refuse("with several targets, say which column routes the rows, with --partition-by"),
        }
    }

    pub fn run(self, at: &Location) -> Result<()> {
        let mut router = self.router()?;
        let [from, to] = [&self.from, &self.to]
            .map(|all| all.iter().map(|given| locate(given)).collect::<Result<Vec<_>, _>>());
        let (from, to) = (from?, to?);
        if [&from, &to].iter().any(|all| (1..all.len()).any(|place| all[..place].contains(&all[place]))) {
            return refuse("the same database is given twice");
        }
        let selection =
            self.table.as_deref().map(Selection::Table).or(self.query.as_deref().map(Selection::Query));
        let mut sources: Vec<_> =
            from.iter().map(|location| Source::open(location, selection)).collect::<Result<_, _>>()?;
        let landing =
            Landing { is_read: false, zone: self.time_zone.clone(), allows_triggers: self.allow_triggers };
        let open = |location: &String| {
            Target::open(
                location,
                &self.to_table,
                Landing { is_read: from.contains(location), ..landing.clone() },
            )
        };
        let mut targets: Vec<_> = to.iter().map(open).collect::<Result<_, _>>()?;
        let mut stamping = self.sequence.as_ref().map(|name| Stamping::new(at, name, &self)).transpose()?;
        let mut shapes = Vec::new();
        for source in &sources {
            let columns = stamping
                .as_ref()
                .map_or(source.columns.clone(), |stamping| stamping.columns(&source.columns));
            router.as_ref().map(|router| router.key_in(&columns)).transpose()?;
            targets.iter_mut().try_for_each(|target| target.expect(&columns))?;
            shapes.push(columns);
        }
        stamping.as_ref().map(|stamping| stamping.check(&mut sources, &targets)).transpose()?;
        let mut destinations: Vec<_> =
            targets.into_iter().map(|target| Destination::new(target, to.len() > 1)).collect();
        let bar =
            if std::io::stderr().is_terminal() { ProgressBar::no_length() } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("Copying from {wide_msg} {human_pos} rows, {per_sec:0}")?;
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        for (mut source, columns) in sources.into_iter().zip(shapes) {
            let (own, shown) = (source.columns.clone(), source.shown.clone());
            bar.set_message(shown.clone());
            destinations.iter_mut().try_for_each(|destination| destination.expect(&columns))?;
            each_batch(&mut source, |mut rows| {
                if let Some(stamping) = &mut stamping {
                    rows = stamping.stamp(&rows, &own, &shown)?;
                }
                let parts = router
                    .as_mut()
                    .map(|router| router.part(&rows, &columns))
                    .transpose()?
                    .unwrap_or(vec![rows]);
                destinations
                    .iter_mut()
                    .zip(parts)
                    .try_for_each(|(destination, rows)| destination.write(rows).map(|count| bar.inc(count)))
            })?;
        }
        drop(bar);
        commits::commit(destinations, &self.options_of_targets()?)
    }

    /// As a command would have them.
    fn options_of_targets(&self) -> Result<String> {
        let zone =
            self.time_zone.iter().filter_map(TimeZone::iana_name).flat_map(|name| ["--time-zone", name]);
        let words = ["--to-table", &self.to_table]
            .into_iter()
            .chain(zone)
            .chain(self.allow_triggers.then_some("--allow-triggers"));
        Ok(shlex::try_join(words)?)
    }
}
