//! Every comparison, each beside its peer in one run. Use `tests/bench`.

mod databases;
mod frames;
mod in_process;
mod load;
mod server;

use seqmark_tests::Sandbox;

/// Each figure is the median of this many rounds, in which the contenders take turns.
const ROUNDS: usize = 5;

const GROUPS: &[(&str, fn())] = &[
    ("handle", in_process::handle),
    ("call", in_process::call),
    ("stream", in_process::stream),
    ("http", server::auto_blocks),
    ("durable", server::block_size_1),
    ("many", server::many_sequences),
    ("postgres", databases::postgres),
    ("mariadb", databases::mariadb),
    ("frames", frames::scrolling),
];

fn main() -> anyhow::Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    if let Some(unknown) = wanted.iter().find(|wanted| GROUPS.iter().all(|(name, _)| name != wanted)) {
        anyhow::bail!(
            "{unknown} is not one of {:?}",
            GROUPS.iter().map(|(name, _)| name).collect::<Vec<_>>()
        );
    }
    for (name, run) in
        GROUPS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("\n{name}");
        run();
    }
    Ok(())
}

/// A sandbox on a real disk.
fn on_disk() -> Sandbox {
    Sandbox::within(std::env::var_os("SEQMARK_BENCH_DISK").expect("use tests/bench"))
}

/// The median of each of the figures that a round gives.
fn medians<const N: usize>(mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    std::array::from_fn(|figure| {
        let mut values: Vec<_> = rounds.iter().map(|round| round[figure]).collect();
        values.sort_by(f64::total_cmp);
        values[ROUNDS / 2]
    })
}

enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

fn verdict(value: f64, goal: &Goal) -> String {
    let (sign, bound, met) = match *goal {
        Goal::AtLeast(bound) => (">=", bound, value >= bound),
        Goal::AtMost(bound) => ("<=", bound, value <= bound),
    };
    format!("target {sign} {bound}: {}", if met { "met" } else { "MISSED" })
}

fn ratio(what: &str, ours: f64, theirs: f64, goal: Goal) {
    println!("  {what}: {ours:.1} / {theirs:.1} = {:.2} ({})", ours / theirs, verdict(ours / theirs, &goal));
}

fn figure(what: &str, value: f64, goal: Goal) {
    println!("  {what}: {value:.1} ({})", verdict(value, &goal));
}

/// Runs a command under GNU time with its output thrown away. Returns milliseconds and peak megabytes.
fn time_command(home: &Sandbox, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> [f64; 2] {
    let mut command = home.command("/usr/bin/time");
    command.args(["-f", "%M", "-o", "peak"]).arg(program).args(arguments).stdout(std::process::Stdio::null());
    let began = std::time::Instant::now();
    seqmark_tests::Ran::of(&mut command).ok();
    [began.elapsed().as_secs_f64() * 1e3, home.read("peak").trim().parse::<f64>().expect("kilobytes") / 1e3]
}
