//! A store in an SQL database.

use std::ops::ControlFlow;
use std::sync::Arc;

use jiff::Timestamp;
use seqmark_core::{
    Admin, Change, Code, Name, Outcome, Request, Reservation, Reserve, Result, Rules, Sequence,
};

use crate::outside::{Wires, changed_just_now};
use crate::pool::Pool;
use crate::tables::{Entry, Head, Tables};
use crate::{Connection, Mode, Transaction};

/// How often a draw from a counter is tried, when each time a change gets in first.
const COUNTER_ATTEMPTS_MAX: usize = 5;

/// A store in an SQL database, safe to share between threads, processes and machines.
///
/// Clones share their connections.
#[derive(Clone)]
pub struct Database {
    pub(crate) pool: Arc<Pool>,
    pub(crate) wires: Arc<Wires>,
    pub(crate) identity: Arc<str>,
    pub(crate) actor: Arc<str>,
    pub(crate) is_new: bool,
}

/// The entries that were written after some point.
pub struct Changes {
    /// The entries, in no order.
    pub entries: Vec<Entry>,
    /// They are all that there is: the store went back, or nothing had been read before.
    pub complete: bool,
    /// Why some entries could not be read.
    pub damage: Vec<seqmark_core::Error>,
    /// What to pass to the next [`Database::changes`].
    pub stamp: i64,
}

impl Database {
    /// The store's random identity.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Where the store is, with no password.
    pub fn place(&self) -> String {
        self.pool.backend.place()
    }

    /// Whether opening the store made it.
    pub fn is_new(&self) -> bool {
        self.is_new
    }

    /// Ways in which the database is set up to lose commits.
    pub fn warnings(&self) -> Vec<String> {
        self.pool.backend.warnings()
    }

    /// The same store, with changes audited under another name.
    pub fn acting_as(&self, actor: impl Into<Arc<str>>) -> Database {
        Database { actor: actor.into(), ..self.clone() }
    }

    /// Runs `work` alone on the store, and makes its changes durable unless it fails.
    pub fn write<T>(&self, work: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        self.pool.transact(Mode::Write, |connection| {
            let (tables, head) = self.enter(connection)?;
            let mut transaction = Transaction::new(tables, head);
            let value = work(&mut transaction)?;
            transaction.finish().map(|()| value)
        })
    }

    /// Commits a write that changes no sequence, to learn whether the store can be written.
    pub fn probe(&self) -> Result<()> {
        self.write(|transaction| {
            transaction.head.stamp = transaction.head.stamp.saturating_add(1);
            Ok(())
        })
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(&mut Tables, &Head) -> Result<T>) -> Result<T> {
        self.pool.transact(Mode::Read, |connection| {
            let (mut tables, head) = self.enter(connection)?;
            work(&mut tables, &head)
        })
    }

    fn enter<'a>(&self, connection: &'a mut dyn Connection) -> Result<(Tables<'a>, Head)> {
        let mut tables = Tables::new(connection);
        let head = tables.head()?;
        if *head.identity != *self.identity {
            return Err(Code::Other.error(format!(
                "{} now holds another store, whose IDs could repeat those of the one that was opened; \
                 put that one back, or check this one and start again",
                self.place()
            )));
        }
        Ok((tables, head))
    }

    /// The entries written since a stamp that an earlier call returned, or all of them.
    pub fn changes(&self, since: Option<i64>) -> Result<Changes> {
        self.read(|tables, head| {
            let since = since.filter(|since| *since <= head.stamp);
            let mut changes = Changes {
                entries: Vec::new(),
                complete: since.is_none(),
                damage: Vec::new(),
                stamp: head.stamp,
            };
            tables.entries_since(since.unwrap_or(i64::MIN), |entry| {
                match entry {
                    Ok(entry) => changes.entries.push(entry),
                    Err(error) => changes.damage.push(error),
                }
                Ok(())
            })?;
            Ok(changes)
        })
    }
}

impl Reserve for Database {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        let name = &request.name;
        for _ in 0..COUNTER_ATTEMPTS_MAX {
            // The inner result is the request's: a refusal can have something to commit.
            let inside = self.write(|transaction| {
                if let Some(counter) = transaction.counter(name)? {
                    return Ok(ControlFlow::Continue(counter));
                }
                let result = transaction.reserve(request, &self.actor);
                if let Ok(reservation) = &result {
                    transaction.count(name, reservation.block.count())?;
                }
                Ok(ControlFlow::Break(result))
            })?;
            let counter = match inside {
                ControlFlow::Break(result) => return result,
                ControlFlow::Continue(counter) => counter,
            };
            let reserved =
                self.reserve_outside(name, &counter, |session| session.reserve(request, &self.actor))?;
            if let Some(reservation) = reserved.transpose()? {
                // The block is durable. Failing to count it is no reason to waste it.
                let _ = self.write(|transaction| transaction.count(name, reservation.block.count()));
                return Ok(reservation);
            }
        }
        Err(changed_just_now(name))
    }
}

impl Admin for Database {
    fn describe(&self, name: &Name) -> Result<Sequence> {
        let entry = self.read(|tables, _| tables.entry(name.key()))?;
        let sequence = Sequence::of(entry.as_ref().map(|entry| &entry.record), name)?;
        Ok(Sequence {
            activity: entry.map(|entry| entry.activity(Timestamp::now().as_millisecond())),
            ..sequence.at(crate::now_ms())
        })
    }

    fn list(&self) -> Result<Vec<Sequence>> {
        let (mut all, now_ms) = (Vec::new(), Timestamp::now().as_millisecond());
        self.read(|tables, head| tables.every_entry(head, |entry| all.extend(entry.sequence(now_ms))))?;
        all.sort_unstable_by(|a: &Sequence, b| a.name.key().cmp(b.name.key()));
        Ok(all)
    }

    fn change(&self, name: &Name, change: &Change) -> Result<Outcome> {
        self.change_anywhere(name, change)
    }

    fn rules(&self) -> Result<Rules> {
        self.read(|tables, _| tables.rules())
    }

    fn set_rules(&self, rules: &Rules) -> Result<Rules> {
        self.write(|transaction| transaction.set_rules(rules, &self.actor))
    }
}
