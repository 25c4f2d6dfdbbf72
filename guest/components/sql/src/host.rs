//! The host's imports, as a connection and a world.

use std::cell::RefCell;
use std::time::Duration;

use seqmark_core::Result;
use seqmark_records::{Hold, World, damaged};
use seqmark_tables::{Connection, Connections, EachRow, FileEvidence, Mode, Param, Row};

use crate::bindings::seqmark::hosting::{sql, system};

pub struct Host;

thread_local! {
    static FILE: RefCell<Option<FileEvidence>> = const { RefCell::new(None) };
}

impl Host {
    /// Keeps what the host has told of the database's file, for the calls that follow.
    pub fn set_file(file: FileEvidence) {
        FILE.set(Some(file));
    }
}

impl World for Host {
    fn now_ms(&self) -> u64 {
        system::now_ms()
    }

    fn pause(&self, time: Duration) {
        system::pause(time.as_micros().try_into().unwrap_or(u32::MAX));
    }

    fn random(&self) -> u64 {
        system::random()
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

    fn read_note(&mut self) -> Option<String> {
        Some(sql::read_note())
    }

    fn write_note(&mut self, note: &str) {
        sql::write_note(note);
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
