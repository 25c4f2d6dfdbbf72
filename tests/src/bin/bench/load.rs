//! Load generators, each with 32 connections to loopback for a bounded time or count.

use std::process::Command;
use std::time::Instant;

use seqmark_tests::{ADMIN_TOKEN, DatabaseServer, Ran, in_repository};

const CLIENTS: u32 = 32;

/// Draws from the first `sequences` of `s0`, `s1`, ... Returns requests a second, and the median and
/// 99th percentile in microseconds.
pub fn wrk(url: &str, sequences: u32) -> [f64; 3] {
    let mut wrk = Command::new("wrk");
    wrk.args([
        "-t1",
        &format!("-c{CLIENTS}"),
        "-d3s",
        "-H",
        &format!("Authorization: Bearer {ADMIN_TOKEN}"),
        "-s",
    ]);
    let printed =
        Ran::of(wrk.arg(in_repository("tests/peers/draw.lua")).args([url, "--", &sequences.to_string()]))
            .ok();
    let figures: Vec<f64> = printed
        .rsplit_once("RESULT ")
        .expect("a result")
        .1
        .split(' ')
        .map(|figure| figure.parse().unwrap())
        .collect();
    assert_eq!(figures[3], 0.0, "some requests failed: {printed}");
    [figures[0], figures[1], figures[2]]
}

/// Runs a program that makes a known number of requests. Returns requests a second.
pub fn counted(command: &mut Command, requests: u32) -> f64 {
    let began = Instant::now();
    let ran = Ran::of(command);
    assert!(!ran.err.to_lowercase().contains("error"), "{ran:?}");
    ran.ok();
    f64::from(requests) / began.elapsed().as_secs_f64()
}

pub fn redis_incrby(port: u16) -> f64 {
    const REQUESTS: u32 = 120_000;
    let arguments = format!("-h 127.0.0.1 -p {port} -c {CLIENTS} -n {REQUESTS} -q INCRBY s0 1");
    counted(Command::new("redis-benchmark").args(arguments.split(' ')), REQUESTS)
}

/// Sends one statement over and over with `mariadb-slap`, which is already told where to connect.
pub fn slap(mut tool: Command, statement: &str, requests: u32) -> f64 {
    tool.args([
        "--create-schema=ids",
        "--no-drop",
        &format!("--concurrency={CLIENTS}"),
        &format!("--number-of-queries={requests}"),
    ]);
    counted(tool.arg(format!("--query={statement}")), requests)
}

/// A MariaDB server's rate of one row update for each request, as Kettle and Mycat do.
pub fn mariadb_row_updates(server: &seqmark_tests::MariaDb) -> f64 {
    server.sql("CREATE TABLE IF NOT EXISTS counters (name VARCHAR(50) PRIMARY KEY, value BIGINT); REPLACE INTO counters VALUES ('s0', 0)");
    slap(
        server.tool("mariadb-slap"),
        "UPDATE counters SET value = LAST_INSERT_ID(value + 1) WHERE name = 's0'",
        16_000,
    )
}

/// The same for PostgreSQL.
pub fn postgres_row_updates(server: &seqmark_tests::Postgres) -> f64 {
    const EACH: u32 = 250;
    server.sql("DROP TABLE IF EXISTS counters; CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT); INSERT INTO counters VALUES ('s0', 0)");
    let mut pgbench = server.tool("pgbench");
    pgbench.args(["-n", "-M", "prepared", "-c", &CLIENTS.to_string(), "-t", &EACH.to_string(), "-f"]);
    let printed = Ran::of(pgbench.arg(in_repository("tests/peers/update.sql"))).ok();
    printed.split_once("tps = ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok()).expect("a rate")
}
