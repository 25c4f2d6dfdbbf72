//! Drawing a statement's values, and moving a sequence past the keys that rows get in other ways.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use seqmark_core::{Admin, Ask, Block, Change, Code, Count, IdSet, Name, Purpose, Result, Sequence, refuse};
use seqmark_records::Draw;

use crate::mysql::drawer::Drawer;
use crate::mysql::spelling;
use crate::state::State;

/// For so long, a sequence's definition is taken not to have changed.
const DESCRIBED_LIFE: Duration = Duration::from_secs(1);
/// A key that is further ahead is passed only once a row has it, since its statement may fail.
const NEAR_IDS_MAX: u64 = 1 << 16;

/// How the database counts on from the first key of an INSERT.
#[derive(Clone, Copy, Default)]
pub(super) struct Counting {
    pub increment: i64,
    pub offset: i64,
}

/// What one connection remembers of its sequences, each by its key.
#[derive(Default)]
pub(super) struct Keys {
    pub database: Option<String>,
    pub counting: Counting,
    previous: HashMap<Box<str>, i64>,
    spelled: HashSet<Box<str>>,
    described: HashMap<Box<str>, (Instant, Sequence)>,
}

impl Keys {
    pub async fn draw(&mut self, by: Drawer<'_>, name: &Name, draw: Draw) -> Result<Block> {
        if !self.spelled.contains(name.key()) {
            by.check_spelling(name, self.database.as_deref()).await?;
        }
        let block = by.draw(name, draw).await?;
        if !self.spelled.contains(name.key()) {
            self.spelled.insert(name.key().into());
        }
        Ok(block)
    }

    pub async fn next(&mut self, by: Drawer<'_>, name: &Name) -> Result<i64> {
        let id = self.draw(by, name, Draw::one(Purpose::Ids)).await?.first();
        self.previous.insert(name.key().into(), id);
        Ok(id)
    }

    pub fn previous(&self, name: &Name) -> Option<i64> {
        self.previous.get(name.key()).copied()
    }

    /// The keys of an INSERT's new rows, spaced as the database would. The `spare` IDs after them are nobody's.
    pub async fn for_rows(&mut self, by: Drawer<'_>, name: &Name, rows: u64, spare: u64) -> Result<Block> {
        let Counting { increment, offset } = self.counting;
        let stride = if rows > 1 && increment > 1 && self.described(by, name).await?.definition.step == 1 {
            increment
        } else {
            1
        };
        let count = Count::new(rows.saturating_mul(stride.unsigned_abs()).saturating_add(spare))?;
        let block = self
            .draw(
                by,
                name,
                if count == Count::ONE { Draw::one(Purpose::Ids) } else { Ask::Exactly(count).into() },
            )
            .await?;
        let first = block.first() + (offset - block.first()).rem_euclid(stride);
        let keys = Block::new(first, block.step() * stride, rows)?;
        let problem = if keys.first().min(keys.last()) < 1 {
            format!("gave {}, and a generated key must be 1 or more", keys.first())
        } else if rows > 1 && (keys.step() != increment || (first - offset) % increment != 0) {
            format!(
                "has a step of {} from {first}, and the database counts by {increment} from {offset}; set auto_increment_increment and auto_increment_offset to match",
                keys.step()
            )
        } else {
            return Ok(keys);
        };
        Err(Code::Invalid.error(format!("{name} {problem}")))
    }

    async fn describe_again(&mut self, by: Drawer<'_>, name: &Name) -> Result<()> {
        by.caller.may_draw(name)?;
        let (own, actor) = (name.clone(), by.caller.actor.clone());
        let describe = move |state: &State| match state.database.describe(&own) {
            Err(error) if error.code == Code::NotFound => {
                state.database.store().transact(&[], |transaction| transaction.autocreate(&own, &actor))?;
                state.database.describe(&own)
            }
            described => described,
        };
        if !self.spelled.contains(name.key()) {
            spelling::check(by.state, by.caller, name, self.database.as_deref()).await?;
        }
        self.described.insert(name.key().into(), (Instant::now(), by.state.blocking(describe).await?));
        Ok(())
    }

    /// As it was a moment ago.
    pub async fn described(&mut self, by: Drawer<'_>, name: &Name) -> Result<&Sequence> {
        if self.described.get(name.key()).is_none_or(|(at, _)| at.elapsed() > DESCRIBED_LIFE) {
            self.describe_again(by, name).await?;
        }
        Ok(&self.described[name.key()].1)
    }

    /// All that this server could still give of a sequence, and whether those count down. A scattered one has no order.
    pub async fn ahead(&mut self, by: Drawer<'_>, name: &Name) -> Result<Option<(IdSet, bool)>> {
        let sequence = self.described(by, name).await?;
        let Some(mut ahead) = sequence.ids_ahead().filter(|_| !sequence.kind().is_scattered()) else {
            return Ok(None);
        };
        for block in by.state.issuer.blocks(name) {
            ahead.range = block.first().min(*ahead.range.start())..=block.first().max(*ahead.range.end());
        }
        Ok(Some((ahead, sequence.definition.step < 0)))
    }

    /// Moves a sequence past some keys, as AUTO_INCREMENT would. Unless rows `have` them, it leaves those that
    /// are far ahead, and says whether there were any.
    pub async fn pass(&mut self, by: Drawer<'_>, name: &Name, keys: &[i64], have: bool) -> Result<bool> {
        // A tidemark only moves on, so an old one can only be too strict.
        let old = self.described(by, name).await?;
        if keys.iter().any(|key| old.could_issue(*key)) {
            self.describe_again(by, name).await?;
        }
        let (sequence, held) = (&self.described[name.key()].1, by.state.issuer.blocks(name));
        if sequence.kind().is_scattered() {
            let Some(key) = keys.iter().find(|key| sequence.could_issue(**key)) else { return Ok(false) };
            refuse!(
                WouldReissue,
                "{name} is scattered, and could still issue the key {key}; leave the key to it"
            );
        }
        let is_held = |key: i64| held.iter().any(|block| IdSet::from(*block).contains(key));
        let (step, mut upcoming) =
            (sequence.definition.step, held.first().map(|block| block.first()).or(sequence.next));
        let ids_to = |from: Option<i64>, key: i64| {
            u64::try_from((i128::from(key) - i128::from(from?)).div_euclid(step.into()) + 1)
                .ok()
                .filter(|count| *count > 0)
        };
        let is_near = |key: i64| {
            is_held(key) || !sequence.kind().is_timed() && ids_to(upcoming, key) <= Some(NEAR_IDS_MAX)
        };
        let ahead = || keys.iter().copied().filter(|key| is_held(*key) || sequence.could_issue(*key));
        let furthest = |is_it: bool| {
            ahead()
                .filter(|key| is_near(*key) == is_it)
                .max_by_key(|key| i128::from(*key) * i128::from(step.signum()))
        };
        let (near, far) = (furthest(true), furthest(false));
        if let Some(key) = far.filter(|_| have) {
            let (caller, name, change) = (by.caller.clone(), name.clone(), Change::past_id(key));
            return by
                .state
                .blocking(move |state| state.change(&caller, &name, &change))
                .await
                .map(|_| false);
        }
        // Drawn, and so most keys need no commit.
        while let Some(count) = near.and_then(|key| ids_to(upcoming, key)) {
            upcoming =
                self.draw(by, name, Ask::UpTo(Count::nearest(count)).into()).await?.last().checked_add(step);
        }
        Ok(far.is_some())
    }
}
