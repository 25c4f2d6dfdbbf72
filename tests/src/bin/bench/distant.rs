//! Servers whose database is some milliseconds away, with block size 1.

use std::ops::Range;
use std::thread;
use std::time::Duration;

use seqmark_tests::{DatabaseServer, MysqlServer, Postgres, Relay, Sandbox, Served, eventually};

use crate::load::{Load, wrk_with};
use crate::measure::{in_turns, medians, milliseconds, on_disk};
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{figure, loads};

const LATENCY_MS: u32 = 10;
const CALLERS: usize = 16;
const IMPORTED_NAMES: u32 = 20_000;

pub fn postgres() {
    measure(&Postgres::start(on_disk(), &[]));
}

pub fn mariadb() {
    measure(&MysqlServer::mariadb(on_disk(), &[]));
}

/// Loads some servers at once. Their rates are added, and their worst latencies kept.
fn together(servers: &[Served], sequences: impl Fn(u32) -> Range<u32> + Sync) -> Load {
    thread::scope(|scope| {
        let load = |(place, server): (u32, &Served)| {
            let (url, sequences) = (server.url.clone(), sequences(place));
            scope.spawn(move || wrk_with(&url, CALLERS, sequences, "next"))
        };
        let loads: Vec<_> = (0..).zip(servers).map(load).collect();
        loads
            .into_iter()
            .map(|load| load.join().unwrap())
            .fold([0.0; 3], |a, b| [a[0] + b[0], a[1].max(b[1]), a[2].max(b[2])])
    })
}

fn measure(database: &impl DatabaseServer) {
    let (home, link) =
        (on_disk(), Relay::distant(&database.address(), Duration::from_millis(LATENCY_MS.into())));
    let store = format!("--store {}", database.url_through(&link.address));
    home.run(&format!("init {store}")).ok();
    let servers = [(); 3].map(|()| home.serve(&store));
    for place in 0..17 {
        servers[0].create(&format!(r#"{{"name": "s{place}", "block_size": 1}}"#));
    }
    let [one, sixteen, apart, shared] = in_turns([
        &|| together(&servers[..1], |_| 0..1),
        &|| together(&servers[..1], |_| 0..16),
        &|| together(&servers, |place| place..place + 1),
        &|| together(&servers, |_| 0..1),
    ]);
    loads("16 sequences / one", sixteen, one, AtLeast(0.7));
    loads("three servers on their own sequences / one server", apart, one, AtLeast(2.5));
    loads("three servers on one sequence / one server", shared, one, AtLeast(0.8));
    let [worst_ms] = medians(|| [worst_wait_ms(&home, &store, &servers)]);
    figure(
        "an unrelated draw's worst wait during an import, in round trips",
        worst_ms / f64::from(LATENCY_MS),
        AtMost(25.0),
    );
}

/// A refusal ends the benchmark.
fn worst_wait_ms(home: &Sandbox, store: &str, servers: &[Served]) -> f64 {
    let batch = fastrand::u32(..);
    home.write(
        "many.csv",
        (0..IMPORTED_NAMES)
            .fold("name,next\n".to_owned(), |text, place| text + &format!("i{batch}-{place},500\n")),
    );
    thread::scope(|scope| {
        let import = scope.spawn(|| home.run(&format!("import csv many.csv {store}")).ok());
        let mut worst_ms = 0.0_f64;
        eventually("the import ends", || {
            let busy = scope.spawn(|| wrk_with(&servers[0].url, CALLERS, 0..16, "next"));
            while !busy.is_finished() {
                worst_ms = worst_ms.max(milliseconds(|| servers[1].next("s16")).0);
            }
            import.is_finished().then_some(worst_ms)
        })
    })
}
