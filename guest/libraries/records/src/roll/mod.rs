//! The machines that may be writing to a store of format 3. docs/architecture.md has the protocol.

mod call;
mod machines;
mod marks;

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};

pub use self::call::Healing;
pub(crate) use self::call::{Call, NeededBackup};
pub use self::machines::Machines;
pub(crate) use self::marks::Marks;

/// The setting that has the terms which have ended.
pub(crate) const ENDED: &str = "ended";
/// A draw that takes longer than this from reading the head to its commit reads the head again.
pub(crate) const IN_FLIGHT_MS: u64 = 1_000;
/// The head is read with every commit, so the terms past this many are counted as having no witness.
const TERMS_MAX: usize = 64;
/// A recovery asks again for the witness of a term that ended before these did.
const ENDED_MAX: usize = 1_000;

/// The time from one sign of going back to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Epoch {
    /// 0 before format 3.
    pub number: u64,
    /// Tells it from the epoch of that number in another history.
    pub random: u64,
}

impl Epoch {
    /// Whether a store in another epoch cannot have come through this one.
    pub fn is_lost_by(self, other: Epoch) -> bool {
        self != other && self.number >= other.number
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stage {
    /// No server has vouched for it yet.
    Waiting,
    Open,
    /// It is being taken over. The number tells this attempt from others.
    Closing(u64),
}

/// One stay of one member in the roll.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Term {
    pub id: u64,
    /// The key of its marks on records.
    pub serial: u64,
    /// One witness's file, in one boot.
    pub member: u64,
    pub name: String,
    pub stage: Stage,
    /// How often it has written the head.
    pub commits: u64,
    /// The head's stamp when it entered. All its records have a later one.
    pub since: i64,
    /// Its witness may answer for more than the records and rows that have its marks.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_wide: bool,
    /// It is from an earlier epoch, and commits nothing more.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_stale: bool,
    /// All the programs that keep no witness share it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub lacks_witness: bool,
}

/// The term under which a commit is made.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Seat {
    pub term: u64,
    pub serial: u64,
    /// `None` for programs with no witness.
    pub member: Option<u64>,
    pub epoch: Epoch,
}

