//! The server beside a database server that is used directly.

use seqmark_tests::{ADMIN_TOKEN, DatabaseServer, MysqlServer, Postgres};

use crate::load::{Load, mariadb_row_updates, mysql_queries, postgres_row_updates, wrk};
use crate::measure::{in_turns, on_disk, time_command, time_seqmark};
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{figure, loads, ratio};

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
    let (server, on_sqlite) = (home.serve_new(&database.url()), home.serve(""));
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

/// On one thread, as the door is on two cores. Gives its port.
fn copying_relay(port: u16) -> u16 {
    use tokio::net::{TcpListener, TcpStream};
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let own = listener.local_addr().unwrap().port();
    let carry = move |mut client: TcpStream| async move {
        let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await
    };
    let accept = async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(carry(client));
        }
    };
    std::thread::spawn(move || runtime.block_on(accept));
    own
}

pub fn forwarded_inserts() {
    let (home, mariadb) = (on_disk(), MysqlServer::mariadb(on_disk(), &[]));
    mariadb.sql("CREATE TABLE own (id BIGINT AUTO_INCREMENT PRIMARY KEY, nm VARCHAR(50)); CREATE TABLE filled LIKE own");
    home.run("create filled").ok();
    let upstream = format!("--mysql-upstream {} --mysql-upstream-token admin", mariadb.url());
    let server = home.serve(&format!("--mysql-listen 127.0.0.1:0 {upstream} --auto-increment filled.id"));
    let (relay, own) = (copying_relay(mariadb.port()), "INSERT INTO own (nm) VALUES ('Ada')");
    let [ours, relayed, theirs] = in_turns([
        &|| mysql_queries(server.mysql_port(), "admin", ADMIN_TOKEN, &own.replace("own", "filled")),
        &|| mysql_queries(relay, "seqmark", "s3cret", own),
        &|| mysql_queries(mariadb.port(), "seqmark", "s3cret", own),
    ]);
    loads("INSERTs through the door / MariaDB's own AUTO_INCREMENT", ours, theirs, AtLeast(0.7));
    loads("the limit: through a relay that only copies bytes / the same", relayed, theirs, AtLeast(0.7));
}

pub fn copy() {
    let (home, database) = (on_disk(), Postgres::start(on_disk(), &[]));
    database.sql(
        "CREATE TABLE source AS SELECT n::bigint, 'customer ' || n AS name, (n / 100.0)::numeric(12,2) AS total, \
         now() + n * interval '1 s' AS at FROM generate_series(1, 5000000) n; VACUUM FREEZE source; \
         CREATE TABLE target (id bigint, LIKE source)",
    );
    home.run("create rows").ok();
    let url = database.url();
    let pipe = format!(
        "psql -X {url} -c 'COPY source TO STDOUT' | psql -X {url} -c 'COPY target (n, name, total, at) FROM STDIN'"
    );
    let afresh = |work: &dyn Fn() -> [f64; 2]| {
        database.sql("TRUNCATE target; CHECKPOINT");
        work()
    };
    let line = format!("copy --from {url} --table source --to {url} --to-table target --sequence rows");
    let [[ours, megabytes], [theirs, _]] = in_turns([&|| afresh(&|| time_seqmark(&home, &line)), &|| {
        afresh(&|| time_command(&home, "sh", &["-c", &pipe]))
    }]);
    ratio("5 million rows with IDs / COPY TO piped into COPY FROM, ms", ours, theirs, AtMost(1.3));
    figure("memory, MB", megabytes, AtMost(100.0));
}
