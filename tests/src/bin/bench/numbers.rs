//! Formats, scattered IDs and the ledger, through a server.

use seqmark_core::{Admin, Date, Sequence};
use seqmark_tests::{DatabaseServer, Postgres, Sandbox, name, program};

use crate::load::{CLIENTS, pgbench, wrk, wrk_with};
use crate::measure::{in_turns, medians, on_disk, time_command};
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{figure, loads};

pub fn over_http() {
    let home = on_disk();
    for line in ["s0", "s1 --format INV-{year}-{n:6}{luhn} --reset yearly", "s2 --kind scattered"] {
        home.run(&format!("create {line}")).ok();
    }
    let server = home.serve("");
    let draw = |sequence, route| wrk_with(&server.url, CLIENTS, sequence..sequence + 1, route);
    let [plain, formatted, scattered] =
        in_turns([&|| wrk(&server.url, 1), &|| draw(1, "number"), &|| draw(2, "next")]);
    loads("formatted / plain", formatted, plain, AtLeast(0.9));
    loads("scattered / plain", scattered, plain, AtLeast(0.9));
}

pub fn ledger() {
    // The full ledger has a store to itself, so that the other's table is empty too.
    let databases = [(); 2].map(|()| Postgres::start(on_disk(), &[]));
    let home = on_disk();
    let [empty, full] = databases.each_ref().map(|database| home.serve_new(&database.url()));
    let made = std::cell::Cell::new(0);
    let on_a_new_one = || {
        let sequence = made.replace(made.get() + 1);
        databases[0].sql("DELETE FROM seqmark_settings WHERE name_key LIKE 'ledger/%'");
        empty.create(&format!(r#"{{"name": "s{sequence}", "ledger": true, "format": "INV-{{n:7}}"}}"#));
        wrk_with(&empty.url, CLIENTS, sequence..sequence + 1, "keyed")
    };
    let by_hand = || {
        databases[0].sql(
            "DROP TABLE IF EXISTS counters, ledger; CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT); \
             INSERT INTO counters VALUES ('s0', 0); \
             CREATE TABLE ledger (value BIGINT PRIMARY KEY, key TEXT UNIQUE, at TIMESTAMPTZ, actor TEXT)",
        );
        pgbench(&databases[0], "ledger.sql")
    };
    full.create(r#"{"name": "s0", "ledger": true, "format": "INV-{n:7}"}"#);
    let entries = || full.client().describe(&name("s0")).map(|sequence: Sequence| sequence.tidemark).unwrap();
    while entries() < Some(1_000_000) {
        wrk_with(&full.url, 8 * CLIENTS, 0..1, "keyed");
    }
    databases[1].sql("CHECKPOINT");
    let [ours, theirs, large] =
        in_turns([&on_a_new_one, &by_hand, &|| wrk_with(&full.url, CLIENTS, 0..1, "keyed")]);
    loads("a ledger / a counter row and a ledger row", ours, theirs, AtLeast(3.0));
    loads("with a million entries / empty", large, ours, AtLeast(0.8));
    let entries = entries().unwrap_or_default();
    drop(full);
    reconcile(&home, &databases[1], entries);
}

/// `check` on a ledger whose table has all its numbers.
fn reconcile(home: &Sandbox, database: &Postgres, entries: i64) {
    database.sql(&format!(
        "CREATE TABLE t AS SELECT 'INV-' || lpad(n::text, 7, '0') AS n FROM generate_series(1, {entries}) n"
    ));
    let url = database.url();
    home.run(&format!("alter s0 --store {url} --feeds {url} --feeds-column t.n --paused")).ok();
    let [ms, megabytes] =
        medians(|| time_command(home, program("seqmark"), &["check", "--grace", "0s", "--store", &url]));
    figure(
        &format!("reconciling {entries} rows, s for each million"),
        ms * 1e3 / entries as f64,
        AtMost(10.0),
    );
    figure("memory, MB", megabytes, AtMost(100.0));
}

/// A ledger that resets daily, with three years of periods open.
pub fn open_periods() {
    let home = on_disk();
    for sequence in ["s0", "s1"] {
        home.run(&format!(
            "create {sequence} --ledger --format {{year}}{{month}}{{day}}-{{n}} --reset daily"
        ))
        .ok();
    }
    let store = home.database();
    for day in
        jiff::civil::date(2022, 1, 1).series(jiff::Span::new().days(1)).take(1_096).map(|day| day.to_string())
    {
        store.issue(&name("s1"), &day, Date::parse(&day).ok()).unwrap();
    }
    let server = home.serve("");
    let load = |sequence| wrk_with(&server.url, CLIENTS, sequence..sequence + 1, "keyed");
    let [one, many] = in_turns([&|| load(0), &|| load(1)]);
    loads("1,096 open periods / one", many, one, AtLeast(0.8));
}
