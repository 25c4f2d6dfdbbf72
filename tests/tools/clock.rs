//! Time-ordered IDs while the system's clock is wrong.

use seqmark_tests::{Ran, Sandbox, assert_rising_and_unique, program};

/// Runs the command with its clock moved by an offset such as `+2h`, or set to `@` and a time in UTC.
fn run_at(home: &Sandbox, clock: &str, line: &str) -> Ran {
    let mut faketime = home.command("faketime");
    faketime.env("TZ", "UTC").args(["--exclude-monotonic", "-f", clock]).arg(program("seqmark"));
    Ran::of(faketime.args(line.split(' ')))
}

#[test]
fn a_clock_that_goes_back_across_restarts_repeats_nothing() {
    let home = Sandbox::default();
    home.run("create events --kind time").ok();
    let draw = |offset| {
        let printed = run_at(&home, offset, "next events -n 10000").ok();
        printed.lines().map(|id| id.parse().unwrap()).collect::<Vec<i64>>()
    };
    let runs = ["+0", "-1s", "+0", "-1d", "+1d", "+0"].map(draw);
    assert!((runs[4][0] - runs[3][0]) >> 22 > 80_000_000, "the clock was not faked");
    assert_eq!(assert_rising_and_unique([runs.concat()]).len(), 60_000);
}

#[test]
fn a_tidemark_that_is_ahead_of_the_clock_is_told_of_and_outlives_the_loss_of_its_store() {
    let home = Sandbox::without_witness();
    home.run("create events --kind time").ok();
    run_at(&home, "+600s", "next events").ok();
    assert!(home.run("show events").err.contains("seconds ahead of this clock"));
    home.run("backup saved").ok();
    let draw = |store: &str| {
        home.run(&format!("next events -n 10000 {store}"))
            .ok()
            .lines()
            .map(|id| id.parse().unwrap())
            .collect::<Vec<i64>>()
    };
    let before = draw("");
    home.run("restore saved --margin 10000 --store new.db").ok();
    home.run(&format!("advance events --past {} --store new.db", before[9_999])).ok();
    std::fs::remove_file(home.path("saved.restored")).unwrap();
    home.run("restore saved --margin 10000 --store newer.db").ok();
    assert_rising_and_unique([[before, draw("--store newer.db")].concat()]);
}

#[test]
fn a_ledger_whose_start_was_raised_after_midnight_is_restored_with_nothing_missing() {
    let home = Sandbox::default();
    let run = |time, line| run_at(&home, time, line).ok();
    let (before, after) = ("@2026-03-01 23:58:00", "@2026-03-02 00:02:00");
    run(before, "create inv --ledger --format {yy}{month}{day}-{n} --reset daily --time-zone UTC");
    run(before, "next inv --key a");
    for line in ["alter inv --start 50", "backup saved", "restore saved --margin 10 --as-copy --store new.db"]
    {
        run(after, line);
    }
    let ledger = run(after, "ledger inv --store new.db");
    assert!(ledger.contains("260301-2 to 260301-59") && !ledger.contains("missing"), "{ledger}");
}

#[test]
fn a_margin_below_a_ledgers_start_leaves_nothing_missing_when_that_is_lowered() {
    let home = Sandbox::default();
    let run = |line| run_at(&home, "@2026-03-02 00:02:00", line).ok();
    run("create inv --ledger --format {yy}{month}{day}-{n} --reset daily --time-zone UTC");
    for line in ["backup saved", "alter inv --start 200", "restore saved --margin 17", "alter inv --start 1"]
    {
        run(line);
    }
    assert_eq!(run_at(&home, "@2026-03-01 23:59:00", "next inv --key a").ok(), "260301-200");
    assert!(!run("ledger inv").contains("missing"));
}

#[test]
fn a_margin_covers_the_day_of_a_time_zone_that_was_changed_before_it() {
    for (zone, other, day) in
        [("Asia/Tokyo", "Pacific/Honolulu", "260302"), ("Pacific/Honolulu", "Asia/Tokyo", "260301")]
    {
        let home = Sandbox::without_witness();
        let run = |line: &str| run_at(&home, "@2026-03-02 03:00:00", line).ok();
        let create =
            format!("create inv --format {{yy}}{{month}}{{day}}-{{n}} --reset daily --time-zone {zone}");
        run(&create);
        // The other zone's day is the later, or this one has yet to be drawn from.
        let drawn = if zone == "Asia/Tokyo" { 0 } else { run("next inv").lines().count() };
        run(&format!("alter inv --time-zone {other}"));
        run("recover --margin 100");
        run(&format!("alter inv --time-zone {zone}"));
        assert_eq!(run("next inv"), format!("{day}-{}", 101 + drawn));
    }
}

#[test]
fn a_ledger_that_is_switched_on_accounts_for_the_days_before() {
    let home = Sandbox::default();
    let run = |time, line| run_at(&home, time, line).ok();
    let (first, later) = ("@2026-03-01 12:00:00", "@2026-03-09 12:00:00");
    run(first, "create inv --format {yy}{month}{day}-{n} --reset daily --time-zone UTC");
    run(first, "next inv -n 3");
    run(later, "next inv");
    run(later, "alter inv --ledger");
    assert_eq!(run(first, "next inv --key a"), "260301-4");
    let ledger = run(later, "ledger inv --csv");
    assert!(
        ledger.contains("earlier") && ledger.contains("260301-3") && !ledger.contains("missing"),
        "{ledger}"
    );
}

#[test]
fn usage_is_kept_by_the_minute_for_three_hours_and_by_the_hour_for_fourteen_days() {
    let home = Sandbox::default();
    // A stretch is pruned as a later one closes, so each time is drawn at twice.
    let kept_after = |offsets: [&str; 2]| {
        for offset in offsets {
            run_at(&home, offset, "next a --create").ok();
        }
        let usage = seqmark_api::Operations::usage(&home.database(), &seqmark_tests::name("a")).unwrap();
        (usage.minutes.len(), usage.hours.len())
    };
    assert_eq!(kept_after(["+0h", "+2h"]), (2, 2));
    assert_eq!(kept_after(["+4h", "+6h"]), (3, 4));
    assert_eq!(kept_after(["+339h", "+341h"]), (2, 4));
}
