//! Load generators, each with 32 connections to loopback for a bounded time or count.

use std::ops::Range;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use mysql::prelude::Queryable;
use seqmark_tests::{
    ADMIN_TOKEN, DatabaseServer, MysqlServer, Postgres, Ran, Sandbox, in_repository, mysql_login,
};

pub const CLIENTS: usize = 32;
pub const SECONDS: u64 = 3;

/// Requests a second, and the median and 99th percentile in microseconds.
pub type Load = [f64; 3];

fn numbers<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<f64> {
    texts.map(|text| text.trim_matches('"').parse().expect("a number")).collect()
}

fn of_latencies(rate: f64, mut latencies: Vec<f64>) -> Load {
    latencies.sort_by(f64::total_cmp);
    [rate, latencies[latencies.len() / 2], latencies[latencies.len() * 99 / 100]]
}

/// Draws from the first `sequences` of `s0`, `s1`, ...
pub fn wrk(url: &str, sequences: u32) -> Load {
    wrk_with(url, CLIENTS, 0..sequences, "next")
}

/// The same with any number of callers, sequences and route of `draw.lua`.
pub fn wrk_with(url: &str, callers: usize, sequences: Range<u32>, route: &str) -> Load {
    wrk_as(ADMIN_TOKEN, url, callers, sequences, route)
}

/// The same with any token.
pub fn wrk_as(token: &str, url: &str, callers: usize, sequences: Range<u32>, route: &str) -> Load {
    let mut wrk = Command::new("wrk");
    wrk.args(format!("-t1 -c{callers} -d{SECONDS}s -H").split(' '));
    let login = BASE64_STANDARD.encode(format!("cluster:{token}"));
    wrk.arg(if route == "kettle" {
        format!("Authorization: Basic {login}")
    } else {
        format!("Authorization: Bearer {token}")
    })
    .arg("-s")
    .arg(in_repository("tests/peers/draw.lua"));
    let printed =
        Ran::of(wrk.args([url, "--", &sequences.len().to_string(), &sequences.start.to_string(), route]))
            .ok();
    let figures = numbers(printed.rsplit_once("RESULT ").expect("a result").1.split(' '));
    assert_eq!(figures[3], 0.0, "some requests failed: {printed}");
    [figures[0], figures[1], figures[2]]
}

pub fn redis_incrby(port: u16) -> Load {
    let arguments = format!("-h 127.0.0.1 -p {port} -c {CLIENTS} -n 120000 --csv INCRBY s0 1");
    let printed = Ran::of(Command::new("redis-benchmark").args(arguments.split(' '))).ok();
    // The rate, then the mean, the least, p50, p95 and p99 in milliseconds.
    let figures = numbers(printed.lines().last().expect("a result").split(',').skip(1));
    [figures[0], figures[3] * 1e3, figures[5] * 1e3]
}

/// Sends one statement over and over by the MySQL protocol, with a thread for each connection.
pub fn mysql_queries(port: u16, user: &str, password: &str, statement: &str) -> Load {
    let connections = [(); CLIENTS].map(|()| {
        let mut connection = mysql_login(port, user, password).unwrap();
        connection.select_db("ids").unwrap();
        connection
    });
    let began = Instant::now();
    let run = |mut connection: mysql::Conn| {
        let time_one = |asked: Instant| {
            connection.query_drop(statement).unwrap();
            asked.elapsed().as_secs_f64() * 1e6
        };
        let starts = std::iter::repeat_with(Instant::now);
        starts.take_while(|now| *now - began < Duration::from_secs(SECONDS)).map(time_one).collect::<Vec<_>>()
    };
    let latencies = thread::scope(|scope| {
        connections
            .map(|connection| scope.spawn(|| run(connection)))
            .map(|client| client.join().unwrap())
            .concat()
    });
    of_latencies(latencies.len() as f64 / began.elapsed().as_secs_f64(), latencies)
}

/// One row update for each request, as Kettle and Mycat do.
pub fn mariadb_row_updates(server: &MysqlServer) -> Load {
    server.sql("CREATE OR REPLACE TABLE counters (name VARCHAR(50) PRIMARY KEY, value BIGINT); INSERT INTO counters VALUES ('s0', 0)");
    let update = "UPDATE counters SET value = LAST_INSERT_ID(value + 1) WHERE name = 's0'";
    mysql_queries(server.port(), "seqmark", "s3cret", update)
}

/// The same for PostgreSQL.
pub fn postgres_row_updates(server: &Postgres) -> Load {
    server.sql("DROP TABLE IF EXISTS counters; CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT); INSERT INTO counters VALUES ('s0', 0)");
    pgbench(server, "update.sql")
}

/// Runs one of the scripts in `tests/peers` over and over.
pub fn pgbench(server: &Postgres, script: &str) -> Load {
    let (rate, latencies) = pgbench_latencies(server, script);
    of_latencies(rate, latencies)
}

/// Its rate, and each transaction's microseconds.
pub fn pgbench_latencies(server: &Postgres, script: &str) -> (f64, Vec<f64>) {
    let (logs, mut pgbench) = (Sandbox::default(), server.tool("pgbench"));
    pgbench
        .current_dir(logs.path(""))
        .args(format!("-n -l -M prepared -c {CLIENTS} -T {SECONDS} -f").split(' '));
    let printed = Ran::of(pgbench.arg(in_repository("tests/peers").join(script))).ok();
    let rate = numbers(printed.split_once("tps = ").expect("a rate").1.split(' ').take(1))[0];
    let log = std::fs::read_dir(logs.path("")).unwrap().next().expect("a log").unwrap().path();
    (rate, numbers(std::fs::read_to_string(log).unwrap().lines().filter_map(|line| line.split(' ').nth(2))))
}
