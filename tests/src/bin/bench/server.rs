//! The server on SQLite, with a token on every request.

use std::net::TcpStream;
use std::process::Stdio;
use std::time::Instant;

use seqmark_tests::{MariaDb, Running, eventually, free_port, in_repository};

use crate::Goal::{AtLeast, AtMost};
use crate::load::{mariadb_row_updates, redis_incrby, wrk};
use crate::{figure, medians, on_disk, ratio};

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
    let [rate, p50, p99, peer_rate, peer_p50, peer_p99] = medians(|| {
        let ([a, b, c], [x, y, z]) = (wrk(&server.url, 1), wrk(&format!("http://127.0.0.1:{port}"), 1));
        [a, b, c, x, y, z]
    });
    // SIGKILL would leave its workers running.
    nginx.signal("TERM");
    nginx.0.wait().unwrap();
    ratio("auto blocks / nginx, requests/s", rate, peer_rate, AtLeast(0.9));
    ratio("p99 / nginx's, µs", p99, peer_p99, AtMost(2.0));
    println!("  p50 and nginx's, µs: {p50} and {peer_p50}");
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
    let mariadb = MariaDb::start(on_disk(), &[]);
    home.run("create s0 --block-size 1").ok();
    let server = home.serve("");
    let [rate, p50, p99, redis, rows] = medians(|| {
        let [rate, p50, p99] = wrk(&server.url, 1);
        [rate, p50, p99, redis_incrby(port), mariadb_row_updates(&mariadb)]
    });
    ratio("block size 1 / Redis INCRBY, requests/s", rate, redis, AtLeast(1.0));
    ratio("block size 1 / MariaDB row updates, requests/s", rate, rows, AtLeast(5.0));
    println!("  p50 and p99, µs: {p50} and {p99}");
}

pub fn many_sequences() {
    let (small, large) = (on_disk(), on_disk());
    small.fill(1);
    large.fill(100_000);
    let milliseconds = |began: Instant| began.elapsed().as_secs_f64() * 1e3;
    let [start_up] = medians(|| {
        let began = Instant::now();
        large.serve("").call("GET /v1/sequences", "").json(200);
        [milliseconds(began)]
    });
    let (one, many) = (small.serve(""), large.serve(""));
    let [rate, one_rate, page] = medians(|| {
        let (rate, one_rate) = (wrk(&many.url, 1_000)[0], wrk(&one.url, 1)[0]);
        let page = |query| {
            let began = Instant::now();
            assert_eq!(many.call(&format!("GET /v1/sequences?{query}"), "").status, 200);
            milliseconds(began)
        };
        let pages = ["", "offset=99000", "search=999", "sort=rate&descending=true", "sort=used&offset=50000"]
            .map(page);
        [rate, one_rate, pages.into_iter().fold(0.0, f64::max)]
    });
    let status = std::fs::read_to_string(format!("/proc/{}/status", many.process.0.id())).unwrap();
    let peak: f64 =
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    ratio("1,000 busy of 100,000 sequences / one, requests/s", rate, one_rate, AtLeast(0.9));
    figure("the slowest of five kinds of page, ms", page, AtMost(50.0));
    figure("from start to the first page, ms", start_up, AtMost(1_000.0));
    figure("peak memory, MB", peak / 1e3, AtMost(200.0));
}
