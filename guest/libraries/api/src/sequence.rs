//! Sequences, and requests to list and change them.

use jiff::Timestamp;
use seqmark_core::{
    Activity, Change, Code, Definition, Error, Kind, Layout, Name, Options, Outcome, Result, Sequence, Target,
};
use serde::{Deserialize, Serialize};

use crate::number::{number_or_none, present};
use crate::{CounterJson, Size, Wide};

/// A sequence: its definition, how far it has got, and how long it will last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[cfg_attr(feature = "openapi", schema(as = Sequence))]
pub struct SequenceJson {
    /// As first spelled.
    pub name: String,
    /// `plain`, or `time` for IDs that tell when they were issued. Later kinds show as `plain`, with a `layout`.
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
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub runs_out_at: Option<Timestamp>,
    /// `running-out`, `past-ceiling`, `exhausted` or `store-rewound`.
    pub warning: Option<String>,
    /// Sentences that the operator should read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl SequenceJson {
    /// A sequence as it stands at `now`.
    pub fn new(sequence: &Sequence, now: Timestamp) -> SequenceJson {
        let definition = &sequence.definition;
        let activity = sequence.activity.unwrap_or_default();
        // A client of release 1.0.0 would fail a whole list for `time` with another max.
        let layout = definition.layout.filter(|layout| layout.bits() == 63);
        SequenceJson {
            name: sequence.name.as_str().into(),
            kind: layout.map_or(Kind::Plain, |_| Kind::Time).as_str().into(),
            epoch: layout.map(Layout::epoch_ms),
            datacenter: layout.map(Layout::datacenter),
            worker: layout.map(Layout::worker),
            start: Wide(definition.start),
            step: Wide(definition.step),
            min: Wide(definition.min),
            max: Wide(definition.max),
            cycle: definition.cycle,
            block_size: Size(definition.block_size),
            description: definition.description.clone(),
            warn_at: definition.warn_at.map(Wide),
            counter: definition.counter.as_deref().map(Into::into),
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
            warning: sequence.warning().map(|warning| warning.as_str().into()),
            notes: sequence.note_if_ahead(now.as_millisecond().try_into().unwrap_or(0)).into_iter().collect(),
        }
    }

    /// The result of a change made at `now`.
    pub fn changed(outcome: &Outcome, now: Timestamp) -> SequenceJson {
        let mut json = SequenceJson::new(&outcome.sequence, now);
        json.notes.retain(|note| !outcome.notes.contains(note));
        json.notes.splice(..0, outcome.notes.iter().cloned());
        json
    }
}

impl TryFrom<SequenceJson> for Outcome {
    type Error = Error;

