//! Runs many schedules of the simulations, on every core.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use seqmark_tests::simulation::{Healed, heal, live_a_ledger, simulate};

const USAGE: &str = "usage: simulate SCHEDULES [FIRST_SEED [healing]]";

fn main() -> Result<ExitCode> {
    let number =
        |place| std::env::args().nth(place).map(|text| text.parse::<u64>().context(USAGE)).transpose();
    let (count, first, only) = (number(1)?.context(USAGE)?, number(2)?.unwrap_or(0), std::env::args().nth(3));
    ensure!(only.as_ref().is_none_or(|only| only == "healing"), USAGE);
    let (next, totals) = (AtomicU64::new(first), <[AtomicU64; 3]>::default());
    let run = |seed| {
        let others = if only.is_some() { 0 } else { live_a_ledger(seed).and(simulate(seed, None))? };
        let Healed { ids, healings, recoveries } = heal(seed, None)?;
        totals
            .iter()
            .zip([ids + others, healings, recoveries])
            .for_each(|(total, more)| _ = total.fetch_add(more, Relaxed));
        Ok::<_, String>(())
    };
    let work = || {
        let seeds =
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|seed| *seed < first + count);
        seeds.filter_map(|seed| run(seed).err()).next().inspect(|_| next.store(first + count, Relaxed))
    };
    let cores = std::thread::available_parallelism()?.get();
    let breaches: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads.into_iter().filter_map(|thread| thread.join().expect("no panic")).collect()
    });
    if breaches.is_empty() {
        let [ids, healings, recoveries] = totals.map(AtomicU64::into_inner);
        println!(
            "{count} schedules from seed {first} kept every promise: {ids} IDs, {healings} healings, and {recoveries} recoveries with no margin"
        );
        return Ok(ExitCode::SUCCESS);
    }
    println!("{}", breaches.join("\n"));
    Ok(ExitCode::FAILURE)
}
