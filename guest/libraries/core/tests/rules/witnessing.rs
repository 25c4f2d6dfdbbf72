use crate::*;

const STEPS: [&str; 30] = [
    "1",
    "1",
    "2",
    "7",
    "tick",
    "tick",
    "delete",
    "to 40",
    "past 90",
    "restart reuse",
    "restart start=5 reuse",
    "set start=1",
    "set step=3",
    "set step=1",
    "set step=-1 start=60 min=1",
    "set max=120",
    "set max=1000",
    "set cycle=true",
    "set cycle=false allow_reuse=true",
    "set kind=scattered max=200",
    "set kind=time",
    "set format=A{n}",
    "set format=B{n:3}",
    "set format={year}{month}{day}-{n} reset=daily",
    "set format={year}-{n} reset=yearly",
    "set format=C{n} reset=never",
    "set ledger=true",
    "set paused=true",
    "set paused=false",
    "set time_zone=Asia/Tokyo",
];

/// Each record that some random steps make of one name, in order.
fn history(rng: &mut fastrand::Rng, store: &Memory, steps: usize) -> Vec<Record> {
    let mut records: Vec<Record> = Vec::new();
    for _ in 0..steps {
        let before = store.slot.borrow().clone();
        let step = STEPS[rng.usize(..STEPS.len())];
        let done = match (step.strip_prefix("set "), step.parse()) {
            (Some(settings), _) => store.set(settings),
            (_, Ok(count)) => {
                Drawn::reserve(store, &name(), Purpose::Numbers, Count::nearest(count)).map(drop)
            }
            _ if step == "tick" => {
                store.now_ms.update(|now_ms| now_ms + (1 << rng.u8(..36)));
                Ok(())
            }
            _ => store.step(step).map(drop),
        };
        if done.is_ok() && *store.slot.borrow() != before {
            records.extend(store.slot.borrow().clone());
        }
    }
    records
}

fn seeded(seed: u64) -> (fastrand::Rng, Memory) {
    let store = Memory::default();
    store.at("2030-06-15T12:00Z");
    (fastrand::Rng::with_seed(seed), store)
}

#[test]
fn an_earlier_record_shows_no_rewind_and_a_later_one_is_brought_back_exactly() {
    let mut pairs = 0;
    for seed in 0..2_000 {
        let (mut rng, store) = seeded(seed);
        let (records, now_ms) = (history(&mut rng, &store, 25), store.now_ms.get());
        for (place, later) in records.iter().enumerate() {
            for earlier in &records[..place] {
                let shown = || format!("seed {seed}: {earlier:?} and {later:?}");
                assert!(!earlier.is_ahead_of(Some(later)) && !earlier.comes_after(later), "{}", shown());
                assert_eq!(earlier.clone().caught_up(Some(later), now_ms), None, "{}", shown());
                let merged = later.clone().caught_up(Some(earlier), now_ms).unwrap_or(earlier.clone());
                // Otherwise the place of an earlier restart may be kept, which is only a gap.
                let has_moved = later.sequence().is_some_and(|sequence| sequence.tidemark.is_some());
                let future = |record: &Record| {
                    record
                        .sequence_at(now_ms)
                        .map(|sequence| (sequence.definition, has_moved.then_some(sequence.next)))
                };
                assert_eq!(future(&merged), future(later), "{}", shown());
                pairs += 1;
            }
        }
    }
    assert!(pairs > 30_000, "{pairs}");
}

#[test]
fn two_histories_merge_into_a_record_that_neither_is_ahead_of() {
    for seed in 0..10_000 {
        let (mut rng, store) = seeded(seed);
        history(&mut rng, &store, usize::try_from(seed % 6).unwrap());
        let fork = store.slot.borrow().clone();
        let Some(witnessed) = history(&mut rng, &store, 6).pop() else { continue };
        store.slot.replace(fork);
        let Some(live) = history(&mut rng, &store, 6).pop() else { continue };
        let now_ms = store.now_ms.get();
        let merged = witnessed.clone().caught_up(Some(&live), now_ms).unwrap_or(live.clone());
        let shown = format!("seed {seed}: {witnessed:?} and {live:?} gave {merged:?}");
        assert!(!merged.undercuts(&live) && !witnessed.is_ahead_of(Some(&merged)), "{shown}");
        let is_safe = |other: &Record| merged.has_clashed() || !merged.clashes_with(other);
        assert!(is_safe(&witnessed) && is_safe(&live), "{shown}");
        assert_eq!(witnessed.caught_up(Some(&merged), now_ms), None, "{shown}");
    }
}
