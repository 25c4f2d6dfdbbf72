//! What an operator should look at first.

use jiff::{SignedDuration, Timestamp};
use seqmark_core::{Name, Result, Sequence, Warning};
use serde::{Deserialize, Serialize};

use crate::memos::under;
use crate::{ColumnCheck, Memos, Records, ServerHealth, Store, World};

const LINES_MAX: usize = 5;
const BACKUP: &str = "backup/";
/// A sequence that lasts longer is not running out in any useful sense.
const CENTURY_SECONDS: f64 = 3.15576e9;

/// A store at a glance. Each list of sequences has the first five.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Overview {
    /// How many sequences there are.
    pub sequences: u64,
    /// IDs a second from all of them, over about the last minute.
    pub rate: f64,
    /// Those that have run out, or will within a century, the soonest first.
    pub running_out: Vec<OverviewRow>,
    /// Those with the highest rate.
    pub busiest: Vec<OverviewRow>,
    /// Those that are paused.
    pub paused: Vec<OverviewRow>,
    /// How many are paused.
    pub paused_count: u64,
    /// Those that refuse because a holder has reported a rewind.
    pub rewound: Vec<OverviewRow>,
    /// The first 100 columns that had a problem when they were last checked, the worst first.
    pub columns: Vec<ColumnCheck>,
    /// Every server, in order of name.
    pub servers: Vec<ServerHealth>,
    /// Null if the store knows of none.
    pub last_backup: Option<LastBackup>,
}

/// A sequence in the overview.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OverviewRow {
    /// As first spelled.
    pub name: String,
    /// IDs a second, over about the last minute.
    pub rate: f64,
    /// The share of the way to its ceiling that is used, from 0 to 1.
    pub used: f64,
    /// When it will reach its ceiling.
    pub runs_out_at: Option<Timestamp>,
    /// As in the sequence.
    pub warning: Option<String>,
    /// For the busiest: the token that has drawn most in this minute and the last. Null for direct holders.
    pub top_token: Option<String>,
    /// That caller's share of those IDs, from 0 to 1. Null if no caller has been counted yet.
    pub top_share: Option<f64>,
}

/// When a backup was last made. Whether it was kept is not known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LastBackup {
    /// When.
    pub at: Timestamp,
    /// By whom.
    pub actor: String,
}

/// The few with the lowest rank, in order. In a tie, the first to come stays first.
#[derive(Default)]
struct Few(Vec<(f64, Sequence)>);

impl Few {
    fn offer(&mut self, rank: f64, sequence: &Sequence) {
        let place = self.0.partition_point(|(other, _)| *other <= rank);
        if place < LINES_MAX {
            self.0.truncate(LINES_MAX - 1);
            self.0.insert(place, (rank, sequence.clone()));
        }
    }

    fn glances(&self, now: Timestamp) -> Vec<OverviewRow> {
        let glance = |(_, sequence): &(f64, Sequence)| OverviewRow {
            name: sequence.name.as_str().into(),
            rate: sequence.activity.unwrap_or_default().rate,
            used: sequence.used(),
            runs_out_at: runs_out_at(sequence, now),
            warning: sequence.warning().map(|warning| warning.to_string()),
            ..OverviewRow::default()
        };
        self.0.iter().map(glance).collect()
    }
}

/// When a sequence will reach its ceiling, to the second, unless that is never or after the year 9999.
pub fn runs_out_at(sequence: &Sequence, now: Timestamp) -> Option<Timestamp> {
    let lasts = SignedDuration::try_from_secs_f64(sequence.seconds_left()?).ok()?;
    Timestamp::from_second(now.checked_add(lasts).ok()?.as_second()).ok()
}

/// The part of an [`Overview`] that comes from going through every sequence.
#[derive(Default)]
pub struct OverviewBuilder {
    overview: Overview,
    running_out: Few,
    busiest: Few,
    paused: Few,
    rewound: Few,
}

impl OverviewBuilder {
    /// Takes in a sequence, whose [warning](Sequence::warning) the caller may know already.
    pub fn add(&mut self, sequence: &Sequence, warning: Option<Warning>) {
        let rate = sequence.activity.unwrap_or_default().rate;
        self.overview.sequences += 1;
        self.overview.rate += rate;
        match (warning, sequence.seconds_left().filter(|seconds| *seconds < CENTURY_SECONDS)) {
            (Some(Warning::StoreRewound), _) => self.rewound.offer(-rate, sequence),
            (Some(Warning::Exhausted), _) => self.running_out.offer(-2.0, sequence),
            (Some(Warning::PastCeiling), _) => self.running_out.offer(-1.0, sequence),
            (Some(_), seconds) => self.running_out.offer(seconds.unwrap_or(CENTURY_SECONDS), sequence),
            (None, Some(seconds)) => self.running_out.offer(CENTURY_SECONDS + seconds, sequence),
            (None, None) => {}
        }
        if rate > 0.0 {
            self.busiest.offer(-rate, sequence);
        }
        if sequence.definition.paused {
            self.overview.paused_count += 1;
            self.paused.offer(-rate, sequence);
        }
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Completes an overview. `columns` are the last checks.
    pub fn overview(&mut self, census: &OverviewBuilder, mut columns: Vec<ColumnCheck>) -> Result<Overview> {
        let (now, names): (_, Vec<&Name>) =
            (self.now(), census.busiest.0.iter().map(|(_, each)| &each.name).collect());
        let mut busiest = census.busiest.glances(now);
        for (glance, groups) in busiest.iter_mut().zip(self.recent_callers(&names)?) {
            let total: f64 = groups.iter().map(|group| group.drawn.ids as f64).sum();
            if let Some(top) =
                groups.into_iter().find(|group| total > 0.0 && (group.name.is_some() || group.direct))
            {
                (glance.top_share, glance.top_token) = (Some(top.drawn.ids as f64 / total), top.name);
            }
        }
        columns.retain(|column| column.problem.is_some());
        columns.iter_mut().for_each(|column| column.ledger = None);
        columns.sort_by_key(|column| column.problem);
        columns.truncate(100);
        Ok(Overview {
            running_out: census.running_out.glances(now),
            paused: census.paused.glances(now),
            rewound: census.rewound.glances(now),
            servers: self.servers()?,
            last_backup: self.memos(under(BACKUP))?.pop().map(|(_, backup)| backup),
            busiest,
            columns,
            ..census.overview.clone()
        })
    }

    /// A backup of a store that cannot be written is as good without this.
    pub(crate) fn note_backup(&mut self, at: Timestamp) {
        let (mut memos, backup) = (Memos::default(), LastBackup { at, actor: self.actor.to_string() });
        let _ = memos.write(BACKUP.into(), &backup).and_then(|()| self.write_memos(&memos));
    }
}
