//! Drawing for a command that knows how many IDs it will use, and so leaves no gap.

use std::cell::RefCell;
use std::collections::HashSet;

use seqmark_core::{
    Change, Code, Count, Drawn, Name, Options, Purpose, Result, creating_if_missing, portions,
};
use seqmark_drivers::IfMissing;
use seqmark_formats::Ids;
use seqmark_formats::mycat::without_backticks;
use seqmark_formats::rows::Numbers;

use crate::output::say;
use crate::store::{Location, Store};

pub struct Drawer {
    pub store: Store,
    create: bool,
    /// For SQL, the keys of the names that have been checked against their other spellings.
    spelled: Option<RefCell<HashSet<String>>>,
}

impl Drawer {
    /// With `create`, the store and any sequence are made if they are missing.
    pub fn open(at: &Location, create: bool) -> Result<Drawer> {
        let store = at.open(if create { IfMissing::Create } else { IfMissing::Fail })?;
        Ok(Drawer { store, create, spelled: None })
    }

    /// For names from SQL, where `o`, `shop.o` and Mycat's `` `shop`.`o` `` can all mean one sequence.
    pub fn for_sql(self) -> Drawer {
        Drawer { spelled: Some(RefCell::default()), ..self }
    }

    /// Refuses a missing name if a sequence has another spelling of it. A script does not say which
    /// database it will run in, so any will do.
    fn check_spelling(&self, name: &Name) -> Result<()> {
        let is_new =
            self.spelled.as_ref().is_some_and(|spelled| spelled.borrow_mut().insert(name.key().into()));
        if !is_new || !self.store.describe(name).is_err_and(|error| error.code == Code::NotFound) {
            return Ok(());
        }
        let qualifies = |long: &Name, short: &Name| {
            long.key().split_once('.').is_some_and(|(_, bare)| bare == short.key())
        };
        let is_twin = |other: &Name| {
            let other = without_backticks(other);
            other.key() == name.key() || qualifies(&other, name) || qualifies(name, &other)
        };
        match self.store.list()?.into_iter().find(|sequence| is_twin(&sequence.name)) {
            None => Ok(()),
            Some(twin) => Err(Code::NotFound.error(format!(
                "there is no sequence {name}, and in SQL that can be another spelling of {}; write that, or create {name} if it is meant to be separate",
                twin.name
            ))),
        }
    }

    pub fn draw(&self, name: &Name, purpose: Purpose, count: Count) -> Result<Drawn> {
        self.with_sequence(name, || Drawn::reserve(&*self.store, name, purpose, count))
    }

    /// `count` IDs, in as few parts as the sequence allows. Each is drawn as it is reached.
    pub fn parts(&self, name: &Name, purpose: Purpose, count: Count) -> impl Iterator<Item = Result<Drawn>> {
        portions(&*self.store, name, count).map(move |count| self.draw(name, purpose, count))
    }

    fn all(&self, name: &Name, purpose: Purpose, count: usize) -> Result<Vec<Drawn>> {
        self.parts(name, purpose, Count::new(count as u64)?).collect()
    }

    pub fn ids(&self, name: &Name, count: usize) -> Result<Ids> {
        Ok(Box::new(self.all(name, Purpose::Ids, count)?.into_iter().flat_map(|part| part.ids())))
    }

    pub fn numbers(&self, name: &Name, count: usize) -> Result<Numbers> {
        let parts = self.all(name, Purpose::Numbers, count)?;
        Ok(Box::new(parts.into_iter().flat_map(Drawn::numbers).map(|number| number.text)))
    }

    /// Brings a deleted sequence back as it was, if it may be created. Made anew, it would lose its step or its format.
    pub fn undelete(&self, name: &Name) -> Result<()> {
        if !self.create || !self.store.describe(name).is_err_and(|error| error.code == Code::NotFound) {
            return Ok(());
        }
        match self.store.change(name, &Change::Undelete) {
            Err(error) if [Code::NotFound, Code::AlreadyExists].contains(&error.code) => Ok(()),
            undeleted => undeleted.map(|outcome| say(outcome.summary(&Change::Undelete))),
        }
    }

    /// Runs work that needs the sequence, creating that if it is missing and may be created.
    pub fn with_sequence<T>(&self, name: &Name, work: impl Fn() -> Result<T>) -> Result<T> {
        self.check_spelling(name)?;
        let create = || {
            self.undelete(name)?;
            let change = Change::Create(Options::default());
            self.store.change(name, &change).map(|outcome| say(outcome.summary(&change)))
        };
        if self.create { creating_if_missing(work, create) } else { work() }
    }
}
