//! `seqmark import`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use seqmark_api::Imported;
use seqmark_core::{BlockSize, Code, Count, Each, Import, Name, Pattern, Record, parse_margin, refuse};
use seqmark_drivers::{
    IfMissing, Survey, now_ms, survey_auto_increments, survey_native_sequences, table_rows,
    url_with_ambient_options, url_with_ambient_password,
};
use seqmark_folder::{Folder, NativeFiles};
use seqmark_formats::csv;
use seqmark_formats::mycat::{with_backticks, without_backticks};
use seqmark_records::plan_import;

use crate::import_differences::Differences;
use crate::input::read_file;
use crate::output::{Listing, Output, say};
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
    /// The AUTO_INCREMENT tables at a mysql:// URL
    Mysql,
    /// A folder of seqmark-file.wasm
    Folder,
    /// A table with the columns `name` and `next`, such as `seqmark export` writes
    Csv,
}

#[derive(Args)]
pub struct ImportArguments {
    source: Source,
    /// A file (- for stdin), a folder, or a database's URL
    #[arg(value_name = "FILE_OR_URL", env = "SEQMARK_IMPORT_FROM", hide_env_values = true)]
    from: PathBuf,
    /// Skip this many more IDs of each sequence
    #[arg(long, value_name = "N", value_parser = parse_margin, default_value_t = 0)]
    margin: u64,
    /// For mycat-time: what to call the sequence [default: GLOBAL]
    #[arg(long)]
    name: Option<Name>,
    /// Import only the names that match, as in 'shop.*'. Can be repeated
    #[arg(long = "match", value_name = "PATTERN", value_parser = Pattern::parse)]
    patterns: Vec<Pattern>,
    /// Put this before each name
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    prefix: String,
    /// Store the database's password, unencrypted, so that servers can check the columns that the sequences feed
    #[arg(long)]
    keep_password: bool,
    /// Show what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Importing again must move these, and not make twins of them.
    #[arg(skip)]
    backticked: HashSet<String>,
}

fn mycat_table(url: &str) -> seqmark_core::Result<Vec<Import>> {
    let read = |table| table_rows(url, None, table, "name", ["current_value", "increment"]);
    // Whether a table's name has a letter case depends on the server that made it.
    let rows = read("MYCAT_SEQUENCE").or_else(|error| read("mycat_sequence").map_err(|_| error))?;
    let import = |(name, values): (String, [Option<i64>; 2])| {
        let [Some(current), Some(increment @ 1..)] = values else {
            refuse!(Invalid, "the row {name:?} needs a current_value and an increment above 0");
        };
        // One version of Mycat's function keeps the first ID of the newest block, and the other its last.
        let mut import = Import::counting_from(
            without_backticks(&Name::parse(name.trim())?),
            current.checked_add(increment),
        );
        import.options.block_size = Some(BlockSize::Fixed(Count::nearest(increment.unsigned_abs())));
        Ok(import)
    };
    rows.into_iter().map(import).collect()
}

/// The keys of the names that have Mycat's backticks in them, as release 1.0.0 imported them.
fn backticked_keys(store: &Store) -> seqmark_core::Result<HashSet<String>> {
    let mut keys = HashSet::new();
    store.each_sequence(&mut |sequence| {
        keys.extend(Some(sequence.name.key()).filter(|key| key.contains('`')).map(String::from));
        Ok(())
    })?;
    Ok(keys)
}

enum Found {
    /// A file that has been checked. Its rows take far more memory than its text.
    Csv(Vec<u8>),
    Listed(Vec<Import>),
}

impl Found {
    fn surveyed(Survey { mut imports, notes }: Survey, keep_password: bool) -> Found {
        notes.iter().for_each(say);
        if keep_password {
            return Found::Listed(imports);
        }
        let mut had_password = false;
        for feed in imports.iter_mut().flat_map(|import| import.options.feeds.iter_mut().flatten()) {
            had_password |= feed.secret_url() != feed.url();
            *feed = feed.clone().without_password();
        }
        if had_password {
            say(
                "The password is not stored, so the columns that the sequences feed cannot be checked yet. To store it, unencrypted, import again with --keep-password.",
            );
        }
        Found::Listed(imports)
    }
}

