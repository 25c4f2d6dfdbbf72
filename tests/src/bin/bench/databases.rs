//! The server beside a database server that is used directly.

use seqmark_tests::{ADMIN_TOKEN, DatabaseServer, MysqlServer, Postgres};

use crate::load::{Load, mariadb_row_updates, mysql_queries, postgres_row_updates, wrk};
use crate::measure::{in_turns, on_disk};
use crate::report::Goal::AtLeast;
use crate::report::loads;

pub fn postgres() {
    let database = Postgres::start(on_disk(), &[]);
    as_the_store(&database, || postgres_row_updates(&database));
}

pub fn mariadb() {
    let database = MysqlServer::mariadb(on_disk(), &[]);
    as_the_store(&database, || mariadb_row_updates(&database));
}

fn as_the_store(database: &impl DatabaseServer, row_updates: impl Fn() -> Load) {
    let home = on_disk();
    let (server, on_sqlite) = (home.serve(&format!("--store {}", database.url())), home.serve(""));
    for server in [&server, &on_sqlite] {
        server.create(r#"{"name": "s0"}"#);
    }
    let [auto, sqlite] = in_turns([&|| wrk(&server.url, 1), &|| wrk(&on_sqlite.url, 1)]);
    loads("auto blocks / the same on SQLite", auto, sqlite, AtLeast(0.9));
    server.call("PATCH /v1/sequences/s0", r#"{"block_size": 1}"#).json(200);
    let [durable, rows] = in_turns([&|| wrk(&server.url, 1), &row_updates]);
    loads("block size 1 / its own row updates", durable, rows, AtLeast(4.0));
}

pub fn mysql_protocol() {
    const QUERY: &str = "SELECT NEXT VALUE FOR s0";
    let (home, mariadb) = (on_disk(), MysqlServer::mariadb(on_disk(), &[]));
    mariadb.sql("CREATE SEQUENCE s0");
    home.run("create s0").ok();
    let server = home.serve("--mysql-listen 127.0.0.1:0");
    let [ours, theirs] =
        in_turns([&|| mysql_queries(server.mysql_port(), "admin", ADMIN_TOKEN, QUERY), &|| {
            mysql_queries(mariadb.port(), "seqmark", "s3cret", QUERY)
        }]);
    loads("NEXT VALUE FOR / MariaDB's own", ours, theirs, AtLeast(1.0));
}
