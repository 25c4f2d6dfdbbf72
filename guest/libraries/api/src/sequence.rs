//! A sequence in a reply.

use std::collections::BTreeMap;

use jiff::Timestamp;
use seqmark_core::{
    Activity, Code, Counter, Definition, Error, Kind, KindName, Layout, Name, Options, Outcome, Result,
    Sequence, Setting,
};
use seqmark_records::ColumnProblem;
use serde::{Deserialize, Serialize};

use crate::settings::{read_value, write_value};
use crate::{CounterJson, Size, Wide};

/// The sparse settings that a reply does not name in `needs`, since every client knows them. This list never grows.
const KNOWN_TO_ALL: [&str; 7] = ["bits", "format", "reset", "time_zone", "ledger", "paused", "feeds"];
const LAYOUT: &str = "layout";
const NEEDS: &str = "needs";

/// A sequence: its definition, how far it has got, and how long it will last. The settings from `bits` to
/// `feeds` are left out while they have their defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Sequence))]
pub struct SequenceJson {
    /// As first spelled.
    pub name: String,
    /// `plain`, `scattered`, or `time` for IDs that tell when they were issued.
    pub kind: String,
    /// For `time`: when its timestamp is 0, in milliseconds since 1970.
    pub epoch: Option<i64>,
    /// For `time`: from 0 to 31.
    pub datacenter: Option<i64>,
    /// For `time`: from 0 to 31.
    pub worker: Option<i64>,
    /// The first ID.
    pub start: Wide,
    /// Negative descends.
    pub step: Wide,
    /// The lowest ID.
    pub min: Wide,
    /// The highest ID.
    pub max: Wide,
    /// Whether it goes round again at the end of its range.
    pub cycle: bool,
    /// How many IDs a holder reserves at a time.
    pub block_size: Size,
    /// Free text.
    pub description: String,
    /// A ceiling inside the bounds, from which `used`, `runs_out_at` and `warning` are reckoned.
    pub warn_at: Option<Wide>,
    /// Where its counter is, if that is in the user's own database.
    pub counter: Option<CounterJson>,
    /// The configuration file that defines it, and wins at each start of the server.
    pub defined_by: Option<String>,
    /// Rises with every change but a reservation. Send it with an edit.
    pub version: u64,
    /// The last ID reserved. Null before the first block, and after a restart.
    pub tidemark: Option<Wide>,
    /// The first ID of the next block. Null if the sequence is exhausted.
    pub next: Option<Wide>,
    /// How many IDs can be reserved before the end of the range, in decimal.
    pub left: String,
    /// The share of the way from the start to the ceiling that is used, from 0 to 1.
    pub used: f64,
    /// If the store was rewound, the furthest ID known to be reserved. Advance past it.
    pub rewound: Option<Wide>,
    /// The lowest and the highest ID that a server or a program has reserved to issue later, and may still have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lent: Option<[Wide; 2]>,
    /// The last ID that this server issued since it started.
    pub last_issued: Option<Wide>,
    /// IDs a second, over about the last minute.
    pub rate: f64,
    /// IDs a second, over the last hour or the last week, whichever is higher.
    pub trend: f64,
    /// When it will reach its ceiling at the higher of those two. Null if never, or after the year 9999.
    pub runs_out_at: Option<Timestamp>,
    /// `running-out`, `past-ceiling`, `exhausted` or `store-rewound`.
    pub warning: Option<String>,
    /// Sentences that the operator should read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The sparse settings, `layout` and `needs`.
    #[serde(flatten)]
    #[cfg_attr(feature = "openapi", schema(ignore))]
    pub others: BTreeMap<String, serde_json::Value>,
}

impl SequenceJson {
    /// A sequence as it stands at `now`.
    pub fn new(sequence: &Sequence, now: Timestamp) -> SequenceJson {
        let definition = &sequence.definition;
        let activity = sequence.activity.unwrap_or_default();
        let layout = definition.kind.layout();
        SequenceJson {
            name: sequence.name.as_str().into(),
            kind: definition.kind.name().to_string(),
            epoch: layout.map(Layout::epoch_ms),
            datacenter: layout.map(Layout::datacenter),
            worker: layout.map(Layout::worker),
            start: Wide(definition.start),
            step: Wide(definition.step),
            min: Wide(definition.min),
            max: Wide(definition.max),
            cycle: definition.kind.cycles(),
            block_size: Size(definition.block_size),
            description: definition.description.clone(),
            warn_at: definition.warn_at.map(Wide),
            counter: definition.kind.counter().map(Into::into),
            defined_by: definition.defined_by.clone(),
            version: sequence.version,
            tidemark: sequence.tidemark.map(Wide),
            next: sequence.next.map(Wide),
            left: sequence.left.to_string(),
            used: sequence.used(),
            rewound: sequence.rewound.map(Wide),
            lent: sequence.lent.map(|ends| ends.map(Wide)),
            last_issued: activity.last_issued.map(Wide),
            rate: activity.rate,
            trend: activity.trend,
            runs_out_at: seqmark_records::runs_out_at(sequence, now),
            warning: sequence.warning().map(|warning| warning.to_string()),
            notes: sequence.note_if_ahead(now.as_millisecond().try_into().unwrap_or(0)).into_iter().collect(),
            others: other_members(definition),
        }
    }

