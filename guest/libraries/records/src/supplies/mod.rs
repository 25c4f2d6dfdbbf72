//! Supplying PostgreSQL: a database's own sequence is fenced to a block, and moved to the next in good time.
//!
//! It is a holder that lives in PostgreSQL. Its block is its `MINVALUE` and `MAXVALUE`: the *fence*. The record lists its
//! supplies, so witnesses and backups have them.

mod moving;
mod sighting;
mod sizing;
mod status;
mod stopping;
mod survey;

use seqmark_core::{
    Bounds, Feed, Fence, IdSet, Life, Name, Record, Result, Sequence, Supply, not_found, refuse, scheme,
};
use serde::{Deserialize, Serialize};

pub use self::status::{Doubted, Supplies, SupplyState, SupplyStatus};
use crate::{Records, Store, World};

/// While a move waits for the sequence's lock, so does every INSERT.
const LOCK_WAIT_MS: u64 = 50;
const LOCK_WAIT_MS_MAX: u64 = 5_000;

/// A native sequence, as it has just been read.
#[derive(Clone, Debug)]
pub struct Native {
    /// Its name, as SQL.
    pub name: String,
    /// Its `INCREMENT`. An ORM may take each value for that many keys, either below it or above.
    pub increment: i64,
    /// Its bounds.
    pub bounds: Bounds,
    /// The last value that its type holds.
    pub type_end: i64,
    /// The last value that any session has taken or cached, or one increment short of its first.
    pub reached: i64,
    /// Which it is, and in which life of its database.
    pub life: Life,
}

/// A connection to the sequence that fills a column.
pub trait OpenSupply {
    /// Reads the sequence. It refuses one that cannot be supplied, or not by this user.
    fn look(&mut self) -> Result<Native>;

    /// The last value that all the columns which it fills can hold.
    fn columns_end(&mut self) -> Result<i64>;

    /// The highest value that they have.
    fn columns_furthest(&mut self) -> Result<Option<i64>>;

    /// Takes the sequence's lock and lets it go.
    fn try_lock(&mut self, native: &Native, wait_ms: u64) -> Result<()>;

    /// In one durable step, gives it new bounds and moves it up to `first`, or by increments past that if it is there
    /// already. It fails unless its `MINVALUE` is as it was read. Gives how far it had come.
    fn bound(&mut self, native: &Native, bounds: Bounds, first: i64, wait_ms: u64) -> Result<i64>;
}

/// Which column to supply.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct SupplyRequest {
    /// Its database, as `postgres://...`. The store keeps the password.
    pub url: String,
    /// `[SCHEMA.]TABLE.COLUMN`.
    pub column: String,
    /// Stop supplying it.
    #[serde(default)]
    pub stop: bool,
    /// With `stop`: its database is gone for good, so forget the supply without reaching it.
    #[serde(default)]
    pub gone: bool,
    /// How long INSERTs may be kept waiting at a time, up to 5,000. The default is 50.
    pub lock_timeout_ms: Option<u64>,
}

/// How hard to try for a sequence's lock.
#[derive(Clone, Copy)]
struct Effort {
    wait_ms: u64,
    patience_ms: u64,
    /// An operator has asked for this very column.
    is_asked: bool,
}

impl Native {
    /// How far on either side of a value the keys may lie that an ORM makes of it.
    fn spread(&self) -> i64 {
        self.increment - 1
    }

