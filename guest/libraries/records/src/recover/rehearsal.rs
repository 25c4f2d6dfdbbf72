//! Working out what a recovery's margins would do, before anything is changed.

use std::fmt::Display;

use seqmark_core::{
    BlockSize, Code, Error, Name, Need, REQUEST_IDS_MAX, Record, Recovered, Recovery, Rehearsal, Result, Skip,
};

use crate::notes::Named;
use crate::witness::{Export, is_behind_report, reported_error};
use crate::{BackupText, Machines, Records, Store, Stored, World};

/// A suggestion is this many times what the sequence would have used at its own rate.
const HEADROOM: f64 = 10.0;
const SUGGESTION_MIN: f64 = 100.0;

/// Rounds up to a figure with one digit that is not 0.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
fn round_up(ids: f64) -> u64 {
    let ids = ids.ceil() as u64;
    let unit = 10_u64.pow(ids.ilog10());
    ids.div_ceil(unit).saturating_mul(unit).min(REQUEST_IDS_MAX)
}

impl Stored {
    /// A margin from its rate, if it has ever been used.
    pub(crate) fn suggested_margin(&self, now_ms: u64) -> Option<u64> {
        let block = match self.record.as_ref().and_then(Record::definition).map(|each| each.block_size) {
            Some(BlockSize::Fixed(size)) => size.get(),
            _ => 0,
        };
        let used = self.meter.as_ref()?.likely_use_since_last(now_ms.cast_signed()) + block as f64;
        Some(round_up((HEADROOM * used).max(SUGGESTION_MIN)))
    }
}

pub(crate) fn next_of(record: &Record, now_ms: u64) -> Option<String> {
    let sequence = record.sequence_at(now_ms)?;
    sequence.next_number(now_ms).or(sequence.next.map(|next| next.to_string()))
}

/// Whether a margin takes a sequence's last IDs.
pub(crate) fn exhausts(old: &Record, moved: &Record, now_ms: u64) -> bool {
    next_of(old, now_ms).is_some() && next_of(moved, now_ms).is_none()
}

pub(crate) fn would_be_exhausted(names: impl Display) -> Error {
    Code::Exhausted.error(format!(
        "that margin would leave {names} with no IDs; run `seqmark recover` with a smaller one by --margin-for NAME=N, or with --allow-exhaustion"
    ))
}

pub(crate) fn lack_a_margin(names: impl Display) -> Error {
    Code::Invalid.error(format!(
        "there is no margin for {names}, and one is suggested only for a sequence that has been used; add --margin N for the rest"
    ))
}

impl<R: Records, W: World> Store<R, W> {
    /// Goes through a recovery and changes nothing. What a real one is refused for, a dry run has as notes.
    pub(crate) fn rehearse(
        &mut self,
        asked: &Recovery,
        exports: &[Export],
        backup: Option<&BackupText>,
    ) -> Result<Recovered> {
        let [mut exhausted, mut uncovered, mut reported] = <[Named; 3]>::default();
        let (mut unmatched, mut skips) = (asked.margins_for.clone(), Vec::new());
        let ((head, mut witnessed), now_ms) = (self.foresee(exports, backup)?, self.world.now_ms());
        let spares = asked.has_no_margin() || asked.spares_unnamed();
        let obstacle = head.check_exact(!asked.has_no_margin()).err().filter(|_| spares);
        let needs_none = asked.has_no_margin() && obstacle.is_none();
        let recovery = &Recovery {
            margin: asked.margin.or(needs_none.then_some(0)),
            margins_for: asked.margins_for.clone(),
            witnesses: Vec::new(),
            backup: None,
            ..*asked
        };
        let mut try_on = |live: Option<&Record>, old: &Record, suggestion| {
            unmatched.retain(|each| !each.pattern.matches(old.name()));
            let margin = recovery.margin_of(old.name(), suggestion);
            let moved = match margin {
                Some(_) if recovery.moves_nothing() => Some(old.clone()),
                _ => margin.map(|margin| old.recovered(margin, now_ms)),
            };
            if is_behind_report(old, now_ms) {
                reported.push(old.name());
            }
            match &moved {
                None => uncovered.push(old.name()),
                Some(moved) if exhausts(old, moved, now_ms) => exhausted.push(old.name()),
                Some(_) => {}
            }
            skips.extend((recovery.is_dry_run && old.definition().is_some()).then(|| Skip {
                name: old.name().as_str().into(),
                margin: margin.map(|margin| margin.to_string()),
                before: match live.filter(|live| live.definition().is_some()) {
                    Some(live) => next_of(live, now_ms),
                    None => Some(Skip::MISSING.into()),
                },
                after: moved.and_then(|moved| next_of(&moved, now_ms)),
            }));
        };
        self.each_page_of_keys(|store, keys| {
            let (head, found) = store.look_at_keys(keys)?;
            // A damaged record is not moved on.
            for (stored, _) in found.into_iter().flatten().flatten() {
                let Some(live) = stored.current(&head) else { continue };
                let merged = witnessed.remove(live.name().key());
                try_on(Some(&live), merged.as_ref().unwrap_or(&live), stored.suggested_margin(now_ms));
            }
            Ok(())
        })?;
        witnessed.values().for_each(|record| try_on(None, record, None));
        skips.sort_by_cached_key(|skip| Name::fold(&skip.name));
        // A misspelt name would leave its sequence with a margin that was meant for others.
        let misspelt = unmatched.first().map(|each| {
            Code::NotFound
                .error(format!("no sequence matches {:?}, which was given a margin", each.pattern.as_str()))
        });
        let report = reported_error(&reported);
        let (has_report, is_lost) = (report.is_some(), head.has_lost_for_certain());
        let mut refusals = (obstacle.into_iter())
            .chain(report.filter(|_| recovery.moves_nothing() && (needs_none || is_lost)))
            .chain(misspelt)
            .chain(uncovered.listed().map(lack_a_margin))
            .chain(exhausted.listed().filter(|_| !recovery.allows_exhaustion).map(would_be_exhausted));
        if !recovery.is_dry_run {
            return refusals.next().map_or(Ok(Recovered::default()), Err);
        }
        let need = if head.gone_back().is_some() { head.need(false) } else { Some(Need::NoSign) };
        let rehearsal = Rehearsal {
            gone_back: head.gone_back(),
            missing_at: None,
            need: need.filter(|need| *need != Need::NoSign).or(has_report.then_some(Need::Report)).or(need),
            takes_zero: head.check_exact(true).is_ok() && !(has_report && is_lost),
            machines: Machines::from(&head).machines,
            call: Machines::from(&self.head()?).call,
            backup_made_at: backup.map(|text| text.backup.made_at),
            refusals: refusals.map(|error| error.message).collect(),
        };
        let mut rehearsed = Recovered::rehearsed(skips, rehearsal);
        let notes = &mut rehearsed.notes;
        if needs_none && notes.is_empty() {
            notes.push("Every witness is in, so `seqmark recover` needs no margin.".into());
        } else if recovery.has_no_margin() {
            notes.push("These margins are guesses from each sequence's rate. To use them, run `recover --suggested`.".into());
        }
        Ok(rehearsed)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_suggestion_is_rounded_up_and_is_always_a_margin() {
        let rounded = [100.0, 100.5, 999.0, 3_600_001.0, 1e30].map(super::round_up);
        assert_eq!(rounded, [100, 200, 1_000, 4_000_000, 1 << 40]);
    }
}
