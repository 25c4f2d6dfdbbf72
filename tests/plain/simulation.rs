//! Short runs of the simulation. The program `simulate` makes long ones.

use seqmark_tests::simulation::{Bug, heal, live_a_ledger, simulate};

#[test]
fn no_seed_breaks_a_promise() {
    let run = |seed| simulate(seed, None).unwrap_or_else(|breach| panic!("{breach}"));
    assert!((0..2_000).map(run).sum::<u64>() > 50_000);
}

#[test]
fn a_seed_replays_its_schedule() {
    assert!((0..20).all(|seed| simulate(seed, None) == simulate(seed, None)));
    assert!((0..20).all(|seed| heal(seed, None) == heal(seed, None)));
}

#[test]
fn each_planted_bug_is_found_to_repeat_an_id() {
    for bug in [Bug::NoCondition, Bug::EarlyReply, Bug::NoLineage, Bug::LostCell, Bug::LostWitness] {
        let repeats = |seed| simulate(seed, Some(bug)).is_err_and(|breach| breach.contains("was repeated"));
        assert!((0..2_000).any(repeats), "{bug:?}");
    }
}

#[test]
fn no_rewind_that_is_healed_or_recovered_with_no_margin_breaks_a_promise() {
    let all: Vec<_> =
        (0..500).map(|seed| heal(seed, None).unwrap_or_else(|breach| panic!("{breach}"))).collect();
    // A server draws from memory past another process, and one has its witness replaced while it runs.
    for seed in [168_646, 630_744] {
        heal(seed, None).unwrap_or_else(|breach| panic!("{breach}"));
    }
    assert!(all.iter().filter(|each| each.healings > 0).count() > 50);
    assert!(all.iter().filter(|each| each.recoveries > 0).count() > 50);
}

#[test]
fn each_false_assumption_of_the_roll_is_found_to_break_a_promise() {
    // About one seed in a thousand finds each, so the search starts at one that has.
    for (bug, first) in [(Bug::NoSync, 150), (Bug::Impatient, 1_314), (Bug::SameFile, 1_874)] {
        assert!((first..first + 5_000).any(|seed| heal(seed, Some(bug)).is_err()), "{bug:?}");
    }
}

#[test]
fn whatever_is_done_to_a_ledger_it_lists_nothing_as_missing() {
    let run = |seed| live_a_ledger(seed).unwrap_or_else(|breach| panic!("{breach}"));
    // Few seeds restore the rows of a ledger that had another reset.
    let rare = [44_566, 94_946];
    let (lines, reconcilings): (Vec<_>, Vec<_>) = (0..1_000).chain(rare).map(run).unzip();
    assert!(lines.iter().sum::<usize>() > 50_000 && reconcilings.iter().sum::<usize>() > 10_000);
}
