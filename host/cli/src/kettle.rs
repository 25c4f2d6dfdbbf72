//! Taking Carte's place, from its own files.

use std::collections::BTreeMap;
use std::path::Path;

use seqmark_core::{Admin, Change, Code, Import, Name, Options, Result, refuse};
use seqmark_drivers::{Database, table_rows};
use seqmark_formats::kettle::{Config, Logins, Table};

use crate::input::read_file;

/// What the audit trail calls the file.
const ACTOR: &str = "kettle:config";

pub fn read_config(path: &Path) -> anyhow::Result<Config> {
    read_file(path, |bytes| Config::read(bytes, &|name| std::env::var(name).ok()))
}

/// The same, with the address of its `network_interface` for its host, as Carte would listen.
pub fn read_config_to_serve(path: &Path) -> anyhow::Result<Config> {
    let mut config = read_config(path)?;
    if let (Some((host, _)), Some(wanted)) = (&mut config.address, config.network_interface.clone()) {
        match if_addrs::get_if_addrs()?.iter().find(|each| each.name == wanted && each.ip().is_ipv4()) {
            Some(found) => *host = found.ip().to_string(),
            None => tracing::warn!(
                network_interface = wanted,
                "it has no IPv4 address here, so the host name is used"
            ),
        }
    }
    Ok(config)
}

/// The server's own login if it has one, and else those in the file given or in the one beside it.
pub fn logins(config: Option<(&Path, &mut Config)>, file: Option<&Path>) -> anyhow::Result<Option<Logins>> {
    let beside =
        config.as_ref().map(|(path, _)| path.with_file_name("kettle.pwd")).filter(|path| path.exists());
    if let Some(own) = config.and_then(|(_, config)| config.login.take()) {
        file.inspect(|file| {
            tracing::warn!(?file, "not used: the configuration's own login is the only one, as in Carte")
        });
        return Ok(Some(own));
    }
    file.or(beside.as_deref()).map(|file| read_file(file, Logins::read)).transpose()
}

/// A row: its sequence's name, its key as the table spells it, and its value.
type Row = (Name, String, Option<i64>);

/// A table's rows, by the key of their name. Nobody can ask for one that has no name.
fn rows(table: &Table, passed_over: fn(String)) -> Result<BTreeMap<String, Row>> {
    let counter = &table.counter;
    let [key_column, column] =
        [&counter.key_column, &counter.column].map(|column| column.as_deref().unwrap_or_default());
    let mut rows = BTreeMap::new();
    for (key, [value]) in
        table_rows(&counter.secret_url(), counter.schema.as_deref(), &counter.table, key_column, [column])?
    {
        // A CHAR column pads its values.
        let name = match Name::parse(key.trim()) {
            Ok(name) => name,
            Err(error) => {
                passed_over(format!(
                    "a row of {} is no sequence, and is passed over: {error}",
                    counter.table
                ));
                continue;
            }
        };
        if let Some((twin, ..)) = rows.insert(name.key().to_owned(), (name, key, value)) {
            refuse!(Invalid, "{} has more than one row for {twin}; keep only the furthest", counter.table);
        }
    }
    Ok(rows)
}

/// Tables that are each read once, however many sequences they hold.
#[derive(Default)]
struct Tables(BTreeMap<String, Result<BTreeMap<String, Row>>>);

impl Tables {
    fn row(&mut self, table: &Table, name: &Name) -> Result<Option<&Row>> {
        let place = format!("{} {:?}", table.counter, table.counter.key_column);
        Ok(self
            .0
            .entry(place)
            .or_insert_with(|| rows(table, drop))
            .as_ref()
            .map_err(Clone::clone)?
            .get(name.key()))
    }
}

pub fn imports(config: &Config) -> Result<Vec<Import>> {
    let mut found = BTreeMap::new();
    if let Some((table, _)) = &config.autosequence {
        found.extend(
            rows(table, crate::output::say)?.into_iter().map(|(key, (name, _, value))| {
                (key, Import::counting_from(name, value.or(Some(table.start))))
            }),
        );
    }
    let mut tables = Tables::default();
    for (name, table) in &config.sequences {
        let value = tables.row(table, name)?.and_then(|(_, _, value)| *value);
        found.insert(name.key().into(), Import::counting_from(name.clone(), value.or(Some(table.start))));
    }
    Ok(found.into_values().collect())
}

