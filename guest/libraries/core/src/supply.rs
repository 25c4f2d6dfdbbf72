//! The PostgreSQL sequences that count through a record's blocks.

use crate::{Block, Change, Clock, Count, Definition, Drawable, Feed, Kind, Record, Request, Result, refuse};

/// The values that a supplied sequence may give: its `MINVALUE` and `MAXVALUE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[expect(missing_docs, reason = "the names say it")]
pub struct Fence {
    pub first: i64,
    pub last: i64,
}

/// A native sequence's `MINVALUE`, `START` and `MAXVALUE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[expect(missing_docs, reason = "the names say it")]
pub struct Bounds {
    pub min: i64,
    pub start: i64,
    pub max: i64,
}

/// Which native sequence was read, and in which life of its database.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Life {
    /// A failover, a restore and a copy change this.
    pub history: String,
    /// When its server was started. Its files may have been put back meanwhile.
    pub started: String,
}

/// One supplied sequence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Supply {
    /// With `column`, it names the feed that has the password.
    pub url: String,
    /// `[SCHEMA.]TABLE.COLUMN`.
    pub column: String,
    /// The identity of the store that supplies it. A copy for staging has another, and must not.
    pub store: String,
    /// As they were before it was supplied. A `max` of 2^63-1 stands for the end of its type.
    pub original: Bounds,
    /// The last that it is known to have been given.
    pub fence: Option<Fence>,
    /// As it was then.
    pub life: Life,
    /// One that is being given, or may have been, and since when.
    pub offer: Option<(Fence, u64)>,
    /// When it was last taken back from a fence that this store does not know.
    pub retaken_ms: u64,
    /// The keys that it may have given twice when it last went back, and when that was seen.
    pub doubted: Option<(Fence, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Supplies {
    list: Vec<Supply>,
    /// IDs up to this may be in use, so a supply that has any left must be moved.
    floor: Option<i64>,
    /// The URL and the column whose sequence counts on by itself, through all the IDs that are left.
    handed_back: Option<[String; 2]>,
}

impl Fence {
    /// Those of a native sequence that is fenced. It starts at its last value, so that a copy of the schema alone, or
    /// a `RESTART`, gives one key and stops.
    pub fn bounds(self) -> Bounds {
        Bounds { min: self.first, start: self.last, max: self.last }
    }
}

impl Bounds {
    /// The fence that they are, if they look like one.
    pub fn fence(self) -> Option<Fence> {
        (self.start == self.max).then_some(Fence { first: self.min, last: self.max })
    }
}

impl Supply {
    /// Whether it is that of a column.
    pub fn is_of(&self, feed: &Feed) -> bool {
        self.url == feed.url() && self.column == feed.path()
    }
}

impl Definition {
    /// Why no native sequence can count through its IDs, if none can.
    pub fn obstacle_to_supplying(&self) -> Option<&'static str> {
        Some(match &self.kind {
            Kind::Time(_) => "is time-ordered",
            Kind::Scattered { .. } => "is scattered",
            Kind::Counted(_) => "has a counter",
            kind if kind.has_ledger() => "keeps a ledger",
            kind if kind.format().is_some() => "has a format",
            kind if kind.cycles() => "cycles",
            _ if self.step < 0 => "descends",
            _ => return None,
        })
    }
}

impl Record {
    /// Its supplies, those of another store too.
    pub fn supplies(&self) -> &[Supply] {
        self.supplies.as_ref().map_or(&[], |supplies| &supplies.list)
    }

    /// The supply of a column.
    pub fn supply_of(&self, feed: &Feed) -> Option<&Supply> {
        self.supplies().iter().find(|supply| supply.is_of(feed))
    }

    /// The column of a supply, with its password.
    pub fn feed_of(&self, supply: &Supply) -> Option<&Feed> {
        self.definition.feeds.iter().find(|feed| supply.is_of(feed))
    }

    /// A column, with the password that is kept for its URL if it has none.
    pub fn with_known_password(&self, feed: &Feed) -> Feed {
        Feed::keeping_passwords(std::slice::from_ref(feed), &self.definition.feeds).remove(0)
    }

    /// Whether a supplied sequence that has come so far could still give an ID that an advance has passed.
    pub fn has_passed_supply_at(&self, reached: i64) -> bool {
        Some(reached) < self.supply_floor()
    }

    pub(crate) fn supply_floor(&self) -> Option<i64> {
        self.supplies.as_ref()?.floor
    }

    /// Takes the store's supplies in the place of a backup's, which may have been stopped since.
    pub(crate) fn keep_supplies_of(&mut self, live: &Record, floor: Option<i64>) {
        self.supplies.clone_from(&live.supplies);
        self.supplies.iter_mut().for_each(|supplies| supplies.floor = supplies.floor.max(floor));
        self.definition.paused |= self.supplies.iter().any(|supplies| supplies.handed_back.is_some());
    }

    /// Has each supply moved that could still give an ID up to this.
    pub fn outdate_supplies_through(&mut self, id: i128) {
        let id = id.try_into().unwrap_or(i64::MAX);
        self.supplies.iter_mut().for_each(|supplies| supplies.floor = supplies.floor.max(Some(id)));
    }

