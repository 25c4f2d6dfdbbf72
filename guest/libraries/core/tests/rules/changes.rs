use crate::*;

#[test]
fn advance_keeps_to_the_progression_and_never_goes_back() {
    check("step=10", "to 25, 1, to 5, 1, past 51, 1", "next 31, 31, next 41, 41, next 61, 61");
    check("step=-10", "to -25, past -31", "next -31, next -41");
    check("max=10", "to 11, past 10, to 0, to 10, 1", "invalid, invalid, invalid, next 10, 10");
    check("start=0 step=3 max=10", "to 10, 1", "next none, exhausted");
}

#[test]
fn no_later_edit_undercuts_an_advance() {
    check("step=10", "3, to 30, alter step=1, 1", "1..=21, next 31, next 31, 31");
    check("start=100", "to 100, alter start=1, 1", "next 100, next 100, 100");
    check("step=MAX", "to 5, alter step=1, 1", "next none, next none, exhausted");
}

#[test]
fn editing_the_start_moves_only_forward() {
    check("", "5, alter start=100, 1, alter start=50, 1", "1..=5, next 100, 100, next 101, 101");
    check("step=10", "3, alter start=25, 2", "1..=21, next 25, 25..=35");
    check("start=1000", "alter start=100, 1", "next 100, 100");
    let store = Memory::with("start=10");
    store.step("5").unwrap();
    let outcome = store.change(Change::Alter { options: options("start=2"), version: None }).unwrap();
    assert!(outcome.notes[0].contains("moves nothing"), "{:?}", outcome.notes);
}

#[test]
fn the_direction_is_fixed_once_ids_are_reserved() {
    check("start=5", "alter step=-1, 2", "next 5, 5..=4");
    check("", "5, alter step=-1, alter step=-1 reuse", "1..=5, would-reissue, would-reissue");
    check("", "5, delete, create step=-1 start=10", "1..=5, gone, would-reissue");
}

#[test]
fn bounds_cannot_leave_the_position_outside() {
    check("", "50, alter max=49, alter max=50, alter max=51, 1", "1..=50, invalid, next none, next 51, 51");
    check("start=9 min=1 max=10 cycle", "2, 1, alter min=5", "9..=10, 1, invalid");
}

#[test]
fn a_deleted_name_carries_on() {
    check("", "5, delete, 1, delete, create, 1", "1..=5, gone, not-found, not-found, next 6, 6");
    check("", "5, delete, create start=100, delete, create", "1..=5, gone, next 100, gone, next 100");
    check("", "23, delete, create start=1 step=10", "1..=23, gone, next 31");
    check("", "create", "already-exists");
}

#[test]
fn going_back_needs_reuse_allowed() {
    check(
        "",
        "5, restart, restart reuse, 1, restart start=3 reuse, 1",
        "1..=5, would-reissue, next 1, 1, next 3, 3",
    );
    check("max=5", "restart start=6 reuse", "invalid");
    check("max=2 cycle", "2, alter cycle=off", "1..=2, next none");
    check("max=2 cycle", "2, 1, alter cycle=off, alter cycle=off reuse", "1..=2, 1, would-reissue, next 2");
    check("max=2 cycle", "2, 1, delete, create", "1..=2, 1, gone, would-reissue");
}

#[test]
fn an_edit_of_an_old_version_is_refused() {
    let store = Memory::with("");
    let alter = |settings, version| {
        store.change(Change::Alter { options: options(settings), version: Some(version) })
    };
    store.step("5").unwrap();
    assert_eq!(alter("step=2", 1).unwrap().sequence.version, 2);
    assert_eq!(alter("step=3", 1).unwrap_err().code, Code::Conflict);
}

#[test]
fn a_rewound_store_refuses_everyone_until_it_is_advanced_far_enough() {
    let store = Memory::with("block=10");
    let backup = store.slot.borrow().clone();
    let mut holder = Holder::new();
    holder.issue("orders", Purpose::Block, Ask::Exactly(Count::nearest(10)), &store).unwrap();
    store.slot.replace(backup);
    let error = holder.issue("orders", Purpose::Block, Ask::ONE, &store).unwrap_err();
    assert!(error.code == Code::StoreRewound && error.message.contains("through 10"), "{error}");
    assert_eq!(store.step("1").unwrap_err().code, Code::StoreRewound);
    assert_eq!(store.step("to 10").unwrap_err().code, Code::StoreRewound);
    assert_eq!(store.step("past 10").unwrap(), "next 11");
    assert_eq!(holder.issue("orders", Purpose::Block, Ask::ONE, &store).unwrap().first(), 11);
}

#[test]
fn autocreate_does_not_restart_a_sequence_that_the_store_has_lost() {
    let rules = Rules { list: vec![Rule::new(Pattern::parse("*").unwrap(), true)], version: None };
    let store = Memory { rules, ..Memory::default() };
    let mut holder = Holder::new();
    holder.issue("orders", Purpose::Block, Ask::ONE, &store).unwrap();
    store.slot.take();
    assert_eq!(
        holder.issue("orders", Purpose::Block, Ask::ONE, &store).unwrap_err().code,
        Code::StoreRewound
    );
    assert_eq!(store.step("1").unwrap_err().code, Code::StoreRewound);
}

#[test]
fn restarts_and_wraps_do_not_look_like_rewinds() {
    let store = Memory::with("max=2 cycle");
    let mut holder = Holder::new();
    let mut draw = || holder.issue("orders", Purpose::Block, Ask::ONE, &store).unwrap().first();
    assert_eq!([draw(), draw(), draw()], [1, 2, 1]);
    store.step("restart reuse").unwrap();
    assert_eq!(draw(), 1);
}

#[test]
fn only_a_restart_or_a_wrap_may_free_ids_and_an_older_record_always_undercuts() {
    for (settings, steps) in [
        ("", "5, alter step=2, to 40, 3, delete, create step=1, 1, restart reuse, 2"),
        ("step=-3", "4, past -90, alter min=-500, 2"),
        ("max=4 cycle", "3, 3, 1, 1"),
    ] {
        let store = Memory::with(settings);
        for step in steps.split(", ") {
            let before = store.slot.borrow().clone().unwrap();
            store.step(step).unwrap();
            let after = store.slot.borrow().clone().unwrap();
            assert_eq!((after.undercuts(&before), before.undercuts(&after)), (false, true), "{step}");
        }
    }
}
