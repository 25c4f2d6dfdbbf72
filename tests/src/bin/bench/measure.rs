//! Rounds, medians and timing.

use std::ffi::{OsStr, OsString};
use std::process::Stdio;
use std::time::Instant;

use seqmark_tests::{Ran, Sandbox, Served};

/// Each figure is the median of this many rounds, in which the contenders take turns.
const ROUNDS: usize = 5;

/// A sandbox on a real disk.
pub fn on_disk() -> Sandbox {
    Sandbox::within(std::env::var_os("SEQMARK_BENCH_DISK").expect("use tests/bench"))
}

/// The median of each of the figures of each contender.
pub fn in_turns<const C: usize, const N: usize>(contenders: [&dyn Fn() -> [f64; N]; C]) -> [[f64; N]; C] {
    let rounds = [(); ROUNDS].map(|()| contenders.map(|run| run()));
    std::array::from_fn(|contender| {
        std::array::from_fn(|figure| {
            let mut values = rounds.map(|round| round[contender][figure]);
            values.sort_by(f64::total_cmp);
            values[ROUNDS / 2]
        })
    })
}

/// The median of each of the figures that a round gives.
pub fn medians<const N: usize>(round: impl Fn() -> [f64; N]) -> [f64; N] {
    in_turns([&round])[0]
}

/// Release 1.1.0's command, if the environment names it.
pub fn earlier_release() -> Option<OsString> {
    let command = std::env::var_os("SEQMARK_BENCH_EARLIER");
    if command.is_none() {
        println!("  not measured, since SEQMARK_BENCH_EARLIER does not name release 1.1.0's command");
    }
    command
}

pub fn milliseconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let (began, result) = (Instant::now(), work());
    (began.elapsed().as_secs_f64() * 1e3, result)
}

/// Runs a command under GNU time with its output thrown away. Returns milliseconds and peak megabytes.
pub fn time_command(home: &Sandbox, program: impl AsRef<OsStr>, arguments: &[&str]) -> [f64; 2] {
    let mut command = home.command("/usr/bin/time");
    command.args(["-f", "%M", "-o", "peak"]).arg(program).args(arguments).stdout(Stdio::null());
    let (took, _) = milliseconds(|| Ran::of(&mut command).ok());
    [took, home.read("peak").trim().parse::<f64>().expect("kilobytes") / 1e3]
}

/// The same for a line of `seqmark`'s arguments.
pub fn time_seqmark(home: &Sandbox, line: &str) -> [f64; 2] {
    time_command(home, seqmark_tests::program("seqmark"), &line.split(' ').collect::<Vec<_>>())
}

pub fn peak_megabytes(server: &Served) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.0.id())).unwrap();
    status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1e3
}

/// How long all of a server's threads have run.
pub fn cpu_nanoseconds(server: &Served) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{}/task", server.process.0.id())).unwrap();
    let stats =
        threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    stats.map(|stat| stat.split(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

/// Starts a server. Returns milliseconds to the first page of its list, and peak megabytes.
pub fn time_start_up(home: &Sandbox) -> [f64; 2] {
    let (took, server) = milliseconds(|| {
        let server = home.serve("");
        server.call("GET /v1/sequences", "").json(200);
        server
    });
    [took, peak_megabytes(&server)]
}
