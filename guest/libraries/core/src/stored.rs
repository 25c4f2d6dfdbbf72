//! The form in which stores and backups keep records and rules. Nothing else meets these types.
//!
//! The members of a definition are fixed. Each sparse setting is text in `extras`, and is named in `needs`, so
//! that a release which lacks it refuses the record.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::numbering::Numbering;
use crate::rewind::Report;
use crate::supply::Supplies;
use crate::{
    BlockSize, Counter, Definition, Kind, KindName, Layout, Name, Pattern, Position, Record, Rule, Rules,
};

#[derive(Serialize, Deserialize)]
struct StoredDefinition {
    start: i64,
    step: i64,
    min: i64,
    max: i64,
    cycle: bool,
    block_size: BlockSize,
    description: String,
    warn_at: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    counter: Option<Box<Counter>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    defined_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    layout: Option<Layout>,
}

#[derive(Serialize, Deserialize)]
struct StoredRecord {
    name: Name,
    definition: StoredDefinition,
    version: u64,
    generation: u64,
    tidemark: Option<i64>,
    resume_at: Option<i64>,
    wrapped: bool,
    deleted: bool,
    rewound: Option<Position>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    reporters: Vec<Report>,
    #[serde(default, rename = "extras", skip_serializing_if = "BTreeMap::is_empty")]
    sparse: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    needs: Vec<String>,
    /// By URL, for the columns that it feeds.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    passwords: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    numbering: Option<Box<Numbering>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lent: Option<[i64; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    supplies: Option<Box<Supplies>>,
    /// See [`Periods::pack_older`](crate::periods::Periods::pack_older).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    older_periods: Vec<i64>,
}

/// It is named in `needs` too, since a release that lacks it would drop it.
const SUPPLIES: &str = "supplies";
/// The same for a ledger whose periods do not follow from its reset and the clock alone.
const DATES: &str = "dates";

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.check_known().map_err(ser::Error::custom)?;
        let mut definition = self.definition.clone();
        let feeds = definition.feeds.iter_mut();
        let passwords = feeds.filter_map(|feed| Some((feed.url().into(), feed.password.take()?))).collect();
        let values = definition.sparse_values().into_iter();
        let mut sparse: BTreeMap<_, _> =
            values.map(|(setting, value)| (setting.key.to_owned(), value)).collect();
        if definition.kind.is_scattered() {
            sparse.insert("kind".into(), KindName::Scattered.to_string());
        }
        let mut numbering = self.numbering.clone();
        let older =
            numbering.as_mut().filter(|_| self.has_ledger()).map(|numbering| numbering.periods.pack_older());
        let is_dated = self.numbering().is_dated || !self.numbering().eras.is_empty();
        let features = self.supplies.as_ref().map(|_| SUPPLIES).into_iter().chain(is_dated.then_some(DATES));
        StoredRecord {
            name: self.name.clone(),
            definition: definition.into(),
            version: self.version,
            generation: self.generation,
            tidemark: self.tidemark,
            resume_at: self.resume_at,
            wrapped: self.wrapped,
            deleted: self.deleted,
            rewound: self.rewound,
            reporters: self.reporters.clone(),
            needs: sparse.keys().cloned().chain(features.map(String::from)).collect(),
            sparse,
            passwords,
            numbering,
            older_periods: older.unwrap_or_default(),
            lent: self.lent,
            supplies: self.supplies.clone(),
        }
        .serialize(to)
    }
}

impl From<Definition> for StoredDefinition {
    fn from(definition: Definition) -> StoredDefinition {
        StoredDefinition {
            start: definition.start,
            step: definition.step,
            min: definition.min,
            max: definition.max,
            cycle: definition.kind.cycles(),
            block_size: definition.block_size,
            description: definition.description,
            warn_at: definition.warn_at,
            counter: definition.kind.counter().cloned().map(Box::new),
            defined_by: definition.defined_by,
            layout: definition.kind.layout(),
        }
    }
}

impl From<StoredDefinition> for Definition {
    fn from(stored: StoredDefinition) -> Definition {
        let StoredDefinition { start, step, min, max, block_size, description, warn_at, defined_by, .. } =
            stored;
        let kind = match (stored.layout, stored.counter) {
            (Some(layout), _) => Kind::Time(layout),
            (None, Some(counter)) => Kind::Counted(counter),
            (None, None) => Kind::Plain { format: None, cycle: stored.cycle },
        };
        Definition {
            kind,
            start,
            step,
            min,
            max,
            block_size,
            description,
            warn_at,
            defined_by,
            ..Definition::default()
        }
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Record, D::Error> {
        let mut stored = StoredRecord::deserialize(from)?;
        if let Some(numbering) = stored.numbering.as_mut().filter(|_| !stored.older_periods.is_empty()) {
            let unpacked = numbering.periods.unpack_older(&stored.older_periods);
            unpacked.ok_or_else(|| de::Error::custom("its older periods do not fit its others"))?;
        }
        let mut definition = Definition::from(stored.definition);
        let is_unknown =
            |need: &String| ![SUPPLIES, DATES].contains(&&**need) && !stored.sparse.contains_key(need);
        definition.unknown.extend(stored.needs.into_iter().filter(is_unknown));
        definition.take_in_sparse(&Vec::from_iter(stored.sparse));
        for feed in &mut definition.feeds {
            feed.password = stored.passwords.get(feed.url()).cloned();
        }
        Ok(Record {
            name: stored.name,
            definition,
            version: stored.version,
            generation: stored.generation,
            tidemark: stored.tidemark,
            resume_at: stored.resume_at,
            wrapped: stored.wrapped,
            deleted: stored.deleted,
            rewound: stored.rewound,
            reporters: stored.reporters,
            numbering: stored.numbering,
            lent: stored.lent,
            supplies: stored.supplies,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct StoredRule {
    pattern: Pattern,
    enabled: bool,
    start: i64,
    block_size: BlockSize,
}

#[derive(Default, Serialize, Deserialize)]
struct StoredRules {
    list: Vec<StoredRule>,
    version: Option<u64>,
    /// By the key of a rule's pattern.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    maxima: BTreeMap<String, i64>,
    /// The same for other settings, with whether the rule is on. In `list` it is off, so that a release which would
    /// ignore them creates nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    settings: BTreeMap<String, (bool, BTreeMap<String, String>)>,
}

impl Serialize for Rules {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut stored = StoredRules { version: self.version, ..StoredRules::default() };
        for Rule { pattern, mut enabled, start, max, block_size, settings } in self.list.iter().cloned() {
            if !settings.is_empty() {
                stored.settings.insert(pattern.key().into(), (std::mem::take(&mut enabled), settings));
            }
            stored.maxima.extend(max.map(|max| (pattern.key().into(), max)));
            stored.list.push(StoredRule { pattern, enabled, start, block_size });
        }
        stored.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Rules {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Rules, D::Error> {
        let StoredRules { list, version, maxima, mut settings } = StoredRules::deserialize(from)?;
        let rule = |StoredRule { pattern, enabled, start, block_size }| {
            let (enabled, settings) = settings.remove(pattern.key()).unwrap_or((enabled, BTreeMap::new()));
            Rule { max: maxima.get(pattern.key()).copied(), pattern, enabled, start, block_size, settings }
        };
        Ok(Rules { list: list.into_iter().map(rule).collect(), version })
    }
}
