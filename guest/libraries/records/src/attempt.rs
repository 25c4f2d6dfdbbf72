//! One try at some work on a store, which can lose a race with another writer.

use std::time::Duration;

use seqmark_core::{Code, Error, Name, Result};

use crate::{Records, Store, World};

/// Races lost in a row before giving up. Each means that someone else got on.
const RACES_MAX: u64 = 2_000;
/// A machine that keeps losing its seat is given no more.
const ENTRIES_MAX: u64 = 100;
const RACING_MS_MAX: u64 = 8_000;

/// The result of one try.
pub type Attempt<T> = Result<T, Setback>;

/// Why a try gave no result.
#[derive(Clone, Debug, PartialEq)]
pub enum Setback {
    /// Someone else wrote first, so the work can be done again. It says what they wrote.
    LostRace(String),
    /// The machine has to enter the roll first.
    Unseated,
    /// Doing it again would not help.
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Setback {
        Setback::Failed(error)
    }
}

impl Setback {
    pub(crate) fn changed(name: &Name) -> Setback {
        Setback::LostRace(format!("{name} was changed just now"))
    }

    pub(crate) fn head_changed() -> Setback {
        Setback::LostRace("the store's head was changed just now".into())
    }

    /// A backend's error. To our own callers, `Conflict` is about a sequence's version.
    pub(crate) fn of_backend(error: Error) -> Setback {
        if error.code == Code::Conflict { Setback::LostRace(error.message) } else { Setback::Failed(error) }
    }

    /// What to tell the caller, when there is to be no other try. It is no `From`, so that `?` cannot give up by accident.
    pub fn give_up(self) -> Error {
        match self {
            Setback::LostRace(cause) => Code::Unavailable.error(format!("{cause}; try again")),
            Setback::Unseated => {
                Code::Unavailable.error("this machine is not in the store's roll; try again")
            }
            Setback::Failed(error) => error,
        }
    }
}

impl<R: Records, W: World> Store<R, W> {
    /// Calls the backend, as a part of one try.
    pub(crate) fn ask<T>(&mut self, call: impl FnOnce(&mut R) -> Result<T>) -> Attempt<T> {
        let result = call(&mut self.records).map_err(Setback::of_backend);
        if let Err(Setback::Failed(_)) = result {
            // The store may come back as an earlier one.
            self.probe_next_time();
        }
        result
    }

    /// Calls the backend, where a lost race is an error like any other.
    pub(crate) fn ask_once<T>(&mut self, call: impl FnOnce(&mut R) -> Result<T>) -> Result<T> {
        self.ask(call).map_err(Setback::give_up)
    }

    /// Tries again for as long as races are lost. Nothing is held afterwards.
    pub(crate) fn retrying<T>(&mut self, mut attempt: impl FnMut(&mut Self) -> Attempt<T>) -> Result<T> {
        let (mut lost, mut entries, mut began_ms) = (0, 0, None);
        loop {
            let result = attempt(self);
            self.records.release();
            if matches!(result, Ok(_) | Err(Setback::Failed(_))) || self.records.is_whole() {
                return result.map_err(Setback::give_up);
            }
            if matches!(result, Err(Setback::Unseated)) && entries < ENTRIES_MAX {
                self.enter()?;
                entries += 1;
                continue;
            }
            lost += 1;
            let now_ms = self.world.now_ms();
            if lost >= RACES_MAX || now_ms.saturating_sub(*began_ms.get_or_insert(now_ms)) > RACING_MS_MAX {
                return result.map_err(Setback::give_up);
            }
            self.world.pause(Duration::from_micros(self.world.random() % (500 * lost.min(20))));
        }
    }
}
