//! The simulated machines' witnesses.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use seqmark_core::Result;
use seqmark_records::{Entries, Witness};

/// Who keeps a witness, and so what must show that the store has gone back.
#[derive(Clone, Copy, PartialEq)]
pub enum Witnessing {
    /// Nobody does. A failover changes the lineage.
    Nobody,
    /// Each server's machine has its own. A failover changes the lineage.
    Each,
    /// All is on one machine, and nothing but its witness shows a rewind.
    Alone,
}

#[derive(Default)]
pub struct Kept {
    pub witness: Arc<Witness>,
    pub entries: RefCell<InMemory>,
}

#[derive(Default)]
pub struct InMemory(BTreeMap<String, String>);

impl Entries for InMemory {
    fn get(&mut self, key: &str) -> Result<Option<String>> {
        Ok(self.0.get(key).cloned())
    }

    fn put(&mut self, key: &str, text: &str) -> Result<()> {
        self.0.insert(key.into(), text.into());
        Ok(())
    }

    fn range(&mut self, keys: Range<&str>, limit: usize) -> Result<Vec<(String, String)>> {
        let found = self.0.range(keys.start.to_owned()..keys.end.to_owned()).take(limit);
        Ok(found.map(|(key, text)| (key.clone(), text.clone())).collect())
    }

    fn remove(&mut self, keys: Range<&str>) -> Result<()> {
        self.0.retain(|key, _| !keys.contains(&key.as_str()));
        Ok(())
    }
}
