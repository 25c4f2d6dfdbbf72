//! One go at a way in, an operation or a fault, and how it records what it does.

use anyhow::Result;
use fastrand::Rng;

use super::history::Call;
use super::kinds::{Subject, Trait};
use super::site::Site;

/// A row of the tables of ways in, operations and faults.
pub struct Action {
    pub name: &'static str,
    /// How often it is chosen, against the others of its table.
    pub weight: u32,
    /// It needs a sequence with one of these traits. With none, any will do.
    pub needs: &'static [Trait],
    pub run: fn(&mut Turn) -> Option<()>,
}

pub const fn action(
    name: &'static str,
    weight: u32,
    needs: &'static [Trait],
    run: fn(&mut Turn) -> Option<()>,
) -> Action {
    Action { name, weight, needs, run }
}

impl Action {
    pub fn suits(&self, subject: &Subject) -> bool {
        self.needs.is_empty() || self.needs.iter().any(|needed| subject.is(*needed))
    }
}

/// A turn ends with `None` at its first call that fails.
pub struct Turn<'a> {
    pub site: &'a Site,
    pub subjects: &'a [Subject],
    pub subject: &'a Subject,
    pub action: &'static str,
    pub rng: Rng,
}

impl Turn<'_> {
    /// Records a call about this turn's sequence.
    pub fn call<T>(&mut self, work: impl FnOnce(&mut Call, &mut Rng) -> Result<T>) -> Option<T> {
        self.call_about(self.subject.name, work)
    }

    pub fn call_about<T>(
        &mut self,
        subject: &str,
        work: impl FnOnce(&mut Call, &mut Rng) -> Result<T>,
    ) -> Option<T> {
        self.site.history.record(self.action, subject, |call| work(call, &mut self.rng))
    }

    /// Records a step that only prepares for the action, such as connecting.
    pub fn prepare<T>(&mut self, work: impl FnOnce(&mut Rng) -> Result<T>) -> Option<T> {
        self.site.history.record("prepare", self.subject.name, |_| work(&mut self.rng))
    }
}
