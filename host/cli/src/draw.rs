//! Drawing for a command that knows how many IDs it will use, and so leaves no gap.

use seqmark_core::{
    Block, Change, Count, Name, Options, Request, Reservation, Reserve, Result, creating_if_missing, portions,
};
use seqmark_embed::Seqmark;
use seqmark_formats::Ids;
use seqmark_store::IfMissing;

use crate::output::say;
use crate::store::{Location, Store};

/// A store that reserves what is needed and no more: this process is about to end, so a block size
/// would only make a gap.
struct Exactly(Store);

impl Reserve for Exactly {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        self.0.reserve(&Request { want: None, ..request.clone() })
    }
}

pub struct Drawer {
    pub store: Store,
    holder: Seqmark,
    create: bool,
}

impl Drawer {
    /// With `create`, the store and any sequence are made if they are missing.
    pub fn open(at: &Location, create: bool) -> Result<Drawer> {
        let store = at.open(if create { IfMissing::Create } else { IfMissing::Fail })?;
        Ok(Drawer {
            holder: Seqmark::builder().fetch_ahead(false).over(Exactly(store.clone()))?,
            store,
            create,
        })
    }

    pub fn block(&self, name: &Name, count: Count) -> Result<Block> {
        self.with_sequence(name, || self.holder.next_block(name.as_str(), count.get()))
    }

    /// `count` IDs, in as few blocks as the sequence allows. Each is drawn as it is reached.
    pub fn blocks(&self, name: &Name, count: Count) -> impl Iterator<Item = Result<Block>> {
        portions(&*self.store, name, count).map(|count| self.block(name, count))
    }

    pub fn ids(&self, name: &Name, count: usize) -> Result<Ids> {
        let blocks: Vec<_> = self.blocks(name, Count::new(count as u64)?).collect::<Result<_>>()?;
        Ok(Box::new(blocks.into_iter().flatten()))
    }

    /// Runs work that needs the sequence, creating that if it is missing and may be created.
    pub fn with_sequence<T>(&self, name: &Name, work: impl Fn() -> Result<T>) -> Result<T> {
        let create = || {
            let change = Change::Create(Options::default());
            self.store.change(name, &change).map(|outcome| say(outcome.summary(&change)))
        };
        if self.create { creating_if_missing(work, create) } else { work() }
    }
}
