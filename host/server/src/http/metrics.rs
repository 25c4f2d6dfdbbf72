//! Prometheus metrics.

use std::cmp::Reverse;
use std::fmt;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;
use seqmark_api::{ColumnCheck, RefusedDraws, SupplyStatus, routes};
use seqmark_core::{Code, Sequence};

use super::extract::Shared;
use super::reply::Refusal;
use super::router::Routes;

/// The most sequences with series of their own: those with a warning, then the busiest.
const SEQUENCES_MAX: usize = 10_000;

#[derive(Debug)]
struct Scrape {
    is_ready: bool,
    paused: usize,
    /// Those with a problem.
    columns: Vec<ColumnCheck>,
    supplies: Vec<SupplyStatus>,
    refused: Vec<RefusedDraws>,
    store_up: bool,
    gone_back: bool,
    unwitnessed: usize,
    healed_at: Option<f64>,
    /// These two are in seconds, and are there only if this server makes backups.
    backup_age: Option<f64>,
    backup_interval: Option<f64>,
    count: usize,
    warned: usize,
    /// Each with the IDs that this server has given out.
    sequences: Vec<(Sequence, u64)>,
}

pub(super) fn serve(api: &mut Routes) {
    api.serve_with(routes::METRICS.endpoint, metrics);
}

async fn metrics(State(state): Shared) -> Result<impl IntoResponse, Refusal> {
    let encode = |state: &crate::state::State| {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(Scrape::of(state)));
        for (name, help, histogram) in [
            (
                "seqmark_draw_wait_seconds",
                "How long draws waited for the store; one from memory waits for 0",
                &state.issuer.draw_waits,
            ),
            (
                "seqmark_reserve_wait_seconds",
                "How long remote holders waited for the store",
                &state.issuer.reserve_waits,
            ),
            (
                "seqmark_request_seconds",
                "How long HTTP requests took, but for plain draws",
                &state.request_times,
            ),
        ] {
            registry.register(name, help, histogram.clone());
        }
        let mut body = String::new();
        text::encode(&mut body, &registry).map_err(|_| Code::Other.error("cannot encode the metrics"))?;
        Ok(body)
    };
    Ok((
        [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        state.blocking(encode).await?,
    ))
}

impl Scrape {
    fn of(state: &crate::state::State) -> Scrape {
        // Metrics matter most when the store is down, so fall back on what was last read.
        let mut catalog = state.catalog().unwrap_or_else(|_| state.stale_catalog());
        let (gone_back, unwitnessed) = (catalog.gone_back.is_some(), catalog.unwitnessed);
        let healed_at = catalog.healed_at.map(|at| at.as_second() as f64);
        let missing = catalog.rewound_and_missing().count();
        let mut rows: Vec<_> = catalog.rows().collect();
        let (count, warned) = (rows.len(), rows.iter().filter(|row| row.warning.is_some()).count() + missing);
        let paused = rows.iter().filter(|row| row.sequence.definition.paused).count();
        if count > SEQUENCES_MAX {
            // The bits of a float that is not negative are in the same order as its values.
            rows.sort_by_key(|row| {
                Reverse((row.warning, row.sequence.activity.unwrap_or_default().trend.to_bits()))
            });
        }
        let sequences = rows
            .iter()
            .take(SEQUENCES_MAX)
            .map(|row| (row.sequence.clone(), state.issuer.progress(&row.sequence.name).total));
        let store_up = state.store_readable.load(Relaxed) && state.issuer.is_store_writable();
        let mut columns = state.columns.problems();
        columns.sort_by_key(|check| check.problem);
        columns.truncate(SEQUENCES_MAX);
        Scrape {
            is_ready: state.problem().is_none(),
            paused,
            columns,
            supplies: state.supplies.lock().values().take(SEQUENCES_MAX).cloned().collect(),
            refused: state.traffic.lock().refusals.iter().cloned().collect(),
            store_up,
            gone_back,
            unwitnessed,
            healed_at,
            backup_age: (state.backups.as_ref())
                .map(|schedule| schedule.age().map_or(f64::INFINITY, |age| age.as_secs_f64())),
            backup_interval: state.backups.as_ref().map(|schedule| schedule.every().as_secs_f64()),
            count,
            warned,
            sequences: sequences.collect(),
        }
    }
}

fn label(sequence: &Sequence) -> (&str, &str) {
    ("sequence", sequence.name.as_str())
}

type Reading<T = Sequence> = fn(&T) -> Option<f64>;

const GAUGES: [(&str, &str, Reading); 4] = [
    ("seqmark_sequence_tidemark", "The last ID reserved, rounded past 2^53.", |each| {
        each.tidemark.map(|id| id as f64)
    }),
    ("seqmark_sequence_used_ratio", "The share used of the way from the start to the ceiling.", |each| {
        Some(each.used())
    }),
    ("seqmark_sequence_rate", "IDs a second, from all holders.", |each| {
        Some(each.activity.unwrap_or_default().rate)
    }),
    (
        "seqmark_sequence_seconds_left",
        "Time until the ceiling, at the higher of the rate and the trend.",
        Sequence::seconds_left,
    ),
];

