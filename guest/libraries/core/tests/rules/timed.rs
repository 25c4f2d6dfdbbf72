//! Time-ordered sequences, in virtual time.

use super::*;

/// 2017-01-20 08:42:24.630 UTC.
const T: u64 = 1_484_901_744_630;

fn timed(settings: &str) -> Memory {
    let store = Memory { now_ms: T.into(), ..Memory::default() };
    store.change(Change::Create(options(&format!("time {settings}")))).unwrap();
    store
}

fn next(holder: &mut Holder, store: &Memory) -> i64 {
    holder.issue("orders", Purpose::Block, Ask::ONE, store).unwrap().first()
}

fn parts(id: i64) -> Parts {
    Layout::default().decode(id).unwrap()
}

fn id_at(at_ms: u64) -> i64 {
    (at_ms.cast_signed() - Layout::default().epoch_ms()) << 22
}

#[test]
fn ids_have_mycats_layout() {
    let id = next(&mut Holder::new(), &timed("datacenter=1 worker=1"));
    assert_eq!(id, 822_363_637_564_968_960);
    assert_eq!(parts(id), Parts { at_ms: T, datacenter: 1, worker: 1, counter: 0 });
    assert_eq!(next(&mut Holder::new(), &timed(&format!("epoch={} worker=31", T - 1))), 1 << 22 | 31 << 12);
}

#[test]
fn a_layout_survives_its_text_and_an_unknown_one_is_refused() {
    let layout = Layout::default().with(&options("epoch=0 datacenter=31 worker=2")).unwrap();
    assert_eq!(Shape::parse(Some(&layout.to_string())), Ok(Shape::Time(layout)));
    for text in ["", "plain", "uuid", "time:bits=9", "time:worker=32"] {
        assert_eq!(Shape::parse(Some(text)).unwrap_err().code, Code::Other, "{text}");
    }
}

#[test]
fn settings_that_do_not_fit_the_kind_are_refused() {
    for settings in [
        "time step=2",
        "time start=5",
        "time max=9",
        "time cycle",
        "time worker=32",
        "time datacenter=-1",
        "time epoch=1577836800",
        "time epoch=MAX",
        "worker=1",
    ] {
        let store = Memory { now_ms: T.into(), ..Memory::default() };
        assert_eq!(
            store.change(Change::Create(options(settings))).map(drop).map_err(|error| error.code),
            Err(Code::Invalid),
            "{settings}"
        );
    }
    check("", "alter time", "invalid");
}

#[test]
fn holders_never_collide_spill_or_stray_from_a_sane_clock() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let store = timed(&format!(
            "datacenter=31 worker=30 block={}",
            ["auto", "1", "100", "1000000000"][random.usize(..4)]
        ));
        let (mut holders, mut blocks) = ([(); 3].map(|()| (Holder::new(), 0)), Vec::new());
        for _ in 0..2_000 {
            store.now_ms.update(|now| {
                now + [0, 0, 0, 0, 0, 1, 1, 7, 400, 3_000][random.usize(..if seed % 2 == 0 { 6 } else { 10 })]
            });
            let (holder, last) = &mut holders[random.usize(..3)];
            let count = Count::nearest(1 << random.u32(..13));
            let ask = [Ask::ONE, Ask::Exactly(count), Ask::UpTo(Count::nearest(count.get() * 999))]
                [random.usize(..3)];
            let block = holder.issue("orders", Purpose::Block, ask, &store).unwrap();
            let (first, end, now) = (parts(block.first()), parts(block.last()), store.now_ms.get());
            assert_eq!((end.at_ms, end.datacenter, end.worker), (first.at_ms, 31, 30), "seed {seed}");
            assert!(
                (now - 1_500..=now).contains(&first.at_ms) && block.first() > *last,
                "seed {seed}: {first:?} at {now}"
            );
            assert!(ask != Ask::Exactly(count) || block.count() == count.get());
            *last = block.last();
            blocks.push((block.first(), block.last()));
        }
        blocks.sort_unstable();
        assert!(blocks.windows(2).all(|pair| pair[0].1 < pair[1].0), "seed {seed}");
    }
}

