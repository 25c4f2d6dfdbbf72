//! The commands that stream, and how all that reads a file grows with it.

use std::fs::File;
use std::io::{BufWriter, Write};

use seqmark_tests::{Sandbox, program};

use crate::measure::{in_turns, milliseconds, on_disk, time_command, time_seqmark, time_start_up};
use crate::report::Goal::AtMost;
use crate::report::{figure, ratio};

/// Ten times the work may cost this many times as much, which allows for sorting and for noise.
const GROWTH_MAX: f64 = 12.0;

/// A sandbox with the sequence `t`, and a file called `input`.
fn with_input(head: &str, lines: u32, line: fn(u32) -> String) -> Sandbox {
    let home = on_disk();
    home.run("create t").ok();
    let mut file = BufWriter::new(File::create(home.path("input")).unwrap());
    [head.into()].into_iter().chain((0..lines).map(line)).for_each(|text| writeln!(file, "{text}").unwrap());
    file.into_inner().unwrap().sync_all().unwrap();
    home
}

fn with_csv(rows: u32) -> Sandbox {
    with_input("customer,day,amount,city", rows, |row| {
        format!(
            "customer-{},2025-03-{:02},{}.{:02},Rotterdam",
            row % 99_991,
            row % 28 + 1,
            row % 977,
            row % 100
        )
    })
}

pub fn next() {
    let home = on_disk();
    let ours = || time_seqmark(&on_disk(), "next orders --create -n 100000000");
    let [ours, seq] = in_turns([&ours, &|| time_command(&home, "seq", &["100000000"])]);
    ratio("seqmark next -n 100000000 / seq, ms", ours[0], seq[0], AtMost(1.0));
    figure("peak memory, MB", ours[1], AtMost(100.0));
}

pub fn one_id() {
    let home = on_disk();
    home.run("create orders").ok();
    let hundred = |line| [milliseconds(|| (0..100).for_each(|_| drop(home.run(line).ok()))).0];
    let [[next], [list]] = in_turns([&|| hundred("next orders"), &|| hundred("list")]);
    ratio("100 runs of seqmark next / of seqmark list, ms", next, list, AtMost(3.0));
}

pub fn stamp() {
    let home = with_csv(10_000_000);
    let mawk = || time_command(&home, "mawk", &[r#"{print NR "," $0}"#, "input"]);
    let [ours, mawk] = in_turns([&|| time_seqmark(&home, "stamp input --sequence t"), &mawk]);
    ratio("stamping 10,000,000 rows / mawk, ms", ours[0], mawk[0], AtMost(1.0));
    let pipe = r#"for _ in $(seq $((10000000000 / $(wc -c <input) + 1))); do cat input; done | "$0" stamp --sequence t"#;
    let [_, megabytes] = time_command(&home, "sh", &["-c", pipe, program("seqmark").to_str().unwrap()]);
    figure("peak memory for 10 GB, in one run, MB", megabytes, AtMost(100.0));
}

fn grows(what: &str, size: u32, prepare: impl Fn(u32) -> Sandbox, run: impl Fn(&Sandbox) -> [f64; 2]) {
    let (large, small) = (prepare(10 * size), prepare(size));
    let [large, small] = in_turns([&|| run(&large), &|| run(&small)]);
    ratio(&format!("{what}, {} / {size}, ms", 10 * size), large[0], small[0], AtMost(GROWTH_MAX));
    ratio("  peak MB", large[1], small[1], AtMost(GROWTH_MAX));
}

pub fn ten_times_the_size() {
    let command = |line: &'static str| move |home: &Sandbox| time_seqmark(home, line);
    let json = |rows| with_input("", rows, |row| format!(r#"{{"customer": {row}, "city": "Rotterdam"}}"#));
    let script = |rows| with_input("", rows, |row| format!("INSERT INTO t (a, b) VALUES ({row}, 'x');"));
    let insert =
        |rows| with_input("INSERT INTO t (a, b) VALUES (0, 'x')", rows, |row| format!(", ({row}, 'x')"));
    let names = |rows| with_input("name,next", rows, |row| format!("s{row},{row}1"));
    let store = |sequences| {
        let home = on_disk();
        home.fill(sequences);
        home.run("backup input").ok();
        home
    };
    let into_new_store = |line: &'static str| {
        move |home: &Sandbox| time_seqmark(home, &format!("{line} --store {}.db", fastrand::u64(..)))
    };
    let partition = "stamp input --sequence t --partition-by customer --partitions 8 -o {partition}";
    grows("stamp and partition, CSV rows", 500_000, with_csv, command(partition));
    grows("stamp, JSON rows", 500_000, json, command("stamp input --sequence t"));
    grows("sql, statements", 200_000, script, command("sql input --auto-increment t.id"));
    grows("sql, rows of one INSERT", 200_000, insert, command("sql input --auto-increment t.id"));
    grows("import csv, sequences", 10_000, names, into_new_store("import csv input"));
    grows("restore, sequences", 10_000, store, into_new_store("restore input --margin 1 --as-copy"));
    grows("backup, sequences", 10_000, store, command("backup saved"));
    grows("list, sequences", 10_000, store, command("list"));
    grows("a server's start, sequences", 10_000, store, time_start_up);
}