impl ImportArguments {
    /// Those that are chosen, by their new names.
    fn each(&self, found: &Found, each: Each<Import>) -> seqmark_core::Result<()> {
        let mut is_empty = true;
        let mut each = |mut import: Import| {
            if !self.patterns.is_empty() && !self.patterns.iter().any(|pattern| pattern.matches(&import.name))
            {
                return Ok(());
            }
            if !self.prefix.is_empty() {
                import.name = Name::parse(&format!("{}{}", self.prefix, import.name.as_str()))?;
            }
            if let Some(old) = with_backticks(&import.name).filter(|old| self.backticked.contains(old.key()))
            {
                import.name = old;
            }
            each(import).map(|()| is_empty = false)
        };
        match found {
            Found::Csv(bytes) => csv::read_each(bytes, &mut each),
            Found::Listed(imports) => imports.iter().cloned().try_for_each(each),
        }?;
        match (is_empty, &self.patterns[..]) {
            (false, _) => Ok(()),
            (true, []) => Err(Code::Invalid.error("there are no sequences there to import")),
            (true, _) => {
                Err(Code::Invalid.error("no sequence there matches --match; --dry-run without it lists them"))
            }
        }
    }

    fn read(&self) -> Result<Found> {
        let url = self.from.to_string_lossy();
        if self.name.is_some() && !matches!(self.source, Source::MycatTime) {
            refuse!(Invalid, "only mycat-time takes --name; the other sources have their own names");
        }
        let listed = match self.source {
            Source::MycatTime => {
                let name = self.name.clone().map_or_else(|| Name::parse("GLOBAL"), Ok)?;
                vec![read_file(&self.from, |bytes| seqmark_formats::mycat::read_time(bytes, name))?]
            }
            Source::Csv => {
                let check = |bytes: &[u8]| {
                    csv::read_each(bytes, &mut |_| Ok(()))?;
                    let ignored = csv::ignored_headings(bytes)?;
                    if !ignored.is_empty() {
                        say(format_args!("These columns are no settings, and are ignored: {ignored:?}."));
                    }
                    Ok(Found::Csv(bytes.into()))
                };
                return read_file(&self.from, check);
            }
            Source::MycatFile => {
                let mut notes = Vec::new();
                let read = read_file(&self.from, |bytes| seqmark_formats::mycat::read(bytes, &mut notes))?;
                notes.iter().for_each(say);
                read
            }
            Source::Kettle => crate::kettle::imports(&crate::kettle::read_config(&self.from)?)?,
            Source::MycatTable => mycat_table(&url)?,
            Source::Postgres | Source::Mariadb | Source::Mysql => {
                let url = url_with_ambient_options(&url)?;
                let url = url_with_ambient_password(&url).unwrap_or(url);
                let survey = match self.source {
                    Source::Mysql => survey_auto_increments(&url),
                    _ => survey_native_sequences(&url),
                };
                return Ok(Found::surveyed(survey?, self.keep_password));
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
                records.iter().try_for_each(Record::check_known)?;
                return Ok(Found::Listed(
                    records.iter().filter_map(Record::sequence).map(Import::from).collect(),
                ));
            }
        };
        Ok(Found::Listed(listed.into_iter().collect()))
    }

    pub fn run(mut self, at: &Location, output: Output) -> Result<()> {
        let (found, mut report) = (self.read()?, Listing::new(output, ["NAME", "ACTION", ">NEXT"])?);
        let mut tell = |each: Imported| {
            let next = each.next.map_or("exhausted".into(), |next| next.0.to_string());
            report.push(&each, || [each.name.clone(), each.action.clone(), next])
        };
        let store = match at.existing() {
            Err(error) if error.code == Code::NotFound => {
                // Tried on nothing first, so that neither a dry run nor a failure leaves a new store.
                let mut keys = HashSet::new();
                self.each(&found, &mut |import| {
                    seqmark_records::admit_import(&mut keys, &import.name)?;
                    let (_, imported) = plan_import(&import, None, self.margin, now_ms())?;
                    if self.dry_run { tell(imported) } else { Ok(()) }
                })?;
                (!self.dry_run).then(|| at.open(IfMissing::Create)).transpose()?
            }
            store => Some(store?),
        };
        if let Some(store) = store {
            if matches!(self.source, Source::MycatFile | Source::MycatTable) {
                self.backticked = backticked_keys(&store)?;
            }
            let mut differences = Differences::default();
            store.import_from(
                &mut |each| self.each(&found, each),
                self.margin,
                self.dry_run,
                &mut |each| {
                    differences.note(&each);
                    tell(each)
                },
            )?;
            differences.tell(&store, |each| self.each(&found, each))?;
        }
        report.print(false)?;
        if self.dry_run {
            say("This was a dry run, and nothing has changed.");
        }
        say(
            "The old issuer must be stopped: any ID that it issues after an import will be repeated. If it was still running, stop it and import again.",
        );
        Ok(())
    }
}
