//! Rewinds that nobody announces, and that the servers must heal with no operator and no margin. Each runs while nothing
//! else does. No promise is loosened for them: only a sequence with a counter has to be resumed, after a margin if that
//! has gone back too. And a ledger may need a backup.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use seqmark_api::{Dismissal, Machines, Operations};
use seqmark_core::{Admin, MarginFor, Recovery};
use seqmark_tables::TABLES;

use super::faults::{MARGIN, PROMOTE_LAGGING, STALL, resume_counter, with_standby};
use super::history::Fact;
use super::kinds::Trait;
use super::losses::draw;
use super::site::Site;
use super::turn::Turn;
use crate::in_memory::InMemory;
use crate::{Failover, Ran, eventually, name};

pub const TAKE_A_COPY: &str = "copy the store";
pub const REWIND: &str = "rewind to that copy";

/// On a machine that is busy with other tests. The benchmarks measure how long it takes.
const HEALED_WITHIN: Duration = Duration::from_secs(45);

fn each_table(statement: impl Fn(&str) -> String, between: &str) -> String {
    TABLES.iter().map(|table| statement(table)).collect::<Vec<_>>().join(between)
}

impl Site {
    /// A program that has ended cannot give its witness, and no margin covers a wrap or a restart that only that has.
    pub fn await_takeovers(&self) {
        let has_only_servers =
            |roll: &Machines| !roll.machines.is_empty() && roll.machines.iter().all(|each| each.server);
        eventually("the servers have taken over the others", || {
            self.store().machines().ok().filter(has_only_servers)
        });
    }

    fn copy_while_running(&self) -> Result<()> {
        // Under other names, or a restore would take them for a store that its search path misses.
        let fill = each_table(|table| format!("INSERT INTO earlier.of_{table} SELECT * FROM {table}"), "; ");
        if self.database.is_none() {
            drop(fs::remove_file(self.home.path("earlier")));
            let copied = Ran::of(self.home.command("sqlite3").args([
                &self.location,
                ".timeout 9000",
                "VACUUM INTO 'earlier'",
            ]));
            ensure!(copied.status == Some(0), "{}", copied.err);
            Ran::of(self.home.command("sqlite3").args(["earlier", "PRAGMA journal_mode = WAL"])).ok();
        } else if self.is_mysql() {
            let make = each_table(|table| format!("CREATE TABLE earlier.of_{table} LIKE {table}"), "; ");
            self.sql(&format!(
                "DROP DATABASE IF EXISTS earlier; CREATE DATABASE earlier; {make}; BEGIN; {fill}; COMMIT"
            ))?;
        } else {
            let make = each_table(
                |table| format!("CREATE TABLE earlier.of_{table} (LIKE {table} INCLUDING ALL)"),
                "; ",
            );
            self.sql(&format!(
                "BEGIN ISOLATION LEVEL REPEATABLE READ; DROP SCHEMA IF EXISTS earlier CASCADE; CREATE SCHEMA earlier; {make}; {fill}; COMMIT"
            ))?;
        }
        Ok(())
    }

    fn rewind_while_running(&self) -> Result<()> {
        if self.database.is_none() {
            // Its files cannot all be replaced at once, so the servers stand still meanwhile.
            let signal = |signal| {
                self.nodes.iter().for_each(|node| {
                    node.process
                        .lock()
                        .expect("no panic")
                        .iter()
                        .for_each(|server| server.process.signal(signal))
                })
            };
            signal("STOP");
            ["-wal", "-shm"].iter().for_each(|end| drop(fs::remove_file(self.location.clone() + end)));
            let renamed = fs::rename(self.home.path("earlier"), &self.location);
            signal("CONT");
            return Ok(renamed?);
        }
        let swap = if self.is_mysql() {
            format!(
                "RENAME TABLE {}",
                each_table(
                    |table| format!("{table} TO earlier.lost_{table}, earlier.of_{table} TO {table}"),
                    ", "
                )
            )
        } else {
            let take = each_table(
                |table| {
                    format!(
                        "ALTER TABLE earlier.of_{table} SET SCHEMA public; ALTER TABLE of_{table} RENAME TO {table}"
                    )
                },
                "; ",
            );
            format!("BEGIN; DROP TABLE {}; {take}; COMMIT", TABLES.join(", "))
        };
        // A deadlock with a server undoes all of it.
        eventually("the tables are swapped", || self.sql(&swap).ok());
        Ok(())
    }
}