/// A server that vouches for the roll.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Presence {
    pub member: u64,
    /// Changes every few seconds, while the server lives.
    pub beat: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Roll {
    pub epoch: Epoch,
    /// The last serial that was given.
    pub entries: u64,
    pub terms: Vec<Term>,
    /// The epoch's number and the last serial that the store last went back to.
    #[serde(skip_serializing_if = "is_default")]
    pub base: (u64, u64),
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub servers: BTreeMap<u64, Presence>,
    /// The store is in a database server, which any machine may have reached.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_shared: bool,
    /// One more than the backups that have been made of its ledgers.
    pub backups: u64,
    /// When the last was made.
    #[serde(skip_serializing_if = "is_default")]
    pub backed_up_ms: i64,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The terms that have ended. Any roll that goes with this has the terms that took them over.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ended {
    /// In order, the roll's last serial when each one ended, its own serial, and its ID.
    terms: Vec<(u64, u64, u64)>,
    /// Those with serials up to this may have been dropped from the list.
    horizon: u64,
}

impl Ended {
    fn lists(&self, serial: u64, id: u64) -> bool {
        self.terms.iter().any(|ended| (ended.1, ended.2) == (serial, id))
    }

    /// Whether a term that is not in the roll has ended, and was not lost.
    pub fn explains(&self, serial: u64, id: u64) -> bool {
        serial <= self.horizon || self.lists(serial, id)
    }

    fn add(&mut self, terms: impl IntoIterator<Item = (u64, u64, u64)>) {
        self.terms.extend(terms);
        self.terms.sort_unstable();
        self.terms.dedup();
        let dropped = self.terms.drain(..self.terms.len().saturating_sub(ENDED_MAX));
        self.horizon = dropped.fold(self.horizon, |horizon, (_, serial, _)| horizon.max(serial));
    }
}

impl Term {
    pub fn is_open(&self) -> bool {
        self.stage == Stage::Open && !self.is_stale
    }
}

impl Roll {
    /// That of a store which has just got format 3.
    pub fn first(random: u64) -> Roll {
        Roll { epoch: Epoch { number: 1, random }, backups: 1, ..Roll::default() }
    }

    pub fn is_absent(&self) -> bool {
        self.epoch.number == 0
    }

    pub fn term(&self, id: u64) -> Option<&Term> {
        self.terms.iter().find(|term| term.id == id)
    }

    pub fn term_mut(&mut self, id: u64) -> Option<&mut Term> {
        self.terms.iter_mut().find(|term| term.id == id)
    }

    /// A member's term in this epoch. With no member, that of the programs with no witness.
    pub fn term_of(&self, member: Option<u64>) -> Option<&Term> {
        self.terms.iter().find(|term| !term.is_stale && term.is_of(member))
    }

    pub fn seat_in(&self, term: &Term) -> Seat {
        let member = (!term.lacks_witness).then_some(term.member);
        Seat { term: term.id, serial: term.serial, member, epoch: self.epoch }
    }

    /// Begins an epoch whose number is past another's too.
    pub fn begin_epoch(&mut self, past: u64, random: u64) {
        self.epoch = Epoch { number: self.epoch.number.max(past) + 1, random };
        self.terms.iter_mut().for_each(Term::make_stale);
    }

    /// Adds a term that is waiting.
    pub fn enter(&mut self, id: u64, member: Option<u64>, name: &str, since: i64) -> &mut Term {
        self.entries += 1;
        self.terms.push_mut(Term {
            id,
            serial: self.entries,
            member: member.unwrap_or(id),
            name: name.into(),
            stage: Stage::Waiting,
            commits: 0,
            since,
            is_wide: member.is_none(),
            is_stale: false,
            lacks_witness: member.is_none(),
        })
    }

    /// Ends some terms, and gives them. The caller has a term in the roll that answers for them.
    pub fn end(&mut self, ended: &mut Ended, is_meant: impl Fn(&Term) -> bool) -> Vec<Term> {
        let terms: Vec<_> = self.terms.extract_if(.., |term| is_meant(term)).collect();
        ended.add(terms.iter().map(|term| (self.entries, term.serial, term.id)));
        terms
    }

    /// If the roll is full, has the term with no witness answer for the oldest that has no server.
    pub fn make_room(&mut self, ended: &mut Ended, id: u64) {
        let is_spare = |term: &&Term| !term.lacks_witness && !self.has_server(term.member);
        let oldest = self.terms.iter().filter(is_spare).min_by_key(|term| term.serial).map(|term| term.id);
        let Some(oldest) = oldest.filter(|_| self.terms.len() >= TERMS_MAX) else { return };
        self.end(ended, |term| term.id == oldest);
        match self.term_of(None).map(|term| term.id).and_then(|shared| self.term_mut(shared)) {
            // A takeover that has begun may have missed that term's commits.
            Some(shared) if shared.stage != Stage::Open => shared.stage = Stage::Waiting,
            Some(_) => {}
            None => drop(self.enter(id, None, "machines for which the roll had no room", 0)),
        }
    }

    pub fn has_server(&self, member: u64) -> bool {
        self.servers.values().any(|server| server.member == member)
    }

    /// Takes in a roll that a witness or a backup remembers.
    pub fn absorb(&mut self, ended: &mut Ended, theirs: &Roll, their_ended: &Ended) {
        let is_earlier = theirs.epoch.number <= self.base.0 && theirs.entries <= self.base.1;
        for term in &theirs.terms {
            let has_ended = ended.lists(term.serial, term.id) || (is_earlier && term.serial <= ended.horizon);
            if self.term(term.id).is_none() && !has_ended {
                self.terms.push_mut(term.clone()).make_stale();
            }
        }
        self.terms.retain(|term| !their_ended.lists(term.serial, term.id));
        ended.add(their_ended.terms.iter().copied());
        for (id, server) in &theirs.servers {
            self.servers.entry(*id).or_insert(*server);
        }
        self.entries = self.entries.max(theirs.entries);
        self.is_shared |= theirs.is_shared;
    }
}

impl Term {
    pub fn is_of(&self, member: Option<u64>) -> bool {
        member.map_or(self.lacks_witness, |member| member == self.member)
    }

    /// Its marks may have been lost.
    fn make_stale(&mut self) {
        (self.is_stale, self.is_wide) = (true, true);
    }
}