const SUPPLY_GAUGES: [(&str, &str, Reading<SupplyStatus>); 4] = [
    (
        "seqmark_supply_keys_left",
        "The keys that a supplied database had left when it was last read.",
        |each| each.left.map(|left| left.0 as f64),
    ),
    (
        "seqmark_supply_seconds_left",
        "How long it would last without Seqmark. An idle one has no series.",
        |each| Some(each.runs_dry_at?.duration_since(jiff::Timestamp::now()).as_secs_f64().max(0.0)),
    ),
    ("seqmark_supply_failing", "Whether it could not be read or moved at the last try.", |each| {
        Some(each.problem.is_some().into())
    }),
    (
        "seqmark_supply_went_back_timestamp_seconds",
        "When it was last moved because its database had gone back.",
        |each| each.doubted.as_ref().map(|doubted| doubted.at.as_second() as f64),
    ),
];

fn gauge<'a>(
    to: &'a mut DescriptorEncoder,
    name: &'a str,
    help: &str,
) -> Result<MetricEncoder<'a>, fmt::Error> {
    to.encode_descriptor(name, help, None, MetricType::Gauge)
}

impl Collector for Scrape {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for (name, help, value) in [
            (
                "seqmark_store_up",
                "Whether the last read and the last reservation succeeded.",
                self.store_up.into(),
            ),
            ("seqmark_store_gone_back", "Whether the store may have lost commits.", self.gone_back.into()),
            (
                "seqmark_machines_without_witness",
                "How many machines of the roll keep no witness, so that a recovery would need a margin.",
                self.unwitnessed,
            ),
            ("seqmark_ready", "Whether /readyz succeeds.", self.is_ready.into()),
            ("seqmark_sequences_paused", "How many sequences are paused.", self.paused),
            ("seqmark_sequences", "How many sequences there are.", self.count),
            ("seqmark_sequences_warned", "How many sequences have a warning.", self.warned),
        ] {
            ConstGauge::new(value as u64).encode(gauge(&mut encoder, name, help)?)?;
        }
        for (name, help, seconds) in [
            (
                "seqmark_backup_age_seconds",
                "How old the newest backup is. It is infinite while there is none.",
                self.backup_age,
            ),
            (
                "seqmark_backup_interval_seconds",
                "How often this server backs the store up.",
                self.backup_interval,
            ),
            (
                "seqmark_store_healed_timestamp_seconds",
                "When the servers last healed the store.",
                self.healed_at,
            ),
        ] {
            let gauge = gauge(&mut encoder, name, help)?;
            seconds.map_or(Ok(()), |seconds| ConstGauge::new(seconds).encode(gauge))?;
        }
        for (name, help, read) in GAUGES {
            let mut family = gauge(&mut encoder, name, help)?;
            for (sequence, value) in
                self.sequences.iter().filter_map(|(sequence, _)| Some((sequence, read(sequence)?)))
            {
                ConstGauge::new(value).encode(family.encode_family(&[label(sequence)])?)?;
            }
        }
        for (name, help, read) in SUPPLY_GAUGES {
            let mut family = gauge(&mut encoder, name, help)?;
            for (supply, value) in self.supplies.iter().filter_map(|supply| Some((supply, read(supply)?))) {
                let labels =
                    [("sequence", &*supply.sequence), ("column", &supply.column), ("database", &supply.url)];
                ConstGauge::new(value).encode(family.encode_family(&labels)?)?;
            }
        }
        let mut family = gauge(&mut encoder, "seqmark_sequence_warning", "1 for each warning in force.")?;
        for (sequence, warning) in
            self.sequences.iter().filter_map(|(sequence, _)| Some((sequence, sequence.warning()?)))
        {
            ConstGauge::new(1)
                .encode(family.encode_family(&[label(sequence), ("warning", &warning.to_string())])?)?;
        }
        let mut family = gauge(
            &mut encoder,
            "seqmark_column_problems",
            "How many of the columns that a sequence feeds have each problem.",
        )?;
        for alike in self.columns.chunk_by(|a, b| (&a.sequence, a.problem) == (&b.sequence, b.problem)) {
            let problem = alike[0].problem.map(|problem| problem.to_string()).unwrap_or_default();
            let labels = [("sequence", &*alike[0].sequence), ("problem", &problem)];
            ConstGauge::new(alike.len() as u64).encode(family.encode_family(&labels)?)?;
        }
        let mut family = encoder.encode_descriptor(
            "seqmark_issued",
            "IDs that this server has given out.",
            None,
            MetricType::Counter,
        )?;
        for (sequence, total) in &self.sequences {
            ConstCounter::new(*total).encode(family.encode_family(&[label(sequence)])?)?;
        }
        let help = "Draws that this server has refused.";
        let mut family = encoder.encode_descriptor("seqmark_refused", help, None, MetricType::Counter)?;
        for RefusedDraws { sequence, token, code, count, .. } in &self.refused {
            let [sequence, token] = [sequence, token].map(|text| text.as_deref().unwrap_or_default());
            let labels = [("sequence", sequence), ("token", token), ("code", code)];
            ConstCounter::new(*count).encode(family.encode_family(&labels)?)?;
        }
        Ok(())
    }
}
