//! Runs the checker for as long as it is asked to, with one seed after another.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use seqmark_tests::checker::{Plan, Totals};
use seqmark_tests::{DatabaseServer, Failover, Galera, MysqlServer, Postgres, Sandbox};

const USAGE: &str =
    "usage: tests/check sqlite|postgres|mariadb|galera|synchronous|lagging SECONDS [FIRST_SEED]";
/// Each seed has this long, on a new store.
const SEED_SECONDS: u64 = 30;

fn main() -> Result<ExitCode> {
    let argument = |place| std::env::args().nth(place);
    let store = argument(1).context(USAGE)?;
    let time = Duration::from_secs(argument(2).context(USAGE)?.parse().context(USAGE)?);
    let first_seed = argument(3).map_or(Ok(fastrand::u64(..1 << 32)), |seed| seed.parse()).context(USAGE)?;
    let (mut totals, mut ran) = (Totals::default(), Duration::ZERO);
    for seed in first_seed.. {
        let database: Option<Box<dyn DatabaseServer>> = match &*store {
            "sqlite" => None,
            "postgres" => Some(Box::new(Postgres::start(Sandbox::default(), &[]))),
            "mariadb" => Some(Box::new(MysqlServer::mariadb(Sandbox::default(), &[]))),
            "galera" => Some(Box::new(Galera::start())),
            "synchronous" | "lagging" => Some(Box::new(Failover::start(store == "synchronous"))),
            _ => bail!(USAGE),
        };
        let began = Instant::now();
        // Clocks straddle midnight only among sequences that reset.
        let kinds = if seed % 5 == 0 { "daily" } else { "" };
        let plan = Plan { kinds, ..Plan::new(seed, SEED_SECONDS.min(time.as_secs())) };
        if let Err(breach) = plan.run(database, &mut totals) {
            println!("{breach}");
            return Ok(ExitCode::FAILURE);
        }
        ran += began.elapsed();
        println!("seed {seed} is clean, {} s in", ran.as_secs());
        if ran >= time {
            break;
        }
    }
    println!("{totals}");
    Ok(ExitCode::SUCCESS)
}
