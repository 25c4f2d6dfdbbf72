//! What goes wrong. A new fault is a row of [`FAULTS`], and a function that causes and ends it.

use crate::in_memory::InMemory;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;
use seqmark_core::{Admin, Change, Code, Count, MarginFor, Options, Recovery, Request, Reserve, Target};

use super::healing::{self, REWIND, TAKE_A_COPY};
use super::history::Fact;
use super::kinds::{Subject, Trait, midnight_ms};
use super::losses::{self, KILL_UNFLUSHED, PUT_A_COPY_BACK};
use super::site::Site;
use super::turn::{Action, Turn, action};
use crate::{Failover, Fault, Ran, Relay, eventually, name};

/// It needs a database server.
pub const KILL_DATABASE: &str = "kill the database";
/// Timestamps are not checked once it has run, so only some runs have it.
pub const MOVE_CLOCK: &str = "move a clock";
/// It would stop time-ordered sequences for long, so only runs of those that reset have it.
pub const STRADDLE: &str = "straddle midnight";
/// It runs while nothing else does.
pub const LOSE_STORE: &str = "lose the store";

/// It needs a synchronous standby.
pub const PROMOTE: &str = "promote the standby";
/// It needs a standby that can lag, and so does the next, which runs while nothing else does.
pub const STALL: &str = "stall the standby";
pub const PROMOTE_LAGGING: &str = "promote a lagging standby";

pub const FAULTS: &[Action] = &[
    action("kill a server", 8, &[], |turn| restart(turn, "KILL")),
    action("stop a server", 2, &[], |turn| restart(turn, "TERM")),
    action("freeze a server", 3, &[], freeze),
    action(KILL_DATABASE, 3, &[], kill_database),
    action("delay a link", 8, &[], delay),
    action("cut a link", 8, &[], cut),
    action(MOVE_CLOCK, 4, &[], move_clock),
    action(STRADDLE, 20, &[], straddle),
    action(PROMOTE, 3, &[], promote),
    action(STALL, 6, &[], stall),
    action(PROMOTE_LAGGING, 3, &[], healing::promote_lagging),
    action(TAKE_A_COPY, 6, &[], healing::take_a_copy),
    action(REWIND, 3, &[], healing::rewind),
    action(LOSE_STORE, 1, &[], lose_store),
    action(PUT_A_COPY_BACK, 1, &[], losses::put_a_copy_back),
    action(KILL_UNFLUSHED, 2, &[Trait::Served], losses::kill_unflushed),
];

/// More IDs than a run can use.
pub const MARGIN: u64 = 1_000_000_000;

impl Turn<'_> {
    fn cause(&mut self, detail: String, work: impl FnOnce(&mut Rng) -> Result<()>) -> Option<()> {
        self.call_about("", |call, rng| {
            call.detail = detail;
            work(rng)
        })
    }
}

fn linger(rng: &mut Rng, ms_max: u64) {
    sleep(Duration::from_millis(rng.u64(..ms_max)));
}

fn restart(turn: &mut Turn, signal: &str) -> Option<()> {
    let (site, place) = (turn.site, turn.rng.usize(..2));
    turn.cause(place.to_string(), |rng| {
        let stopped = site.stop(place, signal);
        linger(rng, 300);
        site.serve(place);
        stopped
    })
}

fn freeze(turn: &mut Turn) -> Option<()> {
    let place = turn.rng.usize(..2);
    let server = turn.site.nodes[place].process.lock().ok()?;
    let process = &server.as_ref()?.process;
    turn.cause(place.to_string(), |rng| {
        process.signal("STOP");
        linger(rng, 1_200);
        process.signal("CONT");
        Ok(())
    })
}

fn kill_database(turn: &mut Turn) -> Option<()> {
    let mut database = turn.site.database.as_ref()?.0.write().ok()?;
    turn.cause("with SIGKILL".into(), |_| {
        database.kill();
        database.revive();
        Ok(())
    })
}

pub fn with_standby<T>(site: &Site, work: impl FnOnce(&mut Failover) -> T) -> Option<T> {
    site.database.as_ref()?.0.write().ok()?.failover().map(work)
}

