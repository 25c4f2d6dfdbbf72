//! Ending a supply.

use seqmark_core::{Bounds, Feed, Record, Result, Sequence, Supply, refuse};

use super::{Effort, Native, OpenSupply};
use crate::{Records, Store, World};

impl<R: Records, W: World> Store<R, W> {
    /// The column keeps its fence, unless it is the sequence's only user. Then it counts on in that one's place.
    pub(super) fn stop_supply(
        &mut self,
        record: &Record,
        feed: &Feed,
        effort: Effort,
        is_gone: bool,
    ) -> Result<Vec<String>> {
        let name = record.name();
        let Some(supply) = record.supply_of(feed) else {
            refuse!(NotFound, "{name} does not supply {feed}; `seqmark supplies` lists those that it does");
        };
        let (head, stored) = self.look_at(name)?;
        let sequence = Sequence::of(Some(record), name)?;
        let has_callers = !sequence.definition.paused && (stored.meter.is_some() || sequence.lent.is_some());
        let kept = "keeps its block, and its INSERTs fail when that is used up";
        let (is_handed_back, note) = if supply.store != head.identity {
            (false, format!("{feed} is another store's, and has been left as it is."))
        } else if is_gone {
            (false, format!("{feed} has been forgotten. Any block that it had is a gap."))
        } else if record.supplies().len() > 1 {
            (false, format!("{feed} {kept}, since {name} supplies others too."))
        } else if has_callers {
            (
                false,
                format!(
                    "{feed} {kept}, since others draw from {name}. To let it count on by itself, supply it again, pause {name}, and then stop."
                ),
            )
        } else {
            let reached = self.world.open_supply(feed).and_then(|mut open| Ok((open.look()?, open)));
            let (native, mut open) = reached.map_err(|error| {
                error.code.error(format!(
                    "{feed} cannot be handed back, so it is still supplied: {error}; if its database is gone for good, add --gone"
                ))
            })?;
            let first = self.hand_back(&mut *open, &native, record, (feed, supply), effort)?;
            (
                true,
                format!(
                    "{feed} counts on by itself from {first}. {name} is paused, so that the two give no ID twice."
                ),
            )
        };
        self.edit_supplied(record, feed, Some(supply), "stop-supply", |record, _| {
            record.remove_supply(feed);
            if !is_handed_back {
                record.remove_feed(feed);
            }
            Ok(())
        })?;
        self.forget_sighting(name, feed);
        Ok(vec![note])
    }

    /// Pauses the sequence, and then takes the fence away. Gives the value that the column goes on from.
    fn hand_back(
        &mut self,
        open: &mut dyn OpenSupply,
        native: &Native,
        record: &Record,
        (feed, supply): (&Feed, &Supply),
        effort: Effort,
    ) -> Result<i64> {
        self.with_lock(open, native, effort, |open| open.try_lock(native, effort.wait_ms))?;
        let tidemark = self.edit_supplied(record, feed, Some(supply), "pause", |record, _| {
            record.hand_back_to(Some(feed));
            Ok(Sequence::of(Some(record), record.name())?.tidemark.unwrap_or(native.reached))
        })?;
        // Clear of the keys that an ORM makes of a value, on either side.
        let first = tidemark.saturating_add(native.increment.saturating_mul(if native.increment > 1 {
            2
        } else {
            1
        }));
        let bounds = Bounds { max: supply.original.max.min(native.type_end), ..supply.original };
        self.with_lock(open, native, effort, |open| open.bound(native, bounds, first, effort.wait_ms))
            .map(|_| first)
    }
}
