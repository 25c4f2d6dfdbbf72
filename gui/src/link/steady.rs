//! Rounding what creeps with the clock, and would redraw an idle window.

use jiff::Timestamp;
use seqmark_api::{ColumnCheck, Overview, SupplyStatus};
use seqmark_core::Sequence;

/// Down to a whole number of some seconds.
fn floor(at: Timestamp, seconds: i64) -> Timestamp {
    Timestamp::from_second(at.as_second() - at.as_second().rem_euclid(seconds)).unwrap_or(at)
}

pub fn minute(at: Timestamp) -> Timestamp {
    floor(at, 60)
}

pub fn columns(mut checks: Vec<ColumnCheck>) -> Vec<ColumnCheck> {
    checks.iter_mut().for_each(|check| check.checked_at = minute(check.checked_at));
    checks
}

pub fn supplies(mut statuses: Vec<SupplyStatus>) -> Vec<SupplyStatus> {
    statuses.iter_mut().for_each(|status| status.checked_at = None);
    statuses
}

pub fn overview(mut overview: Overview) -> Overview {
    let now = Timestamp::now().as_second();
    for glance in
        [&mut overview.running_out, &mut overview.busiest, &mut overview.paused, &mut overview.rewound]
            .into_iter()
            .flatten()
    {
        // To some 3% of the time that is left.
        glance.runs_out_at =
            glance.runs_out_at.map(|at| floor(at, 1 << ((at.as_second() - now) / 32).max(1).ilog2()));
        glance.used = (glance.used * 1e4).ceil() / 1e4;
    }
    overview
        .servers
        .iter_mut()
        .filter(|server| !server.silent)
        .for_each(|server| server.seen_at = server.started_at);
    overview.columns.iter_mut().for_each(|check| check.checked_at = Timestamp::UNIX_EPOCH);
    overview
}

/// The trend to about 1%, and a time-ordered sequence's next ID down to about 17 minutes.
pub fn sequence(mut sequence: Sequence) -> Sequence {
    if let Some(activity) = &mut sequence.activity {
        activity.trend = f64::from_bits(activity.trend.to_bits() & !((1 << 46) - 1));
    }
    if let Some(layout) = sequence.kind().layout() {
        let free = sequence.tidemark.map_or(1, |tidemark| tidemark.saturating_add(1));
        // The timestamp is the top 41 bits, of which 21 are kept.
        let dropped = layout.bits() - 21;
        sequence.next = sequence.next.map(|next| (next >> dropped << dropped).max(free));
        sequence.keep_up(0);
    }
    sequence
}

#[cfg(test)]
mod tests {
    use seqmark_core::{Change, Name, Options, Result};

    use super::*;

    #[test]
    fn an_idle_time_ordered_sequence_looks_the_same_a_second_later() -> Result<()> {
        let (now_ms, options) =
            (1_800_000_000_000, Options { kind: Some(seqmark_core::KindName::Time), ..Options::default() });
        let now = Change::Create(options).apply(&mut None, &Name::parse("events")?, now_ms)?.sequence;
        let later = now.clone().at(now_ms + 1_000);
        assert_ne!(now, later);
        assert_eq!(sequence(now), sequence(later));
        Ok(())
    }
}
