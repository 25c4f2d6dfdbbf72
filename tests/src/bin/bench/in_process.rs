//! Drawing without a server, on durable SQLite with `auto` blocks. Refills are inside the timings.

use seqmark_core::Purpose;
use std::hint::black_box;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::thread;
use std::time::Instant;

use seqmark_core::{Count, Layout, Position, Request, Reserve};
use seqmark_drivers::{Database, now_ms};
use seqmark_embed::Seqmark;
use seqmark_tests::{in_repository, name};
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Engine, Store};

use self::wit::seqmark::ids::{store, types};
use crate::measure::{medians, on_disk};
use crate::report::Goal::{AtLeast, AtMost};
use crate::report::{figure, ratio};

/// Millions of IDs a second, when each of some threads draws `each`.
fn rate(threads: u32, each: u32, draw: impl Fn(u32) + Sync) -> f64 {
    let began = Instant::now();
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(|| draw(each)))));
    f64::from(threads) * f64::from(each) / began.elapsed().as_secs_f64() / 1e6
}

/// Draws eight to a turn of the loop, which would otherwise cost as much as a handle's draw.
#[inline(always)]
fn repeat(count: u32, mut draw: impl FnMut() -> i64) {
    for _ in 0..count / 8 {
        for _ in 0..8 {
            black_box(draw());
        }
    }
}

pub fn handle() {
    const MANY: u32 = 2_000_000_000;
    let home = on_disk();
    home.run("create orders").ok();
    let counter = AtomicI64::new(0);
    let atomic = |count| repeat(count, || counter.fetch_add(1, SeqCst));
    // What the machine itself gains from a second thread, which is little if the two share a core.
    let private = |count| {
        let mut ids = black_box(0..i64::MAX);
        repeat(count, || ids.next().unwrap());
    };
    let [one, two, atomic_one, atomic_two, private_one, private_two] = medians(|| {
        let ids = Seqmark::open(home.store()).unwrap();
        let handle = |count| {
            let mut handle = ids.handle("orders").unwrap();
            repeat(count, || handle.next_value().unwrap());
        };
        let atomics = (rate(1, 300_000_000, atomic), rate(2, 50_000_000, atomic));
        [
            rate(1, MANY, handle),
            rate(2, MANY, handle),
            atomics.0,
            atomics.1,
            rate(1, MANY, private),
            rate(2, MANY, private),
        ]
    });
    ratio("a handle / an atomic, M IDs/s", one, atomic_one, AtLeast(3.0));
    ratio("two handles / an atomic shared by two threads, M IDs/s", two, atomic_two, AtLeast(5.0));
    ratio("two handles / one, M IDs/s", two, one, AtLeast(1.7));
    println!(
        "  two bare counters / one, M/s: {private_two:.1} / {private_one:.1} = {:.2}",
        private_two / private_one
    );
}

mod wit {
    wasmtime::component::bindgen!({ path: "../wit", world: "allocator" });
    use seqmark::ids::types;
    seqmark_core::wit_conversions!(types);
}

struct Host(Database);

impl types::Host for Host {}

impl store::Host for Host {
    fn reserve(&mut self, request: store::Request) -> Result<store::Reservation, types::Error> {
        let seen = request.seen.map(|seen| Position { generation: seen.generation, tidemark: seen.tidemark });
        let (need, want) = (Count::new(request.need)?, request.want.map(Count::nearest));
        let got = self.0.reserve(&Request {
            name: name(&request.name),
            purpose: Purpose::Block,
            need,
            want,
            seen,
        })?;
        Ok(store::Reservation {
            block: got.block.into(),
            generation: got.generation,
            auto: got.auto,
            layout: got.shape.text(),
        })
    }

    fn now_ms(&mut self) -> u64 {
        now_ms()
    }
}

pub fn call() {
    const CALLS: u32 = 3_000_000;
    let home = on_disk();
    home.run("create orders").ok();
    let engine = Engine::default();
    let mut linker = Linker::new(&engine);
    wit::Allocator::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host).unwrap();
    let nanoseconds = |file, interface: Option<&str>, function| {
        let component = Component::from_file(&engine, in_repository(file)).unwrap();
        let mut store = Store::new(&engine, Host(home.database()));
        let interface = interface.map(|interface| component.get_export_index(None, interface).unwrap());
        let index = component.get_export_index(interface.as_ref(), function).unwrap();
        let instance = linker.instantiate(&mut store, &component).unwrap();
        let function =
            instance.get_typed_func::<(&str,), (Result<i64, types::Error>,)>(&mut store, index).unwrap();
        let began = Instant::now();
        (0..CALLS).for_each(|_| _ = black_box(function.call(&mut store, ("orders",)).unwrap().0.unwrap()));
        began.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS)
    };
    let [real, idle] = medians(|| {
        let real = nanoseconds("guest/dist/seqmark.wasm", Some("seqmark:ids/sequence@1.0.0"), "next-value");
        [real, nanoseconds("tests/components/probe.wasm", None, "do-nothing")]
    });
    ratio("next-value / an export that does nothing, ns", real, idle, AtMost(1.3));
    figure(
        "seqmark.wasm, kB",
        in_repository("guest/dist/seqmark.wasm").metadata().unwrap().len() as f64 / 1e3,
        AtMost(64.0),
    );
}

pub fn time_ordered() {
    let home = on_disk();
    home.run("create events --kind time --worker 1").ok();
    let mut handle = Seqmark::open(home.store()).unwrap().handle("events").unwrap();
    let (began, mut count, mut last, mut lag_ms) = (Instant::now(), 0.0, 0, 0);
    while began.elapsed().as_secs() < 30 {
        for _ in 0..1_000 {
            let id = handle.next_value().unwrap();
            assert!(id > std::mem::replace(&mut last, id));
        }
        let at_ms = Layout::default().decode(last).unwrap().at_ms;
        lag_ms = lag_ms.max(now_ms().checked_sub(at_ms).expect("no ID is ahead of the clock"));
        count += 1_000.0;
    }
    figure("a handle for 30 seconds, M IDs/s", count / began.elapsed().as_secs_f64() / 1e6, AtLeast(3.5));
    figure("the furthest behind the clock, ms", lag_ms as f64, AtMost(2_000.0));
}

pub fn scattered() {
    let home = on_disk();
    home.run("create wide --kind scattered").ok();
    let ids = Seqmark::open(home.store()).unwrap();
    let handle = |count| {
        let mut handle = ids.handle("wide").unwrap();
        repeat(count, || handle.next_value().unwrap());
    };
    let uuid = |count| repeat(count, || uuid::Uuid::new_v4().as_u64_pair().1.cast_signed());
    let [ours, theirs] = medians(|| [rate(1, 20_000_000, handle), rate(1, 4_000_000, uuid)]);
    ratio("a scattered handle / version 4 UUIDs, M/s", ours, theirs, AtLeast(1.0));
}
