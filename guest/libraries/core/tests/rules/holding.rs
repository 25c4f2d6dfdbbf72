use crate::*;

fn exactly(count: u64) -> Ask {
    Ask::Exactly(Count::nearest(count))
}

fn draws(store: &Memory, holder: &mut Holder, counts: &[u64]) -> String {
    let draw = |count: &u64| {
        holder
            .issue("orders", Purpose::Block, exactly(*count), store)
            .map_or_else(|error| error.code.as_str().into(), show)
    };
    counts.iter().map(draw).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_fixed_block_is_honoured_and_cut_at_the_maximum() {
    let store = Memory::with("block=8 max=10");
    assert_eq!(draws(&store, &mut Holder::new(), &[7, 1, 1, 1, 1]), "1..=7, 8, 9, 10, exhausted");
    assert_eq!(*store.sizes.borrow(), [8, 2]);
}

#[test]
fn what_is_left_joins_a_block_that_touches_and_is_otherwise_a_gap() {
    let store = Memory::with("block=10");
    let mut holder = Holder::new();
    assert_eq!(draws(&store, &mut holder, &[4, 8, 1]), "1..=4, 5..=12, 13");
    store.step("1").unwrap();
    assert_eq!(draws(&store, &mut holder, &[9, 1, 1]), "22..=30, 31, 32");
}

#[test]
fn a_refused_request_leaves_the_held_block() {
    let store = Memory::with("block=10 max=15");
    assert_eq!(draws(&store, &mut Holder::new(), &[1, 20, 1]), "1, exhausted, 2");
}

#[test]
fn up_to_keeps_to_the_block_size() {
    let store = Memory::with("block=10");
    let mut holder = Holder::new();
    let mut draw = |count| {
        show(holder.issue("orders", Purpose::Block, Ask::UpTo(Count::nearest(count)), &store).unwrap())
    };
    assert_eq!([draw(3), draw(1000), draw(1000)], ["1..=3", "4..=10", "11..=20"]);
}

#[test]
fn every_spelling_shares_one_block_and_one_last_id() {
    let store = Memory::with("block=10");
    let mut holder = Holder::new();
    assert_eq!(holder.last_issued("orders"), None);
    let ids = ["Orders", "ORDERS", "orders"]
        .map(|name| holder.issue(name, Purpose::Block, Ask::ONE, &store).unwrap().first());
    assert_eq!((ids, holder.last_issued("oRdErS")), ([1, 2, 3], Some(3)));
    holder.drop_block("ORDERS");
    assert_eq!(draws(&store, &mut holder, &[1]), "11");
}

#[test]
fn auto_grows_to_ten_seconds_of_demand_and_shrinks_again() {
    let store = Memory::with("");
    let mut holder = Holder::new();
    let mut run = |draws: u64, every_ms: u64| {
        for _ in 0..draws {
            holder.issue("orders", Purpose::Block, Ask::ONE, &store).unwrap();
            store.now_ms.set(store.now_ms.get() + every_ms);
        }
        store.sizes.take()
    };
    assert_eq!(run(20_000, 1), [1, 4, 16, 64, 256, 1_024, 4_096, 10_000, 10_000]);
    assert_eq!(run(5_500, 60_000).last(), Some(&1));
}

#[test]
fn auto_adds_at_most_a_thousandth_of_what_is_left() {
    let store = Memory::with("max=10000");
    let mut holder = Holder::new();
    let ids: Vec<_> = std::iter::from_fn(|| holder.issue("orders", Purpose::Block, Ask::ONE, &store).ok())
        .map(Block::first)
        .collect();
    assert_eq!(ids, (1..=10_000).collect::<Vec<_>>());
    assert_eq!(store.sizes.borrow().iter().max(), Some(&10));
}

#[test]
fn only_a_steady_auto_holder_wants_to_fetch_ahead() {
    let is_ever_low = |settings, ask, draws| {
        let (store, mut held) = (Memory::with(settings), Held::default());
        (0..draws).any(|_| {
            held.take(Purpose::Block, ask, || 0).unwrap_or_else(|| {
                held.take_or_refill(&name(), Purpose::Block, ask, || 0, |request| store.reserve(request))
                    .unwrap()
            });
            held.is_low()
        })
    };
    assert!(is_ever_low("", Ask::ONE, 100));
    assert!(!is_ever_low("", Ask::ONE, 5));
    assert!(!is_ever_low("", exactly(5_000), 1));
    assert!(!is_ever_low("block=100", Ask::ONE, 500));
}

#[test]
fn a_faulty_stores_block_is_never_issued() {
    let reply = |first, step, count, generation| {
        Ok(Reservation {
            block: Block::new(first, step, count)?,
            generation,
            auto: false,
            shape: Shape::Plain,
        })
    };
    let timed = |reply| Reservation { shape: Shape::Time(Layout::default()), ..reply };
    for (faulty, code) in [
        (reply(10, 1, 5, 1), Code::StoreRewound),
        (reply(20, -1, 5, 1), Code::StoreRewound),
        (reply(11, 1, 5, 0), Code::StoreRewound),
        (reply(11, 1, 1, 1), Code::Other),
        (reply(11, 0, 5, 1), Code::Other),
        (reply(11, 1, 0, 1), Code::Other),
        (reply(i64::MAX, 1, 2, 1), Code::Other),
        (reply(11, i64::MAX, u64::MAX, 1), Code::Other),
        (reply(11, 2, 5, 1).map(timed), Code::Other),
        (reply(1 << 53, 1, 5, 1).map(timed), Code::Other),
        (reply(-9, 1, 5, 2).map(timed), Code::Other),
    ] {
        let mut held = Held::default();
        held.take_or_refill(&name(), Purpose::Block, exactly(10), || 0, |_| reply(1, 1, 10, 1)).unwrap();
        assert_eq!(
            held.take_or_refill(&name(), Purpose::Block, exactly(2), || 0, |_| faulty.clone())
                .map_err(|error| error.code),
            Err(code),
            "{faulty:?}"
        );
        assert_eq!(held.take(Purpose::Block, Ask::ONE, || 0), None);
    }
}
