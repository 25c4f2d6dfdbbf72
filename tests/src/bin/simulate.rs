//! Runs many schedules of both simulations, on every core.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result};
use seqmark_tests::simulation::{live_a_ledger, simulate};

const USAGE: &str = "usage: simulate SCHEDULES [FIRST_SEED]";

fn main() -> Result<ExitCode> {
    let number =
        |place| std::env::args().nth(place).map(|text| text.parse::<u64>().context(USAGE)).transpose();
    let (count, first) = (number(1)?.context(USAGE)?, number(2)?.unwrap_or(0));
    let (next, ids) = (AtomicU64::new(first), AtomicU64::new(0));
    let work = || {
        let seeds =
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|seed| *seed < first + count);
        let run = |seed| {
            live_a_ledger(seed).and(simulate(seed, None)).map(|issued| ids.fetch_add(issued, Relaxed)).err()
        };
        seeds.filter_map(run).next().inspect(|_| next.store(first + count, Relaxed))
    };
    let cores = std::thread::available_parallelism()?.get();
    let breaches: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads.into_iter().filter_map(|thread| thread.join().expect("no panic")).collect()
    });
    if breaches.is_empty() {
        println!(
            "{count} schedules from seed {first} kept every promise, and issued {} IDs",
            ids.into_inner()
        );
        return Ok(ExitCode::SUCCESS);
    }
    println!("{}", breaches.join("\n"));
    Ok(ExitCode::FAILURE)
}