    /// Refuses unless a native sequence can count through its IDs.
    pub fn check_can_supply(&self) -> Result<()> {
        let Some(why) = self.definition.obstacle_to_supplying() else { return Ok(()) };
        refuse!(Invalid, "{} {why}, and only a plain sequence that ascends can supply a database", self.name)
    }

    /// Adds a column to those that it feeds, or gives that a password.
    pub fn add_feed(&mut self, feed: &Feed) -> Result<()> {
        let given = Feed::distinct(self.definition.feeds.iter().chain([feed]).cloned())?;
        let has_password = |each: &Feed| each.url() == feed.url() && feed.password.is_some();
        let with_password = |mut each: Feed| {
            each.password.clone_from(&feed.password);
            each
        };
        let all: Vec<_> = given
            .into_iter()
            .map(|each| if has_password(&each) { with_password(each) } else { each })
            .collect();
        self.version += u64::from(all != self.definition.feeds);
        self.definition.feeds = all;
        Ok(())
    }

    /// Reserves a block for a column's supply, after moving past some IDs that it may have used.
    pub fn reserve_supply(
        &mut self,
        feed: &Feed,
        past: Option<i64>,
        count: Count,
        clock: &impl Clock,
    ) -> Result<Block> {
        self.check_can_supply()?;
        let mut slot = Some(self.clone());
        if let Some(past) = past.filter(|past| *past >= self.definition.min) {
            Change::past_id(past).apply(&mut slot, &self.name, clock.now_ms())?;
        }
        let mut record = slot.expect("a change leaves a record");
        // It is paused for this column's sake, and stays so until that is fenced again.
        record.definition.paused &= !self.is_handed_back_to(feed);
        let taken = Drawable::check(&mut record)?.take(&Request::exactly(self.name.clone(), count), clock)?;
        record.definition.paused = self.definition.paused;
        *self = record;
        Ok(taken.block)
    }

    /// Whether a column's own sequence counts on in its place.
    pub fn is_handed_back_to(&self, feed: &Feed) -> bool {
        let column = self.supplies.as_ref().and_then(|supplies| supplies.handed_back.as_ref());
        column.is_some_and(|[url, column]| url == feed.url() && *column == feed.path())
    }

    /// Keeps a supply, in the place of any that its column has.
    pub fn set_supply(&mut self, feed: &Feed, supply: Supply) {
        let list = &mut self.supplies.get_or_insert_default().list;
        match list.iter_mut().find(|known| known.is_of(feed)) {
            Some(known) => *known = supply,
            None => list.push(supply),
        }
        self.version += 1;
    }

    /// Forgets a column's supply.
    pub fn remove_supply(&mut self, feed: &Feed) {
        self.supplies.iter_mut().for_each(|supplies| supplies.list.retain(|supply| !supply.is_of(feed)));
        self.tidy_supplies();
        self.version += 1;
    }

    /// Forgets that it feeds a column.
    pub fn remove_feed(&mut self, feed: &Feed) {
        self.definition.feeds.retain(|known| (known.url(), known.path()) != (feed.url(), feed.path()));
    }

    /// Pauses it while a column's own sequence counts on in its place, or resumes it once that has stopped.
    pub fn hand_back_to(&mut self, feed: Option<&Feed>) {
        self.supplies.get_or_insert_default().handed_back = feed.map(|feed| [feed.url().into(), feed.path()]);
        self.definition.paused = feed.is_some();
        self.version += 1;
    }

    /// Moves it past the IDs that its supplies turn out to have.
    pub fn pass_supplied(&mut self, last: i64) {
        if self.upcoming() <= last.into() {
            self.move_to(self.definition.first_reaching(self.upcoming(), i128::from(last) + 1));
        }
    }

    fn tidy_supplies(&mut self) {
        self.supplies.take_if(|supplies| supplies.list.is_empty() && supplies.handed_back.is_none());
    }

    /// Checks what a change has made of `old`.
    pub(crate) fn check_supplies(&mut self, old: Option<&Record>, allow_reuse: bool) -> Result<()> {
        let (name, Some(old)) = (self.name.clone(), old) else { return Ok(()) };
        for supply in self.supplies() {
            let is_kept = !self.deleted
                && self.feed_of(supply).is_some()
                && self.check_can_supply().is_ok()
                && (self.generation, self.definition.step) == (old.generation, old.definition.step);
            if !is_kept && !old.deleted {
                let Supply { column, url, .. } = supply;
                refuse!(
                    Invalid,
                    "{name} supplies {column} in {url}, so it must keep its kind, step, position and that column; run `seqmark supply --stop` first"
                );
            }
        }
        let is_running = !self.definition.paused && !self.deleted;
        let Some(supplies) = self.supplies.as_mut().filter(|_| is_running) else { return Ok(()) };
        if let Some([url, column]) = supplies.handed_back.take().filter(|_| !allow_reuse) {
            refuse!(
                WouldReissue,
                "{column} in {url} counts on by itself from where {name} stopped; supply it again, or resume {name} with --allow-reuse"
            );
        }
        self.tidy_supplies();
        Ok(())
    }
}
