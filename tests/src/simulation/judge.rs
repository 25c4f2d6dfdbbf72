//! What has been issued and acknowledged, and the first promise that was broken.

use std::collections::{BTreeMap, HashMap};

use seqmark_core::{Block, Code, Error, Fate, LedgerLine};

#[derive(Default)]
pub struct Judge {
    pub breach: Option<String>,
    pub ids: u64,
    /// By name, the last ID of each block by its first. Every step is 1.
    issued: HashMap<&'static str, BTreeMap<i64, i64>>,
    /// Each name and number, with its key if it has one.
    numbers: BTreeMap<(&'static str, String), Option<String>>,
    /// By name, no block that is reserved from now on may start before this.
    pub floors: HashMap<&'static str, i64>,
    /// The store has gone back, so draws are refused.
    pub has_failed_over: bool,
    /// A recovery may have done without a witness, so acknowledged changes may be lost.
    pub may_have_lost: bool,
    pub healings: u64,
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

    /// A key gets its number again and again, and no other until a failover loses it.
    pub fn issue_number(&mut self, name: &'static str, number: String, key: Option<&str>) {
        let key = key.map(String::from);
        let is_second =
            key.is_some() && self.numbers.iter().any(|((_, other), owner)| *owner == key && *other != number);
        self.require(!is_second || self.may_have_lost, || format!("{key:?} got a second number: {number}"));
        let earlier = self.numbers.insert((name, number.clone()), key.clone());
        self.ids += u64::from(earlier.is_none());
        self.require(earlier.is_none_or(|owner| key.is_some() && owner == key), || {
            format!("the number {number} of {name} was repeated")
        });
    }

    /// The whole ledger, when all has come to rest.
    pub fn audit(&mut self, lines: &[LedgerLine]) {
        let is_listed = |(_, number): &(&str, String), key: &Option<String>| {
            lines.iter().any(|line| line.number == *number && line.key == *key)
        };
        let has_all = self.numbers.iter().all(|(number, key)| key.is_none() || is_listed(number, key));
        let is_whole = has_all && lines.iter().all(|line| line.fate != Fate::Missing);
        self.require(is_whole || self.may_have_lost, || format!("the ledger has a gap: {lines:#?}"));
    }

    pub fn refusal(&mut self, name: &str, error: &Error) {
        // A counter that is attached may be behind.
        let is_excused =
            self.has_failed_over || error.message.contains("recovery has begun") || name == "roaming";
        let is_due = error.code != Code::Other && (error.code != Code::StoreRewound || is_excused);
        self.require(is_due, || format!("{name} was refused for no good reason: {error}"));
    }
}