#[test]
fn a_clock_that_goes_back_repeats_nothing_stalls_little_and_is_caught_up_with() {
    let (store, mut holder, mut last) = (timed(""), Holder::new(), 0);
    for (now, is_restarted) in
        [(T, false), (T - 1_000, false), (T, false), (T - 1_000, true), (0, true), (T - 1_000, true)]
    {
        store.now_ms.set(now);
        if is_restarted {
            holder = Holder::new();
        }
        let id = next(&mut holder, &store);
        assert!(id > last && store.now_ms.get() <= now + 2);
        last = id;
    }
    let whole = Ask::Exactly(Count::nearest(MILLISECOND_IDS));
    let last = (0..1_100)
        .map(|_| holder.issue("orders", Purpose::Block, whole, &store).unwrap().first())
        .max()
        .unwrap();
    assert_eq!(parts(last).at_ms, store.now_ms.get());
}

#[test]
fn a_busy_holder_gets_every_counter_though_its_store_is_slow() {
    let (store, mut holder, mut issued) = (timed(""), Holder::new(), 0);
    while store.now_ms.get() < T + 10_000 {
        let reservations = store.sizes.borrow().len();
        issued +=
            holder.issue("orders", Purpose::Block, Ask::UpTo(Count::nearest(8_192)), &store).unwrap().count();
        store.now_ms.update(|now| now + 20 * (store.sizes.borrow().len() - reservations) as u64);
    }
    assert!(issued > 40_000_000, "{issued}");
}

#[test]
fn slow_draws_spread_evenly_over_shards() {
    for (settings, gap_ms) in
        [("", 1), ("", 2_500), ("block=1", 1), ("block=16", 5_000), ("block=4096", 5_000)]
    {
        let (store, mut holder, mut shards) = (timed(settings), Holder::new(), [0; 16]);
        for _ in 0..16_000 {
            store.now_ms.update(|now| now + gap_ms);
            shards[usize::try_from(next(&mut holder, &store) % 16).unwrap()] += 1;
        }
        assert!(
            shards.iter().all(|count| (950..1_050).contains(count)),
            "{settings} every {gap_ms} ms: {shards:?}"
        );
    }
}

#[test]
fn nothing_pushes_timestamps_into_the_future() {
    let store = timed("");
    store.step("1").unwrap();
    let before = store.slot.borrow().clone();
    let ahead = id_at(T + 1);
    for step in [
        "4097".into(),
        "1099511627776".into(),
        format!("to {ahead}"),
        format!("restart reuse start={ahead}"),
        format!("alter epoch={}", T - 5),
    ] {
        assert_eq!(store.step(&step).unwrap_err().code, Code::Invalid, "{step}");
    }
    let import = |next| {
        Import::counting_from(name(), Some(next)).apply(&mut store.slot.borrow_mut(), REQUEST_IDS_MAX, T)
    };
    assert_eq!((import(ahead).unwrap_err().code, &*store.slot.borrow()), (Code::Invalid, &before));
    import(5).unwrap();
    let restored = before.unwrap().restored_from(T + 9, None, REQUEST_IDS_MAX, T + 9).unwrap();
    assert_eq!(restored.sequence().unwrap().next, Some(id_at(T + 9)));
    assert_eq!(parts(next(&mut Holder::new(), &store)).at_ms, T);
}

#[test]
fn ids_keep_rising_when_the_worker_or_the_kind_changes() {
    let (store, mut last) = (timed("worker=9"), 0);
    for steps in ["", "alter worker=2", "alter worker=20", "delete, create", "delete, create time"] {
        steps.split(", ").filter(|step| !step.is_empty()).for_each(|step| drop(store.step(step).unwrap()));
        let id = next(&mut Holder::new(), &store);
        assert!(id > last, "{steps}");
        last = id;
    }
}

