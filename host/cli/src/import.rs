//! `seqmark import` and `seqmark export`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use seqmark_api::{Imported, SequenceJson, SequencePage};
use seqmark_core::{Code, Count, Import, Name, Record};
use seqmark_folder::{Folder, NativeFiles};
use seqmark_formats::mycat::{with_backticks, without_backticks};
use seqmark_store::{IfMissing, plan_import, survey_native_sequences, table_rows};

use crate::input::read_file;
use crate::output::{Output, say, table};
use crate::store::{Location, Store};

#[derive(Clone, Copy, ValueEnum)]
enum Source {
    /// Carte's configuration, and the tables that it names
    Kettle,
    /// Mycat's sequence_conf.properties
    MycatFile,
    /// Mycat's sequence_time_conf.properties, as one time-ordered sequence
    MycatTime,
    /// The MYCAT_SEQUENCE table at a mysql:// URL
    MycatTable,
    /// The native sequences at a postgres:// URL
    Postgres,
    /// The native sequences at a mysql:// URL
    Mariadb,
    /// A folder of seqmark-file.wasm
    Folder,
    /// A table with the columns `name` and `next`, such as `seqmark export` writes
    Csv,
}

#[derive(Args)]
pub struct ImportArguments {
    source: Source,
    /// A file (- for stdin), a folder, or a database's URL
    #[arg(value_name = "FILE_OR_URL")]
    from: PathBuf,
    /// Skip this many more IDs of each sequence
    #[arg(long, value_name = "N", value_parser = margin, default_value_t = 0)]
    margin: u64,
    /// For mycat-time: what to call the sequence [default: GLOBAL]
    #[arg(long, value_parser = Name::parse)]
    name: Option<Name>,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

fn margin(text: &str) -> seqmark_core::Result<u64> {
    if text.trim() == "0" { Ok(0) } else { Count::parse(text).map(Count::get) }
}

fn mycat_table(url: &str) -> seqmark_core::Result<Vec<Import>> {
    let read = |table| table_rows(url, None, table, "name", ["current_value", "increment"]);
    // Whether a table's name has a letter case depends on the server that made it.
    let rows = read("MYCAT_SEQUENCE").or_else(|error| read("mycat_sequence").map_err(|_| error))?;
    let import =
        |(name, values): (String, [Option<i64>; 2])| match values {
            // One version of Mycat's function keeps the first ID of the newest block, and the other its last.
            [Some(current), Some(increment @ 1..)] => Ok(Import::counting_from(
                without_backticks(&Name::parse(name.trim())?),
                current.checked_add(increment),
            )),
            _ => Err(Code::Invalid
                .error(format!("the row {name:?} needs a current_value and an increment above 0"))),
        };
    rows.into_iter().map(import).collect()
}

/// Release 1.0.0 kept Mycat's backticks in names. Importing again must move those, and not make twins.
fn keep_old_spellings(store: &Store, imports: &mut [Import]) -> seqmark_core::Result<()> {
    if imports.iter().any(|import| with_backticks(&import.name).is_some()) {
        let known: HashSet<_> = store.list()?.iter().map(|sequence| sequence.name.key().to_owned()).collect();
        for Import { name, .. } in imports {
            *name = with_backticks(name).filter(|old| known.contains(old.key())).unwrap_or(name.clone());
        }
    }
    Ok(())
}

impl ImportArguments {
    fn read(&self) -> Result<Vec<Import>> {
        let url = self.from.to_string_lossy();
        if self.name.is_some() && !matches!(self.source, Source::MycatTime) {
            return Err(Code::Invalid
                .error("only mycat-time takes --name; the other sources have their own names")
                .into());
        }
        Ok(match self.source {
            Source::MycatTime => {
                let name = self.name.clone().map_or_else(|| Name::parse("GLOBAL"), Ok)?;
                vec![read_file(&self.from, |bytes| seqmark_formats::mycat::read_time(bytes, name))?]
            }
            Source::Csv => read_file(&self.from, seqmark_formats::csv::read)?,
            Source::MycatFile => read_file(&self.from, seqmark_formats::mycat::read)?,
            Source::Kettle => crate::kettle::imports(&crate::kettle::read_config(&self.from)?)?,
            Source::MycatTable => mycat_table(&url)?,
            Source::Postgres | Source::Mariadb => {
                let survey = survey_native_sequences(&url)?;
                survey.notes.iter().for_each(say);
                survey.imports
            }
            Source::Folder => {
                let records =
                    Folder(NativeFiles(self.from.clone())).records().with_context(|| url.to_string())?;
                for deleted in records.iter().filter(|record| record.sequence().is_none()) {
                    say(format_args!(
                        "{} was deleted there, and is left out. If you create it here, advance it.",
                        deleted.name()
                    ));
                }
                records.iter().filter_map(Record::sequence).map(Import::from).collect()
            }
        })
    }

    pub fn run(self, at: &Location, output: Output) -> Result<()> {
        let mut imports = self.read()?;
        if imports.is_empty() {
            return Err(Code::Invalid.error("there are no sequences there to import").into());
        }
        let report = match at.existing() {
            Err(error) if error.code == Code::NotFound => {
                // Tried on nothing first, so that neither a dry run nor a failure leaves a new store.
                let (report, _) = plan_import(&imports, self.margin, |_| Ok(None))?;
                if self.dry_run {
                    report
                } else {
                    at.open(IfMissing::Create)?.import(&imports, self.margin, false)?
                }
            }
            Err(error) => return Err(error.into()),
            Ok(store) => {
                if matches!(self.source, Source::MycatFile | Source::MycatTable) {
                    keep_old_spellings(&store, &mut imports)?;
                }
                store.import(&imports, self.margin, self.dry_run)?
            }
        };
        let row = |each: &Imported| {
            [
                each.name.clone(),
                each.action.clone(),
                each.next.map_or("exhausted".into(), |next| next.0.to_string()),
            ]
        };
        output.either(&report, || table(["NAME", "ACTION", ">NEXT"], report.sequences.iter().map(row)))?;
        if self.dry_run {
            say("This was a dry run, and nothing has changed.");
        }
        say(
            "The old issuer must be stopped: any ID that it issues after an import will be repeated. If it was still running, stop it and import again.",
        );
        Ok(())
    }
}

pub fn export(at: &Location, output: Output) -> Result<()> {
    let (sequences, now) = (at.existing()?.list()?, Timestamp::now());
    for counted in sequences.iter().filter(|sequence| sequence.definition.counter.is_some()) {
        say(format_args!(
            "{} is as Seqmark last saw its counter, and others may have gone on. To take it over, first run `alter --no-counter`.",
            counted.name
        ));
    }
    say(
        "Deleted names are left out, with their tidemarks. To move a whole store, use `backup` and `restore`.",
    );
    let page = SequencePage {
        total: sequences.len() as u64,
        sequences: sequences.iter().map(|sequence| SequenceJson::new(sequence, now)).collect(),
    };
    output.either(&page, || {
        let mut out = io::stdout().lock();
        Ok(seqmark_formats::csv::write(&mut out, &sequences).and_then(|()| out.flush())?)
    })
}
