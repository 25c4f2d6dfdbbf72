//! The values that go into a statement, and the check on keys that it gives itself.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use seqmark_core::{Admin, Ask, Block, Code, Count, Extended, IdSet, Name, Purpose, Result, Sequence};
use seqmark_formats::sql::forwarding::Insert;
use seqmark_records::Draw;

use crate::access::Visitor;
use crate::mysql::spelling;
use crate::state::State;

/// For so long, a sequence's definition is taken not to have changed.
const DESCRIBED_LIFE: Duration = Duration::from_secs(1);

/// What one connection remembers of its sequences, each by its key.
#[derive(Default)]
pub(super) struct Keys {
    pub database: Option<String>,
    /// Drivers work out the keys of an INSERT's later rows from this setting.
    pub increment: i64,
    previous: HashMap<Box<str>, i64>,
    spelled: HashSet<Box<str>>,
    described: HashMap<Box<str>, (Instant, Extended<Sequence>)>,
}

impl Keys {
    async fn draw(&mut self, state: &Arc<State>, caller: &Visitor, name: &Name, draw: Draw) -> Result<Block> {
        if !self.spelled.contains(name.key()) {
            spelling::check(state, caller, name, self.database.as_deref()).await?;
        }
        let block = state.issuer.draw(caller, name, draw).await?.block;
        if !self.spelled.contains(name.key()) {
            self.spelled.insert(name.key().into());
        }
        Ok(block)
    }

    pub async fn next(&mut self, state: &Arc<State>, caller: &Visitor, name: &Name) -> Result<i64> {
        let id = self.draw(state, caller, name, Draw::one(Purpose::Ids)).await?.first();
        self.previous.insert(name.key().into(), id);
        Ok(id)
    }

    pub fn previous(&self, name: &Name) -> Option<i64> {
        self.previous.get(name.key()).copied()
    }

    /// The keys of an INSERT's new rows.
    pub async fn for_rows(
        &mut self,
        state: &Arc<State>,
        caller: &Visitor,
        inserted: &Insert,
        count: usize,
    ) -> Result<Block> {
        let (name, count) = (&inserted.sequence, Count::new(count as u64)?);
        let draw = if count == Count::ONE { Draw::one(Purpose::Ids) } else { Ask::Exactly(count).into() };
        let block = self.draw(state, caller, name, draw).await?;
        let problem = match () {
            () if block.first().min(block.last()) < 1 => {
                format!("gave {}, and a generated key must be 1 or more", block.first())
            }
            () if block.count() > 1 && block.step() != self.increment => format!(
                "has a step of {}, and auto_increment_increment is {}, so drivers would report wrong keys for all rows but the first; make them the same",
                block.step(),
                self.increment
            ),
            () => return Ok(block),
        };
        Err(Code::Invalid.error(format!("{name} {problem}")))
    }

    /// Refuses the keys that a statement gives itself, if their sequence could still issue one.
    pub async fn check(&mut self, state: &Arc<State>, caller: &Visitor, given: &[(Name, i64)]) -> Result<()> {
        for run in given.chunk_by(|a, b| a.0.key() == b.0.key()) {
            let (name, ids) = (&run[0].0, || run.iter().map(|(_, id)| *id));
            caller.may_draw(name)?;
            // A tidemark only moves on, so an old one can only be too strict.
            let is_past = |(at, known): &(Instant, Extended<Sequence>)| {
                at.elapsed() < DESCRIBED_LIFE && !ids().any(|id| known.could_give_id(id))
            };
            if !self.described.get(name.key()).is_some_and(is_past) {
                let owned = name.clone();
                let described = state.blocking(move |state| state.database.describe_extended(&owned)).await?;
                self.described.insert(name.key().into(), (Instant::now(), described));
            }
            let (sequence, held) = (&self.described[name.key()].1, state.issuer.blocks(name));
            let (is_scattered, definition) = (sequence.extras.is_scattered(), &sequence.definition);
            let is_held = |id| !is_scattered && held.iter().any(|block| IdSet::from(*block).contains(id));
            let could_issue = |id: &i64| sequence.could_give_id(*id) || is_held(*id);
            let furthest = ids()
                .filter(could_issue)
                .max_by_key(|id| i128::from(*id) * i128::from(definition.step.signum()));
            let Some(id) = furthest else { continue };
            let advice = match is_scattered {
                true => "it is scattered, so leave the key to it".into(),
                false => format!(
                    "leave the key out, or first run: seqmark advance {} --past {id}",
                    shlex::try_quote(name.as_str()).unwrap_or_default()
                ),
            };
            return Err(Code::WouldReissue.error(format!("{name} could still issue the key {id}; {advice}")));
        }
        Ok(())
    }
}
