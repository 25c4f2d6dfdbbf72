use crate::*;

#[test]
fn defaults_are_those_of_postgresql() {
    check("", "1, 2", "1, 2..=3");
    check("step=-1", "1, 2", "-1, -2..=-3");
    check("min=5", "1", "5");
    check("step=-2 max=9", "2", "9..=7");
}

#[test]
fn a_start_widens_only_the_default_bounds() {
    check("start=0", "1", "0");
    check("start=-5", "1", "-5");
    check("step=-1 start=100", "2", "100..=99");
    check("", "alter start=0, 1", "next 0, 0");
    check("min=3", "alter start=0", "invalid");
}

#[test]
fn a_bad_definition_is_refused_with_its_cause() {
    for (settings, cause) in [
        ("step=0", "step cannot be 0"),
        ("min=5 max=5", "min (5) must be less than max (5)"),
        ("start=0 min=1", "the start (0) is outside the bounds"),
        ("start=11 max=10", "the start (11) is outside the bounds"),
        ("max=10 warn=11", "the ceiling to warn at (11)"),
    ] {
        let error = Definition::new(&options(settings)).unwrap_err();
        assert!(error.code == Code::Invalid && error.message.contains(cause), "{settings}: {error}");
    }
}

#[test]
fn the_last_id_is_inside_the_bound() {
    check("start=0 step=3 max=10", "1, 1, 1, 1, 1", "0, 3, 6, 9, exhausted");
    check("max=10", "8, 8, 2, 1", "1..=8, exhausted, 9..=10, exhausted");
    check("step=-3 min=-7", "3, 1", "-1..=-7, exhausted");
}

#[test]
fn the_ends_of_64_bits_are_reached_and_not_passed() {
    check("start=9223372036854775806", "2, 1", "9223372036854775806..=9223372036854775807, exhausted");
    check(
        "step=-1 start=-9223372036854775807",
        "2, 1",
        "-9223372036854775807..=-9223372036854775808, exhausted",
    );
    check(
        "start=MIN step=MAX",
        "4, 3, 1",
        "exhausted, -9223372036854775808..=9223372036854775806, exhausted",
    );
    check("start=MAX step=MIN", "2, 1", "9223372036854775807..=-1, exhausted");
    assert_eq!(Memory::with("start=MIN").sequence().left, u64::MAX);
}

#[test]
fn a_cycle_goes_back_to_its_bound_and_no_block_wraps() {
    check("start=4 min=1 max=5 cycle", "1, 1, 1", "4, 5, 1");
    check("max=5 cycle", "4, 3, 6", "1..=4, 1..=3, exhausted");
    check("step=-2 min=0 max=3 cycle", "1, 1, 1", "3, 1, 3");
}

#[test]
fn a_count_has_limits() {
    check("", "0, 1099511627777, -1, 1099511627776", "invalid, invalid, invalid, 1..=1099511627776");
}

#[test]
fn the_most_specific_autocreate_rule_decides() {
    let rule = |pattern, enabled, start| {
        Rule::new(Pattern::parse(pattern).unwrap(), enabled).with(Some(start), None, None)
    };
    let first_id = |list| {
        Memory { rules: Rules { list, version: None }, ..Memory::default() }
            .step("1")
            .map_err(|error| error.code)
    };
    assert_eq!(first_id(Rules::default().list), Err(Code::NotFound));
    assert_eq!(first_id(vec![rule("*", true, 1234)]), Ok("1234".into()));
    assert_eq!(first_id(vec![rule("*", false, 1), rule("ORD*", true, 0)]), Ok("0".into()));
    assert_eq!(first_id(vec![rule("orders*", true, 1), rule("orders", true, 2)]), Ok("2".into()));
    assert_eq!(first_id(vec![rule("orders*", false, 1), rule("orders", true, 2)]), Ok("2".into()));
    assert_eq!(first_id(vec![rule("*", true, 1), rule("o*", false, 1)]), Err(Code::NotFound));
    assert_eq!(first_id(vec![rule("o*", true, 1), rule("*s", false, 1)]), Err(Code::NotFound));
}
