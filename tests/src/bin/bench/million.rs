//! A store with a million sequences.

use std::ffi::OsStr;

use seqmark_tests::{Sandbox, program};

use crate::measure::{earlier_release, in_turns, on_disk, time_command, time_seqmark};
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{figure, ratio};

const IMPORT: &str = "import csv many.csv";

fn with_csv() -> Sandbox {
    let home = on_disk();
    let rows = (0..1_000_000).map(|place| format!("s{place},500\n"));
    home.write("many.csv", "name,next\n".to_owned() + &String::from_iter(rows));
    home
}

/// Once, since it is the memory that is measured.
pub fn memory() {
    let home = with_csv();
    for line in
        [IMPORT, "list", "backup saved", "restore saved", "restore saved --margin 1 --as-copy --store new.db"]
    {
        let [took_ms, peak] = time_seqmark(&home, line);
        figure(&format!("{line}, in {:.0} s: peak memory, MB", took_ms / 1e3), peak, AtMost(200.0));
    }
}

pub fn speed() {
    let Some(old) = earlier_release() else { return };
    let round = |program: &OsStr, flag: &str| {
        let home = with_csv();
        let restore = format!("restore saved --margin 1 --store new.db {flag}");
        [IMPORT, "backup saved", &restore]
            .map(|line| time_command(&home, program, &Vec::from_iter(line.split_whitespace()))[0] / 1e3)
    };
    let [ours, theirs] = in_turns([&|| round(program("seqmark").as_ref(), "--as-copy"), &|| round(&old, "")]);
    ratio("import csv: 1.1.0 / this release, s", theirs[0], ours[0], AtLeast(3.0));
    ratio("restore to a new store: 1.1.0 / this release, s", theirs[2], ours[2], AtLeast(3.0));
}