    fn try_from(json: SequenceJson) -> Result<Outcome> {
        let plain = |number: Option<Wide>| number.map(|Wide(number)| number);
        let definition = Definition {
            start: json.start.0,
            step: json.step.0,
            min: json.min.0,
            max: json.max.0,
            cycle: json.cycle,
            block_size: json.block_size.0,
            description: json.description,
            warn_at: plain(json.warn_at),
            counter: json.counter.map(TryInto::try_into).transpose()?.map(Box::new),
            defined_by: json.defined_by,
            layout: None,
        };
        let kind = Options {
            kind: Some(Kind::parse(&json.kind)?),
            epoch_ms: json.epoch,
            datacenter: json.datacenter,
            worker: json.worker,
            ..Options::default()
        };
        let sequence = Sequence {
            name: Name::parse(&json.name)?,
            definition: definition.with(&kind)?,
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

/// Settings to create or alter a sequence with. What is left out takes its default, or stays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Needed to create. A sequence cannot be renamed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// `plain`, the default; `time`, which takes no start, step, bounds, cycle or counter; or `scattered`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// For `time`: when its timestamp is 0, in milliseconds since 1970. Default: 1288834974657.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub epoch: Option<Wide>,
    /// For `time`: with `worker`, tells separate stores apart. From 0 to 31.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub datacenter: Option<Wide>,
    /// For `time`: from 0 to 31.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<Wide>,
    /// The first ID. Altered to a value past the tidemark, it also advances the sequence there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<Wide>,
    /// Not 0. Negative descends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Wide>,
    /// The lowest ID.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<Wide>,
    /// The highest ID.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<Wide>,
    /// Whether to go round again at the end of the range, and so repeat IDs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycle: Option<bool>,
    /// How many IDs a holder reserves at a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_size: Option<Size>,
    /// Free text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// A ceiling to warn about. Null, or `none`, removes it.
    #[serde(default, deserialize_with = "number_or_none", skip_serializing_if = "Option::is_none")]
    pub warn_at: Option<Option<Wide>>,
    /// A counter in the user's own database. Null brings it back to the store.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub counter: Option<Option<CounterJson>>,
    /// Allows a change that could repeat IDs: switching `cycle` off after a wrap, a format that could give an
    /// earlier number, or giving up a counter that cannot be read.
    #[serde(default)]
    pub allow_reuse: bool,
    /// For an edit: refuse with `conflict` unless the sequence is still at this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
}

impl From<&Options> for Settings {
    fn from(options: &Options) -> Settings {
        Settings {
            name: None,
            kind: options.kind.map(|kind| kind.as_str().into()),
            epoch: options.epoch_ms.map(Wide),
            datacenter: options.datacenter.map(Wide),
            worker: options.worker.map(Wide),
            start: options.start.map(Wide),
            step: options.step.map(Wide),
            min: options.min.map(Wide),
            max: options.max.map(Wide),
            cycle: options.cycle,
            block_size: options.block_size.map(Size),
            description: options.description.clone(),
            warn_at: options.warn_at.map(|ceiling| ceiling.map(Wide)),
            counter: options.counter.as_ref().map(|counter| counter.as_ref().map(Into::into)),
            allow_reuse: options.allow_reuse,
            version: None,
        }
    }
}

impl Settings {
    /// The change that alters a sequence to these settings.
    pub fn alteration(&self, name: &Name) -> Result<Change> {
        if self.name.as_deref().is_some_and(|given| Name::fold(given) != name.key()) {
            return Err(Code::Invalid.error("a sequence cannot be renamed; create another, and advance it"));
        }
        Ok(Change::Alter { options: self.options()?, version: self.version })
    }

    /// The settings without their name and version.
    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            kind: self.kind.as_deref().map(Kind::parse).transpose()?,
            epoch_ms: self.epoch.map(|n| n.0),
            datacenter: self.datacenter.map(|n| n.0),
            worker: self.worker.map(|n| n.0),
            start: self.start.map(|n| n.0),
            step: self.step.map(|n| n.0),
            min: self.min.map(|n| n.0),
            max: self.max.map(|n| n.0),
            cycle: self.cycle,
            block_size: self.block_size.map(|size| size.0),
            description: self.description.clone(),
            warn_at: self.warn_at.map(|ceiling| ceiling.map(|n| n.0)),
            counter: self
                .counter
                .clone()
                .map(|counter| counter.map(TryInto::try_into).transpose())
                .transpose()?,
            defined_by: None,
            allow_reuse: self.allow_reuse,
        })
    }
}

/// Where to advance a sequence. Give one of the two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct AdvanceRequest {
    /// The next ID is to be this or further on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Wide>,
    /// The next ID is to be further on than this, such as a table's `MAX(id)`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub past: Option<Wide>,
}

impl From<Target> for AdvanceRequest {
    fn from(target: Target) -> AdvanceRequest {
        match target {
            Target::To(to) => AdvanceRequest { to: Some(Wide(to)), past: None },
            Target::Past(past) => AdvanceRequest { to: None, past: Some(Wide(past)) },
        }
    }
}

impl TryFrom<AdvanceRequest> for Target {
    type Error = Error;

    fn try_from(request: AdvanceRequest) -> Result<Target> {
        match (request.to, request.past) {
            (Some(Wide(to)), None) => Ok(Target::To(to)),
            (None, Some(Wide(past))) => Ok(Target::Past(past)),
            _ => Err(Code::Invalid.error("give one of `to` and `past`")),
        }
    }
}

/// A request to go back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct RestartRequest {
    /// The next ID. Default: the start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Wide>,
    /// Must be true: a restart can issue IDs again.
    #[serde(default)]
    pub allow_reuse: bool,
}

impl From<RestartRequest> for Change {
    fn from(request: RestartRequest) -> Change {
        Change::Restart { at: request.at.map(|at| at.0), allow_reuse: request.allow_reuse }
    }
}

/// What to order a list by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each is a field of SequenceJson")]
pub enum Sort {
    #[default]
    Name,
    Tidemark,
    Start,
    BlockSize,
    Rate,
    Used,
    Warning,
}

/// Which sequences to list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(deny_unknown_fields)]
pub struct ListQuery {
    /// Only names that contain this, in any letter case.
    pub search: Option<String>,
    /// Only sequences that have a warning.
    pub warned: Option<bool>,
    /// Default: `name`.
    #[cfg_attr(feature = "openapi", param(inline))]
    pub sort: Option<Sort>,
    /// Largest first.
    pub descending: Option<bool>,
    /// Only names after this one. Unlike `offset`, it misses nothing while others create and delete.
    pub after: Option<String>,
    /// How many rows to skip.
    pub offset: Option<u64>,
    /// How many rows to return: 100 unless given, and 1,000 at most.
    pub limit: Option<u64>,
}

/// One page of a list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SequencePage {
    /// The rows.
    pub sequences: Vec<SequenceJson>,
    /// How many sequences match, on all pages.
    pub total: u64,
}
