//! A single-threaded holder of many sequences: the inside of a component.

use std::collections::BTreeMap;

use crate::{Ask, Block, Held, Name, Number, Purpose, Request, Reservation, Reserve, Result};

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
    /// How often everything has been dropped.
    drops: u64,
}

impl Holder {
    /// A holder with no blocks.
    pub const fn new() -> Holder {
        Holder { held: Vec::new(), places: BTreeMap::new(), drops: 0 }
    }

    /// Issues what is asked for, going to `source` at most once.
    #[inline]
    pub fn issue(&mut self, name: &str, purpose: Purpose, ask: Ask, source: &impl Source) -> Result<Block> {
        match self.spelled(name).and_then(|held| held.take(purpose, ask, || source.now_ms())) {
            Some(block) => Ok(block),
            None => self.issue_slowly(&Name::parse(name)?, purpose, ask, source),
        }
    }

    /// Issues a number.
    pub fn issue_number(&mut self, name: &str, source: &impl Source) -> Result<Number> {
        let id = self.issue(name, Purpose::Numbers, Ask::ONE, source)?.first();
        Ok(self.named(name).unwrap_or(&mut Held::default()).number(id))
    }

    #[cold]
    fn issue_slowly(
        &mut self,
        name: &Name,
        purpose: Purpose,
        ask: Ask,
        source: &impl Source,
    ) -> Result<Block> {
        let reserve = |request: &Request| source.reserve(request);
        self.filling(name, |held| held.take_or_refill(name, purpose, ask, || source.now_ms(), reserve))
    }

    /// Only a name that has given a block takes up memory.
    fn filling<T>(&mut self, name: &Name, fill: impl FnOnce(&mut Held) -> Result<T>) -> Result<T> {
        if let Some(held) = self.spelled(name.key()) {
            return fill(held);
        }
        let mut held = Held::default();
        let value = fill(&mut held)?;
        for text in [name.key(), name.as_str()] {
            self.places.insert(text.into(), self.held.len());
        }
        self.held.push(held);
        Ok(value)
    }

    /// What is held of a sequence, if it has ever had a block.
    pub fn held(&mut self, name: &str) -> Result<Option<&mut Held>> {
        if self.places.contains_key(name) {
            return Ok(self.spelled(name));
        }
        Ok(self.spelled(Name::parse(name)?.key()))
    }

    /// The request that would satisfy `ask`, for a caller who goes to the store itself, and a ticket
    /// for [`supply`](Self::supply). It is for that caller to tell the store its purpose.
    pub fn request(&mut self, name: &Name, ask: Ask, now_ms: u64) -> (Request, u64) {
        (
            self.spelled(name.key()).unwrap_or(&mut Held::default()).request(
                name,
                Purpose::default(),
                ask,
                now_ms,
            ),
            self.drops,
        )
    }

    /// Takes in the store's reply to a request, and says whether that was still wanted.
    pub fn supply(
        &mut self,
        request: &Request,
        ticket: u64,
        reply: &Reservation,
        now_ms: u64,
    ) -> Result<bool> {
        // A later block may have overtaken it, and it would then look like a rewind.
        let (current, drops) = self.request(&request.name, Ask::ONE, now_ms);
        if (current.seen, drops) != (request.seen, ticket) {
            return Ok(false);
        }
        self.filling(&request.name, |held| held.accept(request, reply, now_ms)).map(|()| true)
    }

    /// Gives up every ID, and the replies to all requests that are under way.
    pub fn drop_all(&mut self) {
        self.held.iter_mut().for_each(Held::drop_block);
        self.drops += 1;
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
        self.held(name).ok()?
    }

    #[inline]
    fn spelled(&mut self, text: &str) -> Option<&mut Held> {
        self.held.get_mut(*self.places.get(text)?)
    }
}
