//! Time-ordered sequences, on the real clock. `core` tests their rules on a clock of its own.

use std::thread;
use std::time::Duration;

use seqmark_drivers::now_ms;
use seqmark_embed::Seqmark;
use seqmark_tests::{Sandbox, assert_rising_and_unique, assert_timely};

fn timely(draw: impl FnOnce() -> Vec<i64>) -> Vec<i64> {
    let (began, ids, ended) = (now_ms(), draw(), now_ms());
    ids.iter().for_each(|id| assert_timely(*id, began, ended));
    ids
}

fn printed(home: &Sandbox, line: &str) -> Vec<i64> {
    home.run(line).ok().lines().map(|id| id.parse().unwrap()).collect()
}

#[test]
fn holders_that_share_a_store_keep_to_their_node_and_never_collide() {
    let home = Sandbox::default();
    home.run("create events --kind time --datacenter 3 --worker 31").ok();
    let (server, embedded) = (home.serve(""), Seqmark::open(home.store()).unwrap());
    let by_handle = || {
        let mut handle = embedded.handle("events").unwrap();
        (0..50_000).map(|_| handle.next_value().unwrap()).collect()
    };
    let drawn = thread::scope(|scope| {
        [
            scope.spawn(|| timely(|| printed(&home, "next events -n 20000"))),
            scope.spawn(|| timely(|| printed(&home, "next events -n 20000"))),
            scope.spawn(|| timely(|| (0..500).map(|_| server.next("events")).collect())),
            scope.spawn(|| timely(by_handle)),
            scope.spawn(|| timely(by_handle)),
        ]
        .map(|holder| holder.join().unwrap())
    });
    let all = assert_rising_and_unique(drawn);
    assert!(all.len() == 140_500 && all.iter().all(|id| id >> 12 & 1023 == 3 << 5 | 31));
}

#[test]
fn a_holder_that_has_been_idle_issues_nothing_stale() {
    let home = Sandbox::default();
    home.run("create events --kind time --block-size 1000").ok();
    let (server, embedded) = (home.serve(""), Seqmark::open(home.store()).unwrap());
    let mut handle = embedded.handle("events").unwrap();
    let mut draw = || {
        let each =
            |_| [server.next("events"), embedded.next_value("events").unwrap(), handle.next_value().unwrap()];
        (0..5).flat_map(each).collect()
    };
    timely(&mut draw);
    thread::sleep(Duration::from_millis(2_100));
    timely(&mut draw);
}

#[test]
fn no_request_spills_into_the_worker_or_runs_ahead_of_the_clock() {
    let home = Sandbox::default();
    let server = home.serve("");
    let created = server.create(r#"{"name": "events", "kind": "time", "worker": 5}"#);
    assert_eq!((&created["kind"], &created["worker"]), (&"time".into(), &5.into()));
    let call = |route: &str, body: &str| server.call(&format!("POST /v1/sequences/events/{route}"), body);
    for _ in 0..50 {
        let block = call("blocks", r#"{"count": 4096}"#).json(200);
        let first = timely(|| vec![block["first"].as_str().unwrap().parse().unwrap()])[0];
        assert_eq!(first % (1 << 22), 5 << 12);
    }
    assert!(call("blocks", r#"{"count": 4097}"#).refused(400, "invalid").contains("4096 IDs at most"));
    assert_eq!(server.call("GET /kettle/nextSequence/?name=events", "").status, 400);
    assert!(call("advance", r#"{"to": "9000000000000000000"}"#).refused(400, "invalid").contains("future"));
    call("reserve", r#"{"need": 1, "want": 1099511627776}"#).json(200);
    timely(|| vec![server.next("events")]);
}

#[test]
fn decode_shows_the_parts_in_any_epoch() {
    let home = Sandbox::default();
    let decoded = |line: &str| home.run(&format!("decode {line} --json")).ok();
    assert_eq!(
        decoded("822363637564968960"),
        r#"{"id":"822363637564968960","time":"2017-01-20T08:42:24.630Z","datacenter":1,"worker":1,"counter":0}"#
    );
    home.run("create events --kind time --epoch 2024-01-01").ok();
    let id = ((1_000_i64 << 22) + 7).to_string();
    assert!(decoded(&format!("{id} --sequence events")).contains("2024-01-01T00:00:01.000Z"));
    assert_eq!(decoded(&format!("{id} --epoch 1704067200000")), decoded(&format!("{id} --sequence events")));
    let shift = (1_704_067_200_000 - 1_288_834_974_657) << 22;
    timely(|| vec![printed(&home, "next events")[0] + shift]);
    home.run("decode -5").fails(1, "negative");
}

#[test]
fn settings_that_make_no_sense_are_refused() {
    let home = Sandbox::default();
    for (settings, cause) in [
        ("--kind time --worker 32", "from 0 to 31"),
        ("--kind time --step 2", "follows the clock"),
        ("--kind time --epoch 2999-01-01", "future"),
        ("--kind time --epoch 1704067200", "milliseconds"),
        ("--kind time --counter /a.db --holds next --table t --column v", "follows the clock"),
        ("--worker 1", "the kind \"time\""),
    ] {
        home.run(&format!("create events {settings}")).fails(1, cause);
    }
}

#[test]
fn mycats_file_gives_the_node_and_an_export_keeps_it() {
    let (home, other) = (Sandbox::default(), Sandbox::default());
    home.write("time.properties", "\u{FEFF}# ours\r\n WORKID = 08 \r\nDATAACENTERID=01\r\n");
    home.run("import mycat-time time.properties").ok();
    home.run("import mycat-time time.properties").ok();
    let first = timely(|| printed(&home, "next global"))[0];
    other.write("all.csv", home.run("export").ok());
    other.run("import csv all.csv").ok();
    let second = timely(|| printed(&other, "next global"))[0];
    assert!(second > first && [first, second].iter().all(|id| id >> 12 & 1023 == 1 << 5 | 8));
    home.run("import mycat-time time.properties --name named").ok();
    timely(|| printed(&home, "next named"));
    home.write("time.properties", "WORKID=1\nDATAACENTERID=32");
    home.run("import mycat-time time.properties --name other").fails(1, "line 2: the datacenter must be");
}

#[test]
fn a_file_or_a_script_takes_as_many_blocks_as_it_needs() {
    let home = Sandbox::default();
    home.run("create events --kind time").ok();
    for (input, line) in
        [("x\n", "stamp --sequence events --no-header"), ("SELECT\nnext value for events,\n'';\n", "sql")]
    {
        let ids = timely(|| {
            home.pipe(input.repeat(10_000), line)
                .ok()
                .lines()
                .filter_map(|row| row.split(',').next()?.parse().ok())
                .collect()
        });
        assert_eq!(assert_rising_and_unique([ids]).len(), 10_000);
    }
}
