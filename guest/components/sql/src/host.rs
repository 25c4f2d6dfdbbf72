//! The host's imports, as a connection and a world.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use seqmark_core::Result;
use seqmark_records::{Access, FileMark, Hold, Whereabouts, WithEntries, Witness, World, damaged};
use seqmark_tables::{Connection, Connections, EachRow, FileEvidence, Mode, Param, Row, in_witness};
use serde::Deserialize;

use crate::bindings::seqmark::hosting::{sql, system};

/// By this the host tells a statement that is for the witness's file.
const FOR_WITNESS: &str = "/* witness */ ";

pub struct Host;

/// A host's offer of a witness.
#[derive(Deserialize)]
pub struct Offer {
    #[serde(flatten)]
    whereabouts: Whereabouts,
    #[serde(default)]
    file: FileMark,
}

thread_local! {
    static FILE: RefCell<Option<FileEvidence>> = const { RefCell::new(None) };
    static WITNESS_FILE: RefCell<FileMark> = RefCell::default();
    static PAUSED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static WITNESS: RefCell<Option<Arc<Witness>>> = const { RefCell::new(None) };
}

impl Host {
    /// Keeps what the host has told of the database's file, for the calls that follow.
    pub fn set_file(file: FileEvidence) {
        FILE.set(Some(file));
    }

    /// Takes up the host's offer of a witness.
    pub fn keep_witness(Offer { whereabouts, file }: Offer) {
        WITNESS_FILE.set(file);
        if Host.witness().is_none_or(|witness| *witness.whereabouts() != whereabouts) {
            WITNESS.set(Some(Witness::new(whereabouts).into()));
        }
    }
}

impl World for Host {
    fn now_ms(&self) -> u64 {
        system::now_ms()
    }

    fn steady_ms(&self) -> u64 {
        PAUSED.get().as_millis().try_into().unwrap_or(u64::MAX)
    }

    fn pause(&self, time: Duration) {
        PAUSED.set(PAUSED.get() + time);
        system::pause(time.as_micros().try_into().unwrap_or(u32::MAX));
    }

    fn random(&self) -> u64 {
        system::random()
    }

    fn witness(&self) -> Option<Arc<Witness>> {
        WITNESS.with_borrow(Clone::clone)
    }

    fn with_witness(&self, access: Access, work: WithEntries) -> Result<()> {
        let mut run = |statement: &str, values: &[&str]| {
            let values: Vec<_> = values.iter().map(|value| (*value).to_owned()).collect();
            Ok(sql::run(&format!("{FOR_WITNESS}{statement}"), &values)?)
        };
        // The host may have opened the file again since the last time.
        in_witness(&mut run, &mut WITNESS_FILE.with_borrow(Clone::clone).into(), access, work)
    }

    fn warn(&self, warning: &str) {
        system::warn(warning);
    }
}

impl Connection for Host {
    fn begin(&mut self, mode: Mode) -> Result<()> {
        Ok(sql::begin(mode == Mode::Write)?)
    }

    fn run(&mut self, statement: &'static str, params: &[Param], each: EachRow) -> Result<()> {
        let text = |param: &Param| match param {
            Param::Int(number) => number.to_string(),
            Param::Text(text) => (*text).into(),
        };
        let rows = sql::run(statement, &params.iter().map(text).collect::<Vec<_>>())?;
        rows.into_iter().try_for_each(|row| each(&Cells(row)))
    }

    fn commit(&mut self) -> Result<()> {
        Ok(sql::commit()?)
    }

    fn rollback(&mut self) -> Result<()> {
        sql::rollback();
        Ok(())
    }

    fn file(&self) -> Option<FileEvidence> {
        FILE.with_borrow(Clone::clone)
    }
}

impl Connections for Host {
    fn take(&mut self, _: Hold, first: &mut dyn FnMut(&mut dyn Connection) -> Result<()>) -> Result<()> {
        first(self).inspect_err(|_| sql::rollback())
    }

    fn taken(&mut self) -> &mut dyn Connection {
        self
    }

    fn give_back(&mut self, has_ended: bool) {
        if !has_ended {
            sql::rollback();
        }
    }

    fn random(&self) -> u64 {
        system::random()
    }
}

struct Cells(Vec<String>);

impl Row for Cells {
    fn int(&self, column: usize) -> Result<i64> {
        let text = self.text(column)?;
        text.parse().map_err(|_| damaged(&format!("{text:?} is not a 64-bit integer")))
    }

    fn text(&self, column: usize) -> Result<&str> {
        self.0.get(column).map(String::as_str).ok_or_else(|| damaged("a value is missing"))
    }
}
