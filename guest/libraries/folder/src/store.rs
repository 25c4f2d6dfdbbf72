//! The store's logic, over a folder.

use std::time::Duration;

use seqmark_core::{
    Admin, Change, Code, Date, Each, Entry, LedgerLine, LedgerPage, LedgerQuery, Name, Outcome, Record,
    Recovered, Recovery, Request, Reservation, Reserve, Result, Rules, Sequence,
};
use seqmark_records::{Store, World};

use crate::{Cells, Files};

/// A store in a folder. Creating a sequence or setting rules makes the store if the folder has none.
pub struct Folder<F>(pub F);

impl<F: Files> World for Cells<'_, F> {
    fn now_ms(&self) -> u64 {
        self.0.now_ms()
    }

    /// A folder has no roll, and so times nothing.
    fn steady_ms(&self) -> u64 {
        0
    }

    fn pause(&self, time: Duration) {
        self.0.pause(time);
    }

    fn random(&self) -> u64 {
        self.0.random()
    }
}

impl<F: Files> Folder<F> {
    /// The store's logic, for the conformance suite. A folder cannot do all that it offers.
    pub fn store(&self) -> Store<Cells<'_, F>, Cells<'_, F>> {
        Store::new(Cells(&self.0), Cells(&self.0), "".into())
    }

    /// For what must not be the first thing written.
    fn existing(&self) -> Result<Store<Cells<'_, F>, Cells<'_, F>>> {
        self.exists()?
            .then(|| self.store())
            .ok_or_else(|| Code::NotFound.error("the folder has no store: is it the right one?"))
    }

    /// Every record, those of deleted sequences too, in order of key.
    pub fn records(&self) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        self.store().each_record(|record| {
            records.push(record.clone());
            Ok(())
        })?;
        Ok(records)
    }

    /// Whether a store has been made here.
    pub fn exists(&self) -> Result<bool> {
        Ok(Cells(&self.0).head_cell()?.is_some())
    }
}

impl<F: Files> Reserve for Folder<F> {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        match self.store().reserve(request) {
            Err(error) if error.code == Code::NotFound && !self.exists()? => {
                Err(Code::NotFound
                    .error(format!("{error}. The folder has no store yet: is it the right one?")))
            }
            result => result,
        }
    }
}

/// A folder keeps no usage.
fn unmetered(sequence: Sequence) -> Sequence {
    Sequence { activity: None, ..sequence }
}

impl<F: Files> Admin for Folder<F> {
    fn describe(&self, name: &Name) -> Result<Sequence> {
        self.store().describe(name).map(unmetered)
    }

    fn each_sequence(&self, each: Each<Sequence>) -> Result<()> {
        self.store().each_sequence(&mut |sequence| each(unmetered(sequence)))
    }

    fn change(&self, name: &Name, change: &Change) -> Result<Outcome> {
        let Outcome { sequence, notes } = self.store().change(name, change)?;
        Ok(Outcome { sequence: unmetered(sequence), notes })
    }

    delegate::delegate! {
        to self.store() {
            fn rules(&self) -> Result<Rules>;
            fn set_rules(&self, rules: &Rules) -> Result<Rules>;
        }
        to self.existing()? {
            fn issue(&self, name: &Name, key: &str, date: Option<Date>) -> Result<Entry>;
            fn void(&self, name: &Name, number: &str, reason: &str) -> Result<LedgerLine>;
            fn ledger(&self, name: &Name, query: &LedgerQuery) -> Result<LedgerPage>;
            fn upgrade(&self) -> Result<bool>;
            fn recover(&self, recovery: &Recovery) -> Result<Recovered>;
        }
    }
}