    /// The last key that it has given, or may give without being moved if it is fenced.
    fn furthest_key(&self) -> i64 {
        self.bounds.fence().map_or(self.reached, |fence| fence.last).saturating_add(self.spread())
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Starts supplying a column, stocks it if that is due, or stops. The sequence's other supplies are stocked too.
    pub fn supply(&mut self, name: &Name, request: &SupplyRequest) -> Result<Supplies> {
        if !matches!(scheme(request.url.trim()).as_deref(), Some("postgres" | "postgresql")) {
            refuse!(Invalid, "only PostgreSQL can be supplied, so the URL must start with postgres://");
        }
        let wait_ms = request.lock_timeout_ms.unwrap_or(LOCK_WAIT_MS);
        if !(1..=LOCK_WAIT_MS_MAX).contains(&wait_ms) {
            refuse!(
                Invalid,
                "the lock's time-out must be from 1 to {LOCK_WAIT_MS_MAX} milliseconds, not {wait_ms}"
            );
        }
        if request.gone && !request.stop {
            refuse!(Invalid, "`gone` is only for stopping a supply");
        }
        let (record, effort) =
            (self.live_record(name)?, Effort { wait_ms, patience_ms: 8_000, is_asked: true });
        let feed = record.with_known_password(&Feed::new(&request.url, &request.column)?);
        let mut notes = if request.stop {
            self.stop_supply(&record, &feed, effort, request.gone)?
        } else {
            record.check_can_supply()?;
            self.stock(name, &feed, effort)?
        };
        for other in self.supplied_columns(name)?.iter().filter(|other| **other != feed && !request.stop) {
            let stocked = self.keep_stocked(name, other);
            notes.extend(stocked.unwrap_or_else(|error| {
                vec![format!("The supply of {other} could not be stocked: {error}.")]
            }));
        }
        Ok(Supplies { notes, ..self.supplies(Some(name))? })
    }

    /// Moves a column's supply to a new block if that is due, and gives sentences on what was done.
    pub fn keep_stocked(&mut self, name: &Name, feed: &Feed) -> Result<Vec<String>> {
        self.stock(name, feed, Effort { wait_ms: LOCK_WAIT_MS, patience_ms: 2_000, is_asked: false })
    }

    /// The columns that this store supplies from a sequence.
    pub fn supplied_columns(&mut self, name: &Name) -> Result<Vec<Feed>> {
        let (head, stored) = self.look_at(name)?;
        let Some(record) = stored.current(&head) else { return Ok(Vec::new()) };
        Ok(own_supplies(&record, &head.identity)
            .filter_map(|supply| record.feed_of(supply).cloned())
            .collect())
    }

    /// The last key that a record's supplies have, as their databases say.
    pub(crate) fn hear_supplies(&mut self, name: &Name) -> Result<Option<i64>> {
        let feeds = self.supplied_columns(name)?;
        let look =
            |feed: &Feed| self.world.open_supply(feed)?.look().map(|native| Some(native.furthest_key()));
        feeds.iter().try_fold(None, |last, feed| Ok(last.max(look(feed).map_err(|error| error.about(feed))?)))
    }

    /// Whether a column's own sequence is inside a fence of this one's, by that column or by another.
    pub(crate) fn is_supplied(&mut self, name: &Name, feed: &Feed) -> Result<bool> {
        if self.supplied_columns(name)?.is_empty() {
            return Ok(false);
        }
        let (native, record) = (self.world.open_supply(feed)?.look()?, self.live_record(name)?);
        let is_reserved = native.bounds.fence().is_some()
            && Sequence::of(Some(&record), name)?.tidemark >= Some(native.bounds.max);
        let identity = self.head()?.identity;
        Ok(is_reserved
            && own_supplies(&record, &identity)
                .any(|supply| supply.is_of(feed) || supply.life == native.life))
    }

    /// The values that those supplies have yet to give whose blocks have some IDs. One that cannot be read tells nothing.
    pub(crate) fn supplied_ids_left(&mut self, name: &Name, ids: &[i64]) -> Result<Vec<IdSet>> {
        let record = self.live_record(name)?;
        let has_one = |fence: Fence| ids.iter().any(|id| (fence.first..=fence.last).contains(id));
        let feeds = record
            .supplies()
            .iter()
            .filter(|supply| supply.fence.is_some_and(has_one))
            .filter_map(|supply| record.feed_of(supply));
        let left = |feed| {
            let Native { reached, increment, bounds, .. } =
                self.world.open_supply(feed).and_then(|mut open| open.look()).ok()?;
            let next = reached.checked_add(increment).filter(|next| *next <= bounds.max)?;
            Some(IdSet::stepping(next, 1, bounds.max))
        };
        Ok(feeds.filter_map(left).collect())
    }

    fn live_record(&mut self, name: &Name) -> Result<Record> {
        let record = self.record(name)?.filter(|record| record.definition().is_some());
        let record = record.ok_or_else(|| not_found(name))?;
        record.check_known().map(|()| record)
    }
}

pub(crate) fn own_supplies<'a>(record: &'a Record, identity: &'a str) -> impl Iterator<Item = &'a Supply> {
    record.supplies().iter().filter(move |supply| supply.store == identity)
}