pub fn take_a_copy(turn: &mut Turn) -> Option<()> {
    let site = turn.site;
    (site.history.done(TAKE_A_COPY) == site.history.done(REWIND)).then_some(())?;
    turn.call_about("", |_, _| site.copy_while_running())
}

pub fn rewind(turn: &mut Turn) -> Option<()> {
    let site = turn.site;
    (site.history.done(TAKE_A_COPY) > site.history.done(REWIND)).then_some(())?;
    heals(turn, || site.rewind_while_running(), false)
}

pub fn promote_lagging(turn: &mut Turn) -> Option<()> {
    let site = turn.site;
    (site.history.done(STALL) > site.history.done(PROMOTE_LAGGING)).then_some(())?;
    heals(
        turn,
        || {
            with_standby(site, Failover::promote);
            Ok(())
        },
        true,
    )?;
    with_standby(site, Failover::add_standby)
}

/// The programs that open the store themselves go on trying to draw, which is all that they have to do.
fn heals(turn: &mut Turn, go_back: impl FnOnce() -> Result<()>, loses_counters: bool) -> Option<()> {
    let (site, subjects) = (turn.site, turn.subjects);
    let served: Vec<_> = subjects.iter().filter(|subject| subject.is(Trait::Served)).collect();
    site.await_takeovers();
    let healed = turn.call_about("", |call, _| {
        (call.detail, call.facts) = ("and wait for the healing".into(), vec![Fact::Recovery]);
        served.iter().for_each(|subject| _ = draw(site, subject));
        let mut backup = Some(site.store().backup()?);
        let (before, began) = (site.store().status()?.healed, Instant::now());
        go_back()?;
        while !site
            .store()
            .status()
            .is_ok_and(|now| now.gone_back.is_none() && now.healed.is_some() && now.healed != before)
        {
            draw(site, served[0]);
            let awaited = site.store().store().head().map(|head| head.awaited().unwrap_or_default());
            ensure!(
                began.elapsed() < HEALED_WITHIN,
                "{awaited:?}, {:?}: {}",
                site.store().status(),
                site.last_logged()
            );
            // A fault can have kept a false report from being dismissed, and no witness bears it out.
            for subject in served.iter().filter(|subject| subject.is(Trait::Misreported)) {
                let _ = site.store().dismiss_rewinds(&Dismissal::new(Some(&name(subject.name)), None));
            }
            // It has gone back past two backups, after which the witnesses dropped their entries.
            let is_needed = awaited.is_ok_and(|awaited| awaited.contains("only in backups"));
            if let Some(backup) = backup.take_if(|_| is_needed) {
                let restored = site.store().restore(&backup, None);
                call.detail = format!("and restore a backup: {restored:?}");
                if restored.is_ok() {
                    break;
                }
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        let counted = served.iter().filter(|subject| loses_counters && subject.has_counter());
        let margins_for: Vec<_> = counted
            .map(|subject| MarginFor::parse(&format!("{}={MARGIN}", subject.name)))
            .collect::<Result<_, _>>()?;
        if !margins_for.is_empty() {
            site.store().recover(&Recovery { margins_for, allows_exhaustion: true, ..0.into() })?;
        }
        served.iter().try_for_each(|subject| resume_counter(site, subject))
    });
    let last = site.history.calls.lock().ok()?.last()?.to_string();
    assert!(healed.is_some(), "the store was not healed: {last}");
    healed
}
