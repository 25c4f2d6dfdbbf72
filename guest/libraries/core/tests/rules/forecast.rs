use crate::*;

fn after(settings: &str, step: &str, trend: f64) -> Sequence {
    let store = Memory::with(settings);
    store.step(step).unwrap();
    Sequence { activity: Some(Activity { trend, ..Activity::default() }), ..store.sequence() }
}

#[test]
fn share_used_is_measured_from_the_start() {
    assert_eq!(after("max=100", "25", 0.0).used(), 0.25);
    assert_eq!(after("step=-2 start=0 min=-198", "50", 0.0).used(), 0.5);
    let roomy = after("min=MIN start=1", "5", 0.0);
    assert!(roomy.used() < 1e-15 && roomy.warning().is_none());
}

#[test]
fn a_ceiling_is_warned_of_well_before_and_with_a_date() {
    let int = "warn=2147483647";
    assert_eq!(after(int, "1000", 1.0).warning(), None);
    assert_eq!(after(int, "1700000000", 0.0).warning(), Some(Warning::RunningOut));
    let fast = after(int, "483647", 1_000.0);
    assert_eq!((fast.warning(), fast.seconds_left()), (Some(Warning::RunningOut), Some(2_147_000.0)));
    assert_eq!(after(int, "2147483648", 1.0).warning(), Some(Warning::PastCeiling));
    assert_eq!(after("max=5", "5", 1.0).warning(), Some(Warning::Exhausted));
}

#[test]
fn a_cycle_does_not_run_out() {
    let cycling = after("max=5 cycle", "5", 1.0);
    assert_eq!((cycling.warning(), cycling.seconds_left()), (None, None));
}

#[test]
fn the_warning_begins_at_three_quarters_or_ninety_days_and_stops_nothing() {
    let lasting = |days: f64| after("max=1000001", "1", 1e6 / (days * 86_400.0)).warning();
    assert_eq!([after("max=100", "74", 0.0).warning(), lasting(91.0)], [None; 2]);
    assert_eq!([after("max=100", "75", 0.0).warning(), lasting(89.0)], [Some(Warning::RunningOut); 2]);
    check("warn=2", "2, 1", "1..=2, 3");
}
