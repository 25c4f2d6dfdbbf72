use crate::*;

/// The next ID after a backup, taken after `before`, is restored over the store after `since`.
fn next_after(settings: &str, before: &[&str], since: Option<&[&str]>, margin: u64) -> String {
    let store = Memory::with(settings);
    let run = |steps: &[&str]| {
        steps.iter().for_each(|step| drop(store.step(step).unwrap()));
        store.slot.borrow().clone().unwrap()
    };
    let (backup, live) = (run(before), since.map(run));
    let Some(merged) = backup.clone().restored_from(0, live.as_ref(), margin, 0) else {
        return "left alone".into();
    };
    let next = |record: &Record| record.sequence().map(|sequence| sequence.next);
    assert_eq!(
        next(&backup.restored_from(0, Some(&merged), margin, 0).unwrap()),
        next(&merged),
        "a second restore moves nothing"
    );
    store.slot.replace(Some(merged));
    store.step("1").unwrap_or_else(|error| error.code.as_str().into())
}

#[test]
fn a_restore_takes_whichever_is_further_on() {
    assert_eq!(next_after("", &["5"], Some(&["100"]), 0), "106");
    assert_eq!(next_after("", &["5"], Some(&["100"]), 1_000), "1006");
    assert_eq!(next_after("", &["5"], Some(&["restart reuse"]), 0), "6");
    assert_eq!(next_after("", &["5"], Some(&["100", "delete"]), 0), "106");
    assert_eq!(next_after("", &["5", "delete"], Some(&["create", "1"]), 0), "7");
    assert_eq!(next_after("start=5", &["5"], Some(&["restart reuse", "alter step=-1"]), 0), "left alone");
}

#[test]
fn a_margin_counts_ids_and_covers_sequences_that_were_unused() {
    assert_eq!(next_after("step=-10", &["2"], None, 100), "-1021");
    assert_eq!(next_after("", &[], None, 100), "101");
    assert_eq!(next_after("max=50", &["5"], None, 100), "exhausted");
}

#[test]
fn a_margin_outlasts_a_bound_that_is_widened_again() {
    let store = Memory::with("max=100");
    store.step("90").unwrap();
    store.slot.replace(store.slot.take().unwrap().restored_from(0, None, 1_000, 0));
    store.step("alter max=100000").unwrap();
    assert_eq!(store.step("1").unwrap(), "1091");
}

#[test]
fn a_definition_that_does_not_cycle_is_not_brought_back_over_a_wrap() {
    assert_eq!(next_after("max=5", &["2"], Some(&["alter cycle", "3", "1", "delete"]), 0), "exhausted");
    assert_eq!(next_after("", &["2"], Some(&["alter cycle max=5", "3", "1", "delete"]), 0), "exhausted");
    assert_eq!(next_after("max=5", &["2"], Some(&["alter cycle", "1", "delete"]), 0), "4");
    assert_eq!(next_after("max=5 cycle", &["5", "1"], Some(&["alter cycle=off reuse"]), 0), "2");

    // The other way round: the store is behind, and the backup has the wrap.
    let store = Memory::with("max=5");
    let behind = store.slot.borrow().clone();
    ["alter cycle", "5", "1"].iter().for_each(|step| drop(store.step(step).unwrap()));
    let merged = store.slot.take().unwrap().restored_from(0, behind.as_ref(), 1, 0).unwrap();
    assert_eq!(merged.sequence().unwrap().next, None);
}
