//! Time-ordered IDs while the system's clock is wrong.

use seqmark_tests::{Ran, Sandbox, assert_rising_and_unique, program};

#[test]
fn a_clock_that_goes_back_across_restarts_repeats_nothing() {
    let home = Sandbox::default();
    home.run("create events --kind time").ok();
    let draw = |offset| {
        let mut faketime = home.command("faketime");
        faketime.args(["--exclude-monotonic", "-f", offset]).arg(program("seqmark"));
        let printed = Ran::of(faketime.args(["next", "events", "-n", "10000"])).ok();
        printed.lines().map(|id| id.parse().unwrap()).collect::<Vec<i64>>()
    };
    let runs = ["+0", "-1s", "+0", "-1d", "+1d", "+0"].map(draw);
    assert!((runs[4][0] - runs[3][0]) >> 22 > 80_000_000, "the clock was not faked");
    assert_eq!(assert_rising_and_unique([runs.concat()]).len(), 60_000);
}
