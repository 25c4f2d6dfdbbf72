//! The real component, in a Rust host.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;

use seqmark_core::Admin;
use seqmark_drivers::Database;
use seqmark_embed::*;
use seqmark_tests::{ADMIN_TOKEN, Sandbox, assert_rising_and_unique, eventually, in_repository, name};
use wasmtime::component::{Component, Linker};

fn sized(size: u64) -> Options {
    Options { block_size: Some(BlockSize::Fixed(Count::nearest(size))), ..Options::default() }
}

fn orders(options: Options) -> (Sandbox, Seqmark) {
    let home = Sandbox::default();
    let ids = Seqmark::open_or_create(home.store()).unwrap();
    ids.create_if_missing("orders", options).unwrap();
    (home, ids)
}

fn tidemark(home: &Sandbox) -> i64 {
    home.database().describe(&name("orders")).unwrap().tidemark.unwrap()
}

#[test]
fn a_new_instance_starts_at_the_next_block() {
    let (home, ids) = orders(Options { start: Some(0), ..sized(100) });
    assert_eq!(ids.current_value("orders"), None);
    assert!((0..=50).all(|id| ids.next_value("orders") == Ok(id)));
    assert_eq!(ids.current_value("ORDERS"), Some(50));
    drop(ids);
    assert_eq!(Seqmark::open(home.store()).unwrap().next_value("orders"), Ok(100));
}

#[test]
fn a_clean_stop_hands_nothing_back() {
    let (home, a) = orders(sized(100));
    let b = Seqmark::open(home.store()).unwrap();
    assert_eq!((a.next_value("orders"), b.next_value("orders")), (Ok(1), Ok(101)));
    drop((b, a));
    assert_eq!(Seqmark::open(home.store()).unwrap().next_value("orders"), Ok(201));
}

