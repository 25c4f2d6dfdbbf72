//! Ordinary mistakes by which a store would lose commits. Each runs while nothing else does.

use std::fs::{self, File};
use std::process::Command;

use anyhow::{Result, ensure};
use seqmark_core::{Count, Request, Reserve};

use super::faults::{recover_from_refusal, serve_again};
use super::history::{Fact, Holder};
use super::kinds::{Subject, Trait};
use super::site::Site;
use super::turn::Turn;
use crate::{Ran, name};

/// A copy of the file, a clone of PostgreSQL's database, or a dump of MariaDB's tables.
pub const PUT_A_COPY_BACK: &str = "put a copy in the store's place";
/// It needs MariaDB on its own.
pub const KILL_UNFLUSHED: &str = "kill a database that does not flush";

const END_SESSIONS: &str = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'ids' AND pid <> pg_backend_pid()";

impl Site {
    fn mariadb_tool(&self, program: &str) -> Command {
        let port = self.database.as_ref().map(|(server, _)| server.read().expect("no panic").port());
        let mut command = self.home.command(program);
        command.args([
            "--no-defaults",
            "-uroot",
            "-h127.0.0.1",
            &format!("-P{}", port.unwrap_or_default()),
            "ids",
        ]);
        command
    }

    fn take_copy(&self) -> Result<()> {
        if self.database.is_none() {
            self.store().close()?;
            // By another process, since closing the file here would drop this one's locks on it.
            Ran::of(self.home.command("cp").args([&self.location, "copy"])).ok();
        } else if self.is_mysql() {
            self.home
                .write("copy", Ran::of(self.mariadb_tool("mariadb-dump").args(seqmark_tables::TABLES)).ok());
        } else {
            self.sql(&format!("\\c postgres\n{END_SESSIONS}; CREATE DATABASE copy TEMPLATE ids"))?;
        }
        Ok(())
    }

    /// A file that is written over in place shows no sign, so only the witness can tell.
    fn put_copy_back(&self, is_in_place: bool) -> Result<()> {
        self.store().close()?;
        if self.database.is_none() {
            ["-wal", "-shm"].iter().for_each(|end| drop(fs::remove_file(self.location.clone() + end)));
            Ran::of(self.home.command(if is_in_place { "cp" } else { "mv" }).args(["copy", &self.location]))
                .ok();
        } else if self.is_mysql() {
            Ran::of(self.mariadb_tool("mariadb").stdin(File::open(self.home.path("copy"))?)).ok();
        } else {
            self.sql("\\c postgres\nDROP DATABASE ids WITH (FORCE); ALTER DATABASE copy RENAME TO ids")?;
        }
        Ok(())
    }
}

/// Draws from the store itself, and says whether that gave an ID.
pub fn draw(site: &Site, subject: &Subject) -> bool {
    let drawn = site.history.record("draw before a loss", subject.name, |call| {
        call.holder = Some(Holder::Turn(u64::MAX - call.began));
        let drawn = site.store().reserve(&Request::exactly(name(subject.name), Count::ONE))?;
        call.facts = vec![Fact::Issued(vec![drawn.position().tidemark])];
        Ok(())
    });
    drawn.is_some()
}

pub fn put_a_copy_back(turn: &mut Turn) -> Option<()> {
    let (site, subjects) = (turn.site, turn.subjects);
    site.await_takeovers();
    let copied = turn.prepare(|_| {
        (0..2).try_for_each(|place| site.stop(place, "KILL"))?;
        site.take_copy()
    });
    assert!(copied.is_some(), "the store was not copied");
    (0..2).for_each(|place| site.serve(place));
    for subject in subjects.iter().filter(|subject| subject.is(Trait::Served)) {
        draw(site, subject);
    }
    let recovered = turn.call_about("", |call, rng| {
        (call.detail, call.facts) = ("and recover".into(), vec![Fact::Loss]);
        (0..2).try_for_each(|place| site.stop(place, "KILL"))?;
        site.put_copy_back(rng.bool())?;
        (0..2).for_each(|place| site.serve(place));
        recover_from_refusal(site, subjects)
    });
    serve_again(site, recovered)
}

/// Nobody does anything about it, so the IDs that come later show whether the commit was lost.
pub fn kill_unflushed(turn: &mut Turn) -> Option<()> {
    let (site, subject) = (turn.site, turn.subject);
    turn.prepare(|_| site.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 0"))?;
    let has_drawn = draw(site, subject);
    let mut database = site.database.as_ref()?.0.write().ok()?;
    turn.call_about("", |_, _| {
        database.kill();
        database.revive();
        ensure!(has_drawn, "nothing was drawn before it");
        Ok(())
    })
}