/// A configuration, in force over a store.
pub struct Carte {
    store: Database,
    config: Config,
    file: String,
}

impl Carte {
    /// Makes the store's sequences what the file says. A database that is down is no obstacle:
    /// its sequences answer `unavailable` until it is up.
    pub fn take_over(store: &Database, config: Config, path: &Path) -> Result<Carte> {
        let file = path.file_name().unwrap_or_default().to_string_lossy().into();
        let carte = Carte { store: store.acting_as(ACTOR), config, file };
        let tolerate = |result: Result<()>| match result {
            Err(error) if error.code == Code::Unavailable => {
                tracing::warn!(error = error.message, "a database of Carte's cannot be reached yet");
                Ok(())
            }
            result => result,
        };
        let mut wanted: BTreeMap<String, (Name, Options)> = BTreeMap::new();
        let known = carte.store.list()?;
        if let Some((table, _)) = &carte.config.autosequence {
            // Those from earlier starts too, so that the file wins even while its database is down.
            let earlier = known.iter().filter_map(|sequence| Some((sequence, sequence.kind().counter()?)));
            for (sequence, counter) in earlier.filter(|(sequence, counter)| {
                sequence.definition.defined_by.is_some() && counter.table == table.counter.table
            }) {
                wanted.insert(
                    sequence.name.key().into(),
                    (sequence.name.clone(), table.options(counter.key.as_deref().unwrap_or_default())),
                );
            }
            tolerate(rows(table, |cause| tracing::warn!("{cause}")).map(|rows| {
                wanted.extend(
                    rows.into_iter().map(|(key, (name, spelled, _))| (key, (name, table.options(&spelled)))),
                )
            }))?;
        }
        let mut tables = Tables::default();
        for (name, table) in &carte.config.sequences {
            let mut spelled = name.as_str().to_owned();
            tolerate(
                tables
                    .row(table, name)
                    .map(|row| row.into_iter().for_each(|(_, key, _)| spelled.clone_from(key))),
            )?;
            wanted.insert(name.key().into(), (name.clone(), table.options(&spelled)));
        }
        for (name, options) in wanted.values() {
            tolerate(carte.define(name, options.clone()))?;
        }
        let release = Change::alter(Options { defined_by: Some(None), ..Options::default() });
        for dropped in known.iter().filter(|sequence| {
            sequence.definition.defined_by.as_ref() == Some(&carte.file)
                && !wanted.contains_key(sequence.name.key())
        }) {
            carte.store.store().transact(&[], |transaction| transaction.change(&dropped.name, &release))?;
        }
        Ok(carte)
    }

    fn define(&self, name: &Name, options: Options) -> Result<()> {
        let options = Options { defined_by: Some(Some(self.file.clone())), cycle: Some(false), ..options };
        let old = self.store.store().record(name)?.and_then(|record| record.counter().cloned());
        let new = options.counter.as_ref().and_then(Option::as_ref);
        // Others may have taken a row that the file no longer names further than we know.
        if old.is_some_and(|old| new.is_none_or(|new| !new.shares_table_with(&old)))
            && let Err(error) = self.store.store().catch_up(name)
        {
            tracing::warn!(
                sequence = name.as_str(),
                error = error.message,
                "its old counter cannot be read; advance it past what others had from that"
            );
        }
        // Recorded without its database, so that the name cannot be autocreated elsewhere meanwhile.
        let is_changed = self.store.store().transact(&[name], |transaction| {
            let version = transaction
                .record(name)?
                .and_then(|record| record.sequence())
                .map(|sequence| sequence.version);
            let change = if version.is_some() {
                Change::alter(options.clone())
            } else {
                Change::Create(options.clone())
            };
            Ok(Some(transaction.change(name, &change)?.sequence.version) != version)
        })?;
        if is_changed { self.store.store().catch_up(name) } else { Ok(()) }
    }

    /// Makes a sequence of an unknown name, if the autosequence has or may create a row for it.
    pub fn adopt(&self, name: &Name) -> Result<()> {
        let Some((table, autocreate)) = &self.config.autosequence else { return Ok(()) };
        match self.store.describe(name) {
            Err(error) if error.code == Code::NotFound => {}
            found => return found.map(drop),
        }
        match rows(table, drop)?.remove(name.key()) {
            Some((name, key, _)) => self.define(&name, table.options(&key)),
            None if *autocreate => self.define(name, table.options(name.as_str())),
            None => Ok(()),
        }
    }
}
