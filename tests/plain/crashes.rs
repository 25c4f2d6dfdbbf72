//! Real processes, killed while they draw.

use std::fs::File;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use seqmark_tests::{Running, Sandbox, assert_rising_and_unique, eventually, free_port, name};

#[test]
fn holders_killed_while_drawing_repeat_nothing() {
    let (home, mut rng) = (Sandbox::default(), fastrand::Rng::with_seed(1));
    home.run("create orders").ok();
    let mut outputs = Vec::new();
    // With block size 1 a process is nearly always inside a commit.
    for size in ["1", "1", "7", "auto"] {
        home.run(&format!("alter orders --block-size {size}")).ok();
        let files = [(); 3].map(|()| format!("{}.ids", rng.u64(..)));
        let start = |file: &String| {
            let out = File::create(home.path(file)).unwrap();
            Running::start(
                home.command(env!("CARGO_BIN_EXE_draw-forever")).arg(home.store()).arg("orders").stdout(out),
            )
        };
        let drawers = files.each_ref().map(start);
        eventually("all three draw", || {
            files.iter().all(|file| home.path(file).metadata().unwrap().len() > 50).then_some(())
        });
        for mut drawer in drawers {
            thread::sleep(Duration::from_micros(rng.u64(..20_000)));
            assert_eq!(drawer.0.try_wait().unwrap(), None, "it failed before it was killed");
        }
        outputs.extend(files);
    }
    let read = |file: &String| {
        home.read(file).rsplit_once('\n').unwrap().0.lines().map(|id| id.parse().unwrap()).collect()
    };
    let all = assert_rising_and_unique(outputs.iter().map(read));
    assert!(home.run("next orders").ok().parse::<i64>().unwrap() > *all.last().unwrap());
}

#[test]
fn a_server_killed_again_and_again_under_load_repeats_nothing() {
    const NAMES: [&str; 3] = ["auto", "one", "fixed"];
    let (home, listen) = (Sandbox::default(), format!("--listen 127.0.0.1:{}", free_port()));
    for line in ["create auto", "create one --block-size 1", "create fixed --block-size 7"] {
        home.run(line).ok();
    }
    let mut server = home.serve(&listen);
    let (client, done, draws) = (server.client().with_rounds(1), AtomicBool::new(false), AtomicUsize::new(0));
    let draw = |sequence| {
        let mut ids = Vec::new();
        while !done.load(SeqCst) && ids.len() < 1_000_000 {
            match client.next_value(&name(sequence)) {
                Ok(id) => {
                    ids.push(id);
                    draws.fetch_add(1, SeqCst);
                }
                Err(error) => {
                    assert_eq!(error.code, seqmark_core::Code::Unavailable, "{error}");
                    thread::sleep(Duration::from_millis(5));
                }
            }
        }
        ids
    };
    let drawn = thread::scope(|scope| {
        let _stop = seqmark_tests::SetOnDrop(&done);
        let clients = NAMES.map(|sequence| [(); 4].map(|()| scope.spawn(move || draw(sequence))));
        for _ in 0..12 {
            let before = draws.load(SeqCst);
            eventually("clients draw", || (draws.load(SeqCst) > before + 300).then_some(()));
            drop(server);
            server = home.serve(&listen);
        }
        done.store(true, SeqCst);
        clients.map(|clients| clients.map(|client| client.join().unwrap()))
    });
    for clients in drawn {
        assert_rising_and_unique(clients);
    }
}

#[test]
fn sigterm_stops_the_server_cleanly_and_hands_nothing_back() {
    let home = Sandbox::default();
    let mut server = home.serve("");
    server.create(r#"{"name": "orders", "block_size": 100}"#);
    assert_eq!(server.next("orders"), 1);
    server.process.signal("TERM");
    assert_eq!(server.process.0.wait().unwrap().code(), Some(0));
    assert!(server.log().contains("stopped"));
    assert_eq!(home.serve("").next("orders"), 101);
}