#[test]
fn the_end_of_the_timestamps_is_foreseen_with_no_draws() {
    let (store, end) = (timed("epoch=0"), 1 << 41);
    let sequence = store.sequence().at(end - 86_400_001);
    assert_eq!((sequence.warning(), sequence.seconds_left()), (Some(Warning::RunningOut), Some(86_400.0)));
    assert_eq!(store.sequence().at(T).warning(), None);
    store.now_ms.set(end - 1);
    assert_eq!(
        store.step("4096").map(drop).and_then(|()| store.step("1")).unwrap_err().code,
        Code::Exhausted
    );
}

#[test]
fn a_restore_passes_all_that_a_tidemark_ahead_of_the_clock_can_have_reached() {
    // When the backup says that it was made, and how long after that the store is lost.
    for (made_ms, later_ms) in [(T, 10), (T, 61_000), (T + 60_000, 10)] {
        let store = timed("");
        store.now_ms.set(T + 60_000);
        store.step("1").unwrap();
        let backup = store.slot.borrow().clone().unwrap();
        store.now_ms.set(T);
        assert!(store.sequence().note_if_ahead(T).unwrap().contains("60 seconds ahead"));
        let mut issued = 0;
        while store.now_ms.get() < T + later_ms {
            store.step("2049").unwrap();
            issued += 2_049;
        }
        let restored = backup.restored_from(made_ms, None, issued, store.now_ms.get()).unwrap();
        assert!(restored.sequence().unwrap().next > store.sequence().tidemark, "{made_ms} {later_ms}");
    }
}

#[test]
fn after_a_restore_with_a_margin_the_tidemark_covers_what_was_issued_since_the_backup() {
    let (store, mut holder) = (timed("worker=9"), Holder::new());
    let backup = store.slot.borrow().clone().unwrap();
    store.now_ms.set(T + 5_000);
    let issued = next(&mut holder, &store);
    store.now_ms.set(T + 9_000);
    *store.slot.borrow_mut() = backup.restored_from(T, None, 1, T + 9_000);
    assert!(store.sequence().tidemark >= Some(issued));
    assert!(next(&mut holder, &store) > issued);
}

#[test]
fn it_can_be_advanced_past_an_id_from_a_clock_that_was_up_to_a_day_ahead() {
    let (store, day_ms) = (timed(""), 86_400_000);
    assert_eq!(store.sequence().note_if_ahead(T), None);
    assert_eq!(store.step(&format!("past {}", id_at(T + day_ms + 1))).unwrap_err().code, Code::Invalid);
    store.step(&format!("past {}", id_at(T + day_ms))).unwrap();
    assert!(next(&mut Holder::new(), &store) > id_at(T + day_ms));
}

#[test]
fn a_store_that_cannot_wait_for_the_next_millisecond_is_unavailable() {
    struct Stuck;

    impl Clock for Stuck {
        fn random(&self) -> u64 {
            0
        }

        fn now_ms(&self) -> u64 {
            T
        }

        fn tick(&self) -> bool {
            false
        }
    }

    let (mut slot, request) =
        (timed("").slot.take(), Request::exactly(name(), Count::nearest(MILLISECOND_IDS)));
    let mut draw = || reserve(&mut slot, &request, "", None, &Stuck).map(drop).map_err(|error| error.code);
    assert_eq!([draw(), draw()], [Ok(()), Err(Code::Unavailable)]);
}

#[test]
fn in_53_bits_ids_tell_their_time_and_stay_safe_for_javascript_until_2080() {
    let (store, layout) = (
        Memory::having("kind=time bits=53"),
        Layout::default().with(&Options { bits: Some(53), ..Options::default() }).unwrap(),
    );
    for time in ["2030-06-15T12:00Z", "2080-07-01T00:00Z"] {
        let id: i64 = store.at(time).numbers(1).parse().unwrap();
        assert!(id < 1 << 53);
        assert_eq!(layout.decode(id).unwrap().at_ms, store.now_ms.get());
    }
    assert_eq!(store.at("2080-08-01T00:00Z").step("1").unwrap_err().code, Code::Exhausted);
    assert!(Memory::default().set("kind=time bits=53 worker=1").is_err());
}
