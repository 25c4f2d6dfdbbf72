//! INSERTs into a supplied table, beside those into one that is not.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use seqmark_tests::{DatabaseServer, Postgres, SetOnDrop};

use crate::load::{pgbench, pgbench_latencies};
use crate::measure::{in_turns, on_disk};
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{figure, loads};

pub fn inserts() {
    let (home, database) = (on_disk(), &Postgres::start(on_disk(), &[]));
    database.sql(
        "CREATE TABLE orders (id bigserial PRIMARY KEY); CREATE TABLE native (id bigserial PRIMARY KEY)",
    );
    let supply = || home.run(&format!("supply orders --to {} --column orders.id", database.url()));
    home.run("create orders").ok();
    supply().ok();
    let _server = home.serve("");
    let [ours, theirs] =
        in_turns([&|| pgbench(database, "insert.sql"), &|| pgbench(database, "insert-native.sql")]);
    loads("a supplied table / a native one", ours, theirs, AtLeast(0.97));

    let (is_over, mut moves) = (AtomicBool::new(false), 0);
    let (_, latencies) = std::thread::scope(|scope| {
        let _stop = SetOnDrop(&is_over);
        scope.spawn(|| {
            while !is_over.load(SeqCst) {
                std::thread::sleep(Duration::from_millis(100));
                home.run(&format!("advance orders --past {}", home.run("next orders").ok())).ok();
                // The server may be quicker.
                moves += u32::from(supply().err.contains("now has"));
            }
        });
        pgbench_latencies(database, "insert.sql")
    });
    let longest = latencies.into_iter().fold(0.0, f64::max);
    figure(&format!("the slowest INSERT during {moves} moves, ms"), longest / 1e3, AtMost(100.0));
}
