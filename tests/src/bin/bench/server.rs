//! The server on SQLite, with a token on every request.

use std::net::TcpStream;
use std::process::Stdio;

use seqmark_tests::{MysqlServer, Ran, Running, Served, eventually, free_port, in_repository};

use crate::load::{CLIENTS, SECONDS, mariadb_row_updates, redis_incrby, wrk, wrk_as, wrk_with};
use crate::measure::{
    cpu_nanoseconds, in_turns, medians, milliseconds, on_disk, peak_megabytes, time_start_up,
};
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{figure, loads, ratio};

fn await_port(port: u16) {
    eventually("the peer listens", || TcpStream::connect(("127.0.0.1", port)).ok());
}

pub fn auto_blocks() {
    let (home, port) = (on_disk(), free_port());
    let config = std::fs::read_to_string(in_repository("tests/peers/nginx.conf")).unwrap();
    let config = home.write("nginx.conf", config.replace("PORT", &port.to_string()));
    let mut nginx =
        Running::start(home.command("nginx").args(["-e", "stderr", "-p", "."]).arg("-c").arg(config));
    await_port(port);
    home.run("create s0").ok();
    let server = home.serve("");
    let by = |route| wrk_with(&server.url, CLIENTS, 0..1, route);
    let [ours, theirs, kettle, blocks] = in_turns([
        &|| by("next"),
        &|| wrk(&format!("http://127.0.0.1:{port}"), 1),
        &|| by("kettle"),
        &|| by("blocks"),
    ]);
    // SIGKILL would leave its workers running.
    nginx.signal("TERM");
    nginx.0.wait().unwrap();
    loads("auto blocks / nginx", ours, theirs, AtLeast(0.9));
    ratio("p99 / nginx's, µs", ours[2], theirs[2], AtMost(2.0));
    loads("Kettle's route / nginx", kettle, theirs, AtLeast(0.75));
    loads("/blocks / nginx", blocks, theirs, AtLeast(0.75));
}

/// The server's own CPU time for a request. `SEQMARK_BENCH_BASELINE` names a `seqmark` that counts no callers.
pub fn caps() {
    let (home, old_home) = (on_disk(), on_disk());
    home.run("create s0").ok();
    let caps = "--max-per-request 1000 --max-per-minute 1000000000000 --expires 1d";
    let capped = home.run(&format!("token create capped --role issuer --pattern s* {caps}")).ok();
    let free = home.run("token create free --role issuer --pattern s*").ok();
    let cost = |server: &Served, token: &str| {
        let before = cpu_nanoseconds(server);
        let [rate, ..] = wrk_as(token, &server.url, CLIENTS, 0..1, "next");
        [(cpu_nanoseconds(server) - before) / (rate * SECONDS as f64)]
    };
    let server = home.serve("");
    let [[with], [without]] = in_turns([&|| cost(&server, &capped), &|| cost(&server, &free)]);
    ratio("CPU for a request with caps / without, ns", with, without, AtMost(1.05));
    let Some(program) = std::env::var_os("SEQMARK_BENCH_BASELINE") else {
        return println!("  counting callers: not measured, since SEQMARK_BENCH_BASELINE is not set");
    };
    let old = |line: &str| {
        let mut command = old_home.command(&program);
        command.args(line.split(' '));
        command
    };
    Ran::of(&mut old("create s0")).ok();
    let token = Ran::of(&mut old("token create free --role issuer --pattern s*")).ok();
    let baseline = old_home.serve_by(&mut old("serve --listen 127.0.0.1:0"));
    let [[ours], [theirs]] = in_turns([&|| cost(&server, &capped), &|| cost(&baseline, &token)]);
    ratio("counted and capped / the baseline, ns", ours, theirs, AtMost(1.05));
}

pub fn block_size_1() {
    let (home, port) = (on_disk(), free_port());
    let mut redis = home.command("redis-server");
    let _redis = Running::start(
        redis
            .arg(in_repository("tests/peers/redis.conf"))
            .args(["--port", &port.to_string()])
            .stdout(Stdio::null()),
    );
    await_port(port);
    let mariadb = MysqlServer::mariadb(on_disk(), &[]);
    home.run("create s0 --block-size 1").ok();
    let server = home.serve("");
    let [ours, redis, rows] =
        in_turns([&|| wrk(&server.url, 1), &|| redis_incrby(port), &|| mariadb_row_updates(&mariadb)]);
    loads("block size 1 / Redis INCRBY", ours, redis, AtLeast(1.0));
    loads("block size 1 / MariaDB row updates", ours, rows, AtLeast(5.0));
}

pub fn many_sequences() {
    let (small, large) = (on_disk(), on_disk());
    small.fill(1);
    large.fill(100_000);
    let [start_up, _] = medians(|| time_start_up(&large));
    let (one, many) = (small.serve(""), large.serve(""));
    let [busy, lone] = in_turns([&|| wrk(&many.url, 1_000), &|| wrk(&one.url, 1)]);
    let page = |query| milliseconds(|| many.call(&format!("GET /v1/sequences?{query}"), "").json(200)).0;
    let queries = ["", "offset=99000", "search=999", "sort=rate&descending=true", "sort=used&offset=50000"];
    let slowest = medians(|| queries.map(page)).into_iter().fold(0.0, f64::max);
    let [overview] = medians(|| [milliseconds(|| many.call("GET /v1/overview", "").json(200)).0]);
    figure("the overview, ms", overview, AtMost(50.0));
    loads("1,000 busy of 100,000 sequences / one", busy, lone, AtLeast(0.9));
    figure("the slowest of five kinds of page, ms", slowest, AtMost(50.0));
    figure("from start to the first page, ms", start_up, AtMost(1_000.0));
    figure("peak memory, MB", peak_megabytes(&many), AtMost(200.0));
}