    /// Release 1.1.0's client fails a whole list for a `time` whose max is not 2^63-1. It takes the kind from `layout`.
    pub fn hide_narrow_time(&mut self) {
        if self.others.contains_key("bits") {
            (self.kind, self.epoch, self.datacenter, self.worker) =
                (KindName::Plain.to_string(), None, None, None);
        }
    }

    /// The sequence that it tells of.
    pub fn sequence(self) -> Result<Sequence> {
        Ok(Outcome::try_from(self)?.sequence)
    }

    /// The result of a change made at `now`.
    pub fn changed(outcome: &Outcome, now: Timestamp) -> SequenceJson {
        let mut json = SequenceJson::new(&outcome.sequence, now);
        json.notes.retain(|note| !outcome.notes.contains(note));
        json.notes.splice(..0, outcome.notes.iter().cloned());
        json
    }
}

fn other_members(definition: &Definition) -> BTreeMap<String, serde_json::Value> {
    let (mut members, mut needs) = (BTreeMap::new(), definition.unknown.clone());
    for (setting, text) in definition.sparse_values() {
        members.insert(setting.key.into(), write_value(setting, &text));
        needs.extend((!KNOWN_TO_ALL.contains(&setting.key)).then(|| setting.key.into()));
    }
    if definition.kind.is_scattered() || members.contains_key("bits") {
        members.insert(LAYOUT.into(), definition.kind.layout_text().into());
    }
    if !needs.is_empty() {
        members.insert(NEEDS.into(), needs.into());
    }
    members
}

impl SequenceJson {
    fn definition(&self) -> Result<Definition> {
        let mut kind = Options {
            epoch_ms: self.epoch,
            datacenter: self.datacenter,
            worker: self.worker,
            ..Options::default()
        };
        // A server of release 1.1.0 has the true kind only in `layout`.
        kind.set_layout(self.others.get(LAYOUT).and_then(|layout| layout.as_str()).unwrap_or(&self.kind))?;
        let kind = match (kind.kind.unwrap_or_default(), self.counter.clone()) {
            (KindName::Time, _) => Kind::Time(Layout::default().with(&kind)?),
            (KindName::Scattered, _) => Kind::Scattered { format: None },
            (KindName::Plain, Some(counter)) => Kind::Counted(Box::new(Counter::try_from(counter)?)),
            (KindName::Plain, None) => Kind::Plain { format: None, cycle: self.cycle },
        };
        let mut definition = Definition {
            kind,
            start: self.start.0,
            step: self.step.0,
            min: self.min.0,
            max: self.max.0,
            block_size: self.block_size.0,
            description: self.description.clone(),
            warn_at: self.warn_at.map(|Wide(id)| id),
            defined_by: self.defined_by.clone(),
            ..Definition::default()
        };
        let mut values = Vec::new();
        for setting in Setting::all_sparse() {
            let Some(value) = self.others.get(setting.key) else { continue };
            values.extend(read_value(setting, value.clone())?.map(|text| (setting.key.into(), text)));
        }
        definition.take_in_sparse(&values);
        let needs = self.others.get(NEEDS).and_then(|needs| needs.as_array()).into_iter().flatten();
        let keys =
            needs.filter_map(|key| key.as_str()).filter(|key| values.iter().all(|(known, _)| known != key));
        definition.unknown.extend(keys.map(String::from));
        Ok(definition)
    }
}

impl TryFrom<SequenceJson> for Outcome {
    type Error = Error;

    fn try_from(json: SequenceJson) -> Result<Outcome> {
        let plain = |number: Option<Wide>| number.map(|Wide(number)| number);
        let sequence = Sequence {
            name: Name::parse(&json.name)?,
            definition: json.definition()?,
            version: json.version,
            tidemark: plain(json.tidemark),
            next: plain(json.next),
            left: json.left.parse().map_err(|_| Code::Other.error("the server's `left` is not a number"))?,
            rewound: plain(json.rewound),
            lent: json.lent.map(|ends| ends.map(|Wide(id)| id)),
            activity: Some(Activity {
                last_issued: plain(json.last_issued),
                rate: json.rate,
                trend: json.trend,
            }),
        };
        Ok(Outcome { sequence, notes: json.notes })
    }
}

/// One page of a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SequencePage {
    /// The rows.
    pub sequences: Vec<SequenceJson>,
    /// How many sequences match, on all pages.
    pub total: u64,
    /// By name, the worst problem that this server last found in the columns of each of the rows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub column_problems: BTreeMap<String, ColumnProblem>,
}