/// Nobody does anything about it.
fn promote(turn: &mut Turn) -> Option<()> {
    let site = turn.site;
    turn.cause("which is synchronous".into(), |_| {
        with_standby(site, |pair| {
            pair.promote();
            pair.add_standby();
        });
        Ok(())
    })
}

fn stall(turn: &mut Turn) -> Option<()> {
    let site = turn.site;
    turn.cause(String::new(), |rng| {
        with_standby(site, |pair| pair.stall());
        linger(rng, 500);
        Ok(())
    })
}

/// Checks that nothing is reserved, and then follows docs/recovery.md.
pub fn recover_from_refusal(site: &Site, subjects: &[Subject]) -> Result<()> {
    let request = Request::exactly(name(subjects[0].name), Count::ONE);
    let doors: [Box<dyn Reserve>; 3] =
        [Box::new(site.store()), Box::new(site.client(&site.url(0))), Box::new(site.client(&site.url(1)))];
    for door in doors {
        let answer = eventually("it answers", || {
            Some(door.reserve(&request))
                .filter(|answer| !answer.as_ref().is_err_and(|error| error.code == Code::Unavailable))
        });
        ensure!(answer.as_ref().is_err_and(|error| error.message.contains("seqmark recover")), "{answer:?}");
    }
    // They would report the restarts and wraps that were lost, which no margin covers.
    (0..2).try_for_each(|place| site.stop(place, "KILL"))?;
    // The margin is more than a bounded sequence holds. The store may last have been reached by another address.
    let line = format!("recover --margin {MARGIN} --allow-exhaustion --moved --store {}", site.location);
    let recovery = Ran::of(&mut site.seqmark(&line));
    ensure!(recovery.status == Some(0), "{}", recovery.err);
    subjects
        .iter()
        .filter(|subject| subject.is(Trait::Served))
        .try_for_each(|subject| recover(site, subject))?;
    *site.backups.lock().expect("no panic") = vec![site.store().backup()?];
    Ok(())
}

pub fn serve_again(site: &Site, recovered: Option<()>) -> Option<()> {
    let last = site.history.calls.lock().ok()?.last()?.to_string();
    assert!(recovered.is_some(), "the store was not recovered: {last}");
    (0..2).for_each(|place| site.serve(place));
    recovered
}

fn any_link<'a>(site: &'a Site, rng: &mut Rng) -> (String, &'a Relay) {
    match (&site.database, rng.usize(..2)) {
        (Some((_, links)), _) if rng.bool() => ("to the database".into(), &links[rng.usize(..links.len())]),
        (_, place) => (format!("to server {place}"), &site.nodes[place].links[usize::from(rng.u8(..4) == 0)]),
    }
}

/// It lasts until the next fault on that link.
fn delay(turn: &mut Turn) -> Option<()> {
    let ((detail, link), micros_max) = (any_link(turn.site, &mut turn.rng), turn.rng.u64(1..5_000));
    turn.cause(detail, |rng| {
        let mut rng = rng.fork();
        link.inject(move |_| Fault::Delay(Duration::from_micros(rng.u64(..micros_max))));
        Ok(())
    })
}

fn cut(turn: &mut Turn) -> Option<()> {
    let (detail, link) = any_link(turn.site, &mut turn.rng);
    turn.cause(detail, |rng| {
        let mut dice = rng.fork();
        link.inject(move |_| {
            *[Fault::LoseRequest, Fault::LoseReply].get(dice.usize(..30)).unwrap_or(&Fault::None)
        });
        linger(rng, 1_000);
        link.inject(|_| Fault::None);
        Ok(())
    })
}

fn set_clock(turn: &mut Turn, place: usize, seconds: i64) -> Option<()> {
    let home = &turn.site.home;
    turn.call_about("", |call, _| {
        (call.detail, call.facts) = (format!("of server {place} to {seconds:+} s"), vec![Fact::Skew]);
        Ok(std::fs::rename(
            home.write("clock", format!("{seconds:+}")),
            home.path(&format!("clock-{place}")),
        )?)
    })
}

fn move_clock(turn: &mut Turn) -> Option<()> {
    let (place, seconds) = (turn.rng.usize(..2), turn.rng.i64(-90..90));
    set_clock(turn, place, seconds)
}

