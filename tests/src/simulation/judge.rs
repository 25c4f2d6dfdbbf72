//! What has been issued and acknowledged, and the first promise that was broken.

use std::collections::{BTreeMap, HashMap};

use seqmark_core::{Block, Code, Error};

#[derive(Default)]
pub struct Judge {
    pub breach: Option<String>,
    pub ids: u64,
    /// By name, the last ID of each block by its first. Every step is 1.
    issued: HashMap<&'static str, BTreeMap<i64, i64>>,
    /// By name, no block that is reserved from now on may start before this.
    pub floors: HashMap<&'static str, i64>,
    /// The store has gone back, so acknowledged changes may be lost, and draws are refused.
    pub has_failed_over: bool,
}

impl Judge {
    pub fn require(&mut self, holds: bool, what: impl FnOnce() -> String) {
        if !holds && self.breach.is_none() {
            self.breach = Some(what());
        }
    }

    /// `last` is the holder's last ID of the sequence.
    pub fn issue(&mut self, name: &'static str, block: Block, last: &mut Option<i64>) {
        let (first, issued) = (block.first(), self.issued.entry(name).or_default());
        let is_new = issued.range(..=block.last()).next_back().is_none_or(|(_, end)| *end < first);
        issued.insert(first, block.last());
        self.ids += block.count();
        self.require(is_new, || format!("an ID of {name} from {first} on was repeated"));
        self.require(last.replace(block.last()).is_none_or(|last| last < first), || {
            format!("a holder of {name} went back to {first}")
        });
    }

    pub fn refusal(&mut self, name: &str, error: &Error) {
        // A counter that is attached may be behind.
        let is_excused =
            self.has_failed_over || error.message.contains("recovery has begun") || name == "roaming";
        let is_due = error.code != Code::Other && (error.code != Code::StoreRewound || is_excused);
        self.require(is_due, || format!("{name} was refused for no good reason: {error}"));
    }
}
