//! This machine, as a store's world.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use seqmark_core::{Code, Counter, Feed, Result};
use seqmark_records::{
    Access, OpenColumn, OpenCounter, OpenSupply, Whereabouts, WithEntries, Witness, World,
};

use crate::counters::CounterPools;
use crate::witness_file::WitnessFile;

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    jiff::Timestamp::now().as_millisecond().try_into().unwrap_or(0)
}

/// A new random secret.
pub fn new_secret() -> Result<String> {
    Ok(format!("smk_{}", random_hex::<24>()?))
}

pub(crate) fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Code::Other.error(format!("the system gave no random bytes: {error}")))?;
    Ok(hex::encode(bytes))
}

/// Seals this account's witness for the recovery that has a code, and gives the text of its file.
pub fn export_witness(code: &str) -> Result<String> {
    seqmark_records::export_witness(&System::new(String::new(), seqmark_machine::witness_folder()), code)
}

static WARN: OnceLock<fn(&str)> = OnceLock::new();

/// Has warnings go to a log. Until this is called, they go to stderr.
pub fn send_warnings_to(log: fn(&str)) {
    WARN.get_or_init(|| log);
}

/// This machine's clock, its witness of one store, and its connections to counters.
#[derive(Clone)]
pub struct System {
    counters: Arc<CounterPools>,
    witness: Option<Arc<Witness>>,
    witness_file: Arc<WitnessFile>,
}

impl System {
    pub(crate) fn new(place: String, witness_folder: Result<PathBuf>) -> System {
        let is_temporary = seqmark_machine::is_temporary(place.as_ref());
        let [account, host] = [whoami::username(), whoami::hostname()].map(Result::unwrap_or_default);
        let (boot, machine) = (seqmark_machine::boot(), format!("{account}@{host}"));
        let witness = Witness::new(Whereabouts { place, is_temporary, boot, machine });
        let witness_file = WitnessFile::new(witness_folder).into();
        System { counters: Arc::default(), witness: Some(witness.into()), witness_file }
    }

    /// For a store that ends with the process.
    pub(crate) fn without_witness() -> System {
        let witness_file = WitnessFile::new(Err(Code::Other.error("this store has no witness"))).into();
        System { counters: Arc::default(), witness: None, witness_file }
    }
}

impl World for System {
    fn now_ms(&self) -> u64 {
        now_ms()
    }

    fn steady_ms(&self) -> u64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
    }

    fn pause(&self, time: Duration) {
        std::thread::sleep(time);
    }

    fn random(&self) -> u64 {
        getrandom::u64().expect("the system has random numbers")
    }

    fn witness(&self) -> Option<Arc<Witness>> {
        self.witness.clone()
    }

    fn with_witness(&self, access: Access, work: WithEntries) -> Result<()> {
        self.witness_file.with(access, work)
    }

    fn is_gone(&self, place: &str) -> bool {
        seqmark_core::scheme(place).is_none() && !Path::new(place).exists()
    }

    fn warn(&self, warning: &str) {
        match WARN.get() {
            Some(log) => log(warning),
            None => drop(writeln!(io::stderr(), "seqmark: warning: {warning}")),
        }
    }

    fn open_counter(&self, counter: &Counter) -> Result<Box<dyn OpenCounter>> {
        self.counters.open(counter)
    }

    fn open_supply(&self, feed: &Feed) -> Result<Box<dyn OpenSupply>> {
        self.counters.open_supply(feed)
    }

    fn open_column(&self, feed: &Feed) -> Result<Box<dyn OpenColumn>> {
        self.counters.open_column(feed)
    }
}
