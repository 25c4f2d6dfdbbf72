//! What the witness costs beside release 1.1.0, which has none, how large it gets, and how soon servers heal.

use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use seqmark_core::{Admin, Count, Request, Reserve};
use seqmark_tests::{
    ADMIN_TOKEN, DatabaseServer, Failover, Postgres, Ran, Sandbox, Served, eventually, name, program,
};

use crate::load::{CLIENTS, wrk_with};
use crate::measure::{earlier_release, in_turns, medians, milliseconds, on_disk};
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{figure, loads, ratio};

/// A program of one release, with a home of its own.
struct Release(OsString, Sandbox);

impl Release {
    fn command(&self, line: &str) -> Command {
        let mut command = self.1.command(&self.0);
        command.args(line.split_whitespace()).env("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN);
        command
    }

    fn serve(&self, store: &str) -> Served {
        for line in ["create s0", "create s1 --block-size 1", "create s2 --ledger --format INV-{n:7}"] {
            Ran::of(&mut self.command(&format!("{line} {store}"))).ok();
        }
        self.1.serve_by(&mut self.command(&format!("serve --listen 127.0.0.1:0 {store}")))
    }

    /// The median of some runs of `next`, which are so far apart.
    fn time_next(&self, runs: usize, apart: Duration) -> [f64; 1] {
        let run = |_| {
            std::thread::sleep(apart);
            milliseconds(|| Ran::of(&mut self.command("next s0")).ok()).0
        };
        let mut times: Vec<_> = (0..runs).map(run).collect();
        times.sort_by(f64::total_cmp);
        [times[runs / 2] * 1e3]
    }
}

pub fn cost() {
    let Some(old) = earlier_release() else { return };
    let [ours, theirs] = [program("seqmark").into(), old].map(|program| Release(program, on_disk()));
    let databases = [(); 2].map(|()| Postgres::start(on_disk(), &[]));
    let on_postgres = databases.each_ref().map(|database| format!("--store {}", database.url()));
    for (kind, stores) in [("SQLite", Default::default()), ("PostgreSQL", on_postgres)] {
        let servers = [ours.serve(&stores[0]), theirs.serve(&stores[1])];
        for (what, sequence, route, goal) in [
            ("auto blocks", 0, "next", 0.95),
            ("block size 1", 1, "next", 0.9),
            ("a ledger", 2, "keyed", 0.9),
        ] {
            let load = |place: usize| wrk_with(&servers[place].url, CLIENTS, sequence..sequence + 1, route);
            let [with, without] = in_turns([&|| load(0), &|| load(1)]);
            loads(&format!("{what} on {kind} / 1.1.0"), with, without, AtLeast(goal));
        }
    }
    for (what, runs, apart) in
        [("in quick succession", 51, Duration::ZERO), ("alone", 3, Duration::from_millis(1_100))]
    {
        let [[with], [without]] =
            in_turns([&|| ours.time_next(runs, apart), &|| theirs.time_next(runs, apart)]);
        ratio(&format!("one seqmark next, {what} / 1.1.0, µs"), with, without, AtMost(1.5));
    }
}

/// In kilobytes, after so many draws and numbers of a ledger.
fn size_after(sequences: u32, draws: u32, numbers: u32) -> f64 {
    let home = on_disk();
    home.fill(sequences);
    home.run("create inv --ledger --format INV-{n:7}").ok();
    let store = home.database();
    let request = |draw| Request::exactly(name(&format!("s{}", draw % sequences)), Count::ONE);
    (0..draws).for_each(|draw| drop(store.reserve(&request(draw)).unwrap()));
    (0..numbers).for_each(|key| drop(store.keyed_number(&name("inv"), &format!("order-{key}")).unwrap()));
    let file = rusqlite::Connection::open(home.witness().join("witness.db")).unwrap();
    file.query_row(
        "SELECT page_count * page_size / 1e3 FROM pragma_page_count, pragma_page_size",
        [],
        |row| row.get(0),
    )
    .unwrap()
}

pub fn size() {
    let usual = size_after(1_000, 2_000, 1_000);
    ratio("ten times the draws / the usual, kB", size_after(1_000, 20_000, 1_000), usual, AtMost(1.1));
    ratio(
        "ten times the sequences, draws and numbers / the usual, kB",
        size_after(10_000, 20_000, 10_000),
        usual,
        AtMost(12.0),
    );
}

/// From the start of a lagging standby's promotion to the first ID.
fn seconds_to_heal(sequences: u32) -> [f64; 1] {
    let (mut pair, homes) = (Failover::start(false), [(); 2].map(|()| on_disk()));
    let store = format!("--store {}", pair.url());
    let rows: String = (0..sequences).map(|place| format!("s{place},1\n")).collect();
    homes[0].write("rows.csv", format!("name,next\n{rows}"));
    for line in ["import csv rows.csv", "alter s0 --block-size 1"] {
        homes[0].run(&format!("{line} {store}")).ok();
    }
    let servers = homes.each_ref().map(|home| home.serve(&store));
    let caught_up = "SELECT replay_lsn = pg_current_wal_lsn() FROM pg_stat_replication";
    eventually("the standby has it", || (pair.sql(caught_up) == "t").then_some(()));
    pair.stall();
    assert_eq!(servers.each_ref().map(|server| server.next("s0")), [1, 2]);
    let (took, first) = milliseconds(|| {
        pair.promote();
        eventually("it is healed", || {
            Some(servers[0].call("POST /v1/sequences/s0/next", "")).filter(|reply| reply.status == 200)
        })
    });
    assert!(first.text.contains('3'), "{}", first.text);
    [took / 1e3]
}

pub fn healing() {
    for sequences in [100, 100_000] {
        let [seconds] =
            if sequences > 100 { seconds_to_heal(sequences) } else { medians(|| seconds_to_heal(sequences)) };
        figure(&format!("two servers heal {sequences} sequences, s"), seconds, AtMost(10.0));
    }
}
