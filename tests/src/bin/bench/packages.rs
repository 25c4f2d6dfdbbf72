//! The packages on durable SQLite, beside their languages' UUIDs. Refills are inside the timings.

use std::process::Command;

use seqmark_tests::Ran;

use crate::measure::{medians, milliseconds, on_disk};
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{figure, ratio};

fn printed<const N: usize>(command: &mut Command) -> [f64; N] {
    let figures: Vec<_> =
        Ran::of(command).ok().split_whitespace().map(|figure| figure.parse().unwrap()).collect();
    figures.try_into().unwrap()
}

pub fn node() {
    let home = on_disk();
    home.run("create orders").ok();
    let [handle, uuids] = medians(|| printed(home.node("bench.js").arg("rates").arg(home.store())));
    ratio("a handle / crypto.randomUUID(), M/s", handle, uuids, AtLeast(2.0));
    let server = home.serve("");
    let frozen = ["frozen", &server.url, &server.process.0.id().to_string()];
    let [stall_ms] = medians(|| printed(home.node("bench.js").args(frozen)));
    figure("the event loop's longest stall while the server is frozen for 2 s, ms", stall_ms, AtMost(100.0));
}

pub fn python() {
    let home = on_disk();
    home.run("create orders").ok();
    let [iterator, by_name, uuids] = medians(|| printed(home.python_on("bench.py").arg(home.store())));
    ratio("an iterator / uuid.uuid4(), M/s", iterator, uuids, AtLeast(20.0));
    ratio("next(name) / uuid.uuid4(), M/s", by_name, uuids, AtLeast(1.0));
    let first = "import seqmark; seqmark.open('seqmark.db').next('orders')";
    let [start_ms] = medians(|| [milliseconds(|| Ran::of(home.python().args(["-c", first])).ok()).0]);
    figure("from starting Python to the first ID, ms", start_ms, AtMost(300.0));
}

pub fn go() {
    let home = on_disk();
    home.run("create orders").ok();
    let [ours, uuids] = medians(|| printed(home.go("bench").arg(home.store())));
    ratio("Next / uuid.New(), M/s", ours, uuids, AtLeast(10.0));
}

/// JMH takes its own mean.
pub fn java() {
    const BLOCK_SIZE: &str = "10000000";
    let home = on_disk();
    home.run(&format!("create orders --block-size {BLOCK_SIZE}")).ok();
    let [one, one_of_cosid, uuids, two, two_of_cosid, _] =
        printed(home.java("checks.Speed").env("BLOCK_SIZE", BLOCK_SIZE));
    ratio("one thread / CosId's segment chain, M/s", one, one_of_cosid, AtLeast(1.0));
    ratio("two threads / CosId's segment chain, M/s", two, two_of_cosid, AtLeast(2.0));
    ratio("one thread / UUID.randomUUID(), M/s", one, uuids, AtLeast(1.0));
}
