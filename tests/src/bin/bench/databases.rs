//! The server on a database server, beside that database used directly.

use seqmark_tests::{DatabaseServer, MariaDb, Postgres};

use crate::Goal::AtLeast;
use crate::load::{mariadb_row_updates, postgres_row_updates, wrk};
use crate::{medians, on_disk, ratio};

pub fn postgres() {
    let database = Postgres::start(on_disk(), &[]);
    compare(&database, || postgres_row_updates(&database));
}

pub fn mariadb() {
    let database = MariaDb::start(on_disk(), &[]);
    compare(&database, || mariadb_row_updates(&database));
}

fn compare(database: &impl DatabaseServer, row_updates: impl Fn() -> f64) {
    let home = on_disk();
    let (server, on_sqlite) = (home.serve(&format!("--store {}", database.url())), home.serve(""));
    for server in [&server, &on_sqlite] {
        server.create(r#"{"name": "s0"}"#);
    }
    let [auto, sqlite] = medians(|| [wrk(&server.url, 1)[0], wrk(&on_sqlite.url, 1)[0]]);
    server.call("PATCH /v1/sequences/s0", r#"{"block_size": 1}"#).json(200);
    let [rate, p50, p99, rows] = medians(|| {
        let [rate, p50, p99] = wrk(&server.url, 1);
        [rate, p50, p99, row_updates()]
    });
    ratio("auto blocks / the same on SQLite, requests/s", auto, sqlite, AtLeast(0.9));
    ratio("block size 1 / its own row updates, requests/s", rate, rows, AtLeast(4.0));
    println!("  p50 and p99, µs: {p50} and {p99}");
}