#[test]
fn threads_mix_handles_values_and_blocks_without_overlap() {
    let (_home, ids) = orders(Options::default());
    let draw = |way| {
        let mut handle = ids.handle("orders").unwrap();
        let drawn = |turn: u64| match way {
            0 | 1 => (0..100).map(|_| handle.next_value().unwrap()).collect(),
            _ if turn.is_multiple_of(2) => vec![ids.next_value("orders").unwrap()],
            _ => ids.next_block("Orders", turn).unwrap().into_iter().collect::<Vec<_>>(),
        };
        (0..500).flat_map(drawn).collect::<Vec<_>>()
    };
    let drawn = thread::scope(|scope| {
        [0, 1, 2, 3].map(|way| scope.spawn(move || draw(way))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(assert_rising_and_unique(drawn).len(), 2 * 50_000 + 2 * (250 + 62_500));
}

#[test]
fn block_size_1_leaves_no_gap_between_threads_and_holders() {
    let (home, a) = orders(sized(1));
    let b = Seqmark::open(home.store()).unwrap();
    let draw = |ids: &Seqmark| {
        let mut handle = ids.handle("orders").unwrap();
        (0..100).map(|_| handle.next_value().unwrap()).collect::<Vec<_>>()
    };
    let drawn = thread::scope(|scope| {
        [&a, &a, &b, &b].map(|ids| scope.spawn(move || draw(ids))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(assert_rising_and_unique(drawn), (1..=400).collect::<Vec<_>>());
    assert_eq!(tidemark(&home), 400);
}

#[test]
fn one_id_leaves_no_gap_and_a_busy_holder_fetches_ahead() {
    let (home, ids) = orders(Options::default());
    assert_eq!((ids.handle("orders").unwrap().next_value(), tidemark(&home)), (Ok(1), 1));
    // 1, 4, 16, 64 and 256 are behind us, and this starts on the block of 1,024.
    assert!((2..=342).all(|id| ids.next_value("orders") == Ok(id)));
    eventually("the next block is fetched", || (tidemark(&home) == 341 + 2 * 1_024).then_some(()));
    assert!((343..3_000).all(|id| ids.next_value("orders") == Ok(id)));
}

#[test]
fn an_advance_inside_the_held_block_takes_effect() {
    let (_home, ids) = orders(sized(100));
    ids.next_value("orders").unwrap();
    ids.change("orders", &Change::Advance(Target::To(50))).unwrap();
    assert_eq!(ids.next_value("orders"), Ok(101));
}

#[test]
fn a_trap_leaves_a_gap_and_no_repeat() {
    let (home, _) = orders(sized(10));
    let ids = Seqmark::builder()
        .component(in_repository("tests/components/probe.wasm"))
        .open(home.store())
        .unwrap();
    let drawn: Vec<_> = (0..11)
        .map(|_| ids.next_value("orders").map_err(|error| error.message.contains("trapped")))
        .collect();
    assert_eq!(drawn[5..], [Ok(6), Err(true), Ok(11), Ok(12), Ok(13), Err(true)]);
}

#[test]
fn bad_input_names_its_cause() {
    let (home, ids) = orders(Options::default());
    let load = |path| Seqmark::builder().component(path).open(home.store()).map(|_| 0);
    for (result, code, cause) in [
        (ids.next_value(""), Code::Invalid, "empty"),
        (ids.next_value(&"x".repeat(1 << 20)), Code::Invalid, "200 characters"),
        (ids.next_value("odrers"), Code::NotFound, "\"odrers\""),
        (ids.next_block("orders", 0).map(Block::first), Code::Invalid, "not 0"),
        (ids.next_block("orders", u64::MAX).map(Block::first), Code::Invalid, "2^40"),
        (Seqmark::open(home.path("missing.db")).map(|_| 0), Code::NotFound, "no store"),
        (load(home.write("text.wasm", "hello")), Code::Other, "text.wasm"),
        (load(in_repository("tests/components/plugin.wasm")), Code::Other, "as a Seqmark allocator"),
    ] {
        assert!(
            result.as_ref().is_err_and(|error| error.code == code && error.message.contains(cause)),
            "{cause}: {result:?}"
        );
    }
    assert_eq!(ids.next_value("orders"), Ok(1));
}

#[test]
fn a_server_can_be_the_store() {
    let home = Sandbox::default();
    let server = home.serve("");
    let ids = Seqmark::builder().token(ADMIN_TOKEN).open(&server.url).unwrap();
    ids.create_if_missing("orders", sized(10)).unwrap();
    assert_eq!(
        (ids.next_value("orders"), server.next("orders"), ids.next_value("orders")),
        (Ok(1), 11, Ok(2))
    );
}

/// A store on which `slow` says that it has begun, and then waits to be let go.
struct Gated(Database, Sender<()>, Mutex<Receiver<()>>);

impl Reserve for Gated {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        if request.name.key() == "slow" {
            self.1.send(()).unwrap();
            self.2.lock().unwrap().recv().unwrap();
        }
        self.0.reserve(request)
    }
}

#[tokio::test]
async fn a_plugin_that_waits_on_the_store_stalls_neither_the_executor_nor_other_sequences() {
    let (home, ids) = orders(Options::default());
    ids.create_if_missing("slow", Options::default()).unwrap();
    let ((begun, has_begun), (release, released)) = (channel(), channel());
    let ids = Seqmark::builder().over(Gated(home.database(), begun, Mutex::new(released))).unwrap();
    let engine = wasmtime::Engine::default();
    let mut linker = Linker::<Grant>::new(&engine);
    wasmtime_48::add_to_linker_async(&mut linker, |grant| grant).unwrap();
    let plugin =
        Arc::new(Component::from_file(&engine, in_repository("tests/components/plugin.wasm")).unwrap());
    let order = async |sequence: &'static str, times: usize| {
        let mut store = wasmtime::Store::new(&engine, ids.grant(["slow", "ord*"]).unwrap());
        let instance = linker.instantiate_async(&mut store, &plugin).await.unwrap();
        let place =
            instance.get_typed_func::<_, (Result<String, String>,)>(&mut store, "place-order").unwrap();
        let mut receipts = Vec::new();
        for _ in 0..times {
            receipts.push(
                place
                    .call_async(&mut store, (sequence, "tea"))
                    .await
                    .unwrap()
                    .0
                    .unwrap_or_else(|error| error),
            );
        }
        receipts
    };
    let others = async {
        while has_begun.try_recv().is_err() {
            tokio::task::yield_now().await;
        }
        assert_eq!(order("orders", 2).await, ["order 1: tea", "order 2: tea, after order 1"]);
        assert_eq!(order("orders", 1).await, ["order 3: tea"], "a plugin sees only its own last ID");
        assert!(order("payroll", 1).await[0].contains("Denied"));
        release.send(()).unwrap();
    };
    assert_eq!(tokio::join!(order("slow", 1), others).0, ["order 1: tea"]);
}

#[test]
fn a_holder_finishes_its_block_after_a_change_made_elsewhere() {
    let (home, ids) = orders(sized(3));
    assert_eq!(ids.next_value("orders"), Ok(1));
    home.run("advance orders --to 100").ok();
    assert_eq!([(); 3].map(|()| ids.next_value("orders").unwrap()), [2, 3, 100]);
}

#[tokio::test]
async fn a_plugin_draws_numbers_under_its_grant_in_either_kind_of_host() {
    let (_home, ids) = orders(Options::default());
    ids.create_if_missing_with("tickets", &[("format", "T{n}")]).unwrap();
    ids.create_if_missing_with("till", &[("format", "R{n}"), ("ledger", "true")]).unwrap();
    let engine = wasmtime::Engine::default();
    let plugin = Component::from_file(&engine, in_repository("tests/components/plugin.wasm")).unwrap();
    let mut linkers = [(); 2].map(|()| Linker::<Grant>::new(&engine));
    wasmtime_48::add_to_linker(&mut linkers[0], |grant| grant).unwrap();
    wasmtime_48::add_to_linker_async(&mut linkers[1], |grant| grant).unwrap();
    for (linker, ticket) in linkers.iter().zip(["T1", "T2"]) {
        let mut store = wasmtime::Store::new(&engine, ids.grant(["t*"]).unwrap());
        let instance = linker.instantiate_async(&mut store, &plugin).await.unwrap();
        let receipt = instance.get_typed_func::<_, (Result<String, String>,)>(&mut store, "receipt").unwrap();
        let mut ask = async |call: (&'static str, Option<&'static str>)| {
            receipt.call_async(&mut store, call).await.unwrap().0
        };
        assert_eq!(
            [ask(("tickets", None)).await.unwrap(), ask(("till", Some("a"))).await.unwrap()],
            [ticket, "R1"]
        );
        assert!(ask(("orders", None)).await.unwrap_err().contains("Denied"));
    }
}
