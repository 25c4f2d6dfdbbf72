//! The simulated machines, each with its witness.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use seqmark_core::Result;
use seqmark_records::{Entries, FileMark, Whereabouts};

#[derive(Default)]
pub struct Host {
    pub name: String,
    pub has_witness: Cell<bool>,
    pub entries: RefCell<InMemory>,
    /// What a crash would leave of them.
    pub synced: RefCell<InMemory>,
    pub boots: Cell<u32>,
    /// How far its clock is behind.
    pub behind_ms: Cell<u64>,
    /// How long its steady clock has stood still.
    pub slept_ms: Cell<u64>,
    pub is_cut_off: Cell<bool>,
    /// Whether the processes that it has started since it last booted are alive.
    pub life: RefCell<Rc<Cell<bool>>>,
}

impl Host {
    pub fn new(place: usize, has_witness: bool, behind_ms: u64) -> Rc<Host> {
        let host = Host { name: format!("host{place}"), ..Host::default() };
        host.has_witness.set(has_witness);
        host.behind_ms.set(behind_ms);
        host.boot(InMemory {
            file: FileMark { inode: "1".into(), born: String::new() },
            ..InMemory::default()
        });
        Rc::new(host)
    }

    /// Ends its processes, and starts it again with these entries.
    pub fn boot(&self, entries: InMemory) {
        self.life.replace(Rc::new(Cell::new(true))).set(false);
        self.boots.update(|boots| boots + 1);
        self.put_back(entries);
    }

    pub fn put_back(&self, entries: InMemory) {
        self.synced.replace(entries.clone());
        self.entries.replace(entries);
    }

    pub fn whereabouts(&self) -> Whereabouts {
        let (boot, machine) = (self.boots.get().to_string(), self.name.clone());
        Whereabouts { place: "here".into(), is_temporary: false, boot, machine }
    }
}

#[derive(Clone, Default)]
pub struct InMemory {
    pub file: FileMark,
    /// They are shared, so that a copy is cheap.
    pub texts: BTreeMap<Rc<str>, Rc<str>>,
}

impl Entries for InMemory {
    fn file(&self) -> &FileMark {
        &self.file
    }

    fn get(&mut self, key: &str) -> Result<Option<String>> {
        Ok(self.texts.get(key).map(|text| (**text).into()))
    }

    fn put(&mut self, key: &str, text: &str) -> Result<()> {
        self.texts.insert(key.into(), text.into());
        Ok(())
    }

    fn range(&mut self, keys: Range<&str>, limit: usize) -> Result<Vec<(String, String)>> {
        let found = self.texts.range(Rc::from(keys.start)..Rc::from(keys.end)).take(limit);
        Ok(found.map(|(key, text)| ((**key).into(), (**text).into())).collect())
    }

    fn remove(&mut self, keys: Range<&str>) -> Result<()> {
        self.texts.retain(|key, _| !keys.contains(&&**key));
        Ok(())
    }
}
