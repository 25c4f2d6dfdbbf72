//! The users' counters, in the simulation's memory.

use seqmark_core::{Counter, Options, Result};
use seqmark_records::{NativeSequence, OpenCounter, World};

use super::memory::{Bug, Process};

pub struct Open {
    process: Process,
    table: String,
    is_locked: bool,
    written: Option<i64>,
}

impl Open {
    pub fn new(process: &Process, counter: &Counter) -> Open {
        Open { process: process.clone(), table: counter.table.clone(), is_locked: false, written: None }
    }

    fn with<T>(&self, work: impl FnOnce(&mut (Option<i64>, bool)) -> T) -> T {
        work(self.process.machine.counters.borrow_mut().entry(self.table.clone()).or_default())
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.with(|(_, is_locked)| *is_locked &= !self.is_locked);
    }
}

impl OpenCounter for Open {
    fn lock_cell(&mut self) -> Result<Option<i64>> {
        while !self.is_locked {
            self.process.call(|_| Ok(()))?;
            self.is_locked = self.with(|(_, is_locked)| !std::mem::replace(is_locked, true));
        }
        Ok(self.with(|(value, _)| *value))
    }

    fn set_cell(&mut self, value: i64) -> Result<()> {
        self.written = Some(value);
        Ok(())
    }

    fn describe(&mut self) -> Result<NativeSequence> {
        let options = Options {
            start: Some(1),
            step: Some(1),
            min: Some(1),
            max: Some(i64::MAX),
            ..Options::default()
        };
        self.process.call(|_| Ok(NativeSequence { options, next: self.with(|(next, _)| *next) }))
    }

    fn next_values(&mut self, count: u64) -> Result<Vec<i64>> {
        let next = |_| self.with(|(next, _)| next.replace(next.unwrap_or(1) + 1).unwrap_or(1));
        self.process.call(|_| Ok((0..count).map(next).collect()))
    }

    fn commit(self: Box<Self>) -> Result<()> {
        let is_lost =
            self.process.machine.bug == Some(Bug::LostCell) && self.process.random().is_multiple_of(4);
        self.process.call(|_| {
            self.with(|(value, _)| *value = self.written.filter(|_| !is_lost).or(*value));
            Ok(())
        })
    }

    fn risks(self: Box<Self>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn inspect(self: Box<Self>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
