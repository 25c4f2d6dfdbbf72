use crate::*;

fn ids(store: &Memory, count: u64) -> Vec<i64> {
    store.numbers(count).split(' ').map(|id| id.parse().unwrap()).collect()
}

/// Stores depend on these. They come from a separate implementation of the steps in `scatter.rs`.
#[test]
fn the_permutation_never_changes() {
    assert_eq!(ids(&Memory::having("kind=scattered min=1000 max=9999"), 4), [1474, 7279, 7950, 5473]);
    assert_eq!(
        ids(&Memory::having("kind=scattered"), 2),
        [4_043_437_889_705_543_850, 7_229_707_627_185_442_420]
    );
}

#[test]
fn each_value_of_a_range_comes_once_and_then_it_is_exhausted() {
    let small = (1..300).map(|span| (-7, span - 7, 1 + span % 3));
    let wide = [(1_000, 9_999, 1), (i64::MAX - 500, i64::MAX, 1), (i64::MIN, i64::MAX, 1 << 56)];
    for (min, max, step) in small.chain(wide) {
        let store = Memory::having(&format!("kind=scattered min={min} max={max} step={step} block_size=7"));
        let mut holders = [Holder::new(), Holder::new()];
        let mut drawn = Vec::new();
        for turn in 0..2 * (max.abs_diff(min) / step.unsigned_abs() + 8) {
            match holders[usize::from(turn % 2 == 0)].issue("orders", Purpose::Ids, Ask::ONE, &store) {
                Ok(block) => drawn.push(block.first()),
                Err(error) => assert_eq!(error.code, Code::Exhausted),
            }
        }
        assert!(drawn.len() < 20 || !drawn.is_sorted());
        drawn.sort_unstable();
        assert_eq!(drawn, (min..=max).step_by(step.try_into().unwrap()).collect::<Vec<_>>());
    }
}

#[test]
fn what_would_repeat_an_id_is_refused_even_across_a_delete() {
    const RANGE: &str = "kind=scattered min=10 max=99";
    let store = Memory::having("kind=scattered");
    store.set(RANGE).unwrap();
    let mut drawn = ids(&store, 40);
    assert!(["1", "past 50"].iter().all(|step| store.step(step).unwrap_err().message.contains("scattered")));
    assert!(Holder::new().issue("orders", Purpose::Block, Ask::ONE, &store).is_err());
    let refuses = |changes: [&str; 4]| changes.map(|change| store.set(change).unwrap_err().code);
    assert_eq!(refuses(["max=100", "min=9", "step=2", "min=11"]), [Code::WouldReissue; 4]);
    assert!(store.set("kind=plain").is_err());
    store.step("delete").unwrap();
    let others = ["", "kind=time", "kind=scattered", "kind=scattered min=10 max=99 step=3"];
    assert_eq!(refuses(others), [Code::WouldReissue; 4]);
    store.set(RANGE).unwrap();
    drawn.extend(ids(&store, 50));
    drawn.sort_unstable();
    assert_eq!(drawn, (10..100).collect::<Vec<_>>());

    let plain = Memory::having("");
    plain.step("1").and_then(|_| plain.step("delete")).unwrap();
    assert_eq!(plain.set(RANGE).unwrap_err().code, Code::WouldReissue);
}
