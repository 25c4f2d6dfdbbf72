//! A single-threaded holder of many sequences: the inside of a component.

use std::collections::BTreeMap;

use crate::{Ask, Block, Held, Name, Reserve, Result};

/// What a [`Holder`] needs from its surroundings.
pub trait Source: Reserve {
    /// Milliseconds since 1970. It sizes and expires blocks, and may jump or go back.
    fn now_ms(&self) -> u64;
}

/// Issues IDs of any sequence, reserving blocks as it needs them.
#[derive(Debug, Default)]
pub struct Holder {
    held: Vec<Held>,
    /// Places in `held`, by key and by first spelling, so that most calls neither check nor fold
    /// their name. The two cannot clash, as a key folds to itself.
    places: BTreeMap<Box<str>, usize>,
}

impl Holder {
    /// A holder with no blocks.
    pub const fn new() -> Holder {
        Holder { held: Vec::new(), places: BTreeMap::new() }
    }

    /// Issues what is asked for, going to `source` at most once.
    #[inline]
    pub fn issue(&mut self, name: &str, ask: Ask, source: &impl Source) -> Result<Block> {
        match self.spelled(name).and_then(|held| held.take(ask, || source.now_ms())) {
            Some(block) => Ok(block),
            None => self.issue_slowly(&Name::parse(name)?, ask, source),
        }
    }

    #[cold]
    fn issue_slowly(&mut self, name: &Name, ask: Ask, source: &impl Source) -> Result<Block> {
        let issue = |held: &mut Held| match held.take(ask, || source.now_ms()) {
            Some(block) => Ok(block),
            None => held.refill_and_take(name, ask, source.now_ms(), |request| source.reserve(request)),
        };
        if let Some(held) = self.spelled(name.key()) {
            return issue(held);
        }
        // Only a name that has given a block takes up memory.
        let mut held = Held::default();
        let block = issue(&mut held)?;
        for text in [name.key(), name.as_str()] {
            self.places.insert(text.into(), self.held.len());
        }
        self.held.push(held);
        Ok(block)
    }

    /// When the IDs held of a sequence become too old to issue, if they are time-ordered.
    pub fn expires_ms(&mut self, name: &str) -> Option<u64> {
        self.named(name)?.expires_ms()
    }

    /// The last ID issued of a sequence.
    pub fn last_issued(&mut self, name: &str) -> Option<i64> {
        self.named(name)?.last_issued()
    }

    /// Gives up the IDs held of a sequence.
    pub fn drop_block(&mut self, name: &str) {
        if let Some(held) = self.named(name) {
            held.drop_block();
        }
    }

    fn named(&mut self, name: &str) -> Option<&mut Held> {
        self.spelled(Name::parse(name).ok()?.key())
    }

    #[inline]
    fn spelled(&mut self, text: &str) -> Option<&mut Held> {
        self.held.get_mut(*self.places.get(text)?)
    }
}