/// One server's day has just begun, and the other's is about to end.
fn straddle(turn: &mut Turn) -> Option<()> {
    let midnight_ms = midnight_ms(turn.site.history.origin_ms);
    let (away, late) =
        (midnight_ms.checked_signed_diff(seqmark_drivers::now_ms())? / 1_000, turn.rng.usize(..2));
    set_clock(turn, late, away + 1)?;
    set_clock(turn, 1 - late, away - 3)
}

/// Follows docs/backups.md, from one of the backups that were made since the last loss.
fn lose_store(turn: &mut Turn) -> Option<()> {
    let (site, subjects) = (turn.site, turn.subjects);
    site.await_takeovers();
    let mut backups = site.backups.lock().ok()?;
    site.home.write("backup", turn.rng.choice(backups.iter())?);
    let recovered = turn.call_about("", |call, _| {
        (call.detail, call.facts) = ("and restore it".into(), vec![Fact::Loss]);
        (0..2).try_for_each(|place| site.stop(place, "KILL"))?;
        site.replace_store(|| {
            let line = format!("restore backup --margin {MARGIN} --moved --store {}", site.location);
            let mut restore = Ran::of(&mut site.seqmark(&line));
            if restore.err.contains("--allow-exhaustion") {
                let line = format!("recover --margin {MARGIN} --allow-exhaustion --store {}", site.location);
                restore = Ran::of(&mut site.seqmark(&line));
            }
            ensure!(restore.status == Some(0), "{}", restore.err);
            Ok(())
        })?;
        subjects
            .iter()
            .filter(|subject| subject.is(Trait::Served))
            .try_for_each(|subject| recover(site, subject))?;
        *backups = vec![site.store().backup()?];
        Ok(())
    });
    serve_again(site, recovered)
}

/// A recovery pauses a sequence that has a counter, and may have lost its password.
pub fn resume_counter(site: &Site, subject: &Subject) -> Result<()> {
    let (store, sequence) = (site.store(), name(subject.name));
    if subject.has_counter() {
        // It may be deleted, or have a counter with no password.
        let _ = store.change(&sequence, &super::operations::resuming_anyway());
    }
    if let Some(counter) = site.shared_counter(subject)? {
        if subject.is(Trait::SharesNative) {
            site.move_native(subject.name, store.describe(&sequence)?.next.unwrap_or_default())?;
        }
        let options = Options { counter: Some(Some(counter)), ..Options::default() };
        store.change(&sequence, &Change::Alter { options, version: None })?;
    }
    Ok(())
}

/// Does for one sequence what no margin can.
fn recover(site: &Site, subject: &Subject) -> Result<()> {
    let (store, sequence) = (site.store(), name(subject.name));
    resume_counter(site, subject)?;
    if subject.is(Trait::Supplied) {
        // A backup has no passwords, so the restore could not read them.
        let _ = site.supply_both(subject.name);
        let margins_for = vec![MarginFor::parse(&format!("{}=1", subject.name))?];
        store.recover(&Recovery { margins_for, ..0.into() })?;
        store.change(&sequence, &Change::pausing(false))?;
    }
    // No restore can know how far a wrong clock took the sequence after the backup was made. So it is told, by
    // the IDs that were issued and the tidemarks that were shown. With right clocks, the restore must do.
    let calls = site.history.calls.lock().expect("no panic");
    let may_be_ahead = subject.is(Trait::Timed) && calls.iter().any(|call| call.may_have(&Fact::Skew));
    let facts = calls.iter().filter(|call| call.subject == subject.name).flat_map(|call| &call.facts);
    let reached = facts.flat_map(|fact| match fact {
        Fact::Issued(ids) => &ids[..],
        Fact::Tidemark(id) => std::slice::from_ref(id),
        _ => &[],
    });
    if let Some(furthest) = reached.max().filter(|_| may_be_ahead) {
        if store.describe(&sequence).is_err() {
            store.change(&sequence, &Change::Create(subject.options.clone()))?;
        }
        store.change(&sequence, &Change::Advance(Target::Past(*furthest)))?;
    }
    Ok(())
}
