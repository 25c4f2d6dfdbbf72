//! The record of a run: every call, when it ran, and what it did or saw.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::time::Instant;

use seqmark_core::{Code, Date, Error};

/// Microseconds since the run began.
pub type Time = u64;

/// Whose memory the IDs of a call came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    /// The server in this place. For a change, the server that took it.
    Server(usize),
    /// A process, a component or a client that lives for one turn.
    Turn(u64),
    /// Another program that uses the same counter.
    Outsider,
    /// A supplied table.
    Shard(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// The call issued these IDs, in this order.
    Issued(Vec<i64>),
    /// It asked with this key.
    Key(String),
    /// The key's entry has this date.
    Dated(Date),
    /// It read the whole ledger or some dates of it, and found these numbers under these keys.
    Listed(BTreeMap<String, i64>, Option<RangeInclusive<Date>>),
    /// It passed over some numbers, for this reason.
    Reason(String),
    /// It read the whole ledger, and found these reasons.
    Reasons(BTreeSet<String>),
    /// It reconciled a table, and the ledger had no entries for these of its numbers.
    Unknown(BTreeSet<i64>),
    /// It gave a setting this value.
    Set(String, String),
    /// It may have done so.
    MaySet(String, String),
    /// It found this value in force.
    Saw(String, String),
    /// It found the tidemark here.
    Tidemark(i64),
    /// No ID that is reserved after it comes before this one.
    Floor(i64),
    /// It asked for IDs to be issued again.
    Reuse,
    /// It merged in a backup, which brings back what was deleted.
    Restore,
    /// It put a backup in the store's place, which can bring back any earlier setting.
    Loss,
    /// It stopped all draws, so as to move every sequence on.
    Recovery,
    /// It made a clock wrong.
    Skew,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Done,
    /// It changed nothing.
    Refused(String),
    /// It may have taken effect, or may still.
    InDoubt(String),
}

impl Ending {
    pub fn of<T>(result: &anyhow::Result<T>) -> Ending {
        let Err(error) = result else { return Ending::Done };
        match error.downcast_ref::<Error>() {
            Some(Error { code: code @ (Code::Unavailable | Code::Other), message }) => {
                Ending::InDoubt(format!("({}) {message}", code.as_str()))
            }
            Some(Error { code, message }) => Ending::Refused(format!("({}) {message}", code.as_str())),
            None => Ending::InDoubt(format!("{error:#}")),
        }
    }

    pub fn failure(&self) -> Option<&str> {
        match self {
            Ending::Done => None,
            Ending::Refused(cause) | Ending::InDoubt(cause) => Some(cause),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    /// The way in, the operation or the fault.
    pub action: &'static str,
    pub detail: String,
    /// A sequence, `rules` or `tokens`. Empty for what concerns the whole store.
    pub subject: String,
    pub holder: Option<Holder>,
    /// Its IDs were reserved no earlier than this.
    pub since: Time,
    pub began: Time,
    pub ended: Time,
    pub facts: Vec<Fact>,
    pub ending: Ending,
}

impl Call {
    pub fn ids(&self) -> &[i64] {
        let issued = self.facts.iter().find_map(|fact| match fact {
            Fact::Issued(ids) => Some(&ids[..]),
            _ => None,
        });
        issued.unwrap_or_default()
    }

    pub fn key(&self) -> Option<&str> {
        self.facts.iter().find_map(|fact| if let Fact::Key(key) = fact { Some(&**key) } else { None })
    }

    /// When its effect, if it had one, was certainly over.
    pub fn settled(&self) -> Time {
        if matches!(self.ending, Ending::InDoubt(_)) { Time::MAX } else { self.ended }
    }

    pub fn may_have(&self, fact: &Fact) -> bool {
        !matches!(self.ending, Ending::Refused(_)) && self.facts.contains(fact)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [began, ended] = [self.began, self.ended].map(|time| time as f64 / 1e6);
        write!(f, "{began:9.4} to {ended:9.4} s  {} {} {}", self.action, self.subject, self.detail)?;
        if let Some(holder) = self.holder {
            write!(f, " by {holder:?}")?;
        }
        if let [first, ..] = self.ids() {
            write!(f, ": {} IDs, {first} to {}", self.ids().len(), self.ids().last().unwrap_or(first))?;
        }
        match &self.ending {
            Ending::Done => Ok(()),
            Ending::Refused(cause) => write!(f, ": refused: {cause}"),
            Ending::InDoubt(cause) => write!(f, ": in doubt: {cause}"),
        }
    }
}

pub struct History {
    origin: Instant,
    /// The right time at the origin, in milliseconds since 1970.
    pub origin_ms: u64,
    pub calls: Mutex<Vec<Call>>,
    /// Each turn asks for these, so counting them afresh would slow a run down as it went on.
    done: Mutex<BTreeMap<&'static str, usize>>,
}

impl History {
    pub fn new() -> History {
        History {
            origin: Instant::now(),
            origin_ms: seqmark_drivers::now_ms(),
            calls: Mutex::default(),
            done: Mutex::default(),
        }
    }

    pub fn now(&self) -> Time {
        self.origin.elapsed().as_micros().try_into().expect("a short run")
    }

    /// Runs `work` and records it. It fills in the call, and what it fills in before a failure is kept.
    pub fn record<T>(
        &self,
        action: &'static str,
        subject: &str,
        work: impl FnOnce(&mut Call) -> anyhow::Result<T>,
    ) -> Option<T> {
        let began = self.now();
        let mut call = Call {
            action,
            detail: String::new(),
            subject: subject.into(),
            holder: None,
            since: began,
            began,
            ended: began,
            facts: Vec::new(),
            ending: Ending::Done,
        };
        let result = work(&mut call);
        (call.ended, call.ending) = (self.now(), Ending::of(&result));
        self.calls.lock().expect("no panic").push(call);
        *self.done.lock().expect("no panic").entry(action).or_default() += usize::from(result.is_ok());
        result.ok()
    }

    /// How many calls of an action have succeeded.
    pub fn done(&self, action: &str) -> usize {
        self.done.lock().expect("no panic").get(action).copied().unwrap_or(0)
    }
}
